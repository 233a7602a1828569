"""The compiled graph: concepts, triples and vectors, as arrays that load in a second."""

import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from scipy import sparse

from kg.hub import SetupError
from kg.triple import Triple
from kg.vectors import Vectors

BUILT_IN = Path(__file__).parent / "data" / "graph"
ABOUT = "about.json"  # Written last, so a folder that has it holds a whole graph.
FORMAT = 1
NOT_NOUNS = ("verb", "adjective", "adverb")


@dataclass(frozen=True)
class Traits:
    """What is known of each concept, in the order of `Graph.concepts`."""

    kind: np.ndarray
    """A plain word for its main sense: "animal", "food", "verb"."""
    zipf: np.ndarray
    topic: np.ndarray
    """2 for an everyday subject of small talk, 1 for a well-known one, else 0."""
    clarity: np.ndarray
    """The share of the word's uses that are in its main sense's kind."""


@dataclass(frozen=True)
class TripleTable:
    """All triples, a column a field. Heads and tails are concept numbers."""

    head: np.ndarray
    relation: np.ndarray
    tail: np.ndarray
    weight: np.ndarray
    origin: np.ndarray
    natural: np.ndarray
    """Whether the link is labelled as one that small talk follows."""

    def __len__(self) -> int:
        return len(self.head)


@dataclass(frozen=True, eq=False)
class Graph:
    traits: Traits
    table: TripleTable
    relations: Sequence[str]
    origins: Sequence[str]
    vectors: Vectors
    credits: Sequence[str]

    @property
    def concepts(self) -> list[str]:
        return self.vectors.keyed.index_to_key

    @property
    def index(self) -> dict[str, int]:
        return self.vectors.keyed.key_to_index

    @property
    def matrix(self) -> np.ndarray:
        """The concepts' unit vectors, (concepts, width)."""
        return self.vectors.keyed.vectors

    def __contains__(self, concept: object) -> bool:
        return concept in self.index

    def kind(self, concept: str) -> str:
        return str(self.traits.kind[self.index[concept]]) if concept in self else "word"

    def is_noun(self, concept: str) -> bool:
        return self.kind(concept) not in NOT_NOUNS

    def topics(self, grade: int = 1) -> list[str]:
        return [self.concepts[number] for number in np.flatnonzero(self.traits.topic >= grade)]

    def triples(self, concept: str) -> list[Triple]:
        """Every triple that touches the concept."""
        return [self._triple(row) for row in self._rows(concept)] if concept in self else []

    def neighbours(self, concept: str) -> set[str]:
        rows = self._rows(concept) if concept in self else []
        ends = np.concatenate([self.table.head[rows], self.table.tail[rows]])
        return {self.concepts[number] for number in ends.tolist()} - {concept}

    def link(self, first: str, second: str) -> Triple | None:
        """The triple that best explains the link between two concepts, in either direction."""
        if first not in self or second not in self:
            return None
        rows = np.intersect1d(self._rows(first), self._rows(second), assume_unique=True)
        return max(
            map(self._triple, rows),
            key=lambda triple: (
                triple.relation != "RelatedTo" and triple.weight > 1,
                triple.weight,
            ),
            default=None,
        )

    def save(self, folder: Path) -> None:
        """A graph already in the folder is replaced only once the new one is written."""
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as draft:
            self._write(Path(draft))
            for path in sorted(Path(draft).iterdir(), key=lambda path: path.name == ABOUT):
                path.replace(folder / path.name)

    def _write(self, folder: Path) -> None:
        shutil.copy(BUILT_IN / "WORDNET-LICENSE.txt", folder)
        self.vectors.save(folder / "vectors.safetensors")
        columns = {**vars(self.traits), **vars(self.table)}
        concepts = np.frombuffer("\n".join(self.concepts).encode(), np.uint8)
        np.savez_compressed(folder / "graph.npz", concepts=concepts, **columns)
        about = {
            "format": FORMAT,
            "credits": self.credits,
            "relations": self.relations,
            "origins": self.origins,
        }
        (folder / ABOUT).write_text(json.dumps(about, indent=1) + "\n", "utf-8")

    @classmethod
    def load(cls, folder: Path = BUILT_IN) -> "Graph":
        try:
            about = json.loads((folder / ABOUT).read_text("utf-8"))
            if about["format"] != FORMAT:
                raise ValueError(f"format {about['format']}")
            with np.load(folder / "graph.npz") as saved:
                concepts = saved["concepts"].tobytes().decode().split("\n")
                traits = Traits(*(saved[field.name] for field in fields(Traits)))
                table = TripleTable(*(saved[field.name] for field in fields(TripleTable)))
            vectors = Vectors.load(folder / "vectors.safetensors", concepts)
        except (
            OSError,
            ValueError,
            KeyError,
            EOFError,
            zipfile.BadZipFile,
            zlib.error,
            SafetensorError,
        ) as error:
            raise SetupError(
                f"The graph in {folder} cannot be read: "
                "run `segue graph build` again, or delete that folder to use the built-in graph."
            ) from error
        return cls(traits, table, about["relations"], about["origins"], vectors, about["credits"])

    @cached_property
    def _incidence(self) -> sparse.csr_array:
        ends = np.concatenate([self.table.head, self.table.tail])
        rows = np.tile(np.arange(len(self.table), dtype=np.int32), 2)
        shape = (len(self.concepts), len(self.table))
        return sparse.csr_array((np.ones(len(ends), bool), (ends, rows)), shape)

    def _rows(self, concept: str) -> np.ndarray:
        start, end = self._incidence.indptr[self.index[concept] :][:2]
        return self._incidence.indices[start:end]

    def _triple(self, row: int) -> Triple:
        table = self.table
        return Triple(
            self.concepts[table.head[row]],
            self.relations[table.relation[row]],
            self.concepts[table.tail[row]],
            round(float(table.weight[row]), 2),
            self.origins[table.origin[row]],
        )
