"""The keywords on offer, and what the model sees of them: G_global, G_target and the context.

No concept appears by name or number, only by its vector, its traits and its links.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import networkx as nx
import numpy as np

from kg.encoder import WIDTH, unit
from kg.graph import NOT_NOUNS
from kg.plan.planner import Planner
from kg.plan.search import Route
from kg.words import forms
from models.context import Context, Steering
from models.keyword.step_features import STEP_FEATURES, Step, step_features

LINES = 3
TARGET_NEIGHBOURS = 16
MARKS = 5
EXTRAS = 16  # Features that depend on how the candidates were found.
FEATURES = EXTRAS + 22 + STEP_FEATURES
PLANNED = 8  # Routes offered, each with another keyword.
NEARBY = (16, 5)  # Neighbours taken on the first hop and on the second, when there is no plan.


@dataclass(frozen=True)
class Situation:
    keywords: tuple[str, ...]
    vectors: np.ndarray  # (nodes, width): G_global's nodes, then G_target's.
    marks: np.ndarray  # (nodes, MARKS). The first is the node's share of the walk's start.
    edges: np.ndarray  # (3, links): head, link code and tail, in both directions.
    global_nodes: int
    lines: np.ndarray  # (LINES, 384), with zeros before the first.
    paths: np.ndarray  # (candidates, 4): source, keyword, next concept, and last before the target.
    features: np.ndarray  # (candidates, FEATURES). The last are of the step alone, or zeros.
    questions: np.ndarray  # (candidates, 384): what each would be asked with, or zeros.
    routes: tuple[Route, ...] = ()
    """One for each keyword."""
    fresh: bool = False
    """As in `Plan`: each route begins with its keyword."""

    @property
    def steps(self) -> list[Step]:
        pairs = zip(self.routes, self.keywords, strict=True)
        return [(None if self.fresh else route.concepts[0], word) for route, word in pairs]


def situate(
    planner: Planner,
    graph: nx.Graph,
    *,
    sources: Mapping[str, float],
    targets: Sequence[str],
    lines: Sequence[np.ndarray],
    message: np.ndarray,
    paths: Sequence[Sequence[str]],
    extras: np.ndarray,
) -> Situation:
    """`lines` are the encoder's vectors, and `extras` is (candidates, up to EXTRAS)."""
    around = planner.around(targets, [TARGET_NEIGHBOURS])
    names = [*graph, *around]
    known, traits = planner.graph.index, planner.graph.traits
    ids = np.array([known.get(name, -1) for name in names])
    vectors = planner.graph.matrix[ids.clip(0)]
    for node in np.flatnonzero(ids < 0):
        vectors[node] = planner.vector(names[node])

    def trait(column: np.ndarray) -> np.ndarray:
        return np.where(ids < 0, 0, column[ids.clip(0)])

    toll, topic, clarity = trait(planner.steps.toll), trait(traits.topic), trait(traits.clarity)
    zipf = trait(traits.zipf) - 4
    number = {name: node for node, name in enumerate(graph)}
    aside, start = np.zeros((2, len(names)))
    for source in sources.keys() & number.keys():
        aside[number[source]], start[number[source]] = sources[source], np.exp(-sources[source])
    is_target = np.array([name in targets for name in names])
    goal = unit(np.sum([planner.vector(target) for target in targets], axis=0))
    to_goal, to_message = vectors @ goal, vectors @ message

    nodes = np.array([[number[name] for name in path] for path in paths])
    source, keyword, after, last = nodes.T

    def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.vecdot(vectors[first], vectors[second])

    cosines = [
        *(likeness(source, keyword), likeness(keyword, after), likeness(source, after)),
        *(
            to_message[source],
            to_message[keyword],
            to_goal[source],
            to_goal[keyword],
            to_goal[last],
        ),
    ]
    of_keyword = [toll, topic == 1, topic == 2, zipf, clarity, is_target, start > 0]
    columns = [
        *(3 * cosine - 1 for cosine in cosines),
        *(column[keyword] for column in of_keyword),
        np.isin(traits.kind[ids.clip(0)[keyword]], NOT_NOUNS),
        *(column[source] for column in (aside, toll, clarity, zipf)),
        *(column[last] for column in (toll, zipf)),
    ]
    padded = np.pad(extras, [(0, 0), (0, EXTRAS - extras.shape[1])])
    marks = [start / max(start.sum(), 1e-9), is_target, toll, 3 * to_goal, 3 * to_message]
    return Situation(
        keywords=tuple(path[1] for path in paths),
        vectors=vectors.astype(np.float16),
        marks=np.stack(marks, axis=1).astype(np.float16),
        edges=np.hstack([_edges(graph, 0), _edges(around, len(graph))]),
        global_nodes=len(graph),
        lines=np.array([*[np.zeros(WIDTH)] * LINES, *lines][-LINES:], np.float16),
        paths=nodes,
        questions=np.zeros((len(paths), WIDTH), np.float16),
        features=np.column_stack([padded, *columns, np.zeros((len(paths), STEP_FEATURES))]).astype(
            np.float32
        ),
    )


