"""The graph that each workspace sees: the built one, the operator's changes, then its own."""

from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from chatbot.inputs import clean_concept
from chatbot.storage.database import DatabaseFile
from chatbot.storage.workspaces import EVERYONE, EditStore
from kg.edit.avoided import avoided_in
from kg.edit.changes import Changes
from kg.edit.overlay import EditedGraph
from kg.encoder import Encoder
from kg.graph import ABOUT, BUILT_IN, Graph
from kg.plan.planner import Planner
from kg.plan.search import Route
from kg.triple import IMPORTED, TAUGHT
from kg.words import same_word
from models.answers.reader import Reader
from models.classifier import Classifier
from models.context import Steering
from models.weights import CLASSIFIER, find_weights

TARGET_KINDS = ("animal", "food", "nature", "object", "plant")
KEPT = 24  # Workspaces whose graph is held ready. Each takes a few megabytes.


class Graphs:
    """Asks the database for the versions each time, so it sees what another process changed."""

    def __init__(self, home: Path, file: DatabaseFile, weights: Path | None = None) -> None:
        self._weights = weights
        self.store, self.encoder = EditStore(file), Encoder()
        self.built = Planner(load_graph(home), self.encoder)
        self._everyones = lru_cache(1)(self._edited)
        self._own = lru_cache(KEPT)(self._edited)

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(find_weights(self._weights, CLASSIFIER))

    @cached_property
    def reader(self) -> Reader:
        return Reader(self._weights)

    def steering(self, key: str = EVERYONE) -> Steering:
        return Steering(self.planner(key), self.encoder)

    def random_target(
        self, rng: np.random.Generator, *besides: str | None, key: str | None = None
    ) -> str:
        """Something concrete that everyone knows, and that the workspace `key` does not avoid."""
        avoided = avoided_in(self.planner(key or EVERYONE).graph)
        for target in rng.permutation(self._targets).tolist():
            is_free = target not in besides and not avoided.is_in(target)
            if is_free and self.classifier.subject(target) == "fine":
                return target
        raise ValueError("This bot avoids every target that it could suggest.")

    @cached_property
    def _targets(self) -> list[str]:
        graph = self.built.graph
        return [topic for topic in graph.topics() if graph.kind(topic) in TARGET_KINDS]

    def beneath(self, key: str) -> Planner:
        """What the changes under this key are laid over."""
        return self.built if key == EVERYONE else self.planner(EVERYONE)

    def planner(self, key: str) -> Planner:
        version = self.store.version(key)
        if not version:
            return self.beneath(key)
        return (self._everyones if key == EVERYONE else self._own)(self.beneath(key), key, version)

    def _edited(self, beneath: Planner, key: str, version: int) -> Planner:
        edits, meanings = self.store.read(key)
        origin = IMPORTED if key == EVERYONE else TAUGHT
        changes = Changes.of(edits, origin)
        # The graph beneath may have lost a concept since, by an undo or by being built anew.
        lost = [
            name for name in changes.names if name not in beneath.graph and name not in meanings
        ]
        meanings.update(zip(lost, self.encoder.encode(lost), strict=True))
        return beneath.edited(EditedGraph(beneath.graph, changes, meanings, origin))


def graph_folder(home: Path) -> Path:
    """Where `segue graph build` puts a graph, which then replaces the built-in one."""
    return home / "graph"


def load_graph(home: Path) -> Graph:
    return Graph.load(graph_folder(home) if (graph_folder(home) / ABOUT).exists() else BUILT_IN)


def find_route(planner: Planner, start: str, target: str) -> Route:
    avoided = avoided_in(planner.graph)
    start = avoided.check(clean_concept(start, planner.graph, "starting word"), "starting word")
    target = avoided.check(clean_concept(target, planner.graph))
    if same_word(start, target):
        return Route(tuple(dict.fromkeys([start, target])), (), 0.0)
    if (island := planner.island(target)) is not None and start not in island:
        raise ValueError(f"There is no route from {start}: {target} is cut off from the graph.")
    plan = planner.plan({start: 0.0}, target, used=avoided.barred)
    if plan.fresh:
        raise ValueError(f"The graph has no route from {start} to {target} within six hops.")
    return plan.routes[0]
