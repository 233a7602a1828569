"""The bot: graph, planner, writer and store, loaded once and shared by all chats."""

import secrets
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np

from chatbot.chat import Chat
from chatbot.crisis import CrisisDetector
from chatbot.folders import cache_folder, home_folder
from chatbot.inputs import clean_concept
from chatbot.routes import find_route, load_graph
from chatbot.store import Store
from chatbot.systems import DEFAULT, check_system
from chatbot.systems.base import Keyworded, System
from chatbot.systems.baselines import Blurt, Greedy, ToldTheTarget
from chatbot.systems.steered import CheapestRoute, NoPlan, TopKG
from chatbot.turn import Conversation
from kg.encoder import Encoder
from kg.planner import Planner
from models.adapter import find_adapter
from models.discriminator import Discriminator, Judge
from models.keyword.model import KeywordModel
from models.steering import Steering
from models.storage import DISCRIMINATOR, POLICY, SUPERVISED, check_weights, find_weights
from models.writer import Writer, load_writer

LOCAL = "local"  # The owner of conversations held in Python or in the terminal.
MAX_SEED = 2**63
TARGET_KINDS = ("animal", "food", "nature", "object", "plant")
WITHOUT_A_MODEL: dict[str, Callable[[Steering, Writer], Keyworded]] = {
    "route": CheapestRoute,
    "greedy": Greedy,
    "gpt2": ToldTheTarget,
}


class Bot:
    def __init__(self, home: Path, writer: str | Path, weights: Path | None = None) -> None:
        self._weights = weights and check_weights(weights)
        adapter = find_adapter(writer)
        self.store = Store(home / "segue.db")
        self.graph = load_graph(home)
        self.encoder = Encoder()
        self.judge = Judge(Discriminator.load(find_weights(weights, DISCRIMINATOR)), self.encoder)
        self.policy = KeywordModel.load(find_weights(weights, POLICY), self.graph.vectors)
        self.writer = load_writer(adapter, cache_folder(), self.graph.kind, self.judge)
        self.planner = Planner(self.graph, self.encoder)
        self.steering = Steering(self.planner, self.encoder)
        self._crisis = CrisisDetector(self.encoder)
        self.busy = threading.Lock()
        """Held for a turn. One uses every core, so two at once would only use more memory."""

    @classmethod
    def load(
        cls, *, writer: str | Path = "gpt2", weights: Path | None = None, home: Path | None = None
    ) -> "Bot":
        """The first load downloads the base models.

        `writer` is "gpt2" or a folder from `segue train writer`. `weights` is a folder from the
        other `segue train` commands, whose files take the place of the shipped ones.
        """
        return cls(
            Path(home) if home else home_folder(), writer, Path(weights) if weights else None
        )

    def system(self, name: str) -> System:
        if check_system(name) == "prompted":
            return self._prompted
        if name == "blurt":
            return Blurt()
        if name in WITHOUT_A_MODEL:
            return WITHOUT_A_MODEL[name](self.steering, self.writer)
        model = self.policy if name == "topkg" else self._supervised
        return (NoPlan if name == "no-plan" else TopKG)(self.steering, self.writer, model)

    def route(self, start: str, target: str) -> list[str]:
        """The best route between two words, both included."""
        return list(find_route(self.planner, start, target).concepts)

    def start(
        self,
        target: str,
        *,
        seed: int | None = None,
        system: str = DEFAULT,
        owner: str = LOCAL,
        hidden: bool = False,
    ) -> Chat:
        """A new conversation. The same seed and messages give the same replies on one machine."""
        if seed is None:
            seed = secrets.randbelow(MAX_SEED)
        elif not (isinstance(seed, int | np.integer) and 0 <= seed < MAX_SEED):
            raise ValueError("The seed must be a whole number from 0 to 2**63 - 1.")
        conversation = Conversation(
            id=secrets.token_urlsafe(16),
            owner=owner,
            created=datetime.now(UTC).isoformat(),
            system=check_system(system),
            seed=int(seed),
            target=clean_concept(target, self.graph),
            hidden=hidden,
        )
        self.store.add(conversation)
        return Chat(self, conversation)

    def open(self, id: str, *, owner: str = LOCAL) -> Chat:
        """A stored conversation, to read or to go on with."""
        return Chat(self, self.store.conversation(id, owner))

    def is_crisis(self, message: str) -> bool:
        """Whether the visitor speaks of harming themselves."""
        return self._crisis.detects(message, self.steering.encode(message))

    def random_target(self, rng: np.random.Generator, *, besides: str | None = None) -> str:
        """Something concrete that everyone knows."""
        return str(rng.choice([target for target in self._targets if target != besides]))

    @cached_property
    def _supervised(self) -> KeywordModel:
        return KeywordModel.load(find_weights(self._weights, SUPERVISED), self.graph.vectors)

    @cached_property
    def _prompted(self) -> System:
        from chatbot.systems.prompted import Prompted  # transformers is slow to import.

        return Prompted()

    @cached_property
    def _targets(self) -> list[str]:
        return [topic for topic in self.graph.topics() if self.graph.kind(topic) in TARGET_KINDS]
