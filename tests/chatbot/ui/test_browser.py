import json

import pytest
from playwright.sync_api import expect

from chatbot.storage.conversations import Store
from chatbot.storage.database import DatabaseFile
from tests.chatbot.ui.steps import aim, choose, click, drawing, drawn, say


def test_one_click_starts_a_conversation(visit):
    page = visit()
    target = page.locator("#target input").input_value()
    page.locator(".welcome button").first.click()
    expect(page.locator(".line.bot .keyword")).to_be_visible()
    assert drawn(page)[target] in ("target", "reached")


def test_a_visitor_is_led_to_the_target_and_offered_another(visit):
    page = visit("volcano")
    say(page, "I just got back from walking my dog")
    assert set(drawn(page).values()) == {"heard", "said", "ahead", "other", "target"}
    first = page.locator(".line.bot p").inner_text()
    click(page, "Retry reply")
    expect(page.locator(".line.bot p")).not_to_have_text(first)
    for _ in range(7):
        if not page.locator(".arrival").count():
            say(page, "yeah")
            assert len(drawn(page)) <= 40
    expect(page.locator(".arrival")).to_contain_text("Reached volcano")
    assert drawn(page)["volcano"] == "reached"
    offer = page.locator(".offer button").get_attribute("data-value")
    page.locator(".offer button").click()
    expect(page.locator("#target input")).to_have_value(offer)


def test_the_target_can_change_midway_to_a_word_outside_the_graph(visit):
    page = visit("volcano")
    say(page, "I play the piano")
    aim(page, "espresso martini")
    say(page, "yes")
    expect(page.locator(".note")).to_contain_text("espresso martini is not in the graph")
    assert drawn(page)["espresso martini"] == "target"


def test_chats_survive_a_kill_and_belong_to_one_browser(visit, site):
    page = visit("volcano")
    say(page, "my secret is that I love pizza")
    site.kill_and_restart()
    page.reload()
    expect(page.locator(".line.user")).to_have_text("my secret is that I love pizza")
    other = visit()
    expect(other.locator(".history")).to_contain_text("No chats yet")
    assert "my secret" not in other.content()

    aim(page, "piano")
    click(page, "New chat")
    expect(page.locator(".welcome")).to_be_visible()
    expect(page.locator(".history b")).to_have_text("volcano")
    page.locator(".history button").click()
    expect(page.locator(".line.user")).to_have_count(1)
    for button in ("Download", "Download", "Download all"):
        with page.expect_download() as download:
            click(page, button)
        saved = json.loads(download.value.path().read_text())
        assert saved["turns"][0] == {"speaker": "user", "text": "my secret is that I love pizza"}

    page.once("dialog", lambda dialog: dialog.dismiss())
    click(page, "Delete all")
    say(page, "still here")
    expect(page.locator(".line.user")).to_have_count(2)
    page.once("dialog", lambda dialog: dialog.accept())
    click(page, "Delete all")
    expect(page.locator(".history")).to_contain_text("No chats yet")


@pytest.mark.parametrize("ending", ["guess", "give up"])
def test_the_guessing_game_hides_the_target_and_the_plan(visit, site, ending):
    page = visit()
    click(page, "Guess the target")
    expect(page.locator(".mystery")).to_be_visible()
    say(page, "hello")
    id = page.locator(".history button").get_attribute("data-value")
    target = Store(DatabaseFile(site.home / "segue.db")).turns(id)[0].target
    expect(page.locator("iframe, .keyword, #target input")).to_have_count(0)
    expect(page.locator(".history")).to_contain_text("Hidden target")
    expect(page.get_by_role("button", name="Guess the target")).to_be_hidden()
    page.get_by_placeholder("Your guess").fill("zorblat")
    click(page, "Guess")
    expect(page.get_by_text("Not that one.")).to_be_visible()
    expect(page.get_by_placeholder("Your guess")).to_have_value("")
    if ending == "guess":
        page.get_by_placeholder("Your guess").fill(f"is it a {target.upper()}?")
    click(page, ending.capitalize())
    expect(page.locator("#target input")).to_have_value(target)
    assert target in drawn(page)
    page.reload()
    told = "You guessed it!" if ending == "guess" else "You gave up."
    expect(page.locator(".ending")).to_contain_text(f"{told} The target was {target}")
    assert ("guessed" in page.locator(".history").inner_text()) == (ending == "guess")


