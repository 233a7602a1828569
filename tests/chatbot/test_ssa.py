import csv
import json

import pytest

from models.transcript import Line, Transcript


def transcripts(path, *replies):
    talks = (Transcript("tea", (Line("user", "=hi"), Line("bot", x)), path.stem) for x in replies)
    path.write_text("".join(talk.to_json() + "\n" for talk in talks))
    return path


@pytest.fixture
def sheet(segue, tmp_path):
    old = transcripts(tmp_path / "old.jsonl", "silly", "stock", "stock", "also silly")
    new = transcripts(tmp_path / "new.jsonl", "apt", "stock")
    segue("eval", "sheet", old, new, "--out", tmp_path / "s.csv", "--key", tmp_path / "key.json")
    return list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))


def fill(path, rows):
    labels = {
        "apt": ("yes", "1"),
        "stock": ("1", "0"),
        "silly": ("0", "1"),
        "also silly": ("No", ""),
    }
    lines = (";".join([row["id"], *labels.get(row["reply"], ("", ""))]) for row in rows)
    path.write_text("\n".join(["ID;Sensible;Specific", *lines]), "utf-8-sig")
    return path


def test_the_sheet_has_each_reply_once_and_names_no_system(sheet):
    assert sorted(row["reply"] for row in sheet) == ["also silly", "apt", "silly", "stock"]
    assert {row["context"] for row in sheet} == {"Visitor: =hi"}
    assert "old" not in str(sheet)


def test_a_filled_sheet_gives_each_files_shares_and_the_difference(segue, sheet, tmp_path):
    filled = fill(tmp_path / "ann.csv", sheet)
    table = segue("eval", "ssa", filled, "--key", tmp_path / "key.json").stdout.splitlines()
    old, new = ([cell.strip() for cell in line.split("|")[2:-1]] for line in table[2:])
    assert old == ["4", "50", "0", "25", ""]
    assert new[:4] == ["2", "100", "50", "75"]
    assert new[4].startswith("+50 (")
    words = ("--key", tmp_path / "key.json", "--json", "--scores", scores := tmp_path / "scores")
    old, new = json.loads(segue("eval", "ssa", filled, *words).stdout)["systems"]
    assert (old["over_the_first"], new["ssa"], new["over_the_first"]["value"]) == (None, 75, 50)
    each = [json.loads(line)["specific"] for line in scores.read_text().splitlines()]
    assert each == [0, 0, 0, 0, 100, 0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda rows: rows[1:], "no row with the id 1"), (lambda r: [r[0] | {"reply": ""}], "Row 2")],
)
def test_a_sheet_with_a_gap_is_refused(segue, sheet, tmp_path, spoil, cause):
    filled = fill(tmp_path / "ann.csv", spoil(sheet))
    assert cause in segue("eval", "ssa", filled, "--key", tmp_path / "key.json").stderr


def test_replies_to_real_lines_are_written_as_transcripts(segue, data):
    talks = [*map(json.loads, segue("eval", "replies", "--limit", 2).stdout.splitlines())]
    assert [[line["speaker"] for line in talk["turns"]] for talk in talks] == [
        ["context", "bot"]
    ] * 2


def test_each_line_of_a_chat_is_answered_after_that_chats_own_replies(segue, tmp_path):
    asked = {"speaker": "bot", "text": "Do you like golf?", "source": "sport", "keyword": "golf"}
    lines = [
        {"speaker": "user", "text": "I like sport"},
        asked,
        {"speaker": "user", "text": "why?"},
    ]
    (path := tmp_path / "chat.jsonl").write_text(json.dumps({"target": "owl", "turns": lines}))
    first, second = map(
        json.loads, segue("eval", "replies", "--transcripts", path).stdout.splitlines()
    )
    assert len(first["turns"]) == 2
    assert 'from "sport" to "golf"' in second["turns"][-1]["text"]
