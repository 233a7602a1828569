"""The senses of ambiguous words: which links belong to each, and which one a message means."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from kg.encoder import Encoder, unit
from kg.labels import rows_of

COMMONEST = 0.12  # The likeness that a word's commonest sense starts ahead by.
CUES = 8  # Linked concepts that describe a sense.


@dataclass(frozen=True)
class Sense:
    gloss: str
    links: tuple[str, ...]
    """The concepts that the word leads to in this sense. An idiom has none."""
    lines: tuple[str, ...]


@cache
def read_senses() -> dict[str, list[Sense]]:
    """For each ambiguous word, the commonest first."""
    senses = defaultdict(list)
    for word, gloss, links, lines in rows_of("senses.tsv"):
        linked = tuple(filter(None, links.split(", ")))
        senses[word].append(Sense(gloss, linked, tuple(lines.split(" | "))))
    return dict(senses)


@cache
def link_senses(word: str) -> dict[str, frozenset[int]]:
    """The senses of an ambiguous word in which it is linked to each concept, if that is known."""
    senses = read_senses()[word]
    linked = {other for sense in senses for other in sense.links}
    return {x: frozenset(n for n, s in enumerate(senses) if x in s.links) for x in linked}


def sense_in(encoder: Encoder, word: str, line: np.ndarray) -> int:
    """The sense whose examples and description are likest to the encoder's vector of a line."""
    senses = read_senses().get(word)
    if not senses:
        return 0
    described = [", ".join([f"{word}: {sense.gloss}", *sense.links[:CUES]]) for sense in senses]
    encoder.recall([*described, *(text for sense in senses for text in sense.lines)])
    used = unit(np.array([encoder.recall(sense.lines).sum(axis=0) for sense in senses]))
    scores = (used + encoder.recall(described)) @ line
    scores[0] += COMMONEST
    return int(scores.argmax())


def leads_nowhere(word: str, sense: int) -> bool:
    """Whether the graph has nothing on this sense, as with "that rocks"."""
    return sense > 0 and not read_senses()[word][sense].links
