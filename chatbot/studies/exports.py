"""Reads ratings that were made elsewhere, from the records that `platforms` makes of a file.

The columns are told by their titles and their cells. One that is not known is either scored or
named in a note.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from chatbot.studies.platforms import (
    MISSING,
    NAMES,
    NUMBER,
    PLAIN,
    PREFIX,
    UNNAMED,
    Record,
    read_records,
)
from chatbot.studies.ratings import OUTCOMES, SCORED, TITLES, Rating, bare, column_of
from chatbot.studies.rubric import SSA, TOPKG, Question, Rubric, name_of

MAX_SCORE = 100  # A column that holds more is a count or an id.
# Other titles for TopKG's questions, taken as such only where the scores go from 0 to 2.
ALIASES = {"g_coh": ("coherence", "globalcoherence", "coherent"), "effectiveness": ("effect",)}
# Titles that a question may have too, so they name a field only where the cells are not scores.
IF_WORDS = {"method": "system", "reject": "excluded"}
IF_WORDS |= dict.fromkeys(("context", "history", "prompt", "response"), "text")
BOOKKEEPING = re.compile(
    r"(?i)_.*|\w+_at|(annotation|assignment|session|study|row)_?id|index|unnamed: \d+|#"
)
ID = re.compile(r"(?i)(?:id|index|number)$")
NO_SCORES = ("", "id", "no", "status")  # As the last word of a title.
TASK_IDS = ("hitid", "unitid", "taskid")
REJECTED = ("rejected", "returned", "timedout", "screenedout", "expired", "skipped")
GROUPED = re.compile(r"\d{1,3}([,.'\s])\d{3}(?:\1\d{3})?(?!\1)[.,]\d+")
LABELLED = re.compile(r"(\d+) ?[-:=(\u2013] ?[^\W\d].*")  # "2: yes"

Cells = Sequence[tuple[str, str]]
"""Those of a column that hold anything, each after its place in the file."""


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
    verdicts: list[str]
    """The titles of the columns that may exclude a row."""
    notes: list[str]


def read_export(path: Path, rubric: Rubric | None = None) -> Export:
    """Letter case does not part a system, dialogue or rater."""
    titles, records = read_records(path)
    layout = _layout(titles, records, rubric, path.name)
    ratings, spellings, seen = [], dict[str, str](), dict[object, str]()
    for place, cells in records:
        try:
            if not (rating := _rating(cells, layout)):
                continue
            key = tuple(spellings.setdefault(name.casefold(), name) for name in rating.sheet)
            if not rating.excluded and seen.setdefault((key, rating.turn), place) is not place:
                first = seen[key, rating.turn].lower()
                who = "A rater" if rating.rater.startswith(UNNAMED) else rating.rater
                raise ValueError(f"{who} rated this dialogue in {first} too.")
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


def _layout(
    titles: Sequence[str], records: Sequence[Record], rubric: Rubric | None, file: str
) -> _Layout:
    cells = {
        title: [
            (place, x) for place, row in records if not MISSING.fullmatch(x := row.get(title, ""))
        ]
        for title in titles
    }
    plain = {title: PREFIX.sub("", title) for title in titles}
    roles = {title: _role(title, cells[title]) for title in titles}
    columns = _columns(roles, cells, file)
    verdicts = [title for title in titles if roles[title] == "excluded"]
    answers = [title for title in titles if _is_answer(title)]

    questions: dict[str, Question] = {}
    notes, unread = [], []
    unknown = [t for t in titles if PREFIX.match(t) and t not in answers and not roles[t]]
    rest = [t for t in answers or titles if t not in (*columns.values(), *verdicts)]
    for title in rest:
        name, filled = plain[title], cells[title]
        values = [_value(cell) for _, cell in filled]
        question = _question(name, values, rubric, [plain[other] for other in rest])
        bad = [c for c, x in zip(filled, values, strict=True) if x is None or abs(x) > MAX_SCORE]
        is_spare = roles[title] and (bad or ID.search(name))  # A second column for one field.
        if not question and (is_spare or BOOKKEEPING.fullmatch(name) or not filled):
            continue
        if not question and (bad or roles[title] or name_of(name).split("_")[-1] in NO_SCORES):
            place, cell = (bad or filled)[0]
            unread.append(f"{name[:40]} ({place.lower()} has {cell[:20]!r})")
            unknown += [] if column_of(name) else [title]
            continue
        question = question or Question(" ".join(name.split()), "", ())
        if question.name in [other.name for other in questions.values()]:
            raise ValueError(f"{file} has two columns for {question.name}.")
        if question.labels and bare(question.title) != bare(name):
            notes.append(f"{name} is read as {question.title}.")
        questions[title] = question

    # With no column for the system there is one system, unless some other column might name it.
    for name in reversed(NAMES if any(not _is_prose(cells[t]) for t in unknown) else NAMES[1:]):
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
    return _Layout(columns, questions, verdicts, notes)


def _role(title: str, cells: Cells) -> str | None:
    """The field of a rating that a column may hold. Scores where words belong are scores."""
    name = PREFIX.sub("", title)
    role = column_of(name)
    values = (_value(cell) for _, cell in cells)
    if SCORED.search(name):
        return None
    if cells and all(x is not None and abs(x) <= MAX_SCORE for x in values):
        is_words = role in ("comment", "target", "text") and title != "comment"
        is_asked = _is_answer(title) and role in ("system", "dialogue", "difficulty")
        if is_words or (is_asked and not ID.search(name)) or bare(name).endswith("status"):
            return None
    else:
        role = role or IF_WORDS.get(bare(name))
    return None if role == "excluded" and title.lower().startswith("input") else role


def _columns(
    roles: Mapping[str, str | None], cells: Mapping[str, Cells], file: str
) -> dict[str, str]:
    """The title of the column that each field is read from."""
    words = {title: bare(PREFIX.sub("", title)) for title in roles}
    # Beside Label Studio's annotation_id, id is the task's.
    tasks = (*TASK_IDS, "id") if "annotationid" in words.values() else TASK_IDS
    has_tasks = any(word in tasks for word in words.values())
    columns = {}
    for name in [name for name in TITLES if name != "excluded"]:
        found = [title for title in roles if roles[title] == name]
        if name == "dialogue" and has_tasks:  # Two tasks may show the same text.
            found = [t for t in found if ID.search(t) or not any(" " in x for _, x in cells[t])]
        for word in [*TITLES[name].split(), *IF_WORDS]:
            alike = [title for title in found if words[title] == word]
            # A platform's own column outranks one that a form asked for again.
            alike = [title for title in alike if not PREFIX.match(title)] or alike
            if len(alike) > 1 and name != "text":
                raise ValueError(f"{file} has two columns for {name}: {alike[0]} and {alike[1]}.")
            if alike:
                columns[name] = alike[0]
                break
    return columns


def _is_answer(title: str) -> bool:
    return bool((mark := PREFIX.match(title)) and mark[1])


def _is_prose(cells: Cells) -> bool:
    """Whether they are too long to be names."""
    return bool(cells) and 2 * sum(len(cell.split()) > 6 for _, cell in cells) > len(cells)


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
    excluded = any(_excludes(title, cells.get(title, "")) for title in layout.verdicts)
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


def _excludes(title: str, cell: str) -> bool:
    """A status does by its word. A column such as Reject does by any mark or reason but "no"."""
    if bare(title).endswith("status"):
        return bare(cell) in REJECTED
    is_no = cell.lower() in ("false", "f", "no", "n") or _value(cell) == 0
    return not (is_no or MISSING.fullmatch(cell))


def _score(cell: str, question: Question) -> float:
    labels = [label.casefold() for label in question.labels]
    if (score := _value(cell)) is None and labels.count(cell.casefold()) == 1:
        return question.scores[labels.index(cell.casefold())]
    if question.scores == range(2) and cell.lower() in ("true", "false"):
        return int(cell.lower() == "true")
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
