"""Each concept's cheapest steps, as tables, and how well the question of each step follows."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from kg.edit.overlay import EditedGraph, Patched
from kg.graph import Graph, TripleTable
from kg.labels import Pair, read_grades, read_links
from kg.plan.costs import (
    AWKWARD,
    FALSE,
    NATURAL,
    UNFIT,
    WAYPOINT,
    hub_toll,
    link_cost,
    waypoint_toll,
)
from kg.triple import LINK_CODES, link_code

CHOICES = 32  # Steps kept for each concept, which makes planning time independent of graph size.
VOUCHED = 0.35  # A taught link's ends count as at least this alike, as most good links' are.
OFFERS = 4  # Of a concept's taught links, the newest so many are always considered.
CHUNK = 2_000  # Links whose vectors fit in the processor's cache together.

Tables = tuple[np.ndarray | Patched, ...]


class Steps:
    """Row `c` of `to`, `cost` and `code` holds concept `c`'s best links, cheapest first.

    A link's rank counts its far end's `toll`, the cost of using that concept as a waypoint.
    Unused places point back at `c` and cost infinity.
    """

    def __init__(self, graph: Graph) -> None:
        size = len(graph.concepts)
        self._labels = _Labels.of(graph)
        links = _Links.of(graph.table, graph.relations, size, self._labels)
        hub = hub_toll(np.bincount(links.start, minlength=size))
        self.toll = (waypoint_toll(graph.traits) + hub).astype(np.float32)
        tables = _best(graph, links, self.toll, np.arange(size))
        self.to, self.cost, self.code = cast(Tables, tables)
        self.offers: dict[str, list[str]] = {}
        """The steps that a plan from each concept considers, even if others are cheaper."""
        self._grades = read_grades()
        self.taught: set[Pair] = set()

    def grade(self, subject: str, keyword: str) -> int:
        """How well talk moves this way: 2 plainly or as taught, 1 passably, 0 not known to."""
        return 2 if (subject, keyword) in self.taught else self._grades.get((subject, keyword), 0)

    def edited(self, graph: EditedGraph) -> "Steps":
        """The steps of a graph that is laid over this one's. Only the rows that change are made."""
        steps, size, rows = copy.copy(self), len(graph.concepts), graph.touched
        links = _Links.of(graph.touching(rows), graph.relations, size, self._labels)
        is_own = np.isin(links.start, rows)
        links = _Links(*(column[is_own] for column in vars(links).values()))
        degree = np.bincount(links.start, minlength=size)
        leads_on = degree > 1
        leads_on[: len(self.toll)] = True
        # A shop's hundred coffees must not crowd out the links that lead somewhere from coffee.
        tolls = np.where(leads_on, waypoint_toll(graph.traits), WAYPOINT[0] + UNFIT)[
            len(self.toll) :
        ]
        steps.toll = np.concatenate([self.toll, tolls], dtype=np.float32)

        own = graph.table.take(graph.table.natural)
        ends = np.stack([own.head, own.tail], axis=1)[::-1].astype(np.int64)  # The newest first.
        taught = np.stack([ends, ends[:, ::-1]], axis=1).reshape(-1, 2)
        offers: dict[int, list[int]] = {}
        for start, end in zip(*taught[leads_on[taught[:, 1]]].T.tolist(), strict=True):
            if len(offered := offers.setdefault(start, [])) < OFFERS and end not in offered:
                offered.append(end)
        names, pairs = graph.concepts, links.start * size + links.end
        steps.taught = {(names[start], names[end]) for start, end in taught.tolist()}
        steps.offers = {names[start]: [names[n] for n in ends] for start, ends in offers.items()}
        first = np.isin(pairs, [start * size + n for start, ends in offers.items() for n in ends])
        least = VOUCHED * np.isin(pairs, taught @ [size, 1])
        head, tail = graph.table.head.astype(np.int64), graph.table.tail.astype(np.int64)
        links.is_false[np.isin(pairs, [head * size + tail, tail * size + head])] = False
        tables = _best(graph, links, steps.toll, rows, first, least)
        steps.to, steps.cost, steps.code = (
            Patched(old, rows, new)
            for old, new in zip((self.to, self.cost, self.code), tables, strict=True)
        )
        return steps


