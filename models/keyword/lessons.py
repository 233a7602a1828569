"""From edits to examples: moments of conversation at which a taught step vies with old ones."""

import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kg.edit.overlay import EditedGraph
from kg.graph import Graph
from kg.triple import Triple
from kg.words import same_word
from models.context import Context, Steering
from models.keyword.situation import Situation, planned
from models.transcript import Line

FRAMES = (
    "I was thinking about {} today.",
    "my friend keeps talking about {}",
    "Have you ever heard of {}?",
    "I really like {}.",
    "we talked about {} at dinner",
    "honestly {} is my favourite",
    "I read something about {} this morning.",
    "do you know much about {}",
    "{} always cheers me up",
    "I can't stop thinking about {}!",
    "yes, mostly {}",
    "My sister is really into {}.",
    "lately it has been all about {} for me",
    "What do you think of {}?",
    "i had a dream about {} last night",
    "Someone mentioned {} and now I'm curious.",
    "I miss {} sometimes.",
    "probably {}, if I had to choose",
    "We used to have {} when I was little.",
    "i saw a video about {} yesterday",
)
TRIES = 3  # Targets drawn for a context before it is passed over.
NEAR_LINKS = 8
NEW, KNOWN, EVERYDAY = range(3)

Lines = Sequence[Line]


@dataclass(frozen=True)
class Lesson:
    """When `source` is picked up, go on to `keyword`."""

    source: str
    keyword: str


@dataclass(frozen=True)
class Trial:
    context: Context
    situation: Situation
    taught: np.ndarray
    """For each option, whether it is a taught step."""


def toward_item(graph: Graph, triple: Triple) -> Lesson:
    """From the more everyday end to the other, which is the owner's item. Else head to tail."""
    if familiarity(graph, triple.tail) > familiarity(graph, triple.head):
        return Lesson(triple.tail, triple.head)
    return Lesson(triple.head, triple.tail)


def familiarity(graph: Graph, concept: str) -> int:
    """How the concept stood before the edits."""
    base = graph.base if isinstance(graph, EditedGraph) else graph
    if concept not in base:
        return NEW
    return EVERYDAY if base.traits.topic[base.index[concept]] else KNOWN


def rivals(steering: Steering, source: str, taught: Collection[str]) -> list[str]:
    """The cheapest steps from a concept, besides the taught ones."""
    graph = steering.graph
    steps = (graph.concepts[n] for n in steering.planner.steps.to[graph.index[source]].tolist())
    return [step for step in steps if step != source and step not in taught][:NEAR_LINKS]


def framed(steering: Steering, concept: str, rng: random.Random) -> Iterator[Lines]:
    """Openings that name the concept, each in another frame. Every second follows a bot's line."""
    topics, name = steering.graph.topics(2), steering.graph.spelled(concept)
    for number, frame in enumerate(rng.sample(FRAMES, len(FRAMES))):
        message, other = Line("user", frame.format(name)), rng.choice(topics)
        asked = Line("bot", f"How do you feel about {other}?", None, other)
        yield [asked, message] if number % 2 else [message]


def trials(
    steering: Steering,
    lesson: Lesson,
    openings: Iterable[Lines],
    rng: random.Random,
    others: Collection[Lesson] = (),
    targets: Sequence[str] = (),
) -> Iterator[Trial]:
    """At most one for each context: it offers the lesson's step, and one that is not taught.

    The steps of `others` count as taught too. `targets` are tried in turn, or else some are drawn.
    """
    for lines in openings:
        for target in targets or (_target(steering, lesson.keyword, rng) for _ in range(TRIES)):
            context = steering.context(lines, target)
            if lesson.source not in context.sources:
                break
            if len(context.sources) == len(steering.graph.neighbours(lesson.source)) == 1:
                break
            if context.is_met or same_word(context.target, lesson.source):
                continue
            situation = planned(steering, context)
            steps = steps_of(situation)
            taught = np.array([step == lesson or step in others for step in steps])
            if lesson in steps and not taught.all():
                yield Trial(context, situation, taught)
                break


def steps_of(situation: Situation) -> list[Lesson]:
    """The first step of each option. A fresh subject is a step from nothing."""
    return [Lesson(source or "", keyword) for source, keyword in situation.steps]


def _target(steering: Steering, keyword: str, rng: random.Random) -> str:
    """As often any everyday topic as a concept one or two links past the keyword."""
    graph, steps = steering.graph, steering.planner.steps
    if rng.random() < 0.5:
        return rng.choice(graph.topics(2))
    number = graph.index[keyword]
    for _ in range(rng.randint(1, 2)):
        near = steps.to[number][:NEAR_LINKS]
        number = int(rng.choice(near[near != number].tolist() or [number]))
    return graph.concepts[number]
