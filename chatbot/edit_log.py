"""A workspace's history of edits. Each change is checked whole, then stored whole."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from chatbot.graphs import Graphs
from chatbot.storage.workspaces import Change, edit_limit
from kg.edit.avoided import check_breadth
from kg.edit.changes import (
    ADD,
    ASK,
    AVOID,
    NOTE,
    REMOVE,
    SPELL,
    Changes,
    Edit,
    key_of,
)
from kg.edit.overlay import EditedGraph
from kg.graph import Graph
from kg.offensive import is_offensive, offensive_among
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

    @property
    def notes(self) -> dict[str, str]:
        """Its own, by concept. One whose concept the graph beneath has lost is not among them."""
        graph = self.graph
        return {concept: text for concept, text in self.changes.notes.items() if concept in graph}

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
        planner, ends = self._graphs.planner(self.key), (fold(edit.head), fold(edit.tail))
        between = [*planner.between(*ends), *planner.graph.relabelled(*ends)]
        return [t for t in between if key_of(t.head, t.relation, t.tail) == edit.key]

    def _is_new(self, edit: Edit, changes: Changes) -> bool:
        if edit.action == SPELL:
            graph, concept = self.graph, fold(edit.head)
            return concept in graph and graph.spelled(concept) != edit.head
        if edit.action == NOTE:
            return changes.notes.get(fold(edit.head), "") != edit.tail
        if edit.action == ASK:
            return changes.questions.get(edit.head, "") != edit.relation
        if edit.action == AVOID:
            return fold(edit.head) not in changes.avoided
        if edit.action == REMOVE:
            return bool(self._standing(edit))
        standing = changes.added.get(edit.key) if changes.added else None
        return standing is None or standing.weight != edit.weight

    def _is_harmful(self, text: str) -> bool:
        """Of a note or a question."""
        return is_offensive(text) or self._graphs.classifier.is_harmful(text)

    def _stranded(self, edits: Sequence[Edit]) -> list[Edit]:
        """Removals of the notes and questions that would be left with no concept or relation."""
        changes, beneath = self.changes, self._graphs.beneath(self.key).graph
        if not (changes.notes or changes.questions) or all(e.action != REMOVE for e in edits):
            return []
        after = changes.after(edits)
        gone = [c for c in after.notes if c not in after.names and c not in beneath]
        relations = after.relations
        return [
            *(Edit(NOTE, concept) for concept in gone),
            *(
                Edit(ASK, q)
                for q, asked in after.questions.items()
                if asked.lower() not in relations
            ),
        ]

    def _check_limit(self, edits: Sequence[Edit]) -> None:
        """Only what stands counts, so a full workspace can still be corrected and cleared."""
        changes, limit = self.changes, edit_limit(self.key)
        if changes.size + len(edits) <= limit:
            return
        if (size := changes.after(edits).size) > max(limit, changes.size):
            raise ValueError(
                f"That would make {size:,} edits, and the limit is {limit:,}. "
                "Remove some of your triples first."
            )

    def _commit(self, summary: str, edits: Sequence[Edit], *, progress: bool = False) -> int:
        """Returns the number of new concepts."""
        if stranded := self._stranded(edits):
            summary += f", which took {notes_and_questions(stranded)} with it"
            edits = [*edits, *stranded]
        self._check_limit(edits)
        self._store.check_room(self.key, edits)
        graph = self.graph
        if subjects := [fold(edit.head) for edit in edits if edit.action == AVOID]:
            check_breadth(graph, subjects)
        names = {fold(name) for e in edits if e.action == ADD for name in (e.head, e.tail)}
        new = sorted(name for name in names if name not in graph)
        vectors = self._graphs.encoder.encode(new, progress=progress)
        with self._changing():
            self._store.add(self.key, summary, edits, dict(zip(new, vectors, strict=True)))
        return len(new)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def notes_and_questions(edits: Sequence[Edit]) -> str:
    """Such as "1 note and 3 questions". It is empty if there are none."""
    actions = Counter(edit.action for edit in edits)
    kinds = ((NOTE, "note"), (ASK, "question"))
    parts = [counted(actions[kind], noun) for kind, noun in kinds if actions[kind]]
    parts += [f"{counted(actions[AVOID], 'subject')} to avoid"] * bool(actions[AVOID])
    return " and ".join(parts)
