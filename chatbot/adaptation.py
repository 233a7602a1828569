"""Adapting the keyword model to a workspace's edits, and trying the result on new messages."""

import copy
import random
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, cycle, islice
from typing import cast

import numpy as np

from chatbot.avoidance import guarded_reply, without
from chatbot.example_questions import ask_again
from chatbot.listening import listen
from chatbot.report import Comparison, Report, Response
from chatbot.systems import DEFAULT
from chatbot.systems.base import Keyworded, Move
from chatbot.systems.catalog import Systems
from chatbot.writers import SERVER, SMOLLM
from kg.edit.avoided import avoided_in
from kg.edit.changes import Changes
from kg.plan.planner import ROUTES, Plan
from models.context import Context, Steering
from models.corpora import labels
from models.device import working_device
from models.keyword.adaptable import AdaptableModel
from models.keyword.lessons import (
    EVERYDAY,
    Lesson,
    Lines,
    Trial,
    familiarity,
    framed,
    rivals,
    toward_item,
    trials,
)
from models.training import few_shot
from models.training.adml import Weights
from models.transcript import Line

MAX_TRIPLES = 10_000  # The newest. The report lists each step, and is read on every turn.
MAX_EXAMPLES = 25  # The newest lines. Each must be planned, which a triple need not.
QUERIES = 6  # Held-out messages at which the bot chooses its step, before and after.
SHOWN = 3  # Of those, how many get their replies worded too.
UNRELATED = 25
SHOWN_CHOICES = 4

Steps = Mapping[str, Sequence[str]]
"""The keywords that are taught for each source."""


class NothingToLearnError(ValueError):
    pass


def adapt(systems: Systems, steering: Steering, changes: Changes) -> tuple[Weights, Report]:
    """Always starts from the meta-trained model, so the result depends on the edits alone."""
    started, model, steering = time.perf_counter(), systems.policy, _planning_once(steering)
    named = {line: steering.finder.spot(line) for line in changes.examples[-MAX_EXAMPLES:]}
    steps = _steps(steering, changes, set(chain(*named.values())))
    lessons = [Lesson(source, word) for source, own in steps.items() for word in own]
    examples = list(_examples(steering, steps, named))
    shifts, losses = _learn(model, steering, steps, examples)
    found = _held_out(steering, lessons) if steps else _after_removals(steering, changes)
    queries = list(islice(found, QUERIES))
    asked = list(ask_again(systems, steering, changes))
    if not (steps or queries or asked):
        raise NothingToLearnError(
            "There is nothing to learn: no edit offers the bot a choice between a taught link "
            "and an old one. The edits are in effect all the same."
        )
    adapted = model.shifted(shifts)
    moves, comparisons = _try_out(systems, steering, (model, adapted), queries)

    def follows(move: Move) -> bool:
        if steps:
            return move.keyword in steps.get(move.source or "", ())
        return all({move.source, move.keyword} != {*key[::2]} for key in changes.removed)

    marks = [[*map(follows, pair)] for pair in zip(*moves, strict=True)] + [x for _, x in asked]
    before, after = (sum(pair[at] for pair in marks) / max(1, len(marks)) for at in (0, 1))
    comparisons = [comparison for comparison, _ in asked] + comparisons
    others = _unrelated(systems)
    same = others.same(few_shot.choices(model, others.samples), adapted, steps)
    return shifts, Report(
        before=before,
        after=after,
        queries=len(marks),
        steps=[[lesson.source, lesson.keyword] for lesson in lessons],
        examples=list(dict.fromkeys(trial.context.lines[-1].text for trial in examples)),
        losses=losses,
        unchanged=int(same.sum()),
        unrelated=len(same),
        device=str(working_device()),
        seconds=time.perf_counter() - started,
        comparisons=sorted(comparisons, key=lambda one: not one.is_changed),
        questions=changes.questions,
        left_out=max(0, len(changes.added) - MAX_TRIPLES),
    )


def adapt_again(model: AdaptableModel, steering: Steering, report: Report) -> Weights:
    """What a report says was practised, learned by a model other than the one that practised it."""
    steps: dict[str, list[str]] = {}
    for source, keyword in report.steps:
        steps.setdefault(source, []).append(keyword)
    named = {line: steering.finder.spot(line) for line in report.examples}
    return _learn(model, steering, steps, list(_examples(steering, steps, named)))[0]


def _learn(
    model: AdaptableModel, steering: Steering, steps: Steps, examples: Sequence[Trial]
) -> tuple[Weights, list[float]]:
    if not steps:
        return {}, []
    support = [few_shot.sketched(model, steering, steps)]
    if examples:  # A line weighs as much as a source, and all of them no more than all sources.
        weight = min(1, len(examples) / len(steps))
        support.append(replace(few_shot.taught(model, examples), weight=weight))
    return few_shot.learn_gently(model, support, len(steps))


