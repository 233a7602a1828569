"""all-MiniLM-L6-v2 sentence vectors, through ONNX Runtime so that `kg` needs no torch model."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from tqdm import tqdm

from kg.hub import model_file, reading
from kg.runtime import open_session

REPO = "Xenova/all-MiniLM-L6-v2"
WIDTH = 384
MAX_TOKENS = 128
BATCH = 32
RECENT = 128


class Encoder:
    """Turns any text into a unit vector."""

    def __init__(self, changes: Mapping[str, np.ndarray] | None = None) -> None:
        """`changes` fine-tune it: each is added to the weight of the linear layer of that name."""
        with reading(model_file(REPO, "tokenizer.json")) as path:
            self._tokenizer = Tokenizer.from_file(str(path))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.enable_padding()
        self._tokenizer.encode_special_tokens = True  # A typed "[SEP]" is text.
        with reading(model_file(REPO, "onnx/model.onnx")) as path:
            self._session = _open_changed(path, changes) if changes else open_session(path)
        self._kept: dict[str, np.ndarray] = {}
        self.read = lru_cache(RECENT)(lambda text: next(self.states([text]))[1])
        """One line's token states. Each line of a chat is needed by several models and turns."""

    @classmethod
    def tuned(cls, weights: Mapping[str, np.ndarray]) -> "Encoder":
        """With the low-rank changes that are among `weights`, as LAYER.up and LAYER.down."""
        layers = [name.removesuffix(".down") for name in weights if name.endswith(".down")]
        return cls({x: weights[f"{x}.up"] @ weights[f"{x}.down"] for x in layers})

    def encode_line(self, text: str) -> np.ndarray:
        return unit(self.read(text).sum(axis=0))

    def encode(self, texts: Sequence[str], *, progress: bool = False) -> np.ndarray:
        vectors = np.empty((len(texts), WIDTH), np.float32)
        for row, states in self.states(texts, progress=progress):
            vectors[row] = states.sum(axis=0)
        return unit(vectors)

    def recall(self, texts: Sequence[str]) -> np.ndarray:
        """As `encode`, for shipped texts alone, as each is kept. One pass embeds all new ones."""
        if new := list(dict.fromkeys(text for text in texts if text not in self._kept)):
            self._kept.update(zip(new, self.encode(new).astype(np.float16), strict=True))
        return np.array([self._kept[text] for text in texts], np.float32).reshape(-1, WIDTH)

    def states(
        self, texts: Sequence[str], *, progress: bool = False
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each text's number and its tokens' last states, (tokens, WIDTH), shortest text first."""
        by_length = np.argsort([len(text) for text in texts], kind="stable")
        for start in tqdm(range(0, len(texts), BATCH), "Embedding", disable=not progress):
            rows = by_length[start : start + BATCH]
            batch = self._tokenizer.encode_batch([texts[row] for row in rows])
            ids = np.array([item.ids for item in batch])
            mask = np.array([item.attention_mask for item in batch])
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            states = self._session.run(None, feed)[0]  # (texts, tokens, WIDTH)
            for row, padded, length in zip(rows, states, mask.sum(axis=1), strict=True):
                yield int(row), padded[:length]


def _open_changed(path: Path, changes: Mapping[str, np.ndarray]) -> Any:
    """By way of a file, as a session that is given bytes keeps them beside its own copy."""
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder) / path.name).write_bytes(_changed(path, changes))
        return open_session(copy)


def _changed(path: Path, changes: Mapping[str, np.ndarray]) -> bytes:
    import onnx  # Commands that only plan need not wait for it.

    model = onnx.load(path)
    inputs = {node.name.replace("/", "."): node.input for node in model.graph.node}
    weights = {weight.name: weight for weight in model.graph.initializer}
    for layer, change in changes.items():
        weight = weights[inputs[f".{layer}.MatMul"][1]]
        weight.raw_data = (onnx.numpy_helper.to_array(weight) + change.T).tobytes()
    return model.SerializeToString()


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length one; a row of zeros stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-9)).astype(np.float32, copy=False)
