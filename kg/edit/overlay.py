"""A graph with changes laid over it. The graph beneath is shared, and never copied or altered."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from kg.edit.changes import Changes, Key, key_of
from kg.encoder import unit
from kg.graph import Graph, Traits, TripleTable
from kg.names import Found, Names
from kg.triple import IMPORTED, SYMMETRIC, TAUGHT, Triple
from kg.words import forms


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


NEW_ZIPF = 3.0
KIND_FROM = ("IsA", "Synonym", "SimilarTo")


class EditedGraph(Graph):
    """`table` holds the added triples alone. `touching` gives those of both graphs."""

    def __init__(
        self, base: Graph, changes: Changes, meanings: Mapping[str, np.ndarray], origin: str
    ) -> None:
        """`meanings` holds the encoder's vector of each name that is new to `base`."""
        self.base, self.changes = base, changes
        new = [concept for concept in changes.names if concept not in base]
        self._concepts = base.concepts + new if new else base.concepts
        numbered = {concept: number for number, concept in enumerate(new, len(base.concepts))}
        self._index = base.index | numbered if new else base.index
        added = list(changes.added.values())
        relations = list(dict.fromkeys([*base.relations, *(t.relation for t in added)]))
        number = {name: at for at, name in enumerate(relations)}
        table = TripleTable(
            head=np.array([self._index[triple.head] for triple in added], np.int32),
            relation=np.array([number[triple.relation] for triple in added], np.int32),
            tail=np.array([self._index[triple.tail] for triple in added], np.int32),
            weight=np.array([triple.weight for triple in added], np.float32),
            origin=np.full(len(added), len(base.origins)),
            natural=np.full(len(added), origin == TAUGHT),
        )
        traits = self._traits(new, topic=int(origin == TAUGHT))
        origins = [*base.origins, origin]
        super().__init__(traits, table, relations, origins, base.vectors, base.credits)
        self._relation_keys = {name.lower(): at for at, name in enumerate(relations)}
        self._hidden = self._codes_of([*changes.removed, *changes.added])
        self._matrix = self._vectors([meanings[concept] for concept in new])

    @property
    def concepts(self) -> list[str]:
        return self._concepts

    @property
    def index(self) -> dict[str, int]:
        return self._index

    @property
    def matrix(self) -> Any:
        return self._matrix

    @property
    def touched(self) -> np.ndarray:
        """The concepts whose links may differ from the graph's beneath, in order."""
        names = [*self.changes.names, *(end for key in self.changes.removed for end in key[::2])]
        return np.unique([self._index[name] for name in names if name in self]).astype(np.int32)

    def touching(self, numbers: np.ndarray) -> TripleTable:
        old = self.base.touching(numbers[numbers < len(self.base.concepts)])
        same = np.array([self._relation_keys[name.lower()] for name in self.relations])
        codes = self._code(old.head.astype(np.int64), same[old.relation], old.tail)
        is_kept = self._hidden[np.searchsorted(self._hidden, codes)] != codes
        return old.take(is_kept).join(super().touching(numbers))

    def is_removed(self, head: str, relation: str, tail: str) -> bool:
        """A name that lost all its triples has no link at all, not even one by likeness."""
        is_dropped = head in self.changes.dropped and head not in self
        return is_dropped or key_of(head, relation, tail) in self.changes.removed

    def names_in(self, text: str) -> list[Found]:
        return [*self.base.names_in(text), *self._names.find(text, self)]

    def taught(self, concept: str) -> list[Triple]:
        return [t for t in self.triples(concept) if t.origin in (TAUGHT, IMPORTED)]

    def taught_triples(self) -> Iterable[Triple]:
        return self.changes.added.values()

    def is_taught(self, concept: str) -> bool:
        """A known word is none for being a tail, as the dogs that get a treat for free are not."""
        is_new = self._index.get(concept, -1) >= len(self.vectors.keyed)
        is_head = (t.head == concept and t.origin == TAUGHT for t in self.taught(concept))
        return is_new or bool(self.note(concept)) or any(is_head)

    def note(self, concept: str) -> str | None:
        if concept not in self:  # The graph beneath may have lost it since the note was written.
            return None
        return self.changes.notes.get(concept) or self.base.note(concept)

    def spelled(self, concept: str) -> str:
        changes = self.changes
        if concept in self.base:
            return changes.respelled.get(concept) or self.base.spelled(concept)
        return changes.names.get(concept) or changes.dropped.get(concept, concept)

    def respell(self, text: str, concepts: Iterable[str]) -> str:
        for concept in sorted(concepts, key=len):
            typed = self.spelled(concept)
            is_taught = self._index.get(concept, -1) >= len(self.vectors.keyed)
            for form in forms(concept) if is_taught or typed != concept else ():
                spelling = typed + form[len(concept) :] if form.startswith(concept) else form
                pieces = re.split(rf"(?i)(?<!\w){re.escape(form)}(?!\w)", text)
                text = spelling.join(pieces)
        return text

    @cached_property
    def _names(self) -> Names:
        """The operator's triples are mere evidence, and make no subject of a known word."""
        is_taught = self.origins[-1] == TAUGHT
        return Names(self.changes.names if is_taught else self.concepts[len(self.base.concepts) :])

    def _traits(self, new: list[str], topic: int) -> Traits:
        """A new concept is of the kind of what it is said to be, which is a hint to the writer."""
        base = self.base
        if not new:
            return base.traits
        kinds = {
            triple.head: base.kind(triple.tail)
            for triple in self.changes.added.values()
            if triple.relation in KIND_FROM and base.is_noun(triple.tail)
        }
        values = ([kinds.get(concept, "word") for concept in new], NEW_ZIPF, topic, 1)
        return Traits(
            *(
                np.concatenate([column, np.full(len(new), value, column.dtype)])
                for column, value in zip(vars(base.traits).values(), values, strict=True)
            )
        )

    def _vectors(self, meanings: list[np.ndarray]) -> Any:
        """Half from its name and half from its known neighbours, as "zorblat" means nothing."""
        if not meanings:
            return self.base.matrix
        known, table = len(self.base.concepts), self.table
        own = self.vectors.place(np.array(meanings, np.float32))
        around = np.zeros_like(own)
        for near, far in ((table.head, table.tail), (table.tail, table.head)):
            joins = (near >= known) & (far < known)
            np.add.at(around, near[joins] - known, self.base.matrix[far[joins]])
        return Patched(self.base.matrix, known + np.arange(len(own)), unit(own + unit(around)))

    def _codes_of(self, keys: Iterable[Key]) -> np.ndarray:
        """In order, of the triples beneath that the keys name: symmetric ones either way round."""
        base, symmetric = self.base.index, {name.lower() for name in SYMMETRIC}
        codes = []
        for head, relation, tail in keys:
            if head in base and tail in base and relation in self._relation_keys:
                number = self._relation_keys[relation]
                codes.append(self._code(base[head], number, base[tail]))
                if relation in symmetric:
                    codes.append(self._code(base[tail], number, base[head]))
        return np.sort([*codes, np.iinfo(np.int64).max])  # The last ends every search.

    def _code(self, head: Any, relation: Any, tail: Any) -> Any:
        return (head * len(self._concepts) + tail) * len(self.relations) + relation
