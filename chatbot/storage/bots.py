"""Published bots in SQLite. Each has a copy of its owner's workspace, under a key of its own."""

import json
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlite_utils import Database

from chatbot.storage.database import DatabaseFile
from chatbot.storage.workspaces import copy_workspace

PUBLISHED = "bot:"  # Opens that key, which is also the owner of its visitors' chats.
SECRET_BYTES = 16
MAX_BOTS = 10_000
GONE = "There is no bot at this link. Its owner may have withdrawn it."
# The other columns hold plans, and a message is needed only if it went unanswered.
TRACES = """
    select conversation, turns.target, phase, keyword, turns.created, unanswered,
    iif(unanswered is null, null, message)
    from conversations join turns on conversation = id where owner = ?
    order by conversations.created desc, id, number
"""


class WithdrawnError(ValueError):
    def __init__(self, first: str = "") -> None:
        super().__init__(f"{first} {GONE}".strip())


@dataclass(frozen=True)
class Profile:
    """What an owner gives to publish a bot."""

    name: str
    greeting: str
    targets: tuple[str, ...]
    ordered: bool


@dataclass(frozen=True)
class Published:
    key: str
    link: str | None
    """None once it is withdrawn."""
    profile: Profile
    version: int
    """Of the owner's workspace, when it was copied."""
    updated: str


@dataclass(frozen=True)
class Trace:
    """As much of a visitor's turn as the owner's figures need."""

    conversation: str
    target: str
    phase: str
    keyword: str | None
    created: str
    unanswered: str | None
    question: str | None


class BotStore:
    def __init__(self, file: DatabaseFile) -> None:
        self._file = file

    def of(self, workspace: str) -> Published | None:
        with self._file.transaction() as db:
            return _find(db, "workspace", workspace)

    def by_link(self, link: str) -> Published:
        with self._file.transaction() as db:
            if link.isascii() and (found := _find(db, "link", link)):
                return found
        raise WithdrawnError

    def publish(self, workspace: str, profile: Profile, version: int, *, adapted: bool) -> str:
        """The link, which is new unless the bot is being updated."""
        with self._file.transaction(write=True) as db:
            old = _find(db, "workspace", workspace)
            if not old and db.table("bots").count >= MAX_BOTS:
                raise ValueError(f"There is no room for another bot: the limit is {MAX_BOTS:,}.")
            key = old.key if old else PUBLISHED + secrets.token_urlsafe(SECRET_BYTES)
            link = (old and old.link) or secrets.token_urlsafe(SECRET_BYTES)
            copy_workspace(db, workspace, key, version, adapted=adapted)
            row = {"workspace": workspace, "key": key, "link": link, "version": version}
            row |= vars(profile) | {"updated": datetime.now(UTC).isoformat()}
            db.table("bots").insert(row | {"targets": json.dumps(profile.targets)}, replace=True)
        self._file.wipe()
        return link

    def withdraw(self, key: str) -> None:
        with self._file.transaction(write=True) as db:
            db.execute("update bots set link = null where key = ?", [key])
            db.execute("delete from changes where workspace = ?", [key])
        self._file.wipe()

    def forget(self, key: str) -> None:
        """What is left of a withdrawn bot."""
        with self._file.transaction(write=True) as db:
            db.execute("delete from bots where key = ? and link is null", [key])
        self._file.wipe()

    def traces(self, key: str) -> list[Trace]:
        """The newest chat first, and its turns in order."""
        with self._file.transaction() as db:
            return [Trace(*row) for row in db.execute(TRACES, [key])]


def check_published(db: Database, owner: str) -> None:
    """Refuses the chats of a bot that has been withdrawn."""
    if owner.startswith(PUBLISHED) and not ((found := _find(db, "key", owner)) and found.link):
        raise WithdrawnError


def _find(db: Database, column: str, value: str) -> Published | None:
    return next(map(_published, db.query(f"select * from bots where {column} = ?", [value])), None)


def _published(row: dict[str, Any]) -> Published:
    targets = tuple(json.loads(row["targets"]))
    profile = Profile(row["name"], row["greeting"], targets, bool(row["ordered"]))
    return Published(row["key"], row["link"], profile, row["version"], row["updated"])
