"""The graph that each workspace sees: the built one, the operator's changes, then its own."""

from functools import cached_property, lru_cache
from pathlib import Path

from chatbot.routes import load_graph
from chatbot.storage.edits import EVERYONE, EditStore
from chatbot.storage.file import DatabaseFile
from kg.edited import EditedGraph
from kg.edits import Changes
from kg.encoder import Encoder
from kg.planner import Planner
from kg.triple import IMPORTED, TAUGHT
from models.classifier import Classifier
from models.storage import CLASSIFIER, find_weights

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
