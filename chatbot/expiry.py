"""`--keep-days`: deletes the chats that nobody has added to for so long."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from chatbot.storage.conversations import Store
from kg.hub import SetupError

EVERY = 3600.0  # Seconds between sweeps.

log = logging.getLogger("segue")


@contextmanager
def expiring(store: Store, days: int, every: float = EVERY) -> Iterator[None]:
    """Sweeps once before it is entered, and then in the background until it is left."""
    is_over = threading.Event()

    def sweep() -> None:
        try:
            if count := store.expire(datetime.now(UTC) - timedelta(days)):
                log.info("Expired chats deleted: %d", count)
        except SetupError as error:
            log.error(
                "Expired chats were not deleted, and the next sweep will try again. %s", error
            )

    def keep_sweeping() -> None:
        while not is_over.wait(every):
            sweep()

    sweep()
    (sweeper := threading.Thread(target=keep_sweeping, daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        sweeper.join()
