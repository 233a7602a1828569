"""The writer on a CPU through ONNX Runtime, converted once and kept in the cache folder."""

import hashlib
from pathlib import Path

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
    """The ONNX file for an adapter. Its name holds a key of the weights, and its own checksum."""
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
                if path.stem.endswith(_checksum(path)):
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

    # One name for each lock, so that what a killed run left is overwritten.
    partial = cache / f"{adapter.base_of(folder).name}.partial"
    try:
        partial.write_bytes(convert(base, folder).SerializeToString())
        return partial.replace(cache / f"{stem}-{_checksum(partial)}.onnx")
    finally:
        partial.unlink(missing_ok=True)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


class OnnxDecoder:
    def __init__(self, folder: Path, cache: Path) -> None:
        self.path = converted(folder, cache)
        self._session = open_session(self.path)
        self._start = load_file(folder / adapter.CALIBRATION)["start"]
        self._vocabulary = self._session.get_outputs()[0].shape[-1]

    def begin(self, capacity: int) -> Step:
        layers, parts, heads, head_width = self._start.shape
        cache = np.empty((layers, parts, 1, heads, capacity, head_width), np.float32)
        cache[:, :, 0, :, 0] = self._start
        binding = self._session.io_binding()
        for layer in range(layers):
            for part, name in enumerate((f"keys{layer}", f"values{layer}")):
                shared = OrtValue.ortvalue_from_numpy(cache[layer, part])
                binding.bind_ortvalue_input(name, shared)
                binding.bind_ortvalue_output(f"new_{name}", shared)

        def step(
            ids: np.ndarray, positions: np.ndarray, sees: np.ndarray, wanted: np.ndarray
        ) -> np.ndarray:
            length = sees.shape[1]
            if length > cache.shape[-2]:  # This also keeps `cache` alive while it is bound.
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
                binding.bind_cpu_input(name, value)
            log_probs = np.empty((1, len(wanted), self._vocabulary), np.float32)
            binding.bind_ortvalue_output("log_probs", OrtValue.ortvalue_from_numpy(log_probs))
            self._session.run_with_iobinding(binding)
            return log_probs[0]

        return step
