"""The ways that a question may lead from a concept: one or two links, forward or backward."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from kg.triple import Triple
from kg.words import fold, forms, words

# Every link is read by the encoder, so a hub's are cut down. Those that the question names stay.
ALIKE = 5  # Links of one relation and direction,
FIRST = 40  # first links in all,
ONWARD = 120  # and second links in all.
SLOT = "x"  # Stands for the concept asked about, so that one wording serves for all.
PRONOUN = re.compile(
    r"\b(?:it|they|them|he|she|him|(?:that|this|those|these)(?: ones?)?(?=\W*$))\b"
)
OWNS = re.compile(r"\b(?:its|their|his|her)\b")

Way = tuple[str, bool]
"""A relation, and whether it is walked from head to tail."""


@dataclass(frozen=True)
class Link:
    """A triple, as it is walked."""

    triple: Triple
    is_forward: bool = True

    @property
    def far(self) -> str:
        return self.triple.tail if self.is_forward else self.triple.head

    @property
    def way(self) -> Way:
        return self.triple.relation.lower(), self.is_forward or not self.triple.is_directed

    @property
    def text(self) -> str:
        ends = (SLOT, self.far) if self.way[1] else (self.far, SLOT)
        return f" {self.triple.phrase} ".join(ends)


Path = tuple[Link, ...]


def paths_from(start: str, around: Callable[[str], Sequence[Triple]], question: str) -> list[Path]:
    """Each first link, followed by the second links that go on from it."""
    said = set(words(question))
    firsts = _links(start, around(start), said, FIRST)
    paths: list[Path] = []
    for first in firsts:
        onward = (t for t in around(first.far) if start not in (t.head, t.tail))
        seconds = _links(first.far, onward, said, max(ALIKE, ONWARD // len(firsts)))
        paths += [(first,), *((first, second) for second in seconds)]
    return paths


def ways_of(path: Path) -> tuple[Way, ...]:
    return tuple(link.way for link in path)


def masked(question: str, concept: str) -> str:
    """With SLOT for the concept, or else for the pronoun that stands for it."""
    text = fold(question)
    spellings = (r"\W+".join(map(re.escape, words(form))) for form in (*forms(concept), concept))
    name = rf"\b(?:(?:the|an?|your|this|that) )?(?:{'|'.join(spellings)})s?\b"
    for pattern, slot in ((re.compile(name), SLOT), (PRONOUN, SLOT), (OWNS, f"{SLOT}'s")):
        if pattern.search(text):
            return pattern.sub(slot, text, count=1)
    return text


def _links(near: str, triples: Iterable[Triple], said: set[str], most: int) -> list[Link]:
    """Each relation gets its first link before any gets a second."""

    def named(link: Link) -> int:
        return -len(said.intersection(words(link.text)))

    seen: Counter[Way] = Counter()
    ranks = {}
    for link in sorted((Link(triple, triple.head == near) for triple in triples), key=named):
        ranks[link] = seen[link.way]
        seen[link.way] += 1
    return sorted((link for link in ranks if ranks[link] < ALIKE), key=ranks.__getitem__)[:most]
