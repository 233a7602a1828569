"""Importing a table of edits as one change, and exporting the table that rebuilds a graph."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from chatbot.edit_log import EditLog, counted, notes_and_questions
from chatbot.storage.workspaces import BROWSER, edit_limit
from kg.edit.changes import (
    ADD,
    ASK,
    AVOID,
    EXAMPLE,
    NOTE,
    REMOVE,
    SPELL,
    Changes,
    Edit,
    Key,
    key_of,
)
from kg.edit.import_export import mistakable, read_edits, write_edits
from kg.tables import MEGABYTE
from kg.words import WORD, fold

MAX_BYTES = 200 * MEGABYTE
MAX_BROWSER_BYTES = 2 * MEGABYTE
NAMED_ROWS = 5
TEXTS = (NOTE, ASK, AVOID, EXAMPLE)  # The edits that are no triple.


@dataclass(frozen=True)
class Imported:
    triples: int
    concepts: int
    """Those that are new."""
    left_out: dict[str, list[int]]
    """For each cause, the numbers of the rows that were well formed but are of no use."""
    removed: int = 0
    texts: str = ""
    """How many notes, questions and subjects to avoid there were, in words."""

    def __str__(self) -> str:
        notes = (
            f" Left out {len(rows):,} {cause}: row {', '.join(map(str, rows[:NAMED_ROWS]))}"
            + (" and more." if len(rows) > NAMED_ROWS else ".")
            for cause, rows in self.left_out.items()
        )
        return (
            f"Imported {counted(self.triples, 'triple')} and "
            f"{counted(self.concepts, 'new concept')}."
            + f" Removed {counted(self.removed, 'triple')}." * bool(self.removed)
            + f" Kept {self.texts}." * bool(self.texts)
            + "".join(notes)
        )


class EditFiles(EditLog):
    def import_file(self, path: Path | str, *, progress: bool = False) -> Imported:
        """Make a table's edits as one change. If any row is bad, none is made."""
        path = Path(path)
        rows = read_edits(path, self.graph, self.file_limit, edit_limit(self.key))
        return self.import_edits(rows, path.name, progress=progress)

    @property
    def file_limit(self) -> int:
        """In bytes."""
        return MAX_BROWSER_BYTES if self.key.startswith(BROWSER) else MAX_BYTES

    def import_edits(
        self,
        numbered: Mapping[int, Edit],
        file: str,
        *,
        progress: bool = False,
        check: Callable[[Sequence[Edit]], object] = lambda edits: None,
    ) -> Imported:
        """`check` is given the edits that are about to be made, and stops them by raising."""
        changes = self.changes
        rows = {number: edit for number, edit in numbered.items() if edit.action not in TEXTS}
        prose = {number: edit for number, edit in numbered.items() if edit.action in TEXTS}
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
        texts = self._fit_texts(prose, edits, left_out) if prose else []
        edits += [edit for edit in texts if self._is_new(edit, changes)]
        added, removed = (sum(edit.action == kind for edit in edits) for kind in (ADD, REMOVE))
        summary = f"Imported {counted(added, 'triple')}"
        summary += f" and {counted(removed, 'removal')}" * bool(removed)
        summary += f" with {notes_and_questions(texts)}" * bool(notes_and_questions(texts))
        summary += f" from {file[:80]}"
        check(edits)
        concepts = self._commit(summary, edits, progress=progress) if edits else 0
        triples = sum(edit.action == ADD for edit in kept.values())
        return Imported(triples, concepts, left_out, removed, notes_and_questions(texts))

    def export(self, kind: str = ".csv") -> bytes:
        """A ".csv", ".tsv" or ".xlsx" file whose import makes the same graph."""
        return write_edits(self.standing_edits(), kind)

    def standing_edits(self) -> list[Edit]:
        """The fewest that make the same graph."""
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
        edits = [*(Edit(SPELL, name) for name in names), *additions, *removals.values()]
        edits += (Edit(NOTE, graph.spelled(c), tail=text) for c, text in self.notes.items())
        edits += (Edit(ASK, *asked) for asked in changes.questions.items())
        return [*edits, *(Edit(AVOID, name) for name in changes.avoided.values())]

    def _fit_texts(
        self, rows: Mapping[int, Edit], others: Sequence[Edit], left_out: dict[str, list[int]]
    ) -> list[Edit]:
        """The notes and questions that fit after the `others`. The rest join `left_out`."""
        after, beneath = self.changes.after(others), self._graphs.beneath(self.key).graph
        relations, asked = after.relations, {fold(text): text for text in after.questions}
        kept: dict[tuple[str, str], Edit] = {}
        for number, edit in rows.items():
            head, relation = fold(edit.head), relations.get(edit.relation.lower(), "")
            if edit.action in (AVOID, EXAMPLE):  # The bot never says these, so any text is fit.
                kept[edit.action, edit.head if edit.action == EXAMPLE else head] = edit
                continue
            if edit.action == NOTE and head not in after.names and head not in beneath:
                cause = "with a note on a concept that is not in the graph"
            elif edit.action == ASK and not relation:
                cause = "asking for a relation that none of your triples has"
            elif self._is_harmful(edit.tail or edit.head):
                cause = "with offensive or harmful text"
            else:
                question = Edit(ASK, asked.get(head, edit.head), relation)
                kept[edit.action, head] = question if edit.action == ASK else edit
                continue
            left_out.setdefault(cause, []).append(number)
        return list(kept.values())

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
