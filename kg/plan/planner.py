"""Routes from what was said to the target: G_global, then a best-first search through it.

A route's cost is the sum of its links (`kg.plan.steps`) and waypoints, plus a charge wherever the
concepts on either side of a waypoint have little in common, which is how a change of sense shows.
"""

import copy
import heapq
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import networkx as nx
import numpy as np

from kg.edit.overlay import EditedGraph
from kg.encoder import Encoder, unit
from kg.graph import Graph
from kg.plan.expansion import expand, surroundings
from kg.plan.steps import Steps, link_cost
from kg.triple import Triple, link_code
from kg.words import forms, mentions, same_word

MAX_HOPS = 6
ROUTES = 4
ANCHORS = 4  # Concepts through which a word from outside the graph joins it.
ANCHOR_TOLL = 0.08  # Likeness that an anchor gives up for each unit of toll: topics are preferred.
SWERVE = 1.0  # For each unit of likeness under STRAIGHT between a waypoint's two neighbours.
STRAIGHT = 0.25
DEAF = 1.5  # For a first step unlike the message, so that "bass" leads to fish or to guitars.
IN_TUNE = 0.4
AMBIGUITY = 2.0  # Both are this many times more after a word whose uses are all in other senses.
# The last link counts this many times: it is worth a detour to meet the target on its own ground.
ARRIVAL = 2.6
JARRING = (2.0, 0.4, 0.0)  # By the step's `lead` grade, and twice that for the last step.
LOOSE = 0.5  # Under this likeness, a step with no such grade is a change of subject.
LONG_ROUTE = 4  # Hops past these cost PATIENCE more each.
PATIENCE = 1.0
SEARCH_LIMIT = 400  # Partial routes extended before settling for the alternatives found so far.
OPENING_HOPS = 2
DETOUR = 5.0  # How much dearer than the best a route by a taught step may be: about three hops.
ISLAND = 30  # Concepts that are linked to no others are cut off, if they are no more than this.


@dataclass(frozen=True)
class Route:
    concepts: tuple[str, ...]
    links: tuple[Triple, ...]
    cost: float


@dataclass(frozen=True)
class Plan:
    routes: tuple[Route, ...]
    """The best route, then alternatives that each take another first step. Never empty."""
    graph: nx.Graph
    """G_global. An edge's `weight` is its cost, and `code` its `link_code` as seen from `start`."""
    fresh: bool = False
    """True if nothing said led anywhere, so the route's first concept is itself a new subject."""

    @property
    def keyword(self) -> str:
        return self.routes[0].concepts[0 if self.fresh else 1]


