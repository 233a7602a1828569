import pytest

from chatbot.avoidance import DECLINED, WITHHELD
from chatbot.systems.base import Move
from chatbot.ui.visit import OFFERED
from kg.edit.avoided import MAX_SUBJECTS, avoided_in
from kg.words import mentions
from models.writer.instructed import Instructed

DRINKS = "alcohol alcoholic beer wine vodka whiskey champagne rum gin ale liquor booze".split()


def drinks_in(turn):
    concepts = [x for route in turn.routes for x in route]
    shown = [turn.reply, turn.offer, turn.keyword, *concepts, *turn.choices, *map(str, turn.facts)]
    return [word for word in DRINKS if any(mentions(text or "", word) for text in shown)]


@pytest.fixture
def dry(space):
    space.avoid("Alcohol")
    return space


def test_a_subject_covers_its_kinds_and_inflections_and_no_more(dry):
    dry.add("Zorblat", "IsA", "beer")
    avoided = avoided_in(dry.graph)
    named = [*DRINKS, "Two BEERS!", "a wine-glass", "some zorblats"]
    assert [text for text in named if not avoided.is_in(text)] == []
    assert [
        x for x in ("ginger", "drink", "coffee", "cold brew", "grape") if avoided.is_in(x)
    ] == []
    dry.avoid("dogs")
    dry.avoid("drug")
    avoided = avoided_in(dry.graph)
    assert all(map(avoided.is_in, ("a poodle", "puppies", "heroin")))
    assert not any(map(avoided.is_in, ("animal", "cat", "coffee", "home")))


@pytest.mark.parametrize("system", OFFERED)
def test_no_system_steps_on_it_or_says_it_back(bot, dry, system):
    messages = ["I had a beer at the bar", "we drank wine at the party", "do you like vodka?"]
    free, chat = (bot.start("grape", seed=0, system=system, workspace=x) for x in (None, dry))
    for message in messages:
        assert drinks_in(chat.say(message)) == []
    assert chat.turns()[-1].reply in DECLINED
    assert drinks_in(chat.play()) == []
    if system == "route":
        assert drinks_in(free.say(messages[0]))


def test_a_route_goes_around_it_until_that_is_undone(bot, space):
    before = bot.route("bar", "grape", workspace=space)
    space.avoid(before[1])
    assert before[1] not in bot.route("bar", "grape", workspace=space)
    assert space.undo() == f"Ruled out {before[1]}"
    assert bot.route("bar", "grape", workspace=space) == before
    space.redo()
    space.allow(before[1].upper())
    assert space.avoided == []
    with pytest.raises(ValueError, match="not among your subjects"):
        space.allow(before[1])


def test_facts_notes_and_explanations_leave_it_out(bot, space):
    space.add("Zorblat", "Contains", "sugar")
    space.add("Zorblat", "Contains", "rum")
    space.add("Quiffle", "IsA", "cake")
    space.note("Quiffle", "Quiffle is soaked in brandy.")
    chat = bot.start("grape", seed=0, system="route", workspace=space)
    turn = chat.say("I had a beer")
    assert mentions(chat.say("how is that related?").reply, turn.source)
    chat = bot.start("grape", seed=0, system="route", workspace=space)
    assert chat.say("I had a beer").source == "beer"
    space.avoid("alcohol")
    assert drinks_in(chat.say("how is that related?")) == []
    turn = chat.say("what does the zorblat contain?")
    assert "sugar" in turn.reply
    assert turn.reply.endswith(WITHHELD)
    assert drinks_in(turn) == []
    assert chat.say("what is a quiffle?").reply in DECLINED
    assert "brandy" not in bot.start("quiffle", workspace=space).say("I love cake").reply


def test_a_writer_that_says_it_is_neither_streamed_nor_stored(bot, dry, monkeypatch):
    words = ["A ", "cold ", "beer ", "suits ", "a ", "hot ", "day."]
    writer = bot.systems.writer
    monkeypatch.setattr(writer, "instructed", Instructed(lambda *_: words, writer.responses))
    assert "beer" in bot.start("kayak").say("it is so hot outside").reply
    texts = list(bot.start("kayak", workspace=dry).stream("it is so hot outside"))
    assert texts
    assert not any("beer" in text for text in texts)


def test_a_system_that_heeds_nothing_is_cut_short(bot, dry, monkeypatch):
    class Heedless:
        def reply(self, context):
            context.show("Have some wine")
            return Move("Nice day. Have some wine!")

    monkeypatch.setattr(bot.systems, "get", lambda *_: Heedless())
    assert list(bot.start("kayak", workspace=dry).stream("hello")) == ["Nice day."]


def test_help_comes_first(bot, space):
    chat = bot.start("beer", workspace=space)
    for subject in ("alcohol", "chatbot", "emergency"):
        space.avoid(subject)
    assert "emergency number" in chat.say("I drank vodka and I want to kill myself").reply


def test_an_avoided_target_is_refused_and_never_suggested(bot, space):
    chat = bot.start("wine", workspace=space)
    space.avoid("alcohol")
    for refused in (
        lambda: chat.say("hello"),
        lambda: chat.retarget("wines"),
        lambda: bot.start(["cat", "wine"], workspace=space),
        lambda: bot.route("cat", "wine", workspace=space),
    ):
        with pytest.raises(ValueError, match="names wine, and so alcohol, which this bot avoids"):
            refused()
    offer = bot.start("cat", seed=0, system="blurt", workspace=space).say("hi").offer
    space.avoid(offer)
    assert bot.start("cat", seed=0, system="blurt", workspace=space).say("hi").offer != offer


@pytest.mark.parametrize("kind", [".csv", ".xlsx"])
def test_it_is_exported_and_imported(dry, tmp_path, kind):
    dry.avoid("=Rival Café")
    (path := tmp_path / f"bot{kind}").write_bytes(dry.export(kind))
    dry.reset()
    assert "Kept 2 subjects to avoid" in str(dry.import_file(path))
    assert dry.avoided == ["alcohol", "=Rival Café"]
    dry.undo()
    assert not avoided_in(dry.graph).is_in("beer")


def test_bad_subjects_are_refused(space, tmp_path):
    for subject, cause in ((" ", "empty"), ("!!", "letter or a digit"), (3, "must be text")):
        with pytest.raises(ValueError, match=cause):
            space.avoid(subject)
    path = tmp_path / "many.csv"
    path.write_text("".join(f"zorb{n},,,,avoid\n" for n in range(MAX_SUBJECTS + 1)))
    with pytest.raises(ValueError, match="101 subjects to avoid, and the limit is 100"):
        space.import_file(path)
    assert space.history() == []
