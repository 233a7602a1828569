"""The model-written parts of the drills: a question for each word, and what visitors say."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from models.training.dialogues import BRIDGES

QUESTIONS = BRIDGES.with_name("questions.tsv")
REMARKS = BRIDGES.with_name("remarks.tsv")


@dataclass(frozen=True)
class Remark:
    """A visitor's line, and the reaction that it calls for."""

    text: str
    reaction: str
    word: str = ""
    """What a listener would pick up."""
    spoken: str = ""
    """The word as it follows "Speaking of"."""


@dataclass(frozen=True)
class Question:
    text: str
    spoken: str
    answers: tuple[Remark, ...]
    """Only topics have any."""


@dataclass(frozen=True)
class Parts:
    questions: dict[str, Question]
    openers: list[Remark]
    asides: list[Remark]
    """Remarks that could follow any question."""


def read_parts() -> Parts:
    remarks: dict[str, list[Remark]] = defaultdict(list)
    for place, *remark in _rows(REMARKS):
        remarks[place].append(Remark(*remark))
    questions = {
        word: Question(text, spoken, tuple(remarks[f"after {word}"]))
        for word, text, spoken in _rows(QUESTIONS)
    }
    return Parts(questions, remarks["first"], remarks["later"])


def _rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))[1:]
