"""An array with some rows replaced or appended, made without copying the rest."""

import numpy as np


class Patched:
    """Is indexed by row numbers alone, as the planner indexes vectors and steps."""

    def __init__(self, base: "np.ndarray | Patched", rows: np.ndarray, values: np.ndarray) -> None:
        self._base, self._values = base, values
        self._slot = np.full(max(len(base), rows.max(initial=-1) + 1), -1, np.int32)
        self._slot[rows] = np.arange(len(rows))

    def __len__(self) -> int:
        return len(self._slot)

    def __getitem__(self, rows: int | np.ndarray) -> np.ndarray:
        slot = self._slot[rows]
        if slot.ndim == 0:
            return self._base[rows] if slot < 0 else self._values[slot]
        found = self._base[np.where(slot < 0, rows, 0)]
        found[slot >= 0] = self._values[slot[slot >= 0]]
        return found
