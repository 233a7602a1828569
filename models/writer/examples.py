"""The model-written examples that guide a reply: responses by act and word, questions by word."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "data" / "examples"


@dataclass(frozen=True)
class Exchange:
    message: str
    response: str
    word: str


@cache
def read_responses() -> dict[tuple[str, str], list[Exchange]]:
    """By the message's act and the word that it is about, which is "" for talk of no one thing.

    Two more acts sort questions: "lookup" needs today's facts, and "answer" shows a large model
    how to answer the rest.
    """
    found = defaultdict(list)
    for act, word, message, response in _rows("responses.tsv"):
        found[act, word].append(Exchange(message, response, word))
    return dict(found)


@cache
def read_questions() -> dict[tuple[str, str], list[str]]:
    """By their word and the subject that they follow.

    That is "" for one that can open the subject, and the word itself for one that stays on it.
    """
    found = defaultdict(list)
    for word, after, question in _rows("questions.tsv"):
        found[word, after].append(question)
    return dict(found)


def _rows(name: str) -> list[list[str]]:
    with (FOLDER / name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]
