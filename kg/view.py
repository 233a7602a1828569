"""Draws a plan, or a concept's neighbourhood, with pyvis. static/graph.js shows the drawing.

Nothing is laid out by physics. The way so far and the route ahead run down one column, in the order
in which they are said, and other routes stand level with them at the sides. A concept that comes up
again gets a box of its own, and no line passes behind a box, where it would read as a step.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count, pairwise
from pathlib import Path

import networkx as nx
import pyvis
from pyvis.network import Network

from kg.triple import TAUGHT, Triple
from kg.words import forms
from static import FOLDER

VIS_SCRIPT = Path(pyvis.__file__).parent / "lib" / "vis-9.1.2" / "vis-network.min.js"
FRAME = (FOLDER / "graph.html").read_text("utf-8")
ROW = 84  # Pixels, where there is room.
NEIGHBOUR_ROW = 40
GAP = 0.85  # Rows, between boxes that no link joins.
HOP = 1.25  # Rows. An answer's links fan out, and need more room than a route's.
SIDES = (1, -1)  # The columns of the alternatives that are shown.
REACH = (0.3, 0.25)  # Of a box from its middle, in columns and rows.
EXPLORED = 40  # Faint concepts: as many as a wide panel holds. A narrow one shows the first.


@dataclass(frozen=True)
class Move:
    """One reply's part in the drawing."""

    source: str | None
    keyword: str
    link: Triple | None
    origin: str = "heard"
    """The source's role: "heard" from the visitor, "implied" by them, or "said" by the bot."""


@dataclass(frozen=True)
class Walk:
    """An answer: the concept that was asked about, and the facts that lead from it, in order."""

    concept: str
    facts: Sequence[Triple]


@dataclass(frozen=True)
class Box:
    concept: str
    column: float
    row: float
    role: str

    def hides(self, first: "Box", second: "Box") -> bool:
        """Whether a straight line between the two would pass behind this one."""
        if self in (first, second) or (first.row - self.row) * (second.row - self.row) > 0:
            return False
        across, down = second.column - first.column, second.row - first.row
        return any(
            abs(first.column + across * n / 20 - self.column) < REACH[0]
            and abs(first.row + down * n / 20 - self.row) < REACH[1]
            for n in range(20)
        )


@dataclass(frozen=True)
class Step:
    first: Box
    second: Box
    role: str
    link: Triple | None = None


@dataclass(frozen=True)
class Drawing:
    data: str
    """The nodes and edges, as JSON. static/plan.js hands them to the frame."""
    height: int
    html: str = FRAME
    """The frame's page. It is the same for every drawing, so that a new one does not reload it."""


@cache
def frame_script() -> bytes:
    """What a frame runs."""
    paths = (VIS_SCRIPT, FOLDER / "graph.layout.js", FOLDER / "graph.js")
    return b"\n;".join(path.read_bytes() for path in paths)


def draw(network: Network, spelled: Callable[[str], str]) -> Drawing:
    for node in network.nodes:
        node["label"] = spelled(node.get("concept", node["id"]))
    data = json.dumps({"nodes": network.nodes, "edges": network.edges})
    return Drawing(data, int(max(node.get("y", 0) for node in network.nodes)) + 60)


def neighbourhood(concept: str, links: Sequence[Triple]) -> Network:
    """The concept between two columns of its neighbours, one for each link."""
    network, middle = Network(directed=True), max(0, len(links) - 1) // 2 * NEIGHBOUR_ROW / 2
    network.add_node(concept, shape="box", x=0, y=middle, role="said")
    for number, link in enumerate(links):
        other, row = link.tail if link.head == concept else link.head, number // 2 * NEIGHBOUR_ROW
        network.add_node(other, shape="box", x=SIDES[number % 2], y=row, role="other")
        _add_link(network, link.head, link.tail, link, role="other")
    return network


def plan_network(
    moves: Sequence[Move],
    routes: Sequence[Sequence[str]],
    links: Sequence[Triple],
    target: str,
    old: Sequence[str] = (),
    removed: Collection[frozenset[str]] = (),
    answer: Walk | None = None,
) -> Network:
    """The `moves` so far and the last move's `routes`, best first, beside an `old` route.
    An `answer` goes under them all, which is the part that stays in view.

    A node's `x` is its column, -1 to 1, which the frame scales to its width.
    """
    boxes, steps, near = _way_so_far(moves, target)
    now = boxes[-1] if boxes else None
    if routes and now and now.concept in routes[0]:  # A plugged system may have given no route.
        ahead = routes[0][routes[0].index(now.concept) :]
        for down, concept in enumerate(ahead[1:], 1):
            role = "target" if concept == target else "ahead"
            near[concept] = Box(concept, 0, now.row + down, role)
            boxes.append(near[concept])
        steps += [Step(near[a], near[b], "ahead") for a, b in pairwise(ahead)]
        new, ways = _beside(old, near, steps, SIDES[-1], now.row - 1, "old")
        boxes, steps = boxes + new, steps + ways
        sides = list(SIDES) if len(ahead) > 1 and not old else []
        for route in routes[1:]:
            for side in sides:
                new, ways = _beside(route, near, steps, side, now.row - 1, "other")
                if _fits(new, ways, boxes):
                    boxes, steps = boxes + new, steps + ways
                    sides.remove(side)
                    break
    if answer:
        new, ways = _walked(answer, max((box.row + GAP for box in boxes), default=0))
        boxes, steps, now = boxes + new, steps + ways, new[0]
    return _network(boxes, steps, links, removed, now)


