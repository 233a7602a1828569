"""Editing one workspace's graph. Each change is checked whole, then stored whole."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import DamerauLevenshtein

from chatbot import crisis
from chatbot.graphs import Graphs
from chatbot.inputs import clean_message
from chatbot.storage.edits import BROWSER, Change, edit_limit
from kg.edited import EditedGraph
from kg.edits import (
    ADD,
    EXAMPLE,
    REMOVE,
    Changes,
    Edit,
    clean_name,
    clean_relation,
    clean_weight,
    key_of,
)
from kg.files import MEGABYTE, write_rows
from kg.graph import Graph
from kg.offensive import is_offensive, offensive_among
from kg.triple import Triple
from kg.triple_files import HEADER, read_triples
from kg.words import fold, mentions

NAME = re.compile(r"\w[\w .\-]{0,63}")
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

    def __str__(self) -> str:
        notes = (
            f" Left out {len(rows):,} {cause}: row {', '.join(map(str, rows[:NAMED_ROWS]))}"
            + (" and more." if len(rows) > NAMED_ROWS else ".")
            for cause, rows in self.left_out.items()
        )
        return (
            f"Imported {_count(self.triples, 'triple')} and {_count(self.concepts, 'new concept')}."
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
        if concept in graph:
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
        """Put another triple in the place of `old`, as one change."""
        removal, addition = self._removal(*old), self._addition(head, relation, tail, weight)
        self._commit(f"Changed {_said(removal)} to {_said(addition)}", [removal, addition])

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

    def undo(self) -> str:
        """Take back the last change, and any adaptation to it. Returns what that change was."""
        if not (last := self.history(1)):
            raise ValueError("There is nothing to undo.")
        self._store.delete(self.key, last[0].id)
        return last[0].summary

    def reset(self) -> None:
        """Delete every change and adaptation. This cannot be undone."""
        self._store.delete(self.key)

    def import_file(self, path: Path | str, *, progress: bool = False) -> Imported:
        """Add a table's triples as one change. If any row is bad, none is added."""
        path, graph, changes = Path(path), self.graph, self.changes
        size = MAX_BROWSER_BYTES if self.key.startswith(BROWSER) else MAX_BYTES
        rows = read_triples(path, graph, size, edit_limit(self.key))
        names = {fold(name) for edit in rows.values() for name in (edit.head, edit.tail)}
        relations = {Triple("", r, "").phrase: r for r in {e.relation for e in rows.values()}}
        unfit = offensive_among([*relations, *(name for name in names if name not in graph)], graph)
        unfit |= {
            name for name in (*relations, *names) if name not in graph and crisis.find_sign(name)
        }
        unfit |= {relations[phrase] for phrase in unfit & relations.keys()}
        kept: dict[object, Edit] = {}
        left_out: dict[str, list[int]] = {}
        for number, edit in rows.items():
            head, _, tail = key = edit.key
            if head == tail:
                left_out.setdefault("linking a concept to itself", []).append(number)
            elif not unfit.isdisjoint((head, edit.relation, tail)):
                left_out.setdefault("with an offensive word or one of self-harm", []).append(number)
            else:
                kept[key] = edit
        edits = [edit for edit in kept.values() if self._is_new(edit, changes)]
        summary = f"Imported {_count(len(edits), 'triple')} from {path.name[:80]}"
        concepts = self._commit(summary, edits, progress=progress) if edits else 0
        return Imported(len(kept), concepts, left_out)

    def export(self, kind: str = ".csv") -> bytes:
        """The added triples as a ".csv", ".tsv" or ".xlsx" file."""
        return write_rows([HEADER, *self.changes.triples()], kind)

    def _addition(self, head: str, relation: str, tail: str, weight: float | str | None) -> Edit:
        graph = self.graph
        typed = clean_name(head, graph, "head"), clean_name(tail, graph, "tail")
        names = [graph.spelled(name) for name in typed]
        edit = Edit(ADD, names[0], clean_relation(relation), names[1], clean_weight(weight))
        if fold(edit.head) == fold(edit.tail):
            raise ValueError("A triple must link two different concepts.")
        for text in (edit.head, Triple("", edit.relation, "").phrase, edit.tail):
            if crisis.find_sign(text):
                raise ValueError(crisis.HELP)
            if fold(text) not in graph and is_offensive(text):
                raise ValueError("That triple is offensive, and Segue will not learn it.")
        return edit

    def _removal(self, head: str, relation: str, tail: str) -> Edit:
        graph, ends = self.graph, (self.concept(head), self.concept(tail))
        edit = Edit(
            REMOVE, graph.spelled(ends[0]), clean_relation(relation), graph.spelled(ends[1])
        )
        if all(
            edit.key != key_of(t.head, t.relation, t.tail)
            for t in self._graphs.planner(self.key).between(*ends)
        ):
            raise ValueError(f"There is no triple {_said(edit)}.")
        return edit

    def _is_new(self, edit: Edit, changes: Changes) -> bool:
        standing = changes.added.get(edit.key) if changes.added else None
        return standing is None or standing.weight != edit.weight

    def _commit(self, summary: str, edits: Sequence[Edit], *, progress: bool = False) -> int:
        """Returns the number of new concepts."""
        self._store.check_room(self.key, len(edits))
        graph = self.graph
        names = {fold(name) for e in edits if e.action == ADD for name in (e.head, e.tail)}
        new = sorted(name for name in names if name not in graph)
        vectors = self._graphs.encoder.encode(new, progress=progress)
        self._store.add(self.key, summary, edits, dict(zip(new, vectors, strict=True)))
        return len(new)


def _said(edit: Edit) -> str:
    return f"{edit.head} {edit.relation} {edit.tail}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
