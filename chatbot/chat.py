"""One conversation: the turn loop. All its state is in the store, so any process can resume it."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from chatbot import game, safety, targets
from chatbot.answering import look_up
from chatbot.avoidance import asks_of_the_avoided, guarded_reply, without
from chatbot.inputs import one_line
from chatbot.listening import avoiding, listen
from chatbot.relay import relay
from chatbot.storage.bots import PUBLISHED
from chatbot.storage.conversations import Store
from chatbot.storage.studies import OwnScore, StudyStore
from chatbot.storage.workspaces import EVERYONE
from chatbot.systems import DEFAULT, SYSTEMS
from chatbot.systems.base import Keyworded, Move, System
from chatbot.systems.catalog import Systems
from chatbot.systems.plugged import Choice
from chatbot.targets import Targets
from chatbot.turn import Conversation, Phase, Turn, credit, lines_of
from chatbot.turn_log import logged
from chatbot.workspace import Workspace
from kg.edit.avoided import avoided_in
from kg.graph import Graph
from kg.plan.planner import Planner
from kg.words import mentions
from models.context import MAX_TURNS, Context, Steering
from models.keyword.model import KeywordModel
from models.transcript import Line, Transcript
from models.writer.checks import sentences

MEMORY = 12  # Turns that a reply takes into account, so a long chat is no slower than a short one.
HIDDEN = "(hidden)"
INTRODUCTIONS = ("identity", "greeting", "personal")  # Acts after which the bot may say its name.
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
        name: str | None = None,
    ) -> None:
        """`name` is that of a published bot."""
        self._name = name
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
        target: Targets | None = None,
        ordered: bool = False,
        system: Choice | None = None,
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
            turn = _blank(past, message)
            return self._turn(stored, past, turn, target, ordered, system, writer, watch)

    def stream(self, message: str, **changes: Any) -> Generator[str, None, None]:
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
        target: Targets | None = None,
        ordered: bool = False,
        system: Choice | None = None,
        writer: str | None = None,
        watch: Watch = _unwatched,
    ) -> Turn:
        """From what was loaded to what is stored. In a retry, `turn` has the old reply."""
        concern = None if turn.played else safety.concern_of(self._classifier, turn.message)
        conversation = self._changed(
            stored, target, ordered, system, writer, turn.number, bool(concern)
        )
        workspace = self.workspace
        steering, model = self._steering(workspace), None
        turn = _placed(turn, conversation, past, steering)
        if cared := safety.care_for(turn, concern, _leg(past, conversation), steering):
            turn = cared
        else:
            safety.check_target(self._classifier, turn.target)  # Older releases refused less.
            if not (turn.reached or conversation.targets or conversation.hidden):
                avoided_in(steering.graph).check(turn.target)  # It may have been ruled out since.
            context = self._context(steering, conversation, past, turn)
            if (
                moved := targets.onward(steering, conversation, context, turn.number)
            ) != conversation:
                conversation, turn = moved, _placed(turn, moved, past, steering)
                context = self._context(steering, conversation, past, turn)
            model = workspace.model if workspace else None
            replier = self._system(conversation, context, steering)
            named = partial(self._named, context=context)
            move = guarded_reply(replier, _shown(context, turn, watch, named))
            turn = replace(_with_move(turn, move), act=context.act, avoided=list(context.avoided))
            turn = replace(turn, unanswered=_unanswered(context))
            turn = self._with_arrival(turn, conversation, past, steering, context.is_ruled_out)
            turn = replace(turn, reply=named(turn.reply))  # "Coffee Bot" does not reach coffee.
            if context.is_ruled_out and conversation.hidden:  # There is nothing left to guess.
                conversation = replace(conversation, hidden=False, guessed=False)
        turn = replace(turn, created=datetime.now(UTC).isoformat())
        self._store.add_turn(self.id, turn, conversation if conversation != stored else None)
        self._planned = turn, steering.planner, model
        return turn

    def retry(
        self,
        *,
        target: Targets | None = None,
        ordered: bool = False,
        system: Choice | None = None,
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
            return self._turn(stored, past, turn, target, ordered, system, writer, watch)

    def play(self) -> Turn:
        """A turn in which the bot writes the visitor's message too, steering on both sides."""
        with self._lock:
            conversation, past = self._store.load(self.id, self._owner, MEMORY)
            if any(turn.is_caring for turn in past):
                raise ValueError("The bot will not play in this chat. Start a new one.")
            steering, gone = self._steering(self.workspace), len(_leg(past, conversation))
            turn = _placed(_blank(past, "", played=True), conversation, past, steering)
            rng = np.random.default_rng([conversation.seed, turn.number])
            avoided = avoided_in(steering.graph)
            if not past:
                opener = rng.choice([x for x in OPENERS if not avoided.is_in(x)] or ["Hello."])
                return self._turn(conversation, past, replace(turn, message=str(opener)))
            context = steering.context(
                lines_of(past), turn.target, gone, rng=rng, reached=turn.reached, speaker="user"
            )
            context = without(avoided, avoiding(steering, context, turn.avoided))
            move = guarded_reply(self._system(conversation, context, steering), context)
            return self._turn(conversation, past, replace(turn, message=move.text))

    @property
    def conversation(self) -> Conversation:
        return self._store.conversation(self.id, self._owner)

    @property
    def target(self) -> str:
        return self.conversation.target

    @property
    def targets(self) -> list[str]:
        """The present target, and those of a list that are still to come."""
        return list(self.conversation.remaining)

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
        steering, model = self._steering(workspace), workspace.model if workspace else None
        if self._planned == (turn, steering.planner, model):
            return turn
        conversation, turns = self._store.load(self.id, self._owner, 2 * MEMORY)
        name = turn.system or conversation.system
        system = self._systems.get(name, steering, model) if name in SYSTEMS else None
        if turn.is_caring or not isinstance(system, Keyworded):
            return turn
        past = [earlier for earlier in turns if earlier.number < turn.number][-MEMORY:]
        context = self._context(steering, conversation, past, replace(turn, phase=Phase.STEERING))
        if not edited:  # What is avoided stays out of the route that is drawn for comparison too.
            context = without(avoided_in(self.planner.graph), context)
        if asks_of_the_avoided(context):
            return _with_move(turn, Move(turn.reply))
        return _with_move(turn, replace(system.decide(context), text=turn.reply))

    def turns(self, last: int | None = None) -> list[Turn]:
        return self._store.turns(self.id, last)

    def leg(self, last: int | None = MAX_TURNS) -> list[Turn]:
        """The last turns of steering toward the present target."""
        since = self.conversation.since
        return self._store.turns(self.id, last, since=since, besides=Phase.CHATTING)

    def switch(self, system: Choice | None = None, *, writer: str | None = None) -> None:
        """Steer with this system, or write with this writer, from the next turn on."""
        with self._lock:
            self._store.update(self._changed(self.conversation, system=system, writer=writer))

    def retarget(self, target: Targets, *, ordered: bool = False) -> None:
        """Start steering afresh, toward this target or these, from the next turn on."""
        accepted = self._accept(target)
        with self._lock:
            now, last = self._store.load(self.id, self._owner, 1)
            since = sum(turn.number + 1 for turn in last)
            self._store.update(targets.aimed(_less_reached(now, last), accepted, ordered, since))

    def delete(self) -> None:
        """Its text is wiped from the database's files too."""
        self._store.delete(self._owner, self.id)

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
        target: Targets | None = None,
        ordered: bool = False,
        system: Choice | None = None,
        writer: str | None = None,
        since: int = 0,
        is_urgent: bool = False,
    ) -> Conversation:
        """The conversation with these in place of its own, unsaved. None changes nothing."""
        try:
            if target is not None and targets.is_new(now, target := self._accept(target), ordered):
                now = targets.aimed(_less_reached(now, self.turns(last=1)), target, ordered, since)
        except ValueError:
            if not is_urgent:  # A bad target must not keep a visitor from help.
                raise
        return replace(
            now,
            system=now.system if system is None else self._systems.accept(system),
            writer=self._systems.writers.check(writer) or now.writer,
        )

    def _accept(self, target: Targets) -> Targets:
        accepted = targets.accept_targets(self._classifier, target, self.planner.graph)
        return accepted[0] if isinstance(target, str) else accepted

    def _named(self, text: str, context: Context) -> str:
        """A published bot gives its own name."""
        if not self._name or context.answer or context.act not in INTRODUCTIONS:
            return text
        own = f"I'm {self._name}, a chatbot."
        return " ".join(own if "Segue" in part else part for part in sentences(text))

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
        context = look_up(self._graphs, steering, context, workspace.questions if workspace else {})
        return without(avoided_in(steering.graph), context)

    def _steering(self, workspace: Workspace | None) -> Steering:
        return workspace.steering if workspace else self._graphs.steering()

    def _system(self, conversation: Conversation, context: Context, steering: Steering) -> System:
        """Once the target is reached, every system chats on through the writer."""
        name, workspace = DEFAULT if context.reached else conversation.system, self.workspace
        model = workspace.model if workspace else None
        return self._systems.get(name, steering, model, conversation.writer)

    def _with_arrival(
        self,
        turn: Turn,
        conversation: Conversation,
        past: list[Turn],
        steering: Steering,
        is_refused: bool,
    ) -> Turn:
        """Another target is offered once this one is reached or refused."""
        if not (turn.reached or is_refused) and mentions(turn.reply, turn.target):
            turn = replace(turn, phase=Phase.ARRIVED)
        if not (turn.reached or is_refused):
            return turn
        done = {earlier.target for earlier in past if earlier.reached}
        offer = targets.offer(steering, conversation, turn.avoided, done)
        if self._owner.startswith(PUBLISHED):  # Its visitors cannot choose another target.
            return replace(turn, offer=offer if offer in conversation.targets else None)
        if not offer or self._classifier.is_refused(offer):
            rng = np.random.default_rng([conversation.seed, conversation.since])
            offer = self._graphs.random_target(rng, turn.target, *turn.avoided, key=self._key)
        return replace(turn, offer=offer)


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


def _less_reached(conversation: Conversation, last: list[Turn]) -> Conversation:
    """Without the target in its list, if the last turn had reached that."""
    done = {turn.target for turn in _leg(last, conversation) if turn.reached}
    return replace(conversation, targets=tuple(x for x in conversation.targets if x not in done))


def _unanswered(context: Context) -> str | None:
    """To a shop's bot, "do you have oat milk?" is personal too, unlike "how are you?"."""
    if asks_of_the_avoided(context):
        return None
    if answer := context.answer:
        return None if answer.facts or answer.note else answer.concept
    is_asked = context.act == "question" or (context.act == "personal" and context.named)
    return next(iter(context.named), "") if is_asked else None


def _shown(context: Context, turn: Turn, watch: Watch, named: Callable[[str], str]) -> Context:
    draft = replace(turn, reply="", act=context.act)

    def show_plan(move: Move) -> None:
        nonlocal draft
        watch(draft := _with_move(draft, move))

    return replace(
        context, show_plan=show_plan, show=lambda text: watch(replace(draft, reply=named(text)))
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