def add_explored(network: Network, graph: nx.Graph, barred: Collection[str] = ()) -> None:
    """The part of `graph` that lies closest about the boxes. The frame finds it room.

    The boxes take turns to add a neighbour, and then those neighbours do. Each takes the one with
    the most links, which ties the picture together. A concept's first edge is to its adder.
    """
    ids = {node["concept"]: node["id"] for node in network.nodes}
    shown = {form for concept in (*ids, *barred) for form in forms(concept)}
    hop = [concept for concept in ids if concept in graph]
    room = EXPLORED
    for share in (EXPLORED * 2 // 3, EXPLORED):
        ranked = {
            concept: iter(sorted(graph[concept], key=lambda other: -len(graph[other])))
            for concept in hop
        }
        hop = []
        while ranked and len(hop) < min(share, room):
            adder = next(iter(ranked))
            others = ranked.pop(adder)
            if concept := next((other for other in others if other not in shown), None):
                network.add_node(concept, concept=concept, role="explored")
                for end in dict.fromkeys([adder, *(end for end in graph[concept] if end in ids)]):
                    network.add_edge(concept, ids[end], role="explored")
                ids[concept], ranked[adder] = concept, others
                shown.update(forms(concept))
                hop.append(concept)
        room -= len(hop)


def _walked(answer: Walk, top: float) -> tuple[list[Box], list[Step]]:
    """A row for each hop. Several ends of one hop stand side by side, three to a row."""
    boxes = {answer.concept: Box(answer.concept, 0, top, "asked")}
    steps = []
    for fact in answer.facts:
        near, far = (fact.head, fact.tail) if fact.head in boxes else (fact.tail, fact.head)
        if near not in boxes:  # It is no part of the walk.
            continue
        if far not in boxes:
            places = ((x, boxes[near].row + HOP * down) for down in count(1) for x in (0, *SIDES))
            taken = {(box.column, box.row) for box in boxes.values()}
            boxes[far] = Box(far, *next(p for p in places if p not in taken), "answer")
        steps.append(Step(boxes[near], boxes[far], "answer", fact))
    return list(boxes.values()), steps


def _way_so_far(moves: Sequence[Move], target: str) -> tuple[list[Box], list[Step], dict[str, Box]]:
    """Also gives the boxes, by concept, that the last move's routes may start from or pass."""
    boxes: list[Box] = []
    steps, near = [], {}
    for move in moves:
        near = {box.concept: box for box in boxes[-1:]}
        row = boxes[-1].row + GAP if boxes else 0
        source = move.source if move.source != move.keyword else None
        if source and source not in near:
            near = {source: Box(source, 0, row, move.origin)}
            boxes.append(near[source])
        role = "reached" if move.keyword == target else "said"
        keyword = Box(move.keyword, 0, near[source].row + 1 if source else row, role)
        if source:
            steps.append(Step(near[source], keyword, "said", move.link))
        near[move.keyword] = keyword
        boxes.append(keyword)
    return boxes, steps, near


def _beside(
    route: Sequence[str],
    near: Mapping[str, Box],
    drawn: Sequence[Step],
    side: int,
    top: float,
    role: str,
) -> tuple[list[Box], list[Step]]:
    """What a route adds to the drawing. Its own concepts go at the side, each a row further."""
    way: list[Box] = []
    for concept in route:
        row = max((box.row + 1 for box in way), default=top)
        way.append(near.get(concept) or Box(concept, side, row, role))
    joined = [{step.first, step.second} for step in drawn]
    steps = [Step(a, b, role) for a, b in pairwise(way) if {a, b} not in joined]
    return [box for box in way if box.concept not in near], steps


def _fits(new: Sequence[Box], ways: Sequence[Step], boxes: Sequence[Box]) -> bool:
    """An alternative is left out if it repeats the other one, cuts across the plan or climbs."""
    others = {box.concept for box in boxes if box.role == "other"}
    is_hidden = any(box.hides(way.first, way.second) for box in (*boxes, *new) for way in ways)
    climbs = any(way.second.row < way.first.row - REACH[1] for way in ways)
    return bool(new) and not (is_hidden or climbs) and others.isdisjoint(b.concept for b in new)


def _network(
    boxes: Sequence[Box],
    steps: Sequence[Step],
    links: Sequence[Triple],
    removed: Collection[frozenset[str]],
    now: Box | None,
) -> Network:
    """A box keeps its id from one turn to the next, and by that it glides to its new place."""
    network = Network(directed=True)
    ids: dict[Box, str] = {}
    seen: Counter[str] = Counter()
    for box in boxes:
        ids[box] = box.concept + "\n" * seen[box.concept]
        seen[box.concept] += 1
        place = {"x": box.column, "y": round(box.row * ROW), "now": box is now}
        network.add_node(ids[box], concept=box.concept, shape="box", role=box.role, **place)
    triples = {frozenset((link.head, link.tail)): link for link in links}
    for step in steps:
        ends = {box.concept: ids[box] for box in (step.first, step.second)}
        if len(ends) == 1:  # A step from a concept to itself has no line.
            continue
        is_bent = any(box.hides(step.first, step.second) for box in boxes)
        is_aside = step.first.column != step.second.column and step.role != "answer"
        turns = is_aside and step.first.row < step.second.row
        look = {"role": step.role, "curve": "bow" if is_bent else "corner" if turns else None}
        if frozenset(ends) in removed:
            network.add_edge(*ends.values(), arrow=False, mark="removed", **look)
        elif link := step.link or triples.get(frozenset(ends)):
            _add_link(network, ends[link.head], ends[link.tail], link, **look)
        else:
            network.add_edge(*ends.values(), arrow=False, **look)
    return network


def _add_link(network: Network, head: str, tail: str, link: Triple, **look: object) -> None:
    mark = "taught" if link.origin == TAUGHT else None
    network.add_edge(head, tail, label=link.phrase, arrow=link.is_directed, mark=mark, **look)
