"""The subjects that a graph's owners have ruled out, and every word that names one."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from weakref import WeakKeyDictionary

import numpy as np

from kg.edit.overlay import EditedGraph
from kg.graph import Graph
from kg.labels import read_links
from kg.senses import link_senses, read_senses
from kg.triple import IMPORTED, TAUGHT, WORDNET, Triple
from kg.words import WORD, fold, forms, has_signs, is_plural, lemmas, words

MAX_SUBJECTS = 100
MAX_KINDS = 8_000  # Every plan has to step around them all. "animal" has thousands.
# The built graph mixes a word's senses and holds jokes, so the ends of an IsA must be this alike:
LIKE_IF_SURE = 0.25  # if many voted for it (coffee is no drug),
LIKE_IF_VOTED = 0.45  # if a few did,
LIKE_IF_UNCLEAR = 0.55  # or if it is WordNet's, and the word mostly means something else.
CLEAR = 0.6
MANY_VOTES = 4
# Senses drift down a chain of kinds, as from food to water to sea. So a well-known word must be
KNOWN_ZIPF, LIKE_SUBJECT = 3.3, 0.25  # this like the subject itself.
DERIVED = 0.7  # A synonym, or a word of the same stem, that is this alike names the subject too.
STEM, ENDING = 4, 3  # Letters that a stem has at least, and that it may lack of the subject.
NEAR = 0.6  # A concept this like a subject may be said, but no route goes through it.


class Avoided:
    def __init__(self, graph: Graph, subjects: Iterable[str]) -> None:
        self.subjects = list(dict.fromkeys(subjects))
        self.kinds: dict[str, str] = {subject: subject for subject in self.subjects}
        """Each concept that is ruled out, with the subject for which it is."""
        self._concepts, self._near = graph.concepts, list[str]()
        for subject in self.subjects:
            self._cover(graph, subject)

    def named_in(self, text: str) -> str | None:
        """The first ruled-out concept that the text says, plain or inflected."""
        said = words(text) if self.subjects else []
        for at, word in enumerate(said):
            for phrase, concept in self._phrases.get(word, ()):
                if said[at : at + len(phrase)] == phrase and has_signs(fold(text), concept):
                    return concept
        return None

    def is_in(self, text: str) -> bool:
        return self.named_in(text) is not None

    def check(self, text: str, role: str = "target") -> str:
        """The text, unless it names an avoided subject."""
        if (concept := self.named_in(text)) is None:
            return text
        subject = self.kinds[concept]
        cause = subject if concept == subject else f"{concept}, and so {subject}"
        raise ValueError(
            f"The {role} \u201c{text}\u201d names {cause}, which this bot avoids. "
            "Change it, or stop avoiding that subject."
        )

    @cached_property
    def barred(self) -> tuple[str, ...]:
        """The concepts that no route may step on."""
        starts = self._phrases.keys()
        likely = (c for c in self._concepts if not starts.isdisjoint(WORD.findall(c)))
        return (*filter(self.is_in, likely), *self._near) if self.subjects else ()

    @cached_property
    def _phrases(self) -> dict[str, list[tuple[list[str], str]]]:
        """By first word, so that a text takes no longer to read for there being many."""
        phrases: dict[str, list[tuple[list[str], str]]] = {}
        for concept in self.kinds:
            for phrase in filter(None, map(words, forms(concept))):
                phrases.setdefault(phrase[0], []).append((phrase, concept))
        return phrases

    def _cover(self, graph: Graph, subject: str) -> None:
        start, space, last = subject.rpartition(" ")
        found = [subject, *(start + space + word for word in lemmas(last)[: is_plural(last)])]
        for name in [name for name in found if name in graph]:
            triples, built = graph.triples(name), graph.vectors.keyed.vectors
            wider = {t.tail for t in triples if t.relation == "IsA" and t.head == name}
            synonyms = {end for t in triples if t.relation == "Synonym" for end in (t.head, t.tail)}
            likeness = built @ graph.matrix[graph.index[name]]
            for number in np.flatnonzero(likeness >= NEAR):
                other = graph.concepts[number]
                is_stem = other.startswith(name[: max(STEM, len(name) - ENDING)])
                if likeness[number] >= DERIVED and (is_stem or other in synonyms):
                    found.append(other)
                elif other not in wider:
                    self._near.append(other)
        seen, known = set(found), [graph.index[name] for name in found if name in graph]
        meanings = graph.matrix[np.array(known, int)]
        for concept in found:  # It grows as it is read.
            self.kinds.setdefault(concept, subject)
            kinds = dict.fromkeys(_kinds(graph, concept, meanings))
            new = [kind for kind in kinds if kind not in seen]
            seen.update(new)
            found += new


_known: WeakKeyDictionary[Graph, Avoided] = WeakKeyDictionary()


def avoided_in(graph: Graph) -> Avoided:
    """By a workspace's owner, and by the operator beneath."""
    if graph not in _known:
        _known[graph] = Avoided(graph, _subjects(graph))
    return _known[graph]


