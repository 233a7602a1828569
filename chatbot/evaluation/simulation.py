"""Conversations with no person in them, several at a time. Nothing here is stored."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile

import numpy as np

from chatbot.bot import Bot
from chatbot.systems import DEFAULT
from chatbot.systems.base import Cue, Move, System
from kg.words import mentions
from models.context import MAX_TURNS
from models.transcript import Line, Transcript
from models.writer.reply import Request

TERSE_ANSWERS = ("yeah", "no")
BATCH = 5  # Conversations decoded together. They share one cache, so more slows attention.
VISITOR_CANDIDATES = 3


@dataclass(frozen=True)
class Scene:
    context: tuple[str, ...]
    target: str


@dataclass
class Run:
    number: int
    scene: Scene
    target: str | None
    """None if the bot refuses the scene's target."""
    rng: np.random.Generator
    lines: list[Line]
    """As the writer sees them: in self-play, the bot is host and guest in turn."""
    moves: dict[int, Move] = field(default_factory=dict)
    """By the number of the line that came of each."""
    reached: bool = False

    @property
    def is_over(self) -> bool:
        return self.target is None or self.reached or len(self.moves) == MAX_TURNS


def scenes_of(transcripts: Iterable[Transcript]) -> list[Scene]:
    """Each distinct opening and target. The opening is the context, or else the first line."""
    scenes = (
        Scene(tuple(x.text for x in [*takewhile(_is_context, t.turns)] or t.turns[:1]), t.target)
        for t in transcripts
    )
    return list(dict.fromkeys(scenes))


def _is_context(line: Line) -> bool:
    return line.speaker == "context"


def simulate(
    bot: Bot,
    scenes: Sequence[Scene],
    protocol: str,
    *,
    system: str = DEFAULT,
    seed: int = 0,
    batch: int = BATCH,
) -> Iterator[Transcript]:
    """A transcript for each scene, in order.

    Under "visitor" the writer answers the bot without knowing the target, under "terse" the answer
    is always "yeah" or "no", and under "self-play" the bot steers on both sides.
    """
    for run in play(bot, bot.system(system), scenes, protocol, seed=seed, batch=batch):
        lines = (
            replace(x, speaker="bot") if at in run.moves else x for at, x in enumerate(run.lines)
        )
        yield Transcript(run.scene.target, tuple(lines), system)


def play(
    bot: Bot,
    system: System,
    scenes: Sequence[Scene],
    protocol: str,
    *,
    seed: int,
    batch: int = BATCH,
) -> Iterator[Run]:
    waiting = (_begin(bot, number, scene, seed) for number, scene in enumerate(scenes))
    active: list[Run] = []
    finished: dict[int, Run] = {}
    for number in range(len(scenes)):
        while number not in finished:
            active += islice(waiting, batch - len(active))
            _steer(system, [run for run in active if not run.is_over], protocol)
            finished |= {run.number: run for run in active if run.is_over}
            active = [run for run in active if not run.is_over]
            _answer(bot, active, protocol)
        yield finished.pop(number)


def _begin(bot: Bot, number: int, scene: Scene, seed: int) -> Run:
    try:
        target = bot.accept_target(scene.target, bot.graph)
    except ValueError:
        target = None
    context = [Line("context", text) for text in scene.context]
    return Run(number, scene, target, np.random.default_rng([seed, number]), context)


def _steer(system: System, runs: Sequence[Run], protocol: str) -> None:
    speakers = ("bot", "user" if protocol == "self-play" else "bot")
    cues = [Cue(r.lines, r.target, len(r.moves), r.rng, speakers[len(r.moves) % 2]) for r in runs]
    for run, cue, reply in zip(runs, cues, system.reply(cues), strict=True):
        run.moves[len(run.lines)] = reply.move
        run.lines.append(Line(cue.speaker, reply.text, reply.move.source, reply.move.keyword))
        run.reached = mentions(reply.text, str(run.target))


def _answer(bot: Bot, runs: Sequence[Run], protocol: str) -> None:
    if protocol == "terse":
        for run in runs:
            run.lines.append(Line("user", str(run.rng.choice(TERSE_ANSWERS))))
    elif protocol == "visitor":
        requests = [
            Request(
                run.lines,
                Line("user", ""),
                bot.steering.encode(run.lines[-1].text)[None],
                run.rng,
                candidates=VISITOR_CANDIDATES,
            )
            for run in runs
        ]
        for run, text in zip(runs, bot.writer.write(requests), strict=True):
            run.lines.append(Line("user", text))
