"""A real Segue server in a process of its own, on loopback."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from chatbot.folders import cache_folder
from kg.hub import SetupError

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6


@contextmanager
def serving(
    home: Path,
    *,
    port: int | None = None,
    auth: str = "",
    writer: str = "gpt2",
    cache: Path | None = None,
    options: Sequence[str] = ("--quiet",),
) -> Iterator[Server]:
    if port is None:
        with socket.create_server((LOOPBACK, 0)) as probe:
            port = probe.getsockname()[1]
    command = [sys.executable, "-c", "from chatbot.cli import main; main()"]
    with subprocess.Popen(
        [*command, "--host", LOOPBACK, "--port", str(port), "--writer", writer, *options],
        env={
            **os.environ,
            "SEGUE_HOME": str(home),
            "SEGUE_AUTH": auth,
            "SEGUE_CACHE": str(cache or cache_folder()),
        },
        stdout=subprocess.PIPE,
    ) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                raise SetupError("The server did not start: see its message above.")
            yield Server(f"http://{LOOPBACK}:{port}/", psutil.Process(process.pid))
        finally:
            process.kill()
