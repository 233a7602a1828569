"""One conversation: the turn loop. All its state is in the store, so any process can resume it."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from chatbot import game, safety
from chatbot.inputs import one_line
from chatbot.storage.studies import OwnScore
from chatbot.storage.workspaces import EVERYONE
from chatbot.systems import DEFAULT, check_system
from chatbot.systems.base import Cue, Keyworded, Move, System
from chatbot.turn import Conversation, Phase, Turn, credit, lines_of
from chatbot.workspace import Workspace
from chatbot.writers import SERVER
from kg.graph import Graph
from kg.plan.planner import Planner
from kg.words import mentions
from models.context import MAX_TURNS
from models.transcript import Line, Transcript

if TYPE_CHECKING:
    from chatbot.bot import Bot

MEMORY = 12  # Turns that a reply takes into account, so a long chat is no slower than a short one.
HIDDEN = "(hidden)"
OPENERS = (
    "I just got back from walking my dog.",
    "I made pasta for dinner last night.",
    "It has been raining all week here.",
    "I'm learning to play the guitar.",
)


class Chat:
    def __init__(self, bot: "Bot", conversation: Conversation) -> None:
        self._bot, self._store = bot, bot.store
        self.id, self._owner = conversation.id, conversation.owner
        self._lock = bot.lock_of(self.id)

    @property
    def conversation(self) -> Conversation:
        return self._store.conversation(self.id, self._owner)

    @property
    def target(self) -> str:
        return self.conversation.target

    @property
    def workspace(self) -> Workspace | None:
        key = self.conversation.workspace
        return Workspace(self._bot, key) if key else None

    @property
    def planner(self) -> Planner:
        """Of its workspace's graph as that is now."""
        return self._bot.graphs.planner(self.conversation.workspace or EVERYONE)

    @property
    def beneath(self) -> Graph:
        """The graph without its workspace's edits."""
        return self._bot.graph

    @property
    def own_score(self) -> OwnScore | None:
        """What the visitor gave the steering toward the present target."""
        return self._bot.studies.own_score(self.id, self.conversation.since)

    @property
    def is_given(self) -> bool:
        """Whether any part of it is in the rating pool."""
        return self._bot.studies.is_given(self.id)

    def replan(self, turn: Turn, *, edited: bool = True) -> Turn:
        """The turn with the move that it would get now, with or without the workspace's edits."""
        conversation = self.conversation
        name = turn.system or conversation.system
        system = self._bot.system(name, self.workspace if edited else None)
        if turn.is_caring or not isinstance(system, Keyworded):
            return turn
        past = [earlier for earlier in self.turns(2 * MEMORY) if earlier.number < turn.number]
        lines = [*_history(past[-MEMORY:]), Line("user", turn.message)]
        outlook = system.steering.outlook(lines, turn.target, _gone(past, conversation))
        return _with_move(turn, system.decide(outlook, np.random.default_rng(0)))

    def turns(self, last: int | None = None) -> list[Turn]:
        return self._store.turns(self.id, last)

    def leg(self, last: int | None = MAX_TURNS) -> list[Turn]:
        """The last turns of steering toward the present target."""
        since = self.conversation.since
        return self._store.turns(self.id, last, since=since, besides=Phase.CHATTING)

    def say(
        self,
        message: str,
        *,
        target: str | None = None,
        system: str | None = None,
        writer: str | None = None,
    ) -> Turn:
        """The bot's answer to a message. The turn is on disk before this returns.

        A new target, system or writer holds from this turn on. If the turn fails, none is kept.
        """
        message = safety.accept_message(self._bot.classifier, message)
        with self._lock:
            past = self.turns(MEMORY)
            number = past[-1].number + 1 if past else 0
            conversation = self._changed(target, system, writer, number)
            with self._cores(conversation):
                return self._answer(conversation, past, message)

    def play(self) -> Turn:
        """A turn in which the bot writes the visitor's message too, steering on both sides."""
        with self._lock, self._cores(conversation := self.conversation):
            past = self.turns(MEMORY)
            if any(turn.is_caring for turn in past):
                raise ValueError("The bot will not play in this chat. Start a new one.")
            number = past[-1].number + 1 if past else 0
            rng = np.random.default_rng([conversation.seed, number])
            if not past:
                return self._answer(conversation, past, str(rng.choice(OPENERS)), played=True)
            steers = number == conversation.since or not past[-1].reached
            target = conversation.target if steers else None
            cue = Cue(lines_of(past), target, number - conversation.since, rng, "user")
            (message,) = self._system(conversation, steers=steers).reply([cue])
            return self._answer(conversation, past, message.text, played=True)

    def retry(
        self, *, target: str | None = None, system: str | None = None, writer: str | None = None
    ) -> Turn:
        """Word the last reply anew, with any changes as in `say`.

        Scores that the visitor gave to the discarded reply go, and so does its copy in the pool.
        """
        with self._lock:
            turns = self.turns(MEMORY + 1)
            if not turns or turns[-1].number < self.conversation.since:
                raise ValueError("There is no reply toward this target to retry yet.")
            last = turns.pop()
            conversation = self._changed(target, system, writer, last.number)
            with self._cores(conversation):
                return self._answer(
                    conversation, turns, last.message, replacing=last, played=last.played
                )

    def switch(self, system: str | None = None, *, writer: str | None = None) -> None:
        """Steer with this system, or write with this writer, from the next turn on."""
        with self._lock:
            self._store.update(self._changed(system=system, writer=writer))

    def retarget(self, target: str) -> None:
        """Start steering afresh, toward this target, from the next turn on."""
        target = self._bot.accept_target(target, self.planner.graph)
        with self._lock:
            since = sum(turn.number + 1 for turn in self.turns(last=1))
            self._store.update(_aimed(self.conversation, target, since))

    def guess(self, text: str) -> bool:
        """Whether this word or sentence names the target. If that was hidden, the game is won."""
        text = one_line(text, "guess", game.MAX_GUESS)
        if (concern := safety.concern_of(self._bot.classifier, text)) in safety.DANGERS:
            raise ValueError(safety.HELP[concern])
        if is_right := game.names(text, self.target, self.planner.graph):
            self._end_game(guessed=True)
        return is_right

    def reveal(self) -> None:
        """Give up guessing."""
        self._end_game(guessed=False)

    def transcript(self) -> Transcript:
        """The whole conversation. While the target is hidden, it holds nothing that tells it."""
        conversation, turns = self.conversation, self.turns()
        lines = lines_of(turns)
        for at in (2 * number for number, turn in enumerate(turns) if turn.played):
            lines[at] = replace(lines[at], speaker="bot" if at else "context")
        if conversation.hidden:
            return Transcript(HIDDEN, tuple(Line(line.speaker, line.text) for line in lines))
        system = credit(turns) if any(turn.system for turn in turns) else conversation.system
        return Transcript(conversation.target, tuple(lines), system)

    def _end_game(self, *, guessed: bool) -> None:
        with self._lock:
            if (conversation := self.conversation).hidden:
                self._store.update(replace(conversation, hidden=False, guessed=guessed))

    def _changed(
        self,
        target: str | None = None,
        system: str | None = None,
        writer: str | None = None,
        since: int = 0,
    ) -> Conversation:
        """The conversation with these in place of its own, unsaved. None changes nothing."""
        now = self.conversation
        target = (
            now.target if target is None else self._bot.accept_target(target, self.planner.graph)
        )
        return replace(
            now if target == now.target else _aimed(now, target, since),
            system=now.system if system is None else check_system(system),
            writer=self._bot.writers.check(writer) or now.writer,
        )

    def _system(self, conversation: Conversation, *, steers: bool) -> System:
        """Once the target is reached, every system chats on through the writer."""
        name = conversation.system if steers else DEFAULT
        return self._bot.system(name, self.workspace, conversation.writer)

    def _cores(self, conversation: Conversation) -> AbstractContextManager[object]:
        """A turn that waits for a server leaves this machine's cores to other turns."""
        is_remote = self._bot.writers.resolve(conversation.writer) == SERVER
        return nullcontext() if is_remote else self._bot.busy

    def _answer(
        self,
        conversation: Conversation,
        past: list[Turn],
        message: str,
        *,
        replacing: Turn | None = None,
        played: bool = False,
    ) -> Turn:
        number = past[-1].number + 1 if past else 0
        phase = past[-1].phase if number > conversation.since else Phase.STEERING
        retries = replacing.retries + 1 if replacing else 0
        turn = Turn(number, message, "", conversation.target, phase, retries=retries, played=played)
        turn = replace(turn, system=conversation.system)
        unwanted = [replacing.reply] if replacing else []
        concern = None if played else self._concern(message, past, conversation.since)
        if phase == Phase.SUPPORT and concern not in safety.DANGERS:
            turn = replace(turn, reply=safety.STILL_HERE)
        elif concern:
            reply = safety.caring_words(concern, [*(x.reply for x in past), *unwanted])
            phase = Phase.CHATTING if turn.reached else phase
            phase = Phase.SUPPORT if concern in safety.DANGERS else phase
            turn = replace(turn, reply=reply, phase=phase, act=concern)
        else:
            turn = self._write(turn, conversation, past, unwanted)
        stored = self.conversation
        is_scored = replacing in self.leg(None)[:MAX_TURNS] if replacing else False
        changed = conversation if conversation != stored else None
        self._store.add_turn(self.id, turn, changed, stored.since if is_scored else None)
        return turn

    def _concern(self, message: str, past: list[Turn], since: int) -> str | None:
        """After grave news, the bot stays with it until the visitor brings up something else."""
        concern = safety.concern_of(self._bot.classifier, message)
        leg = reversed([turn for turn in past if turn.number >= since])
        sad = list(takewhile(lambda turn: turn.act == safety.GRIEF, leg))
        if sad and concern in (None, safety.UNSURE):
            is_still = safety.is_still_grieving(self._bot.steering, message, sad[-1].message)
            return safety.GRIEF if is_still or concern else None
        return concern

    def _write(
        self, turn: Turn, conversation: Conversation, past: list[Turn], unwanted: list[str]
    ) -> Turn:
        """Fill in the reply of a turn that still has the phase of the one before it."""
        rng = np.random.default_rng([conversation.seed, turn.number, turn.retries])
        safety.check_target(self._bot.classifier, turn.target)  # An older release took more.
        lines, gone = [*_history(past), Line("user", turn.message)], _gone(past, conversation)
        cue = Cue(lines, None if turn.reached else turn.target, gone, rng, unwanted=unwanted)
        (answer,) = self._system(conversation, steers=not turn.reached).reply([cue])
        reply, move = answer.text, answer.move
        if turn.reached or mentions(reply, turn.target):
            phase = Phase.CHATTING if turn.reached else Phase.ARRIVED
            turn = replace(turn, phase=phase, offer=self._offer(conversation))
        return _with_move(replace(turn, reply=reply), move)

    def _offer(self, conversation: Conversation) -> str:
        rng = np.random.default_rng([conversation.seed, conversation.since])
        return self._bot.random_target(rng, besides=conversation.target)


def _aimed(conversation: Conversation, target: str, since: int) -> Conversation:
    return replace(conversation, target=target, since=since, hidden=False, guessed=None)


def _history(turns: list[Turn]) -> list[Line]:
    """What called for care is no material for small talk."""
    return lines_of(turn for turn in turns if not turn.is_caring)


def _gone(past: list[Turn], conversation: Conversation) -> int:
    """How many turns of steering the present target has had."""
    return sum(turn.number >= conversation.since and not turn.is_caring for turn in past)


def _with_move(turn: Turn, move: Move) -> Turn:
    return replace(
        turn,
        source=move.source,
        keyword=move.keyword,
        choices=move.choices,
        routes=[list(route.concepts) for route in move.routes],
        links=list(dict.fromkeys(link for route in move.routes for link in route.links)),
    )
