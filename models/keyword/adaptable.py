"""The keyword model as ADML trains it: its head gains a memory, and step sizes of its own.

The head's other weights serve every concept, so a step on them changes every conversation. The
memory is addressed by a sparse code of the concept picked up, so a step on it changes what follows
that concept and little else. It is empty until a workspace adapts.
"""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from kg.vectors import WIDTH as CONCEPT
from kg.vectors import Vectors
from models.keyword.model import Encoded, Head, KeywordModel
from models.weights import POLICY

SLOTS = 1024
THRESHOLD = 2.0  # In standard deviations: at first a concept lights about one slot in 44.
RATES = {  # Before meta-training.
    "memory": 4.0,
    "association": 1e-3,
    "score.weight": 1e-3,
    "relations.weight": 1e-3,
    "relations.bias": 1e-3,
}
RATE_GAIN = 10  # Adam moves a weight by about 1e-3 a step, and a log step size has far to go.


class AdaptableHead(Head):
    memory: Tensor

    def __init__(self) -> None:
        super().__init__()
        keys = torch.randn(SLOTS, CONCEPT, generator=torch.Generator().manual_seed(0))
        self.keys = nn.Parameter(normalize(keys, dim=-1))
        self.threshold = nn.Parameter(torch.full((SLOTS,), THRESHOLD * CONCEPT**-0.5))
        self.register_buffer("memory", torch.zeros(SLOTS, CONCEPT), persistent=False)
        self.haste = nn.Parameter(torch.zeros(len(RATES)))

    def parts(self, encoded: Encoded) -> tuple[Tensor, Tensor]:
        code = normalize((encoded.source @ self.keys.T - self.threshold).relu(), dim=-1, eps=1e-3)
        inputs, rest = super().parts(encoded)
        return inputs, rest + ((code @ self.memory) * encoded.keyword).sum(dim=-1)

    def rates(self) -> dict[str, Tensor]:
        learned = zip(RATES.items(), (RATE_GAIN * self.haste).exp(), strict=True)
        return {name: rate * factor for (name, rate), factor in learned}


class AdaptableModel(KeywordModel):
    head: AdaptableHead

    def __init__(self, vectors: Vectors | None = None) -> None:
        super().__init__(vectors)
        self.head = AdaptableHead()

    @classmethod
    def load(cls, path: Path, vectors: Vectors) -> Self:
        """PPO's weights load too. They get the memory as it is before meta-training."""
        if path.name != POLICY:
            return super().load(path, vectors)
        policy, model = KeywordModel.load(path, vectors), cls()
        model.trunk = policy.trunk
        model.head.load_state_dict(policy.head.state_dict(), strict=False)
        return model.eval()

    def shifted(self, shifts: Mapping[str, Tensor]) -> Self:
        """A model that shares this one's trunk, with `shifts` added to its head's weights."""
        model = copy.deepcopy(self, {id(self.trunk): self.trunk})
        weights = model.head.state_dict() | {"memory": model.head.memory}
        for name, shift in shifts.items():
            weights[name] += shift.to(weights[name])
        return model
