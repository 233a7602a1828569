import re

import numpy as np
import pytest

from kg.senses import link_senses, read_senses, sense_in
from models.training.graph_judges import train_subjects
from models.transcript import Line


@pytest.mark.parametrize(
    ("message", "word", "meant"),
    [
        ("my son collects rocks from the riverbed", "rock", "stone"),
        ("I grew up listening to classic rock", "rock", "music"),
        ("we had a picnic in the park", "park", "place"),
        ("there is a mouse living behind our fridge", "mouse", "rodent|animal"),
    ],
)
def test_a_word_is_heard_in_the_sense_that_it_has_there(bot, message, word, meant):
    sense = sense_in(bot.encoder, word, bot.encoder.encode_line(message))
    assert re.search(meant, read_senses()[word][sense].gloss)


def test_a_verb_is_not_picked_up_as_the_place(bot):
    context = bot.steering.context([Line("user", "I parked the van outside the bank")], "picnic")
    routes = bot.steering.plan(context).routes
    assert not [
        r for r in routes if r.concepts[0] == "park" and 0 in link_senses("park")[r.concepts[1]]
    ]


def test_a_first_step_keeps_to_the_sense_that_was_meant(bot):
    for sense, target in ((0, "volcano"), (1, "piano")):  # Each is nearer by the other sense.
        keyword = bot.planner.plan({"rock": 0}, target, senses={"rock": sense}).keyword
        assert link_senses("rock").get(keyword, {sense}) >= {sense}


def test_the_bots_own_keyword_keeps_its_sense_after_a_bare_answer(bot):
    lines = [Line("bot", "Have you ever climbed a rock?", "mountain", "rock"), Line("user", "yes")]
    assert bot.steering.context(lines, "piano", 1).senses["rock"] == 1


def test_no_waypoint_changes_its_sense(bot, graph, monkeypatch):
    ends = np.random.default_rng(3).choice(graph.topics(), (80, 2), replace=False).tolist()

    def changes():
        ways = [bot.planner.plan({a: 0}, b).routes[0].concepts for a, b in ends]
        passed = [way[at - 1 : at + 2] for way in ways for at in range(1, len(way) - 1)]
        known = [
            (link_senses(b).get(a), link_senses(b).get(c))
            for a, b, c in passed
            if b in read_senses()
        ]
        return sum(bool(into and out) and into.isdisjoint(out) for into, out in known)

    assert changes() == 0
    monkeypatch.setattr("kg.plan.costs.OTHER_SENSE", 0)
    assert changes() > 0


def test_the_subject_classifier_learns_what_real_lines_are_about(data, tmp_path):
    right, found = (float(re.match(r"[\d.]+", x)[0]) for _, x in train_subjects(tmp_path))
    assert right > 85
    assert found > 90


def test_a_taught_word_is_still_heard_in_its_sense(space):
    space.add("Gull Bun", "contains", "bass")
    context = space.steering.context([Line("user", "I caught a huge bass in the lake")], "pizza")
    assert context.senses["bass"] == 1
