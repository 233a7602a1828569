"""The triples under a reply, an answer's path, and notes and questions in the editor."""

import re

import pytest
from playwright.sync_api import expect

from chatbot.turn import Phase, Turn
from chatbot.ui.panels import chat_panel
from chatbot.ui.plan import plan_panel
from kg.triple import TAUGHT, Triple
from tests.chatbot.ui.steps import click, say
from tests.chatbot.ui.test_editor import press, teach
from tests.chatbot.ui.test_plan import given, roles

WALK = [
    Triple("zorblat", "MadeOf", "quibbet", origin=TAUGHT),
    Triple("quibbet", "GrownIn", "peru", origin=TAUGHT),
]


def answered(bot, space, chat, facts=WALK, source="zorblat"):
    """With an answer as its next turn, whatever the models would have said."""
    for fact in WALK:
        space.add(fact.head, fact.relation, fact.tail)
    turn = Turn(len(chat.turns()), "?", "So.", chat.target, Phase.STEERING, source, facts=facts)
    bot.store.add_turn(chat.id, turn, None)
    return chat


def facts_under(chat):
    return re.findall(r'class="fact[^>]*>(.*?)<', chat_panel(chat))


def marks(chat):
    return [edge["mark"] for edge in given(chat)["edges"] if edge["role"] == "answer"]


def test_an_answer_is_shown_and_drawn_before_anything_was_steered(bot, space):
    chat = answered(bot, space, bot.start("volcano", workspace=space))
    assert facts_under(chat) == ["zorblat is made of quibbet", "quibbet grown in peru"]
    assert roles(chat) == {"zorblat": "asked", "quibbet": "answer", "peru": "answer"}
    assert "the answer's path" in plan_panel(chat)
    assert "route ahead" not in plan_panel(chat)
    space.remove("quibbet", "GrownIn", "peru")
    assert marks(chat) == ["taught", "removed"]


def test_a_backward_answer_joins_the_plan_and_leaves_it_with_the_next_step(bot, space):
    chat = bot.start("volcano", seed=0, workspace=space)
    chat.say("I play the piano")
    before = roles(chat)
    answered(bot, space, chat, WALK[::-1], "peru")
    assert roles(chat) == before | {"peru": "asked", "quibbet": "answer", "zorblat": "answer"}
    assert "Planned anew" not in plan_panel(chat)
    chat.say("my cat is asleep")
    assert not marks(chat)


def test_a_turn_from_before_facts_were_stored_shows_its_link(bot):
    chat, link = bot.start("volcano"), Triple("cat", "IsA", "dog", 3.0, "ConceptNet")
    turn = Turn(0, "my cat", "A dog?", "volcano", Phase.STEERING, "cat", "dog", links=[link])
    bot.store.add_turn(chat.id, turn, None)
    assert facts_under(chat) == ["“cat” goes with “dog”"]  # Its relation is not trusted.


def test_no_fact_gives_a_hidden_target_away(bot, space):
    chat = answered(bot, space, bot.start("peru", workspace=space, hidden=True))
    assert "peru" not in chat_panel(chat) + plan_panel(chat)
    chat.reveal()
    assert "quibbet grown in peru" in facts_under(chat)


@pytest.mark.parametrize("width", [390, 1280])
def test_a_fact_under_a_reply_opens_in_the_editor(visit, width):
    page = visit("volcano", width, 720)
    say(page, "I play the piano")
    fact, shown = page.locator(".chat .fact").first, page.locator(".editor .shown")
    fact.press("Enter")
    for part in ("data-head", "data-relation", "data-tail"):
        expect(shown.locator("button").first).to_have_attribute(part, fact.get_attribute(part))
    expect(shown).to_be_in_viewport(ratio=0.99)
    expect(shown).to_be_focused()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".editor .notice")).to_contain_text("Removed")
    fact.click()
    expect(page.locator(".editor .notice")).to_contain_text("no longer in your graph")
    expect(page.locator(".editor .notice")).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize("width", [390, 1280])
def test_notes_and_questions_are_added_seen_and_removed_by_keyboard(visit, width):
    page, text = visit("volcano", width, 720), "</textarea><img src=x onerror=hacked=1> {{1}} $4"
    notice, box = page.locator(".editor .notice"), page.get_by_label("Note on Zorblat", exact=True)

    def expect_notice(said):
        expect(notice).to_contain_text(said)
        expect(notice).to_be_in_viewport(ratio=0.99)

    click(page, "Edit the graph")
    teach(page, "Zorblat", "is a", "coffee")
    expect_notice("Added")
    teach(page, "Zorblat", "costs", "money")
    expect_notice("Costs")
    box.fill("It is fucking great.")
    box.press("Enter")
    expect(page.get_by_text("That note is offensive")).to_be_visible()
    expect(box).to_have_value("It is fucking great.")
    box.fill(text)
    box.press("Enter")
    expect_notice("Wrote a note on Zorblat")
    expect(box).to_have_value(text)
    expect(page.locator(".notes span")).to_have_text(f"Zorblat: {text}")

    question, relation = page.get_by_label("Example question"), page.get_by_label("It asks for")
    relation.select_option("IsA")
    for asked in ("what sort?", text):
        question.fill(asked)
        question.press("Enter")
        expect_notice(f"{asked}\u201d for IsA")
        expect(question).to_have_value("")
        expect(question).to_be_focused()
        expect(page.locator(".questions span").first).to_be_in_viewport()
    press(page, "Remove the question what sort?")
    expect_notice("Removed the question")
    expect(page.locator(".questions span")).to_have_text([text])

    press(page, "Remove the note on Zorblat")
    expect_notice("Removed the note on Zorblat")
    expect(box).to_have_value("")
    press(page, "Undo")
    expect(box).to_have_value(text)
    assert page.evaluate("window.hacked") is None
    assert page.locator(".editor .scroll").evaluate("(x) => x.scrollWidth <= x.clientWidth")
