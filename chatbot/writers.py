"""The writers that a conversation may choose. Each is loaded when it is first used."""

import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from models.server import Server
from models.writer.remote import ServerWriter
from models.writer.reply import Writer
from models.writer.runtime.adapter import VISITOR, find_adapter

SERVER = "server"
CUSTOM = "custom"  # The name of the operator's folder, whose path no visitor sees.
ABOUT = {
    "gpt2": "fast",
    "smollm": "larger, slower",
    SERVER: "the operator's",
    CUSTOM: "the operator's",
}


def check_default(writer: str | Path, server: Server | None) -> None:
    if writer != SERVER:
        find_adapter(writer)
    elif server is None:
        raise ValueError("The server writer needs SEGUE_SERVER_URL and SEGUE_SERVER_MODEL.")


class Writers:
    def __init__(
        self, default: str | Path, server: Server | None, load: Callable[[Path], Writer]
    ) -> None:
        """`load` gives the writer whose adapter is in a folder."""
        self._server, self._load_adapter = server, load
        self.default = str(default) if default in ABOUT else CUSTOM
        self._adapters: dict[str, str | Path] = {"gpt2": "gpt2", "smollm": "smollm"}
        if self.default == CUSTOM:
            self._adapters[CUSTOM] = default
        self.offered = {name: ABOUT[name] for name in (*self._adapters, *[SERVER] * bool(server))}
        self._loaded: dict[str, Writer] = {}
        self._loading = threading.RLock()

    def check(self, name: str | None) -> str | None:
        """Only a name is taken, so a visitor can give no path and no URL."""
        if not (name is None or (isinstance(name, str) and name in self.offered)):
            raise ValueError(f"There is no such writer: use {', '.join(self.offered)}.")
        return name

    def resolve(self, name: object) -> str:
        """The default stands in for None, and for a stored name that is offered no longer."""
        return next((offered for offered in self.offered if offered == name), self.default)

    def get(self, name: str | None = None) -> Writer:
        name = self.resolve(name)
        if name not in self._loaded:
            with self._loading:
                writer = self._loaded.get(name) or self._load(name)
                writer.guest = lambda: self._visitor
                self._loaded[name] = writer
        return self._loaded[name]

    @cached_property
    def _visitor(self) -> Writer:
        """The same for every writer, so that their simulated conversations can be compared."""
        return self._load_adapter(VISITOR)

    def _load(self, name: str) -> Writer:
        if name == SERVER and self._server:
            return ServerWriter(self._server, self.get("gpt2"))
        return self._load_adapter(find_adapter(self._adapters[name]))
