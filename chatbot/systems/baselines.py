"""Systems with no plan and no keyword model."""

from collections.abc import Sequence

import numpy as np

from chatbot.systems.base import Cue, Keyworded, Move, Reply, say_target
from kg.graph import Graph
from kg.plan.planner import Route
from kg.plan.steps import CHOICES
from models.classifier import Classifier
from models.context import Outlook
from models.writer.reply import CAREFUL


class Greedy(Keyworded):
    """`greedy`: each keyword is nearer the target than the last, as in DKRN and CKC.

    It is the neighbour of what was said that lies nearest the target. If no neighbour is nearer
    than the last keyword, it is the topic most like that keyword among those that are.
    """

    def move(self, outlook: Outlook, rng: np.random.Generator) -> Move:
        planner, target = self.steering.planner, outlook.target
        goal, last = planner.vector(target), outlook.used[-1] if outlook.used else None
        floor = planner.vector(last) @ goal if last else -1.0
        around = planner.around(list(outlook.sources), [CHOICES])
        steps = [
            (planner.vector(concept) @ goal, source, concept)
            for source in outlook.sources
            for concept in around.adj[source]
            if concept not in (*outlook.used, *outlook.sources)
        ]
        if steps and max(steps)[0] > floor:
            _, source, keyword = max(steps)
            route = Route((source, keyword), (planner.link(source, keyword),), 0.0)
            return Move(source, keyword, (route,))
        here = planner.vector(last) if last else outlook.message
        topics = [topic for topic in planner.graph.topics() if topic not in outlook.used]
        nearer = [topic for topic in topics if planner.vector(topic) @ goal > floor]
        keyword = max([*nearer, target], key=lambda concept: planner.vector(concept) @ here)
        return Move(None, keyword, (Route((keyword,), (), 0.0),))


class ToldTheTarget(Keyworded):
    """`gpt2`: the writer alone, with the target as its keyword."""

    def move(self, outlook: Outlook, rng: np.random.Generator) -> Move:
        return say_target(outlook.target)


class Blurt:
    """`blurt`: the floor that any steering must beat."""

    def __init__(self, graph: Graph, classifier: Classifier) -> None:
        self._spelled, self._subject = graph.spelled, classifier.subject

    def reply(self, cues: Sequence[Cue]) -> list[Reply]:
        targets = (str(cue.target) for cue in cues)
        return [Reply(self._question(word), say_target(word)) for word in targets]

    def _question(self, word: str) -> str:
        frame = "Do you like {}?" if self._subject(word) == "fine" else CAREFUL[0]
        return frame.format(self._spelled(word))
