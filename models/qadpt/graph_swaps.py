"""DyKgChat's edits of a sample's graph, which start from the entities of a reply."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from models.qadpt.dykgchat import Fact, Sample


@dataclass(frozen=True)
class Edit:
    graph: tuple[Fact, ...]
    """As it is afterwards."""
    new: frozenset[int]
    """A reply that follows the edit names one of these."""
    changed: tuple[tuple[Fact, Fact], ...] = ()
    """Each triple before and after, the last hop last. Empty where the graph is another."""


def swap_graph(
    sample: Sample, named: Collection[int], others: Sequence[Sample], rng: random.Random
) -> Edit | None:
    """All: another sample's graph."""
    graphs = [other.graph for other in others if other.graph and other.graph != sample.graph]
    if not (named and graphs):
        return None
    graph = rng.choice(graphs)
    return Edit(graph, frozenset(x for h, _, t in graph for x in (h, t) if x not in named))


def move_ending(
    sample: Sample, named: Collection[int], hops: int, entities: int, rng: random.Random
) -> Edit | None:
    """Last1 gives a triple that ends in a named entity a new tail. Last2 also leads the triple
    before it to a new entity, from which it then starts."""
    endings: list[tuple[Fact, ...]] = [(fact,) for fact in sample.graph if fact[2] in named]
    if hops == 2:
        endings = [
            (before, last)
            for (last,) in endings
            for before in sample.graph
            if before[2] == last[0] and before[0] != last[2]
        ]
    if not endings:
        return None
    old = rng.choice(endings)
    taken = {*named, *sample.starts, *(x for head, _, tail in old for x in (head, tail))}
    way = [old[0][0], *rng.sample([x for x in range(entities) if x not in taken], hops)]
    changed = {fact: (way[hop], fact[1], way[hop + 1]) for hop, fact in enumerate(old)}
    graph = tuple(dict.fromkeys(changed.get(fact, fact) for fact in sample.graph))
    return Edit(graph, frozenset(way[-1:]), tuple(changed.items()))


def adversarial(sample: Sample, entities: int, rng: random.Random) -> Sample:
    """A sample to learn from: Last1 or Last2, with the reply that follows the edit.

    The old entity's other triples move with it, or the old reply would still be right. A sample
    with nothing to edit comes back as it is.
    """
    named = {token for token in sample.reply if token < entities} - set(sample.starts)
    edit = move_ending(sample, named, rng.choice((1, 2)), entities, rng)
    if not (edit := edit or move_ending(sample, named, 1, entities, rng)):
        return sample
    (_, _, old), (_, _, new) = edit.changed[-1]
    moved = ((new if h == old else h, r, new if t == old else t) for h, r, t in edit.graph)
    reply = tuple(new if token == old else token for token in sample.reply)
    return replace(sample, reply=reply, graph=tuple(dict.fromkeys(moved)))