def test_markup_and_template_marks_stay_text(visit):
    page = visit("rock 'n roll")
    text = (
        "<img src=x onerror=window.hacked=1> **dog** {{1}} ${7*7} `a` \\n @children <|endoftext|>"
    )
    say(page, text)
    assert page.locator(".line.user").inner_text() == text
    assert "rock 'n roll" in drawn(page)
    aim(page, "<img src=x onerror=hacked=1>")
    page.get_by_placeholder("Say something").fill("hello")
    click(page, "Send")
    expect(page.get_by_text("letters, digits, hyphens").first).to_be_visible()
    assert page.evaluate("window.hacked") is None


def test_a_refused_message_is_explained_and_stays_in_its_box(visit):
    page = visit("volcano")
    page.get_by_placeholder("Say something").fill("dog " * 300)
    click(page, "Send")
    expect(page.get_by_text("the limit is 1,000")).to_be_visible()
    expect(page.get_by_placeholder("Say something")).to_have_value("dog " * 300)


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_the_panels_sit_side_by_side_or_stack_in_either_scheme(visit, width, scheme):
    page = visit("volcano", width, color_scheme=scheme)
    say(page, "I play the piano")
    chat, plan = (page.locator(f"section.{name}").bounding_box() for name in ("chat", "plan"))
    assert (plan["y"] > chat["y"] + chat["height"]) == (width == 390)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    canvas = drawing(page)
    assert canvas.evaluate("() => darkness.matches") == (scheme == "dark")


@pytest.mark.parametrize(("width", "height"), [(390, 720), (1280, 800)])
def test_the_target_the_chat_the_box_and_the_plan_are_on_screen_together(visit, width, height):
    page = visit(width=width, height=height)
    for part in ("#target input", ".chat", ".composer", ".plan .blank"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    aim(page, "volcano")
    say(page, "I play the piano")
    for part in ("#target input", ".line.bot", ".composer", ".drawing"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("scrollY") == 0
    click(page, "Guess the target")
    expect(page.get_by_placeholder("Your guess")).to_be_in_viewport(ratio=0.99)


def test_a_given_chat_can_be_taken_back_at_once_and_a_retry_takes_it_back(visit):
    page = visit("tea")
    say(page, "I like tea")
    for way_out in ("Take it back", "Retry reply"):
        page.locator(".own summary").click()
        for scale in page.locator(".own .scale").all():
            scale.get_by_text("2: yes").click()
        page.get_by_label("Give it to the rating pool").check()
        click(page, "Save my scores")
        expect(page.get_by_role("button", name="Take it back")).to_be_in_viewport()
        click(page, way_out)
        expect(page.locator(".given")).to_have_count(0)
    expect(page.get_by_text("The old reply has left the rating pool")).to_be_visible()


def test_the_keywords_are_shown_with_their_probabilities_until_the_system_is_switched(visit):
    page = visit("volcano")
    say(page, "I play the piano")
    expect(page.locator(".choices span").first).to_have_text(page.locator(".keyword").inner_text())
    expect(page.locator(".choices b").first).to_contain_text("%")
    choose(page, "system", "route: the cheapest route")
    say(page, "yes")
    expect(page.locator(".choices")).to_have_count(0)


def test_the_bot_can_be_watched_playing_both_sides(visit):
    page = visit("volcano")
    click(page, "Watch it play")
    expect(page.locator(".arrival")).to_contain_text("Reached volcano")
    expect(page.locator(".line.user").first).to_contain_text("playing the visitor")
