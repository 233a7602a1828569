"""Trains the keyword model with cross-entropy (TopKG §3.4).

From the corpus it learns which concept within two hops people go on to. Their paths run through
words such as "love" and "time", so which planned route to take is learned from labelled choices.
From graded steps it learns whether a question follows, which is the simulator's reward.
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from kg.encoder import Encoder
from kg.graph import Graph
from kg.plan.costs import WAYPOINT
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
FOLLOWS = (0.0, 0.6, 1.0)  # What each grade of a step is worth.
STEPS = 3.0  # How much the error on those counts beside that on the choice.


@dataclass(frozen=True)
class Settings:
    epochs: int = 3
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    links: bool = True
    """Without them the GCN sees each concept alone, which shows what they add."""
    limit: int | None = None
    """Use only this many dialogues, and this many labelled choices."""
    seed: int = 0


@dataclass(frozen=True, repr=False)
class Example:
    situation: Situation
    answer: np.ndarray
    """The wanted probability of each candidate, or zeros if none is known to be right."""
    follows: np.ndarray | None = None
    """How well each one's question follows, from 0 to 1, or -1 where that is not labelled."""

    def __repr__(self) -> str:
        """Short, as `fit` tells one run from another by it."""
        return f"Example({len(self.situation.vectors)}, {self.answer.argmax()})"


class ChoiceLoss(torch.nn.Module):
    def __init__(self, model: KeywordModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, situations: Sequence[Situation], answers: Tensor, follows: Tensor) -> Tensor:
        encoded, is_labelled = self.model.trunk(situations), follows >= 0
        errors = (encoded.follows - follows)[is_labelled].square().sum() / len(situations)
        return cross_entropy(self.model.head(encoded), answers) + STEPS * errors


def train_keyword(settings: Settings, out: Path) -> list[tuple[str, str]]:
    """Write the weights to `out`. Returns the held-out accuracies, in the main process."""
    accelerator, encoder = Accelerator(), Encoder()
    steering = Steering(Planner(Graph.load(), encoder), encoder)
    sets = example_sets(steering, "training", settings.limit, links=settings.links)
    model = fit_keyword(accelerator, steering.graph, sets.values(), settings, out / "checkpoints")
    if not accelerator.is_main_process:
        return []
    save_weights(model, out / SUPERVISED)
    held_out = example_sets(steering, "validation", settings.limit, links=settings.links)
    return [*check(model, held_out), *check_steps(model, held_out["labelled choices"])]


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
    grades = [np.full_like(e.answer, -1) if e.follows is None else e.follows for e in examples]
    follows = pad_sequence(list(map(torch.from_numpy, grades)), batch_first=True, padding_value=-1)
    return {"situations": [e.situation for e in examples], "answers": answers, "follows": follows}


def example_sets(
    steering: Steering, split: str, limit: int | None, *, links: bool = True
) -> dict[str, list[Example]]:
    """A corpus step none of whose right keywords is a candidate is left out."""
    corpus, labelled = [], []
    samples = select(tgconv_dialogues(split)[:limit], steering.graph)
    for sample in tqdm(samples, f"Corpus steps for {split}"):
        for at in sample.span[1:]:
            lines = [Line("context", text) for text in sample.utterances[:at]]
            situation = nearby(steering, steering.context(lines, sample.path[-1]))
            corpus += _example(situation, [sample.path[at - sample.start], *sample.concepts[at]])
    for choice in tqdm(labels.choices(split)[:limit], f"Labelled choices for {split}"):
        labelled.append(_labelled(planned(steering, choice.context(steering)), choice))
    sets = {"corpus steps": corpus, "labelled choices": labelled}
    return sets if links else {name: list(map(unlinked, own)) for name, own in sets.items()}


def unlinked(example: Example) -> Example:
    situation = example.situation
    return replace(example, situation=replace(situation, edges=situation.edges[:, :0]))


def check(model: KeywordModel, sets: Mapping[str, Sequence[Example]]) -> list[tuple[str, str]]:
    """How often the likeliest keyword is a right one, beside always taking the cheapest."""
    rows = []
    for name, every in sets.items():
        examples = [example for example in every if example.answer.any()]
        ours = np.mean([e.answer[model.probabilities(e.situation).argmax()] > 0 for e in examples])
        cheapest = np.mean([example.answer[0] > 0 for example in examples])
        result = f"{100 * ours:.1f}% of {len(examples):,}; the cheapest {100 * cheapest:.1f}%"
        rows.append((f"Held-out accuracy: {name}", result))
    return rows


def check_steps(model: KeywordModel, examples: Sequence[Example]) -> list[tuple[str, str]]:
    """How well it tells the steps that follow at least passably from those that do not."""
    found = [
        (float(guess), grade > 0, is_rare)
        for e in examples
        if e.follows is not None
        for guess, grade, is_rare in zip(
            model.options(e.situation).follows, e.follows, _is_rare(e.situation), strict=True
        )
        if grade >= 0
    ]
    guesses, truths, rare = np.array(found).T
    return [
        (f"Held-out ROC area: {name}", f"{roc_auc_score(truths[x], guesses[x]):.3f} of {x.sum():,}")
        for name, x in (("all steps", rare >= 0), ("steps to no topic", rare > 0))
        if len(set(truths[x])) > 1
    ]


def _is_rare(situation: Situation) -> np.ndarray:
    return situation.marks[situation.paths[:, 1], 2] >= WAYPOINT[0]


def _labelled(situation: Situation, choice: labels.Choice) -> Example:
    """A keyword whose question does not follow is no good, however well it leads on."""
    grades = [choice.grades.get(step) for step in situation.steps]
    bad = {word for word, grade in zip(situation.keywords, grades, strict=True) if grade == 0}
    found = _example(situation, [word for word in choice.good if word not in bad])
    answer = found[0].answer if found else np.zeros(len(grades), np.float32)
    follows = np.array([-1 if grade is None else FOLLOWS[grade] for grade in grades], np.float32)
    return Example(situation, answer, follows)


def _example(situation: Situation | None, good: Sequence[str]) -> list[Example]:
    if situation is None or set(good).isdisjoint(situation.keywords):
        return []
    weights = dict.fromkeys(good, 1.0) | {good[0]: FIRST}
    answer = np.array([weights.get(keyword, 0) for keyword in situation.keywords], np.float32)
    return [Example(situation, answer / answer.sum())]
