"""Qadpt's walk (Tuan et al. 2019, equations 5 to 8) for a question, on links read from their names.

The paper gives each relation a row of weights, so a new one would have none. Here R comes from how
like the question each link reads. The walk runs on the tree of a concept's paths, so it never turns
back, and three more leaves take the place of the paper's gate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from kg.encoder import WIDTH
from models.answers.paths import Path
from models.qadpt.walk import walk
from models.writer.checks import stems

GATES = UNTOLD, DESCRIBE, CHAT = "untold", "describe", "chat"
"""No link answers; the question is what the concept is; the line asks for no fact."""
HOPS = 2
SHARPNESS = 15.0  # Scales the cosines.
SUMMARY, HIDDEN = 16, 48
NEVER = -1e4

End = Path | str
"""Where a walk may end: a path, or one of GATES."""


@dataclass(frozen=True)
class Trees:
    """Some questions' trees, side by side. A node is an `End`, and the roots come after them."""

    question: Tensor  # (nodes,)
    parent: Tensor  # (nodes,)
    slot: Tensor  # (nodes,): the relation by which its parent reaches it. 0 is the self-loop.
    kind: Tensor  # (nodes,): a place in GATES, or after them the number of hops
    links: Tensor  # (nodes, 2): the texts of its first and last link
    signs: Tensor  # (nodes, 6): their directions, and the share of their words in the question

    @classmethod
    def of(cls, asked: Sequence[tuple[str, Sequence[Path]]], texts: Sequence[str]) -> "Trees":
        """`asked` are masked questions with their paths, and `texts` holds those of the links."""
        number, rows, signs = {text: at for at, text in enumerate(texts)}, [], []
        nodes = sum(len(GATES) + len(paths) for _, paths in asked)
        for at, (question, paths) in enumerate(asked):
            root, first, slots = nodes + at, 0, [len(GATES), 0]
            for kind in range(len(GATES)):
                rows.append([at, root, 1 + kind, kind, 0, 0])
                signs.append([0.0] * 6)
            for path in paths:
                if len(path) == 1:
                    first, slots = len(rows), [slots[0] + 1, 0]
                slots[1] += len(path) - 1
                ends = path[0], path[-1]
                place = [root if len(path) == 1 else first, slots[len(path) - 1]]
                rows.append(
                    [at, *place, len(GATES) + len(path) - 1, *(number[x.text] for x in ends)]
                )
                signs.append(
                    [
                        sign
                        for x in ends
                        for sign in (
                            x.way[1],
                            *(_share(y, question) for y in (x.triple.phrase, x.far)),
                        )
                    ]
                )
        table = torch.tensor(rows)
        question_of, parent, slot, kind_of = table.T[:4]
        return cls(
            question_of,
            parent,
            slot,
            kind_of,
            table[:, 4:],
            torch.tensor(signs, dtype=torch.float32),
        )

    def to(self, device: torch.device, **_: object) -> "Trees":
        return Trees(*(tensor.to(device) for tensor in vars(self).values()))

    def k(self, scores: Tensor) -> Tensor:
        """`k = sᵀ Tᴺ` for each node. A first link weighs as much as all that lies beyond it."""
        nodes, roots = len(scores), int(self.question[-1]) + 1
        own = torch.arange(nodes, device=scores.device)
        logits = scores.new_full((nodes + roots, int(self.slot.max()) + 1), NEVER)
        logits = logits.index_put((own, torch.zeros_like(own)), scores)
        logits = logits.index_put((self.parent, self.slot), scores)
        logits = logits.index_put((self.parent, self.slot), logits[:nodes].logsumexp(-1))
        loops = torch.stack([own, torch.zeros_like(own), own])
        edges = torch.cat([torch.stack([self.parent, self.slot, own]), loops], dim=1)
        start = torch.cat([torch.zeros_like(scores), scores.new_ones(roots)])
        return walk(start, logits.softmax(-1), edges, HOPS)[:nodes]

    def loss(self, scores: Tensor, is_right: Tensor) -> Tensor:
        """For each question, minus the log of the mass that ends on a right node."""
        mass = scores.new_zeros(int(self.question[-1]) + 1)
        return -(mass.index_add(0, self.question, self.k(scores) * is_right) + 1e-7).log()


class Scorer(nn.Module):
    """Scores each node. A question is read twice: for what it asks, and for what it goes by."""

    def __init__(self) -> None:
        super().__init__()
        self.attention = nn.Linear(WIDTH, 1)
        self.summary = nn.Linear(WIDTH, SUMMARY)
        self.prior = nn.Linear(WIDTH, len(GATES) + HOPS)
        width = 4 + 6 + SUMMARY + len(GATES) + HOPS
        self.rest = nn.Sequential(nn.Linear(width, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, 1))

    def forward(self, states: Tensor, mask: Tensor, links: Tensor, trees: Trees) -> Tensor:
        """`states` are the questions' tokens, (questions, tokens, WIDTH). `links` are unit rows."""
        asks = pooled(states, mask)
        attention = self.attention(states)[..., 0].masked_fill(mask == 0, NEVER).softmax(-1)
        both = (
            torch.stack([pooled(states, attention), asks], dim=1) @ links.T
        )  # (questions, 2, links)
        cosines = both[trees.question[:, None], :, trees.links].flatten(1)  # (nodes, 4)
        hops = (trees.kind - len(GATES) + 1).clamp(min=0)
        cosines = (cosines - 0.4) * (hops > 0)[:, None]
        kinds = one_hot(trees.kind, len(GATES) + HOPS).to(asks)
        known = [5 * cosines, trees.signs, 5 * self.summary(asks)[trees.question], kinds]
        likeness = SHARPNESS * (cosines[:, 3] + cosines[:, 0] * (hops == 2))
        prior = 5 * self.prior(asks)[trees.question, trees.kind]
        # In float32 under autocast too, as the walk is.
        return likeness.float() + prior + self.rest(torch.cat(known, dim=1))[:, 0]


def pooled(states: Tensor, weights: Tensor) -> Tensor:
    return normalize((states * weights[..., None]).sum(dim=1))


def link_texts(asked: Sequence[tuple[str, Sequence[Path]]]) -> list[str]:
    """Never empty, as a gate's node points at the first."""
    return list(dict.fromkeys(path[-1].text for _, paths in asked for path in paths)) or [""]


def _share(text: str, question: str) -> float:
    return len(stems(text) & stems(question)) / max(1, len(stems(text)))