def check_breadth(graph: Graph, new: Iterable[str]) -> None:
    """Refuses to avoid these subjects too, if that would be past a limit."""
    if len(subjects := {*_subjects(graph), *new}) > MAX_SUBJECTS:
        raise ValueError(
            f"That would make {len(subjects):,} subjects to avoid, and the limit is {MAX_SUBJECTS}."
        )
    if (kinds := len(Avoided(graph, subjects).kinds)) > MAX_KINDS:
        raise ValueError(
            f"That would rule out {kinds:,} concepts, and the limit is {MAX_KINDS:,}. "
            "Choose a narrower subject."
        )


def _subjects(graph: Graph) -> list[str]:
    if not isinstance(graph, EditedGraph):
        return []
    return [*_subjects(graph.base), *graph.changes.avoided]


def _kinds(graph: Graph, concept: str, meanings: np.ndarray) -> Iterator[str]:
    """Those of the concept that are kinds of the subject too, whose names have these vectors."""
    yield from (
        kind
        for kind in _labelled_kinds().get(concept, ())
        if graph.between(kind, concept) and not graph.is_removed(kind, "IsA", concept)
    )
    triples = [t for t in graph.triples(concept) if t.relation == "IsA"]
    wider = {t.tail: t.weight for t in sorted(triples, key=lambda t: t.weight) if t.head == concept}
    for triple in (t for t in triples if t.tail == concept):
        if triple.origin in (TAUGHT, IMPORTED) or (
            triple.weight > wider.get(triple.head, 0) and _is_credible(graph, triple, meanings)
        ):
            yield triple.head


@cache
def _labelled_kinds() -> dict[str, list[str]]:
    """By the labels of links, in a word's commonest sense."""
    kinds: dict[str, list[str]] = {}
    for head, relation, tail in (label.key for label in read_links().values() if label):
        ends = ((a, b) for a, b in ((head, tail), (tail, head)) if a in read_senses())
        if relation == "IsA" and all(0 in link_senses(a).get(b, ()) for a, b in ends):
            kinds.setdefault(tail, []).append(head)
    return kinds


def _is_credible(graph: Graph, triple: Triple, meanings: np.ndarray) -> bool:
    head, tail = graph.index[triple.head], graph.index[triple.tail]
    likeness, to_subject = graph.matrix[head] @ graph.matrix[tail], meanings @ graph.matrix[head]
    if graph.traits.zipf[head] >= KNOWN_ZIPF and to_subject.max() < LIKE_SUBJECT:
        return False
    if triple.origin == WORDNET:
        return bool(graph.traits.clarity[head] >= CLEAR or likeness >= LIKE_IF_UNCLEAR)
    if triple.weight >= MANY_VOTES:
        return bool(likeness >= LIKE_IF_SURE)
    # What is true of an everyday topic gets many votes: "cat IsA dog" has three.
    return bool(triple.weight > 1 and likeness >= LIKE_IF_VOTED and graph.traits.topic[head] < 2)
