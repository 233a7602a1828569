import json
import re
from dataclasses import replace

import pytest

from chatbot import Bot
from chatbot.evaluation import otters
from chatbot.evaluation.papers import qadpt, topkg
from chatbot.evaluation.work import Work


def rows_of(table):
    return {(row["system"], row["from"]): row for row in table}


def test_topkg_stands_beside_the_paper_and_goes_on_from_kept_work(
    segue, data, tmp_path, monkeypatch
):
    monkeypatch.setattr(topkg, "SELF_PLAY", {x: topkg.SELF_PLAY[x] for x in ("topkg", "blurt")})
    words = ("reproduce", "topkg", "--runs", tmp_path, "--limit")
    assert re.search(r"TopKG +\| published .*\| 27\.3 ", segue(*words, 1).stdout)
    tables = json.loads(segue(*words, 2, "--json").stdout)
    easy = rows_of(tables["easy"])
    assert (easy["TopKG", "published"]["succ"], easy["TopKG", "published"]["echo"]) == (48.9, None)
    assert easy["blurt", "Segue"]["turns"]["value"] == 1

    played = tmp_path / "played.jsonl"
    alone = ("eval", "tgconv", "--split", "test", "--limit", 2, "--out", played, "--json")
    (row,) = json.loads(segue(*alone).stdout)["systems"]
    assert row["coh"] == easy["topkg, with a visitor", "Segue"]["coh"]
    (kept,) = tmp_path.glob("topkg/*/topkg-easy-visitor.jsonl")
    assert kept.read_text("utf-8") == played.read_text("utf-8")

    monkeypatch.delattr(Bot, "load")
    assert json.loads(segue(*words, 2, "--json").stdout) == tables


def test_a_bad_writer_or_weights_is_named_before_any_work(segue, tmp_path):
    words = ("reproduce", "topkg", "--runs", tmp_path / "runs")
    assert "no writer 'gpt9'" in segue(*words, "--writer", "gpt9").stderr
    assert "holds no weights" in segue(*words, "--weights", tmp_path).stderr
    assert not (tmp_path / "runs").exists()


def test_otters_puts_each_published_figure_under_its_own_measure(tmp_path, monkeypatch):
    scores = dict.fromkeys(topkg.OTTERS_MEASURES, "1.00")
    results = [
        otters.Result(name, [], [], scores, []) for name in (*otters.PLANNERS, otters.COPYING)
    ]
    monkeypatch.setattr(topkg, "run_otters", lambda *_: results)
    (table,) = topkg.otters_tables(Work(tmp_path), otters.Settings())
    rows = {tuple(row[:2]): dict(zip(table.headers, row, strict=True)) for row in table.rows}
    whole, ablated = rows["K=10, H=3", "published"], rows["no plan", "published"]
    assert (whole["METEOR"], whole["hits@1"]) == ("13.41", "7.78")
    assert (ablated["METEOR"], ablated["hits@3"]) == ("", "21.14")
    assert (otters.COPYING, "published") not in rows


@pytest.mark.parametrize(
    ("paper", "ours", "theirs", "kw_acc"),
    [("adml", "weighed, ADML", "ADML", 59.37), ("dykgchat", "qadpt, 5 hops", "Qadpt +multi", 57.4)],
)
def test_hgzhz_leads_with_the_whole_graph_and_trains_nothing_twice(
    segue, data, tmp_path, monkeypatch, paper, ours, theirs, kw_acc
):
    system = getattr(qadpt, paper.upper())[ours]
    narrow = replace(system, settings=replace(system.settings, width=16), whole_width=16)
    monkeypatch.setattr(qadpt, paper.upper(), {ours: narrow})
    monkeypatch.setattr(qadpt, "QUICK_STEPS", 1)
    monkeypatch.setattr(qadpt, "QUICK_PAIRS", 20)
    words = ("reproduce", paper, "--quick", "--runs", tmp_path, "--json")
    tables = json.loads(segue(*words).stdout)
    assert next(iter(tables)) == "whole_graph"
    assert ("few_pairs" in tables) == (paper == "adml")
    assert "not our results" in tables["note"]
    leaked = rows_of(tables["own_graphs"])
    assert leaked[theirs, "published"]["kw_acc"] == kw_acc
    assert leaked[ours, "Segue"]["kw_acc"] > tables["whole_graph"][0]["kw_acc"]

    monkeypatch.delattr(qadpt, "train_qadpt")
    assert json.loads(segue(*words).stdout) == tables
