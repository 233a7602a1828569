"""Conversations in SQLite. A turn is one row, written whole or not at all."""

import json
import sqlite3
from dataclasses import asdict
from typing import Any

from chatbot.storage.database import DatabaseFile
from chatbot.turn import Conversation, Phase, Turn
from kg.triple import Triple

# The column `hidden` holds the state of the guessing game, as a place in this list.
GAME: tuple[dict[str, Any], ...] = (
    {"hidden": False, "guessed": None},
    {"hidden": True, "guessed": None},
    {"hidden": False, "guessed": True},
    {"hidden": False, "guessed": False},
)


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
        if found := self._conversations("id = ? and owner = ?", [id, owner], limit=1):
            return found[0]
        raise ValueError("There is no such conversation. It may have been deleted.")

    def conversations(self, owner: str, limit: int | None = None) -> list[Conversation]:
        """The newest first."""
        return self._conversations("owner = ?", [owner], limit)

    def add_turn(
        self,
        id: str,
        turn: Turn,
        changed: Conversation | None = None,
        unscored: int | None = None,
    ) -> None:
        """A retried turn takes the place of the one with its number.

        With it, or not at all, the conversation is `changed`, and the stretch that begins at turn
        `unscored` loses the visitor's scores and its copy in the rating pool.
        """
        row = {"conversation": id, **asdict(turn)}
        try:
            with self._file.transaction(write=True) as db:
                db.table("turns").insert(row, replace=turn.retries > 0)
                if changed:
                    db.table("conversations").update(id, _row(changed))
                if unscored is not None:
                    scores = "own_scores where conversation = ? and since = ?"
                    db.execute(f"delete from {scores}", [id, unscored])
        except sqlite3.IntegrityError:
            raise ValueError("This conversation has changed elsewhere. Open it again.") from None

    def turns(
        self, id: str, last: int | None = None, *, since: int = 0, besides: Phase | None = None
    ) -> list[Turn]:
        """In order: all or the `last` few, from number `since` on, but none in phase `besides`."""
        where = "conversation = ? and number >= ? and phase is not ?"
        with self._file.transaction() as db:
            rows = list(
                db.table("turns").rows_where(where, [id, since, besides], "number desc", limit=last)
            )
        return [_turn(row) for row in reversed(rows)]

    def delete(self, owner: str, id: str | None = None) -> None:
        """One of the owner's conversations, or all. Their text is wiped from the files too."""
        chosen, values = "owner = :owner and id = coalesce(:id, id)", {"owner": owner, "id": id}
        with self._file.transaction(write=True) as db:
            ids = f"select id from conversations where {chosen}"
            db.execute(f"delete from turns where conversation in ({ids})", values)
            db.execute(f"delete from conversations where {chosen}", values)
        self._file.wipe()

    def _conversations(
        self, where: str, values: list[str], limit: int | None
    ) -> list[Conversation]:
        with self._file.transaction() as db:
            rows = db.table("conversations").rows_where(where, values, "created desc", limit=limit)
            return [Conversation(**(row | GAME[row["hidden"]])) for row in rows]


def _row(conversation: Conversation) -> dict[str, Any]:
    row = asdict(conversation)
    game = {name: row.pop(name) for name in ("hidden", "guessed")}
    return row | {"hidden": GAME.index(game)}


def _turn(row: dict[str, Any]) -> Turn:
    del row["conversation"]
    links = [Triple(**link) for link in json.loads(row["links"])]
    parsed = {name: json.loads(row[name]) for name in ("routes", "choices")}
    typed: dict[str, Any] = {
        "phase": Phase(row["phase"]),
        "links": links,
        "played": bool(row["played"]),
    }
    return Turn(**(row | parsed | typed))
