"""DyKgChat: exchanges from two television series, each with its start entities and its graph."""

import pickle
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from models.corpora.downloads import fetch

Fact = tuple[int, int, int]  # A triple, as the numbers of its head, relation and tail.

FOLDERS = {"hgzhz": "dykgchat/hgzhz_v1_0", "friends": "dykgchat/friends"}
FRIENDS_DEV = 300  # Friends has no train split here: dev's last pairs stay dev, and the rest train.


@dataclass(frozen=True)
class Sample:
    message: tuple[int, ...]
    reply: tuple[int, ...]
    starts: tuple[int, ...]
    """The entities of the message, the speaker and the scene."""
    graph: tuple[Fact, ...]

    @cached_property
    def facts(self) -> np.ndarray:
        """The graph as an array, (triples, 3)."""
        return np.array(self.graph, np.int64).reshape(-1, 3)


@dataclass(frozen=True)
class Vocabulary:
    """The entities come first, so an entity's number is its token's."""

    tokens: tuple[str, ...]
    relations: tuple[str, ...]

    @property
    def entities(self) -> int:
        return self.tokens.index("_PAD")

    def text(self, tokens: tuple[int, ...]) -> str:
        return " ".join(self.tokens[token] for token in tokens)

    def triple(self, fact: Fact) -> str:
        return f"{self.tokens[fact[0]]} {self.relations[fact[1]]} {self.tokens[fact[2]]}"


class DyKgChat:
    def __init__(self, series: str) -> None:
        self._series, self._folder = series, FOLDERS[series]
        tokens = tuple(self._lines("vocab"))
        triples = [line.split("\t") for line in self._lines("triples.txt")]
        relations = tuple(sorted({relation for _, _, relation in triples}))
        self.vocabulary = Vocabulary(tokens, relations)
        self._numbers = numbers = {token: number for number, token in enumerate(tokens)}
        facts = {(numbers[h], relations.index(r), numbers[t]) for h, t, r in triples}
        self.graph: tuple[Fact, ...] = tuple(sorted(facts))

    def samples(self, split: str, graph: str = "sample") -> list[Sample]:
        """With the benchmark's "sample" graphs, which were cut along paths to each gold reply's
        entities and so leak them, or with the "whole" graph."""
        if self._series == "friends" and split != "test":
            dev = self._read("dev")
            samples = dev[:-FRIENDS_DEV] if split == "train" else dev[-FRIENDS_DEV:]
        else:
            samples = self._read(split)
        return samples if graph == "sample" else [replace(s, graph=self.graph) for s in samples]

    def _read(self, split: str) -> list[Sample]:
        unknown = self._numbers["_UNK"]
        lines = [
            tuple(self._numbers.get(word, unknown) for word in line.split())
            for line in self._lines(f"{split}.txt")
        ]
        starts, graphs = (read_lists(fetch(f"{self._folder}/{split}.{x}")) for x in ("info", "sp5"))
        rows = zip(lines[::2], lines[1::2], starts, graphs, strict=True)
        return [Sample(m, r, tuple(sorted(set(s))), tuple(map(tuple, g))) for m, r, s, g in rows]

    def _lines(self, name: str) -> list[str]:
        return fetch(f"{self._folder}/{name}").read_text("utf-8").removesuffix("\n").split("\n")


class _PlainData(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")


def read_lists(path: Path) -> Any:
    """A pickle of plain lists. It can name no function or class, so it can run no code."""
    with path.open("rb") as file:
        try:
            return _PlainData(file).load()
        except (pickle.UnpicklingError, EOFError) as error:
            raise ValueError(f"{path} is not a pickle of plain lists: {error}.") from error