@dataclass(frozen=True)
class _Labels:
    """The labelled links, once in each direction."""

    start: np.ndarray
    end: np.ndarray
    code: np.ndarray
    """The `link_code` of the true relation, or -1 if there is no real link."""

    @classmethod
    def of(cls, graph: Graph) -> "_Labels":
        index, rows = graph.index, []
        for ends, label in read_links().items():
            head, tail = label.key[::2] if label else ends
            if head in index and tail in index:
                code = link_code(label.key[1]) if label else -1
                rows += [(index[head], index[tail], code), (index[tail], index[head], code | 1)]
        return cls(*np.array(rows, np.int64).reshape(-1, 3).T)


@dataclass(frozen=True)
class _Links:
    """Each pair of linked concepts, once in each direction, with its triples summed up."""

    start: np.ndarray
    end: np.ndarray
    weight: np.ndarray
    natural: np.ndarray
    code: np.ndarray
    """The `link_code` of its label, or else of its most telling triple."""
    is_false: np.ndarray

    @classmethod
    def of(
        cls, table: TripleTable, relations: Sequence[str], size: int, labels: _Labels
    ) -> "_Links":
        head, tail = table.head.astype(np.int64), table.tail.astype(np.int64)
        pairs, link = np.unique([head * size + tail, tail * size + head], return_inverse=True)
        link = link.ravel()
        weight, natural = (np.bincount(link, np.tile(x, 2)) for x in (table.weight, table.natural))
        code = np.array([link_code(name) for name in relations])[table.relation]
        is_telling = (code != link_code("RelatedTo")) & (table.weight > 1)
        merit = (100 * table.weight.astype(float) + 1e9 * is_telling).astype(np.int64) * LINK_CODES
        best = np.zeros(len(pairs), np.int64)
        np.maximum.at(best, link, np.concatenate([merit + code, merit + code + 1]))
        code, is_false = best % LINK_CODES, np.zeros(len(pairs), bool)
        labelled = labels.start * size + labels.end
        _, own, theirs = np.intersect1d(pairs, labelled, assume_unique=True, return_indices=True)
        is_false[own] = labels.code[theirs] < 0
        code[own] = np.where(is_false[own], link_code("RelatedTo"), labels.code[theirs])
        return cls(pairs // size, pairs % size, weight, natural > 0, code, is_false)


def _best(
    graph: Graph,
    links: _Links,
    toll: np.ndarray,
    rows: np.ndarray,
    first: np.ndarray | bool = False,
    least: np.ndarray | float = 0.0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`to`, `cost` and `code` for the concepts `rows`, which are sorted and start every link.

    Links that are `first` head their rows, and each link's ends count as `least` alike or more.
    """
    start, end = links.start, links.end
    similarity = np.zeros(len(start), np.float32)
    for at in range(0, len(start), CHUNK):
        part = slice(at, at + CHUNK)
        similarity[part] = np.vecdot(graph.matrix[start[part]], graph.matrix[end[part]])
    awkward = (np.minimum(graph.traits.topic[start], graph.traits.topic[end]) > 0) & ~links.natural
    weight = links.weight + NATURAL * links.natural
    paid = link_cost(np.maximum(similarity, least), weight) + AWKWARD * awkward
    paid += FALSE * links.is_false
    row = np.searchsorted(rows, start)
    order = np.argsort(100.0 * row - 50 * first + paid + toll[end], kind="stable")
    degree = np.bincount(row, minlength=len(rows))
    rank = np.arange(len(row)) - np.repeat(np.cumsum(degree) - degree, degree)
    kept, rank = order[rank < CHOICES], rank[rank < CHOICES]
    to = np.repeat(rows.astype(np.int32)[:, None], CHOICES, axis=1)
    cost, code = np.full(to.shape, np.inf, np.float32), np.zeros(to.shape, np.int8)
    for table, column in ((to, end), (cost, paid), (code, links.code)):
        table[row[kept], rank] = column[kept]
    return to, cost, code
