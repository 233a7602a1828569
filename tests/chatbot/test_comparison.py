import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from chatbot.evaluation.comparison import Difference, compare, pairs_of
from chatbot.evaluation.measures import Tally, ratios
from models.transcript import Line, Transcript

HIT, MISS = Tally(True, True, 2, 1.0, 2, 0), Tally(False, False, 8, 2.0, 8, 1)
TARGETS = ["puppy", "leash", "bone", "kennel", "collar", "terrier", "poodle", "beagle"]


def talks(system, reached):
    opener = Line("context", "I walked my dog")
    texts = [f"A {target}?" if at < reached else "Oh." for at, target in enumerate(TARGETS)]
    pairs = zip(TARGETS, texts, strict=True)
    return [Transcript(target, (opener, Line("bot", text)), system) for target, text in pairs]


def saved(path, transcripts):
    path.write_text("".join(transcript.to_json() + "\n" for transcript in transcripts))
    return path


@pytest.fixture
def run(segue, bot, monkeypatch):
    monkeypatch.setattr("kg.encoder.Encoder", lambda: bot.encoder)
    return lambda *words: segue("eval", *words)


def test_a_share_is_tested_on_the_pairs_that_disagree():
    found = compare([HIT] * 27 + [MISS] * 23, [HIT] * 20 + [MISS] * 29 + [HIT])["Succ"]
    assert found.difference == pytest.approx(12)
    assert found.p == pytest.approx(2 * (1 + 8) / 2**8)  # Seven against one.
    assert 0 <= found.interval[0] < 12 < found.interval[1] <= 26


def test_with_equal_counts_a_ratios_p_value_is_the_share_of_swaps_that_differ_as_much():
    rng = np.random.default_rng(0)
    answers = np.tile(rng.integers(1, 8, 7), (2, 1))
    sums = answers * (rng.random((2, 7)) + np.array([[0.2], [0]]))
    sides = [
        [replace(HIT, cosines=x, answers=n) for x, n in zip(*side, strict=True)]
        for side in zip(sums, answers, strict=True)
    ]

    def gap(swaps):
        a, b = ((np.array(swaps) ^ side, range(7)) for side in (0, 1))
        return sums[a].sum() / answers[a].sum() - sums[b].sum() / answers[b].sum()

    gaps, found = np.array([*map(gap, product((0, 1), repeat=7))]), compare(*sides)["Coh"]
    assert found.difference == pytest.approx(gaps[0])
    assert found.p == pytest.approx(np.mean(abs(gaps) >= abs(gaps[0]) - 1e-12))


def test_with_unequal_counts_each_swaps_gap_is_divided_by_its_standard_error():
    rng = np.random.default_rng(0)
    answers = rng.integers([[1], [4]], [[3], [9]], (2, 7))
    sums = answers * (rng.random((2, 7)) + np.array([[0.1], [0]]))
    sides = [
        [replace(HIT, cosines=x, answers=n) for x, n in zip(*side, strict=True)]
        for side in zip(sums, answers, strict=True)
    ]
    off = sums - answers * sums.sum() / answers.sum()

    def sizes(swaps):
        a, b = ((np.array(swaps) ^ side, range(7)) for side in (0, 1))
        m, n = answers[a].sum(), answers[b].sum()
        errors = np.linalg.norm(off[a] / m - off[b] / n), np.sqrt(1 / m + 1 / n)
        return abs(sums[a].sum() / m - sums[b].sum() / n) / np.array(errors)

    found = np.array([*map(sizes, product((0, 1), repeat=7))])
    assert compare(*sides)["Coh"].p == pytest.approx((found >= found[0] - 1e-9).mean(0).max())


def seldom_and_always(rng, later=0):
    """One system succeeds 14 times in 100, and the other always."""
    turns = rng.integers(1, 7, (2, 100))
    seldom = [replace(HIT, turns=x + later) for x in turns[0, :14]] + [MISS] * 86
    return seldom, [replace(HIT, turns=x) for x in turns[1]]


def short_and_long(rng):
    """Both systems echo in 1 turn of 100."""
    return [[replace(HIT, turns=n, echoes=x) for x in rng.binomial(n, 0.01, 100)] for n in (2, 8)]


@pytest.mark.parametrize(
    ("measure", "draw", "least", "most"),
    [
        ("Turns", seldom_and_always, 0, 0.08),
        ("Echo", short_and_long, 0, 0.08),
        ("Turns", lambda rng: seldom_and_always(rng, later=2), 0.9, 1),
    ],
)
def test_unequal_counts_pass_for_no_difference_and_hide_none(
    monkeypatch, measure, draw, least, most
):
    monkeypatch.setattr("chatbot.evaluation.comparison.PERMUTATIONS", 99)
    monkeypatch.setattr("chatbot.evaluation.comparison.RESAMPLES", 10)
    monkeypatch.setattr(
        "chatbot.evaluation.comparison.ratios", lambda x: {measure: ratios(x)[measure]}
    )
    rng = np.random.default_rng(0)
    assert least <= np.mean([compare(*draw(rng))[measure].p <= 0.05 for _ in range(200)]) <= most


