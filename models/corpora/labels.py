"""The model-labelled replies and keyword choices.

Their dialogue is model-written, but for `coherence.tsv`, which names TGConv dev's lines by number.
"""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
        )
        for r in _read("keywords", split)
    ]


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