class Planner:
    def __init__(self, graph: Graph, encoder: Encoder, *, k: int = 10, hops: int = 3) -> None:
        self.graph, self.steps = graph, Steps(graph)
        self._k, self._hops = k, hops
        self._embed = lru_cache(1000)(lambda text: graph.vectors.place(encoder.encode([text]))[0])
        self._nearest = lru_cache(1000)(self._anchors)

    def edited(self, graph: EditedGraph) -> "Planner":
        """A planner for a graph that is laid over this one's."""
        planner = copy.copy(self)
        planner.graph, planner.steps = graph, self.steps.edited(graph)
        return planner

    def anchors(self, word: str) -> dict[str, float]:
        """The built concepts nearest to a word from outside the graph, and each link's cost."""
        nearest = self._nearest(word).items()
        return {c: cost for c, cost in nearest if not self.graph.is_removed(word, "SimilarTo", c)}

    def island(self, word: str) -> list[str] | None:
        """The other concepts that can be reached from a word, if they are only a few."""
        graph = nx.Graph()
        reached = set(frontier := self._enter(graph, [word]))
        while frontier and len(reached) <= ISLAND:
            frontier = list(set(self.steps.to[np.array(frontier)].ravel().tolist()) - reached)
            reached.update(frontier)
        return None if frontier else sorted({self.graph.concepts[n] for n in reached} - {word})

    def vector(self, word: str) -> np.ndarray:
        graph = self.graph
        return graph.matrix[graph.index[word]] if word in graph else self._embed(word)

    def plan(
        self,
        sources: Mapping[str, float],
        target: str,
        *,
        used: Collection[str] = (),
        turns_left: int = MAX_HOPS,
        haste: float = 0.0,
        message: np.ndarray | None = None,
        count: int = ROUTES,
    ) -> Plan:
        """Plan up to `count` routes from any of `sources`, each with the cost of starting there.

        A taught first step that is no great detour adds a route of its own.
        No route steps onto a concept in `used` or has more hops than `turns_left`. `haste` is added
        to every hop, and `message` is the vector of the line to be answered.
        """
        starts = {word: cost for word, cost in sources.items() if not same_word(word, target)}
        graph = self.global_graph(list(starts), [target])
        for edge in graph.adj[target].values():
            edge["weight"] *= ARRIVAL
        # A waypoint that says the target would end the route early, and unannounced.
        spoilers = [node for node in graph if target[:3] in node and mentions(node, target)]
        barred = {form for word in (*used, *starts) for form in forms(word)} | {*spoilers}
        search = _Search(self, graph, target, barred - {target}, haste, message)
        limit = max(1, min(turns_left, MAX_HOPS))
        if routes := search.routes(starts, limit, count):
            offered = (
                route
                for start, cost in starts.items()
                for step in self.steps.offers.get(start, ())
                for route in search.routes({start: cost}, limit, 1, step)
                if route.cost <= routes[0].cost + DETOUR
            )
            # Of two routes to one keyword, the taught one stays, unless the other is the best.
            by_keyword = {route.concepts[1]: route for route in (*routes, *offered, routes[0])}
            return Plan(tuple(sorted(by_keyword.values(), key=lambda route: route.cost)), graph)
        return Plan(search.opening(min(limit - 1, OPENING_HOPS), count), graph, fresh=True)

    def is_leap(self, subject: str, keyword: str) -> bool:
        """Whether a listener could not be expected to see the link."""
        likeness = self.vector(subject) @ self.vector(keyword)
        return not self.steps.lead(subject, keyword) and bool(likeness < LOOSE)

    def link(self, first: str, second: str) -> Triple:
        """The triple that a step between neighbours in G_global stands on."""
        return self.graph.link(first, second) or Triple(first, "SimilarTo", second, 0, "vectors")

    def between(self, first: str, second: str) -> list[Triple]:
        """As the graph's, but a word from outside it has the links by which it joins."""
        for word, other in ((first, second), (second, first)):
            if word not in self.graph and other in self.anchors(word):
                return [self.link(word, other)]
        return self.graph.between(first, second)

    def global_graph(self, sources: Sequence[str], targets: Sequence[str]) -> nx.Graph:
        """TopKG's Algorithm 1."""
        graph = nx.Graph()
        for words, others in ((sources, targets), (targets, sources)):
            toward = unit(sum(map(self.vector, others), np.zeros_like(self.graph.matrix[0])))
            start = self._enter(graph, words)
            self._join(
                graph, expand(self.graph, self.steps, start, toward, k=self._k, hops=self._hops)
            )
        return self._with_tolls(graph, targets)

    def around(self, words: Sequence[str], widths: Sequence[int]) -> nx.Graph:
        """The words and their neighbours, `widths[hop]` for each concept on each hop."""
        graph = nx.Graph()
        self._join(graph, surroundings(self.steps, self._enter(graph, words), widths))
        return self._with_tolls(graph, ())

    def _enter(self, graph: nx.Graph, words: Sequence[str]) -> list[int]:
        """Add the words as nodes, and give the concepts from which they are expanded."""
        graph.add_nodes_from(words)
        start = [word for word in words if word in self.graph]
        for word in (word for word in words if word not in self.graph):
            for anchor, cost in self.anchors(word).items():
                graph.add_edge(word, anchor, weight=cost, start=word, code=link_code("SimilarTo"))
                start.append(anchor)
        return [self.graph.index[concept] for concept in start]

    def _join(self, graph: nx.Graph, links: Iterable[tuple[int, int, float, int]]) -> None:
        names = self.graph.concepts
        graph.add_edges_from(
            (names[a], names[b], {"weight": cost, "start": names[a], "code": code})
            for a, b, cost, code in links
        )

    def _with_tolls(self, graph: nx.Graph, free: Collection[str]) -> nx.Graph:
        index, toll = self.graph.index, self.steps.toll
        for node, data in graph.nodes(data=True):
            data["toll"] = float(toll[index[node]]) if node in index and node not in free else 0.0
        return graph

    def _anchors(self, word: str) -> dict[str, float]:
        likeness = self.graph.matrix @ self.vector(word)
        score = likeness - ANCHOR_TOLL * self.steps.toll
        topics = np.flatnonzero(self.graph.traits.topic)
        nearest = np.argpartition(-score, range(ANCHORS // 2))[: ANCHORS // 2]
        near = [*nearest, *topics[np.argsort(-score[topics])[:ANCHORS]]]
        costs = link_cost(likeness[near], np.ones(len(near)))
        found = {self.graph.concepts[row]: float(c) for row, c in zip(near, costs, strict=True)}
        return dict([item for item in found.items() if not mentions(item[0], word)][:ANCHORS])


class _Search:
    """A* over the simple paths of one G_global, guided by the exact first-order cost to go."""

    def __init__(
        self,
        planner: Planner,
        graph: nx.Graph,
        target: str,
        barred: set[str],
        haste: float,
        message: np.ndarray | None,
    ) -> None:
        self._planner, self._graph, self._target = planner, graph, target
        self._haste, self._message = haste, message
        self._toll = toll = dict(graph.nodes(data="toll"))

        def backward(after: str, node: str, edge: dict[str, float]) -> float | None:
            if node in barred:
                return None
            return edge["weight"] + haste + toll[node] + self._jar(node, after)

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
        here, vector, graph = path[-1], self._planner.vector, self._planner.graph
        extra = self._haste + PATIENCE * (len(path) > LONG_ROUTE)
        unclear = 1 - float(graph.traits.clarity[graph.index[here]]) if here in graph else 0.0
        before, rate, enough = self._message, DEAF, IN_TUNE
        if len(path) > 1:
            before, rate, enough = vector(path[-2]), SWERVE, STRAIGHT
        elif before is not None:
            # An ambiguous word is like all its senses, so the rest of the message must decide.
            own = (before @ vector(here)) * vector(here)
            before = before - min(1, AMBIGUITY * unclear) * own
        rate *= 1 + AMBIGUITY * unclear
        repeats = {form for word in path for form in forms(word)}
        steps = []
        for node, edge in self._graph.adj[here].items():
            if len(path) + self._hops_to_go.get(node, limit) > limit or node in repeats:
                continue
            swerve = 0.0 if before is None else max(0.0, enough - float(before @ vector(node)))
            cost = edge["weight"] + self._toll[node] + self._jar(here, node)
            steps.append((node, cost + extra + rate * swerve))
        return steps

    def _jar(self, here: str, node: str) -> float:
        return JARRING[self._planner.steps.lead(here, node)] * (1 + (node == self._target))

    def _route(self, path: Sequence[str], cost: float) -> Route:
        links = tuple(self._planner.link(first, second) for first, second in pairwise(path))
        return Route(tuple(path), links, cost)