def test_pairing_finds_a_small_steady_gain_among_large_differences():
    cosines = np.random.default_rng(0).random(40)
    first, second = ([replace(HIT, cosines=x + gain) for x in cosines] for gain in (0.02, 0))
    found = compare(first, second)["Coh"]
    assert found.interval == pytest.approx((0.01, 0.01))
    assert found.p < 0.001


def test_a_system_does_not_differ_from_itself_and_no_success_has_no_turns():
    assert {*compare(*[[HIT, MISS] * 10] * 2).values()} == {Difference(0, (0, 0), 1)}
    assert compare([HIT] * 3, [MISS] * 3)["Turns"] == Difference()


def test_dialogues_pair_by_opening_and_target_however_they_are_spelled():
    ours, opener = talks("a", 8), Line("context", "i walked  my dog")
    theirs = [Transcript(x.target.title(), (opener, *x.turns[1:])) for x in ours[:0:-1]]
    assert [(a.target, b.target.lower()) for a, b in pairs_of(ours, theirs)] == [
        (target, target) for target in TARGETS[1:]
    ]
    with pytest.raises(ValueError, match="same opening and target, and there are none"):
        pairs_of(ours, [replace(x, turns=(opener, *x.turns)) for x in theirs])


def spoken(*shapes):
    """A dialogue for each shape, such as "cbub" for context, bot, user and bot."""
    who = {"c": "context", "u": "user", "b": "bot"}
    return [
        Transcript(target, tuple(Line(who[x], "Hello") for x in shape))
        for target, shape in zip(TARGETS, shapes, strict=False)
    ]


def test_self_play_is_not_paired_with_a_visitors_dialogues():
    alone, visited = spoken("cbbb", "cb", "ubb"), spoken("cbub", "cbu", "cububu")
    with pytest.raises(ValueError, match=r"A is self-play.* B has a user's turn"):
        pairs_of(alone, visited)
    with pytest.raises(ValueError, match=r"B is self-play.* A has a user's turn"):
        pairs_of(visited, alone)


@pytest.mark.parametrize("unclear", [("cb", "cbu"), ("cbbub", "cbb"), ("cbb", "cbub")])
@pytest.mark.parametrize("clear", ["cbbb", "cbub"])
def test_dialogues_of_no_clear_protocol_pair_with_either(unclear, clear):
    assert len(pairs_of(spoken(*unclear), spoken(clear, clear))) == 2


def test_compare_prints_a_less_b_and_writes_each_pair(run, tmp_path):
    a, b = saved(tmp_path / "a", talks("x", 8)), saved(tmp_path / "b", talks("y", 1)[-2::-1])
    result = run("compare", a, b, "--json", "--scores", scores := tmp_path / "scores")
    found = json.loads(result.stdout)
    assert list(found) == ["succ", "smooth", "turns", "coh", "echo"]
    assert list(found["succ"]) == ["difference", "interval", "p"]
    assert (found["succ"]["difference"], found["succ"]["p"]) == pytest.approx((600 / 7, 1 / 32))
    assert "opening and target: 1." in result.stderr
    pairs = [json.loads(line) for line in scores.read_text().splitlines()]
    assert [(x["a"]["succ"], x["b"]["succ"]) for x in pairs] == [(100, 100)] + [(100, 0)] * 6
    assert "| 100.0 | 14.3 | +85.7 (" in run("compare", a, b).stdout


def test_two_systems_in_one_file_are_never_pooled(run, tmp_path):
    both = saved(tmp_path / "both.jsonl", [*talks("x", 8), *talks("y", 2)])
    words = ("tgconv", "--transcripts", both, "--limit", 4)
    rows = json.loads(run(*words, "--json", "--scores", tmp_path / "scores").stdout)["systems"]
    assert [(x["system"], x["dialogues"], x["succ"]["value"]) for x in rows] == [
        ("x", 4, 100),
        ("y", 4, 50),
    ]
    last = json.loads((tmp_path / "scores").read_text().splitlines()[-1])
    assert (last["system"], last["target"], last["succ"], last["turns"]) == ("y", "kennel", 0, None)
    assert len(run(*words).stdout.splitlines()) == 4
    assert json.loads(run("compare", both, "--json").stdout)["succ"]["difference"] == 75
    assert "holds the dialogues of x, y" in run("compare", both, both).stderr
    run("sheet", both, "--out", tmp_path / "sheet.csv", "--key", key := tmp_path / "key")
    assert list(json.loads(key.read_text())) == [f"x ({both})", f"y ({both})"]
