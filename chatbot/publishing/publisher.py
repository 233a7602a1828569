"""What a workspace's owner can do with its bot. Visitors get a copy, and never the workspace."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from chatbot.adaptation import NothingToLearnError
from chatbot.edit_files import Imported
from chatbot.inputs import UNFIT, one_line
from chatbot.publishing.activity import Activity, handle_of
from chatbot.publishing.bot_file import read_bot, write_bot
from chatbot.storage.bots import BotStore, Profile, Published
from chatbot.storage.conversations import Store
from chatbot.storage.workspaces import edit_limit
from chatbot.systems.catalog import Systems
from chatbot.targets import Targets, accept_targets
from chatbot.turn import Turn
from chatbot.workspace import Workspace
from kg.edit.avoided import avoided_in, check_breadth
from kg.edit.changes import Changes, Edit
from kg.edit.overlay import EditedGraph
from kg.encoder import WIDTH
from kg.graph import Graph
from kg.offensive import is_offensive
from kg.triple import TAUGHT

PATH = "bot"  # Of the visitors' page. A bot's address is this, a `#`, and its link.
MAX_NAME = 60
MAX_GREETING = 300
NOTICE = (
    "This is a bot. It steers the chat toward subjects that its owner chose, "
    "and its owner can read what you write."
)


class Publisher:
    def __init__(self, systems: Systems, bots: BotStore, chats: Store, space: Workspace) -> None:
        self._systems, self._graphs, self._bots, self._chats = systems, systems.graphs, bots, chats
        self.workspace = space

    @property
    def published(self) -> Published | None:
        """As it was last published, even if it has been withdrawn since."""
        return self._bots.of(self.workspace.key)

    @property
    def link(self) -> str | None:
        """What follows `/bot#` in its address, while it is published."""
        return published.link if (published := self.published) else None

    @property
    def is_behind(self) -> bool:
        """Whether the workspace has been edited or adapted since its bot was last published."""
        if not ((published := self.published) and published.link):
            return False
        is_edited = published.version != self._graphs.store.version(self.workspace.key)
        return is_edited or bool(self.workspace.report) != bool(self._copy(published).report)

    def publish(self, name: str, greeting: str, targets: Targets, *, ordered: bool = False) -> str:
        """Publish the workspace as it is now, and give the link. An update keeps its link."""
        space, store = self.workspace, self._graphs.store
        version = store.version(space.key)
        profile = self._checked(name, greeting, targets, ordered, space.graph)
        for target in profile.targets:
            if self._graphs.planner(space.key).island(target) == []:
                raise ValueError(f"No link to {target} is left, so the bot could not steer there.")
        # A saved bot is adapted to all its edits when it is loaded, so the original must be too.
        if space.report and (stored := store.adaptation(space.key)) and stored.change != version:
            with suppress(NothingToLearnError):
                space.adapt()
        return self._bots.publish(space.key, profile, version, adapted=bool(space.report))

    def withdraw(self) -> None:
        """The link stops working for good, in open chats too. The chats stay, for the owner."""
        self._bots.withdraw(self._live().key)

    def activity(self) -> Activity:
        return Activity.of(self._bots.traces(x.key) if (x := self.published) else [])

    def read(self, handle: str) -> list[Turn]:
        """One of the chats in `activity`."""
        chats = self._chats.conversations(x.key) if (x := self.published) else []
        if not (id := next((chat.id for chat in chats if handle_of(chat.id) == handle), None)):
            raise ValueError("There is no such chat. Its visitor may have deleted it.")
        return self._chats.turns(id)

    def delete_chats(self) -> None:
        """All its visitors'. Of a withdrawn bot, nothing is then left."""
        if published := self.published:
            self._chats.delete(published.key)
            self._bots.forget(published.key)

    def export(self) -> bytes:
        """The published bot as a file. It holds no chat and no link."""
        copy = self._copy(published := self._live())
        edits, examples = copy.standing_edits(), copy.changes.examples
        return write_bot(published.profile, edits, examples, adapted=bool(copy.report))

    def save(self, path: Path | str) -> None:
        Path(path).write_bytes(self.export())

    def load(self, path: Path | str) -> Imported:
        """Fill an empty workspace from a saved bot, and publish it under a new link."""
        space, path = self.workspace, Path(path)
        if self.link or space.standing_edits() or space.changes.examples:
            raise ValueError(
                "A bot can only be loaded into an empty graph. Save and withdraw any bot that you "
                "have published, reset your graph, and load it again."
            )
        saved = read_bot(path, space.graph, space.file_limit, edit_limit(space.key))

        def check(edits: Sequence[Edit]) -> None:
            """On the graph to be, so that a bad name or target leaves nothing half loaded."""
            beneath, changes = self._graphs.beneath(space.key), Changes.of(edits)
            check_breadth(beneath.graph, changes.avoided)
            meanings = defaultdict[str, np.ndarray](lambda: np.ones(WIDTH))  # None is read here.
            graph = EditedGraph(beneath.graph, changes, meanings, TAUGHT)
            try:
                self._checked(**vars(saved.profile), graph=graph)
            except ValueError as error:
                raise ValueError(f"In {path.name}: {error} Nothing was loaded.") from None

        imported = space.import_edits(saved.edits, path.name, check=check)
        if saved.adapted:
            with suppress(NothingToLearnError):
                space.adapt()
        profile = self._checked(**vars(saved.profile), graph=space.graph)
        version = self._graphs.store.version(space.key)
        self._bots.publish(space.key, profile, version, adapted=bool(space.report))
        return imported

    def _checked(
        self, name: str, greeting: str, targets: Targets, ordered: bool, graph: Graph
    ) -> Profile:
        classifier, texts = self._graphs.classifier, []
        for text, role, limit in ((name, "name", MAX_NAME), (greeting, "greeting", MAX_GREETING)):
            line = one_line(text, role, limit)
            if is_offensive(line) or classifier.is_harmful(line):
                raise ValueError(UNFIT.format(role))
            texts.append(avoided_in(graph).check(line, role))
        accepted = accept_targets(classifier, targets, graph)
        return Profile(texts[0], texts[1], accepted, bool(ordered))

    def _live(self) -> Published:
        if not ((published := self.published) and published.link):
            raise ValueError("There is no published bot. Publish one first.")
        return published

    def _copy(self, published: Published) -> Workspace:
        return Workspace(self._systems, published.key)
