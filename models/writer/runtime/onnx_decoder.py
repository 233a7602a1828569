"""The writer on a CPU through ONNX Runtime, converted once and kept in the cache folder."""

import hashlib
import math
import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from safetensors.numpy import load_file

from kg.hub import SetupError, model_file
from kg.runtime import OrtValue, open_session
from models.writer.runtime import adapter
from models.writer.runtime.decoder import Step

CONVERTER = sorted(Path(__file__).with_name("convert").glob("*.py"))
UNSEEN = np.float32(-1e9)


def converted(folder: Path, cache: Path) -> Path:
    """The ONNX file for an adapter. Its name holds a key of the weights, and a checksum."""
    kind = adapter.base_of(folder)
    base = model_file(kind.repo, "model.safetensors")
    key = hashlib.sha256(base.parent.name.encode())  # The base's revision.
    for path in (*CONVERTER, *(folder / x for x in adapter.FILES if (folder / x).exists())):
        key.update(path.read_bytes())
    stem = f"{kind.name}-{key.hexdigest()[:16]}"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        # A lock for each base, so that GPT-2 never waits for the large model.
        with FileLock(cache / f"{kind.name}.lock"):
            for path in cache.glob(f"{stem}-*.onnx"):
                if path.stem.endswith(_checksum(path, cache / f"{stem}.weights")):
                    return path
                path.unlink()
            return _write(base, folder, cache, stem)
    except OSError as error:
        raise SetupError(
            f"Could not write the prepared model to {cache} ({error.strerror}): "
            f"free {'2.5 GB' if kind == adapter.LARGE else '600 MB'} there, "
            "or set SEGUE_CACHE to another folder."
        ) from error


def _write(base: Path, folder: Path, cache: Path, stem: str) -> Path:
    from models.writer.runtime.convert import convert  # onnx is needed on the first start alone.

    # The graph takes its name last, so what a killed run left is never used, and is overwritten.
    partial, weights = (cache / f"{stem}.{kind}" for kind in ("partial", "weights"))
    try:
        weights.unlink(missing_ok=True)  # Another process may have the damaged one mapped.
        with weights.open("wb") as file:
            partial.write_bytes(convert(base, folder, file).SerializeToString())
        return partial.replace(cache / f"{stem}-{_checksum(partial, weights)}.onnx")
    except BaseException:
        for path in (partial, weights):
            path.unlink(missing_ok=True)
        raise


def _checksum(*paths: Path) -> str:
    """A file that is missing gives another."""
    whole = hashlib.sha256()
    for path in filter(Path.exists, paths):
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:16]


class OnnxDecoder:
    def __init__(self, folder: Path, cache: Path) -> None:
        self.path = converted(folder, cache)
        self._session = open_session(self.path)
        self._start = load_file(folder / adapter.CALIBRATION)["start"]

    def begin(self, capacity: int) -> Step:
        return _Sequence(self._session, self._start, capacity)


class _Sequence:
    """The graph appends to the keys and values in place, so a step copies none."""

    def __init__(self, session: Any, start: np.ndarray, capacity: int) -> None:
        layers, parts, heads, head_width = start.shape
        self._session, self._binding = session, session.io_binding()
        self._vocabulary = session.get_outputs()[0].shape[-1]
        shape = (layers, parts, 1, heads, capacity, head_width)
        # NumPy's own memory comes in huge pages, so even the unused part would be taken.
        self._cache = np.ndarray(shape, np.float32, mmap.mmap(-1, 4 * math.prod(shape)))
        self._cache[:, :, 0, :, 0] = start
        for layer in range(layers):
            for part, name in enumerate((f"keys{layer}", f"values{layer}")):
                shared = OrtValue.ortvalue_from_numpy(self._cache[layer, part])
                self._binding.bind_ortvalue_input(name, shared)
                self._binding.bind_ortvalue_output(f"new_{name}", shared)

    def __call__(
        self, ids: np.ndarray, positions: np.ndarray, sees: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        length, capacity = sees.shape[1], self._cache.shape[-2]
        if length > capacity:
            raise ValueError(f"{length} tokens do not fit in a sequence begun for {capacity}.")
        feed = {
            "ids": ids[None],
            "positions": positions[None],
            "mask": np.where(sees, np.float32(0), UNSEEN)[None, None],
            "wanted": wanted,
            "last": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
        }
        for name, value in feed.items():
            self._binding.bind_cpu_input(name, value)
        log_probs = np.empty((1, len(wanted), self._vocabulary), np.float32)
        self._binding.bind_ortvalue_output("log_probs", OrtValue.ortvalue_from_numpy(log_probs))
        self._session.run_with_iobinding(self._binding)
        return log_probs[0]

    def keep(self, first: int, slots: Sequence[int]) -> None:
        for layer in self._cache:  # One at a time, as indexing makes a copy.
            layer[..., first : first + len(slots), :] = layer[..., list(slots), :]
