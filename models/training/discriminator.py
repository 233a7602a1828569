"""Trains the discriminator, and checks it on held-out exchanges and against people's scores."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from scipy.stats import spearmanr
from sklearn.metrics import balanced_accuracy_score
from torch.nn.functional import binary_cross_entropy_with_logits

from kg.encoder import Encoder
from kg.graph import Graph
from models.corpora import labels
from models.corpora.public import Judgement, grade_judgements, tgconv_dialogues
from models.corpora.target_oriented import select
from models.discriminator import QUESTIONS, Discriminator, Exchange, collate, parts_of
from models.training.exchanges import Example, from_judgements, from_pools, from_samples
from models.training.loop import Schedule, fit
from models.weights import DISCRIMINATOR, save_weights

NUMBER = {question: number for number, question in enumerate(QUESTIONS)}
BATCH = 48
SORTED_BATCHES = 20  # Sorted by length together, which leaves little padding.


@dataclass(frozen=True)
class Settings:
    epochs: int = 1
    """Over the corpus, each with fresh negatives."""
    repeats: int = 3
    """How often a labelled reply is seen in an epoch."""
    limit: int | None = None
    """Use only this many dialogues, and this many of each kind of label."""
    learning_rate: float = 1e-3
    seed: int = 0


class AnswerLoss(torch.nn.Module):
    """Cross-entropy on the one question that each example answers."""

    def __init__(self, model: Discriminator) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, question: torch.Tensor, answer: torch.Tensor, **inputs: torch.Tensor
    ) -> torch.Tensor:
        logits = self.model(**inputs).gather(1, question[:, None])[:, 0]
        return binary_cross_entropy_with_logits(logits, answer)


class Reader:
    """MiniLM's token states of every line, computed once."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._states: dict[str, np.ndarray] = {}

    def read(self, lines: Iterable[Sequence[str]], *, progress: bool = False) -> None:
        texts = sorted({text for three in lines for text in _texts(three)} - self._states.keys())
        for row, states in self._encoder.states(texts, progress=progress):
            self._states[texts[row]] = states.astype(np.float16)

    def exchange(self, lines: Sequence[str]) -> Exchange:
        return Exchange(*(self._states[text] for text in _texts(lines)))

    def collate(self, examples: Sequence[Example]) -> dict[str, torch.Tensor]:
        return collate([self.exchange(example.lines) for example in examples]) | {
            "question": torch.tensor([NUMBER[example.question] for example in examples]),
            "answer": torch.tensor([float(example.answer) for example in examples]),
        }

    def answers(self, model: Discriminator, lines: Sequence[Sequence[str]]) -> np.ndarray:
        self.read(lines)
        parts = (lines[at : at + BATCH] for at in range(0, len(lines), BATCH))
        return np.concatenate([model.answers(list(map(self.exchange, part))) for part in parts])


def _texts(lines: Sequence[str]) -> tuple[str, ...]:
    return *lines[:2], *parts_of(lines[2])


def train_discriminator(settings: Settings, out: Path) -> list[tuple[str, str]]:
    """Write the weights to `out`. Returns what `check` measures, in the main process."""
    set_seed(settings.seed)
    accelerator, graph, reader = Accelerator(), Graph.load(), Reader(Encoder())
    batches = training_batches(settings, graph)
    reader.read((e.lines for batch in batches for e in batch), progress=accelerator.is_main_process)
    model = Discriminator()
    schedule = Schedule(settings.learning_rate, checkpoint_every=250, weight_decay=0.1)
    fit(accelerator, AnswerLoss(model), batches, reader.collate, schedule, out / "checkpoints")
    if not accelerator.is_main_process:
        return []
    save_weights(model, out / DISCRIMINATOR)
    return check(model, reader, graph, settings.limit)


def training_batches(settings: Settings, graph: Graph) -> list[list[Example]]:
    rng = random.Random(settings.seed)
    samples = select(tgconv_dialogues("training")[: settings.limit], graph)
    labelled = [
        *from_pools(labels.pools("training")[: settings.limit]),
        *from_judgements(labels.coherence("training")[: settings.limit]),
    ]
    batches = []
    for _ in range(settings.epochs):
        examples = [*from_samples(samples, graph, rng), *labelled * settings.repeats]
        rng.shuffle(examples)
        for start in range(0, len(examples), BATCH * SORTED_BATCHES):
            part = examples[start : start + BATCH * SORTED_BATCHES]
            part.sort(key=lambda example: sum(map(len, example.lines)))
            alike = [part[at : at + BATCH] for at in range(0, len(part), BATCH)]
            batches += rng.sample(alike, len(alike))
    return batches


def check(
    model: Discriminator, reader: Reader, graph: Graph, limit: int | None = None
) -> list[tuple[str, str]]:
    samples = select(tgconv_dialogues("validation")[:limit], graph)
    examples = [
        *from_samples(samples, graph, random.Random(0)),
        *from_pools(labels.pools("validation")[:limit]),
    ]
    answers = reader.answers(model, [example.lines for example in examples]) > 0.5
    right: dict[str, list[bool]] = {}
    for example, said in zip(examples, answers, strict=True):
        is_right = said[NUMBER[example.question]] == example.answer
        right.setdefault(f"{example.question}, {example.kind}", []).append(is_right)
    rows = [
        (f"Held-out accuracy: {name}", f"{100 * np.mean(found):.1f}% of {len(found):,}")
        for name, found in sorted(right.items())
    ]
    sense = [
        (e.answer, x[NUMBER["sense"]])
        for e, x in zip(examples, answers, strict=True)
        if e.kind == "writer"
    ]
    balanced = balanced_accuracy_score(*zip(*sense, strict=True))
    rows.append(("The same, with sensible and silly weighed alike", f"{balanced:.1%}"))
    scored = {
        "model-labelled": labels.coherence("validation"),
        "GRADE's people": grade_judgements(),
    }
    for name, judged in scored.items():
        ours, plain = correlations(model, reader, judged[:limit])
        rows.append((f"Spearman: {name}", f"{ours:.3f}; MiniLM cosine {plain:.3f}"))
    return rows


def correlations(model: Discriminator, reader: Reader, judged: Sequence[Judgement]) -> list[float]:
    """Spearman's with the scores: the model's answer on coherence, then the plain cosine."""
    lines = [example.lines for example in from_judgements(judged)]
    answers = reader.answers(model, lines)[:, NUMBER["coherence"]]
    sentences = collate([reader.exchange(three) for three in lines])["vectors"]
    cosines = (sentences[:, 1] * sentences[:, 2]).sum(dim=-1)
    return [spearmanr(x, [item.score for item in judged]).statistic for x in (answers, cosines)]
