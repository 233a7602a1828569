"""One conversation: the turn loop. All its state is in the store, so any process can resume it."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from chatbot import game, safety
from chatbot.answering import look_up
from chatbot.inputs import one_line
from chatbot.listening import avoiding, listen
from chatbot.relay import relay
from chatbot.storage.conversations import Store
from chatbot.storage.studies import OwnScore, StudyStore
from chatbot.storage.workspaces import EVERYONE
from chatbot.systems import DEFAULT, check_system
from chatbot.systems.base import Keyworded, Move, System
from chatbot.systems.catalog import Systems
from chatbot.turn import Conversation, Phase, Turn, credit, lines_of
from chatbot.turn_log import logged
from chatbot.workspace import Workspace
from kg.graph import Graph
from kg.plan.planner import Planner
from kg.words import mentions
from models.context import MAX_TURNS, Context, Steering
from models.keyword.model import KeywordModel
from models.transcript import Line, Transcript

MEMORY = 12  # Turns that a reply takes into account, so a long chat is no slower than a short one.
HIDDEN = "(hidden)"
OPENERS = (
    "I just got back from walking my dog.",
    "I made pasta for dinner last night.",
    "It has been raining all week here.",
    "I'm learning to play the guitar.",
)

Watch = Callable[[Turn], object]


def _unwatched(_: Turn) -> None:
    pass


class Chat:
    def __init__(
        self,
        conversation: Conversation,
        store: Store,
        studies: StudyStore,
        systems: Systems,
        lock: threading.Lock,
    ) -> None:
        self.id, self._owner, self._key = (
            conversation.id,
            conversation.owner,
            conversation.workspace,
        )
        self._store, self._studies, self._systems, self._own_lock = store, studies, systems, lock
        self._streaming_to: set[int] = set()
        self._planned: tuple[Turn, Planner, KeywordModel | None] | None = None
        """The last turn that this object made, and the graph and model that it was planned on."""
        self._graphs, self._classifier = systems.graphs, systems.graphs.classifier

    def say(
        self,
        message: str,
        *,
        target: str | None = None,
        system: str | None = None,
        writer: str | None = None,
        watch: Watch = _unwatched,
    ) -> Turn:
        """The bot's answer to a message. The turn is on disk before this returns.

        A new target, system or writer holds from this turn on. If the turn fails, none is kept.
        `watch` is given the turn as it grows: its plan first, then its reply so far.
        """
        message = safety.accept_message(self._classifier, message)
        with self._lock:
            stored, past = self._store.load(self.id, self._owner, MEMORY)
            return self._turn(stored, past, _blank(past, message), target, system, writer, watch)

    def stream(self, message: str, **changes: str | None) -> Generator[str, None, None]:
        """The reply so far, as it grows. The last is whole and stored; stop sooner, and none is."""
        with closing(relay(lambda watch: self.say(message, watch=watch, **changes))) as turns:
            self._check_not_streaming()
            self._streaming_to.add(reader := threading.get_ident())
            try:
                yield from (turn.reply for turn in turns if turn.reply)
            finally:
                self._streaming_to.discard(reader)

    @property
    def _lock(self) -> threading.Lock:
        self._check_not_streaming()
        return self._own_lock

    def _check_not_streaming(self) -> None:
        """A thread that is reading a stream would wait for itself."""
        if threading.get_ident() in self._streaming_to:
            raise ValueError("A reply is still being streamed. Read it to its end, or close it.")

    @logged
    def _turn(
        self,
        stored: Conversation,
        past: list[Turn],
        turn: Turn,
        target: str | None = None,
        system: str | None = None,
        writer: str | None = None,
        watch: Watch = _unwatched,
    ) -> Turn:
        """From what was loaded to what is stored. In a retry, `turn` has the old reply."""
        concern = None if turn.played else safety.concern_of(self._classifier, turn.message)
        conversation = self._changed(stored, target, system, writer, turn.number, bool(concern))
        workspace = self.workspace
        steering, model = self._steering(workspace), workspace and workspace.model
        turn = _placed(turn, conversation, past, steering)
        if cared := safety.care_for(turn, concern, _leg(past, conversation), steering):
            turn = cared
        else:
            safety.check_target(self._classifier, turn.target)  # Older releases refused less.
            context = self._context(steering, conversation, past, turn)
            move = self._system(conversation, context, steering).reply(_shown(context, turn, watch))
            turn = replace(_with_move(turn, move), act=context.act, avoided=list(context.avoided))
            turn = self._with_arrival(turn, conversation, context.is_ruled_out)
            if context.is_ruled_out and conversation.hidden:  # There is nothing left to guess.
                conversation = replace(conversation, hidden=False, guessed=False)
        turn = replace(turn, created=datetime.now(UTC).isoformat())
        self._store.add_turn(self.id, turn, conversation if conversation != stored else None)
        self._planned = turn, steering.planner, model
        return turn

    def retry(
        self,
        *,
        target: str | None = None,
        system: str | None = None,
        writer: str | None = None,
        watch: Watch = _unwatched,
    ) -> Turn:
        """Word the last reply anew, with any changes as in `say`.

        Scores that the visitor gave to the discarded reply go, and so does its copy in the pool.
        """
        with self._lock:
            stored, past = self._store.load(self.id, self._owner, MEMORY + 1)
            if not _leg(past, stored):
                raise ValueError("There is no reply toward this target to retry yet.")
            last = past.pop()
            turn = _blank(past, last.message, last.played)
            turn = replace(turn, number=last.number, reply=last.reply, retries=last.retries + 1)
            return self._turn(stored, past, turn, target, system, writer, watch)

    def play(self) -> Turn:
        """A turn in which the bot writes the visitor's message too, steering on both sides."""
        with self._lock:
            conversation, past = self._store.load(self.id, self._owner, MEMORY)
            if any(turn.is_caring for turn in past):
                raise ValueError("The bot will not play in this chat. Start a new one.")
            steering, gone = self._steering(self.workspace), len(_leg(past, conversation))
            turn = _placed(_blank(past, "", played=True), conversation, past, steering)
            rng = np.random.default_rng([conversation.seed, turn.number])
            if not past:
                return self._turn(
                    conversation, past, replace(turn, message=str(rng.choice(OPENERS)))
                )
            context = steering.context(
                lines_of(past), turn.target, gone, rng=rng, reached=turn.reached, speaker="user"
            )
            context = avoiding(steering, context, turn.avoided)
            move = self._system(conversation, context, steering).reply(context)
            return self._turn(conversation, past, replace(turn, message=move.text))

    @property
    def conversation(self) -> Conversation:
        return self._store.conversation(self.id, self._owner)

    @property
    def target(self) -> str:
        return self.conversation.target

    @property
    def workspace(self) -> Workspace | None:
        return Workspace(self._systems, self._key) if self._key else None

    @property
    def planner(self) -> Planner:
        """Of its workspace's graph as that is now."""
        return self._graphs.planner(self._key or EVERYONE)

    @property
    def beneath(self) -> Graph:
        """The graph without its workspace's edits."""
        return self._graphs.planner(EVERYONE).graph

    @property
    def own_score(self) -> OwnScore | None:
        """What the visitor gave the steering toward the present target."""
        return self._studies.own_score(self.id, self.conversation.since)

    @property
    def is_given(self) -> bool:
        """Whether any part of it is in the rating pool."""
        return self._studies.is_given(self.id)

    def replan(self, turn: Turn, *, edited: bool = True) -> Turn:
        """The turn with the move that it would get now, with or without the workspace's edits."""
        workspace = self.workspace if edited else None
        steering, model = self._steering(workspace), workspace and workspace.model
        if self._planned == (turn, steering.planner, model):
            return turn
        conversation, turns = self._store.load(self.id, self._owner, 2 * MEMORY)
        system = self._systems.get(turn.system or conversation.system, steering, model)
        if turn.is_caring or not isinstance(system, Keyworded):
            return turn
        past = [earlier for earlier in turns if earlier.number < turn.number][-MEMORY:]
        context = self._context(steering, conversation, past, replace(turn, phase=Phase.STEERING))
        return _with_move(turn, replace(system.decide(context), text=turn.reply))

    def turns(self, last: int | None = None) -> list[Turn]:
        return self._store.turns(self.id, last)

    def leg(self, last: int | None = MAX_TURNS) -> list[Turn]:
        """The last turns of steering toward the present target."""
        since = self.conversation.since
        return self._store.turns(self.id, last, since=since, besides=Phase.CHATTING)

    def switch(self, system: str | None = None, *, writer: str | None = None) -> None:
        """Steer with this system, or write with this writer, from the next turn on."""
        with self._lock:
            self._store.update(self._changed(self.conversation, system=system, writer=writer))

    def retarget(self, target: str) -> None:
        """Start steering afresh, toward this target, from the next turn on."""
        target = self._accept(target)
        with self._lock:
            since = sum(turn.number + 1 for turn in self.turns(last=1))
            self._store.update(_aimed(self.conversation, target, since))

    def guess(self, text: str) -> bool:
        """Whether this word or sentence names the target. If that was hidden, the game is won."""
        text = one_line(text, "guess", game.MAX_GUESS)
        if (concern := safety.concern_of(self._classifier, text)) in safety.DANGERS:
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
        now: Conversation,
        target: str | None = None,
        system: str | None = None,
        writer: str | None = None,
        since: int = 0,
        is_urgent: bool = False,
    ) -> Conversation:
        """The conversation with these in place of its own, unsaved. None changes nothing."""
        try:
            if target is not None and (concept := self._accept(target)) != now.target:
                now = _aimed(now, concept, since)
        except ValueError:
            if not is_urgent:  # A bad target must not keep a visitor from help.
                raise
        return replace(
            now,
            system=now.system if system is None else check_system(system),
            writer=self._systems.writers.check(writer) or now.writer,
        )

    def _accept(self, target: str) -> str:
        return safety.accept_target(self._classifier, target, self.planner.graph)

    def _context(
        self, steering: Steering, conversation: Conversation, past: list[Turn], turn: Turn
    ) -> Context:
        """What called for care is no material for small talk. Only a step uses up a turn."""
        past = [earlier for earlier in past if not earlier.is_caring]
        context = steering.context(
            [*lines_of(past), Line("user", turn.message)],
            turn.target,
            sum(bool(earlier.keyword) for earlier in _leg(past, conversation)),
            rng=np.random.default_rng([conversation.seed, turn.number, turn.retries]),
            reached=turn.reached,
            unwanted=[turn.reply] if turn.reply else [],
            retries=turn.retries,
        )
        context = listen(self._classifier, steering, context, turn.avoided)
        workspace = self.workspace
        return look_up(self._graphs, steering, context, workspace.questions if workspace else None)

    def _steering(self, workspace: Workspace | None) -> Steering:
        return workspace.steering if workspace else self._graphs.steering()

    def _system(self, conversation: Conversation, context: Context, steering: Steering) -> System:
        """Once the target is reached, every system chats on through the writer."""
        name, workspace = DEFAULT if context.reached else conversation.system, self.workspace
        model = workspace.model if workspace else None
        return self._systems.get(name, steering, model, conversation.writer)

    def _with_arrival(self, turn: Turn, conversation: Conversation, is_refused: bool) -> Turn:
        """Another target is offered once this one is reached or refused."""
        if not (turn.reached or is_refused) and mentions(turn.reply, turn.target):
            turn = replace(turn, phase=Phase.ARRIVED)
        if not (turn.reached or is_refused):
            return turn
        rng = np.random.default_rng([conversation.seed, conversation.since])
        return replace(turn, offer=self._graphs.random_target(rng, turn.target, *turn.avoided))


