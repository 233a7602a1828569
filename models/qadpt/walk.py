"""Qadpt's reasoning head (Tuan et al. 2019): choose relations from a state, and walk the graph.

The graph is an input, so an edit changes where the walk ends with no retraining. The walk is
sparse: its cost grows with the links, not with the square of the entities.
"""

import torch
from torch import Tensor


def with_self_loops(edges: Tensor, entities: int, relation: int) -> Tensor:
    """`edges` is (3, links): head, relation and tail. A walk may then stop short of its hops."""
    each = torch.arange(entities, device=edges.device)
    return torch.cat([edges, torch.stack([each, torch.full_like(each, relation), each])], dim=1)


def walk(start: Tensor, choice: Tensor, edges: Tensor, hops: int) -> Tensor:
    """`k = sᵀ Tᴺ`, where `T = R·A` with its rows normalised.

    `start` is s, (..., entities). `choice` is R, each entity's probabilities of the relations,
    (..., entities, relations). `edges` lists the ones of A, and every entity needs at least one.
    """
    head, _, tail = edges
    step = _transitions(choice, edges)
    mass, nothing = start.to(step.dtype), step.new_zeros(choice.shape[:-1])
    for _ in range(hops):
        mass = nothing.index_add(-1, tail, mass.index_select(-1, head) * step)
    return mass


def likeliest_path(start: Tensor, choice: Tensor, edges: Tensor, hops: int, end: int) -> Tensor:
    """The edges of one walk's likeliest way to `end`, (3, hops), or none if it has no way there."""
    head, _, tail = edges
    step = _transitions(choice, edges)
    best, arriving = start.to(step.dtype), []
    for _ in range(hops):
        arriving.append(best[head] * step)
        best = torch.zeros_like(best).scatter_reduce(0, tail, arriving[-1], "amax")
    if best[end] == 0:
        return edges[:, :0]
    taken: list[int] = []
    for mass in reversed(arriving):
        taken.insert(0, int((mass * (tail == end)).argmax()))
        end = int(head[taken[0]])
    return edges[:, taken]


def _transitions(choice: Tensor, edges: Tensor) -> Tensor:
    """The entries of T, one for each edge: (..., links)."""
    head, relation, _ = edges
    choice = choice.to(torch.promote_types(choice.dtype, torch.float32))  # Autocast gives less.
    weight = choice.flatten(-2).index_select(-1, head * choice.shape[-1] + relation)
    total = torch.zeros_like(choice[..., 0]).index_add(-1, head, weight)
    return weight / total.index_select(-1, head).clamp(min=1e-12)


def within_reach(start: Tensor, edges: Tensor, hops: int) -> tuple[Tensor, Tensor]:
    """The entities that a walk can reach, and the edges that it can take, renumbered to match."""
    reached = start > 0
    taken = torch.zeros_like(edges[0], dtype=torch.bool)
    for _ in range(hops):
        taken = reached[edges[0]]
        reached = reached.index_fill(0, edges[2, taken], True)
    number = reached.cumsum(0) - 1
    head, relation, tail = edges[:, taken]
    return reached, torch.stack([number[head], relation, number[tail]])
