import csv
import io
import json

import pytest

from chatbot.studies import display
from chatbot.studies.exports import read_export
from chatbot.studies.ratings import Rating, write_ratings
from chatbot.studies.statistics import report

HEADER = "system,dialogue,rater,g_coh,effectiveness\n"
CLEAN = HEADER + "a,1,Ann,2,1\na,1,Bob,2,0\nb,1,Ann,0,1\nb,1,Bob,1,1\n"
QUESTIONS = ["g_coh", "effectiveness"]


def rated(system, dialogue, rater, g_coh=None, effectiveness=None, difficulty="", **rest):
    scores = {n: x for n, x in zip(QUESTIONS, (g_coh, effectiveness), strict=True) if x is not None}
    return Rating(system, dialogue, rater, scores, difficulty, **rest)


def read_ratings(path):
    return read_export(path).ratings


def saved(folder, text, name="ratings.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def test_fleiss_kappa_of_feds_real_ratings(segue, data, tmp_path):
    whole = [
        r for r in json.loads((data / "ratings/fed_data.json").read_text()) if "response" not in r
    ]
    rows = (
        f"{row['system']},{number},r{rater},{score},{score}\n"
        for number, row in enumerate(whole)
        for rater, score in enumerate(row["annotations"]["Coherent"])
    )
    path = saved(tmp_path, HEADER + "".join(rows))
    kappa = json.loads(segue("study", "report", "--ratings", path, "--json").stdout)["kappa"]
    assert [kappa["g_coh"], kappa["effectiveness"]] == pytest.approx([0.24366] * 2, abs=1e-5)


def test_where_raters_differ_in_number_alpha_follows_its_formula():
    units = [[0, 0, 1], [2, 2], [1, 2, 2, 2], [0]]
    found = report(
        [rated("a", str(d), str(r), x) for d, u in enumerate(units) for r, x in enumerate(u)]
    )
    values = [x for unit in units[:3] for x in unit]
    within = sum((a - b) ** 2 / (len(u) - 1) for u in units[:3] for a in u for b in u)
    between = sum((a - b) ** 2 for a in values for b in values) / (len(values) - 1)
    assert found.alpha["g_coh"] == pytest.approx(1 - within / between)
    assert found.kappa["g_coh"] is None


def test_one_extra_rating_does_not_take_away_the_kappa():
    ratings = [rated("a", str(d), r, (d + (r == "z")) // 2) for d in range(4) for r in "xyz"]
    found = report([*ratings, rated("a", "0", "late", 0)])
    assert found.kappa["g_coh"] == report(ratings[3:]).kappa["g_coh"] > 0
    assert "kappa is of the 3 dialogues that have 3 raters" in found.notes[0]


def test_unanimous_raters_give_no_interval_of_zero_width():
    found = report([rated("a", str(n), "x", 2, rival="b", outcome="win") for n in range(5)])
    assert found.systems[0].means["g_coh"].low is None
    assert found.win_rates[0].rate.low == pytest.approx(0.566, abs=1e-3)


@pytest.mark.parametrize("kind", [".csv", ".tsv", ".xlsx"])
def test_an_export_with_dialogues_in_it_reads_back(tmp_path, kind):
    text = "bot: oh, well, hm\x1b\nuser: a, b, c\n" * 9
    ratings = [rated("a", str(n), "Ann", 1, 2, text=text) for n in range(4)]
    path = saved(tmp_path, write_ratings(ratings, QUESTIONS, kind), f"ratings{kind}")
    assert read_ratings(path) == [rated("a", str(n), "Ann", 1, 2) for n in range(4)]


def test_means_count_each_dialogue_once_and_part_easy_from_hard():
    easy = [rated("a", str(n), "Ann", x, 2, "easy") for n, x in enumerate([0, 1, 1, 1, 2])]
    hard = [rated("a", "9", rater, 2, 0, "hard") for rater in "xyz"]
    first, second, both = report([*easy, *hard, rated("a", "8", "x", flagged=True)]).systems
    assert vars(first.means["g_coh"]) == pytest.approx(
        {"mean": 1, "low": 0.122, "high": 1.878}, abs=1e-3
    )
    assert (second.difficulty, second.ratings, second.means["g_coh"].low) == ("hard", 3, None)
    assert both.means["g_coh"].mean == pytest.approx(7 / 6)


def test_a_win_rate_counts_a_tie_as_half_whichever_system_is_named_first():
    rows = [("a", "b", "win"), ("b", "a", "loss"), ("a", "b", "tie"), ("b", "a", "win")]
    ratings = [rated(s, str(n), "Ann", rival=r, outcome=o) for n, (s, r, o) in enumerate(rows)]
    (wins,) = report(ratings).win_rates
    assert (wins.system, wins.wins, wins.ties, wins.losses, wins.rate.mean) == ("a", 2, 1, 1, 0.625)
    assert display.chart(report(ratings)).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ("", "no ratings yet"),
        ("a,1,Ann,2,\n", "needs two dialogues"),
        ("".join(f"$a$,{d},{r},2,2\n" for d in range(6) for r in "xy"), "every rating is the same"),
    ],
    ids=["none", "one", "all alike"],
)
def test_with_too_little_data_it_says_so_and_prints_no_nan(segue, tmp_path, rows, note):
    path = saved(tmp_path, HEADER + rows)
    for options in (["--chart", tmp_path / "chart.png"], ["--json"]):
        printed = segue("study", "report", "--ratings", path, *options).stdout
        assert note in printed
        assert "nan" not in printed.lower()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffOur study\r\n\r\nRater;System;Dialogue;G-Coh (0-2);EFFECTIVENESS;x\r\n"
        "Ann;a;1;2,0;1;!\r\nBob; A ;1;2;0\r\n;;;;\r\nann;b;1;0;1\r\nBob;b;1;1.0;1\r\n",
        CLEAN.removeprefix(HEADER).replace(",", "\t"),
    ],
)
def test_a_ratings_file_as_people_save_it_reads_as_a_clean_one(tmp_path, text):
    assert read_ratings(saved(tmp_path, text)) == read_ratings(saved(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "a,2,Ann,3,1", "Row 6 .*must be 0, 1 or 2"),
        (CLEAN + "a,2,Ann,good,1", "Row 6 .*must be a number"),
        (CLEAN + "a,2,Ann,inf,1", "Row 6 .*must be a number"),
        (CLEAN + "a,2,Ann,1E+01,1", "Row 6 .*must be 0, 1 or 2"),
        (CLEAN + "a,2,,1,1", "Row 6 .*rater is empty"),
        (CLEAN + "a,1,ANN,1,1", "Row 6 .*in row 2 too"),
        ("system,dialogue,g_coh\na,1,2", "no column rater"),
        ("", "holds no ratings"),
    ],
)
def test_a_bad_ratings_file_is_explained(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_ratings(saved(tmp_path, text))


@pytest.mark.parametrize(
    "cell", ["1.2505E+03", "1,2505E+03", "12505e-1", "+1250.50", "1,250.5", "1.250,5"]
)
def test_a_number_is_read_however_a_program_wrote_it(tmp_path, cell):
    text = f"system;dialogue;rater;g_coh;flagged;seconds\na;1;Ann;2.00E+00;1.0;{cell}\n"
    (rating,) = read_ratings(saved(tmp_path, text))
    assert rating == rated("a", "1", "Ann", 2, flagged=True, seconds=1250.5)


@pytest.mark.parametrize("cell", ["NaN", "nan", "NA", "#N/A", "<NA>", "NULL", "None", "-"])
def test_a_mark_for_a_missing_value_is_an_empty_cell(tmp_path, cell):
    text = f"{HEADER.strip()},difficulty,rival,outcome,flagged,seconds\na,1,Nan,2" + f",{cell}" * 6
    assert read_ratings(saved(tmp_path, text)) == [rated("a", "1", "Nan", 2)]


def test_names_and_comments_stay_text_in_a_spreadsheet_and_read_back(tmp_path):
    rating = rated("a", "1", "=cmd()", 2, 1, "easy", seconds=3.5, comment='-1, "odd"; @x')
    data = write_ratings([rating], QUESTIONS, ".csv")
    assert data.decode().startswith(HEADER.strip())
    (row,) = csv.DictReader(io.StringIO(data.decode()))
    assert row["rater"][0] == row["comment"][0] == "'"
    assert read_ratings(saved(tmp_path, data)) == [rating]
    assert json.loads(write_ratings([rating], QUESTIONS, ".jsonl"))["rater"] == "=cmd()"
