"""Reads ratings that were made elsewhere: tables, crowd platforms' exports and published sets.

Every form is first made into records of text, one for each rater and dialogue. Then the columns
are told by their titles, and a column that is not known is either scored or named in a note.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from chatbot.studies.ratings import OUTCOMES, TITLES, Rating, bare, column_of
from chatbot.studies.rubric import SSA, TOPKG, Question, Rubric, name_of
from kg.tables import MEGABYTE, Row, read_json, read_rows, suffix

MAX_BYTES = 50 * MEGABYTE
MAX_COLUMNS = 500
MAX_SCORE = 100  # A column that holds more is a count or an id.
TITLE_ROWS = 10
NAMES = ("system", "dialogue", "rater")
PLAIN = [*NAMES, "g_coh", "effectiveness"]
# Other titles for TopKG's questions, taken as such only where the scores go from 0 to 2.
ALIASES = {"g_coh": ("coherence", "globalcoherence", "coherent"), "effectiveness": ("effect",)}
# How Mechanical Turk and Toloka mark a task's input, and a rater's answer.
PREFIX = re.compile(r"(?i)^(?:input|(answer|output)|assignment)[.:]")
BOOKKEEPING = re.compile(
    r"(?i)_.*|\w+_at|(annotation|assignment|session|study|row)_?id|index|unnamed: \d+|#"
)
REJECTED = ("rejected", "returned", "timed-out", "expired", "skipped")
# How spreadsheets, R, pandas, Stata and databases write an empty cell, and FED "N/A (a reason)".
MISSING = re.compile(r"(?is)|na|n/a\b.*|#n/a|<na>|nan|null|none|-|\.")
NUMBER = re.compile(r"(?i)[+-]?(\d{1,9}([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?")
GROUPED = re.compile(r"\d{1,3}([,.'\s])\d{3}(?:\1\d{3})?(?!\1)[.,]\d+")
LABELLED = re.compile(r"(\d+) ?[-:=(\u2013] ?[^\W\d].*")  # "2: yes"
TICK = re.compile(r"(.+)\.(\d+)")  # A column for each of a question's radio buttons.
UNNAMED = "\0"  # Begins the name of a rater whom the file does not name.

Record = tuple[str, dict[str, str]]
"""Where it is in the file, and its cells by their titles."""


@dataclass(frozen=True)
class Export:
    ratings: list[Rating]
    rubric: Rubric
    notes: list[str]

    @property
    def names_raters(self) -> bool:
        return not any(rating.rater.startswith(UNNAMED) for rating in self.ratings)


@dataclass(frozen=True)
class _Layout:
    columns: dict[str, str]
    """The title of the column that holds each field of a rating."""
    questions: dict[str, Question]
    """By the titles of their columns."""
    notes: list[str]


def read_export(path: Path, rubric: Rubric | None = None) -> Export:
    """Letter case does not part a system, dialogue or rater."""
    is_json = suffix(path) in (".json", ".jsonl", ".ndjson")
    titles, records = _from_json(path) if is_json else _from_table(path)
    records = [(place, _unpacked(cells)) for place, cells in records]
    titles = list({title: 0 for _, cells in records for title in cells}) or titles
    if len(titles) > MAX_COLUMNS:
        raise ValueError(f"{path.name} has {len(titles):,} columns; the limit is {MAX_COLUMNS}.")
    layout = _layout(titles, records, rubric, path.name)
    ratings, spellings, seen = [], dict[str, str](), dict[object, str]()
    for place, cells in records:
        try:
            if not (rating := _rating(cells, layout)):
                continue
            key = tuple(spellings.setdefault(name.casefold(), name) for name in rating.sheet)
            if not rating.excluded and seen.setdefault((key, rating.turn), place) is not place:
                first = seen[key, rating.turn].lower()
                raise ValueError(f"{rating.rater} rated this dialogue in {first} too.")
        except ValueError as error:
            raise ValueError(f"{place} of {path.name}: {error}") from None
        ratings.append(replace(rating, system=key[0], rival=key[1], dialogue=key[2], rater=key[3]))
    found = _rubric(list(layout.questions.values()), rubric)
    export = Export(ratings, found, layout.notes)
    if not export.names_raters:
        export.notes.append("Raters are not named, so their count is that of one dialogue.")
    return export


def _rubric(questions: Sequence[Question], given: Rubric | None) -> Rubric:
    for known in [given] if given else [TOPKG, SSA]:
        if {*questions} <= {*known.questions}:
            return known
        if {*questions} >= {*known.questions}:
            return replace(known, questions=tuple(dict.fromkeys([*known.questions, *questions])))
    return Rubric(tuple(questions))


def _from_table(path: Path) -> tuple[list[str], list[Record]]:
    header, rows = _body(read_rows(path, MAX_BYTES), path.name)
    titles: list[str] = []
    for number, title in enumerate(header[: MAX_COLUMNS + 1], 1):
        title = title or ("index" if number == 1 else f"column {number}")
        titles.append(f"{title} ({number})" if title in titles else title)
    for number, cells in rows:
        if len(cells) > len(header):
            raise ValueError(
                f"Row {number} of {path.name}: "
                f"It has {len(cells)} cells, and the table {len(header)} columns."
            )
    return titles, [
        (f"Row {number}", dict(zip_longest(titles, cells[: len(titles)], fillvalue="")))
        for number, cells in rows
    ]


def _body(rows: Sequence[Row], file: str) -> tuple[Sequence[str], Sequence[Row]]:
    """With no header, the columns must be the export's first five."""
    for at, (_, cells) in enumerate(rows[:TITLE_ROWS]):
        titles = [PREFIX.sub("", cell) for cell in cells[:MAX_COLUMNS]]
        known = {column_of(title) or bare(title) for title in titles}
        is_data = len(cells) > 3 and all(NUMBER.fullmatch(cell) for cell in cells[3:])
        if len(known & {*NAMES, "gcoh", "effectiveness"}) > 1 and not is_data:
            return cells, [row for row in rows[at + 1 :] if row[1] != cells]
    body = [row for at, row in enumerate(rows) if at >= TITLE_ROWS or sum(map(bool, row[1])) > 1]
    if not body:
        raise ValueError(f"{file} holds no ratings. Its columns should be {','.join(PLAIN)}.")
    first = body[0][1]
    has_words = len(first) < len(PLAIN) - 1 or not all(map(MISSING.fullmatch, first[3:]))
    if has_words and not any(map(NUMBER.fullmatch, first)):
        return first, body[1:]  # Titles, though too few are known.
    return PLAIN, body


