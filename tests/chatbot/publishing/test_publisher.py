import re
from pathlib import Path

import pytest

from chatbot.publishing.activity import Exit
from chatbot.storage.bots import WithdrawnError
from chatbot.ui.message import answer_visitor
from chatbot.ui.visit import Visit

PRICE = "how much is the zorblat?"


def test_a_bot_is_a_copy_that_changes_only_when_it_is_updated(bot, shop):
    link, chat = shop.link, bot.visit(f"https://example.org/bot#{shop.link}")
    assert not shop.is_behind
    shop.workspace.change(("Zorblat", "Costs", "$4"), "Zorblat", "Costs", "$5")
    assert shop.is_behind
    assert "$4" in chat.say(PRICE).reply
    assert shop.publish("Bean Bot", "Hi!", "Zorblat") == link
    shop.workspace.reset()
    assert "$5" in chat.say(PRICE).reply
    assert bot.published(link).profile.greeting == "Hi!"
    assert chat.say("what is your name?").reply.startswith("I'm Bean Bot, a chatbot.")


def test_a_chat_opens_only_with_its_own_link_and_id(bot, shop, publisher):
    chat, other = bot.visit(shop.link), publisher("other")
    chat.say("hello")
    other.publish("Other", "Hi!", "cat")
    (handle,) = (visited.handle for visited in shop.activity().chats)
    assert bot.visit(shop.link, chat.id).turns() == shop.read(handle) == chat.turns()
    assert other.activity().chats == []
    for refused in (
        lambda: bot.visit(other.link, chat.id),
        lambda: bot.visit(shop.link, handle),
        lambda: bot.visit(shop.link, bot.start("cat", workspace="shop").id),
        lambda: bot.open(chat.id),
        lambda: other.read(handle),
    ):
        with pytest.raises(ValueError, match=r"no such (conversation|chat)"):
            refused()
    page = Visit(bot, {"token": shop.published.key, "chat": chat.id}, None)
    assert (page.chat, page.workspace.history()) == (None, [])
    with pytest.raises(ValueError, match="workspace's name"):
        bot.workspace(shop.published.key)


def test_withdrawal_ends_open_chats_at_once_and_the_link_for_good(bot, shop):
    link, chat = shop.link, bot.visit(shop.link)
    chat.say("hello")
    with pytest.raises(WithdrawnError):
        bot.visit(link).say("I play the guitar", watch=lambda _: shop.link and shop.withdraw())
    for refused in (lambda: chat.say("hello?"), lambda: bot.visit(link), lambda: bot.visit("None")):
        with pytest.raises(WithdrawnError, match="may have withdrawn it"):
            refused()
    with pytest.raises(WithdrawnError, match="988"):
        answer_visitor(bot, link, chat.id, "I want to kill myself")
    assert [visited.turns for visited in shop.activity().chats] == [1]
    assert shop.publish("Bean Bot", "Back!", "Zorblat") != link
    with pytest.raises(WithdrawnError):
        bot.visit(link, chat.id)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ((" ", "Hi", "cat"), "name is empty"),
        (("Bot", "x" * 301, "cat"), "the limit is 300"),
        (("Bot", "Fuck off", "cat"), "greeting is offensive"),
        (("Bot", "Fancy a beer?", "cat"), "greeting .* which this bot avoids"),
        (("Bot", "Hi", ["cat", "wine"]), "Target 2 of 2: .* which this bot avoids"),
    ],
)
def test_a_bad_profile_is_refused_and_the_bot_stays(shop, given, cause):
    before = shop.published
    with pytest.raises(ValueError, match=cause):
        shop.publish(*given)
    assert shop.published == before


def test_the_owner_sees_what_happened(bot, shop):
    shop.publish("Bean Bot", "Hi!", ["Zorblat", "volcano"], ordered=True)
    first, second, third = (bot.visit(shop.link, seed=0) for _ in range(3))
    for message in (PRICE, "how much is the quiffle?", "do you sell wine?"):
        first.say(message)
    keyword = second.say("I play the guitar").keyword
    second.say("How much is the Quiffle")
    third.say("hello")
    third.delete()
    activity = shop.activity()
    assert (activity.reach_rate, activity.turns, activity.turns_to_reach) == (0.5, 2.5, 1)
    assert activity.reached == {"zorblat": 1}
    assert activity.exits == [Exit("zorblat", keyword, 1), Exit("volcano", None, 1)]
    assert [(x.concept, x.times) for x in activity.unanswered] == [("quiffle", 2)]
    shop.delete_chats()
    assert shop.activity().chats == []
    assert shop.link


def test_the_documented_example_works(bot, publisher, tmp_path, monkeypatch):
    owners = [publisher(name) for name in ("cafe", "copy")]
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[3] / "docs" / "publishing.md").read_text()
    exec(re.search(r"## In Python\n\n```python\n(.*?)```", page, re.S)[1], {"bot": bot})
    assert [bool(owner.link) for owner in owners] == [False, True]


def test_a_bot_does_not_reach_its_target_by_giving_its_own_name(bot, publisher):
    cafe = publisher("cafe")
    turn = bot.visit(cafe.publish("Volcano Bot", "Hi!", "volcano")).say("what is your name?")
    assert turn.reply.startswith("I'm Volcano Bot, a chatbot.")
    assert not turn.reached
