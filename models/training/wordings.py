"""Meta-trains the learning of an owner's wordings, on clean and edited graphs (ADML, section 3)."""

import random
from dataclasses import replace
from pathlib import Path

import torch
from accelerate.utils import set_seed
from tqdm import tqdm

from models.answers.reader import Reader
from models.answers.wordings import Reading, Wordings
from models.corpora.graph_questions import WAY_LINES, Lesson, read_lessons
from models.training.adml import Settings, Task, meta_train
from models.training.checkpoints import one_process
from models.weights import WORDINGS, save_weights

SHOTS = 3
OTHERS = 24  # Ordinary questions in each query set, whose answers must not change.
OTHERS_WEIGHT = 3.0  # Of them all, where the queries in the owner's wording weigh 1.
EDITS = ("All", "Last1", "Last2")
TAUGHT_WAY = ("taught", True)  # Every task's relation, so that one row of memory serves all.


def train_wordings(settings: Settings, out: Path, limit: int | None = None) -> list[float]:
    """Writes the weights into `out`, and returns each step's loss."""
    set_seed(settings.seed)
    reader, rng = Reader(out), random.Random(settings.seed)
    lessons = read_lessons("training")[:limit]
    pairs = []
    for number, lesson in enumerate(tqdm(lessons, "Reading")):
        lesson = replace(lesson, questions=rng.sample(lesson.questions, OTHERS))
        other = edited(lesson, EDITS[number % len(EDITS)], rng)
        pairs.append([_reading(reader, lesson, graph) for graph in (lesson, other)])

    def draw(rng: random.Random) -> Task:
        is_shot = torch.tensor(rng.sample([1.0] * SHOTS + [0.0] * (WAY_LINES - SHOTS), WAY_LINES))
        support = torch.cat([is_shot, torch.zeros(OTHERS)])
        others = torch.full([OTHERS], OTHERS_WEIGHT / OTHERS)
        query = torch.cat([(1 - is_shot) / (WAY_LINES - SHOTS), others])
        return Task(*(replace(x, weights=w) for x in rng.choice(pairs) for w in (support, query)))

    learner, accelerator = Wordings(), one_process()
    learner.forget([TAUGHT_WAY])
    losses = meta_train(accelerator, learner, draw, settings, out / "checkpoints", len(pairs))
    save_weights(learner, out / WORDINGS[settings.method])
    return losses


def edited(lesson: Lesson, kind: str, rng: random.Random) -> Lesson:
    """DyKgChat's edits, to the facts that answer the owner's wording.

    Last1 gives each a new tail, Last2 also changes what lies a hop beyond, and All takes every
    concept from other graphs.
    """
    changed = {q.end[0].far for q in lesson.own if not isinstance(q.end, str)}
    if kind != "Last1":
        beyond = lesson.triples if kind == "All" else [t for x in changed for t in lesson.around(x)]
        changed |= {end for triple in beyond for end in (triple.head, triple.tail)}
    return lesson.with_others(changed, rng)


def _reading(reader: Reader, lesson: Lesson, graph: Lesson) -> Reading:
    questions = [*lesson.wordings[0], *lesson.questions]
    reading = reader.read([*map(graph.asked, questions)], [q.wanted for q in questions])
    taught = questions[0].wanted[0]
    return replace(reading, ways=[TAUGHT_WAY if way == taught else None for way in reading.ways])
