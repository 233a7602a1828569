"""What a visitor can do on the page, apart from how the page looks."""

import hashlib
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from chatbot.bot import Bot
from chatbot.chat import Chat
from chatbot.storage.studies import OwnScore
from chatbot.storage.workspaces import BROWSER
from chatbot.studies.own import score_own
from chatbot.systems import DEFAULT, SYSTEMS
from chatbot.targets import listed
from chatbot.ui.errors import REFUSALS
from chatbot.ui.message import Show, answer, unshown
from chatbot.ui.rating import scores
from chatbot.workspace import Workspace
from models.context import MAX_TURNS

TOKEN_BYTES = 24
# `prompted` runs a float32 model of 1.5 GB, which no visitor may have loaded.
OFFERED = {name: about for name, about in SYSTEMS.items() if name != "prompted"}


def offered(bot: Bot) -> dict[str, str]:
    return OFFERED | dict.fromkeys(bot.systems.plugged, "plugged in")


def owner_of(saved: object) -> str:
    """Only a hash is stored, so a copy of the database opens nobody's chats on the site."""
    token = saved.get("token") if isinstance(saved, dict) else None
    return hashlib.sha256(str(token).encode()).hexdigest()


class Visit:
    """One browser's chats. `saved` is from its local storage: a secret token and a chat's id.

    `target`, `system` and `writer` are what a tab's controls hold, and `shown` what it was last
    told of its chat. A control that the visitor has not changed since then follows the chat, which
    another tab may have changed.
    """

    target: str
    system: str
    writer: str

    def __init__(
        self,
        bot: Bot,
        saved: object,
        target: object,
        system: object = None,
        writer: object = None,
        shown: object = None,
    ) -> None:
        kept, told = (value if isinstance(value, dict) else {} for value in (saved, shown))
        self._bot = bot
        self._token = str(kept.get("token") or secrets.token_urlsafe(TOKEN_BYTES))
        self.owner = owner_of({"token": self._token})
        self.workspace = Workspace(bot.systems, BROWSER + self.owner)
        self.notice: str | None = None
        self.chat: Chat | None = None
        with suppress(ValueError):
            self.chat = bot.open(str(kept.get("chat")), owner=self.owner)
        held = {"target": target, "system": system, "writer": writer}
        held = {name: value for name, value in held.items() if isinstance(value, str)}
        changed = {name: value for name, value in held.items() if value != told.get(name)}
        self._set_controls(held | self._stored() | changed)

    @property
    def saved(self) -> dict[str, str | None]:
        return {"token": self._token, "chat": self.chat.id if self.chat else None}

    @property
    def is_game(self) -> bool:
        return self.chat is not None and self.chat.conversation.hidden

    @property
    def shown(self) -> dict[str, object]:
        """By `stamp` and `turns`, page.js knows whether what it sent was taken."""
        turns = sum(turn.number + 1 for turn in self.chat.turns(last=1)) if self.chat else 0
        stamp = secrets.token_hex(4)
        return {**self._stored(), "chat": self.saved["chat"], "turns": turns, "stamp": stamp}

    def arrive(self) -> None:
        """A random target is ready, so that one click starts a conversation."""
        if not (self.target or self.is_game):
            self.target = self._stored().get("target") or self.random_target()

    def random_target(self, *besides: str | None) -> str:
        rng = np.random.default_rng()
        return self._bot.graphs.random_target(rng, *besides, key=self.workspace.key)

    def say(self, message: str, show: Show = unshown) -> None:
        target, ordered = self._new_targets()
        chat, _ = answer(
            self._bot,
            self.chat,
            message,
            target,
            self.owner,
            self.system,
            self.workspace,
            self.writer,
            show,
            ordered=ordered,
        )
        self._follow(chat)

    def watch(self) -> Iterator[None]:
        """A new chat in which the bot plays both sides. It yields after each turn."""
        self._follow(chat := self._start(self.target))
        for _ in range(MAX_TURNS):
            try:
                # Better replies may have been turned on or off since the last turn.
                chat.switch(writer=self._bot.upgrade.resolve(self.writer))
                turn = chat.play()
            except REFUSALS:
                if not chat.turns(last=1):
                    self.delete()
                raise
            yield
            if turn.reached:
                return

    def retry(self, number: str, show: Show = unshown) -> None:
        """`number` is that of the last turn in the visitor's tab."""
        chat, was_given = self._current(), self._is_given()
        if [number] != [str(turn.number) for turn in chat.turns(last=1)]:
            self.notice = "This chat went on in another tab. Here it is as it stands."
            return
        (target, ordered), watch = self._new_targets(), partial(show, chat)
        chat.retry(
            target=target, ordered=ordered, system=self.system, writer=self.writer, watch=watch
        )
        self._follow(chat)
        if was_given and not self._is_given():
            self.notice = "The old reply has left the rating pool. You can score the chat anew."

    def retarget(self, target: str) -> None:
        self._current().retarget(target)
        self.target = self._stored()["target"]

    def score(self, sent: Mapping[str, str]) -> None:
        chat, score = self._current(), OwnScore(*scores(sent), "give" in sent)
        try:
            score_own(self._bot.studies, chat, score)
        except ValueError as error:
            if chat.own_score != replace(score, given=False):
                raise
            self.notice = str(error)  # A closed pool took no chat, but there are scores to show.

    def withdraw(self, _: str) -> None:
        self._bot.studies.withdraw(self._current().id)

    def leave(self) -> None:
        self.chat = None
        self.arrive()

    def start_game(self) -> None:
        self._follow(self._start(self.random_target(self.target), hidden=True))

    def guess(self, text: str) -> None:
        if self._current().guess(text):
            self.target = self._stored()["target"]
        else:
            self.notice = "Not that one."

    def give_up(self) -> None:
        self._current().reveal()
        self.target = self._stored()["target"]

    def open(self, id: str) -> None:
        self._follow(self._bot.open(id, owner=self.owner))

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

    def _stored(self) -> dict[str, str]:
        """The controls as the chat has them."""
        if self.chat is None:
            return {}
        conversation, spelled = self.chat.conversation, self.chat.planner.graph.spelled
        names = (" > " if conversation.ordered else ", ").join(map(spelled, conversation.remaining))
        return {
            "target": "" if conversation.hidden else names,
            "system": conversation.system,
            "writer": self._bot.upgrade.resolve(conversation.writer),
        }

    def _set_controls(self, controls: Mapping[str, object]) -> None:
        self.target = str(controls.get("target", ""))
        self.system = next((x for x in offered(self._bot) if x == controls.get("system")), DEFAULT)
        self.writer = self._bot.upgrade.resolve(controls.get("writer"))

    def _follow(self, chat: Chat) -> None:
        self.chat = chat
        self._set_controls(self._stored())

    def _new_targets(self) -> tuple[list[str] | None, bool]:
        is_kept = self.is_game or self.target == self._stored().get("target")
        return (None, False) if is_kept else listed(self.target, self.workspace.graph)

    def _is_given(self) -> bool:
        return bool((own := self._current().own_score) and own.given)

    def _start(self, target: str, *, hidden: bool = False) -> Chat:
        targets, ordered = listed(target, self.workspace.graph)
        return self._bot.start(
            targets,
            ordered=ordered,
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
