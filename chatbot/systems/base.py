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
from models.writer.telling import Teller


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
    is_leap: bool | None = field(default=None, kw_only=True)
    """Whether the step changes the subject. With None, the planner says."""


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
        graph, writer, answer = self.steering.graph, self._writer, context.answer
        teller = Teller(graph, writer.model)
        if answer and not answer.is_built_in:
            return Move(teller.answer(answer, context), answer.concept, facts=answer.facts)
        if context.act == "why":
            return Move(explanation(self.steering, context.lines))
        context.show_plan(move := self.decide(context))
        coming = self._coming(context.speaker, move)
        response = teller.answer(answer, context) if answer else None
        # Any other response might make something up, or take up an avoided subject.
        if teller.is_about_an_item(context) or context.is_taboo(context.lines[-1].text):
            response = response or writer.respond_plainly(context)
        if news := teller.news(coming, context):
            response = response or writer.respond(context, coming.source)
            text = f"{response} {teller.tell(news, coming, context)}"
        else:
            text = writer.write(context, coming, self.candidates, response)
            text = graph.respell(text, {*self.steering.finder.spot(text), move.keyword or ""})
        link = move.routes[0].links[:1] if move.source not in (None, move.keyword) else ()
        facts = (*(fact for told in (answer, news) if told for fact in told.facts), *link)
        return replace(move, text=text, facts=tuple(dict.fromkeys(facts)))

    def decide(self, context: Context) -> Move:
        """There is no step in a pause or an answer, or to a target passed, refused or cut off."""
        if context.reached or context.act in PAUSES or context.is_ruled_out:
            return Move()
        if context.answer and not context.answer.is_built_in:
            return Move()
        if context.is_met:
            return say_target(context.target, context.target)
        if self.steering.planner.island(context.target) == []:
            return Move()

        def is_refused(concept: str) -> bool:
            return context.avoids(concept) or self._writer.classifier.is_refused(concept)

        sources = {word: cost for word, cost in context.sources.items() if not is_refused(word)}
        context = replace(context, sources=sources)
        while True:  # A harmful or refused concept is neither picked up nor stepped on.
            move = self.choose(context)
            if not move.keyword:
                return move
            # `no-plan` looks two hops ahead, and does not mind what lies between.
            is_through = any(map(context.is_taboo, move.routes[0].concepts))
            if move.keyword == context.target:
                return say_target(context.target) if is_through else move
            if not (is_refused(move.keyword) or (is_through and move.keyword not in context.used)):
                return move
            context = replace(context, used=(*context.used, move.keyword))

    def _coming(self, speaker: str, move: Move) -> Line:
        """Told no source, the bot owns up to a change of subject, and claims no link."""
        source, keyword = move.source, move.keyword
        if speaker == "bot" and source and keyword and source != keyword:
            is_leap = move.is_leap
            is_leap = self.steering.planner.is_leap(source, keyword) if is_leap is None else is_leap
            source = None if is_leap else source
        return Line(speaker, "", source, keyword)


def say_target(target: str, source: str | None = None) -> Move:
    return Move(source=source, keyword=target, routes=(Route((target,), (), 0.0),))
