"""A base's tensors, read one at a time, with the adapter's low-rank updates added."""

from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.numpy import load_file

from kg.hub import reading
from models.writer.runtime import adapter

SMOOTHING = 0.5  # The share of a channel's spread that moves from the activations to the weights.

Affine = tuple[np.ndarray, np.ndarray]  # (inputs, outputs) weights, and their bias.


class Weights:
    def __init__(self, base: Path, folder: Path) -> None:
        self._base = base
        self.update = adapter.Lora(folder).update
        self.calibration = load_file(folder / adapter.CALIBRATION)

    def __getitem__(self, name: str) -> np.ndarray:
        """The file is opened anew, or all that was read of it would stay in memory."""
        with reading(self._base), safe_open(self._base, "torch") as file:  # NumPy has no bfloat16.
            return file.get_tensor(name).to(torch.float32, copy=True).numpy()

    def rebalanced(self, norm: str, affine: Affine) -> tuple[np.ndarray, np.ndarray, Affine]:
        """The mean to take from a norm's output, the scale to divide it by, and the new matrix.

        Both then quantise well. The old matrix is overwritten.
        """
        matrix, bias = affine
        mean, spread = (self.calibration[f"{norm}.{part}"] for part in ("mean", "spread"))
        size = np.sqrt(np.einsum("io,io->i", matrix, matrix) / matrix.shape[1])
        scale = np.maximum(spread, 1e-5) ** SMOOTHING / size ** (1 - SMOOTHING)
        bias = bias + np.einsum("i,io->o", mean, matrix)
        matrix *= scale[:, None]
        return mean, scale, (matrix, bias)

    def head(self, embeddings: str) -> Affine:
        head = self[embeddings]
        head -= head.mean(axis=0)  # The softmax ignores what all tokens share; quantising does not.
        return head.T, np.zeros(len(head), np.float32)
