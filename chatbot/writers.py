"""The writers that a conversation may choose. Each is loaded when it is first used."""

import threading
from functools import cached_property
from pathlib import Path

from chatbot.folders import cache_folder
from chatbot.graphs import Graphs
from models.discriminator import Judge
from models.server import Server
from models.writer.decoding import Sampler
from models.writer.free import FreeWriter
from models.writer.instructed import on_server
from models.writer.local import LocalModel
from models.writer.prompt import Prompter
from models.writer.reply import Writer
from models.writer.runtime.adapter import GUIDED, LARGE, RESPONDER, VISITOR, base_of, find_adapter
from models.writer.runtime.loading import open_decoder

SMOLLM = "smollm"
SERVER = "server"
CUSTOM = "custom"  # The name of the operator's folder, whose path no visitor sees.
ABOUT = {
    "gpt2": "fast",
    SMOLLM: "better, slower",
    SERVER: "the operator's",
    CUSTOM: "the operator's",
}


def check_default(writer: str | Path, server: Server | None) -> None:
    if writer not in (SMOLLM, SERVER):
        find_adapter(writer)
    elif writer == SERVER and server is None:
        raise ValueError("The server writer needs SEGUE_SERVER_URL and SEGUE_SERVER_MODEL.")


def identity_of(writer: str) -> object:
    """What tells this writer from another of the same name: its folder, or its server's model."""
    server = Server.from_environment()
    check_default(writer, server)
    if writer == SERVER and server:
        return server.url, server.model
    return writer if writer == SMOLLM else find_adapter(writer)


class Writers:
    def __init__(
        self, default: str | Path, server: Server | None, graphs: Graphs, judge: Judge
    ) -> None:
        self._server, self._graphs, self._judge = server, graphs, judge
        self.default = str(default) if default in ABOUT else CUSTOM
        self._folder = default
        names = ("gpt2", SMOLLM, *[CUSTOM] * (self.default == CUSTOM), *[SERVER] * bool(server))
        self.offered = {name: ABOUT[name] for name in names}
        self._loaded: dict[str, Writer] = {}
        self._loading = {name: threading.Lock() for name in names}

    def check(self, name: str | None) -> str | None:
        """Only a name is taken, so a visitor can give no path and no URL."""
        if not (name is None or (isinstance(name, str) and name in self.offered)):
            raise ValueError(f"There is no such writer: use {', '.join(self.offered)}.")
        return name

    def resolve(self, name: object) -> str:
        """The default stands in for None, and for a stored name that is offered no longer."""
        return next((offered for offered in self.offered if offered == name), self.default)

    def get(self, name: str | None = None) -> Writer:
        """Waits while this writer loads, but not while another does."""
        name = self.resolve(name)
        with self._loading[name]:
            writer = self._loaded[name] = self._loaded.get(name) or self._load(name)
        return writer

    def unload(self, name: str) -> None:
        self._loaded.pop(name, None)

    def _load(self, name: str) -> Writer:
        if name == SERVER and self._server:
            return self.get("gpt2").responding_with(on_server(self._server))
        if name == SMOLLM:
            prompter = Prompter(self._graphs.built.graph.kind, LARGE)
            model = LocalModel(open_decoder(RESPONDER, cache_folder()), prompter)
            return self.get("gpt2").responding_with(model)
        folder = find_adapter(self._folder if name == CUSTOM else name)
        is_guided = (folder / GUIDED).exists()
        writer = Writer(self._open(folder), self._graphs.encoder, is_guided=is_guided)
        writer.guest = lambda: self._visitor
        return writer

    @cached_property
    def _visitor(self) -> FreeWriter:
        """The same for every writer, so that their simulated conversations can be compared."""
        return self._open(VISITOR)

    def _open(self, folder: Path) -> FreeWriter:
        prompter = Prompter(self._graphs.built.graph.kind, base_of(folder))
        sampler = Sampler(open_decoder(folder, cache_folder()), prompter)
        return FreeWriter(sampler, prompter, self._judge, self._graphs.classifier)
