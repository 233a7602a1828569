"""What a visitor can do on the page, apart from how the page looks."""

import hashlib
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from chatbot.bot import Bot
from chatbot.chat import Chat
from chatbot.storage.edits import BROWSER
from chatbot.storage.studies import OwnScore
from chatbot.studies.own import score_own
from chatbot.systems import DEFAULT, SYSTEMS
from chatbot.ui.delivery import deliver
from chatbot.ui.errors import REFUSALS
from chatbot.ui.rating import scores
from chatbot.workspace import Workspace
from models.steering import MAX_TURNS

TOKEN_BYTES = 24
# `prompted` runs a float32 model of 1.5 GB, which no visitor may have loaded.
OFFERED = {name: about for name, about in SYSTEMS.items() if name != "prompted"}


def owner_of(saved: object) -> str:
    """Only a hash is stored, so a copy of the database opens nobody's chats on the site."""
    token = saved.get("token") if isinstance(saved, dict) else None
    return hashlib.sha256(str(token).encode()).hexdigest()


class Visit:
    """One browser's chats. `saved` is from its local storage: a secret token and a chat's id."""

    def __init__(
        self,
        bot: Bot,
        saved: object,
        target: str | None,
        system: object = None,
        writer: object = None,
    ) -> None:
        kept = saved if isinstance(saved, dict) else {}
        self._bot, self.target = bot, target or ""
        self.system = next((name for name in OFFERED if name == system), DEFAULT)
        self.writer = bot.writers.resolve(writer)
        self._token = str(kept.get("token") or secrets.token_urlsafe(TOKEN_BYTES))
        self.owner = owner_of({"token": self._token})
        self.workspace = Workspace(bot, BROWSER + self.owner)
        self.notice: str | None = None
        self.chat: Chat | None = None
        with suppress(ValueError):
            self.chat = bot.open(str(kept.get("chat")), owner=self.owner)

    @property
    def saved(self) -> dict[str, str | None]:
        return {"token": self._token, "chat": self.chat.id if self.chat else None}

    def arrive(self) -> None:
        """A random target is ready, so that one click starts a conversation."""
        if self.chat:
            conversation = self.chat.conversation
            self.system = conversation.system
            self.writer = self._bot.writers.resolve(conversation.writer)
        self.target = self.target or self._bot.random_target(np.random.default_rng())

    def say(self, message: str) -> None:
        is_game = self.chat is not None and self.chat.conversation.hidden
        target = None if is_game else self.target
        self.chat, _ = deliver(
            self._bot,
            self.chat,
            message,
            target,
            self.owner,
            self.system,
            self.workspace,
            self.writer,
        )

    def watch(self) -> Iterator[None]:
        """A new chat in which the bot plays both sides. It yields after each turn."""
        self.chat = self._start(self.target)
        for _ in range(MAX_TURNS):
            try:
                turn = self.chat.play()
            except REFUSALS:
                if not self.chat.turns(last=1):
                    self.delete()
                raise
            yield
            if turn.reached:
                return

    def retry(self) -> None:
        self._current().switch(self.system, writer=self.writer)
        self._current().retry()

    def retarget(self, target: str) -> None:
        self._current().retarget(target)

    def score(self, sent: Mapping[str, str]) -> None:
        score_own(self._bot.studies, self._current(), OwnScore(*scores(sent), "give" in sent))

    def withdraw(self, _: str) -> None:
        self._bot.studies.withdraw(self._current().id)

    def leave(self) -> None:
        self.chat = None
        self.arrive()

    def start_game(self) -> None:
        secret = self._bot.random_target(np.random.default_rng(), besides=self.target)
        self.chat = self._start(secret, hidden=True)

    def guess(self, word: str) -> None:
        chat = self._current()
        self.notice = f"Yes! The target is {chat.target}." if chat.guess(word) else "Not that one."

    def give_up(self) -> None:
        self._current().reveal()
        self.notice = f"The target was {self._current().target}."

    def open(self, id: str) -> None:
        self.chat = self._bot.open(id, owner=self.owner)
        self.arrive()

    def delete(self) -> None:
        self._bot.store.delete(self.owner, self._current().id)
        self.leave()

    def delete_all(self) -> None:
        self._bot.store.delete(self.owner)
        self.leave()

    def export(self, *, everything: bool) -> str:
        """Transcripts as JSON Lines."""
        ids = [c.id for c in self._bot.store.conversations(self.owner)] if everything else []
        chats = [self._bot.open(id, owner=self.owner) for id in ids] or [self._current()]
        return "".join(chat.transcript().to_json() + "\n" for chat in chats)

    def _start(self, target: str, *, hidden: bool = False) -> Chat:
        return self._bot.start(
            target,
            owner=self.owner,
            system=self.system,
            writer=self.writer,
            workspace=self.workspace,
            hidden=hidden,
        )

    def _current(self) -> Chat:
        if self.chat is None:
            raise ValueError("There is no chat open yet. Say something first.")
        return self.chat
