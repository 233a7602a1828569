"""TopKG §3.2: selects the stretches of chit-chat that follow a path through the graph."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from tqdm import tqdm

from kg.concepts import ConceptFinder
from kg.graph import Graph
from kg.words import same_word

MIN_UTTERANCES = 4  # As in the shortest of the authors' stretches.
# The paper calls a target hard if it is said under 800 times, in TGConv's 18,878 dialogues.
HARD_BELOW = 800 / 18_878


@dataclass(frozen=True)
class Sample:
    """A whole dialogue and its longest path: a positive example if it has one, else a negative."""

    utterances: tuple[str, ...]
    concepts: tuple[tuple[str, ...], ...]
    """Each utterance's nouns and verbs."""
    linked: tuple[bool, ...]
    """For each utterance, whether a concept of it is linked to one of the utterance before."""
    start: int
    path: tuple[str, ...]
    """A concept from each utterance, from number `start` on. Empty in a negative."""
    is_hard: bool

    @property
    def span(self) -> range:
        return range(self.start, self.start + len(self.path))

    @property
    def stretch(self) -> tuple[str, ...]:
        return self.utterances[self.start : self.span.stop]


def select(
    dialogues: Sequence[Sequence[str]], graph: Graph, *, progress: bool = False
) -> list[Sample]:
    """A sample for each dialogue, in order."""
    finder = ConceptFinder(graph)

    @cache
    def neighbours(concept: str) -> set[str]:
        return graph.neighbours(concept)

    def spot(text: str) -> tuple[str, ...]:
        return tuple(c for c in finder.spot(text) if graph.kind(c) not in ("adjective", "adverb"))

    spotted = [
        tuple(map(spot, texts)) for texts in tqdm(dialogues, "Reading", disable=not progress)
    ]
    counts = Counter(concept for dialogue in spotted for said in dialogue for concept in said)
    samples = []
    for texts, concepts in zip(dialogues, spotted, strict=True):
        best: tuple[str, ...] = ()
        paths: list[tuple[str, ...]] = []  # The longest that ends in each concept just said.
        end, linked = 0, []
        for number, said in enumerate(concepts, 1):
            before = [
                [p for p in paths if p[-1] in neighbours(c) and not same_word(c, p[-1])]
                for c in said
            ]
            linked.append(any(before))
            paths = [(*max(ps, key=len, default=()), c) for ps, c in zip(before, said, strict=True)]
            for path in paths:
                if len(path) >= max(MIN_UTTERANCES, len(best) + 1):
                    best, end = path, number
        is_hard = bool(best) and counts[best[-1]] < HARD_BELOW * len(dialogues)
        samples.append(
            Sample(tuple(texts), concepts, tuple(linked), end - len(best), best, is_hard)
        )
    return samples
