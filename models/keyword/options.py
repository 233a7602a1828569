"""The keywords among which the model chooses: those on planned routes, or those within two hops."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np

from kg.planner import Route
from kg.words import forms
from models.keyword.situation import LINES, Situation, situate
from models.steering import Outlook, Steering

PLANNED = 8  # Routes offered, each with another keyword.
NEARBY = (16, 5)  # Neighbours taken on the first hop and on the second, when there is no plan.


@dataclass(frozen=True)
class Options:
    keywords: tuple[str, ...]
    routes: tuple[Route, ...]
    """One for each keyword."""
    situation: Situation
    fresh: bool = False
    """As in `Plan`: each route begins with its keyword."""


def planned(steering: Steering, outlook: Outlook) -> Options:
    """The cheapest route comes first."""
    plan = steering.plan(outlook, PLANNED)
    at = 0 if plan.fresh else 1
    paths, extras = [], []
    for route in plan.routes:
        way = route.concepts
        paths.append((way[0], way[at], way[min(at + 1, len(way) - 1)], way[max(0, len(way) - 2)]))
        links = [plan.graph.edges[pair]["weight"] for pair in pairwise(way)] or [0.0]
        tolls = [plan.graph.nodes[concept]["toll"] for concept in way[at:]]
        hops = len(way) - at
        extras.append(
            [
                min(route.cost - plan.routes[0].cost, 4),  # First: the model starts from it.
                *(1, plan.fresh, hops - 3, hops * outlook.turns_gone / 4),
                *(links[0] - 1, links[-1] / 2 - 1, max(links[:-1], default=1) - 1),
                *(max(tolls), sum(tolls) / 2, _is_own(outlook, way[0])),
            ]
        )
    situation = _situate(steering, outlook, plan.graph, paths, extras)
    return Options(tuple(path[1] for path in paths), plan.routes, situation, plan.fresh)


def nearby(steering: Steering, outlook: Outlook) -> Options | None:
    """The paper's candidates without its plan. None if nothing said has a neighbour."""
    sources = list(outlook.sources)
    graph = steering.planner.around(sources, NEARBY)
    barred = {form for word in (*outlook.used, *sources) for form in forms(word)}
    costs, ways = nx.multi_source_dijkstra(graph, sources) if sources else ({}, {})
    keywords = tuple(concept for concept in ways if concept not in barred)
    if not keywords:
        return None
    paths = [(ways[word][0], word, word, ways[word][-2]) for word in keywords]
    extras = [[*[0] * 10, _is_own(outlook, ways[word][0]), costs[word] - 2] for word in keywords]
    routes = tuple(Route(tuple(ways[word]), (), costs[word]) for word in keywords)
    return Options(keywords, routes, _situate(steering, outlook, graph, paths, extras))


def _is_own(outlook: Outlook, source: str) -> bool:
    """Whether the source is the bot's own keyword, and not in what it is answering."""
    return all(subject.concept != source for subject in outlook.heard.subjects)


def _situate(
    steering: Steering,
    outlook: Outlook,
    graph: nx.Graph,
    paths: Sequence[Sequence[str]],
    extras: Sequence[Sequence[float]],
) -> Situation:
    return situate(
        steering.planner,
        graph,
        sources=outlook.sources,
        targets=[outlook.target],
        lines=[steering.encode(line.text) for line in outlook.lines[-LINES:]],
        message=outlook.message,
        paths=paths,
        extras=np.array(extras, np.float32),
    )
