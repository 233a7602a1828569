"""Compiles a graph from ConceptNet, WordNet and word vectors."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

import numpy as np

from kg.build import conceptnet, evidence
from kg.build.embedding import adopt, embed, is_defined
from kg.build.vocabulary import Entry, choose_concepts
from kg.build.wordnet import WordNet
from kg.encoder import Encoder
from kg.graph import Graph, Traits, TripleTable
from kg.labels import Pair, pair, read_natural_links
from kg.triple import BY_LIKENESS, Triple
from kg.vectors import Vectors
from kg.words import same_word

CREDITS = (
    "This work includes data from ConceptNet, compiled by the Commonsense Computing Initiative "
    "from the work of Open Mind Common Sense contributors, Verbosity players and others. "
    "It is available under CC BY-SA 4.0 from https://conceptnet.io, and so is this graph.",
    "WordNet 3.0 Copyright 2006 by Princeton University. All rights reserved. "
    "See WORDNET-LICENSE.txt.",
)
MIN_WEIGHT = 0.7
# One person's word for a link between unlike concepts is, as a rule, a pun or another sense.
MIN_SIMILARITY_OF_LONE_LINK = 0.15
LIKENESS_LINKS = 2
CLOSE = 0.4
LAST_RESORT_WEIGHT = 0.05  # So light that a longer way over real triples is usually preferred.
# Verbosity's players hinted with rhymes, which the game filed under these relations.
GAME_RELATIONS = {"IsA", "HasProperty", "RelatedTo", "LocatedNear", "DefinedAs"}
RHYME = re.compile("[aeiouy]+[^aeiouy]*e?$")

Links = dict[Pair, list[Triple]]


def build_graph(
    wordnet: WordNet, conceptnet_file: Path, encoder: Encoder, vectors_file: Path | None = None
) -> Graph:
    """ConceptNet is streamed twice, to choose the concepts and then to link them."""
    named = Counter(
        term
        for triple in conceptnet.read_conceptnet(conceptnet_file)
        for term in (triple.head, triple.tail)
    )
    if not named:
        raise ValueError(f"{conceptnet_file.name} holds no English assertions.")
    entries = choose_concepts(wordnet, named)
    vectors = adopt(vectors_file, entries, encoder) if vectors_file else embed(entries, encoder)
    links = _merge(
        chain(
            evidence.from_conceptnet(conceptnet.read_conceptnet(conceptnet_file), entries),
            evidence.from_wordnet(wordnet, entries),
        )
    )
    natural = read_natural_links()
    sound = (link for ends, link in links.items() if ends in natural or _is_sound(link, vectors))
    triples = list(chain.from_iterable(sound))
    triples += _by_likeness(triples, entries, vectors)
    source = vectors_file.name if vectors_file else "all-MiniLM-L6-v2 (Apache 2.0)"
    return assemble(entries, triples, vectors, natural, (*CREDITS, f"Vectors from {source}."))


def assemble(
    entries: Mapping[str, Entry],
    triples: Iterable[Triple],
    vectors: Vectors,
    natural: Container[Pair],
    credits: Iterable[str],
) -> Graph:
    """Pack concepts and triples into a graph's arrays."""
    index = vectors.keyed.key_to_index
    rows = sorted(triples, key=lambda triple: (triple.head, triple.tail, triple.relation))
    relations, relation_ids = np.unique([triple.relation for triple in rows], return_inverse=True)
    origins, origin_ids = np.unique([triple.origin for triple in rows], return_inverse=True)
    traits = Traits(
        kind=np.array([entry.kind for entry in entries.values()]),
        zipf=np.array([entry.zipf for entry in entries.values()], np.float16),
        topic=np.array([entry.topic for entry in entries.values()], np.uint8),
        clarity=np.array([entry.clarity for entry in entries.values()], np.float16),
    )
    table = TripleTable(
        head=np.array([index[triple.head] for triple in rows], np.int32),
        relation=relation_ids.astype(np.uint16),
        tail=np.array([index[triple.tail] for triple in rows], np.int32),
        weight=np.array([triple.weight for triple in rows], np.float32),
        origin=origin_ids.astype(np.uint8),
        natural=np.array([pair(triple.head, triple.tail) in natural for triple in rows]),
    )
    return Graph(traits, table, relations.tolist(), origins.tolist(), vectors, list(credits))


def rhymes(first: str, second: str) -> bool:
    """Whether two words end alike, from the last sounded vowel on."""
    endings = [RHYME.search(word) for word in (first, second)]
    alike = endings[0] and endings[1] and endings[0][0] == endings[1][0]
    short = max(len(first), len(second)) <= 6  # Longer words end alike through their suffixes.
    return bool(alike) and short and first[-2:] == second[-2:]


def _merge(triples: Iterable[Triple]) -> Links:
    """Add up repeated triples, and group them by the pair of concepts that they link."""
    weights: dict[tuple[str, str, str, str], float] = defaultdict(float)
    for triple in triples:
        weights[triple.head, triple.relation, triple.tail, triple.origin] += triple.weight
    links: Links = defaultdict(list)
    for (head, relation, tail, origin), weight in weights.items():
        if not same_word(head, tail):
            links[pair(head, tail)].append(Triple(head, relation, tail, weight, origin))
    return links


def _is_sound(link: list[Triple], vectors: Vectors) -> bool:
    head, tail = link[0].head, link[0].tail
    weight = sum(triple.weight for triple in link)
    from_game = all(t.origin == conceptnet.ORIGIN and t.relation in GAME_RELATIONS for t in link)
    if weight < MIN_WEIGHT or (from_game and rhymes(head, tail)):
        return False
    similarity = float(vectors.keyed[head] @ vectors.keyed[tail])
    return weight >= evidence.WORDNET_WEIGHT or similarity >= MIN_SIMILARITY_OF_LONE_LINK


def _by_likeness(
    triples: list[Triple], entries: Mapping[str, Entry], vectors: Vectors
) -> Iterator[Triple]:
    """Link a concept to its nearest topics if it is tied to none, or is rare and close to them."""
    tied = {t.head for t in triples if entries[t.tail].topic}
    tied |= {t.tail for t in triples if entries[t.head].topic}
    topics = [concept for concept, entry in entries.items() if entry.topic]
    topic_rows = vectors.keyed[topics]
    for concept, entry in entries.items():
        if concept in tied and not is_defined(entry):
            continue
        likeness = topic_rows @ vectors.keyed[concept]
        ranked = ((topics[row], likeness[row] >= CLOSE) for row in np.argsort(-likeness))
        fit = (t for t in ranked if not same_word(t[0], concept) and not rhymes(t[0], concept))
        for topic, is_close in islice(fit, LIKENESS_LINKS):
            if is_close or concept not in tied:
                weight = MIN_WEIGHT if is_close else LAST_RESORT_WEIGHT
                yield Triple(concept, "SimilarTo", topic, weight, BY_LIKENESS)
