"""How far a built triple's relation can be believed.

Most links are real, but their relation is often wrong: "cat IsA dog" has three votes. A triple
that was labelled gets its label, and any other a classifier's estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kg.labels import DATA, pair, read_links, read_truths
from kg.logistic import Features, load_logistic
from kg.triple import Triple

WEIGHTS = DATA / "trust.safetensors"
TRUSTED = 0.88  # From this a relation is stated. Higher errs less, and says "goes with" more.


@dataclass(frozen=True)
class End:
    """What the graph knows of a triple's head or tail."""

    kind: str
    zipf: float
    topic: int
    clarity: float
    vector: np.ndarray


def trust(triple: Triple, link: Sequence[Triple], head: End, tail: End) -> float:
    """The chance that it is true as worded. `link` holds every triple between its ends."""
    key = (triple.head, triple.relation, triple.tail)
    if (truth := read_truths().get(key)) is not None:
        return float(truth)
    if (ends := pair(triple.head, triple.tail)) in (labelled := read_links()):
        if (label := labelled[ends]) is None:
            return 0.0
        if label.key == key:
            return 1.0
    return load_logistic(WEIGHTS)(features(triple, link, head, tail))


def features(triple: Triple, link: Sequence[Triple], head: End, tail: End) -> Features:
    relation, others = triple.relation, [other for other in link if other != triple]
    same = [other for other in others if other.relation == relation]
    label = read_links().get(pair(triple.head, triple.tail))
    is_relabelled = bool(label and label.key != (triple.head, triple.relation, triple.tail))
    found = {
        "relabelled": 3 * is_relabelled,
        "votes": np.log(triple.weight),
        "likeness": 3 * float(head.vector @ tail.vector),
        "confirmed": any(other.head == triple.head for other in same),
        "reversed": any(other.head == triple.tail for other in same),
        "rivals": np.log1p(len(others) - len(same)),
        "sources": any(other.origin != triple.origin for other in others),
        "same kind": head.kind == tail.kind,
        "more general": (tail.zipf - head.zipf) / 2,
        "named in the head": triple.tail in triple.head.split(),
        "bias": 1,
    }
    for name, end in (("head", head), ("tail", tail)):
        found |= {f"{name} {end.kind}": 1, f"{name} topic": end.topic > 0}
        found |= {f"{name} zipf": (end.zipf - 4) / 2, f"{name} clarity": end.clarity}
    # Each also has a weight of its own for each relation and each source.
    scopes = ("all", relation, triple.origin, f"{relation} {triple.origin}")
    return {f"{scope}: {name}": float(x) for scope in scopes for name, x in found.items()}
