"""Conversations in SQLite. A turn is one row, written whole or not at all."""

import json
import sqlite3
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from sqlite_utils import Database

from chatbot.storage.bots import check_published
from chatbot.storage.database import DatabaseFile
from chatbot.turn import Conversation, Phase, Turn
from kg.triple import Triple
from models.context import MAX_TURNS

# The column `hidden` holds the state of the guessing game, as a place in this list.
GAME: tuple[dict[str, Any], ...] = (
    {"hidden": False, "guessed": None},
    {"hidden": True, "guessed": None},
    {"hidden": False, "guessed": True},
    {"hidden": False, "guessed": False},
)
UNSCORE = """
    delete from own_scores where conversation = :id and :number < since + :scored
    and since = (select since from conversations where id = :id)
    and (select phase from turns where conversation = :id and number = :number) != 'chatting'
"""
# A turn from before format 11 has no time, so such a chat goes by its start.
IDLE = """
    select id from conversations where created < :since and not exists
    (select 1 from turns where conversation = conversations.id and turns.created >= :since)
    limit 200
"""


class Store:
    def __init__(self, file: DatabaseFile) -> None:
        self._file = file

    def add(self, conversation: Conversation) -> None:
        with self._file.transaction(write=True) as db:
            db.table("conversations").insert(_row(conversation))

    def update(self, conversation: Conversation) -> None:
        with self._file.transaction(write=True) as db:
            db.table("conversations").update(conversation.id, _row(conversation))

    def conversation(self, id: str, owner: str) -> Conversation:
        """Someone else's conversation gets the same answer as one that does not exist."""
        return self.load(id, owner, last=0)[0]

    def load(self, id: str, owner: str, last: int) -> tuple[Conversation, list[Turn]]:
        """The conversation and its last turns, as they stood at one moment."""
        with self._file.transaction() as db:
            check_published(db, owner)
            if found := _conversations(db, "id = ? and owner = ?", [id, owner], limit=1):
                return found[0], _turns(db, id, last) if last else []
        raise ValueError("There is no such conversation. It may have been deleted.")

    def conversations(self, owner: str, limit: int | None = None) -> list[Conversation]:
        """The newest first."""
        with self._file.transaction() as db:
            return _conversations(db, "owner = ?", [owner], limit)

    def add_turn(self, id: str, turn: Turn, conversation: Conversation | None = None) -> None:
        """With it, or not at all, the conversation is saved as the turn has left it.

        A retried turn takes the place of the one with its number. If the visitor had scored that
        one, their scores go, and so does the copy in the rating pool.
        """
        try:
            with self._file.transaction(write=True) as db:
                for (owner,) in db.execute("select owner from conversations where id = ?", [id]):
                    check_published(db, owner)
                if turn.retries:
                    db.execute(UNSCORE, {"id": id, "number": turn.number, "scored": MAX_TURNS})
                db.table("turns").insert(
                    {"conversation": id, **asdict(turn)}, replace=turn.retries > 0
                )
                if conversation:
                    db.table("conversations").update(id, _row(conversation))
        except sqlite3.IntegrityError:
            raise ValueError("This conversation has changed elsewhere. Open it again.") from None

    def turns(
        self, id: str, last: int | None = None, *, since: int = 0, besides: Phase | None = None
    ) -> list[Turn]:
        """In order: all or the `last` few, from number `since` on, but none in phase `besides`."""
        with self._file.transaction() as db:
            return _turns(db, id, last, since, besides)

    def delete(self, owner: str, id: str | None = None) -> None:
        """One of the owner's conversations, or all. Their text is wiped from the files too."""
        chosen, values = "owner = :owner and id = coalesce(:id, id)", {"owner": owner, "id": id}
        with self._file.transaction(write=True) as db:
            ids = f"select id from conversations where {chosen}"
            db.execute(f"delete from turns where conversation in ({ids})", values)
            db.execute(f"delete from conversations where {chosen}", values)
        self._file.wipe()

    def expire(self, since: datetime) -> int:
        """As `delete`, for every owner's conversations with no turn since then. Gives their number.

        They go a few at a time, so that turns can be stored in between.
        """
        count, values = 0, {"since": since.astimezone(UTC).isoformat()}
        while True:
            with self._file.transaction(write=True) as db:
                ids = db.execute(IDLE, values).fetchall()
                db.conn.executemany("delete from turns where conversation = ?", ids)
                db.conn.executemany("delete from conversations where id = ?", ids)
            count += len(ids)
            if not ids:
                self._file.wipe()
                return count


def _conversations(
    db: Database, where: str, values: list[str], limit: int | None
) -> list[Conversation]:
    rows = db.table("conversations").rows_where(where, values, "created desc", limit=limit)
    return [_conversation(row) for row in rows]


def _conversation(row: dict[str, Any]) -> Conversation:
    aim = {"targets": tuple(json.loads(row["targets"])), "ordered": bool(row["ordered"])}
    return Conversation(**(row | GAME[row["hidden"]] | aim))


def _turns(
    db: Database, id: str, last: int | None, since: int = 0, besides: Phase | None = None
) -> list[Turn]:
    where = "conversation = ? and number >= ? and phase is not ?"
    rows = db.table("turns").rows_where(where, [id, since, besides], "number desc", limit=last)
    return [_turn(row) for row in rows][::-1]


def _row(conversation: Conversation) -> dict[str, Any]:
    row = asdict(conversation)
    game = {name: row.pop(name) for name in ("hidden", "guessed")}
    return row | {"hidden": GAME.index(game), "targets": json.dumps(conversation.targets)}


def _turn(row: dict[str, Any]) -> Turn:
    del row["conversation"]
    triples = {name: [Triple(**x) for x in json.loads(row[name])] for name in ("links", "facts")}
    parsed = {name: json.loads(row[name]) for name in ("routes", "choices", "avoided")}
    typed: dict[str, Any] = {
        **triples,
        "phase": Phase(row["phase"]),
        "played": bool(row["played"]),
    }
    return Turn(**(row | parsed | typed))