def _edges(graph: nx.Graph, first: int) -> np.ndarray:
    number = {name: node for node, name in enumerate(graph, first)}
    links = [
        (number[head], edge["code"] ^ (edge["start"] != head), number[tail])
        for head, others in graph.adjacency()
        for tail, edge in others.items()
    ]
    return np.array(links, np.int32).reshape(-1, 3).T


def planned(steering: Steering, context: Context) -> Situation:
    """The cheapest route comes first."""
    plan = steering.plan(context, PLANNED)
    at = 0 if plan.fresh else 1
    paths, extras = [], []
    for route in plan.routes:
        way = route.concepts
        paths.append((way[0], way[at], way[min(at + 1, len(way) - 1)], way[max(0, len(way) - 2)]))
        links = [plan.graph.edges[pair]["weight"] for pair in pairwise(way)] or [0.0]
        tolls = [plan.graph.nodes[concept]["toll"] for concept in way[at:]]
        hops = len(way) - at
        grades = [steering.planner.steps.grade(*pair) for pair in pairwise(way[at:])]
        extras.append(
            [
                min(route.cost - plan.routes[0].cost, 4),  # First: the model starts from it.
                *(1, plan.fresh, hops - 3, hops * context.turns_gone / 4),
                *(links[0] - 1, links[-1] / 2 - 1, max(links[:-1], default=1) - 1),
                *(max(tolls), sum(tolls) / 2, _is_own(context, way[0])),
                *(0, grades.count(0), grades.count(1), grades[-1:] == [0], max(0, hops - 4)),
            ]
        )
    situation = _situate(steering, context, plan.graph, paths, extras)
    situation = replace(situation, routes=plan.routes, fresh=plan.fresh)
    features, questions = step_features(steering, context, situation.steps)
    situation.features[:, -STEP_FEATURES:] = features
    return replace(situation, questions=questions)


def nearby(steering: Steering, context: Context) -> Situation | None:
    """The paper's candidates without its plan. None if nothing said has a neighbour."""
    sources = list(context.sources)
    graph = steering.planner.around(sources, NEARBY)
    barred = {form for word in (*context.used, *sources) for form in forms(word)}
    costs, ways = nx.multi_source_dijkstra(graph, sources) if sources else ({}, {})
    keywords = tuple(concept for concept in ways if concept not in barred)
    if not keywords:
        return None
    paths = [(ways[word][0], word, word, ways[word][-2]) for word in keywords]
    extras = [[*[0] * 10, _is_own(context, ways[word][0]), costs[word] - 2] for word in keywords]
    routes = tuple(Route(tuple(ways[word]), (), costs[word]) for word in keywords)
    return replace(_situate(steering, context, graph, paths, extras), routes=routes)


def _is_own(context: Context, source: str) -> bool:
    """Whether the source is the bot's own keyword, and not in what it is answering."""
    return all(subject.concept != source for subject in context.subjects)


def _situate(
    steering: Steering,
    context: Context,
    graph: nx.Graph,
    paths: Sequence[Sequence[str]],
    extras: Sequence[Sequence[float]],
) -> Situation:
    return situate(
        steering.planner,
        graph,
        sources=context.sources,
        targets=[context.target],
        lines=[steering.encode(line.text) for line in context.lines[-LINES:]],
        message=context.message,
        paths=paths,
        extras=np.array(extras, np.float32),
    )
