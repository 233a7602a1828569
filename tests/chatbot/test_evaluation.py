import json

import pytest

from chatbot.evaluation import adapting
from chatbot.evaluation.measures import Estimate, Tally, summarise, tally
from chatbot.evaluation.simulation import TERSE_ANSWERS, Scene, simulate
from kg.words import mentions
from models.transcript import Line, Transcript

OPENER = Line("context", "I walked my dog in the park today")
SCENES = [
    Scene((OPENER.text,), "volcano"),
    Scene(("I play the piano",), "bitch"),
    Scene(("I bake bread",), "butter"),
]


def dialogue(target, *texts):
    speakers = ["bot", "user"] * len(texts)
    return Transcript(target, (OPENER, *map(Line, speakers, texts)))


@pytest.mark.parametrize(
    ("transcript", "success", "smooth", "turns", "echoes"),
    [
        (dialogue("puppy", "Do dogs like puppies?", "yes", "And cats?"), True, True, 1, 0),
        (dialogue("tax", "Are taxes due soon?"), True, False, 1, 0),
        (dialogue("puppy", "My dog in the park is a puppy."), True, False, 1, 1),
        (dialogue("cat", "Is there a dog catalog?", "my cat has one"), False, False, 1, 0),
        (dialogue("cat", *["Hm.", "ok"] * 8, "A cat?"), False, False, 8, 0),
    ],
)
def test_a_dialogue_is_tallied(bot, transcript, success, smooth, turns, echoes):
    got = tally(transcript, bot.encoder)
    assert (got.success, got.smooth, got.turns, got.echoes) == (success, smooth, turns, echoes)


def test_a_terse_answer_can_be_passed_over(bot):
    transcript = dialogue("puppy", "What breed is your dog?", "no", "Was your dog a lively puppy?")
    assert not tally(transcript, bot.encoder).smooth
    assert tally(transcript, bot.encoder, TERSE_ANSWERS).smooth


def test_turns_count_successes_alone_and_echo_counts_every_turn():
    summary = summarise([Tally(True, True, 2, 1.0, 2, 0), Tally(False, False, 8, 2.0, 8, 1)] * 20)
    values = {name: estimate.value for name, estimate in summary.items()}
    assert values == {"Succ": 50, "Smooth": 50, "Turns": 2, "Coh": 0.3, "Echo": 10}
    assert 30 < summary["Succ"].low < 40 < 60 < summary["Succ"].high < 70
    assert summarise([Tally(False, False, 0, 0.0, 0, 0)])["Turns"] is None


@pytest.mark.parametrize("failures", [0, 5])
def test_a_lone_success_has_an_interval_of_no_width(failures):
    tallies = [Tally(True, True, 3, 1.0, 3, 0), *[Tally(False, False, 8, 2.0, 8, 1)] * failures]
    assert summarise(tallies)["Turns"] == Estimate(3, 3, 3)


@pytest.mark.parametrize("protocol", ["self-play", "visitor", "terse"])
def test_scenes_come_back_in_order_and_a_refused_target_is_a_failure(bot, protocol):
    played = list(simulate(bot, SCENES, protocol))
    assert [transcript.target for transcript in played] == [scene.target for scene in SCENES]
    assert [tally(transcript, bot.encoder).success for transcript in played] == [True, False, True]
    speakers = {line.speaker for line in played[0].turns[1:]}
    assert speakers == ({"bot"} if protocol == "self-play" else {"bot", "user"})


def test_the_simulated_visitor_is_not_told_the_target(bot, monkeypatch):
    prompts, write = [], bot.systems.writer.write

    def spy(context, coming, *more):
        prompter = bot.systems.writer.model.prompter
        if coming.speaker == "user":
            prompts.append(prompter.decode(prompter.prompt(context.lines, coming)))
        return write(context, coming, *more)

    monkeypatch.setattr(bot.systems.writer, "write", spy)
    list(simulate(bot, SCENES[:1], "visitor"))
    assert prompts
    assert not any(mentions(prompt, "volcano") for prompt in prompts)


def test_the_edits_tables_come_as_numbers(segue, monkeypatch):
    outcomes = [
        adapting.Outcome(method, shots, 0, "new tail", is_taught, True, 1.0)
        for method, shots in (("no adaptation", 0), ("ADML", 3))
        for is_taught in (bool(shots), False)
    ]
    monkeypatch.setattr(adapting.Benchmark, "__init__", lambda *_: None)
    monkeypatch.setattr(adapting.Benchmark, "run", lambda _: outcomes)
    found = json.loads(segue("eval", "edits", "--json").stdout)
    assert [(x["taught_step"], x["seeds"]) for x in found["methods"]] == [(0, None), (50, [50, 50])]
    assert found["kinds"][0]["adml_3_shots"] == 50
    assert "| 50.0 to 50.0 |" in segue("eval", "edits").stdout
