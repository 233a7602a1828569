"""Importing a table of edits as one change, and exporting the table that rebuilds a graph."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from chatbot.edit_log import EditLog
from chatbot.storage.workspaces import BROWSER, edit_limit
from kg.edit.changes import (
    ADD,
    REMOVE,
    SPELL,
    Changes,
    Edit,
    Key,
    key_of,
)
from kg.edit.import_export import mistakable, read_edits, write_edits
from kg.tables import MEGABYTE
from kg.words import WORD

MAX_BYTES = 200 * MEGABYTE
MAX_BROWSER_BYTES = 2 * MEGABYTE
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


class EditFiles(EditLog):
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


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