def _from_json(path: Path) -> tuple[list[str], list[Record]]:
    values = [value for _, value in read_json(path, MAX_BYTES)]
    if len(values) == 1 and isinstance(values[0], dict):
        inner = [value for value in values[0].values() if _is_records(value)]
        values = inner if len(inner) == 1 and "annotations" not in values[0] else values
    items = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if not _is_records(items):
        raise ValueError(f"{path.name} holds no ratings: it should be a list of JSON objects.")
    has_both = len({"response" in item for item in items}) > 1
    records = []
    for number, item in enumerate(items, 1):
        try:
            for record in _records(item, number, has_both):
                records.append((f"Item {number}", {k: _cell(x) for k, x in record.items()}))
        except (AttributeError, KeyError, TypeError):
            raise ValueError(f"Item {number} of {path.name} has unreadable annotations.") from None
    return PLAIN, records


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, dict) for x in value)


def _records(item: dict[str, Any], number: int, has_both: bool) -> Iterator[dict[str, Any]]:
    """`has_both` is for a file that, as FED's does, rates both replies and whole dialogues."""
    annotations = item.get("annotations")
    if isinstance(annotations, list) and "data" in item:  # A task of Label Studio's.
        task = {f"Input.{key}": value for key, value in item["data"].items()}
        for made in (made for made in annotations if not made.get("was_cancelled")):
            who = made["completed_by"]
            who = who.get("email") or who["id"] if isinstance(who, dict) else who
            answers = {f"Answer.{x['from_name']}": x["value"] for x in made["result"]}
            known = {"completed_by": who, "lead_time": made.get("lead_time")}
            yield task | known | {"dialogue_id": item.get("id", number)} | answers
    elif any(column_of(PREFIX.sub("", key)) == "rater" for key in item):
        yield item
    else:  # Each question has a list of scores, by raters who are not named.
        given = annotations if isinstance(annotations, dict) else item
        lists = {key: x for key, value in given.items() if isinstance(x := _parsed(value), list)}
        level = "Turn: " if has_both and "response" in item else ""
        known = {k: x for k, x in item.items() if column_of(k) == "system"}
        if corpus := item.get("Dataset"):  # GRADE's systems were each trained on several.
            known = {key: f"{name} ({corpus})" for key, name in known.items()}
        for place, scores in enumerate(zip_longest(*lists.values())):
            answers = {f"Answer.{level}{key}": x for key, x in zip(lists, scores, strict=True)}
            yield known | {"dialogue": number, "rater": f"{UNNAMED}{place}"} | answers
        if not lists:
            yield item


