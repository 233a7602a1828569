"""The model-labelled lists that say which concepts and links suit small talk, and are true."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

DATA = Path(__file__).parent / "data"

Pair = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Label:
    """What truly links two concepts."""

    key: tuple[str, str, str]
    """Head, relation and tail."""
    sentence: str


def pair(first: str, second: str) -> Pair:
    """The two ends of a link, whichever way it points."""
    return (first, second) if first < second else (second, first)


def read_topics() -> dict[str, int]:
    """Each topic's grade: 2 for everyday, 1 for well known."""
    return {word: int(grade) for word, grade in rows_of("topics.tsv")}


def read_natural_links() -> set[Pair]:
    return {
        pair(topic, other) for topic, *others in rows_of("natural_links.tsv") for other in others
    }


@cache
def read_grades() -> dict[Pair, int]:
    """For (subject, keyword), how well the keyword's question follows: 2 plainly, 1 passably."""
    rows = rows_of("step_grades.tsv")
    return {(subject, word): int(grade) for word, grade, *subjects in rows for subject in subjects}


@cache
def read_links() -> dict[Pair, Label | None]:
    """The links that routes use most. One that is no real link has None."""
    return {
        pair(head, tail): Label((head, relation, tail), sentence[0]) if sentence else None
        for head, relation, tail, *sentence in rows_of("links.tsv")
    }


@cache
def read_truths() -> dict[tuple[str, str, str], bool]:
    """A sample of the graph's triples, and whether each is true as worded."""
    return {(head, name, tail): mark == "2" for head, name, tail, mark in rows_of("truths.tsv")}


def rows_of(name: str) -> Iterator[list[str]]:
    lines = (DATA / name).read_text("utf-8").splitlines()
    return (line.split("\t") for line in lines if not line.startswith("#"))
