import shutil

from chatbot.evaluation.simulation import Scene, simulate
from chatbot.writers import Writers
from kg.words import mentions
from models.writer.runtime.adapter import SHIPPED


def test_smollm_reaches_a_taught_concept_by_the_same_plan_as_gpt2(bot, space, large):
    space.add("ZorBlat", "IsA", "coffee")
    chat, other = (
        bot.start("zorblat", seed=0, workspace=space, writer=w) for w in ("smollm", None)
    )
    turns = [chat.say("I walked to the bakery")]
    assert turns[0].route == other.say("I walked to the bakery").route
    while not turns[-1].reached and len(turns) < 8:
        turns.append(chat.say("yes"))
    assert all(mentions(turn.reply, turn.keyword) for turn in turns)
    assert "ZorBlat" in turns[-1].reply


def test_a_switch_of_writer_is_stored_and_keeps_the_system(bot, monkeypatch):
    other = bot.systems.writer.responding_with(lambda *_: "Words of the other.")
    monkeypatch.setitem(bot.systems.writers._loaded, "smollm", other)
    chat = bot.start("piano", system="route")
    chat.switch(writer="smollm")
    stored = bot.open(chat.id).conversation
    assert (stored.system, stored.writer) == ("route", "smollm")
    assert bot.open(chat.id).say("my dog").reply.startswith("Words of the other.")


def test_the_operators_folder_is_offered_without_its_path(bot, tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "private")
    writers = Writers(str(folder), None, bot.graphs, bot.systems.judge)
    assert list(writers.offered) == ["gpt2", "smollm", "custom"]
    assert writers.resolve(None) == writers.resolve(str(folder)) == "custom"


def test_the_visitors_side_is_not_written_by_the_writer_under_test(bot, monkeypatch):
    monkeypatch.setattr(bot.systems.writer, "_step", lambda *_: "Do you like tea?")
    monkeypatch.setattr(bot.systems.writer.model, "_ranked", lambda *_: ["Do you like tea?"])
    (talk,) = simulate(bot, [Scene(("my dog is sick",), "volcano")], "visitor")
    assert {line.speaker for line in talk.turns if "Do you like tea?" in line.text} == {"bot"}
    assert sum(line.speaker == "user" for line in talk.turns) == 7