def _steps(steering: Steering, changes: Changes, named: Collection[str]) -> Steps:
    """A triple is a step toward its item, and one away from it if an example has `named` that.

    The newest come first. A source with no other step can only lose to the rest of an example line.
    """
    steps: dict[str, dict[str, None]] = {}
    for triple in islice(reversed(changes.added.values()), MAX_TRIPLES):
        lesson = toward_item(steering.graph, triple)
        steps.setdefault(lesson.source, {})[lesson.keyword] = None
        if lesson.keyword in named:
            steps.setdefault(lesson.keyword, {})[lesson.source] = None
    return {
        source: list(own)
        for source, own in steps.items()
        if source in named or rivals(steering, source, own)
    }


def _examples(
    steering: Steering, steps: Steps, named: Mapping[str, Sequence[str]]
) -> Iterator[Trial]:
    """For each line, a moment at which a taught step from a concept that it names is on offer."""
    for line, concepts in named.items():
        own = [Lesson(source, word) for source in concepts for word in steps.get(source, ())]
        for lesson in own[:1]:
            targets = [lesson.keyword] if _is_item(steering, lesson) else []
            rng = random.Random(line)
            yield from trials(steering, lesson, [[Line("user", line)]], rng, own, targets)


def _held_out(steering: Steering, lessons: Sequence[Lesson]) -> Iterator[Context]:
    """Remarks on the lessons' sources. Each heads past its step if it can, or else for its end."""
    rng, every = random.Random(0), set(lessons)
    items = [lesson.keyword for lesson in lessons if _is_item(steering, lesson)]
    drawn = rng.sample(lessons, min(len(lessons), 2 * QUERIES))
    remarks = {lesson: _remarks(steering, lesson.source, rng) for lesson in drawn}
    for lesson in islice(cycle(drawn), 2 * QUERIES):
        for lines in islice(remarks[lesson], 1):
            targets = [rng.choice(items)] if _is_item(steering, lesson) else []
            trial = next(trials(steering, lesson, [lines], rng, every, targets), None)
            context = trial.context if trial else steering.context(lines, lesson.keyword)
            if lesson.source in context.sources and not context.is_met:
                yield context


def _is_item(steering: Steering, lesson: Lesson) -> bool:
    return familiarity(steering.graph, lesson.keyword) < EVERYDAY


def _remarks(steering: Steering, concept: str, rng: random.Random) -> Iterator[Lines]:
    """No questions, which a chat would answer in place of steering."""
    return (x[-1:] for x in framed(steering, concept, rng) if x[-1].text.endswith((".", "!")))


def _after_removals(steering: Steering, changes: Changes) -> Iterator[Context]:
    """Openers that invite a removed step."""
    gone = {concept for concept in changes.dropped if concept not in steering.graph}
    for source, _, keyword in sorted(key for key in changes.removed if gone.isdisjoint(key[::2])):
        if not steering.graph.between(source, keyword):
            lines = next(_remarks(steering, source, random.Random(source)))
            if not (context := steering.context(lines, keyword)).is_met:
                yield context


def _planning_once(steering: Steering) -> Steering:
    """Planning is most of the time, and a message's plan is the same before and after adapting."""
    plans: dict[object, Plan] = {}

    def plan(context: Context, count: int = ROUTES) -> Plan:
        key = (*context.lines, context.target, tuple(context.sources), context.used, count)
        if key not in plans:
            plans[key] = steering.plan(context, count)
        return plans[key]

    remembering = copy.copy(steering)
    remembering.plan = plan  # type: ignore[method-assign]
    return remembering


@lru_cache(1)
def _unrelated(systems: Systems) -> few_shot.Unrelated:
    steering = Steering(systems.graphs.built, systems.graphs.encoder)
    return few_shot.Unrelated(systems.policy, steering, labels.choices("validation")[:UNRELATED])


def _try_out(
    systems: Systems,
    steering: Steering,
    models: Sequence[AdaptableModel],
    queries: Sequence[Context],
) -> tuple[list[list[Move]], list[Comparison]]:
    """Each model's steps as a chat would choose them, and a few in words, the changed first."""
    # These two have GPT-2 word the step anyway, and their responses would wait among the turns.
    writer = "gpt2" if systems.writers.default in (SMOLLM, SERVER) else None
    old, new = (cast(Keyworded, systems.get(DEFAULT, steering, model, writer)) for model in models)
    avoided = avoided_in(steering.graph)
    heard = [without(avoided, listen(systems.graphs.classifier, steering, x)) for x in queries]
    before, after = ([system.decide(context) for context in heard] for system in (old, new))

    def is_same(at: int) -> bool:
        return (before[at].source, before[at].keyword) == (after[at].source, after[at].keyword)

    def worded(system: Keyworded, at: int) -> str:
        """With one seed, two replies differ only by what was learned."""
        return guarded_reply(system, replace(heard[at], rng=np.random.default_rng(0))).text

    comparisons = []
    for at in sorted(range(len(heard)), key=is_same)[:SHOWN]:
        first = worded(old, at)
        second = first if is_same(at) else worded(new, at)
        responses = [_response(steering, before[at], first), _response(steering, after[at], second)]
        comparisons.append(Comparison(heard[at].lines[-1].text, heard[at].target, responses))
    return [before, after], comparisons


def _response(steering: Steering, move: Move, reply: str) -> Response:
    choices = islice(move.choices.items(), SHOWN_CHOICES)
    return Response({steering.graph.spelled(word): share for word, share in choices}, reply)
