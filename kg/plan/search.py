"""The search for the cheapest routes through one G_global."""

import heapq
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np

from kg.plan.costs import RouteCosts
from kg.triple import Triple
from kg.words import forms

MAX_HOPS = 6
SEARCH_LIMIT = 400  # Partial routes extended before settling for the alternatives found so far.


@dataclass(frozen=True)
class Route:
    concepts: tuple[str, ...]
    links: tuple[Triple, ...]
    cost: float


class Search:
    """A* over the simple paths of one G_global.

    Its estimate is the exact cost to go in the hops that are left, less the charges that depend on
    the way so far. That is close enough to find eight routes to a far target.
    """

    def __init__(
        self,
        graph: nx.Graph,
        costs: RouteCosts,
        barred: set[str],
        limit: int,
        link: Callable[[str, str], Triple],
    ) -> None:
        """No route steps onto a concept in `barred`, or has more hops than `limit`."""
        self._costs, self._link, self._target = costs, link, costs.target
        self._toll = toll = dict(graph.nodes(data="toll"))
        self._number = number = {concept: at for at, concept in enumerate(graph)}
        self._steps = {
            here: [(x, edge["weight"] + toll[x]) for x, edge in others.items() if x not in barred]
            for here, others in graph.adjacency()
            if here != self._target
        }
        self._barred, by_grade = barred, costs.by_grade
        steps = [
            (number[here], number[there], fixed + by_grade(here, there))
            for here, own in self._steps.items()
            for there, fixed in own
        ]
        here, there, paid = np.array(steps).reshape(-1, 3).T
        here, there = here.astype(int), there.astype(int)
        to_go = np.full((limit + 1, len(graph)), np.inf)  # By the hops taken, and the concept.
        to_go[:, number[self._target]] = 0
        for hops in reversed(range(limit)):
            np.minimum.at(to_go[hops], here, paid + costs.by_length(hops) + to_go[hops + 1, there])
        self._to_go = to_go

    def routes(
        self, starts: Mapping[str, float], count: int, first: str | None = None
    ) -> tuple[Route, ...]:
        """The cheapest that each take another first step, or that take the step `first`."""
        heap: list[tuple[float, float, tuple[str, ...]]]  # Estimate, cost so far, path.
        heap = [(cost, cost, (word,)) for word, cost in starts.items()]
        heapq.heapify(heap)
        found: dict[str, Route] = {}
        extended = 0
        while heap and len(found) < count and not ((found or first) and extended > SEARCH_LIMIT):
            _, cost, path = heapq.heappop(heap)
            if len(path) > 1 and (path[1] in found or first not in (None, path[1])):
                continue
            if path[-1] == self._target:
                found[path[1]] = self._route(path, cost)
                continue
            extended += 1
            for concept, step, to_go in self._next_steps(path):
                heapq.heappush(heap, (cost + step + to_go, cost + step, (*path, concept)))
        return tuple(found.values())

    def opening(self, hops: int, count: int) -> tuple[Route, ...]:
        """Routes from the best topics that lie `hops` from the target, or as far as any do."""
        back = nx.DiGraph()
        back.add_node(self._target)
        back.add_weighted_edges_from(
            (there, here, fixed + self._costs.haste + self._costs.by_grade(here, there))
            for here, own in self._steps.items()
            if here not in self._barred
            for there, fixed in own
        )
        costs, ways = nx.single_source_dijkstra(back, self._target)
        near = [(costs[x] + self._toll[x], way[::-1]) for x, way in ways.items()]
        near = sorted((x for x in near if len(x[1]) <= hops + 1), key=lambda x: (-len(x[1]), x[0]))
        return tuple(self._route(way, cost) for cost, way in near[:count])

    def _next_steps(self, path: tuple[str, ...]) -> list[tuple[str, float, float]]:
        """Each concept, the cost of the step to it, and the estimate from there."""
        repeats, cost = {form for word in path for form in forms(word)}, self._costs.after(path)
        to_go = self._to_go[len(path)]
        return [
            (concept, cost(concept, fixed), left)
            for concept, fixed in self._steps[path[-1]]
            if (left := to_go.item(self._number[concept])) < np.inf and concept not in repeats
        ]

    def _route(self, path: Sequence[str], cost: float) -> Route:
        links = tuple(self._link(first, second) for first, second in pairwise(path))
        return Route(tuple(path), links, cost)
