"""Which words and phrases become concepts when a graph is built, and what is known of each."""

import re
from collections import Counter
from dataclasses import dataclass

from wordfreq import zipf_frequency

from kg.build.wordnet import Sense, WordNet
from kg.labels import read_topics
from kg.offensive import is_offensive
from kg.words import lemmas

SPELLING = re.compile(r"[a-z]{2,}([ -][a-z]+){0,2}")
MIN_ZIPF = 1.2  # Lower holds more rare targets, and ships more vectors.
MIN_ZIPF_OUTSIDE_WORDNET = 2.0  # Below it, most of ConceptNet's own words are typos.
MIN_ASSERTIONS = 3  # For a word that WordNet lacks; one is enough for a phrase that it has.
MIN_ZIPF_OF_PERSON = 3.5


@dataclass(frozen=True)
class Entry:
    sense: Sense | None
    kind: str
    zipf: float
    topic: int
    clarity: float


def choose_concepts(wordnet: WordNet, assertions: Counter[str]) -> dict[str, Entry]:
    """`assertions` counts how often ConceptNet names each term."""
    topics = read_topics()
    entries = {}
    for word in sorted({*wordnet.words, *assertions, *topics}):
        sense = wordnet.main_sense(word, noun=word in topics)
        if sense and wordnet.is_slur(sense):
            continue
        if word in topics or _belongs(word, sense, assertions):
            kind = sense.kind if sense else "word"
            clarity = wordnet.clarity(word, kind)
            entries[word] = Entry(sense, kind, zipf(word), topics.get(word, 0), clarity)
    return entries


def zipf(word: str) -> float:
    return zipf_frequency(word, "en")


def stemmed(term: str) -> str:
    """ConceptNet 4's spelling of a term: it has "swim pool" for "swimming pool"."""
    return " ".join(
        (lemmas(word) or (word,))[0] if word.endswith("ing") else word for word in term.split()
    )


def _belongs(word: str, sense: Sense | None, assertions: Counter[str]) -> bool:
    if not SPELLING.fullmatch(word):
        return False
    if not word.isalpha():
        known = bool(sense and sense.is_noun and assertions[word] + assertions[stemmed(word)])
    elif sense is None:
        known = (
            assertions[word] >= MIN_ASSERTIONS
            and zipf(word) >= MIN_ZIPF_OUTSIDE_WORDNET
            and not any(assertions[lemma] for lemma in lemmas(word))
        )
    else:
        named = sense.kind == "person" and any(symbol == "@i" for symbol, _ in sense.pointers)
        known = zipf(word) >= (MIN_ZIPF_OF_PERSON if named else MIN_ZIPF)
    return known and not is_offensive(word)
