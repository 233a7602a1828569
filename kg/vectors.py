"""Concept vectors, and the linear map that puts any typed text in the same space."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from safetensors.numpy import load_file, save

from kg.encoder import unit

WIDTH = 160  # Principal components kept of MiniLM's 384. Each costs one byte a concept to ship.


@dataclass(frozen=True)
class Vectors:
    keyed: KeyedVectors
    """One unit vector for each concept."""
    mean: np.ndarray  # (384,)
    projection: np.ndarray  # (384, width)

    def place(self, encoded: np.ndarray) -> np.ndarray:
        """Move the encoder's vectors into the concepts' space."""
        return unit((encoded - self.mean) @ self.projection)

    def save(self, path: Path) -> None:
        """One signed byte a number. Rows are unit vectors, so their scales need no storing."""
        rows = self.keyed.vectors
        packed = np.round(127 * rows / np.abs(rows).max(axis=1, keepdims=True)).astype(np.int8)
        projection = np.ascontiguousarray(self.projection)
        path.write_bytes(save({"concepts": packed, "mean": self.mean, "projection": projection}))

    @classmethod
    def load(cls, path: Path, concepts: Sequence[str]) -> "Vectors":
        saved = load_file(path)
        return cls(keyed(concepts, saved["concepts"]), saved["mean"], saved["projection"])


def keyed(concepts: Sequence[str], rows: np.ndarray) -> KeyedVectors:
    vectors = KeyedVectors(rows.shape[1])
    vectors.index_to_key = list(concepts)
    vectors.key_to_index = {concept: row for row, concept in enumerate(concepts)}
    vectors.vectors = unit(rows.astype(np.float32))
    return vectors
