"""TopKG's local model (§3.4), in two parts.

The trunk encodes the graphs and the context. The head scores the candidates, and is small enough
to be adapted while a visitor waits and to be kept for each workspace.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad
from torch.nn.utils.rnn import pad_sequence

from kg.encoder import WIDTH as MINILM
from kg.triple import LINK_CODES
from kg.vectors import WIDTH as CONCEPT
from kg.vectors import Vectors
from models.keyword.gcn import RelationalGCN
from models.keyword.situation import EXTRAS, FEATURES, LINES, MARKS, Situation
from models.qadpt.walk import walk, with_self_loops, within_reach
from models.weights import load_weights

WIDTH = 48
LAYERS = 2
HOPS = 2
DROPOUT = 0.3
SUMMARY = 3 * WIDTH
EVIDENCE = FEATURES + WIDTH + 1
FOLLOWS = 4  # The last of the evidence is the chance that the step follows, times this.
PRIOR = 1.5  # Untrained, a route loses this many nats for each unit of cost over the cheapest.
NEVER = -1e4  # The logit of padding.


@dataclass(frozen=True)
class Encoded:
    """The trunk's reading of a batch of situations. Their graphs are joined into one."""

    summary: Tensor  # (batch, SUMMARY): G_global, G_target and the context.
    is_real: Tensor  # (batch, candidates)
    evidence: Tensor  # (batch, candidates, EVIDENCE)
    source: Tensor  # (batch, candidates, CONCEPT)
    keyword: Tensor  # (batch, candidates, CONCEPT)
    states: Tensor  # (nodes within the walk's reach, 2 * WIDTH): each with its context.
    start: Tensor  # (those nodes,)
    edges: Tensor  # (3, links)
    place: Tensor  # (batch, candidates): each keyword's node, counted from 1, or 0 if out of reach.

    @property
    def follows(self) -> Tensor:
        """The chance that each candidate's question follows the talk, (batch, candidates)."""
        return self.evidence[..., -1] / FOLLOWS


@dataclass(frozen=True)
class Options:
    """One situation as the head's last layer sees it, which is all that PPO needs to keep."""

    inputs: Tensor  # (candidates, EVIDENCE + 1)
    rest: Tensor  # (candidates,): the other part of each logit.
    summary: Tensor  # (SUMMARY,)
    follows: Tensor  # (candidates,)


