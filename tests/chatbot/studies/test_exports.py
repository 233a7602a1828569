"""Ratings as crowd platforms and published sets have them."""

import csv
import io
import json

import pytest
from click.testing import CliRunner

from chatbot.cli import main
from chatbot.studies import display
from chatbot.studies.exports import read_export
from chatbot.studies.ratings import Rating
from chatbot.studies.rubric import SSA, name_of
from chatbot.studies.statistics import report

SCORES = [("d1", "1", 2, 2), ("d1", "2", 1, 2), ("d2", "1", 0, 1), ("d2", "2", 1, 1)]


def table(header, row, *more):
    text = io.StringIO()
    csv.writer(text).writerows([header.split(","), *(row(*scores) for scores in SCORES), *more])
    return text.getvalue()


def ticks(score):
    return {str(n): n == score for n in range(3)}


def task(number, dialogue):
    def result(name, kind, value):
        return {"from_name": name, "to_name": "chat", "type": kind, "value": {kind: value}}

    made = [
        {
            "completed_by": int(rater),
            "result": [result("g_coh", "rating", g), result("effectiveness", "choices", [str(e)])],
        }
        for d, rater, g, e in SCORES
        if d == dialogue
    ]
    skipped = {"completed_by": 3, "was_cancelled": True, "result": []}
    data = {"system": "a", "dialogue": [{"author": "bot", "text": "hi"}] * 2}
    return {"id": number, "data": data, "annotations": [*made, skipped]}


TURK = "HITId,Reward,WorkerId,AssignmentStatus,WorkTimeInSeconds,Input.model,"
EXPORTS = {
    "turk.csv": table(
        TURK + "Input.g_coh,Answer.g_coh,Answer.effectiveness,Approve,Reject",
        lambda d, r, g, e: [d, "$0.10", r, "Approved", 30, "a", 0, g, e],
        ["d2", "$0.10", "3", "Rejected", 2, "a", 0, 2, "asdf"],
    ),
    "turk-reviewed.csv": table(
        TURK + "Answer.g_coh,Answer.effectiveness,Approve,Reject",
        lambda d, r, g, e: [d, "", r, "Submitted", 30, "a", g, e, "x"],
        ["d2", "", "3", "Submitted", 2, "a", 0, 0, "", "careless"],
    ),
    "studio-same-text.csv": table(
        "id,annotation_id,annotator,system,dialogue,g_coh,effectiveness",
        lambda d, r, g, e: [d[1], 7, r, "a", "User: Hi", g, e],
    ),
    "nested.jsonl": "\n".join(
        json.dumps({"system": "a", "id": d, "rater": r, "scores": {"g_coh": g, "effectiveness": e}})
        for d, r, g, e in SCORES
    ),
    "annotations.json": json.dumps(
        [
            {
                "system": "a",
                "id": dialogue,
                "annotations": [
                    {"id": d + r, "worker_id": r, "g_coh": g, "effectiveness": e}
                    for d, r, g, e in SCORES
                    if d == dialogue
                ],
            }
            for dialogue in ("d1", "d2")
        ]
    ),
    "turk-radios.csv": table(
        TURK + ",".join(f"Answer.{q}.{n}" for q in ("g_coh", "effectiveness") for n in range(3)),
        lambda d, r, g, e: [d, "", r, "Submitted", 30, "a", *ticks(g).values(), *ticks(e).values()],
    ),
    "turk-form.csv": table(
        TURK + "Answer.taskAnswers",
        lambda d, r, g, e: [
            *(d, "", r, "Approved", 30, "a"),
            json.dumps([{"g_coh": ticks(g), "effectiveness": {"label": f"{e} - so so"}}]),
        ],
    ),
    "toloka.tsv": table(
        "INPUT:system,INPUT:dialogue,OUTPUT:g_coh,OUTPUT:effectiveness,ASSIGNMENT:worker_id,"
        "ASSIGNMENT:status",
        lambda d, r, g, e: ["a", d, g, e, r, "APPROVED"],
        ["a", "d1", 0, 0, "3", "REJECTED"],
    ).replace(",", "\t"),
    "studio.csv": table(
        "id,annotation_id,annotator,created_at,system,dialogue,g_coh,effectiveness,lead_time",
        lambda d, r, g, e: [d[1], 7, r, "2025-01-01", "a", d, f'[{{"rating": {g}}}]', e, 8.1],
        [3, "", "", "", "a", "d3"],
    ),
    "words.csv": table(
        "PROLIFIC_PID,Model,Conversation ID,Coherence,Effectiveness",
        lambda d, r, g, e: [r, "a", d, g, ["No", "Partly", "Yes"][e]],
    ),
    "studio.json": json.dumps([task(1, "d1"), task(2, "d2")]),
    "flat.jsonl": "\n".join(
        json.dumps({"system": "a", "id": d, "annotator": r, "g_coh": g, "effectiveness": e})
        for d, r, g, e in SCORES
    ),
    "lists.json": json.dumps(
        [
            {"system": "a", "g_coh": [2, 1], "effectiveness": "[2, 2]"},
            {"system": "a", "annotations": {"g_coh": [0, 1, "N/A (why)"], "effectiveness": [1, 1]}},
        ]
    ),
}


def reported(folder, name, text):
    export = read(folder, name, text)
    return report(export.ratings, rubric=export.rubric), " ".join(export.notes)


@pytest.mark.parametrize("name", EXPORTS)
def test_each_platforms_export_gives_the_same_figures(tmp_path, name):
    found, notes = reported(tmp_path, name, EXPORTS[name])
    (scores,) = found.systems
    assert (scores.system, scores.dialogues, found.ratings) == ("a", 2, 4)
    assert {n: mean.mean for n, mean in scores.means.items()} == {"g_coh": 1, "effectiveness": 1.5}
    assert found.excluded == ("reject" in EXPORTS[name].lower())
    assert "Left out" not in notes


