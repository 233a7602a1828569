"""Vectors for a new graph's concepts: MiniLM's, or those of a GloVe or word2vec file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import smart_open
from gensim.models import KeyedVectors

from kg.build.vocabulary import Entry
from kg.encoder import Encoder, unit
from kg.vectors import WIDTH, Vectors, keyed

# MiniLM places a rare word by its spelling ("bast" near "basket"), so those get their definition.
DEFINED_BELOW_ZIPF = 3.3
DEFINITION_WORDS = 14
FIT_SAMPLE = 8000  # Concepts from which the map to another vector space is fitted.
RIDGE = 0.1


def embed(entries: Mapping[str, Entry], encoder: Encoder) -> Vectors:
    """MiniLM's vectors for the concepts, cut to their principal components."""
    texts = [_description(word, entry) for word, entry in entries.items()]
    rows = encoder.encode(texts, progress=True)
    bare = np.array([text == word for text, word in zip(texts, entries, strict=True)])
    mean = rows[bare].mean(axis=0)
    rows[bare] -= mean
    if not bare.all():  # Centred apart, or all definitions would look alike for being definitions.
        rows[~bare] -= rows[~bare].mean(axis=0)
    projection = np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :WIDTH].astype(np.float32)
    return Vectors(keyed(list(entries), rows @ projection), mean, projection)


def adopt(path: Path, entries: Mapping[str, Entry], encoder: Encoder) -> Vectors:
    """Vectors from a GloVe or word2vec file. What the file lacks is mapped over from MiniLM."""
    given = _read_word2vec(path)
    concepts = list(entries)
    spelled = [concept.replace(" ", "_") for concept in concepts]
    known = np.array([word in given for word in spelled])
    if not known.any():
        raise ValueError(f"{path.name} holds none of the graph's concepts in lower case.")
    rows = np.zeros((len(concepts), given.vector_size), np.float32)
    rows[known] = unit(given[[word for word in spelled if word in given]])
    sample = np.random.default_rng(0).permutation(np.flatnonzero(known))[:FIT_SAMPLE]
    encoded = encoder.encode([concepts[row] for row in sample], progress=True)
    mean = encoded.mean(axis=0)
    encoded -= mean
    gram = encoded.T @ encoded + RIDGE * np.eye(len(mean))
    projection = np.linalg.solve(gram, encoded.T @ rows[sample]).astype(np.float32)
    missing = [concepts[row] for row in np.flatnonzero(~known)]
    rows[~known] = (encoder.encode(missing, progress=True) - mean) @ projection
    return Vectors(keyed(concepts, rows), mean, projection)


def is_defined(entry: Entry) -> bool:
    """Whether the concept is rare enough to be embedded with its definition."""
    return entry.sense is not None and not entry.topic and entry.zipf < DEFINED_BELOW_ZIPF


def _description(word: str, entry: Entry) -> str:
    if not (entry.sense and is_defined(entry)):
        return word
    return f"{word}: {' '.join(entry.sense.gloss.split(';')[0].split()[:DEFINITION_WORDS])}"


def _read_word2vec(path: Path) -> KeyedVectors:
    """GloVe's own files are word2vec's text format without the line that gives the sizes."""
    try:
        with smart_open.open(path, "rb") as file:
            has_header = len(file.readline().split()) == 2
        return KeyedVectors.load_word2vec_format(
            path, binary=".bin" in path.suffixes, no_header=not has_header
        )
    except (ValueError, EOFError, TypeError) as error:
        raise ValueError(f"{path.name} is not in GloVe or word2vec format: {error}") from None
