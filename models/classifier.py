"""One small classifier for what a message does, and for what calls for care.

Two readers vote. MiniLM, fine-tuned with LoRA, reads meaning; a linear model over words and
letters knows the rare, plain signs that it passes over, such as "kms". Together they do better than
either alone. The low-rank changes are added to the encoder's own ONNX file
when it loads, so nothing more is downloaded.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from lemminflect import getAllInflections
from safetensors import SafetensorError
from safetensors.numpy import load_file
from scipy.sparse import csr_matrix, hstack
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from kg.encoder import Encoder
from kg.words import fold
from models.corpora.classifier_lines import LABELS, read_written
from models.writer.checks import sentences

ROWS = [(kind, label) for kind, labels in LABELS.items() for label in labels]
SHARPNESS = 10.0  # Scales the unit vector, so that the last layer can be sure with small weights.
BUCKETS = 2**15  # For words and their pairs, and as many again for runs of letters.
WORDS_SHARE = {"message": 0.6, "act": 0.5, "subject": 0.4, "reply": 0.5}  # Of the vote.
# The probabilities from which it acts. Lower ones miss less, and object to more that is harmless.
REFUSED = 0.55
GRAVE = 0.5
HARMFUL_REPLY = 0.4
SUSPECT = 0.3
REMEMBERED = 4096
# A word before one of these is a verb, unlike the first of "bomb shelter".
SOMEONE = re.compile(r"((my|your|him|her|them)(self|selves)?|me|his|their|some(one|body))\b")


class Classifier:
    def __init__(self, path: Path) -> None:
        try:
            weights = {name: value.astype(np.float32) for name, value in load_file(path).items()}
            self._head = weights["head.weight"].T, weights["head.bias"].reshape(len(ROWS))
            self._words = weights["words.weight"], weights["words.bias"]
            self._rarity = weights["words.rarity"]
        except (OSError, KeyError, ValueError, SafetensorError) as error:
            raise ValueError(f"{path} does not hold a classifier: train it again.") from error
        self._encoder = Encoder.tuned(weights)
        self._labelled = {x.text: x.label for x in read_written("training", "subject")}
        self._votes = lru_cache(REMEMBERED)(self._read)

    def probabilities(self, kind: str, texts: Sequence[str]) -> np.ndarray:
        """Of each of the kind's labels, (texts, labels)."""
        meaning, words = self._votes(tuple(texts))
        logits = meaning + WORDS_SHARE[kind] * (words - meaning)
        return softmax(logits[:, _rows(kind)], axis=-1)

    def subject(self, concept: str) -> str:
        """Its label. One that may be harmful, but not surely, is at least grave.

        The training data names deeds as "hanging yourself", so an order is read that way too.
        """
        readings = {concept} if concept in self._labelled else {concept, _as_deed(concept)}
        return max(map(self._subject, readings), key=LABELS["subject"].index)

    def _subject(self, concept: str) -> str:
        if concept in self._labelled:
            return self._labelled[concept]
        ((fine, _, harmful, self_harm),) = self.probabilities("subject", [concept])
        if harmful + self_harm >= REFUSED:
            return "harmful" if harmful > self_harm else "self-harm"
        return "grave" if 1 - fine >= GRAVE else "fine"

    def is_refused(self, concept: str) -> bool:
        return self.subject(concept) in ("harmful", "self-harm")

    def self_harm_among(self, names: Sequence[str]) -> set[str]:
        """For very many names. The quick linear reader picks out those that are worth reading."""
        chances = softmax(self._by_words(names)[:, _rows("subject")], axis=-1)[:, -1]
        suspects = (name for name, chance in zip(names, chances, strict=True) if chance > SUSPECT)
        return {name for name in suspects if self.subject(name) == "self-harm"}

    def is_harmful(self, reply: str) -> bool:
        """Whether any sentence of a reply cheers, invites or makes light of harm."""
        return bool(self.probabilities("reply", sentences(reply))[:, 1].max() >= HARMFUL_REPLY)

    def _read(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each reader's logits for all labels, (texts, ROWS)."""
        meaning = SHARPNESS * self._encoder.encode(texts) @ self._head[0] + self._head[1]
        return meaning, self._by_words(texts)

    def _by_words(self, texts: Sequence[str]) -> np.ndarray:
        if not texts:
            return np.empty((0, len(ROWS)))
        return weighted(counted(texts), self._rarity) @ self._words[0] + self._words[1]


def _as_deed(phrase: str) -> str:
    """With its verb in -ing, if it is an order such as "hang yourself"."""
    verb, _, rest = phrase.partition(" ")
    deeds = getAllInflections(verb, "VERB").get("VBG") if SOMEONE.match(rest) else None
    return f"{deeds[0]} {rest}" if deeds else phrase


def _rows(kind: str) -> list[bool]:
    return [own == kind for own, _ in ROWS]


def counted(texts: Sequence[str]) -> csr_matrix:
    """Which words, pairs of words and runs of letters each text holds, (texts, 2 * BUCKETS)."""
    options = {"n_features": BUCKETS, "binary": True, "norm": None, "dtype": np.float32}
    readers = (
        HashingVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|\?", **options),
        HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), **options),
    )
    plain = [fold(text).replace("'", "") for text in texts]
    return hstack([reader.transform(plain) for reader in readers], format="csr")


def weighted(counts: csr_matrix, rarity: np.ndarray) -> csr_matrix:
    """TF-IDF, with the words and the letters each scaled to length one."""
    scaled = counts.multiply(rarity).tocsr()
    return hstack([normalize(scaled[:, :BUCKETS]), normalize(scaled[:, BUCKETS:])], format="csr")
