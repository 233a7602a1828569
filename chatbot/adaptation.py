"""Adapting the keyword model to a workspace's edits, and the report of what came of it."""

import json
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import chain, islice

import numpy as np

from chatbot.systems import DEFAULT
from chatbot.systems.catalog import Systems
from kg.edit.changes import Changes
from kg.words import mentions
from models.context import Steering
from models.corpora import labels
from models.keyword.adaptable import AdaptableModel
from models.keyword.lessons import Lesson, Trial, framed, steps_of, trials
from models.keyword.situation import planned
from models.training import few_shot
from models.training.adml import Weights
from models.transcript import Line

SHOTS, QUERIES = 3, 4
MAX_LESSONS = 25  # The newest triples. Each takes about a third of a second.
MAX_EXAMPLES = 5  # The newest lines, for each triple.
CONTEXTS = 14  # Tried for a step, before it is found to have no rival or to lead nowhere.
UNRELATED = 25
SHOWN_CHOICES = 4


class NothingToLearnError(ValueError):
    pass


@dataclass(frozen=True)
class Response:
    choices: dict[str, float]
    reply: str


@dataclass(frozen=True)
class Report:
    before: float
    """The share of held-out queries on which the edited graph alone gives the taught step,"""
    after: float
    """and that share once adapted."""
    queries: int
    steps: list[list[str]]
    """The source and keyword of each step that was practised. Empty if there are only removals."""
    examples: list[str]
    """The example lines that were practised on."""
    losses: list[float]
    """On the support set, before each gradient step and after the last."""
    unchanged: int
    """The choices that adapting left as they were,"""
    unrelated: int
    """of so many that have nothing to do with the edits."""
    device: str
    seconds: float
    message: str
    target: str
    responses: list[Response]
    """To that held-out message: with no edits, with the edits alone, and adapted."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Report":
        saved = json.loads(text)
        return cls(**saved | {"responses": [Response(**one) for one in saved["responses"]]})


def adapt(systems: Systems, steering: Steering, changes: Changes) -> tuple[Weights, Report]:
    """Always starts from the meta-trained model, so the result depends on the edits alone."""
    started, model = time.perf_counter(), systems.policy
    lessons = dict(islice(_lessons(steering, changes), MAX_LESSONS))
    queries = [trial for _, held_out in lessons.values() for trial in held_out]
    support = [trial for own, _ in lessons.values() for trial in own]
    practised = {trial.context.lines[-1].text for trial in support}
    shifts: Weights = {}
    losses: list[float] = []
    if lessons:
        shifts, losses = few_shot.learn(model, few_shot.taught(model, support), len(lessons))
    elif not (queries := list(islice(_after_removals(steering, changes), 2 * QUERIES))):
        raise NothingToLearnError(
            "There is nothing to learn: no edit offers the bot a choice between a taught link "
            "and an old one. The edits are in effect all the same."
        )
    adapted, held_out = model.shifted(shifts), few_shot.taught(model, queries)
    before, after = (few_shot.right(one, held_out) for one in (model, adapted))
    shown = queries[int(np.argmax(after & ~before))].context
    responses = [
        _respond(systems, *setting, shown.lines, shown.target)
        for setting in ((systems.graphs.steering(), model), (steering, model), (steering, adapted))
    ]
    others, sources = _unrelated(systems), {lesson.source for lesson in lessons}
    same = others.same(few_shot.choices(model, others.samples), adapted, sources)
    return shifts, Report(
        before=float(before.mean()),
        after=float(after.mean()),
        queries=len(queries),
        steps=[[lesson.source, lesson.keyword] for lesson in lessons],
        examples=[line for line in changes.examples if line in practised],
        losses=losses,
        unchanged=int(same.sum()),
        unrelated=len(same),
        device=str(model.head.memory.device),
        seconds=time.perf_counter() - started,
        message=shown.lines[-1].text,
        target=shown.target,
        responses=responses,
    )


def _lessons(
    steering: Steering, changes: Changes
) -> Iterator[tuple[Lesson, tuple[list[Trial], list[Trial]]]]:
    """For each triple, a step with its support and queries: from head to tail, or else back.

    A query shares its frame with no line of the support.
    """
    triples = list(changes.added.values())[: -2 * MAX_LESSONS - 1 : -1]
    every = {Lesson(*ends) for t in triples for ends in ((t.head, t.tail), (t.tail, t.head))}
    for triple in triples:
        ways = [Lesson(triple.head, triple.tail), Lesson(triple.tail, triple.head)]
        examples = {way: [x for x in changes.examples if mentions(x, way.source)] for way in ways}
        for lesson in sorted(ways, key=lambda way: not examples[way]):
            if lesson.keyword not in steering.planner.steps.offers.get(lesson.source, ()):
                continue
            rng = random.Random(f"{lesson.source} {lesson.keyword}")
            frames = list(framed(steering, lesson.source, rng))
            found = list(
                islice(trials(steering, lesson, frames[:CONTEXTS], rng, every), SHOTS + QUERIES)
            )
            if len(found) > SHOTS:
                lead = next(lines[:-1] for lines in frames if lines[:-1])
                own = ([*lead, Line("user", x)] for x in examples[lesson][-MAX_EXAMPLES:])
                support = chain(trials(steering, lesson, own, rng, every), found[:SHOTS])
                yield lesson, (list(support), found[SHOTS:])
                break


def _after_removals(steering: Steering, changes: Changes) -> Iterator[Trial]:
    """Moments that invite a removed step. Any other step is right."""
    gone = {concept for concept in changes.dropped if concept not in steering.graph}
    removed = sorted(key for key in changes.removed if gone.isdisjoint(key[::2]))
    for source, _, keyword in removed[:MAX_LESSONS]:
        if not steering.graph.between(source, keyword):
            for lines in islice(framed(steering, source, random.Random(source)), QUERIES):
                situation = planned(steering, context := steering.context(lines, keyword))
                right = np.array([step != Lesson(source, keyword) for step in steps_of(situation)])
                if right.any() and not context.is_met:
                    yield Trial(context, situation, right)


@lru_cache(1)
def _unrelated(systems: Systems) -> few_shot.Unrelated:
    steering = Steering(systems.graphs.built, systems.graphs.encoder)
    return few_shot.Unrelated(systems.policy, steering, labels.choices("validation")[:UNRELATED])


def _respond(
    systems: Systems, steering: Steering, model: AdaptableModel, lines: Sequence[Line], target: str
) -> Response:
    system = systems.get(DEFAULT, steering, model)
    with systems.busy:
        move = system.reply(steering.context(lines, target))
    choices = islice(move.choices.items(), SHOWN_CHOICES)
    return Response({steering.graph.spelled(word): share for word, share in choices}, move.text)
