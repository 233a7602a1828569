"""Workspaces in SQLite: a history of changes, each written whole, and the adaptations to them.

An undone change is kept for redo, until the next change or a reset deletes it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from sqlite_utils import Database

from chatbot.storage.database import DatabaseFile
from kg.edit.changes import Edit

EVERYONE = ""  # The key of the operator's changes, which lie under every workspace.
BROWSER = "browser:"  # Opens the key of a browser's workspace. No typed name can hold a colon.
MAX_EDITS = 1_000_000
MAX_BROWSER_EDITS = 2_000
HISTORY = 5  # Times the limit on edits: the room for those that were since changed or removed.
MAX_WORKSPACES = 10_000
KEPT_ADAPTATIONS = 5  # For undo.
OWN = "change in (select id from changes where workspace = ? and not undone)"


class StaleError(ValueError):
    def __init__(self) -> None:
        super().__init__("The graph was edited elsewhere meanwhile, so nothing was done.")


@dataclass(frozen=True)
class Change:
    """What one undo takes back."""

    id: int
    created: str
    summary: str


@dataclass(frozen=True)
class StoredAdaptation:
    change: int
    model: str
    """The id of the weights that `shifts` are added to."""
    shifts: bytes
    report: str


def edit_limit(key: str) -> int:
    return MAX_BROWSER_EDITS if key.startswith(BROWSER) else MAX_EDITS


class EditStore:
    def __init__(self, file: DatabaseFile) -> None:
        self._file = file

    def version(self, key: str) -> int:
        """The id of the last change, or 0."""
        return sum(change.id for change in self.history(key, 1))

    def history(self, key: str, limit: int = -1) -> list[Change]:
        """The newest first."""
        with self._file.transaction() as db:
            return _changes(db, key, limit)

    def undone(self, key: str) -> Change | None:
        """The change that a redo would bring back."""
        with self._file.transaction() as db:
            return next(iter(_changes(db, key, 1, undone=True)), None)

    def read(self, key: str) -> tuple[list[Edit], dict[str, np.ndarray]]:
        """The edits in order, and the encoder's vector of each name that was new."""
        with self._file.transaction() as db:
            edits = db.execute(
                f"select action, head, relation, tail, weight from edits where {OWN} "
                "order by change, rowid",
                [key],
            ).fetchall()
            rows = db.execute(f"select concept, vector from meanings where {OWN}", [key]).fetchall()
        return [Edit(*row) for row in edits], {c: np.frombuffer(v, "<f2") for c, v in rows}

    def check_room(self, key: str, edits: Sequence[Edit]) -> None:
        with self._file.transaction() as db:
            _check_room(db, key, edits)

    def add(
        self, key: str, summary: str, edits: Sequence[Edit], meanings: Mapping[str, np.ndarray]
    ) -> None:
        with self._file.transaction(write=True) as db:
            _check_room(db, key, edits)
            dropped = db.execute(
                "delete from changes where workspace = ? and undone", [key]
            ).rowcount
            values = [key, datetime.now(UTC).isoformat(), summary]
            id = db.execute("insert into changes values (null, ?, ?, ?, 0)", values).lastrowid
            db.conn.executemany(
                "insert into edits values (?, ?, ?, ?, ?, ?)",
                ((id, e.action, e.head, e.relation, e.tail, e.weight) for e in edits),
            )
            db.conn.executemany(
                "insert into meanings values (?, ?, ?)",
                ((id, name, vector.astype("<f2").tobytes()) for name, vector in meanings.items()),
            )
        if dropped:
            self._file.wipe()

    def undo(self, key: str, seen: int | None = None) -> Change:
        """`seen` is the id of the change that is meant. If another is next, nothing is undone."""
        return self._flip(key, seen, undone=False)

    def redo(self, key: str, seen: int | None = None) -> Change:
        return self._flip(key, seen, undone=True)

    def delete(self, key: str, seen: int | None = None) -> None:
        """Every change, with what was adapted to them. `seen` is the version that is meant."""
        with self._file.transaction(write=True) as db:
            if seen not in (None, sum(change.id for change in _changes(db, key, 1))):
                raise StaleError
            db.execute("delete from changes where workspace = ?", [key])
        self._file.wipe()

    def add_adaptation(self, key: str, change: int, model: str, shifts: bytes, report: str) -> None:
        with self._file.transaction(write=True) as db:
            if not db.table("changes").count_where(
                "id = ? and workspace = ? and not undone", [change, key]
            ):
                raise ValueError("The edits were undone while the bot adapted to them.")
            db.execute(
                "replace into adaptations values (?, ?, ?, ?)", [change, model, shifts, report]
            )
            older = f"select change from adaptations where {OWN} order by change desc limit -1"
            db.execute(
                f"delete from adaptations where change in ({older} offset ?)",
                [key, KEPT_ADAPTATIONS],
            )

    def adaptation(self, key: str) -> StoredAdaptation | None:
        query = f"select * from adaptations where {OWN} order by change desc limit 1"
        with self._file.transaction() as db:
            row = db.execute(query, [key]).fetchone()
        return StoredAdaptation(*row) if row else None

    def renew_adaptation(self, new: StoredAdaptation) -> None:
        """Gives it new weights, unless another has taken its place meanwhile."""
        with self._file.transaction(write=True) as db:
            db.execute(
                "update adaptations set model = ?, shifts = ? where change = ? and report = ?",
                [new.model, new.shifts, new.change, new.report],
            )

    def _flip(self, key: str, seen: int | None, *, undone: bool) -> Change:
        with self._file.transaction(write=True) as db:
            change = next(iter(_changes(db, key, 1, undone=undone)), None)
            if seen not in (None, change and change.id):
                raise StaleError
            if not change:
                raise ValueError(f"There is nothing to {'redo' if undone else 'undo'}.")
            db.execute("update changes set undone = not undone where id = ?", [change.id])
        return change


