"""Finds a message's concepts with spaCy, and ranks them by what the message is about."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import spacy
from spacy.tokens import Doc, Span, Token
from spacy.util import filter_spans

from kg.graph import Graph
from kg.labels import DATA
from kg.logistic import Features, load_logistic
from kg.trust import End
from kg.words import fold, forms, lemmas, unhyphenated

# Words that keep talk going without giving it a subject, beyond spaCy's stop words.
FILLERS = frozenset(
    """ah alright aw bit bye cool course dunno eh fine gonna goodbye gosh gotta guess ha haha hah
    hello hey heya hi hiya hm hmm honestly howdy huh idea idk im kind kinda lol lot maybe meh mhm
    mm nah nice nope oh ok okay omg oops sorry sort sound stuff sup sure thank thanks thing today
    tomorrow tonight ugh uh um wanna whoa wow ya yay yea yeah yep yes yesterday yo yup""".split()
)
NEGATIONS = frozenset({"no", "not", "n't", "nt", "never", "without"})
NEGATION_REACH = 3
PHRASE_WORDS = (2, 3)
RARER = 1.5  # A lemma this many Zipf points under its word is another word: "rent" is not "rend".
GREETING = re.compile(r"^(?:good )?(?:morning|afternoon|evening)(?:[.,!]|$)")
# What people say before they change the subject.
SHIFT = re.compile(
    r"\b(?:anyways?|anyhow|btw|by the way|unrelated|on (?:another|a different) note|off topic"
    r"|oh,? (?:and|also))\b|[.!?] +(?:also|oh|ooh|hey|yo|ugh)\b",
    re.IGNORECASE,
)

WEIGHTS = DATA / "subjects.safetensors"
SUBJECT = 0.4  # The salience from which a concept is something to talk about.
TAUGHT_NAME = 0.7  # However odd or common, it was taught as a subject.
NOUN_BEFORE = frozenset("a an the my your our his her their some this that any of about".split())
VERB_BEFORE = frozenset("i you we they he she to will 'll can ca do did would 'd just".split())


@dataclass(frozen=True)
class Mention:
    concept: str
    salience: float
    """The chance that the message is about it."""
    sense: int = 0
    """Which of its senses in `kg.senses` is meant."""

    @property
    def is_subject(self) -> bool:
        return self.salience >= SUBJECT


def new_subject(message: str) -> str:
    """The part of a message with which it changes the subject, or "" if it does not."""
    *before, after = SHIFT.split(message)
    return after.strip(" ,.!") if before else ""


@cache
def _english() -> tuple[spacy.Language, threading.Lock]:
    """Shared by all workspaces. A memory zone belongs to one thread at a time."""
    return spacy.blank("en"), threading.Lock()


class ConceptFinder:
    """Needs no trained pipeline: spaCy's tokenizer and stop words, and lemminflect."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._nlp, self._lock = _english()

    def find(self, message: str, meaning: np.ndarray) -> list[Mention]:
        """The concepts in a message, most salient first. `meaning` is its vector in the graph."""
        judge, best = load_logistic(WEIGHTS), dict[str, float]()
        for concept, features in self.features(message, meaning):
            least = max(best.get(concept, 0), TAUGHT_NAME * features["taught"])
            best[concept] = max(judge(features), least)
        return sorted((Mention(*item) for item in best.items()), key=lambda m: -m.salience)

    def features(self, message: str, meaning: np.ndarray) -> list[tuple[str, Features]]:
        """For each use of a concept, what tells whether the message is about it."""
        with self._lock, self._nlp.memory_zone():  # Else spaCy keeps every word it has ever seen.
            doc, names = self._read(message)
            found = self._spot(doc, names)
            placed = [_placed(doc, start, concept) for start, concept in found]
        ends = [self._graph.end(concept) for _, concept in found]
        likeness = [float(end.vector @ meaning) for end in ends]
        topics = sum(end.topic > 0 for end in ends)
        return [
            (
                concept,
                place
                | _of_concept(concept, end)
                | {
                    "likeness": 4 * alike,
                    "likeness of a topic": 4 * alike * (end.topic > 0),
                    "behind the likest": 4 * (max(likeness) - alike),
                    "others": np.log(len(found)),
                    "other topics": min(2, topics - (end.topic > 0)),
                    "taught": concept in names.values(),
                },
            )
            for (_, concept), place, end, alike in zip(found, placed, ends, likeness, strict=True)
        ]

    def spot(self, message: str) -> list[str]:
        """The concepts in a message, in its order, whatever their salience."""
        with self._lock, self._nlp.memory_zone():
            found = sorted(self._spot(*self._read(message)))
        return list(dict.fromkeys(concept for _, concept in found))

    def _read(self, message: str) -> tuple[Doc, dict[tuple[int, int], str]]:
        """The message's tokens, and the taught names by the tokens at which they start and end."""
        text = fold(message)
        if all(name.start for name in self._graph.names_in(unhyphenated(text))):
            text = GREETING.sub("", text)
        doc, names = self._nlp(unhyphenated(text)), {}
        for name in self._graph.names_in(doc.text):
            if span := doc.char_span(name.start, name.end, alignment_mode="expand"):
                names[span.start, span.end] = name.concept
        return doc, names

    def _spot(self, doc: Doc, names: Mapping[tuple[int, int], str]) -> list[tuple[int, str]]:
        """(position, concept) for the longest names and phrases, then for the other words."""
        spans = (doc[at : at + size] for size in PHRASE_WORDS for at in range(len(doc) - size + 1))
        known = {(span.start, span.end): c for span in spans if (c := self._phrase(span))}
        known.update(names)
        phrases = filter_spans(doc[start:end] for start, end in known)
        inside = {token.i for span in phrases for token in span}
        found: list[tuple[int, str | None]] = [(s.start, known[s.start, s.end]) for s in phrases]
        found += [(token.i, self._concept(token)) for token in doc if token.i not in inside]
        return [(position, concept) for position, concept in found if concept]

    def _phrase(self, span: Span) -> str | None:
        """Looked up directly: a PhraseMatcher of every phrase would add seconds to each start."""
        if span[0].is_stop or span[-1].is_stop:
            return None
        *start, last = (token.text for token in span)
        spellings = (gap.join([*start, end]) for end in (last, *lemmas(last)) for gap in " -")
        return next((spelling for spelling in spellings if spelling in self._graph), None)

    def _concept(self, token: Token) -> str | None:
        """A topic if the word can be one ("hiking"), else its lemma ("walks"), else itself."""
        graph = self._graph
        options = [word for word in (token.text, *lemmas(token.text)) if word in graph]
        if token.is_stop or not options or FILLERS.intersection([token.text, *options]):
            return None
        topics = [word for word in options if graph.traits.topic[graph.index[word]]]
        if not topics:
            first, *others = options
            least = self._zipf(first) - RARER
            return next((w for w in others if self._zipf(w) > least), first)
        if token.text.endswith("ing") and token.text in graph and graph.is_noun(token.text):
            return token.text  # "training" is not about trains.
        if graph.kind(token.text) == "adjective" and self._zipf(token.text) > self._zipf(topics[0]):
            return token.text  # Nor is "tired" about tires,
        return topics[0] if token.text in forms(topics[0]) else None  # or "born" about bears.

    def _zipf(self, concept: str) -> float:
        return float(self._graph.traits.zipf[self._graph.index[concept]])


