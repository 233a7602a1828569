"""Trains the reader of questions, through the walk, on the model-written graphs."""

import random
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from safetensors.torch import save_file
from torch import Tensor, nn

from models.answers.network import CHAT, Scorer, Trees, link_texts, pooled
from models.answers.paths import SLOT, masked
from models.answers.reader import right_nodes
from models.corpora.graph_questions import Lesson, Question, read_lessons
from models.training.loop import Schedule, fit
from models.training.minilm import MiniLM
from models.weights import READER
from models.writer.examples import read_responses

ELSEWHERE = 0.4  # The weight of a question that is put to another concept than it was written for.
SMALL_TALK = 6  # Lines from the writer's examples that join each graph's, and ask for no fact.
TALK_ACTS = ("remark", "personal", "good-news", "bad-news", "yes", "no", "refusal")
RENAMED = 0.3  # The share of concepts that take another graph's name, so that relations count.
UNNAMED = 0.08  # The share of questions that leave their concept out, as "how much?" does.


@dataclass(frozen=True)
class Settings:
    epochs: int = 2
    learning_rate: float = 2e-3
    rank: int = 16
    limit: int | None = None
    """Graphs in an epoch."""
    seed: int = 0


class Tuned(nn.Module):
    def __init__(self, rank: int) -> None:
        super().__init__()
        self.encoder, self.scorer = MiniLM(rank), Scorer()

    def forward(
        self,
        questions: tuple[Tensor, Tensor],
        links: tuple[Tensor, Tensor],
        rows: Tensor,
        trees: Trees,
        is_right: Tensor,
        weights: Tensor,
    ) -> Tensor:
        """The loss. `rows` are the trees' questions, as several trees share one."""
        states, vectors = self.encoder(*questions)[rows], pooled(self.encoder(*links), links[1])
        scores = self.scorer(states, questions[1][rows], vectors, trees)
        return trees.loss(scores, is_right) @ weights / weights.sum()

    def batch(self, lesson: Lesson, seed: int) -> dict[str, object]:
        """A graph's questions, and each one-hop one again of another concept, which may lack it."""
        rng = random.Random(seed)
        names = {end for triple in lesson.triples for end in (triple.head, triple.tail)}
        graph = lesson.with_others({x for x in sorted(names) if rng.random() < RENAMED}, rng)
        texts = [masked(question.text, question.start) for question in lesson.questions]
        texts = [
            x.replace(f" {SLOT} ", " ").removesuffix(f" {SLOT}") if rng.random() < UNNAMED else x
            for x in texts
        ]
        cases = [(row, question, 1.0) for row, question in enumerate(lesson.questions)]
        for text in rng.sample(_small_talk(), SMALL_TALK):
            cases.append((len(texts), Question(text, rng.choice(lesson.triples).head, CHAT), 1.0))
            texts.append(text)
        for row, question in enumerate(lesson.questions):
            if not isinstance(question.end, str) and len(question.end) == 1:
                near = (t.head if question.end[0].is_forward else t.tail for t in lesson.triples)
                cases.append((row, replace(question, start=rng.choice([*near])), ELSEWHERE))
        asked = [(texts[row], graph.asked(question)[1]) for row, question, _ in cases]
        links = link_texts(asked)
        return {
            "questions": self.encoder.tokens(texts),
            "links": self.encoder.tokens(links),
            "rows": torch.tensor([row for row, _, _ in cases]),
            "trees": Trees.of(asked, links),
            "is_right": right_nodes(asked, [question.wanted for _, question, _ in cases]),
            "weights": torch.tensor([weight for _, _, weight in cases]),
        }


@cache
def _small_talk() -> list[str]:
    return [
        masked(exchange.message, word or SLOT)
        for (act, word), exchanges in read_responses().items()
        for exchange in exchanges
        if act in TALK_ACTS and exchange.message
    ]


def train_reader(settings: Settings, out: Path) -> list[float]:
    """Writes the weights into `out`, and returns each step's loss."""
    set_seed(settings.seed)
    model, lessons, rng = (
        Tuned(settings.rank),
        read_lessons("training"),
        random.Random(settings.seed),
    )
    batches = [
        [number, rng.getrandbits(32)]
        for _ in range(settings.epochs)
        for number in rng.sample(range(len(lessons)), len(lessons))[: settings.limit]
    ]
    accelerator, schedule = Accelerator(), Schedule(settings.learning_rate, checkpoint_every=200)
    losses = fit(
        accelerator,
        model,
        batches,
        lambda batch: model.batch(lessons[batch[0]], batch[1]),
        schedule,
        out / "checkpoints",
    )
    if accelerator.is_main_process:
        scorer = {f"scorer.{name}": value for name, value in model.scorer.state_dict().items()}
        weights = model.encoder.changes() | scorer
        save_file({name: x.detach().half().cpu() for name, x in weights.items()}, out / READER)
    return losses
