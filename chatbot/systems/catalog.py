"""The loaded models, and the system that each name builds from them or was plugged in."""

import hashlib
import threading
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from chatbot.graphs import Graphs
from chatbot.inputs import one_line
from chatbot.systems import SYSTEMS
from chatbot.systems.base import System
from chatbot.systems.baselines import Blurt, Greedy, ToldTheTarget
from chatbot.systems.plugged import Choice, Named, Plugged, installed_system
from chatbot.systems.steered import CheapestRoute, NoPlan, TopKG
from chatbot.turn import MIXED, UNKNOWN
from chatbot.writers import Writers
from models.context import Steering
from models.discriminator import Discriminator, Judge
from models.keyword.adaptable import AdaptableModel
from models.keyword.model import KeywordModel
from models.server import Server
from models.weights import ADML, DISCRIMINATOR, POLICY, SUPERVISED, find_weights, packed
from models.writer.reply import Writer

MAX_NAME = 200
RESERVED = (*SYSTEMS, MIXED, UNKNOWN)


class Systems:
    def __init__(
        self, graphs: Graphs, writer: str | Path, weights: Path | None, server: Server | None
    ) -> None:
        self.graphs, self._weights, self._graph = graphs, weights, graphs.built.graph
        self.judge = Judge(Discriminator.load(find_weights(weights, DISCRIMINATOR)), graphs.encoder)
        self.policy = AdaptableModel.load(find_weights(weights, ADML, POLICY), self._graph.vectors)
        self.policy_id = hashlib.sha256(packed(self.policy)).hexdigest()
        self.writers = Writers(writer, server, graphs, self.judge)
        self.writer = self.writers.get()
        self.plugged: dict[str, Plugged] = {}
        self._plugging = threading.RLock()

    def accept(self, system: Choice) -> str:
        """The name to store for a system that a caller gives, which is plugged in if it is new."""
        if isinstance(system, str) and (system in SYSTEMS or system in self.plugged):
            return system
        if isinstance(system, str):
            system = installed_system(system)
        if isinstance(system, Named):
            return self.add(system.system, system.name)
        return self.add(system)

    def add(self, system: object, name: str | None = None) -> str:
        """Plug in an object or a class under this name, in place of any other that has it.

        With no name it gets its class's, numbered if another object has that.
        """
        with self._plugging:
            if name is None:
                name = self._name_for(system)
            elif (name := one_line(name, "system's name", MAX_NAME)).casefold() in RESERVED:
                raise ValueError(f"The name {name} is taken by Segue itself. Choose another.")
            if name not in self.plugged or self.plugged[name].given is not system:
                self.plugged[name] = Plugged(name, system, self.graphs.classifier)
            return name

    def _name_for(self, system: object) -> str:
        if known := next((x.name for x in self.plugged.values() if x.given is system), None):
            return known
        own = (system if isinstance(system, type) else type(system)).__name__
        taken = {name.casefold() for name in (*RESERVED, *self.plugged)}
        names = chain([own], (f"{own} ({number})" for number in count(2)))
        return next(name for name in names if name.casefold() not in taken)

    def get(
        self,
        name: str,
        steering: Steering,
        model: KeywordModel | None = None,
        writer: str | None = None,
    ) -> System:
        """`model` is a workspace's own keyword model. A stored name never loads anything."""
        match name:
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
            case "prompted":
                return self._prompted
            case _ if name in self.plugged:
                return self.plugged[name]
        raise ValueError(f"The system {name} is not plugged in. Give it again, or choose another.")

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
