"""What sampling needs from a language model, whichever runtime holds it.

A prompt and its candidates share one sequence and one key-value cache. A mask says which earlier
tokens each token sees, so a prompt is read once for all its candidates, nothing is padded or
copied, and a finished candidate costs nothing more.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class Step(Protocol):
    def __call__(
        self, ids: np.ndarray, positions: np.ndarray, sees: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        """Append `ids` to the sequence, and give log-probabilities of what follows rows `wanted`.

        `sees` is boolean, (new tokens, all tokens). The result is (wanted, vocabulary).
        """

    def keep(self, first: int, slots: Sequence[int]) -> None:
        """Cut the sequence down to its `first` tokens, and then those at `slots`, in order."""


class Decoder(Protocol):
    def begin(self, capacity: int) -> Step:
        """A new sequence of the start token alone, with room for `capacity` tokens in all."""
