"""A rating, and the files that hold ratings."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, fields, replace
from pathlib import Path

from kg.tables import MEGABYTE, Row, read_rows, suffix, write_rows

MEASURES = {"g_coh": "G-Coh", "effectiveness": "Effectiveness"}
SCORES = (0, 1, 2)
OUTCOMES = {"win": 1.0, "tie": 0.5, "loss": 0.0}
MAX_BYTES = 50 * MEGABYTE
TITLE_ROWS = 10
# How spreadsheets, R, pandas, Stata and databases write an empty cell.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", ".")
NUMBER = re.compile(r"(?i)\+?(\d{1,9}([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?")
GROUPED = re.compile(r"\d{1,3}([,.'\s])\d{3}(?:\1\d{3})?(?!\1)[.,]\d+")


@dataclass(frozen=True)
class Rating:
    system: str
    dialogue: str
    rater: str
    g_coh: int | None = None
    effectiveness: int | None = None
    difficulty: str = ""
    rival: str = ""
    """In a side-by-side study, the other system,"""
    outcome: str = ""
    """and how `system` did against it."""
    flagged: bool = False
    seconds: float | None = None
    comment: str = ""
    target: str = ""
    text: str = ""
    """The dialogue, a turn a line."""
    rival_text: str = ""


COLUMNS = [field.name for field in fields(Rating)]
TITLES = {name.replace("_", ""): name for name in COLUMNS} | {
    "dialog": "dialogue",
    "dialogueid": "dialogue",
    "coherence": "g_coh",
    "globalcoherence": "g_coh",
    "effect": "effectiveness",
}


def write_ratings(ratings: Sequence[Rating], kind: str) -> bytes:
    if kind == ".jsonl":
        return "".join(json.dumps(asdict(r), ensure_ascii=False) + "\n" for r in ratings).encode()
    if kind not in (".csv", ".tsv", ".xlsx"):
        raise ValueError("The file's name must end in .csv, .tsv, .xlsx or .jsonl.")
    rows = (
        [
            int(cell) if name == "dialogue" else cell
            for name, cell in zip(COLUMNS, astuple(r), strict=True)
        ]
        for r in ratings
    )
    return write_rows([COLUMNS, *rows], kind)


def read_ratings(path: Path) -> list[Rating]:
    """From a table as people save it. Letter case does not part a system, dialogue or rater."""
    if suffix(path) in (".json", ".jsonl"):
        raise ValueError(f"{path.name} is not a table: give a CSV, TSV or xlsx file.")
    columns, rows = _body(read_rows(path, MAX_BYTES), path.name)
    ratings, spellings, seen = [], dict[str, str](), dict[tuple[str, ...], int]()
    for number, cells in rows:
        try:
            if len(cells) > len(columns):
                raise ValueError(
                    f"It has {len(cells)} cells, and the table {len(columns)} columns."
                )
            rating = _rating(dict.fromkeys(COLUMNS, "") | dict(zip(columns, cells, strict=False)))
            names = (rating.system, rating.rival, rating.dialogue, rating.rater)
            key = tuple(spellings.setdefault(name.casefold(), name) for name in names)
            if (first := seen.setdefault(key, number)) != number:
                raise ValueError(f"{rating.rater} rated this dialogue in row {first} too.")
        except ValueError as error:
            raise ValueError(f"Row {number} of {path.name}: {error}") from None
        ratings.append(replace(rating, system=key[0], rival=key[1], dialogue=key[2], rater=key[3]))
    return ratings


def _body(rows: Sequence[Row], file: str) -> tuple[Sequence[str], Sequence[Row]]:
    """With no header, the columns must be the export's first five."""
    for at, (number, cells) in enumerate(rows[:TITLE_ROWS]):
        titles = (re.sub(r"\(.*\)|[\W\d_]|score", "", cell.lower()) for cell in cells)
        columns = [TITLES.get(title, "") for title in titles]
        if len({*columns} & {*COLUMNS[:5]}) > 1:
            missing = [name for name in COLUMNS[:3] if name not in columns]
            if missing or {*columns}.isdisjoint([*MEASURES, "outcome"]):
                raise ValueError(f"Row {number} of {file} has no column {(*missing, 'g_coh')[0]}.")
            if twice := [name for name in COLUMNS if columns.count(name) > 1]:
                raise ValueError(f"Row {number} of {file} has two columns for {twice[0]}.")
            return columns, [row for row in rows[at + 1 :] if row[1] != cells]
    body = [row for at, row in enumerate(rows) if at >= TITLE_ROWS or sum(map(bool, row[1])) > 1]
    if not body:
        raise ValueError(f"{file} holds no ratings. Its columns should be {','.join(COLUMNS[:5])}.")
    return COLUMNS[:5], body


def _rating(row: dict[str, str]) -> Rating:
    optional = (*MEASURES, "seconds", "difficulty", "outcome")
    row = row | {name: "" for name in optional if row[name].lower() in MISSING}
    if not row["outcome"] and row["rival"].lower() in MISSING:  # Else it is a system's name.
        row["rival"] = ""
    for name in COLUMNS[:3]:
        if not row[name]:
            raise ValueError(f"The {name} is empty.")
    scores = [_number(row, name) for name in MEASURES]
    for name, score in zip(MEASURES, scores, strict=True):
        if score not in (*SCORES, None):
            raise ValueError(f"The {name} must be 0, 1 or 2, not {row[name]}.")
    outcome = row["outcome"].lower()
    if outcome and not (outcome in OUTCOMES and row["rival"]):
        raise ValueError("An outcome is win, tie or loss, and needs a rival.")
    g_coh, effectiveness = (None if score is None else int(score) for score in scores)
    system, dialogue, rater, rival = (" ".join(row[n].split()) for n in (*COLUMNS[:3], "rival"))
    dialogue = re.sub(r"^(\d+)\.0$", r"\1", dialogue)
    return Rating(
        *(system, dialogue, rater, g_coh, effectiveness, row["difficulty"].lower(), rival, outcome),
        flagged=row["flagged"].lower() in ("true", "yes") or _value(row["flagged"]) == 1,
        seconds=_number(row, "seconds"),
        comment=row["comment"],
    )


def _number(row: dict[str, str], name: str) -> float | None:
    if (value := _value(row[name])) is None and row[name]:
        raise ValueError(f"The {name} must be a number from 0 up, not {row[name][:20]!r}.")
    return value


def _value(cell: str) -> float | None:
    if grouped := GROUPED.fullmatch(cell):  # As 1,250.5. A lone mark is a decimal point.
        cell = cell.replace(grouped[1], "")
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else None
