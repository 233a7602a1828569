"""Conversations in SQLite. A turn is one row, written whole or not at all."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlite_utils import Database, Migrations

from chatbot.turn import Conversation, Phase, Turn
from kg.hub import SetupError
from kg.triple import Triple

# Append only: a released migration is never edited or renamed.
migrations = Migrations("segue")


@migrations()
def create_conversations(db: Database) -> None:
    columns = {"id": str, "owner": str, "created": str, "system": str, "seed": int, "target": str}
    db.table("conversations").create({**columns, "since": int, "hidden": int}, pk="id")
    db.table("conversations").create_index(["owner", "created"])
    texts = "message reply target phase source keyword routes links offer".split()
    db.table("turns").create(
        {"conversation": str, "number": int, **dict.fromkeys(texts, str), "retries": int},
        pk=("conversation", "number"),
        foreign_keys=[("conversation", "conversations", "id")],
    )


@migrations()
def add_choices(db: Database) -> None:
    db.table("turns").add_column("choices", str, not_null_default="{}")
    db.table("turns").add_column("played", int, not_null_default=0)


class Store:
    """Safe to share between threads, which take turns on its one connection."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        with self._explained():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if path.exists():
                self._refuse_if_newer()
            with FileLock(path.with_suffix(".lock")):  # Two first starts must not both migrate.
                self._db = Database(sqlite3.connect(path, timeout=15, check_same_thread=False))
                self._db.enable_wal()
                for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                    self._db.execute(f"PRAGMA {pragma}")
                migrations.apply(self._db)

    def add(self, conversation: Conversation) -> None:
        with self._transaction() as db:
            db.table("conversations").insert(asdict(conversation))

    def update(self, conversation: Conversation) -> None:
        with self._transaction() as db:
            db.table("conversations").update(conversation.id, asdict(conversation))

    def conversation(self, id: str, owner: str) -> Conversation:
        """Someone else's conversation gets the same answer as one that does not exist."""
        if found := self._conversations("id = ? and owner = ?", [id, owner], limit=1):
            return found[0]
        raise ValueError("There is no such conversation. It may have been deleted.")

    def conversations(self, owner: str, limit: int | None = None) -> list[Conversation]:
        """The newest first."""
        return self._conversations("owner = ?", [owner], limit)

    def add_turn(self, id: str, turn: Turn) -> None:
        """A retried turn takes the place of the one with its number."""
        row = {"conversation": id, **asdict(turn)}
        try:
            with self._transaction() as db:
                db.table("turns").insert(row, replace=turn.retries > 0)
        except sqlite3.IntegrityError:
            raise ValueError("This conversation has changed elsewhere. Open it again.") from None

    def turns(
        self, id: str, last: int | None = None, *, since: int = 0, besides: Phase | None = None
    ) -> list[Turn]:
        """In order: all or the `last` few, from number `since` on, but none in phase `besides`."""
        where = "conversation = ? and number >= ? and phase is not ?"
        with self._transaction() as db:
            rows = list(
                db.table("turns").rows_where(where, [id, since, besides], "number desc", limit=last)
            )
        return [_turn(row) for row in reversed(rows)]

    def delete(self, owner: str, id: str | None = None) -> None:
        """One of the owner's conversations, or all. Their text is wiped from the files too."""
        chosen, values = "owner = :owner and id = coalesce(:id, id)", {"owner": owner, "id": id}
        with self._transaction() as db:
            ids = f"select id from conversations where {chosen}"
            db.execute(f"delete from turns where conversation in ({ids})", values)
            db.execute(f"delete from conversations where {chosen}", values)
        with self._lock, self._explained():
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def _conversations(
        self, where: str, values: list[str], limit: int | None
    ) -> list[Conversation]:
        with self._transaction() as db:
            rows = db.table("conversations").rows_where(where, values, "created desc", limit=limit)
            return [Conversation(**{**row, "hidden": bool(row["hidden"])}) for row in rows]

    def _refuse_if_newer(self) -> None:
        read_only = f"{self._path.resolve().as_uri()}?mode=ro"
        with closing(sqlite3.connect(read_only, uri=True, timeout=15)) as connection:
            applied = {step.name for step in migrations.applied(Database(connection))}
        if applied - {step.name for step in migrations.pending(Database(memory=True))}:
            raise SetupError(
                f"{self._path} was written by a newer version of Segue and has been left as it is: "
                "upgrade Segue, or set SEGUE_HOME to another folder."
            )

    @contextmanager
    def _transaction(self) -> Iterator[Database]:
        with self._lock, self._explained(), self._db.atomic():
            yield self._db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.IntegrityError:
            raise
        except (sqlite3.OperationalError, OSError) as error:
            raise SetupError(
                f"Could not use {self._path} ({error}): make sure that its disk has free space "
                "and its folder is writable, then try again."
            ) from error
        except sqlite3.DatabaseError as error:
            raise SetupError(
                f"{self._path} is damaged ({error}): restore it from a backup, or move it away."
            ) from error


def _turn(row: dict[str, Any]) -> Turn:
    del row["conversation"]
    links = [Triple(**link) for link in json.loads(row["links"])]
    parsed = {name: json.loads(row[name]) for name in ("routes", "choices")}
    typed = {"phase": Phase(row["phase"]), "links": links, "played": bool(row["played"])}
    return Turn(**(row | parsed | typed))
