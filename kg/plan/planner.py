"""Routes from what was said to the target: G_global, then a best-first search through it."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import networkx as nx
import numpy as np

from kg.edit.overlay import EditedGraph
from kg.encoder import Encoder, unit
from kg.graph import Graph
from kg.plan.costs import ARRIVAL, RouteCosts, link_cost
from kg.plan.expansion import expand, surroundings
from kg.plan.search import MAX_HOPS, Route, Search
from kg.plan.steps import Steps
from kg.triple import BY_LIKENESS, Triple, link_code
from kg.words import forms, mentions, same_word

ROUTES = 4
ANCHORS = 4  # Concepts through which a word from outside the graph joins it.
ANCHOR_TOLL = 0.08  # Likeness that an anchor gives up for each unit of toll: topics are preferred.
LOOSE = 0.5  # Under this likeness, a step with no grade is a change of subject.
OPENING_HOPS = 2
DETOUR = 5.0  # How much dearer than the best a route by a taught step may be: about three hops.
ISLAND = 30  # Concepts that are linked to no others are cut off, if they are no more than this.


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
        senses: Mapping[str, int] | None = None,
        count: int = ROUTES,
    ) -> Plan:
        """Plan up to `count` routes from any of `sources`, each with the cost of starting there.

        A taught first step that is no great detour adds a route of its own.
        No route steps onto a concept in `used` or has more hops than `turns_left`. `haste` is added
        to every hop, and `message` is the vector of the line to be answered. `senses` are
        those in which the sources were meant.
        """
        starts = {word: cost for word, cost in sources.items() if not same_word(word, target)}
        graph = self.global_graph(list(starts), [target])
        for edge in graph.adj[target].values():
            edge["weight"] *= ARRIVAL
        # A waypoint that says the target would end the route early, and unannounced.
        spoilers = [node for node in graph if target[:3] in node and mentions(node, target)]
        barred = {form for word in (*used, *starts) for form in forms(word)} | {*spoilers}
        costs = RouteCosts(
            self.graph,
            self.vector,
            self.steps.grade,
            self.steps.taught,
            target,
            haste,
            message,
            senses or {},
        )
        limit = max(1, min(turns_left, MAX_HOPS))
        search = Search(graph, costs, barred - {target}, limit, cache(self.link))
        if routes := search.routes(starts, count):
            offered = (
                route
                for start, cost in starts.items()
                for step in self.steps.offers.get(start, ())
                for route in search.routes({start: cost}, 1, step)
                if route.cost <= routes[0].cost + DETOUR
            )
            # Of two routes to one keyword, the taught one stays, unless the other is the best.
            by_keyword = {route.concepts[1]: route for route in (*routes, *offered, routes[0])}
            return Plan(tuple(sorted(by_keyword.values(), key=lambda route: route.cost)), graph)
        return Plan(search.opening(min(limit - 1, OPENING_HOPS), count), graph, fresh=True)

    def is_leap(self, subject: str, keyword: str) -> bool:
        """Whether a listener could not be expected to see the link."""
        likeness = self.vector(subject) @ self.vector(keyword)
        return not self.steps.grade(subject, keyword) and bool(likeness < LOOSE)

    def link(self, first: str, second: str) -> Triple:
        """The triple that a step between neighbours in G_global stands on."""
        return self.graph.link(first, second) or Triple(first, "SimilarTo", second, 0, BY_LIKENESS)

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
