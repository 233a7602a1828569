"""The search for the cheapest routes through one G_global."""

import heapq
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx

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
    """A* over the simple paths of one G_global, guided by the exact first-order cost to go."""

    def __init__(
        self,
        graph: nx.Graph,
        costs: RouteCosts,
        barred: set[str],
        link: Callable[[str, str], Triple],
    ) -> None:
        self._graph, self._costs, self._link = graph, costs, link
        self._target = target = costs.target
        self._toll = toll = dict(graph.nodes(data="toll"))

        def backward(after: str, node: str, edge: dict[str, float]) -> float | None:
            if node in barred:
                return None
            return edge["weight"] + costs.haste + toll[node] + costs.by_grade(node, after)

        # Both count from a waypoint, its own toll included; barred concepts are absent.
        self._to_go, self._paths = nx.single_source_dijkstra(graph, target, weight=backward)
        self._hops_to_go, level = {target: 0}, {target}
        for hops in range(1, MAX_HOPS):
            near = {other for node in level for other in graph.adj[node]}
            level = (near & self._to_go.keys()) - self._hops_to_go.keys()
            self._hops_to_go.update(dict.fromkeys(level, hops))

    def routes(
        self, starts: Mapping[str, float], limit: int, count: int, first: str | None = None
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
            for node, step in self._next_steps(path, limit):
                estimate = cost + step + self._to_go[node] - self._toll[node]
                heapq.heappush(heap, (estimate, cost + step, (*path, node)))
        return tuple(found.values())

    def opening(self, hops: int, count: int) -> tuple[Route, ...]:
        """Routes from the best topics that lie `hops` from the target, or as far as any do."""
        paths = [path for path in self._paths.values() if len(path) <= hops + 1]
        paths.sort(key=lambda path: (-len(path), self._to_go[path[-1]]))
        return tuple(self._route(path[::-1], self._to_go[path[-1]]) for path in paths[:count])

    def _next_steps(self, path: tuple[str, ...], limit: int) -> list[tuple[str, float]]:
        repeats, cost = {form for word in path for form in forms(word)}, self._costs.after(path)
        return [
            (node, cost(node, edge["weight"] + self._toll[node]))
            for node, edge in self._graph.adj[path[-1]].items()
            if len(path) + self._hops_to_go.get(node, limit) <= limit and node not in repeats
        ]

    def _route(self, path: Sequence[str], cost: float) -> Route:
        links = tuple(self._link(first, second) for first, second in pairwise(path))
        return Route(tuple(path), links, cost)
