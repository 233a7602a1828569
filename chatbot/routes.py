"""Routes between two typed words, which need the graph and no writer."""

from pathlib import Path

from chatbot.inputs import clean_concept
from kg.graph import ABOUT, BUILT_IN, Graph
from kg.planner import Planner, Route
from kg.words import same_word


def graph_folder(home: Path) -> Path:
    """Where `segue graph build` puts a graph, which then replaces the built-in one."""
    return home / "graph"


def load_graph(home: Path) -> Graph:
    return Graph.load(graph_folder(home) if (graph_folder(home) / ABOUT).exists() else BUILT_IN)


def find_route(planner: Planner, start: str, target: str) -> Route:
    start = clean_concept(start, planner.graph, "starting word")
    target = clean_concept(target, planner.graph)
    if same_word(start, target):
        return Route(tuple(dict.fromkeys([start, target])), (), 0.0)
    if (island := planner.island(target)) is not None and start not in island:
        raise ValueError(f"There is no route from {start}: {target} is cut off from the graph.")
    plan = planner.plan({start: 0.0}, target)
    if plan.fresh:
        raise ValueError(f"The graph has no route from {start} to {target} within six hops.")
    return plan.routes[0]