def _blank(past: list[Turn], message: str, played: bool = False) -> Turn:
    return Turn(past[-1].number + 1 if past else 0, message, "", "", Phase.STEERING, played=played)


def _placed(turn: Turn, conversation: Conversation, past: list[Turn], steering: Steering) -> Turn:
    """The turn with its conversation's target and system, and the state that it starts in."""
    phase = past[-1].phase if _leg(past, conversation) else Phase.STEERING
    phase = Phase.CHATTING if phase == Phase.ARRIVED else phase
    avoided = past[-1].avoided if past else []
    if not _leg(past, conversation):  # To choose a refused subject as the target takes that back.
        avoided = [word for word in avoided if not steering.is_among(conversation.target, [word])]
    target, system = conversation.target, conversation.system
    return replace(turn, target=target, system=system, phase=phase, avoided=avoided)


def _leg(past: list[Turn], conversation: Conversation) -> list[Turn]:
    """Those of the turns that had the present target."""
    return [turn for turn in past if turn.number >= conversation.since]


def _aimed(conversation: Conversation, target: str, since: int) -> Conversation:
    return replace(conversation, target=target, since=since, hidden=False, guessed=None)


def _shown(context: Context, turn: Turn, watch: Watch) -> Context:
    draft = replace(turn, reply="", act=context.act)

    def show_plan(move: Move) -> None:
        nonlocal draft
        watch(draft := _with_move(draft, move))

    return replace(
        context, show_plan=show_plan, show=lambda text: watch(replace(draft, reply=text))
    )


def _with_move(turn: Turn, move: Move) -> Turn:
    return replace(
        turn,
        reply=move.text,
        source=move.source,
        keyword=move.keyword,
        choices=move.choices,
        facts=list(move.facts),
        routes=[list(route.concepts) for route in move.routes],
        links=list(dict.fromkeys(link for route in move.routes for link in route.links)),
    )
