"""What tells whether one step, and the question that it would be asked with, follows the talk."""

from collections.abc import Sequence

import numpy as np

from kg.encoder import WIDTH
from kg.labels import pair, read_links
from kg.senses import link_senses, read_senses
from models.context import Context, Steering
from models.writer.checks import stems
from models.writer.step import ASKS, Questions

STEP_FEATURES = 28
PLAIN_FIT = 0.25  # Stands for that of a question that GPT-2 has yet to write.

Step = tuple[str | None, str]
"""The concept picked up, if any, and the keyword."""


def step_features(
    steering: Steering, context: Context, steps: Sequence[Step]
) -> tuple[np.ndarray, np.ndarray]:
    """The features, each of about unit size, and the vector of each step's question, or zeros."""
    questions = Questions(steering.encoder)
    questions.prepare(context, [keyword for _, keyword in steps])
    rows, vectors = [], np.zeros((len(steps), WIDTH), np.float16)
    for at, (source, keyword) in enumerate(steps):
        asked = [0.0] * 8
        if best := questions.best(context, source, keyword):
            vectors[at] = steering.encoder.recall(best[:1])[0]
            is_fitted = questions.is_fitted(best[0], source or keyword, keyword)
            asked = _of_question(steering, context, *best, is_fitted)
        link = _of_link(steering, context, source, keyword)
        rows.append([*asked, *link, *_of_source(context, source)])
    return np.array(rows, np.float32), vectors


def _of_question(
    steering: Steering, context: Context, text: str, fit: float, is_fitted: bool
) -> list[float]:
    (vector,), lines = steering.encoder.recall([text]), context.lines
    before = steering.encode(lines[-2].text) @ vector if len(lines) > 1 else PLAIN_FIT
    last = float(steering.encode(lines[-1].text) @ vector)
    return [
        1,
        *(5 * (x - PLAIN_FIT) for x in (fit, last, before)),
        10 * max(0.0, last - 0.55),
        10 * max(0.0, before - 0.55),
        is_fitted,
        min(2, len(stems(text) & stems(lines[-1].text))),
    ]


def _of_link(steering: Steering, context: Context, source: str | None, keyword: str) -> list[float]:
    planner, graph = steering.planner, steering.graph
    there, topic = planner.vector(keyword), keyword in graph and graph.end(keyword).topic
    own = [4 * float(there @ context.message) - 1, topic == 2, not topic]
    if source is None:
        return [*own, 1, *[0] * 8]
    here, grade = planner.vector(source), planner.steps.grade(source, keyword)
    rest = context.message - (context.message @ here) * here  # What else the message says.
    meant = context.senses.get(source, 0)
    senses = link_senses(source).get(keyword) if source in read_senses() else {meant}
    return [
        *own,
        0,
        *(grade == 1, grade == 2, planner.steps.grade(keyword, source) / 2),
        *(4 * float(here @ there) - 2, 6 * float(rest @ there)),
        read_links().get(pair(source, keyword), True) is None,
        *(senses is None, senses is not None and meant not in senses),
    ]


def _of_source(context: Context, source: str | None) -> list[float]:
    saliences = {subject.concept: subject.salience for subject in context.subjects}
    is_named, is_asked = source in saliences, source is not None and source == context.asked
    return [
        2 * saliences.get(source or "", 0),
        2 * (max(saliences.values(), default=0) - saliences.get(source or "", 0)),
        *(is_asked, is_asked and not is_named, is_asked and context.act == "no"),
        context.senses.get(source or "", 0) > 0,
        context.act in ASKS,
        context.act == "bad-news",
    ]
