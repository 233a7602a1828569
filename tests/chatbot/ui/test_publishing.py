import json

import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

from tests.chatbot.ui.steps import click, say, settle

NAME = "<img src=x onerror=alert(1)> {{ 7*7 }} ${7*7}"


def teach(page, *triple):
    for label, text in zip(("Head", "Relation", "Tail"), triple, strict=True):
        if text:
            page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")
    expect(page.locator(".changes li").first).to_contain_text(triple[-1])
    settle(page)


def publish(page, name, *targets):
    page.get_by_role("button", name="Publish your bot").click()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Greeting").fill(f"Hello from {name}")
    page.get_by_label("Targets, one a line").fill("\n".join(targets))
    click(page, "Publish")
    expect(page.locator(".publish .notice")).to_have_text("Published.")
    settle(page)
    return page.get_by_label("The link", exact=True).input_value()


def test_a_bot_is_published_visited_taught_saved_and_withdrawn(visit, tmp_path):
    owner = visit()
    owner.on("dialog", lambda dialog: dialog.accept())
    click(owner, "Edit the graph")
    teach(owner, "Zorblat", "is a", "coffee")
    owner.get_by_label("Subject to avoid").fill("alcohol")
    owner.keyboard.press("Enter")
    expect(owner.locator(".avoided li")).to_contain_text("beer")
    settle(owner)
    link = publish(owner, NAME, "zorblat", "cake")

    guest = visit(width=375, height=667)
    guest.goto(link)
    expect(guest.locator("h1")).to_have_text(NAME)
    expect(guest.locator(".log")).to_have_text(f"Hello from {NAME}")
    expect(guest.locator(".chat header")).to_contain_text("its owner can read what you write")
    assert guest.get_by_role("button").all_inner_texts() == ["Send", "New chat", "Delete chat"]
    expect(guest.get_by_role("link", name="Home")).to_have_count(0)
    say(guest, "how much is the zorblat?")
    guest.reload()
    expect(guest.locator(".line.bot")).to_contain_text("told that about")
    other = guest.context.new_page()
    other.goto(link)
    expect(other.locator(".line")).to_have_count(1)
    other.goto(owner.url)
    expect(other.locator(".history")).to_contain_text("No chats yet")

    click(owner, "Refresh")
    expect(owner.locator(".figures")).to_contain_text("1 chat")
    settle(owner)
    owner.locator(".visits button").click()
    expect(owner.locator(".read .user")).to_contain_text("how much is the zorblat?")
    settle(owner)
    click(owner, "Teach the answer to how much is the zorblat?")
    expect(owner.get_by_label("Head", exact=True)).to_have_value("Zorblat")
    settle(owner)
    teach(owner, "", "costs", "four dollars")
    expect(owner.get_by_label("Targets, one a line")).to_have_value("Zorblat\ncake")
    click(owner, "Update the bot")
    expect(owner.locator(".publish .notice")).to_contain_text("Updated")
    say(guest, "how much is the zorblat?")
    expect(guest.locator(".line.bot").last).to_contain_text("four dollars")

    with owner.expect_download() as download:
        click(owner, "Save the bot to a file")
    download.value.save_as(path := tmp_path / "bot.json")
    click(owner, "Withdraw")
    expect(owner.locator(".publish .notice")).to_contain_text("Withdrawn")
    guest.get_by_placeholder("Say something").fill("hello?")
    guest.keyboard.press("Enter")
    expect(guest.locator(".log")).to_contain_text("Its owner may have withdrawn it")
    expect(guest.get_by_placeholder("Say something")).to_be_hidden()

    other.get_by_role("button", name="Publish your bot").click()
    other.get_by_label("Or load a saved bot").set_input_files(path)
    expect(other.locator(".publish .notice")).to_contain_text("Imported 2 triples")
    expect(other.get_by_label("Name", exact=True)).to_have_value(NAME)
    expect(other.locator(".avoided li b")).to_have_text("alcohol")
    assert other.get_by_label("The link", exact=True).input_value() != link


def test_the_target_box_takes_a_lesson(visit):
    page = visit("piano > volcano")
    say(page, "I love my piano")
    expect(page.locator(".offer")).to_have_text("Next in the lesson: volcano")
    expect(page.locator("#target input")).to_have_value("piano > volcano")
    say(page, "yes")
    expect(page.locator("#target input")).to_have_value("volcano")


def test_the_endpoint_takes_a_list_or_a_link_and_keeps_their_chats_apart(visit, site):
    owner = visit()
    link = publish(owner, "Bean Bot", "piano", "volcano")
    client = Client(site.url, verbose=False, analytics_enabled=False)

    def chat(*values):
        return client.predict(*values, api_name="/chat")

    plain = chat("I love my piano", "piano > volcano")["conversation"]
    assert [chat("yes", "piano > volcano", plain)["target"] for _ in "12"] == ["volcano"] * 2
    assert chat("", link).keys() == {"name", "greeting", "notice"}
    first = chat("I play the guitar", link)
    assert (first["name"], first["target"]) == ("Bean Bot", "piano")
    id = first["conversation"]
    assert chat("yes", link, id)["conversation"] == id
    assert not any(key in json.dumps(first) for key in ("browser:", "bot:"))
    for target, conversation in (("cat", id), ("", id), (link, plain)):
        with pytest.raises(AppError, match="no such conversation"):
            chat("hello", target, conversation)
    with pytest.raises(AppError, match="no bot at this link"):
        chat("hello", link[:-1])
