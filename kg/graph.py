"""The compiled graph: concepts, triples and vectors, as arrays that load in a second."""

import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from scipy import sparse

from kg.hub import SetupError
from kg.labels import pair, read_links
from kg.names import Found
from kg.triple import BY_LIKENESS, LABELLED, TAUGHT, Triple
from kg.trust import TRUSTED, End, trust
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

    def take(self, rows: np.ndarray) -> "TripleTable":
        return TripleTable(*(column[rows] for column in vars(self).values()))

    def join(self, other: "TripleTable") -> "TripleTable":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return TripleTable(*map(np.concatenate, pairs))


@dataclass(eq=False)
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
        return self._triples(self._around(concept))

    def touching(self, numbers: np.ndarray) -> TripleTable:
        """The triples that touch any of these concepts."""
        starts, rows = self._incidence.indptr, self._incidence.indices
        if len(numbers) == 1:  # The usual case, for which SciPy's own indexing is slow.
            return self.table.take(rows[starts[numbers[0]] : starts[numbers[0] + 1]])
        # Counting finds the distinct rows many times faster than `np.unique`, which hashes them.
        return self.table.take(np.flatnonzero(np.bincount(self._incidence[numbers].indices)))

    def neighbours(self, concept: str) -> set[str]:
        table = self._around(concept)
        return {self.concepts[n] for n in [*table.head.tolist(), *table.tail.tolist()]} - {concept}

    def between(self, first: str, second: str) -> list[Triple]:
        """The triples that link two concepts, in either direction."""
        table, other = self._around(first), self.index.get(second, -1)
        return self._triples(table.take((table.head == other) | (table.tail == other)))

    def is_removed(self, head: str, relation: str, tail: str) -> bool:
        return False

    def names_in(self, text: str) -> list[Found]:
        """The taught names in a folded, unhyphenated text. They may overlap."""
        return []

    def taught(self, concept: str) -> list[Triple]:
        """Those of its triples that an owner or the operator added, the oldest first."""
        return []

    def taught_triples(self) -> Iterable[Triple]:
        """All that a workspace's owner added."""
        return ()

    def is_taught(self, concept: str) -> bool:
        """Whether it is an owner's item, of which the bot may say only what it was told."""
        return False

    def note(self, concept: str) -> str | None:
        """What an owner would have the bot say of it."""
        return None

    def spelled(self, concept: str) -> str:
        """As it is shown: a taught concept keeps the letter case in which it was typed."""
        return concept

    def respell(self, text: str, concepts: Iterable[str]) -> str:
        """The text with each of these concepts as it is `spelled`."""
        return text

    def trust(self, triple: Triple) -> float:
        """The chance that one of its triples is true as worded."""
        if triple.is_given or triple.origin == LABELLED:
            return 1.0
        link = self.between(triple.head, triple.tail)
        return trust(triple, link, self.end(triple.head), self.end(triple.tail)) if link else 0.0

    def end(self, concept: str) -> End:
        traits, at = self.traits, self.index[concept]
        numbers = float(traits.zipf[at]), int(traits.topic[at]), float(traits.clarity[at])
        return End(self.kind(concept), *numbers, self.matrix[at])

    def link(self, first: str, second: str) -> Triple | None:
        """What may be stated of the link between two concepts, in either direction.

        That is what was taught, or its label, or its most telling triple that is trusted. If none
        is, the two only go together.
        """
        if not (triples := self.between(first, second)):
            return None
        triples.sort(key=lambda t: (t.origin != TAUGHT, t.relation == "RelatedTo", -t.weight))
        best, label = triples[0], read_links().get(pair(first, second))
        if given := next((triple for triple in triples if triple.is_given), None):
            return given
        if label and not self.is_removed(*label.key):
            same = (t for t in triples if (t.head, t.relation, t.tail) == label.key)
            return next(same, Triple(*label.key, best.weight, LABELLED))
        trusted = (t for t in triples if t.relation == "RelatedTo" or self.trust(t) >= TRUSTED)
        return next(trusted, replace(best, relation="RelatedTo"))

    def relabelled(self, first: str, second: str) -> list[Triple]:
        """The link's label, if it is in force and no source has it. It is edited as a triple."""
        link = self.link(first, second)
        return [link] if link and link.origin == LABELLED else []

    def stated(self, triple: Triple) -> Triple:
        """The triple, or that its ends go together if it is not trusted."""
        is_trusted = triple.relation == "RelatedTo" or self.trust(triple) >= TRUSTED
        return triple if is_trusted else replace(triple, relation="RelatedTo")

    def sentence(self, triple: Triple) -> str | None:
        """The model-written one, if this triple is its link's label."""
        label = read_links().get(pair(triple.head, triple.tail))
        is_own = label and label.key == (triple.head, triple.relation, triple.tail)
        return label.sentence if label and is_own and not triple.is_given else None

    def caption(self, triple: Triple) -> str:
        """The triple in words. A relation that is not trusted is not stated."""
        return self.sentence(triple) or self.framed(triple)

    def framed(self, triple: Triple) -> str:
        """Nothing says which article a built concept takes, so it is quoted."""
        head, tail = self.spelled(triple.head), self.spelled(triple.tail)
        if triple.is_given:
            return f"{head} {triple.phrase} {tail}"
        stated = self.stated(triple)
        if triple.origin == BY_LIKENESS and stated.relation == "RelatedTo":
            return f"A guess: \u201c{head}\u201d may go with \u201c{tail}\u201d"
        return f"\u201c{head}\u201d {stated.phrase} \u201c{tail}\u201d"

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

    def _around(self, concept: str) -> TripleTable:
        return self.touching(np.array([self.index[concept]] if concept in self else [], np.int32))

    def _triples(self, table: TripleTable) -> list[Triple]:
        names, relations, origins = self.concepts, self.relations, self.origins
        columns = (column.tolist() for column in vars(table).values())
        return [
            Triple(names[head], relations[relation], names[tail], round(weight, 2), origins[origin])
            for head, relation, tail, weight, origin, _ in zip(*columns, strict=True)
        ]
