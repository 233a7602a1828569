"""A workspace's history of edits. Each change is checked whole, then stored whole."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from chatbot.graphs import Graphs
from chatbot.storage.workspaces import Change, edit_limit
from kg.edit.changes import (
    ADD,
    EXAMPLE,
    REMOVE,
    SPELL,
    Changes,
    Edit,
    key_of,
)
from kg.edit.overlay import EditedGraph
from kg.graph import Graph
from kg.offensive import offensive_among
from kg.triple import Triple
from kg.words import fold


class EditLog:
    def __init__(self, graphs: Graphs, key: str) -> None:
        self._graphs, self._store, self.key = graphs, graphs.store, key

    @property
    def graph(self) -> Graph:
        return self._graphs.planner(self.key).graph

    @property
    def changes(self) -> Changes:
        graph = self.graph
        is_own = graph is not self._graphs.beneath(self.key).graph
        return graph.changes if is_own and isinstance(graph, EditedGraph) else Changes()

    def history(self, limit: int = -1) -> list[Change]:
        """The newest first."""
        return self._store.history(self.key, limit)

    @property
    def undone(self) -> Change | None:
        """The change that `redo` would bring back."""
        return self._store.undone(self.key)

    def undo(self, seen: int | None = None) -> str:
        """Take back the last change, and say what it was. `seen` is the id that it must have."""
        with self._changing():
            return self._store.undo(self.key, seen).summary

    def redo(self, seen: int | None = None) -> str:
        """Bring back the change that was undone last, unless an edit has been made since."""
        with self._changing():
            return self._store.redo(self.key, seen).summary

    def reset(self, seen: int | None = None) -> None:
        """Delete every change and adaptation for good. `seen` is the last change's id, or 0."""
        self._store.delete(self.key, seen)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Surrounds each change to the history, so that a subclass can follow it up."""
        yield

    def _unfit(self, additions: Sequence[Edit]) -> set[str]:
        """The relations and folded names that the bot will not learn."""
        graph = self.graph
        names = {fold(name) for edit in additions for name in (edit.head, edit.tail)}
        relations = {Triple("", r, "").phrase: r for r in {edit.relation for edit in additions}}
        new = [text for text in (*relations, *names) if text not in graph]
        unfit = offensive_among(new, graph) | self._graphs.classifier.self_harm_among(new)
        return unfit | {relations[phrase] for phrase in unfit & relations.keys()}

    def _standing(self, edit: Edit) -> list[Triple]:
        """The graph's triples that are the edit's fact: one from each source that has it."""
        between = self._graphs.planner(self.key).between(fold(edit.head), fold(edit.tail))
        return [t for t in between if key_of(t.head, t.relation, t.tail) == edit.key]

    def _is_new(self, edit: Edit, changes: Changes) -> bool:
        if edit.action == SPELL:
            graph, concept = self.graph, fold(edit.head)
            return concept in graph and graph.spelled(concept) != edit.head
        if edit.action == REMOVE:
            return bool(self._standing(edit))
        standing = changes.added.get(edit.key) if changes.added else None
        return standing is None or standing.weight != edit.weight

    def _check_limit(self, edits: Sequence[Edit]) -> None:
        """Only what stands counts, so a full workspace can still be corrected and cleared."""
        changes, limit = self.changes, edit_limit(self.key)
        held = len(changes.added) + len(changes.examples)
        if held + len(edits) <= limit:
            return
        stands = {edit.key: edit.action == ADD for edit in edits if edit.action in (ADD, REMOVE)}
        more = sum(will - (key in changes.added) for key, will in stands.items())
        more += sum(edit.action == EXAMPLE for edit in edits)
        if more > 0 and held + more > limit:
            raise ValueError(
                f"That would make {held + more:,} edits, and the limit is {limit:,}. "
                "Remove some of your triples first."
            )

    def _commit(self, summary: str, edits: Sequence[Edit], *, progress: bool = False) -> int:
        """Returns the number of new concepts."""
        self._check_limit(edits)
        self._store.check_room(self.key, edits)
        graph = self.graph
        names = {fold(name) for e in edits if e.action == ADD for name in (e.head, e.tail)}
        new = sorted(name for name in names if name not in graph)
        vectors = self._graphs.encoder.encode(new, progress=progress)
        with self._changing():
            self._store.add(self.key, summary, edits, dict(zip(new, vectors, strict=True)))
        return len(new)
