"""Progress bars that can be followed from elsewhere than the terminal."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm


@dataclass(frozen=True)
class Progress:
    done: float
    total: float
    is_download: bool
    """Then both are in bytes."""


watcher: ContextVar[Callable[[Progress], None] | None] = ContextVar("watcher", default=None)
"""Told of each step of the bars that this thread opens. It may raise to stop the work."""


class Bar(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # Hugging Face updates a bar from other threads, and may inflate its total.
        self._tell, self._total = watcher.get(), self.total or 0
        self._is_download = options.get("unit") == "B"

    def update(self, n: float | None = 1) -> bool | None:
        is_drawn = super().update(n)
        if self._tell:
            self._tell(Progress(self.n, self._total, self._is_download))
        return is_drawn
