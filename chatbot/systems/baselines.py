"""Systems with no plan and no keyword model."""

from dataclasses import replace

from chatbot.systems.base import Keyworded, Move, say_target
from kg.graph import Graph
from kg.plan.search import Route
from kg.plan.steps import CHOICES
from models.classifier import Classifier
from models.context import Context
from models.writer.step import CAREFUL


class Greedy(Keyworded):
    """`greedy`: each keyword is nearer the target than the last, as in DKRN and CKC.

    It is the neighbour of what was said that lies nearest the target. If no neighbour is nearer
    than the last keyword, it is the topic most like that keyword among those that are.
    """

    def choose(self, context: Context) -> Move:
        planner, target = self.steering.planner, context.target
        said = (line.keyword for line in reversed(context.lines) if line.keyword)
        goal, last = planner.vector(target), next(said, None) if context.turns_gone else None
        floor = planner.vector(last) @ goal if last else -1.0
        around = planner.around(list(context.sources), [CHOICES])
        steps = [
            (planner.vector(concept) @ goal, source, concept)
            for source in context.sources
            for concept in around.adj[source]
            if concept not in (*context.used, *context.sources)
        ]
        if steps and max(steps)[0] > floor:
            _, source, keyword = max(steps)
            route = Route((source, keyword), (planner.link(source, keyword),), 0.0)
            return Move("", source, keyword, (route,))
        here = planner.vector(last) if last else context.message
        topics = [topic for topic in planner.graph.topics() if topic not in context.used]
        nearer = [topic for topic in topics if planner.vector(topic) @ goal > floor]
        keyword = max([*nearer, target], key=lambda concept: planner.vector(concept) @ here)
        return Move("", None, keyword, (Route((keyword,), (), 0.0),))


class ToldTheTarget(Keyworded):
    """`gpt2`: the writer alone, with the target as its keyword."""

    def choose(self, context: Context) -> Move:
        return say_target(context.target)


class Blurt:
    """`blurt`: the floor that any steering must beat."""

    def __init__(self, graph: Graph, classifier: Classifier) -> None:
        self._spelled, self._subject = graph.spelled, classifier.subject

    def reply(self, context: Context) -> Move:
        frame = "Do you like {}?" if self._subject(context.target) == "fine" else CAREFUL[0]
        return replace(say_target(context.target), text=frame.format(self._spelled(context.target)))
