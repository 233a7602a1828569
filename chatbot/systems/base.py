"""The one interface of all systems, and the part shared by those that write from a keyword."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from kg.plan.planner import Route
from models.context import Outlook, Steering
from models.keyword.situation import Decision
from models.transcript import Line
from models.writer.reply import CANDIDATES, Request, Writer


@dataclass(frozen=True)
class Cue:
    """A conversation that waits for a line. `target` is None once there is nothing to steer to."""

    lines: Sequence[Line]
    target: str | None
    turns_gone: int
    rng: np.random.Generator
    speaker: str = "bot"
    """Or "user", when the bot plays the visitor's side too."""
    unwanted: Sequence[str] = ()


@dataclass(frozen=True)
class Move:
    source: str | None = None
    keyword: str | None = None
    routes: tuple[Route, ...] = ()
    """The route taken, then its alternatives."""
    choices: dict[str, float] = field(default_factory=dict)
    """The keyword model's probabilities, highest first, if it was asked."""
    decision: Decision | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Reply:
    text: str
    move: Move


class System(Protocol):
    def reply(self, cues: Sequence[Cue]) -> list[Reply]: ...


class Keyworded(ABC):
    """Chooses a keyword, and has the writer say it."""

    candidates = CANDIDATES

    def __init__(self, steering: Steering, writer: Writer) -> None:
        self.steering, self._writer = steering, writer

    @abstractmethod
    def move(self, outlook: Outlook, rng: np.random.Generator) -> Move: ...

    def reply(self, cues: Sequence[Cue]) -> list[Reply]:
        moves, requests = [], []
        for cue in cues:
            if cue.target is None:
                heard, move = self.steering.hear(cue.lines), Move()
            else:
                outlook = self.steering.outlook(cue.lines, cue.target, cue.turns_gone)
                heard, move = outlook.heard, self.decide(outlook, cue.rng)
            coming = self._coming(cue.speaker, move)
            moves.append(move)
            requests.append(
                Request(cue.lines, coming, heard.encoded, cue.rng, cue.unwanted, self.candidates)
            )
        graph, spot = self.steering.graph, self.steering.finder.spot
        return [
            Reply(graph.respell(text, {*spot(text), move.source or "", move.keyword or ""}), move)
            for text, move in zip(self._writer.write(requests), moves, strict=True)
        ]

    def decide(self, outlook: Outlook, rng: np.random.Generator) -> Move:
        """With no link left to the target there is no move, and the bot only chats."""
        if outlook.is_met:
            return say_target(outlook.target, outlook.target)
        if self.steering.planner.island(outlook.target) == []:
            return Move()
        is_refused = self._writer.classifier.is_refused
        sources = {word: cost for word, cost in outlook.sources.items() if not is_refused(word)}
        outlook = replace(outlook, sources=sources)
        while True:  # A harmful concept is neither picked up nor stepped on.
            move = self.move(outlook, rng)
            if not move.keyword or move.keyword == outlook.target or not is_refused(move.keyword):
                return move
            outlook = replace(outlook, used=(*outlook.used, move.keyword))

    def _coming(self, speaker: str, move: Move) -> Line:
        """Told no source, the bot owns up to a change of subject, and claims no link."""
        source, keyword = move.source, move.keyword
        if speaker == "bot" and source and keyword:
            source = None if self.steering.planner.is_leap(source, keyword) else source
        return Line(speaker, "", source, keyword)


def say_target(target: str, source: str | None = None) -> Move:
    return Move(source, target, (Route((target,), (), 0.0),))
