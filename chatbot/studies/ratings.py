"""A rating, the columns of a table of ratings, and the export."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

from kg.tables import write_rows

OUTCOMES = {"win": 1.0, "tie": 0.5, "loss": 0.0}
# What people and rating platforms call each column. Where a table has two, the earlier is read.
TITLES = {
    "system": "system systemname systemid model modelname modelid dialogmodel bot chatbot",
    "dialogue": "dialogueid dialogid dialogue dialog conversationid convid conversation itemid "
    "item hitid unitid taskid id",
    "rater": "raterid rater workerid worker annotatorid annotator prolificpid participantid "
    "participant judge completedby",
    "turn": "turn turnid turnindex turnnumber",
    "seconds": "seconds worktimeinseconds leadtime",
    "comment": "comment comments feedback",
    "excluded": "excluded rejected tainted assignmentstatus status",
    **{name: name for name in ("difficulty", "rival", "outcome", "flagged", "target", "text")},
    "rival_text": "rivaltext",
}
# A title that says "score" or gives a scale is a question's, whatever other word is in it.
SCORED = re.compile(r"(?i)score|rating|(?<!\d)[01] ?(?:[-_\u2013]|to) ?\d")


@dataclass(frozen=True)
class Rating:
    system: str
    dialogue: str
    rater: str
    scores: Mapping[str, float] = field(default_factory=dict)
    """By the question's name."""
    difficulty: str = ""
    rival: str = ""
    """In a side-by-side study, the other system,"""
    outcome: str = ""
    """and how `system` did against it."""
    flagged: bool = False
    seconds: float | None = None
    """For the whole dialogue, however many of its turns were scored."""
    comment: str = ""
    target: str = ""
    text: str = ""
    """The dialogue, a turn a line, as far as the turn that was scored."""
    rival_text: str = ""
    turn: int | None = None
    """The line that was scored, from 1. None for the whole dialogue."""
    excluded: bool = False

    @property
    def sheet(self) -> tuple[str, str, str, str]:
        """The same for all of one rater's answers about one dialogue."""
        return self.system, self.rival, self.dialogue, self.rater


def bare(title: str) -> str:
    """Only the letters that tell a column: "G-Coh score (0-2)" is "gcoh"."""
    return re.sub(r"\(.*\)|[\W\d_]|score", "", title.lower())


def column_of(title: str) -> str | None:
    """The field of a rating that a column with this title holds, if it is not a score."""
    if SCORED.search(title):
        return None
    return next((name for name, titles in TITLES.items() if bare(title) in titles.split()), None)


def write_ratings(ratings: Sequence[Rating], questions: Sequence[str], kind: str) -> bytes:
    """Each question has a column, after the rater's."""
    if kind not in (".csv", ".tsv", ".xlsx", ".jsonl"):
        raise ValueError("The file's name must end in .csv, .tsv, .xlsx or .jsonl.")
    columns = [field.name for field in fields(Rating)]
    columns[3:4] = questions
    rows = [{name: (vars(r) | {**r.scores}).get(name) for name in columns} for r in ratings]
    if kind == ".jsonl":
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    numbered = (row | {"dialogue": int(str(row["dialogue"]))} for row in rows)
    return write_rows([columns, *(list(row.values()) for row in numbered)], kind)
