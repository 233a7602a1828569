"""The model-labelled lists that say which concepts and links suit small talk."""

from collections.abc import Iterator
from pathlib import Path

DATA = Path(__file__).parent / "data"

Pair = tuple[str, str]


def pair(first: str, second: str) -> Pair:
    """The two ends of a link, whichever way it points."""
    return (first, second) if first < second else (second, first)


def read_topics() -> dict[str, int]:
    """Each topic's grade: 2 for everyday, 1 for well known."""
    return {word: int(grade) for word, grade in _rows("topics.tsv")}


def read_natural_links() -> set[Pair]:
    return {pair(topic, other) for topic, *others in _rows("natural_links.tsv") for other in others}


def read_grades() -> dict[Pair, int]:
    """For (subject, keyword), how well the keyword's question follows: 2 plainly, 1 passably."""
    rows = _rows("step_grades.tsv")
    return {(subject, word): int(grade) for word, grade, *subjects in rows for subject in subjects}


def _rows(name: str) -> Iterator[list[str]]:
    lines = (DATA / name).read_text("utf-8").splitlines()
    return (line.split("\t") for line in lines if not line.startswith("#"))
