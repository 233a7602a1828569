"""Draws a plan, or a concept's neighbourhood, with pyvis.

Nothing is laid out by physics. A concept's row is the turn on which it is said, so what has been
said never moves, and the route ahead moves only when the plan changes.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pyvis
from pyvis.network import Network

from kg.triple import TAUGHT, Triple
from static import templates

VIS_SCRIPT = Path(pyvis.__file__).parent / "lib" / "vis-9.1.2" / "vis-network.min.js"
ROW = 84  # Pixels.
NEIGHBOUR_ROW = 40
SIDES = (1, -1)  # The columns of the alternatives that are shown.


@dataclass(frozen=True)
class Move:
    """One reply's part in the drawing."""

    source: str | None
    keyword: str
    link: Triple | None


@dataclass(frozen=True)
class Drawing:
    html: str
    height: int


def draw(network: Network, spelled: Callable[[str], str], script_url: str) -> Drawing:
    """A whole page. A click on a node posts its concept to the page around the frame."""
    for node in network.nodes:
        node["label"] = spelled(node["id"])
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
        _add_link(network, link, "other")
    return network


def plan_network(
    moves: Sequence[Move],
    routes: Sequence[Sequence[str]],
    links: Sequence[Triple],
    target: str,
    old: Sequence[str] = (),
    removed: Collection[frozenset[str]] = (),
) -> Network:
    """The `moves` so far and the last move's `routes`, best first, beside an `old` route.

    A node's `x` is its column, -1 to 1, which the template scales to the frame's width.
    """
    network = Network(directed=True)
    triples = {frozenset((link.head, link.tail)): link for link in links}
    joined: set[frozenset[str]] = set()

    def place(concept: str, column: float, row: float, role: str) -> None:
        network.add_node(concept, label=concept, shape="box", x=column, y=row * ROW, role=role)

    def join(first: str, second: str, role: str, link: Triple | None = None) -> None:
        ends = frozenset((first, second))
        if len(ends) == 2 and ends not in joined:
            joined.add(ends)
            if ends in removed:
                network.add_edge(first, second, role=role, arrow=False, mark="removed")
            elif link := link or triples.get(ends):
                _add_link(network, link, role)
            else:
                network.add_edge(first, second, role=role, arrow=False)

    for row, move in enumerate(moves, 1):
        if move.source and move.source != target and move.source not in network.node_ids:
            column, above = (0, 1) if row == 1 else (-1, 0.6)
            place(move.source, column, row - above, "heard")
            if row > 1:
                join(moves[row - 2].keyword, move.source, "heard")
        place(move.keyword, 0, row, "reached" if move.keyword == target else "said")
        if move.source:
            join(move.source, move.keyword, "said", move.link)
    if not routes:
        return network

    now = len(moves)
    ahead = routes[0][routes[0].index(moves[-1].keyword) :]
    for row, concept in enumerate(ahead[1:], now + 1):
        place(concept, 0, row, "target" if concept == target else "ahead")
    for first, second in pairwise(ahead):
        join(first, second, "ahead")
    if old:
        left = [concept for concept in old if concept not in network.node_ids]
        spacing = min(1, max(0.7, (len(ahead) - 1) / max(1, len(left))))
        for number, concept in enumerate(left):
            place(concept, SIDES[-1], now + number * spacing, "old")
        for first, second in pairwise(old):
            join(first, second, "old")
    sides = list(SIDES) if len(ahead) > 1 and not old else []
    central = set(network.node_ids)
    for route in routes[1:]:
        new = [concept for concept in route if concept not in central]
        if not sides or not new or set(new) & set(network.node_ids):
            continue  # One that shares a concept with the other side would cut across the plan.
        side = sides.pop(0)
        spacing = min(1, (len(ahead) - 1.4) / max(1, len(new) - 1))
        for number, concept in enumerate(new):
            place(concept, side, now + 0.2 + number * spacing, "other")
        for first, second in pairwise(route):
            join(first, second, "other")
    return network


def _add_link(network: Network, link: Triple, role: str) -> None:
    mark = "taught" if link.origin == TAUGHT else None
    network.add_edge(
        link.head, link.tail, label=link.phrase, role=role, arrow=link.is_directed, mark=mark
    )
