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
from models.keyword.situation import FEATURES, LINES, MARKS, Situation
from models.qadpt.walk import walk, with_self_loops, within_reach
from models.weights import load_weights

WIDTH = 48
LAYERS = 2
HOPS = 2
DROPOUT = 0.3
SUMMARY = 3 * WIDTH
EVIDENCE = FEATURES + WIDTH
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

        reached, near = within_reach(marks[:, 0], edges, HOPS)
        return Encoded(
            summary=summary,
            is_real=padded([np.ones(len(s.paths), bool) for s in situations]),
            evidence=torch.cat([features, hidden], dim=-1),
            source=vectors[paths[..., 0]],
            keyword=vectors[paths[..., 1]],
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

    def forward(self, encoded: Encoded) -> Tensor:
        """The candidates' logits, (batch, candidates)."""
        choice = self.relations(encoded.states).softmax(dim=-1)
        mass = pad(walk(encoded.start, choice, encoded.edges, HOPS), (1, 0))[encoded.place]
        walked = torch.log1p(100 * mass)[..., None]
        logits = self.score(torch.cat([encoded.evidence, walked], dim=-1))[..., 0]
        logits = logits + ((encoded.source @ self.association) * encoded.keyword).sum(dim=-1)
        return logits.masked_fill(~encoded.is_real, NEVER)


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
    def probabilities(self, situation: Situation) -> np.ndarray:
        return self([situation])[0].softmax(dim=-1).cpu().numpy()
