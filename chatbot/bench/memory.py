"""The peak memory of a real server with the large writer, from its start."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psutil
from gradio_client import Client

from chatbot.bench.server import serving
from chatbot.bench.timing import TARGETS, VISITS, Row
from chatbot.writers import SMOLLM


def report(home: Path, crowd: int) -> Iterator[Row]:
    """A first start converts the model, and a second finds it in the cache folder."""
    with tempfile.TemporaryDirectory(dir=home) as cache, ThreadPoolExecutor(1) as pool:
        for doing, visitors in (("converts", 1), (f"chats with {crowd} at once", crowd)):
            run, peak = pool.submit(_serve, home, Path(cache), visitors), 0
            while not run.done():
                with suppress(psutil.NoSuchProcess):
                    servers = psutil.Process().children()
                    peak = max([peak, *(server.memory_info().rss for server in servers)])
                time.sleep(0.02)
            run.result()
            yield f"The server's peak memory while it {doing}", f"{peak / 1e6:.0f} MB"


def _serve(home: Path, cache: Path, visitors: int) -> None:
    def visit(url: str, target: str, messages: Sequence[str]) -> None:
        with closing(Client(url, verbose=False, analytics_enabled=False)) as client:
            id = ""
            for message in messages:
                id = client.predict(message, target, id, api_name="/chat")["conversation"]

    with serving(home, writer=SMOLLM, cache=cache) as server, ThreadPoolExecutor(visitors) as pool:
        list(pool.map(partial(visit, server.url), TARGETS[:visitors], VISITS))
