"""What `segue corpus` reports of a selection."""

import random
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pooch

from kg.encoder import Encoder
from kg.words import words
from models.corpora.downloads import registry
from models.corpora.target_oriented import Sample

HEADERS = ("Set", "Dialogues", "Utterances", "A dialogue", "Words", "Concepts", "Coh")
PAIRS = 600  # Of adjacent utterances, from which a set's coherence is estimated.


def record(sample: Sample) -> dict[str, object]:
    """A positive is its stretch, and is also a transcript. A negative is the whole dialogue."""
    if not sample.path:
        turns = [{"speaker": "context", "text": text} for text in sample.utterances]
        return {"label": "negative", "turns": turns}
    steps = zip(sample.stretch, sample.path, strict=True)
    return {
        "label": "positive",
        "target": sample.path[-1],
        "difficulty": "hard" if sample.is_hard else "easy",
        "path": sample.path,
        "turns": [
            {"speaker": "bot" if at else "context", "text": text, "keyword": keyword}
            for at, (text, keyword) in enumerate(steps)
        ],
    }


def statistics(samples: Sequence[Sample], encoder: Encoder) -> Iterator[list[str]]:
    """Words and concepts are for an utterance. A positive counts with its stretch alone."""
    whole = [(sample, range(len(sample.utterances))) for sample in samples]
    positives = [(sample, sample.span) for sample in samples if sample.path]
    sets = {
        "All": whole,
        "Positive": positives,
        "Positive, easy target": [part for part in positives if not part[0].is_hard],
        "Positive, hard target": [part for part in positives if part[0].is_hard],
        "Negative": [part for part in whole if not part[0].path],
    }
    for name, parts in sets.items():
        if not parts:
            yield [name, "0", "0", *["none"] * 4]
            continue
        said = [(s.utterances[at], s.concepts[at]) for s, span in parts for at in span]
        pairs = [pair for s, span in parts for pair in pairwise(s.utterances[at] for at in span)]
        sample = random.Random(0).sample(pairs, min(PAIRS, len(pairs)))
        first, second = (encoder.encode(side) for side in zip(*sample, strict=True))
        yield [
            *(name, f"{len(parts):,}", f"{len(said):,}", f"{len(said) / len(parts):.1f}"),
            f"{np.mean([len(words(text)) for text, _ in said]):.1f}",
            f"{np.mean([len(concepts) for _, concepts in said]):.1f}",
            f"{np.vecdot(first, second).mean():.2f}",
        ]


def is_published(path: Path, name: str) -> bool:
    return pooch.file_hash(str(path)) == registry().registry[name]


def agreement(
    samples: Sequence[Sample], stretches: Sequence[Sequence[str]]
) -> list[tuple[str, str]]:
    """How far the selected dialogues and utterances are those of the authors' `stretches`."""
    opening: dict[str, list[tuple[str, ...]]] = {}
    for stretch in (tuple(" ".join(text.split()) for text in texts) for texts in stretches):
        opening.setdefault(stretch[0], []).append(stretch)
    dialogues, utterances = [], []
    for sample in samples:
        theirs = {
            place
            for at, text in enumerate(sample.utterances)
            for stretch in opening.get(text, ())
            if sample.utterances[at : at + len(stretch)] == stretch
            for place in range(at, at + len(stretch))
        }
        dialogues.append((bool(sample.path), bool(theirs)))
        utterances += [(at in sample.span, at in theirs) for at in range(len(sample.utterances))]
    rows = []
    for name, marks in (("dialogues", dialogues), ("utterances", utterances)):
        ours, authors = np.array(marks).T
        rows += [
            (f"Our {name} that they selected too", _share(ours & authors, ours)),
            (f"Their {name} that we selected too", _share(ours & authors, authors)),
            (f"All {name} on which we agree", _share(ours == authors, np.ones_like(ours))),
        ]
    return rows


def _share(part: np.ndarray, whole: np.ndarray) -> str:
    return f"{100 * part.sum() / whole.sum():.1f}% of {whole.sum():,}" if whole.any() else "none"
