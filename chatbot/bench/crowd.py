"""Many visitors at once, through the real server and `gradio_client`."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from gradio_client import Client

from chatbot.bench.server import serving
from chatbot.bench.timing import MESSAGES, Row
from chatbot.storage.conversations import Store
from chatbot.storage.database import NAME, DatabaseFile
from chatbot.ui.endpoint import OWNER
from kg.graph import Graph

TURNS_A_CHAT = 7


@dataclass
class Log:
    """What one visitor sent and got."""

    chats: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    waits: list[float] = field(default_factory=list)
    errors: int = 0
    strays: int = 0
    """Answers that were about another visitor's target."""


def report(home: Path, visitors: int, seconds: float) -> Iterator[Row]:
    targets = np.random.default_rng(0).choice(Graph.load().topics(2), visitors, replace=False)
    with serving(home) as server, ThreadPoolExecutor(visitors) as pool:
        end = time.monotonic() + seconds
        visits = [pool.submit(_visit, server.url, str(target), end) for target in targets]
        memory = []
        for _ in range(5):
            time.sleep(seconds / 5)
            memory.append(server.megabytes())
        logs = [visit.result() for visit in visits]

    store = Store(DatabaseFile(home / NAME))
    mixed = sum(
        [(turn.message, turn.reply) for turn in store.turns(id)] != seen
        for log in logs
        for id, seen in log.chats.items()
    )
    waits = [wait for log in logs for wait in log.waits]
    yield "Visitors at once", f"{visitors} for {seconds} s"
    yield "Turns", f"{len(waits)} in {len(store.conversations(OWNER))} conversations"
    yield "Errors", str(sum(log.errors for log in logs))
    yield "Answers meant for another visitor", str(sum(log.strays for log in logs))
    yield "Conversations stored otherwise than their visitor saw them", str(mixed)
    if waits:
        yield (
            "Wait for a reply",
            f"median {statistics.median(waits):.1f} s, longest {max(waits):.1f} s",
        )
    yield "Memory after each fifth of the run", ", ".join(f"{m:.0f}" for m in memory) + " MB"


def _visit(url: str, target: str, end: float) -> Log:
    client, log, conversation = Client(url, verbose=False, analytics_enabled=False), Log(), ""
    while time.monotonic() < end:
        turn = len(log.waits)
        message = f"{MESSAGES[turn % len(MESSAGES)]} {client.session_hash[:6]}"
        start = time.monotonic()
        try:
            answer = client.predict(message, target, conversation, api_name="/chat")
        except Exception:  # Every kind is counted, whatever the client calls it.
            log.errors += 1
            time.sleep(1)
            continue
        log.waits.append(time.monotonic() - start)
        log.strays += answer["target"] != target
        log.chats.setdefault(answer["conversation"], []).append((message, answer["reply"]))
        conversation = answer["conversation"] if (turn + 1) % TURNS_A_CHAT else ""
    client.close()
    return log
