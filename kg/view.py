"""Draws a plan, or a concept's neighbourhood, with pyvis.

Nothing is laid out by physics. A concept's row is the turn on which it is said, so what has been
said never moves, and the route ahead moves only when the plan changes. A concept that comes up
again gets a box of its own, and no line passes behind a box, where it would read as a step.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path

import numpy as np
import pyvis
from pyvis.network import Network

from kg.triple import TAUGHT, Triple
from static import templates

VIS_SCRIPT = Path(pyvis.__file__).parent / "lib" / "vis-9.1.2" / "vis-network.min.js"
ROW = 84  # Pixels.
NEIGHBOUR_ROW = 40
ANSWER_GAP = 0.9  # Rows.
HOP = 1.15  # Rows. A label and an arrow fit even above a name of two lines.
SIDES = (1, -1)  # The columns of the alternatives that are shown.
REACH = (0.3, 0.25)  # Of a box from its middle, in columns and rows.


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
        points = np.linspace((first.column, first.row), (second.column, second.row), 100)
        is_behind = (abs(points - (self.column, self.row)) < REACH).all(axis=1).any()
        return self not in (first, second) and bool(is_behind)


@dataclass(frozen=True)
class Step:
    first: Box
    second: Box
    role: str
    link: Triple | None = None


@dataclass(frozen=True)
class Drawing:
    html: str
    height: int


def draw(network: Network, spelled: Callable[[str], str], script_url: str) -> Drawing:
    """A whole page. A click on a node posts its concept to the page around the frame."""
    for node in network.nodes:
        node["label"] = spelled(node.get("concept", node["id"]))
    network.templateEnv, network.path = templates, "graph.html"
    network.heading = script_url  # The one free-form value that pyvis hands to a template.
    return Drawing(network.generate_html(), int(max(node["y"] for node in network.nodes)) + 60)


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

    A node's `x` is its column, -1 to 1, which the template scales to the frame's width.
    """
    boxes, steps, near = _way_so_far(moves, target)
    if routes:
        now, ahead = len(moves), routes[0][routes[0].index(moves[-1].keyword) :]
        for row, concept in enumerate(ahead[1:], now + 1):
            near[concept] = Box(concept, 0, row, "target" if concept == target else "ahead")
            boxes.append(near[concept])
        steps += [Step(near[a], near[b], "ahead") for a, b in pairwise(ahead)]
        new, ways = _beside(old, near, steps, SIDES[-1], now, max(len(ahead) - 1, 1), "old")
        boxes, steps = boxes + new, steps + ways
        sides = list(SIDES) if len(ahead) > 1 and not old else []
        for route in routes[1:]:
            for side in sides:
                new, ways = _beside(route, near, steps, side, now + 0.2, len(ahead) - 1.4, "other")
                if _fits(new, ways, boxes):
                    boxes, steps = boxes + new, steps + ways
                    sides.remove(side)
                    break
    if answer:
        new, ways = _walked(answer, max((box.row + ANSWER_GAP for box in boxes), default=0))
        boxes, steps = boxes + new, steps + ways
    return _network(boxes, steps, links, removed)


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
    for row, move in enumerate(moves, 1):
        near = {box.concept: box for box in boxes[-1:]}
        keyword = Box(move.keyword, 0, row, "reached" if move.keyword == target else "said")
        if move.source and move.source != move.keyword:
            if move.source not in near:
                column, above = (0, 1) if row == 1 else (-1, 0.6)
                near[move.source] = Box(move.source, column, row - above, move.origin)
                boxes.append(near[move.source])
            steps.append(Step(near[move.source], keyword, "said", move.link))
        near[move.keyword] = keyword
        boxes.append(keyword)
    return boxes, steps, near


def _beside(
    route: Sequence[str],
    near: Mapping[str, Box],
    drawn: Sequence[Step],
    side: int,
    top: float,
    rows: float,
    role: str,
) -> tuple[list[Box], list[Step]]:
    """What a route adds to the drawing, with its own concepts spread over `rows` at the side."""
    own = [concept for concept in route if concept not in near]
    spacing = min(1, max(0.6, rows / max(1, len(own) - 1)))
    new = {concept: Box(concept, side, top + n * spacing, role) for n, concept in enumerate(own)}
    joined = [{step.first, step.second} for step in drawn]
    pairs = pairwise(new.get(concept) or near[concept] for concept in route)
    return list(new.values()), [Step(a, b, role) for a, b in pairs if {a, b} not in joined]


def _fits(new: Sequence[Box], ways: Sequence[Step], boxes: Sequence[Box]) -> bool:
    """An alternative that would repeat the other one, or cut across the plan, is left out."""
    others = {box.concept for box in boxes if box.role == "other"}
    is_hidden = any(box.hides(way.first, way.second) for box in (*boxes, *new) for way in ways)
    return bool(new) and not is_hidden and others.isdisjoint(box.concept for box in new)


def _network(
    boxes: Sequence[Box],
    steps: Sequence[Step],
    links: Sequence[Triple],
    removed: Collection[frozenset[str]],
) -> Network:
    network = Network(directed=True)
    ids: dict[Box, str] = {}
    for box in boxes:
        is_taken = box.concept in network.node_ids
        ids[box] = f"{box.concept}\n{len(ids)}" if is_taken else box.concept
        place = {"x": box.column, "y": box.row * ROW}
        network.add_node(ids[box], concept=box.concept, shape="box", role=box.role, **place)
    triples = {frozenset((link.head, link.tail)): link for link in links}
    for step in steps:
        ends = {box.concept: ids[box] for box in (step.first, step.second)}
        look = {"role": step.role, "bent": any(box.hides(step.first, step.second) for box in boxes)}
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
