"""Conversations with no person in them. Nothing here is stored."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np

from chatbot.answering import look_up
from chatbot.bot import Bot
from chatbot.listening import listen
from chatbot.safety import accept_target
from chatbot.systems import DEFAULT
from chatbot.systems.base import Move, System
from chatbot.systems.plugged import Choice, UnfitReplyError
from kg.words import mentions
from models.context import MAX_TURNS
from models.transcript import Line, Transcript

TERSE_ANSWERS = ("yeah", "no")
VISITOR_CANDIDATES = 3
WITHHELD = "[...]"  # With no word in it, it can never say the target.


@dataclass(frozen=True)
class Scene:
    context: tuple[str, ...]
    target: str


@dataclass
class Run:
    lines: list[Line]
    """As the writer sees them: in self-play, the bot is host and guest in turn."""
    moves: dict[int, Move] = field(default_factory=dict)
    """By the number of the line that came of each."""
    reached: bool = False


def scenes_of(transcripts: Sequence[Transcript]) -> list[Scene]:
    """Each distinct opening and target. The opening is the context, or else the first line."""
    scenes = [
        Scene(tuple(x.text for x in [*takewhile(_is_context, t.turns)] or t.turns[:1]), t.target)
        for t in transcripts
        if t.target
    ]
    if transcripts and not scenes:
        raise ValueError("Those dialogues have no target to steer to. Give --scenes that do.")
    return list(dict.fromkeys(scenes))


def _is_context(line: Line) -> bool:
    return line.speaker == "context"


def simulate(
    bot: Bot, scenes: Sequence[Scene], protocol: str, *, system: Choice = DEFAULT, seed: int = 0
) -> Iterator[Transcript]:
    """A transcript for each scene, in order.

    Under "visitor" a writer answers the bot without knowing the target, under "terse" the answer
    is always "yeah" or "no", and under "self-play" the bot steers on both sides.
    """
    name = bot.systems.accept(system)
    for number, scene in enumerate(scenes):
        yield transcript_of_scene(bot, scene, number, protocol, name, seed)


def transcript_of_scene(
    bot: Bot, scene: Scene, number: int, protocol: str, system: str, seed: int
) -> Transcript:
    """It depends on the scene's number and the seed, and on no scene that was played before."""
    steerer = bot.systems.get(system, bot.steering)
    run = play(bot, steerer, scene, protocol, np.random.default_rng([seed, number]))
    lines = (replace(x, speaker="bot") if at in run.moves else x for at, x in enumerate(run.lines))
    return Transcript(scene.target, tuple(lines), system)


def play(bot: Bot, system: System, scene: Scene, protocol: str, rng: np.random.Generator) -> Run:
    """If the bot refuses the target, the run has no moves. A withheld reply costs one turn."""
    run, steering = Run([Line("context", text) for text in scene.context]), bot.steering
    try:
        target = accept_target(bot.classifier, scene.target, bot.graph)
    except ValueError:
        return run
    avoided: Sequence[str] = ()
    for gone in range(MAX_TURNS):
        if gone and protocol != "self-play":
            run.lines.append(Line("user", _answer(bot, run.lines, protocol, rng)))
        speaker = "user" if protocol == "self-play" and gone % 2 else "bot"
        context = steering.context(run.lines, target, gone, rng=rng, speaker=speaker)
        if speaker == "bot":
            context = listen(bot.classifier, steering, context, avoided)
            context, avoided = look_up(bot.graphs, steering, context), context.avoided
        try:
            move = system.reply(context)
        except UnfitReplyError as error:
            move = Move(stand_in(error))
        run.moves[len(run.lines)] = move
        run.lines.append(Line(speaker, move.text, move.source, move.keyword))
        if mentions(move.text, target):
            return replace(run, reached=True)
    return run


def stand_in(error: UnfitReplyError) -> str:
    """To leave a withheld reply out would flatter its system."""
    logging.getLogger("segue").warning("%s It stands as %s", error, WITHHELD)
    return WITHHELD


def _answer(bot: Bot, lines: Sequence[Line], protocol: str, rng: np.random.Generator) -> str:
    if protocol == "terse":
        return str(rng.choice(TERSE_ANSWERS))
    steering = bot.steering
    context = steering.context(lines, "", rng=rng, speaker="user")
    context = replace(context, answered=steering.encode(lines[-1].text)[None])
    return bot.systems.writer.write(context, Line("user", ""), VISITOR_CANDIDATES)