def _parsed(value: Any) -> Any:
    """A cell may hold JSON."""
    if isinstance(value, str) and value[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _cell(value: Any) -> str:
    """Platforms wrap an answer, as `[{"rating": 2}]` or `{"1": false, "2": true}`."""
    value = _parsed(value)
    while isinstance(value, list | dict) and len(value) == 1:
        (value,) = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict) and all(isinstance(tick, bool) for tick in value.values()):
        return " ".join(key for key, tick in value.items() if tick)
    return "" if value is None else str(value).strip()


def _unpacked(cells: Mapping[str, str]) -> dict[str, str]:
    """With one plain cell for each question."""
    found: dict[str, str] = {}
    for title, cell in cells.items():
        if title == "Answer.taskAnswers":  # All of a Mechanical Turk form.
            forms = _parsed(cell)
            for form in forms if _is_records(forms) else []:
                found |= {f"Answer.{key}": _cell(value) for key, value in form.items()}
        elif (tick := TICK.fullmatch(title)) and cell.lower() in ("true", "false"):
            chosen = tick[2] * (cell.lower() == "true")
            found[tick[1]] = f"{found.get(tick[1], '')} {chosen}".strip()
        elif cell or not tick:
            found[title.removesuffix(".label")] = _cell(cell)
    return found


def _layout(
    titles: Sequence[str], records: Sequence[Record], rubric: Rubric | None, file: str
) -> _Layout:
    marks = {title: PREFIX.match(title) for title in titles}
    answers = [title for title, mark in marks.items() if mark and mark[1]]
    plain = {title: PREFIX.sub("", title) for title in titles}
    columns: dict[str, str] = {}
    for name, known in TITLES.items():
        for word in known.split():
            if len(found := [title for title in titles if bare(plain[title]) == word]) > 1:
                # A platform's own column outranks one that a form asked for again.
                found = [title for title in found if not marks[title]] or found
            if len(found) > 1 and name not in columns:
                raise ValueError(f"{file} has two columns for {name}: {found[0]} and {found[1]}.")
            columns |= {name: found[0]} if found and name not in columns else {}

    questions: dict[str, Question] = {}
    notes, unread = [], []
    rest = [title for title in answers if title not in columns.values()]
    rest += [title for title in titles if not (answers or column_of(plain[title]))]
    for title in rest:
        cells = [
            (place, x) for place, row in records if not MISSING.fullmatch(x := row.get(title, ""))
        ]
        values = [_value(cell) for _, cell in cells]
        question = _question(plain[title], values, rubric, [plain[other] for other in rest])
        if not question and (BOOKKEEPING.fullmatch(plain[title]) or not cells):
            continue
        bad = [c for c, x in zip(cells, values, strict=True) if x is None or abs(x) > MAX_SCORE]
        is_id = name_of(plain[title]).split("_")[-1] in ("", "id", "no")
        if not question and (bad or is_id):
            place, cell = (bad or cells)[0]
            unread.append(f"{plain[title][:40]} ({place.lower()} has {cell[:20]!r})")
            continue
        question = question or Question(" ".join(plain[title].split()), "", ())
        if question.name in [other.name for other in questions.values()]:
            raise ValueError(f"{file} has two columns for {question.name}.")
        if question.labels and bare(question.title) != bare(plain[title]):
            notes.append(f"{plain[title]} is read as {question.title}.")
        questions[title] = question

    # With no column for the system there is one system, unless some other column might name it.
    inputs = [t for t in titles if marks[t] and t not in answers and not column_of(plain[t])]
    for name in reversed(NAMES if unread or inputs else NAMES[1:]):
        if name not in columns:
            raise ValueError(
                f"{file} has no column {name}. Its columns are: {', '.join(titles)[:300]}. "
                f"Each row must be one rater's scores of one dialogue, as {','.join(PLAIN)}."
            )
    if not (questions or "outcome" in columns):
        cause = f" Not read as scores: {', '.join(unread)}." if unread else ""
        raise ValueError(f"{file} has no column g_coh, nor another of scores.{cause}")
    if others := [question.title for question in questions.values() if not question.labels]:
        notes.append(f"In no rubric, and reported as scores: {', '.join(others)}.")
    if unread:
        notes.append(f"Left out, as they are not scores of up to {MAX_SCORE}: {', '.join(unread)}.")
    if "system" not in columns:
        notes.append("No column names a system, so all the rows are taken to be of one.")
    return _Layout(columns, questions, notes)


