"""TopKG's Algorithm 1: grow G_global from the context toward the target, and back."""

from collections.abc import Iterator, Sequence

import numpy as np

from kg.graph import Graph
from kg.plan.steps import Steps

FRONTIER = 90  # Concepts expanded a hop. It keeps G_global near the paper's 1,000 nodes.
TOLL_IN_SIMILARITY = 0.3  # How much likeness to the goal a poor waypoint must make up for.
PULL = 1.5  # How far likeness to the goal counts against cost when the frontier is cut.


def expand(
    graph: Graph, steps: Steps, start: Sequence[int], goal: np.ndarray, *, k: int, hops: int
) -> Iterator[tuple[int, int, float, int]]:
    """One direction of Algorithm 1, as (concept, neighbour, cost and code of the link).

    Each frontier concept takes the `k` neighbours nearest to itself and the `k` nearest to the
    vector `goal`. Nearness to itself is the step's cost, which counts evidence beside likeness.
    """
    frontier = seen = np.array(start, np.int32)
    spent = np.zeros(len(frontier), np.float32)
    for _ in range(hops):
        to, cost = steps.to[frontier], steps.cost[frontier]  # (frontier, CHOICES)
        real = np.isfinite(cost)
        likeness = graph.matrix[to] @ goal
        toward = np.where(real, likeness - TOLL_IN_SIMILARITY * steps.toll[to], -np.inf)
        chosen = np.zeros(to.shape, bool)
        chosen[:, :k] = True
        np.put_along_axis(chosen, np.argsort(-toward, axis=1)[:, :k], True, axis=1)
        row, column = np.nonzero(chosen & real)
        reached, paid = to[row, column], cost[row, column]
        links = (frontier[row], reached, paid, steps.code[frontier][row, column])
        yield from zip(*(part.tolist() for part in links), strict=True)

        total = spent[row] + paid + steps.toll[reached]
        best = np.argsort(total - PULL * likeness[row, column], kind="stable")
        best = best[~np.isin(reached[best], seen)]
        best = best[np.sort(np.unique(reached[best], return_index=True)[1])][:FRONTIER]
        frontier, spent = reached[best], total[best]
        seen = np.concatenate([seen, frontier])


def surroundings(
    steps: Steps, start: Sequence[int], widths: Sequence[int]
) -> Iterator[tuple[int, int, float, int]]:
    """As `expand`, but with no goal: on each hop, each concept's `widths[hop]` cheapest links."""
    frontier = seen = np.array(start, np.int32)
    for width in widths:
        to, cost, code = (
            table[frontier][:, :width] for table in (steps.to, steps.cost, steps.code)
        )
        real = np.isfinite(cost)
        links = (frontier[np.nonzero(real)[0]], to[real], cost[real], code[real])
        yield from zip(*(part.tolist() for part in links), strict=True)
        frontier = np.setdiff1d(to[real], seen)
        seen = np.concatenate([seen, frontier])
