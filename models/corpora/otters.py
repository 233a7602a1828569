"""OTTers: write one line that bridges a source sentence and a target sentence."""

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from kg.encoder import Encoder, unit
from kg.plan.planner import Planner
from kg.words import mentions
from models.corpora.public import records
from models.keyword.situation import NEARBY, Situation, situate
from models.transcript import Line

CANDIDATES = 120
FAR = 8.0  # The cost that stands for no path.


@dataclass(frozen=True)
class Bridge:
    text: str
    concepts: tuple[str, ...]


@dataclass(frozen=True)
class Pair:
    source: Bridge
    target: Bridge
    references: tuple[Bridge, ...]


def otters_pairs(split: str) -> list[Pair]:
    """The rows that share a source and a target are one pair, mostly with three references."""
    grouped: dict[tuple[Bridge, Bridge], list[Bridge]] = {}
    for row in records(f"otters/{split}/concepts_nv.json"):
        concepts = (tuple(sorted(row[name])) for name in ("s_c", "b_c", "t_c"))
        source, bridge, target = map(Bridge, row["dialog"], concepts)
        grouped.setdefault((source, target), []).append(bridge)
    return [Pair(*ends, tuple(references)) for ends, references in grouped.items()]


def candidates(
    pair: Pair, planner: Planner, encoder: Encoder, *, plan: bool
) -> tuple[list[str], Situation]:
    """Both sentences' own concepts, and those that lie most nearly between them.

    They come from G_global or, with no `plan`, from within two hops of the source.
    """
    sources, targets = (
        side.concepts or (side.text.lower(),) for side in (pair.source, pair.target)
    )
    graph = planner.global_graph(sources, targets) if plan else planner.around(sources, NEARBY)
    graph.add_nodes_from(targets)
    (out, ways), (back, onward) = (
        nx.multi_source_dijkstra(graph, list(x)) for x in (sources, targets)
    )
    given = [*sources, *targets]
    between = sorted(graph, key=lambda c: (c not in given, out.get(c, FAR) + back.get(c, FAR)))
    keywords = between[:CANDIDATES]
    lines = [encoder.encode_line(side.text) for side in (pair.source, pair.target)]
    start, end = planner.graph.vectors.place(np.array(lines))
    paths = [(ways.get(c, [c])[0], c, onward.get(c, [c])[0], c) for c in keywords]
    extras = [
        [
            (out.get(c, FAR) + back.get(c, FAR)) / 4,
            *(out.get(c, FAR) / 2, back.get(c, FAR) / 2, c in sources, c in targets),
            *(mentions(pair.source.text, c), mentions(pair.target.text, c)),
            *(3 * planner.vector(c) @ start, 3 * planner.vector(c) @ end),
            *(np.log1p(graph.degree[c]), len(sources) / 3, len(targets) / 3),
        ]
        for c in keywords
    ]
    return keywords, situate(
        planner,
        graph,
        sources=dict.fromkeys(sources, 0.0),
        targets=targets,
        lines=lines,
        message=unit(start + end),
        paths=paths,
        extras=np.array(extras, np.float32),
    )


def prompt_lines(pair: Pair, keywords: Sequence[str], text: str = "") -> list[Line]:
    """Both sentences, then the bridge with its best two keywords."""
    first, second = (*keywords, None, None)[:2]
    sides = (Line("context", side.text) for side in (pair.source, pair.target))
    return [*sides, Line("bot", text, second, first)]
