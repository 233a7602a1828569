"""What a route costs a conversation: its links, its waypoints, and how each step follows the last.

Link costs and tolls are the same in every conversation, and `kg.plan.steps` works them out ahead.
`RouteCosts` adds what depends on the way so far.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kg.graph import NOT_NOUNS, Graph, Traits
from kg.senses import link_senses, read_senses

HOP = 0.25  # Paid for every step. Higher gives shorter routes with longer leaps.
LEAP = 1.8  # Times the squared vector distance: two short steps beat one long one.
DOUBT = 1.3  # Paid in full for a link with no evidence, and less as the triples' weights add up.
FALSE = 5.0  # For a link that is labelled as no real one. It stays, as it may be the only way.
NATURAL = 2.0  # The weight of evidence that a label of natural is worth.
AWKWARD = 0.9  # For a link between two topics that is not labelled natural.
WAYPOINT = np.array([1.0, 0.25, 0.0], np.float32)  # By topic grade: none, well known, everyday.
UNFIT = 0.8  # More, for a waypoint that is no topic and not even a familiar, unambiguous noun.
FIT_ZIPF = (3.3, 5.2)
FIT_CLARITY = 0.6
HUB = 0.12  # For each doubling of a concept's links past HUB_LINKS.
HUB_LINKS = 250
# A change of sense shows as unlike concepts on the two sides of a waypoint.
SENSE_CHANGE = 1.0  # For each unit of their likeness under SAME_SENSE.
SAME_SENSE = 0.25
OTHER_SENSE = 4.0  # For a step that is labelled as leaving a word in another sense than it had.
UNSURE_SENSE = 0.5  # For one that is not labelled, from a word in one of its rarer senses.
OFF_MESSAGE = 1.5  # For a first step unlike the message, so that "bass" leads to fish or guitars.
ON_MESSAGE = 0.4
AMBIGUITY = 2.0  # Both are this many times more after a word whose uses are all in other senses.
# The last link counts this many times: it is worth a detour to meet the target on its own ground.
ARRIVAL = 2.6
BY_GRADE = (2.0, 0.4, 0.0)  # By how well the step's question follows. The last step pays double.
LONG_ROUTE = 4  # Hops past these cost LONG_HOP more each.
LONG_HOP = 1.0


def link_cost(similarity: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return HOP + LEAP * (1 - similarity.clip(0, 0.7)) ** 2 + DOUBT / (1 + weight) ** 0.6


def waypoint_toll(traits: Traits) -> np.ndarray:
    familiar = (FIT_ZIPF[0] <= traits.zipf) & (traits.zipf <= FIT_ZIPF[1])
    fit = familiar & (traits.clarity >= FIT_CLARITY) & ~np.isin(traits.kind, NOT_NOUNS)
    return WAYPOINT[traits.topic] + UNFIT * ((traits.topic == 0) & ~fit)


def hub_toll(links: np.ndarray) -> np.ndarray:
    return HUB * np.log2(np.maximum(links / HUB_LINKS, 1))


@dataclass(frozen=True)
class RouteCosts:
    graph: Graph
    vector: Callable[[str], np.ndarray]
    grade: Callable[[str, str], int]
    taught: Container[tuple[str, str]]
    target: str
    haste: float
    """Added to every hop."""
    message: np.ndarray | None
    """The vector of the line to be answered."""
    senses: Mapping[str, int]
    """The sense in which each ambiguous start was meant."""

    def by_length(self, hops: int) -> float:
        """For a step that follows so many."""
        return self.haste + LONG_HOP * (hops >= LONG_ROUTE)

    def by_sense(self, path: Sequence[str]) -> Callable[[str], float]:
        """For a step from the end of `path`, by the labels of that word's senses."""
        if (here := path[-1]) not in read_senses():
            return lambda _: 0.0
        linked = link_senses(here)
        if len(path) > 1:
            meant = linked.get(path[-2], {0})
        else:
            meant = {self.senses[here]} if here in self.senses else set().union(*linked.values())
        unsure = UNSURE_SENSE * (0 not in meant)

        def cost(keyword: str) -> float:
            if (here, keyword) in self.taught:  # Its owner may mean a sense that no label knows.
                return 0.0
            return OTHER_SENSE * linked[keyword].isdisjoint(meant) if keyword in linked else unsure

        return cost

    def by_grade(self, here: str, keyword: str) -> float:
        return BY_GRADE[self.grade(here, keyword)] * (1 + (keyword == self.target))

    def after(self, path: Sequence[str]) -> Callable[[str, float], float]:
        """The whole cost of a step from the end of `path`, given its link's cost and its toll."""
        here, vector, graph = path[-1], self.vector, self.graph
        extra, by_sense = self.by_length(len(path) - 1), self.by_sense(path)
        unclear = 1 - float(graph.traits.clarity[graph.index[here]]) if here in graph else 0.0
        before, rate, enough = self.message, OFF_MESSAGE, ON_MESSAGE
        if len(path) > 1:
            before, rate, enough = vector(path[-2]), SENSE_CHANGE, SAME_SENSE
        elif before is not None:
            # An ambiguous word is like all its senses, so the rest of the message must decide.
            own = (before @ vector(here)) * vector(here)
            before = before - min(1, AMBIGUITY * unclear) * own
        rate *= 1 + AMBIGUITY * unclear

        def cost(keyword: str, fixed: float) -> float:
            unlike = 0.0 if before is None else max(0.0, enough - float(before @ vector(keyword)))
            return fixed + self.by_grade(here, keyword) + extra + by_sense(keyword) + rate * unlike

        return cost