def test_an_unknown_column_is_scored_or_named(tmp_path):
    text = table(
        "system,dialogue,rater,g_coh,Fluency (1-5),coherence,mood,words",
        lambda d, r, g, e: ["a", d, r, g, e + 3, g + 3, "glad", 250],
    )
    found, notes = reported(tmp_path, "own.csv", text)
    means = {name: mean.mean for name, mean in found.systems[0].means.items()}
    assert means == {"g_coh": 1, "fluency_1_5": 4.5, "coherence": 4}
    assert found.kappa["fluency_1_5"] == 1
    assert "reported as scores: Fluency (1-5), coherence." in notes
    assert "mood (row 2 has 'glad'), words (row 2 has '250')" in notes
    assert display.chart(found).startswith(b"\x89PNG")


def read(folder, name, text):
    (folder / name).write_text(text)
    return read_export(folder / name)


@pytest.mark.parametrize("prefix", ["", "Answer."])
@pytest.mark.parametrize(
    "title",
    ["dialogue_score", "target_score", "system_score", "turn_score", "Feedback (1-5)", "feedback"],
)
def test_a_score_is_not_taken_for_the_field_that_its_title_mentions(tmp_path, prefix, title):
    text = f"HITId,WorkerId,system,{prefix}g_coh,{prefix}{title}\nH,Ann,a,2,4"
    assert read(tmp_path, "a.csv", text).ratings == [
        Rating("a", "H", "Ann", {"g_coh": 2, name_of(title): 4})
    ]


def test_the_fields_beside_lists_of_scores_are_kept(tmp_path):
    item = {"method": "ours", "id": "d", "workers": ["Ann", "Bo"], "g_coh": [2, 1], "fluency": 4}
    export = read(tmp_path, "a.json", json.dumps([item | {"turn": 2, "mood": "glad"}]))
    assert export.ratings == [
        Rating("ours", "d", "Ann", {"g_coh": 2, "fluency": 4}, turn=2),
        Rating("ours", "d", "Bo", {"g_coh": 1}, turn=2),
    ]
    assert "mood (item 1 has 'glad')" in " ".join(export.notes)


@pytest.mark.parametrize(
    ("titles", "cells", "excluded"),
    [
        ("status", "1", False),
        ("status", "SCREENED OUT", True),
        ("excluded", "1", True),
        ("excluded", "too fast", True),
        ("excluded", "No", False),
        ("excluded,status", "False,Rejected", True),
        ("Input.status", "expired", False),
    ],
)
def test_a_row_is_excluded_only_where_a_column_says_so(tmp_path, titles, cells, excluded):
    text = f"system,dialogue,rater,g_coh,{titles}\na,1,Ann,2,{cells}"
    wanted = Rating("a", "1", "Ann", {"g_coh": 2}, excluded=excluded)
    assert read(tmp_path, "a.csv", text).ratings == [wanted]


def test_true_and_false_answer_a_question_of_yes_or_no(tmp_path):
    export = read(tmp_path, "a.csv", "system,dialogue,rater,sensible,specific\na,1,Ann,TRUE,FALSE")
    assert (export.rubric, export.ratings[0].scores) == (SSA, {"sensible": 1, "specific": 0})


def test_feds_file_is_read_as_it_is_with_turns_apart_from_dialogues(data):
    path = data / "ratings/fed_data.json"
    printed = CliRunner().invoke(main, ["study", "report", "--ratings", str(path), "--json"])
    found = json.loads(printed.stdout)
    assert found["kappa"]["g_coh"] == pytest.approx(0.24366, abs=1e-5)
    (meena,) = (scores["means"] for scores in found["systems"] if scores["system"] == "Meena")
    for name, is_turn in (("overall", False), ("turn_overall", True)):
        scores = [
            score
            for row in json.loads(path.read_text())
            if row["system"] == "Meena" and ("response" in row) == is_turn
            for score in row["annotations"]["Overall"]
        ]
        assert meena[name]["mean"] == pytest.approx(sum(scores) / len(scores))


def test_grades_systems_are_kept_apart_by_their_data_set(data):
    ratings = read_export(data / "ratings/grade_human_judgement.json").ratings
    first = [r.scores["humanscores"] for r in ratings if r.dialogue == "1"]
    assert first == [3, 5, 5, 2, 4, 5, 3, 3, 5, 1]
    assert len({rating.system for rating in ratings}) == 8


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "who,what,how good\nAnn,d1,2", "no column rater. Its columns are: who, what"),
        ("a.csv", "agent,dialogue,rater,g_coh\nx,1,Ann,2", "no column system"),
        ("a.csv", "HITId,WorkerId,Input.arm,Answer.q\nH,W,x,2", "no column system"),
        ("a.csv", "system,dialogue,rater,mood\na,1,Ann,glad", "Not read as scores: mood"),
        ("a.csv", "system,dialogue,rater,g_coh,G-Coh\na,1,Ann,1,2", "two columns for g_coh"),
        ("a.csv", "system,dialogue,rater1,rater2\na,1,1,2", "two columns for rater"),
        ("a.csv", "system,dialogue,rater,g_coh\na,1,Ann,TRUE", "must be a number"),
        ("a.json", '[{"a_ratings": [{"q": 1}], "b_ratings": [{"q": 2}]}]', "both a_ratings and b_"),
        ("a.json", "[1, 2]", "holds no ratings"),
        ("a.json", '[{"data": {}, "annotations": [1]}]', "Item 1 .* unreadable annotations"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, text, cause):
    with pytest.raises(ValueError, match=cause):
        reported(tmp_path, name, text)