def copy_workspace(db: Database, key: str, copy: str, version: int, *, adapted: bool) -> None:
    """Make `copy` hold, as one change, what `key` holds at `version`, which must be its last."""
    if version != sum(change.id for change in _changes(db, key, 1)):
        raise StaleError
    db.execute("delete from changes where workspace = ?", [copy])
    if not version:
        return
    _check_room(db, copy, [])
    values = [copy, datetime.now(UTC).isoformat(), "Published"]
    id = db.execute("insert into changes values (null, ?, ?, ?, 0)", values).lastrowid
    orders = {"edits": "change, rowid", "meanings": "change"}
    for table, order in (
        orders | {"adaptations": "change desc limit 1"} if adapted else orders
    ).items():
        columns = ", ".join(name for name in db.table(table).columns_dict if name != "change")
        rows = f"select ?, {columns} from {table} where {OWN} order by {order}"
        db.execute(f"insert into {table} (change, {columns}) {rows}", [id, key])


def _changes(db: Database, key: str, limit: int, *, undone: bool = False) -> list[Change]:
    """In the order in which they would be undone, or redone."""
    query = "select id, created, summary from changes where workspace = ? and undone = ?"
    order = "order by id" if undone else "order by id desc"
    return [Change(*row) for row in db.execute(f"{query} {order} limit ?", [key, undone, limit])]


def _check_room(db: Database, key: str, edits: Sequence[Edit]) -> None:
    """A removal always has room: each needs something to remove, so there can be only so many."""
    limit = HISTORY * edit_limit(key)
    is_removal = all(edit.is_removal for edit in edits)
    if not is_removal and db.table("edits").count_where(OWN, [key]) + len(edits) > limit:
        raise ValueError(
            f"The history is full, at {limit:,} edits. Export the graph, reset, and import it."
        )
    held = db.table("changes").count_where("workspace = ?", [key])
    count = "select count(distinct workspace) from changes"
    if not held and key != EVERYONE and db.execute(count).fetchone()[0] >= MAX_WORKSPACES:
        raise ValueError(
            f"There is no room for another workspace: the limit is {MAX_WORKSPACES:,}."
        )
