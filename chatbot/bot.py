"""The bot: graph, planner, writer and store, loaded once and shared by all chats."""

import secrets
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from chatbot.chat import Chat
from chatbot.editor import workspace_key
from chatbot.folders import cache_folder, home_folder
from chatbot.graphs import Graphs, find_route
from chatbot.inputs import clean_concept
from chatbot.safety import check_target
from chatbot.storage.conversations import Store
from chatbot.storage.database import NAME, DatabaseFile
from chatbot.storage.studies import StudyStore
from chatbot.storage.workspaces import EVERYONE
from chatbot.systems import DEFAULT, check_system
from chatbot.systems.base import Keyworded, System
from chatbot.systems.baselines import Blurt, Greedy, ToldTheTarget
from chatbot.systems.steered import CheapestRoute, NoPlan, TopKG
from chatbot.turn import Conversation
from chatbot.workspace import Workspace
from chatbot.writers import Writers, check_default
from kg.graph import Graph
from kg.plan.planner import Planner
from models.context import Steering
from models.discriminator import Discriminator, Judge
from models.keyword.adaptable import AdaptableModel
from models.keyword.model import KeywordModel
from models.server import Server
from models.weights import (
    ADML,
    DISCRIMINATOR,
    POLICY,
    SUPERVISED,
    check_weights,
    find_weights,
)
from models.writer.reply import Writer, load_writer

LOCAL = "local"  # The owner of conversations held in Python or in the terminal.
MAX_SEED = 2**63
TARGET_KINDS = ("animal", "food", "nature", "object", "plant")
WITHOUT_A_MODEL: dict[str, Callable[[Steering, Writer], Keyworded]] = {
    "route": CheapestRoute,
    "greedy": Greedy,
    "gpt2": ToldTheTarget,
}


class Bot:
    def __init__(
        self,
        home: Path,
        writer: str | Path,
        weights: Path | None = None,
        server: Server | None = None,
    ) -> None:
        self._weights = weights and check_weights(weights)
        check_default(writer, server)
        self.database = DatabaseFile(home / NAME)
        self.store, self.graphs = Store(self.database), Graphs(home, self.database, weights)
        self.studies = StudyStore(self.database)
        self.encoder, graph = self.graphs.encoder, self.graphs.built.graph
        self.judge = Judge(Discriminator.load(find_weights(weights, DISCRIMINATOR)), self.encoder)
        self.policy = AdaptableModel.load(find_weights(weights, ADML, POLICY), graph.vectors)
        self.classifier = self.graphs.classifier
        self.writers = Writers(writer, server, self.load_writer)
        self.writer = self.writers.get()
        self.busy = threading.Lock()
        """Held for a turn. One uses every core, so two at once would only use more memory."""
        self._chat_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._locking = threading.Lock()

    @classmethod
    def load(
        cls,
        *,
        writer: str | Path = "gpt2",
        weights: Path | None = None,
        home: Path | None = None,
        server: Server | None = None,
    ) -> "Bot":
        """The first load downloads the base models.

        `writer` is "gpt2", "smollm", "server" or a folder from `segue train writer`. `weights` is a
        folder from the other `segue train` commands, whose files take the place of the shipped
        ones. `server` takes the place of the SEGUE_SERVER_ variables.
        """
        return cls(
            Path(home) if home else home_folder(),
            writer,
            Path(weights) if weights else None,
            server or Server.from_environment(),
        )

    @property
    def planner(self) -> Planner:
        """Of everyone's graph."""
        return self.graphs.planner(EVERYONE)

    @property
    def graph(self) -> Graph:
        return self.planner.graph

    @property
    def steering(self) -> Steering:
        return Steering(self.planner, self.encoder)

    def workspace(self, name: str) -> Workspace:
        """It is made by its first edit, and kept on disk."""
        return Workspace(self, workspace_key(name))

    def system(
        self, name: str, workspace: Workspace | None = None, writer: str | None = None
    ) -> System:
        if check_system(name) == "prompted":
            return self._prompted
        steering = workspace.steering if workspace else self.steering
        if name == "blurt":
            return Blurt(steering.graph, self.classifier)
        wording = self._writer_for(steering, writer)
        if name == "topkg":
            return TopKG(steering, wording, workspace.model if workspace else self.policy)
        if name in WITHOUT_A_MODEL:
            return WITHOUT_A_MODEL[name](steering, wording)
        kind = NoPlan if name == "no-plan" else TopKG
        return kind(steering, wording, self._supervised)

    def topkg(self, steering: Steering, model: KeywordModel) -> TopKG:
        return TopKG(steering, self._writer_for(steering), model)

    def route(
        self, start: str, target: str, *, workspace: str | Workspace | None = None
    ) -> list[str]:
        """The best route between two words, both included."""
        planner = self.graphs.planner(_key(workspace) or EVERYONE)
        return list(find_route(planner, start, target).concepts)

    def start(
        self,
        target: str,
        *,
        seed: int | None = None,
        system: str = DEFAULT,
        writer: str | None = None,
        workspace: str | Workspace | None = None,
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
            target=self.accept_target(
                target, self.graphs.planner(_key(workspace) or EVERYONE).graph
            ),
            hidden=hidden,
            workspace=_key(workspace),
            writer=self.writers.check(writer),
        )
        self.store.add(conversation)
        return Chat(self, conversation)

    def open(self, id: str, *, owner: str = LOCAL) -> Chat:
        """A stored conversation, to read or to go on with."""
        return Chat(self, self.store.conversation(id, owner))

    def accept_target(self, text: str, graph: Graph) -> str:
        """The concept that a typed target means, unless it is malformed or harmful."""
        return check_target(self.classifier, clean_concept(text, graph))

    def load_writer(self, adapter: Path) -> Writer:
        kind = self.graphs.built.graph.kind
        return load_writer(adapter, cache_folder(), kind, self.judge, self.classifier)

    def random_target(self, rng: np.random.Generator, *, besides: str | None = None) -> str:
        """Something concrete that everyone knows."""
        targets = rng.permutation(self._targets).tolist()
        return next(x for x in targets if x != besides and self.classifier.subject(x) == "fine")

    def lock_of(self, conversation: str) -> threading.Lock:
        """One for all who have the conversation open."""
        with self._locking:
            return self._chat_locks.setdefault(conversation, threading.Lock())

    def _writer_for(self, steering: Steering, name: str | None = None) -> Writer:
        writer, is_built = self.writers.get(name), steering.planner is self.graphs.built
        return writer if is_built else writer.for_graph(steering.graph)

    @cached_property
    def _supervised(self) -> KeywordModel:
        return KeywordModel.load(find_weights(self._weights, SUPERVISED), self.graph.vectors)

    @cached_property
    def _prompted(self) -> System:
        from chatbot.systems.prompted import Prompted  # transformers is slow to import.

        return Prompted(self.classifier)

    @cached_property
    def _targets(self) -> list[str]:
        graph = self.graphs.built.graph
        return [topic for topic in graph.topics() if graph.kind(topic) in TARGET_KINDS]


def _key(workspace: str | Workspace | None) -> str | None:
    if isinstance(workspace, Workspace):
        return workspace.key
    return None if workspace is None else workspace_key(workspace)
