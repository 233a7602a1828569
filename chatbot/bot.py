"""The bot: graph, planner, writer and store, loaded once and shared by all chats."""

import secrets
import threading
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from chatbot.chat import Chat
from chatbot.editor import workspace_key
from chatbot.folders import home_folder
from chatbot.graphs import Graphs, find_route
from chatbot.publishing.publisher import Publisher
from chatbot.storage.bots import BotStore, Published
from chatbot.storage.conversations import Store
from chatbot.storage.database import NAME, DatabaseFile
from chatbot.storage.studies import StudyStore
from chatbot.storage.workspaces import EVERYONE
from chatbot.systems import DEFAULT
from chatbot.systems.catalog import Systems
from chatbot.systems.plugged import Choice
from chatbot.targets import Targets, accept_targets
from chatbot.turn import Conversation
from chatbot.upgrade import Upgrade
from chatbot.workspace import Workspace
from chatbot.writers import check_default
from kg.graph import Graph
from kg.plan.planner import Planner
from kg.threads import limit_threads
from models.context import Steering
from models.server import Server
from models.weights import (
    check_weights,
)

LOCAL = "local"  # The owner of conversations held in Python or in the terminal.
MAX_SEED = 2**63


class Bot:
    def __init__(
        self,
        home: Path,
        writer: str | Path,
        weights: Path | None = None,
        server: Server | None = None,
    ) -> None:
        weights = weights and check_weights(weights)
        check_default(writer, server)
        limit_threads()
        self.database = DatabaseFile(home / NAME)
        self.store, self.studies = Store(self.database), StudyStore(self.database)
        self.bots = BotStore(self.database)
        self.graphs = Graphs(home, self.database, weights)
        self.encoder, self.classifier = self.graphs.encoder, self.graphs.classifier
        self.systems = Systems(self.graphs, writer, weights, server)
        self.upgrade = Upgrade(self.systems, home)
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
        return self.graphs.steering()

    def workspace(self, name: str) -> Workspace:
        """It is made by its first edit, and kept on disk."""
        return Workspace(self.systems, workspace_key(name))

    def route(
        self, start: str, target: str, *, workspace: str | Workspace | None = None
    ) -> list[str]:
        """The best route between two words, both included."""
        planner = self.graphs.planner(_key(workspace) or EVERYONE)
        return list(find_route(planner, start, target).concepts)

    def start(
        self,
        target: Targets,
        *,
        ordered: bool = False,
        seed: int | None = None,
        system: Choice = DEFAULT,
        writer: str | None = None,
        workspace: str | Workspace | None = None,
        owner: str = LOCAL,
        hidden: bool = False,
    ) -> Chat:
        """A new conversation. The same seed and messages give the same replies on one machine.

        Several targets are taken in order if `ordered`, and else the nearest first.
        """
        graph = self.graphs.planner(_key(workspace) or EVERYONE).graph
        first, *more = accept_targets(self.classifier, target, graph)
        if hidden and more:
            raise ValueError("Only a single target can be hidden.")
        conversation = replace(
            _conversation(owner, first, seed),
            system=self.systems.accept(system),
            targets=(first, *more) if more else (),
            ordered=bool(more and ordered),
            hidden=hidden,
            workspace=_key(workspace),
            writer=self.systems.writers.check(writer),
        )
        self.store.add(conversation)
        return self._chat(conversation)

    def open(self, id: str, *, owner: str = LOCAL) -> Chat:
        """A stored conversation, to read or to go on with."""
        return self._chat(self.store.conversation(id, owner))

    def publisher(self, workspace: str | Workspace) -> Publisher:
        """What a workspace's owner can do with its bot."""
        space = workspace if isinstance(workspace, Workspace) else self.workspace(workspace)
        return Publisher(self.systems, self.bots, self.store, space)

    def published(self, link: str) -> Published:
        """`link` is the whole address, or the part after its `#`."""
        return self.bots.by_link(str(link).strip().rpartition("#")[2])

    def visit(self, link: str, id: str | None = None, *, seed: int | None = None) -> Chat:
        """A new chat with a published bot, or the one with this id."""
        published = self.published(link)
        key, profile = published.key, published.profile
        if id is not None:
            return self._chat(self.store.conversation(id, key), profile.name)
        conversation = replace(
            _conversation(key, profile.targets[0], seed),
            workspace=key,
            targets=profile.targets,
            ordered=profile.ordered,
        )
        self.store.add(conversation)
        return self._chat(conversation, profile.name)

    def _chat(self, conversation: Conversation, name: str | None = None) -> Chat:
        """All who have the conversation open share one lock."""
        with self._locking:
            lock = self._chat_locks.setdefault(conversation.id, threading.Lock())
        return Chat(conversation, self.store, self.studies, self.systems, lock, name)


def _conversation(owner: str, target: str, seed: int | None) -> Conversation:
    if seed is None:
        seed = secrets.randbelow(MAX_SEED)
    elif not (isinstance(seed, int | np.integer) and 0 <= seed < MAX_SEED):
        raise ValueError("The seed must be a whole number from 0 to 2**63 - 1.")
    id, created = secrets.token_urlsafe(16), datetime.now(UTC).isoformat()
    return Conversation(id, owner, created, DEFAULT, int(seed), target)


def _key(workspace: str | Workspace | None) -> str | None:
    if isinstance(workspace, Workspace):
        return workspace.key
    return None if workspace is None else workspace_key(workspace)
