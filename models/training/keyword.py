"""Trains the keyword model with cross-entropy (TopKG §3.4).

From the corpus it learns which concept within two hops people go on to. Their paths run through
words such as "love" and "time", so which planned route to take is learned from labelled choices.
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from kg.encoder import Encoder
from kg.graph import Graph
from kg.plan.planner import Planner
from models.context import Steering
from models.corpora import labels
from models.corpora.public import tgconv_dialogues
from models.corpora.target_oriented import select
from models.keyword.model import KeywordModel
from models.keyword.situation import Situation, nearby, planned
from models.training.loop import Schedule, fit
from models.transcript import Line
from models.weights import SUPERVISED, save_weights

BATCH = 16
FIRST = 2.0  # The best keyword counts this many times as much as another good one.


@dataclass(frozen=True)
class Settings:
    epochs: int = 3
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    limit: int | None = None
    """Use only this many dialogues, and this many labelled choices."""
    seed: int = 0


@dataclass(frozen=True, repr=False)
class Example:
    situation: Situation
    answer: np.ndarray
    """The wanted probability of each candidate."""

    def __repr__(self) -> str:
        """Short, as `fit` tells one run from another by it."""
        return f"Example({len(self.situation.vectors)}, {self.answer.argmax()})"


class ChoiceLoss(torch.nn.Module):
    def __init__(self, model: KeywordModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, situations: Sequence[Situation], answers: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(self.model(situations), answers)


def train_keyword(settings: Settings, out: Path) -> list[tuple[str, str]]:
    """Write the weights to `out`. Returns the held-out accuracies, in the main process."""
    accelerator, encoder = Accelerator(), Encoder()
    steering = Steering(Planner(Graph.load(), encoder), encoder)
    sets = example_sets(steering, "training", settings.limit)
    model = fit_keyword(accelerator, steering.graph, sets.values(), settings, out / "checkpoints")
    if not accelerator.is_main_process:
        return []
    save_weights(model, out / SUPERVISED)
    return check(model, example_sets(steering, "validation", settings.limit))


def fit_keyword(
    accelerator: Accelerator,
    graph: Graph,
    sets: Iterable[Sequence[Example]],
    settings: Settings,
    checkpoints: Path,
) -> KeywordModel:
    """A batch holds one set's examples, as the sets differ widely in their number of candidates."""
    set_seed(settings.seed)
    rng, batches = random.Random(settings.seed), []
    for _ in range(settings.epochs):
        shuffled = [rng.sample(examples, len(examples)) for examples in sets]
        epoch = [part[at : at + BATCH] for part in shuffled for at in range(0, len(part), BATCH)]
        batches += rng.sample(epoch, len(epoch))
    model = KeywordModel(graph.vectors)
    schedule = Schedule(settings.learning_rate, 200, settings.weight_decay)
    fit(accelerator, ChoiceLoss(model), batches, collate, schedule, checkpoints)
    return model


def collate(examples: Sequence[Example]) -> dict[str, object]:
    answers = pad_sequence([torch.from_numpy(e.answer) for e in examples], batch_first=True)
    return {"situations": [example.situation for example in examples], "answers": answers}


def example_sets(steering: Steering, split: str, limit: int | None) -> dict[str, list[Example]]:
    """A step none of whose right keywords is a candidate is left out."""
    corpus, labelled = [], []
    samples = select(tgconv_dialogues(split)[:limit], steering.graph)
    for sample in tqdm(samples, f"Corpus steps for {split}"):
        for at in sample.span[1:]:
            lines = [Line("context", text) for text in sample.utterances[:at]]
            situation = nearby(steering, steering.context(lines, sample.path[-1]))
            corpus += _example(situation, [sample.path[at - sample.start], *sample.concepts[at]])
    for choice in tqdm(labels.choices(split)[:limit], f"Labelled choices for {split}"):
        context = steering.context(choice.lines, choice.target, choice.turns_gone)
        labelled += _example(planned(steering, context), choice.good)
    return {"corpus steps": corpus, "labelled choices": labelled}


def check(model: KeywordModel, sets: Mapping[str, Sequence[Example]]) -> list[tuple[str, str]]:
    """How often the likeliest keyword is a right one, beside always taking the cheapest."""
    rows = []
    for name, examples in sets.items():
        ours = np.mean([e.answer[model.probabilities(e.situation).argmax()] > 0 for e in examples])
        cheapest = np.mean([example.answer[0] > 0 for example in examples])
        result = f"{100 * ours:.1f}% of {len(examples):,}; the cheapest {100 * cheapest:.1f}%"
        rows.append((f"Held-out accuracy: {name}", result))
    return rows


def _example(situation: Situation | None, good: Sequence[str]) -> list[Example]:
    if situation is None or set(good).isdisjoint(situation.keywords):
        return []
    weights = dict.fromkeys(good, 1.0) | {good[0]: FIRST}
    answer = np.array([weights.get(keyword, 0) for keyword in situation.keywords], np.float32)
    return [Example(situation, answer / answer.sum())]
