"""The database file: opening, migrating, transactions, and what to say when it fails."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock
from sqlite_utils import Database

from chatbot.storage.migrations import migrations
from kg.hub import SetupError

NAME = "segue.db"


class DatabaseFile:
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

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Database]:
        """With `write`, no other process can write between this one's reads and its writes."""
        with self._lock, self._explained():
            self._db.execute("begin immediate" if write else "begin")
            with self._db.conn:
                yield self._db

    def wipe(self) -> None:
        """Make sure that deleted rows are gone from the files too."""
        with self._lock, self._explained():
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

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
