"""Many visitors at once, through the real server and `gradio_client`."""

import statistics
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from gradio_client import Client

from chatbot.bench.server import serving
from chatbot.bench.timing import MESSAGES, TARGETS, Row
from chatbot.storage.conversations import Store
from chatbot.storage.database import NAME, DatabaseFile
from chatbot.ui.endpoint import OWNER
from kg.graph import Graph

TURNS_A_CHAT = 7
LONE_CHATS = 3  # The first warms the server up, and is not timed.


@dataclass
class Log:
    """What one visitor sent and got."""

    chats: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    waits: list[float] = field(default_factory=list)
    errors: int = 0
    strays: int = 0
    """Answers that were about another visitor's target."""


def report(home: Path, visitors: int, seconds: float, typing: float = 0) -> Iterator[Row]:
    """Each visitor takes about `typing` seconds over a message."""
    targets = np.random.default_rng(0).choice(Graph.load().topics(2), visitors, replace=False)
    with serving(home) as server, ThreadPoolExecutor(visitors) as pool:
        alone = _visit(_connect(server.url), TARGETS[0], [0] * LONE_CHATS * TURNS_A_CHAT)
        clients = [_connect(server.url) for _ in targets]  # Slow, so not while turns are timed.
        memory, end = [server.megabytes()], time.monotonic() + seconds
        visits = [
            pool.submit(_visit, client, str(target), pauses(typing, end, seed))
            for seed, (client, target) in enumerate(zip(clients, targets, strict=True))
        ]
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
    chats = len(store.conversations(OWNER)) - len(alone.chats)
    yield "Visitors at once", f"{visitors} for {seconds} s, who type for {typing} s"
    yield "Turns", f"{len(waits)} in {chats} conversations"
    yield "Errors", str(sum(log.errors for log in (alone, *logs)))
    yield "Answers meant for another visitor", str(sum(log.strays for log in logs))
    yield "Conversations stored otherwise than their visitor saw them", str(mixed)
    if waits and (warm := alone.waits[TURNS_A_CHAT:]):
        lone, (median, slow, longest) = statistics.median(warm), np.percentile(waits, [50, 95, 100])
        yield "A lone turn, before the crowd", f"median {lone:.2f} s"
        yield (
            "Wait for a reply",
            f"median {median:.2f} s, 95th percentile {slow:.2f} s, longest {longest:.2f} s",
        )
        yield "95th-percentile wait over a lone turn", f"{slow / lone:.1f}"
    yield "Memory at the start and after each fifth", ", ".join(f"{m:.0f}" for m in memory) + " MB"


def pauses(typing: float, end: float, seed: int) -> Iterator[float]:
    """Before each message. The first may be short, so that visitors do not come in waves."""
    rng = np.random.default_rng(seed)
    pause = typing * rng.uniform(0, 1)
    while time.monotonic() + pause < end:
        yield pause
        pause = typing * rng.uniform(0.5, 1.5)


def _connect(url: str) -> Client:
    return Client(url, verbose=False, analytics_enabled=False)


def _visit(client: Client, target: str, pauses: Iterable[float]) -> Log:
    log, conversation = Log(), ""
    for pause in pauses:
        time.sleep(pause)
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
