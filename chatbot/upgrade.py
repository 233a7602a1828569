"""Better replies: the switch that puts `smollm` in the place of `gpt2` for a whole site.

It loads in the background. The page asks here which writer a name stands for, and is told of
`smollm` only once that is in memory, so no visitor's turn starts the download or waits for it.
"""

import logging
import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from chatbot.systems.catalog import Systems
from chatbot.writers import SMOLLM
from kg.hub import SetupError
from kg.progress import Progress, watcher

FILE = "better-replies"  # It exists while the switch is on.
UNFORESEEN = "Could not load the model: free some memory, or see Segue's terminal for the cause."


@dataclass(frozen=True)
class Status:
    stage: Literal["off", "loading", "on", "failed"]
    progress: Progress | None = None
    remedy: str = ""


class Upgrade:
    def __init__(self, systems: Systems, home: Path) -> None:
        self._systems, self._file = systems, home / FILE
        self.status = Status("off")
        self.loader: threading.Thread | None = None
        self._lock = threading.Lock()

    @property
    def is_possible(self) -> bool:
        """An operator who named another writer has already chosen."""
        return self._systems.writers.default == "gpt2"

    @property
    def default(self) -> str:
        return SMOLLM if self.status.stage == "on" else self._systems.writers.default

    @property
    def offered(self) -> dict[str, str]:
        """While the switch is on `gpt2` is left out, so the chats that name it move over too."""
        writers = self._systems.writers
        left_out = None if writers.default == SMOLLM else SMOLLM
        left_out = "gpt2" if self.status.stage == "on" else left_out
        return {name: about for name, about in writers.offered.items() if name != left_out}

    def resolve(self, name: object) -> str:
        return next((offered for offered in self.offered if offered == name), self.default)

    def resume(self) -> None:
        if self._file.exists():
            self.turn_on()

    def turn_on(self) -> None:
        """Returns at once. After a failure, it tries again."""
        with self._lock:
            if not self.is_possible or self.status.stage in ("loading", "on"):
                return
            if self._remember(is_on=True):
                self.status = Status("loading")
                # A load that is being cancelled may still be running, and then this one waits.
                self.loader = threading.Thread(target=self._load, daemon=True)
                self.loader.start()

    def turn_off(self) -> None:
        """Stops a load and frees the memory. What was downloaded stays on disk."""
        with self._lock:
            if self.is_possible:
                self.status, self.loader = Status("off"), None
                self._systems.writers.unload(SMOLLM)
                self._remember(is_on=False)

    def _remember(self, *, is_on: bool) -> bool:
        try:
            if not is_on:
                self._file.unlink(missing_ok=True)
            elif not self._file.exists():
                self._file.touch()
        except OSError as error:
            remedy = f"Could not change {self._file} ({error.strerror}): make room, or allow it."
            self.status = Status("failed", remedy=remedy)
            return False
        return True

    def _load(self) -> None:
        me = threading.current_thread()

        def report(progress: Progress) -> None:
            with self._lock:
                if self.loader is not me:
                    raise CancelledError
                self.status = Status("loading", progress)

        watcher.set(report)
        try:
            self._systems.writers.get(SMOLLM)
            outcome = Status("on")
        except Exception as error:  # Whatever it is, the page must not show a bar for ever.
            is_known = isinstance(error, SetupError)
            outcome = Status("failed", remedy=str(error) if is_known else UNFORESEEN)
            if self.loader is me:
                logging.getLogger("segue").error("%s", outcome.remedy, exc_info=not is_known)
        with self._lock:
            if self.loader is me:
                self.status = outcome
            elif self.loader is None:
                self._systems.writers.unload(SMOLLM)
