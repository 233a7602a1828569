"""One running batch, which visitors' rows join and leave between steps.

A step is bound by reading the weights, so a few more tokens in it are nearly free. They go to other
visitors' rows, and any that are left go to guesses at a row's next tokens: a guess that the model
would have chosen saves a step, and changes nothing else. All rows lie in one sequence, after the
part of the prompt that they share, which is computed once.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from queue import SimpleQueue

import numpy as np

from models.writer.runtime.decoder import Decoder, Step

ROWS = 8  # At once. Others wait for a place.
# Guesses fill a step up to so many tokens. Each costs about a fifteenth of a step, and after the
# third too few are right to pay for that.
FREE_TOKENS = 4
CHUNK = 64  # Tokens of the shared part that are read at once. The runtime keeps its peak memory.
CAPACITY = 1280  # Tokens, after the shared ones. SmolLM2-1.7B keeps 0.4 MB for each that is used.
STALE = 64  # Tokens that no row sees any longer, from which it pays to close the gaps.

Guess = tuple[int, int]
"""A token, and the place of the guess that it follows. The first follows -1, what was written."""


@dataclass(eq=False)
class Row:
    unread: list[int]
    most: int
    """Tokens to write."""
    choose: Callable[[np.ndarray], int]
    """The next token, from the log-probabilities."""
    is_over: Callable[[Sequence[int]], bool]
    guess: Callable[[Sequence[int], int], list[Guess]]
    """Up to so many guesses at what follows the tokens written."""
    written: list[int] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)
    """Where its tokens lie in the sequence."""
    out: SimpleQueue[int | BaseException | None] = field(default_factory=SimpleQueue)
    has_left: bool = False

    @property
    def room(self) -> int:
        return len(self.slots) + len(self.unread) + self.most - len(self.written) + FREE_TOKENS


class Batch:
    def __init__(self, decoder: Decoder, shared: Sequence[int]) -> None:
        self._shared = self._length = 1 + len(shared)
        self._step: Step = decoder.begin(self._shared + CAPACITY)
        for at in range(0, len(shared), CHUNK):
            ids = np.array(shared[at : at + CHUNK])
            causal = np.tri(len(ids), 1 + at + len(ids), 1 + at, dtype=bool)
            self._step(ids, 1 + at + np.arange(len(ids)), causal, np.array([0]))
        self._rows: list[Row] = []
        self._waiting: deque[Row] = deque()
        self._lock, self._is_running = threading.Lock(), False

    def write(self, row: Row) -> Generator[int, None, None]:
        """The row's tokens as they come. To close this gives up the row's place."""
        if row.room > CAPACITY:
            raise ValueError(f"A prompt of {len(row.unread)} tokens is too long.")
        with self._lock:
            self._waiting.append(row)
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run).start()
        try:
            while (token := row.out.get()) is not None:
                if isinstance(token, BaseException):
                    raise token
                yield token
        finally:
            row.has_left = True

    def _run(self) -> None:
        while self._admit():
            try:
                self._advance()
            except Exception as error:  # Each visitor must hear of it, or would wait for ever.
                for row in self._rows:
                    row.out.put(error)
                    row.has_left = True

    def _admit(self) -> bool:
        """One row joins at a step, so that reading its prompt holds the others up but briefly."""
        with self._lock:
            self._rows = [row for row in self._rows if not row.has_left]
            if self._waiting and len(self._rows) < ROWS:
                rows = [*self._rows, self._waiting[0]]
                if sum(row.room for row in rows) <= CAPACITY:
                    self._rows.append(self._waiting.popleft())
            self._is_running = bool(self._rows)
            return self._is_running

    def _advance(self) -> None:
        spare = max(0, FREE_TOKENS // len(self._rows) - 1)
        guesses = [row.guess(row.written, spare) for row in self._rows]
        new = sum(len(row.unread) + len(own) for row, own in zip(self._rows, guesses, strict=True))
        self._make_room(new)
        sees = np.zeros((new, self._length + new), bool)
        sees[:, : self._shared] = True
        ids: list[int] = []
        wanted: list[int] = []
        for row, own in zip(self._rows, guesses, strict=True):
            first, last = len(ids), len(ids) + len(row.unread) - 1
            ids += [*row.unread, *(token for token, _ in own)]
            wanted += range(last, len(ids))
            sees[first, row.slots] = True
            parents = [first, *range(first, last), *(last + 1 + after for _, after in own)]
            for at, parent in enumerate(parents, first):
                sees[at] = sees[parent]
                sees[at, self._length + at] = True
            row.slots += range(self._length + first, self._length + last + 1)
        log_probs = self._step(np.array(ids), sees.sum(axis=1) - 1, sees, np.array(wanted))
        self._length += new
        sizes = np.cumsum([1 + len(own) for own in guesses])[:-1]
        for row, own, rows in zip(self._rows, guesses, np.split(log_probs, sizes), strict=True):
            _take(row, own, rows)

    def _make_room(self, new: int) -> None:
        seen = sorted(slot for row in self._rows for slot in row.slots)
        stale = self._length - self._shared - len(seen)
        if stale and (not seen or stale > STALE or self._length + new > self._shared + CAPACITY):
            self._step.keep(self._shared, seen)
            moved = {slot: at for at, slot in enumerate(seen, self._shared)}
            for row in self._rows:
                row.slots = [moved[slot] for slot in row.slots]
            self._length -= stale


def _take(row: Row, guesses: Sequence[Guess], log_probs: np.ndarray) -> None:
    """Writes the next token, and goes on for as long as that was guessed."""
    at, first = -1, row.slots[-1] + 1
    while True:
        row.written.append(token := row.choose(log_probs[1 + at]))
        row.out.put(token)
        if len(row.written) == row.most or row.is_over(row.written):
            row.has_left = True
            return row.out.put(None)
        if (token, at) not in guesses:
            row.unread = [token]
            return None
        at = guesses.index((token, at))
        row.slots.append(first + at)
