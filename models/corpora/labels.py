"""The model-labelled replies, subjects and keyword choices.

Their dialogue is model-written, but for TGConv dev's lines, which are named by number.
"""

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from models.context import Context, Steering
from models.corpora.public import Judgement, tgconv_dialogues
from models.transcript import Line

FOLDER = Path(__file__).parents[1] / "data" / "labels"
VALIDATION_EVERY = 8


@dataclass(frozen=True)
class Pool:
    """The writer's candidates for one line, parted by whether a person could have said them."""

    context: tuple[str, ...]
    sensible: tuple[str, ...]
    silly: tuple[str, ...]


@dataclass(frozen=True)
class Choice:
    """A moment of a conversation, and the keywords that suit it."""

    lines: tuple[Line, ...]
    target: str
    turns_gone: int
    good: tuple[str, ...]
    """The best first."""
    act: str
    """What the last line does."""
    grades: dict[tuple[str | None, str], int]
    """For a source and a keyword, how well the question follows: 2 plainly, 1 passably, or 0."""

    def context(self, steering: Steering) -> Context:
        return steering.context(self.lines, self.target, self.turns_gone, act=self.act)


def pools(split: str) -> list[Pool]:
    return [
        Pool(*map(tuple, (r["context"], r["sensible"], r["silly"])))
        for r in _read("replies", split)
    ]


def choices(split: str) -> list[Choice]:
    return [
        Choice(
            tuple(Line(**line) for line in r["lines"]),
            r["target"],
            r["turns_gone"],
            tuple(r["good"]),
            r["act"],
            {(source, keyword): grade for source, keyword, grade in r["steps"]},
        )
        for r in _read("keywords", split)
    ]


def subjects(split: str) -> dict[str, list[str]]:
    """Lines, and the concepts that each is about. Those of "validation" are all real people's."""
    training = tgconv_dialogues("training")
    dialogues, found = training + tgconv_dialogues("validation"), {}
    for row in (FOLDER / "subjects.tsv").read_text("utf-8").splitlines()[1:]:
        line, *concepts = row.split("\t")
        place = re.fullmatch(r"(\d+):(\d+)", line)
        if bool(place and int(place[1]) >= len(training)) == (split == "validation"):
            found[dialogues[int(place[1])][int(place[2])] if place else line] = concepts
    return found


def coherence(split: str) -> list[Judgement]:
    """Two lines and a reply, its own or another's, scored from 1 to 5."""
    training = tgconv_dialogues("training")
    dialogues = training + tgconv_dialogues("validation")
    _, *rows = csv.reader((FOLDER / "coherence.tsv").read_text().splitlines(), delimiter="\t")
    return [
        Judgement(tuple(dialogues[number][turn - 2 : turn]), dialogues[other][reply], score)
        for number, turn, other, reply, score in (map(int, row) for row in rows)
        if (number < len(training)) == (split == "training")
    ]


def _read(name: str, split: str) -> list[dict[str, Any]]:
    """Records that grew from the same opener have the same `group`, and so the same split."""
    records = map(json.loads, (FOLDER / f"{name}.jsonl").read_text("utf-8").splitlines())
    return [r for r in records if (r["group"] % VALIDATION_EVERY == 0) == (split == "validation")]
