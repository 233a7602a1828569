"""What a system is, and the part shared by those that write from a keyword."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Protocol

from chatbot.listening import explanation
from kg.plan.search import Route
from kg.triple import Triple
from models.context import PAUSES, Context, Steering
from models.keyword.situation import Situation
from models.transcript import Line
from models.writer.free import CANDIDATES
from models.writer.reply import Writer


@dataclass(frozen=True)
class Move:
    """A reply, and the plan behind it."""

    text: str = ""
    source: str | None = None
    keyword: str | None = None
    routes: tuple[Route, ...] = ()
    """The route taken, then its alternatives."""
    facts: tuple[Triple, ...] = field(default=(), kw_only=True)
    """The triples that the reply stands on."""
    choices: dict[str, float] = field(default_factory=dict)
    """The keyword model's probabilities, highest first, if it was asked,"""
    situation: Situation | None = field(default=None, compare=False)
    """and what it saw."""


class System(Protocol):
    def reply(self, context: Context) -> Move: ...


class Keyworded(ABC):
    """Chooses a keyword, and has the writer say it."""

    candidates = CANDIDATES

    def __init__(self, steering: Steering, writer: Writer) -> None:
        self.steering, self._writer = steering, writer

    @abstractmethod
    def choose(self, context: Context) -> Move:
        """The next step, not yet worded."""

    def reply(self, context: Context) -> Move:
        if context.act == "why":
            return Move(explanation(self.steering, context.lines))
        move = self.decide(context)
        text = self._writer.write(context, self._coming(context.speaker, move), self.candidates)
        names = {*self.steering.finder.spot(text), move.source or "", move.keyword or ""}
        return replace(move, text=self.steering.graph.respell(text, names))

    def decide(self, context: Context) -> Move:
        """There is no step in a pause, past the target, or if it is refused or out of reach."""
        if context.reached or context.act in PAUSES or context.is_ruled_out:
            return Move()
        if context.is_met:
            return say_target(context.target, context.target)
        if self.steering.planner.island(context.target) == []:
            return Move()
        is_refused = self._writer.classifier.is_refused
        sources = {word: cost for word, cost in context.sources.items() if not is_refused(word)}
        context = replace(context, sources=sources)
        while True:  # A harmful concept is neither picked up nor stepped on.
            move = self.choose(context)
            if not move.keyword or move.keyword == context.target or not is_refused(move.keyword):
                return move
            context = replace(context, used=(*context.used, move.keyword))

    def _coming(self, speaker: str, move: Move) -> Line:
        """Told no source, the bot owns up to a change of subject, and claims no link."""
        source, keyword = move.source, move.keyword
        if speaker == "bot" and source and keyword and source != keyword:
            source = None if self.steering.planner.is_leap(source, keyword) else source
        return Line(speaker, "", source, keyword)


def say_target(target: str, source: str | None = None) -> Move:
    return Move(source=source, keyword=target, routes=(Route((target,), (), 0.0),))
