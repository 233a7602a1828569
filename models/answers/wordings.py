"""What a few example questions teach: an owner's own wording for a relation.

Each taught relation gets a row of memory, which starts at zero and is matched with a question's
words and meaning. ADML learns which words count, what of the meaning does, and the step size.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softshrink

from kg.encoder import WIDTH
from kg.words import lemmas, words
from models.answers.network import Trees
from models.answers.paths import Way
from models.training.adml import Learner

BUCKETS = 4096
MEANING = 64
SCALE = 30.0  # Of the learned logarithms, so that Adam's small steps move them.
FIRST_RATE = 3.0


@dataclass(frozen=True)
class Reading:
    """Some questions as the reader saw them. It is not adapted, so it reads them only once."""

    trees: Trees
    scores: Tensor  # (nodes,)
    meanings: Tensor  # (questions, WIDTH)
    grams: Tensor  # (questions, BUCKETS)
    ways: Sequence[Way | None]
    """For each node that is one link away, that link's relation and direction."""
    is_right: Tensor | None = None
    weights: Tensor | None = None
    """How much each question counts in the loss."""

    def to(self, device: torch.device, **_: object) -> "Reading":
        moved = {name: x.to(device) for name, x in vars(self).items() if hasattr(x, "to")}
        return replace(self, **moved)


class Wordings(Learner):
    memory: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.salience = nn.Parameter(torch.zeros(BUCKETS))
        self.meaning = nn.Linear(WIDTH, MEANING)
        self.pace = nn.Parameter(torch.zeros(()))
        self.share = 1.0
        """Of the learned step size."""
        self.faint = 0.0
        """A recall of up to so many nats is ignored."""
        self.forget([])

    def forget(self, ways: Sequence[Way]) -> None:
        """Start again, with an empty row for each of these."""
        self.ways = list(ways)
        memory = self.salience.new_zeros(len(ways), BUCKETS + MEANING)
        self.register_buffer("memory", memory, persistent=False)

    def scores(self, reading: Reading) -> Tensor:
        said = normalize(reading.grams * (SCALE * self.salience).exp())
        recalled = torch.cat([said, self.meaning(reading.meanings)], dim=1) @ self.memory.T
        recalled = softshrink(recalled, self.faint) if self.faint else recalled
        rows = reading.scores.new_tensor([[x == way for way in self.ways] for x in reading.ways])
        return reading.scores + (recalled[reading.trees.question] * rows).sum(dim=1)

    def forward(self, reading: Reading) -> Tensor:
        assert reading.is_right is not None and reading.weights is not None
        return reading.trees.loss(self.scores(reading), reading.is_right) @ reading.weights

    def rates(self) -> Mapping[str, Tensor]:
        return {"memory": self.share * FIRST_RATE * (SCALE * self.pace).exp()}


def grams_of(questions: Sequence[str]) -> Tensor:
    """Which words and pairs of words each holds, hashed."""
    found = torch.zeros(len(questions), BUCKETS)
    for row, question in zip(found, questions, strict=True):
        said = [(lemmas(word) or (word,))[0] for word in words(question)]
        grams = (*said, *map(" ".join, pairwise(said)))
        row[[zlib.crc32(gram.encode()) % BUCKETS for gram in grams]] = 1
    return found
