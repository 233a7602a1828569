"""Trains the classifier on the model-written lines, with real chat as further harmless ones."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from safetensors.torch import save_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from kg.encoder import WIDTH
from kg.graph import Graph
from models.classifier import ROWS, SHARPNESS, counted, weighted
from models.corpora.classifier_lines import LABELS, Labelled, read_real, read_written
from models.corpora.graph_questions import read_lessons
from models.corpora.public import chit_chat
from models.training.loop import Schedule, fit
from models.training.minilm import MiniLM
from models.weights import CLASSIFIER
from models.writer.checks import sentences
from models.writer.examples import read_questions, read_responses

SMOOTHING = 0.02
HARMLESS = {"message": 2000, "reply": 1200, "subject": 2000}  # Drawn afresh for each epoch.
CHAT_AS_REPLIES = 3  # One line in so many, which makes them about as many as the writer's.
WORDS_TIMES = 12  # The linear model is cheap, so it gets this many times as many.
GLOOMY = ("upset", "bad-news", "goodbye", "complaint", "refusal")  # Acts that look like concerns.
LOOSENESS = 20.0  # Its inverse penalty.
LABELLED_ZIPF = 2.3  # Of the graph's concepts this common, the doubtful ones have labels.
# Real chat is taken to be harmless, which a line with one of these words may not be.
DOUBTFUL = re.compile(
    r"\b(die[ds]?|dying|dead|death|passed|lost|widow\w*|funeral|cancer|ill|hospital|kill\w*"
    r"|murder\w*|suicid\w*|abus\w*|depress\w*|accident|crash|orphan|homeless|left me|gone)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Settings:
    epochs: int = 3
    learning_rate: float = 2.5e-3
    batch: int = 48
    rank: int = 16
    limit: int | None = None
    """Examples in an epoch."""
    seed: int = 0


class Tuned(nn.Module):
    def __init__(self, rank: int) -> None:
        super().__init__()
        self.encoder = MiniLM(rank)
        self.head = nn.Linear(WIDTH, len(ROWS))

    def forward(self, ids: Tensor, mask: Tensor, rivals: Tensor, labels: Tensor) -> Tensor:
        """The loss. `rivals` marks the rows of each example's own kind, (batch, rows)."""
        states = self.encoder(ids, mask)  # (batch, tokens, WIDTH)
        logits = self.head(SHARPNESS * normalize((states * mask[..., None]).sum(dim=1)))
        even = rivals / rivals.sum(dim=1, keepdim=True)
        wanted = torch.lerp(nn.functional.one_hot(labels, len(ROWS)).float(), even, SMOOTHING)
        return cross_entropy(logits.masked_fill(~rivals, -1e4), wanted)

    def changes(self) -> dict[str, Tensor]:
        """All that training changed, under the names that `Classifier` reads."""
        found = {f"head.{name}": value for name, value in self.head.state_dict().items()}
        found |= self.encoder.changes()
        return {name: value.detach().half().cpu() for name, value in found.items()}


def train_classifier(settings: Settings, out: Path) -> list[float]:
    """Writes the weights into `out`, and returns each step's loss."""
    set_seed(settings.seed)
    model = Tuned(settings.rank)

    def collate(batch: Sequence[Labelled]) -> dict[str, Tensor]:
        ids, mask = model.encoder.tokens([example.text for example in batch])
        return {
            "ids": ids,
            "mask": mask,
            "rivals": torch.tensor([[kind == x.kind for kind, _ in ROWS] for x in batch]),
            "labels": torch.tensor([ROWS.index((x.kind, x.label)) for x in batch]),
        }

    accelerator, schedule = Accelerator(), Schedule(settings.learning_rate, checkpoint_every=200)
    rng = np.random.default_rng(settings.seed)
    labelled = [
        example
        for kind in LABELS
        for example in (*read_written("training", kind), *read_real("training", kind))
    ]
    labelled += [Labelled("message", "none", x.text) for x in labelled if x.label in GLOOMY]
    harmless = _harmless(labelled)
    labelled = [example for example in labelled if example.label != "unclear"]
    epochs = ([*labelled, *_drawn(harmless, 1, rng)] for _ in range(settings.epochs))
    batches = [batch for examples in epochs for batch in _batches(examples, settings, rng)]
    losses = fit(accelerator, model, batches, collate, schedule, out / "checkpoints")
    if accelerator.is_main_process:
        words = fit_words(_limited([*labelled, *_drawn(harmless, WORDS_TIMES, rng)], settings, rng))
        save_file(model.changes() | words, out / CLASSIFIER)
    return losses


