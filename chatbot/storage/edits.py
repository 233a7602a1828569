"""Workspaces in SQLite: a history of changes, each written whole, and the adaptations to them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from sqlite_utils import Database

from chatbot.storage.file import DatabaseFile
from kg.edits import Edit

EVERYONE = ""  # The key of the operator's changes, which lie under every workspace.
BROWSER = "browser:"  # Opens the key of a browser's workspace. No typed name can hold a colon.
MAX_EDITS = 1_000_000
MAX_BROWSER_EDITS = 2_000
MAX_WORKSPACES = 10_000
KEPT_ADAPTATIONS = 5  # For undo.
OWN = "change in (select id from changes where workspace = ?)"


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
        query = "select id, created, summary from changes where workspace = ? order by id desc"
        with self._file.transaction() as db:
            return [Change(*row) for row in db.execute(f"{query} limit ?", [key, limit])]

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

    def check_room(self, key: str, edits: int) -> None:
        with self._file.transaction() as db:
            _check_room(db, key, edits)

    def add(
        self, key: str, summary: str, edits: Sequence[Edit], meanings: Mapping[str, np.ndarray]
    ) -> None:
        with self._file.transaction(write=True) as db:
            _check_room(db, key, len(edits))
            values = [key, datetime.now(UTC).isoformat(), summary]
            id = db.execute("insert into changes values (null, ?, ?, ?)", values).lastrowid
            db.conn.executemany(
                "insert into edits values (?, ?, ?, ?, ?, ?)",
                ((id, e.action, e.head, e.relation, e.tail, e.weight) for e in edits),
            )
            db.conn.executemany(
                "insert into meanings values (?, ?, ?)",
                ((id, name, vector.astype("<f2").tobytes()) for name, vector in meanings.items()),
            )

    def delete(self, key: str, id: int | None = None) -> None:
        """One change or all, with what was adapted to them."""
        with self._file.transaction(write=True) as db:
            db.execute(
                "delete from changes where workspace = ? and id = coalesce(?, id)", [key, id]
            )
        self._file.wipe()

    def add_adaptation(
        self, key: str, change: int, base: bytes, shifts: bytes, report: str
    ) -> None:
        """The `base` weights are kept too, once for all, so that it outlives the shipped ones."""
        model = hashlib.sha256(base).hexdigest()
        with self._file.transaction(write=True) as db:
            if not db.table("changes").count_where("id = ? and workspace = ?", [change, key]):
                raise ValueError("The edits were undone while the bot adapted to them.")
            db.execute("insert or ignore into models values (?, ?)", [model, base])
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

    def model(self, id: str) -> bytes:
        with self._file.transaction() as db:
            return db.table("models").get(id)["weights"]


def _check_room(db: Database, key: str, edits: int) -> None:
    held = db.table("edits").count_where(OWN, [key])
    if held + edits > edit_limit(key):
        raise ValueError(
            f"That would make {held + edits:,} edits, and the limit is {edit_limit(key):,}."
        )
    count = "select count(distinct workspace) from changes"
    if not held and key != EVERYONE and db.execute(count).fetchone()[0] >= MAX_WORKSPACES:
        raise ValueError(
            f"There is no room for another workspace: the limit is {MAX_WORKSPACES:,}."
        )
