import json
from statistics import geometric_mean

import pytest

from chatbot.evaluation.dykgchat import Change, change_rates, decoded
from models.qadpt.graph_swaps import Edit


def test_free_decoding_is_scored_reply_by_reply():
    gold = [(0, 1, 10, 11), (10, 11, 12, 13), (2, 10)]
    replies = [(0, 0, 10, 11), (13, 3, 11, 10), ()]
    first = (3 / 4 * 1 / 3) ** 0.5
    assert decoded(gold, replies, entities=5) == pytest.approx(
        {
            "generated_kw_recall": 25,
            "generated_kw_precision": 50,
            "bleu_2": 100 * first / 3,
            "bleu_2_lenient": 100 * (first + (3 / 4) ** 0.5) / 3,
            "dist_1": 5 / 8,
            "dist_2": 6 / 8,
            "dist_3": 4 / 8,
            "dist_4": 2 / 8,
        }
    )


def test_a_change_is_accurate_only_if_it_names_the_new_entity():
    edit = Edit((), frozenset({3}))
    changes = [Change("last1", None, edit, (1, 9), after) for after in [(1, 9), (2,), (3,), (9,)]]
    rates = change_rates(changes)
    assert (rates["last1_change_rate"], rates["last1_accurate_change_rate"]) == (75, 25)
    assert (rates["all_edits"], rates["all_change_rate"]) == (0, None)


def test_a_model_is_trained_and_scored_the_same_each_time(segue, data, tmp_path):
    model, out = tmp_path / "model", tmp_path / "figures.json"
    briefly = ("--graph", "sample", "--samples", 32, "--max-steps", 2)
    trained = segue("train", "qadpt", *briefly, "--out", model)
    assert "Dev PPL" in trained.stdout

    def score():
        arguments = ("--model", model, "--split", "dev", "--limit", 30, "--examples", 1)
        return segue("eval", "dykgchat", *arguments, "--out", out).stdout

    printed, figures = score(), json.loads(out.read_text())
    assert printed == score()
    assert all(label in printed for label in ("Message:", "Edit:", "Before:", "After:", "Path to"))
    assert (figures["pairs"], figures["training"]["samples"]) == (30, 32)
    assert figures["ppl"] < figures["whole_graph"]["ppl"] < 3541
    assert figures["kw_acc"] > figures["whole_graph"]["kw_acc"]

    words = ("--model", model, "--split", "dev", "--limit", 5, "--json", "--scores", out)
    figures = json.loads(segue("eval", "dykgchat", *words).stdout)
    pairs = [json.loads(line) for line in out.read_text("utf-8").splitlines()]
    for own, whole in ((pairs[:5], figures), (pairs[5:], figures["whole_graph"])):
        assert geometric_mean(x["ppl"] for x in own) == pytest.approx(whole["ppl"], rel=1e-3)


def test_the_shipped_model_is_scored_out_of_the_box_and_needs_no_leak(
    segue, data, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs/qadpt/checkpoints").mkdir(parents=True)  # As a stopped training leaves it.
    words = ("eval", "dykgchat", "--split", "dev", "--limit", 150)
    figures = json.loads(segue(*words, "--json").stdout)
    assert figures["training"]["graph"] == "whole"
    assert figures["whole_graph"]["kw_acc"] > 30

    segue("train", "qadpt", "--samples", 32, "--max-steps", 1, "--width", 16)
    assert segue(*words[:-1], 2).stdout.startswith("runs/qadpt, trained with")


def test_bad_input_is_named(segue, data, tmp_path):
    assert "holds no finished model" in segue("eval", "dykgchat", "--model", tmp_path).stderr
    (tmp_path / "settings.json").write_text('{"model": "lstm"}')
    assert "one of weighed, qadpt, taware" in segue("eval", "dykgchat", "--model", tmp_path).stderr
    too_many = segue("train", "qadpt", "--series", "friends", "--samples", 9000, "--out", tmp_path)
    assert "only 2,282 training pairs" in too_many.stderr
