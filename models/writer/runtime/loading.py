"""Opens a writer's model in the runtime that suits this machine, and leaves a GPU that fails."""

import math
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open

from kg.hub import model_file, reading
from models.device import can_compute, report_fallback
from models.writer.runtime.adapter import Base, base_of
from models.writer.runtime.batch import CHUNK
from models.writer.runtime.decoder import Decoder, Step
from models.writer.runtime.onnx_decoder import OnnxDecoder

GPU = torch.device("cuda")


def open_decoder(folder: Path, cache: Path) -> Decoder:
    """In torch where a CUDA GPU works and has room, and otherwise in ONNX Runtime."""
    base = base_of(folder)
    if torch.cuda.is_available() and can_compute(GPU, _float32_bytes(base)):
        from models.writer.runtime.torch_decoder import TorchDecoder, load_merged  # Slow to import.

        model = load_merged(folder)
        try:
            return Guarded(TorchDecoder(model.to(GPU), base), lambda: OnnxDecoder(folder, cache))
        except RuntimeError as error:
            report_fallback(error)
        del model
    torch.cuda.empty_cache()
    return OnnxDecoder(folder, cache)


def _float32_bytes(base: Base) -> int:
    with reading(model_file(base.repo, "model.safetensors")) as path, safe_open(path, "pt") as file:
        names = file.keys()
        return 4 * sum(math.prod(file.get_slice(name).get_shape()) for name in names)


class Guarded:
    """A decoder on a GPU, which another program may fill at any time. The CPU then takes over."""

    def __init__(self, on_gpu: Decoder, open_on_cpu: Callable[[], Decoder]) -> None:
        self.current = on_gpu
        self._open_on_cpu: Callable[[], Decoder] | None = open_on_cpu
        self._lock = threading.Lock()

    def begin(self, capacity: int) -> Step:
        if not self._open_on_cpu:
            return self.current.begin(capacity)
        return _Movable(self, capacity)

    def leave_gpu(self, error: RuntimeError) -> Decoder:
        with self._lock:
            if self._open_on_cpu:
                report_fallback(error)
                self.current, self._open_on_cpu = self._open_on_cpu(), None
        return self.current


class _Movable:
    """A sequence that notes its tokens, so that the CPU can read them again and lose no turn."""

    def __init__(self, decoder: Guarded, capacity: int) -> None:
        self._decoder, self._capacity, self._length = decoder, capacity, 1
        self._ids, self._positions = np.zeros((2, capacity), np.int64)
        self._sees = np.zeros((capacity, capacity), bool)
        try:
            self._step = decoder.current.begin(capacity)
        except RuntimeError as error:
            self._move(error)

    def __call__(
        self, ids: np.ndarray, positions: np.ndarray, sees: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        try:
            log_probs = self._step(ids, positions, sees, wanted)
        except RuntimeError as error:
            self._move(error)
            log_probs = self._step(ids, positions, sees, wanted)
        new = slice(self._length, self._length + len(ids))
        self._ids[new], self._positions[new], self._length = ids, positions, new.stop
        self._sees[new] = False
        self._sees[new, : new.stop] = sees
        return log_probs

    def keep(self, first: int, slots: Sequence[int]) -> None:
        kept = [*range(first), *slots]
        size = self._length = len(kept)
        self._ids[:size], self._positions[:size] = self._ids[kept], self._positions[kept]
        self._sees[:size, :size] = self._sees[np.ix_(kept, kept)]
        self._sees[:size, size:] = False
        try:
            self._step.keep(first, slots)
        except RuntimeError as error:
            self._move(error)

    def _move(self, error: RuntimeError) -> None:
        step = self._decoder.leave_gpu(error).begin(self._capacity)
        for at in range(1, self._length, CHUNK):
            rows = slice(at, min(at + CHUNK, self._length))
            sees = self._sees[rows, : rows.stop]
            step(self._ids[rows], self._positions[rows], sees, np.array([0]))
        self._step = step
