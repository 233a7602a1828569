"""Turns ConceptNet's assertions and WordNet's senses into triples between chosen concepts."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from kg.build.vocabulary import Entry, stemmed
from kg.build.wordnet import Sense, WordNet
from kg.triple import WORDNET, Triple
from kg.words import lemmas, words

# "oven UsedFor bake cake" is some evidence that oven goes with cake; two such make a link.
PHRASE_WEIGHT = 0.35
DEFINITION_WEIGHT = 1.0
WORDNET_WEIGHT = 2.0
FAMILIAR_ZIPF = (3.3, 5.0)  # Rarer words need explaining; commoner ones explain nothing.
MAX_CLIMB = 4  # Hypernyms to climb in search of a topic; above that they are too general.
# WordNet's pointer symbol: the relation, and whether the pointing word is its head.
POINTERS = {
    "#p": ("PartOf", True),
    "#m": ("PartOf", True),
    "#s": ("MadeOf", False),
    ";c": ("HasContext", True),
    "&": ("SimilarTo", True),
}


def from_conceptnet(assertions: Iterable[Triple], entries: Mapping[str, Entry]) -> Iterator[Triple]:
    """Assertions between concepts, and weaker links to the topics named inside longer phrases."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for concept, entry in entries.items():
        spellings[concept].append(concept)
        if (entry.topic or " " in concept) and (stem := stemmed(concept)) != concept:
            spellings[stem].append(concept)

    def topics_in(term: str) -> list[str]:
        inside = (concept for word in term.split() for concept in spellings.get(word, ()))
        return [concept for concept in inside if entries[concept].topic]

    for triple in assertions:
        heads, tails = spellings.get(triple.head), spellings.get(triple.tail)
        if heads and tails:
            relation, weight = triple.relation, triple.weight
        else:
            relation, weight = "RelatedTo", PHRASE_WEIGHT
            heads, tails = heads or topics_in(triple.head), tails or topics_in(triple.tail)
        for head, tail in itertools.product(heads, tails):
            misfiled = relation == "HasProperty" and entries[tail].kind != "adjective"
            yield Triple(head, "RelatedTo" if misfiled else relation, tail, weight, triple.origin)


def from_wordnet(wordnet: WordNet, entries: Mapping[str, Entry]) -> Iterator[Triple]:
    """Links of each word's main sense alone, so that "train" leads to rails and not to teaching."""

    def names(sense: Sense) -> list[str]:
        """The concepts that mean this sense, else the topic that ends its name ("seed plant")."""
        meant = [word for word in sense.words if word in entries and entries[word].sense is sense]
        last = sense.words[0].split()[-1]
        return meant or ([last] if last in entries and entries[last].topic else [])

    for word, entry in entries.items():
        if (sense := entry.sense) is None:
            continue
        for other in sense.words:
            if other in entries and entries[other].sense is sense and word < other:
                yield Triple(word, "Synonym", other, WORDNET_WEIGHT, WORDNET)
        for height, parent in enumerate(_ancestors(wordnet, sense)):
            parents = [name for name in names(parent) if height == 0 or entries[name].topic]
            for name in parents:
                yield Triple(word, "IsA", name, WORDNET_WEIGHT, WORDNET)
            if any(entries[name].topic for name in parents):
                break
        for symbol, key in sense.pointers:
            if symbol in POINTERS:
                relation, is_head = POINTERS[symbol]
                for name in names(wordnet.senses[key]):
                    head, tail = (word, name) if is_head else (name, word)
                    yield Triple(head, relation, tail, WORDNET_WEIGHT, WORDNET)
        defining = {form for used in words(sense.gloss) for form in (used, *lemmas(used))}
        for name in sorted(defining):
            if name in entries and (entries[name].topic or _explains(entries[name], entry)):
                yield Triple(word, "RelatedTo", name, DEFINITION_WEIGHT, WORDNET)


def _explains(known: Entry, rare: Entry) -> bool:
    """Whether a word in a definition is a familiar noun that can lead to the rare word defined."""
    is_noun = bool(known.sense and known.sense.is_noun)
    return is_noun and rare.zipf < FAMILIAR_ZIPF[0] <= known.zipf <= FAMILIAR_ZIPF[1]


def _ancestors(wordnet: WordNet, sense: Sense) -> Iterator[Sense]:
    for _ in range(MAX_CLIMB):
        key = next((key for symbol, key in sense.pointers if symbol in ("@", "@i")), None)
        if key is None:
            return
        sense = wordnet.senses[key]
        yield sense