def _question(
    title: str, values: Sequence[float | None], rubric: Rubric | None, titles: Sequence[str]
) -> Question | None:
    """The question of a rubric that a column answers."""
    present = {bare(other) for other in titles}
    known = (rubric or TOPKG).questions
    if exact := [question for question in known if question.name == name_of(title)]:
        return exact[0]
    if len(alike := [q for q in known if bare(q.title) == bare(title)]) == 1 and bare(title):
        return alike[0]
    if rubric:
        return None
    likely = [q for q in known if bare(title) in ALIASES[q.name] and bare(q.title) not in present]
    if present >= {question.name for question in SSA.questions}:
        likely += [question for question in SSA.questions if question.name == bare(title)]
    return next((q for q in likely if all(x is None or x in q.scores for x in values)), None)


def _rating(cells: Mapping[str, str], layout: _Layout) -> Rating | None:
    """None for a task that no one has done."""
    row = dict.fromkeys(TITLES, "") | {n: cells.get(t, "") for n, t in layout.columns.items()}
    optional = ("seconds", "difficulty", "outcome", "turn")
    row |= {name: "" for name in optional if MISSING.fullmatch(row[name])}
    if not row["outcome"] and MISSING.fullmatch(row["rival"]):  # Else it is a system's name.
        row["rival"] = ""
    if "system" not in layout.columns:
        row["system"] = "all"
    excluded = _is_true(row["excluded"]) or row["excluded"].lower() in REJECTED
    scores = {}
    try:
        for title, question in layout.questions.items():
            if not MISSING.fullmatch(cell := cells.get(title, "")):
                scores[question.name] = _score(cell, question)
    except ValueError:
        if not excluded:  # Work is often rejected for just this.
            raise
    if not (row["rater"] or scores or row["outcome"]):
        return None
    for name in NAMES:
        if not row[name]:
            raise ValueError(f"The {name} is empty.")
    outcome = row["outcome"].lower()
    if outcome and not (outcome in OUTCOMES and row["rival"]):
        raise ValueError("An outcome is win, tie or loss, and needs a rival.")
    system, dialogue, rater, rival = (" ".join(row[name].split()) for name in (*NAMES, "rival"))
    dialogue, rater = (re.sub(r"^(\d+)\.0$", r"\1", name) for name in (dialogue, rater))
    turn, seconds = (_amount(row[name], name) for name in ("turn", "seconds"))
    return Rating(
        *(system, dialogue, rater, scores, row["difficulty"].lower(), rival, outcome),
        flagged=_is_true(row["flagged"]),
        seconds=seconds,
        comment=row["comment"],
        turn=None if turn is None else int(turn),
        excluded=excluded,
    )


def _score(cell: str, question: Question) -> float:
    labels = [label.casefold() for label in question.labels]
    if (score := _value(cell)) is None and labels.count(cell.casefold()) == 1:
        return question.scores[labels.index(cell.casefold())]
    if score is None:
        raise ValueError(f"The {question.name} must be a number, not {cell[:20]!r}.")
    if labels and score not in question.scores:
        raise ValueError(
            f"The {question.name} must be {question.choice}, not {cell[:20]}. "
            "For another scale, give --rubric."
        )
    return int(score) if score.is_integer() else score


def _is_true(cell: str) -> bool:
    return cell.lower() in ("true", "yes") or _value(cell) == 1


def _amount(cell: str, name: str) -> float | None:
    if cell and ((value := _value(cell)) is None or value < 0):
        raise ValueError(f"The {name} must be a number from 0 up, not {cell[:20]!r}.")
    return _value(cell)


def _value(cell: str) -> float | None:
    if labelled := LABELLED.fullmatch(cell):
        cell = labelled[1]
    if grouped := GROUPED.fullmatch(cell):  # As 1,250.5. A lone mark is a decimal point.
        cell = cell.replace(grouped[1], "")
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else None