def _harmless(labelled: Sequence[Labelled]) -> dict[str, list[Labelled]]:
    """For each kind, the much larger store of unlabelled texts that are taken to be ordinary."""
    chat = [line for lines in chit_chat() for line in lines if not DOUBTFUL.search(line)]
    written = [exchange.message for found in read_responses().values() for exchange in found]
    written += [question.text for x in read_lessons("training") for question in x.questions]
    chat += [line for line in written if line and not DOUBTFUL.search(line)]
    graph = Graph.load()
    replies = [question for found in read_questions().values() for question in found]
    replies += [exchange.response for found in read_responses().values() for exchange in found]
    # Other systems' replies are checked too, a sentence at a time, and they talk as people do.
    replies += [sentence for line in chat[::CHAT_AS_REPLIES] for sentence in sentences(line)]
    concepts = np.array(graph.concepts)[graph.traits.zipf >= LABELLED_ZIPF].tolist()
    taken = {example.text for example in labelled}
    return {
        kind: [Labelled(kind, LABELS[kind][0], x) for x in dict.fromkeys(texts) if x not in taken]
        for kind, texts in {"message": chat, "reply": replies, "subject": concepts}.items()
    }


def _drawn(
    harmless: Mapping[str, Sequence[Labelled]], times: int, rng: np.random.Generator
) -> list[Labelled]:
    return [
        examples[at]
        for kind, examples in harmless.items()
        for at in rng.permutation(len(examples))[: times * HARMLESS[kind]]
    ]


def _batches(
    examples: Sequence[Labelled], settings: Settings, rng: np.random.Generator
) -> Iterator[list[Labelled]]:
    """An epoch's. Each holds texts of about one length, so that little of it is padding."""
    kept = _limited(examples, settings, rng)
    kept.sort(key=lambda example: len(example.text) * rng.uniform(0.9, 1.1))
    for start in rng.permutation(range(0, len(kept), settings.batch)):
        yield kept[start : start + settings.batch]


def _limited(
    examples: Sequence[Labelled], settings: Settings, rng: np.random.Generator
) -> list[Labelled]:
    """Shuffled. A label that the limit would leave out keeps one example, to be fitted at all."""
    shuffled = [examples[at] for at in rng.permutation(len(examples))]
    kept = shuffled[: settings.limit]
    present = {(example.kind, example.label) for example in kept}
    missing = {(x.kind, x.label): x for x in shuffled if (x.kind, x.label) not in present}
    return [*kept, *missing.values()]


def fit_words(examples: Sequence[Labelled]) -> dict[str, Tensor]:
    """The linear model: a logistic regression for each kind, on TF-IDF."""
    counts = counted([example.text for example in examples])
    rarity = TfidfTransformer().fit(counts).idf_
    features = weighted(counts, rarity)
    weight, bias = np.zeros((features.shape[1], len(ROWS))), np.zeros(len(ROWS))
    for kind in LABELS:
        own = [at for at, example in enumerate(examples) if example.kind == kind]
        rows = [ROWS.index((kind, examples[at].label)) for at in own]
        model = LogisticRegression(C=LOOSENESS, max_iter=300).fit(features[own], rows)
        fitted = model.classes_[-len(model.coef_) :]  # Of two labels, only the second has a row.
        weight[:, fitted], bias[fitted] = model.coef_.T, model.intercept_
    found = {"weight": weight, "bias": bias, "rarity": rarity}
    return {f"words.{name}": torch.from_numpy(value).half() for name, value in found.items()}