def _placed(doc: Doc, start: int, concept: str) -> dict[str, float]:
    """What the words around a concept say of it."""
    before, end = doc[max(0, start - NEGATION_REACH) : start], start + len(concept.split())
    previous, text = doc[start - 1].text if start else "", doc[start].text
    return {
        "negated": any(x.text in NEGATIONS and not x.nbor().is_punct for x in before),
        "late": (start + 1) / len(doc),
        "used as a noun": previous in NOUN_BEFORE,
        "used as a verb": previous in VERB_BEFORE,
        "before a word": end < len(doc) and not (doc[end].is_stop or doc[end].is_punct),
        "ends a clause": end >= len(doc) or doc[end].is_punct,
        "asked of": next((x.text for x in doc[start:] if x.text in ".!?"), "") == "?",
        **{f"-{x}": text != concept and text.endswith(x) for x in ("ed", "ing", "s")},
    }


def _of_concept(concept: str, end: End) -> dict[str, float]:
    is_phrase = " " in concept  # wordfreq only estimates a phrase's frequency, and far too high.
    return {
        f"topic {end.topic}": 1,
        f"kind {end.kind}": 1,
        "phrase": is_phrase,
        "common": 0 if is_phrase else max(0.0, end.zipf - 4.5) * 2,
        "rare": max(0.0, 3.5 - end.zipf),
        "clarity": end.clarity,
        f"word {concept}": 1,
    }
