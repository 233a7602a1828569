"""The loaded models, and the system that each name builds from them. A new system is added here."""

from functools import cached_property
from pathlib import Path

from chatbot.graphs import Graphs
from chatbot.systems import check_system
from chatbot.systems.base import System
from chatbot.systems.baselines import Blurt, Greedy, ToldTheTarget
from chatbot.systems.steered import CheapestRoute, NoPlan, TopKG
from chatbot.writers import Writers
from models.context import Steering
from models.discriminator import Discriminator, Judge
from models.keyword.adaptable import AdaptableModel
from models.keyword.model import KeywordModel
from models.server import Server
from models.weights import ADML, DISCRIMINATOR, POLICY, SUPERVISED, find_weights
from models.writer.reply import Writer


class Systems:
    def __init__(
        self, graphs: Graphs, writer: str | Path, weights: Path | None, server: Server | None
    ) -> None:
        self.graphs, self._weights, self._graph = graphs, weights, graphs.built.graph
        self.judge = Judge(Discriminator.load(find_weights(weights, DISCRIMINATOR)), graphs.encoder)
        self.policy = AdaptableModel.load(find_weights(weights, ADML, POLICY), self._graph.vectors)
        self.writers = Writers(writer, server, graphs, self.judge)
        self.writer = self.writers.get()

    def get(
        self,
        name: str,
        steering: Steering,
        model: KeywordModel | None = None,
        writer: str | None = None,
    ) -> System:
        """`model` is a workspace's own keyword model."""
        match check_system(name):
            case "topkg":
                return TopKG(steering, self._writer(writer, steering), model or self.policy)
            case "no-ppo":
                return TopKG(steering, self._writer(writer, steering), self._supervised)
            case "no-plan":
                return NoPlan(steering, self._writer(writer, steering), self._supervised)
            case "route":
                return CheapestRoute(steering, self._writer(writer, steering))
            case "greedy":
                return Greedy(steering, self._writer(writer, steering))
            case "gpt2":
                return ToldTheTarget(steering, self._writer(writer, steering))
            case "blurt":
                return Blurt(steering.graph, self.graphs.classifier)
            case _:
                return self._prompted

    def _writer(self, name: str | None, steering: Steering) -> Writer:
        writer = self.writers.get(name)
        return writer if steering.graph is self._graph else writer.for_graph(steering.graph)

    @cached_property
    def _supervised(self) -> KeywordModel:
        return KeywordModel.load(find_weights(self._weights, SUPERVISED), self._graph.vectors)

    @cached_property
    def _prompted(self) -> System:
        from chatbot.systems.prompted import Prompted  # transformers is slow to import.

        return Prompted(self.graphs.classifier)
