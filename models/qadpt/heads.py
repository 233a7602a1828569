"""The ways from a decoder state to k, the probabilities of the entities."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from models.qadpt.dykgchat import Fact, Sample
from models.qadpt.walk import likeliest_path, walk, with_self_loops
from models.training.adml import Learner

# Of k, the share that is spread over all entities. A walk gives nothing to those out of its reach,
# and one of them in a gold reply would make the perplexity infinite.
SPREAD = 0.02
INNER_RATE = 0.01  # The step size of meta-learning's inner steps, on a loss summed over entities.


@dataclass(frozen=True)
class Slots:
    """Places in replies where an entity is wanted. Each has its own graph."""

    states: Tensor  # (slots, width)
    starts: Tensor  # (slots, entities): each row is s
    facts: Tensor  # (4, triples): slot, head, relation and tail

    @classmethod
    def of(cls, states: Tensor, samples: Sequence[Sample], entities: int) -> "Slots":
        """A sample for each state. One with no start entity starts from all."""
        starts = np.zeros((len(samples), entities), np.float32)
        for row, sample in zip(starts, samples, strict=True):
            row[list(sample.starts) or slice(None)] = 1 / (len(sample.starts) or entities)
        graphs = [np.zeros((0, 3), np.int64), *(sample.facts for sample in samples)]
        slot = np.repeat(np.arange(len(samples)), [len(sample.graph) for sample in samples])
        facts = np.vstack([slot, np.concatenate(graphs).T])
        return cls(states, states.new_tensor(starts), torch.from_numpy(facts).to(states.device))


class Head(Learner):
    """The part that meta-learning adapts. Its samples are slots and their gold entities."""

    def __init__(self, entities: int, relations: int, hops: int) -> None:
        super().__init__()
        self.entities, self.relations, self.hops = entities, relations, hops

    @abstractmethod
    def k(self, slots: Slots) -> Tensor:
        """(slots, entities)"""

    def path(self, slot: Slots, entity: int) -> list[Fact] | None:
        """The triples that led one slot to this entity, or None if no walk did."""
        return None

    def forward(self, samples: tuple[Slots, Tensor]) -> Tensor:
        slots, gold = samples
        return -self.k(slots).gather(1, gold[:, None]).log().sum()

    def rates(self) -> Mapping[str, float]:
        return {"scores.weight": INNER_RATE, "scores.bias": INNER_RATE}


class Reasoner(Head):
    """Qadpt: each entity chooses among its relations and a self-loop, and `k = sᵀ Tᴺ`."""

    def __init__(self, width: int, entities: int, relations: int, hops: int) -> None:
        super().__init__(entities, relations, hops)
        self.scores = nn.Linear(width, entities * (relations + 1))

    def k(self, slots: Slots) -> Tensor:
        return (1 - SPREAD) * self.reached(slots) + SPREAD / self.entities

    def reached(self, slots: Slots) -> Tensor:
        return walk(*self._side_by_side(slots), self.hops).view_as(slots.starts)

    def path(self, slot: Slots, entity: int) -> list[Fact] | None:
        edges = likeliest_path(*self._side_by_side(slot), self.hops, entity).T.tolist()
        return [(h, r, t) for h, r, t in edges if r != self.relations] if edges else None

    def _side_by_side(self, slots: Slots) -> tuple[Tensor, Tensor, Tensor]:
        """s, R and A of one graph, of which each slot's is an island."""
        slot, head, relation, tail = slots.facts
        first = slot * self.entities
        edges = torch.stack([first + head, relation, first + tail])
        scores = self.scores(slots.states).view(slots.starts.numel(), self.relations + 1)
        choice = scores.softmax(-1)
        return slots.starts.flatten(), choice, with_self_loops(edges, len(choice), self.relations)


class Chooser(Reasoner):
    """Qadpt, whose state also weighs the entities that the walk reached.

    A walk shares a relation's mass evenly among its tails, so it alone cannot tell which of a
    character's many titles is wanted.
    """

    def __init__(self, width: int, entities: int, relations: int, hops: int) -> None:
        super().__init__(width, entities, relations, hops)
        self.preference = nn.Linear(width, entities)

    def reached(self, slots: Slots) -> Tensor:
        weighed = super().reached(slots) * self.preference(slots.states).softmax(-1)
        return weighed / weighed.sum(-1, keepdim=True)

    def rates(self) -> Mapping[str, float]:
        return {name: INNER_RATE for name, _ in self.named_parameters()}


class Recaller(Head):
    """TAware: k comes straight from the state, which first attends to the triples once a hop."""

    def __init__(self, width: int, entities: int, relations: int, hops: int) -> None:
        super().__init__(entities, relations, hops)
        sizes = (entities, relations, entities)
        self.keys = nn.Parameter(torch.randn(sum(sizes), width) / width**0.5)
        self.values = nn.Parameter(torch.randn(sum(sizes), width) / width**0.5)
        self.scores = nn.Linear(width, entities)

    def k(self, slots: Slots) -> Tensor:
        # A triple's key and value are the sums of its three parts', so no triple needs a vector.
        slot, head, relation, tail = slots.facts
        parts = torch.stack([head, self.entities + relation, self.entities + self.relations + tail])
        parts = parts + slot * len(self.keys)  # (3, triples), into a flat (slots, parts)
        state = slots.states
        for _ in range(self.hops):
            matches = state @ self.keys.T
            score = matches.flatten()[parts].sum(0)  # (triples,)
            nothing = state.new_zeros(len(state))
            top = nothing.scatter_reduce(0, slot, score.detach(), "amax", include_self=False)
            weight = (score - top[slot]).exp()
            attention = weight / nothing.index_add(0, slot, weight)[slot]
            read = torch.zeros_like(matches).flatten()
            read = read.index_add(0, parts.flatten(), attention.repeat(3))
            state = state + read.view_as(matches) @ self.values
        return self.scores(state).softmax(-1)


HEADS = {"weighed": Chooser, "qadpt": Reasoner, "taware": Recaller}