class Trunk(nn.Module):
    projection: Tensor
    """From MiniLM to the concept vectors that the model was trained on."""
    basis: Tensor | None

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("projection", torch.zeros(MINILM, CONCEPT))
        self.register_buffer("basis", None, persistent=False)
        self.concept = nn.Linear(CONCEPT, WIDTH)
        self.marks = nn.Linear(MARKS, WIDTH)
        self.gcn = RelationalGCN(WIDTH, LINK_CODES, LAYERS)
        self.line = nn.Linear(MINILM, WIDTH)
        self.position = nn.Parameter(0.1 * torch.randn(LINES, WIDTH))
        self.context = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, 0.1, batch_first=True)
        self.drop = nn.Dropout(DROPOUT)
        self.learned = nn.Linear(4 * WIDTH + SUMMARY, WIDTH)
        self.measured = nn.Linear(FEATURES, WIDTH)
        self.step_ends = nn.Linear(3 * WIDTH, WIDTH)
        self.step_words = nn.Linear(2 * MINILM + 2 * CONCEPT, WIDTH)
        self.step = nn.Linear(FEATURES - EXTRAS, WIDTH)
        self.follows = nn.Linear(WIDTH, 1)

    def forward(self, situations: Sequence[Situation]) -> Encoded:
        def joined(arrays: Sequence[np.ndarray], axis: int = 0) -> Tensor:
            return torch.from_numpy(np.concatenate(arrays, axis)).to(self.position.device)

        def padded(arrays: Sequence[np.ndarray]) -> Tensor:
            tensors = [torch.from_numpy(array) for array in arrays]
            return pad_sequence(tensors, batch_first=True).to(self.position.device)

        sizes = [len(s.vectors) for s in situations]
        numbered = list(zip(situations, np.cumsum([0, *sizes[:-1]]), strict=True))
        vectors = joined([s.vectors for s in situations]).float()
        if self.basis is not None:
            vectors = normalize(vectors @ self.basis, dim=-1)
        marks = joined([s.marks for s in situations]).float()
        edges = joined([s.edges + np.array([[at], [0], [at]]) for s, at in numbered], axis=1)
        nodes = self.gcn(self.concept(4 * vectors) + self.marks(marks), edges)  # (nodes, WIDTH)

        # Part 2n is situation n's G_global, and part 2n + 1 its G_target.
        counts = [n for s in situations for n in (s.global_nodes, len(s.vectors) - s.global_nodes)]
        part = joined([np.repeat(np.arange(len(counts)), counts)])
        pooled = nodes.new_zeros(len(counts), WIDTH).index_add(0, part, nodes)
        pooled = (pooled / nodes.new_tensor(counts)[:, None]).view(len(situations), -1)
        lines = joined([s.lines[None] for s in situations]).float()
        context = self.context(self.line(4 * lines) + self.position)[:, -1]
        summary = torch.cat([pooled, context], dim=-1)

        paths = padded([s.paths + at for s, at in numbered])  # (batch, candidates, 4)
        features = padded([s.features for s in situations])
        shared = summary[:, None].expand(-1, paths.shape[1], -1)
        along = nodes.index_select(0, paths.flatten()).view(*paths.shape[:2], -1)
        learned = self.learned(self.drop(torch.cat([along, shared], dim=-1)))
        hidden = torch.relu(learned + self.measured(features))
        source, keyword = vectors[paths[..., 0]], vectors[paths[..., 1]]
        asked = padded([s.questions for s in situations]).float()
        words = torch.cat([asked, lines[:, -1:].expand_as(asked), source, keyword], dim=-1)
        first, second = along[..., :WIDTH], along[..., WIDTH : 2 * WIDTH]
        ends = self.step_ends(self.drop(torch.cat([first, second, first * second], dim=-1)))
        step = torch.relu(
            ends + self.step_words(self.drop(words)) + self.step(features[..., EXTRAS:])
        )
        follows = FOLLOWS * self.follows(step).sigmoid()

        reached, near = within_reach(marks[:, 0], edges, HOPS)
        return Encoded(
            summary=summary,
            is_real=padded([np.ones(len(s.paths), bool) for s in situations]),
            evidence=torch.cat([features, hidden, follows], dim=-1),
            source=source,
            keyword=keyword,
            states=torch.cat([nodes[reached], context[part[reached] // 2]], dim=-1),
            start=marks[reached, 0],
            edges=with_self_loops(near, int(reached.sum()), LINK_CODES),
            place=(reached.cumsum(0) * reached)[paths[..., 1]],
        )


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.relations = nn.Linear(2 * WIDTH, LINK_CODES + 1)
        self.score = nn.Linear(EVIDENCE + 1, 1, bias=False)
        # How far one concept calls another to mind, by their vectors.
        self.association = nn.Parameter(torch.zeros(CONCEPT, CONCEPT))
        with torch.no_grad():
            self.score.weight.mul_(0.3)[0, 0] = -PRIOR

    def parts(self, encoded: Encoded) -> tuple[Tensor, Tensor]:
        """What `score` reads of each candidate, and what is added to its result."""
        choice = self.relations(encoded.states).softmax(dim=-1)
        mass = pad(walk(encoded.start, choice, encoded.edges, HOPS), (1, 0))[encoded.place]
        inputs = torch.cat([encoded.evidence, torch.log1p(100 * mass)[..., None]], dim=-1)
        return inputs, ((encoded.source @ self.association) * encoded.keyword).sum(dim=-1)

    def forward(self, encoded: Encoded) -> Tensor:
        """The candidates' logits, (batch, candidates)."""
        inputs, rest = self.parts(encoded)
        return (self.score(inputs)[..., 0] + rest).masked_fill(~encoded.is_real, NEVER)


class KeywordModel(nn.Module):
    def __init__(self, vectors: Vectors | None = None) -> None:
        """A model that is to be trained needs the `vectors` that it will be trained on."""
        super().__init__()
        self.trunk, self.head = Trunk(), Head()
        if vectors:
            self.trunk.projection.copy_(torch.from_numpy(vectors.projection))

    @classmethod
    def load(cls, path: Path, vectors: Vectors) -> Self:
        model = cls()
        load_weights(model, path)
        return model.reading(vectors)

    def reading(self, vectors: Vectors) -> Self:
        """Make it ready for a graph with these vectors. Those of another space are mapped over."""
        ours, theirs = self.trunk.projection, torch.from_numpy(vectors.projection).float()
        if ours.shape != theirs.shape or not torch.allclose(ours, theirs, atol=1e-3):
            self.trunk.basis = torch.linalg.pinv(theirs) @ ours
        return self.eval()

    def forward(self, situations: Sequence[Situation]) -> Tensor:
        return self.head(self.trunk(situations))

    @torch.no_grad()
    def options(self, situation: Situation) -> Options:
        encoded = self.trunk([situation])
        inputs, rest = self.head.parts(encoded)
        return Options(inputs[0], rest[0], encoded.summary[0], encoded.follows[0])

    @torch.no_grad()
    def chances(self, options: Options) -> np.ndarray:
        return (self.head.score(options.inputs)[:, 0] + options.rest).softmax(dim=-1).cpu().numpy()

    def probabilities(self, situation: Situation) -> np.ndarray:
        return self.chances(self.options(situation))
