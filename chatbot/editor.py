"""Editing one workspace's graph. Each change is checked whole, then stored whole."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import DamerauLevenshtein

from chatbot.graphs import Graphs
from chatbot.inputs import UNFIT, clean_message
from chatbot.storage.workspaces import BROWSER, Change, edit_limit
from kg.edit.changes import (
    ADD,
    EXAMPLE,
    REMOVE,
    SPELL,
    Changes,
    Edit,
    Key,
    clean_name,
    clean_relation,
    clean_weight,
    key_of,
)
from kg.edit.import_export import mistakable, read_edits, write_edits
from kg.edit.overlay import EditedGraph
from kg.graph import Graph
from kg.offensive import offensive_among
from kg.tables import MEGABYTE
from kg.triple import Triple
from kg.words import WORD, fold, mentions

NAME = re.compile(r"\w[\w .\-]{0,63}")
SIGN = re.compile("[+#&]")  # Nobody types "R&B" for "rib".
MAX_BYTES = 200 * MEGABYTE
MAX_BROWSER_BYTES = 2 * MEGABYTE
SUGGESTIONS = 3
NAMED_ROWS = 5


@dataclass(frozen=True)
class Imported:
    triples: int
    concepts: int
    """Those that are new."""
    left_out: dict[str, list[int]]
    """For each cause, the numbers of the rows that were well formed but are of no use."""
    removed: int = 0

    def __str__(self) -> str:
        notes = (
            f" Left out {len(rows):,} {cause}: row {', '.join(map(str, rows[:NAMED_ROWS]))}"
            + (" and more." if len(rows) > NAMED_ROWS else ".")
            for cause, rows in self.left_out.items()
        )
        return (
            f"Imported {_count(self.triples, 'triple')} and {_count(self.concepts, 'new concept')}."
            + f" Removed {_count(self.removed, 'triple')}." * bool(self.removed)
            + "".join(notes)
        )


def workspace_key(name: object) -> str:
    if not (isinstance(name, str) and NAME.fullmatch(name)):
        raise ValueError(
            "A workspace's name is 1 to 64 letters, digits, spaces, dots and hyphens, "
            "and begins with a letter or digit."
        )
    return name


class Editor:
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

    def concept(self, name: str) -> str:
        """The concept that a typed name stands for. It need not be in the graph."""
        return fold(clean_name(name, self.graph))

    def triples(self, concept: str) -> list[tuple[str, str, str]]:
        """(head, relation, tail) for each triple that touches the concept."""
        graph = self.graph
        found = graph.triples(self.concept(concept))
        return [
            *dict.fromkeys(
                (graph.spelled(t.head), t.relation, graph.spelled(t.tail)) for t in found
            )
        ]

    def suggestions(self, name: str) -> list[str]:
        """If the name is no concept: those that are one typo from it, the best known first."""
        graph, concept = self.graph, self.concept(name)
        if concept in graph or SIGN.search(concept):
            return []
        distance = DamerauLevenshtein.distance
        near = process.extract(concept, graph.concepts, scorer=distance, score_cutoff=1, limit=None)
        near.sort(
            key=lambda match: (-int(graph.traits.topic[match[2]]), -graph.traits.zipf[match[2]])
        )
        return [graph.spelled(match[0]) for match in near[:SUGGESTIONS]]

    def history(self, limit: int = -1) -> list[Change]:
        """The newest first."""
        return self._store.history(self.key, limit)

    @property
    def undone(self) -> Change | None:
        """The change that `redo` would bring back."""
        return self._store.undone(self.key)

    def add(self, head: str, relation: str, tail: str, weight: float | str | None = None) -> None:
        """Adding a triple again gives it the new weight."""
        edit = self._addition(head, relation, tail, weight)
        if self._is_new(edit, self.changes):
            self._commit(f"Added {_said(edit)}", [edit])

    def remove(self, head: str, relation: str, tail: str) -> None:
        edit = self._removal(head, relation, tail)
        self._commit(f"Removed {_said(edit)}", [edit])

    def change(
        self,
        old: Sequence[str],
        head: str,
        relation: str,
        tail: str,
        weight: float | str | None = None,
    ) -> None:
        """Put another triple in the place of `old`, as one change.

        A name that is typed anew with other capitals, hyphens, article or number changes in all
        its triples.
        """
        removal, addition = self._removal(*old), self._addition(head, relation, tail, weight)
        corrected = {
            concept: clean_name(typed, ())
            for before, typed in ((old[0], head), (old[2], tail))
            if typed != before and (concept := self.concept(before)) == self.concept(typed)
        }
        graph, beneath = self.graph, self._graphs.beneath(self.key).graph
        corrected = {
            concept: name
            for concept, name in corrected.items()
            if name != graph.spelled(concept)
            and (fold(name) == concept or (concept not in beneath and fold(name) not in graph))
        }
        edits = [] if self._is_same(removal, addition) else [removal, addition]
        if edits := self._renamed(edits, corrected):
            summary = f"Changed {_said(removal)} to {_said(_with_names(addition, corrected))}"
            self._commit(summary, edits)

    def unlink(self, first: str, second: str) -> None:
        """Remove every triple between two concepts, as one change."""
        first, second = self.concept(first), self.concept(second)
        if not (triples := self._graphs.planner(self.key).between(first, second)):
            raise ValueError(f"There is no link between {first} and {second}.")
        edits = [self._removal(triple.head, triple.relation, triple.tail) for triple in triples]
        self._commit(f"Removed the link between {edits[0].head} and {edits[0].tail}", edits)

    def add_example(self, line: str) -> None:
        """A message after which the bot should follow a taught triple. It must name one end."""
        line = clean_message(line)
        ends = (end for t in self.changes.added.values() for end in (t.head, t.tail))
        if not any(mentions(line, end) for end in ends):
            raise ValueError("An example line must name a concept of a triple that you added.")
        self._commit(f"Added the example: {line}", [Edit(EXAMPLE, line)])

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

    def import_file(self, path: Path | str, *, progress: bool = False) -> Imported:
        """Make a table's edits as one change. If any row is bad, none is made."""
        path, graph, changes = Path(path), self.graph, self.changes
        size = MAX_BROWSER_BYTES if self.key.startswith(BROWSER) else MAX_BYTES
        rows = read_edits(path, graph, size, edit_limit(self.key))
        unfit = self._unfit([edit for edit in rows.values() if edit.action == ADD])
        kept: dict[Key, Edit] = {}
        left_out: dict[str, list[int]] = {}
        for number, edit in rows.items():
            if cause := self._cause_to_leave_out(edit, unfit, changes, kept):
                left_out.setdefault(cause, []).append(number)
            else:
                kept[edit.key] = edit
        edits = [edit for edit in kept.values() if self._is_new(edit, changes)]
        edits.sort(key=lambda edit: edit.action == SPELL)  # Last, as the last spelling holds.
        added, removed = (sum(edit.action == kind for edit in edits) for kind in (ADD, REMOVE))
        summary = f"Imported {_count(added, 'triple')}"
        summary += f" and {_count(removed, 'removal')}" * bool(removed) + f" from {path.name[:80]}"
        concepts = self._commit(summary, edits, progress=progress) if edits else 0
        return Imported(sum(e.action == ADD for e in kept.values()), concepts, left_out, removed)

    def export(self, kind: str = ".csv") -> bytes:
        """A ".csv", ".tsv" or ".xlsx" file whose import makes the same graph."""
        graph, changes, beneath = self.graph, self.changes, self._graphs.beneath(self.key)
        removals = {
            key: Edit(REMOVE, graph.spelled(t.head), t.relation, graph.spelled(t.tail))
            for key in sorted(changes.removed - changes.added.keys())
            if changes.dropped.keys().isdisjoint(end for end in key[::2] if end not in graph)
            for t in beneath.between(key[0], key[2])
            if key_of(t.head, t.relation, t.tail) == key
        }
        additions = (Edit(ADD, *triple) for triple in changes.triples())
        names = [name for concept, name in changes.respelled.items() if concept in beneath.graph]
        names += mistakable((n for c, n in changes.names.items() if c not in beneath.graph), graph)
        return write_edits([*(Edit(SPELL, n) for n in names), *additions, *removals.values()], kind)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Surrounds each change to the history, so that a subclass can follow it up."""
        yield

    def _cause_to_leave_out(
        self, edit: Edit, unfit: set[str], changes: Changes, earlier: Container[Key]
    ) -> str | None:
        head, _, tail = key = edit.key
        if edit.action == SPELL:
            return None
        if edit.action == REMOVE:
            is_known = key in changes.removed or key in earlier or self._standing(edit)
            return None if is_known else "removing a triple that is not in the graph"
        if head == tail:
            return "linking a concept to itself"
        if not unfit.isdisjoint((head, edit.relation, tail)):
            return "with an offensive word or one of self-harm"
        if not (WORD.search(head) and WORD.search(tail)):
            return "with a name that has no letter or digit"
        return None

    def _renamed(self, edits: list[Edit], names: Mapping[str, str]) -> list[Edit]:
        """The edits, and those that give these concepts their new names."""
        moved = {concept for concept, name in names.items() if fold(name) != concept}
        edited = {edit.key for edit in edits}
        others = [
            Edit(action, *triple)
            for triple in (self.changes.triples() if moved else ())
            for action in (REMOVE, ADD)
            if moved & {fold(triple[0]), fold(triple[2])} and Edit(ADD, *triple).key not in edited
        ]
        return [
            *(_with_names(e, names) if e.action == ADD else e for e in [*others, *edits]),
            *(Edit(SPELL, name) for concept, name in names.items() if concept not in moved),
        ]

    def _addition(self, head: str, relation: str, tail: str, weight: float | str | None) -> Edit:
        graph = self.graph
        typed = clean_name(head, graph, "head"), clean_name(tail, graph, "tail")
        names = [graph.spelled(name) for name in typed]
        edit = Edit(ADD, names[0], clean_relation(relation), names[1], clean_weight(weight))
        if fold(edit.head) == fold(edit.tail):
            raise ValueError("A triple must link two different concepts.")
        if not all(map(WORD.search, names)):
            raise ValueError("A name needs a letter or a digit, or it could not be said.")
        if self._unfit([edit]):
            raise ValueError(UNFIT.format("triple"))
        return edit

    def _unfit(self, additions: Sequence[Edit]) -> set[str]:
        """The relations and folded names that the bot will not learn."""
        graph = self.graph
        names = {fold(name) for edit in additions for name in (edit.head, edit.tail)}
        relations = {Triple("", r, "").phrase: r for r in {edit.relation for edit in additions}}
        new = [text for text in (*relations, *names) if text not in graph]
        unfit = offensive_among(new, graph) | self._graphs.classifier.self_harm_among(new)
        return unfit | {relations[phrase] for phrase in unfit & relations.keys()}

    def _removal(self, head: str, relation: str, tail: str) -> Edit:
        graph, ends = self.graph, (self.concept(head), self.concept(tail))
        edit = Edit(
            REMOVE, graph.spelled(ends[0]), clean_relation(relation), graph.spelled(ends[1])
        )
        if not self._standing(edit):
            raise ValueError(f"There is no triple {_said(edit)}.")
        return edit

    def _standing(self, edit: Edit) -> list[Triple]:
        """The graph's triples that are the edit's fact: one from each source that has it."""
        between = self._graphs.planner(self.key).between(fold(edit.head), fold(edit.tail))
        return [t for t in between if key_of(t.head, t.relation, t.tail) == edit.key]

    def _is_same(self, removal: Edit, addition: Edit) -> bool:
        own = self.changes.added.get(removal.key)
        return addition.key == removal.key and any(
            (t.relation, t.weight) == (addition.relation, addition.weight)
            for t in ([own] if own else self._standing(removal))
        )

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


def _with_names(edit: Edit, names: Mapping[str, str]) -> Edit:
    head, tail = (names.get(fold(name), name) for name in (edit.head, edit.tail))
    return replace(edit, head=head, tail=tail)


def _said(edit: Edit) -> str:
    return f"{edit.head} {edit.relation} {edit.tail}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
