"""Meta-trains the keyword model's head, so that a few examples teach it a step and nothing else.

A task is "from this concept, follow this triple". Its clean samples lie on the graph as it is, and
its adversarial ones on a graph in which the triple, or a rival of it, was edited. Both queries also
hold unrelated moments, at which the right answer is what the policy said before.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, cycle, islice
from pathlib import Path

import numpy as np
from accelerate.utils import set_seed
from tqdm import tqdm

from kg.encoder import Encoder
from kg.graph import Graph
from kg.plan.planner import Planner
from models import weights
from models.context import Steering
from models.corpora import labels
from models.keyword.adaptable import AdaptableModel
from models.keyword.lessons import framed, trials
from models.training import adml
from models.training.checkpoints import one_process
from models.training.edit_cases import NEW_TAIL, REMOVED, TWO_HOPS, UNSEEN, Case, Cases
from models.training.few_shot import HeadLearner, Samples, Unrelated, taught

SUPPORT, QUERY = 3, 4
KINDS = (NEW_TAIL, TWO_HOPS, REMOVED, UNSEEN)
UNRELATED = 16  # Moments in a query.
MOMENTS_A_TASK = 4  # Unrelated moments are prepared in this proportion to the tasks.
STEADINESS = 60.0  # How much they count. More changes fewer other choices, and learns less surely.


@dataclass(frozen=True)
class Prepared:
    source: str
    sets: tuple[Samples, ...]
    """Support and query on the clean graph, then on the edited one."""


def train_adml(settings: adml.Settings, cases: int, out: Path) -> list[tuple[str, str]]:
    """Go on from the policy in `out`, or the shipped one, and write the weights there."""
    set_seed(settings.seed)
    accelerator, encoder = one_process(), Encoder()
    steering = Steering(Planner(Graph.load(), encoder), encoder)
    model = AdaptableModel.load(weights.find_weights(out, weights.POLICY), steering.graph.vectors)
    tasks = Tasks(model, steering, cases, settings.seed)
    losses = adml.meta_train(
        accelerator, HeadLearner(model.head), tasks.draw, settings, out / "checkpoints", cases
    )
    weights.save_weights(model, out / weights.META_TRAINED[settings.method])
    first, last = np.mean(losses[:20]), np.mean(losses[-20:])
    rates = [(f"Step size: {name}", f"{r.item():.2g}") for name, r in model.head.rates().items()]
    loss = ("Loss of the first and last 20 steps", f"{first:.3f}, {last:.3f}")
    return [("Device", str(accelerator.device)), loss, *rates]


class Tasks:
    def __init__(self, model: AdaptableModel, steering: Steering, count: int, seed: int) -> None:
        found = islice(_prepare(model, steering, random.Random(seed)), count)
        self._prepared = list(tqdm(found, "Edits", count))
        moments = labels.choices("training")[: max(2 * UNRELATED, MOMENTS_A_TASK * count)]
        self._unrelated = [
            Unrelated(model, steering, moments[at : at + UNRELATED])
            for at in tqdm(range(0, len(moments), UNRELATED), "Unrelated moments")
        ]

    def draw(self, rng: random.Random) -> adml.Task:
        task = rng.choice(self._prepared)
        others = [
            replace(part.samples, weight=STEADINESS)
            for part in self._unrelated
            if not any(task.source in sources for sources in part.sources)
        ]
        clean, clean_query, edited, edited_query = task.sets
        first, second = ([rng.choice(others)] if others else [] for _ in range(2))
        return adml.Task([clean], [clean_query, *first], [edited], [edited_query, *second])


def _prepare(model: AdaptableModel, steering: Steering, rng: random.Random) -> Iterator[Prepared]:
    cases = Cases(steering, held_out=False)
    for kind in cycle(KINDS):
        case = cases.draw(kind, rng)
        if len(sets := tuple(_sets(model, case, rng))) == 4:
            yield Prepared(case.old.source, sets)


def _sets(model: AdaptableModel, case: Case, rng: random.Random) -> Iterator[Samples]:
    """As in a workspace, the support is made of frames. It stops at a set that cannot be filled."""
    for steering, lesson in ((case.clean, case.old), (case.edited, case.new)):
        frames = framed(steering, lesson.source, rng)
        for openings, size in ((frames, SUPPORT), (chain(case.openings, frames), QUERY)):
            found = list(islice(trials(steering, lesson, islice(openings, 2 * size), rng), size))
            if len(found) < size:
                return
            yield taught(model, found)
