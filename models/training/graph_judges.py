"""Trains the graph's two small classifiers: a triple's trust, and a message's subject."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from kg import concepts, trust
from kg.encoder import Encoder
from kg.graph import Graph
from kg.labels import read_truths
from kg.logistic import Features, Logistic
from models.corpora import labels

HELD_OUT_EVERY = 5  # Of the triples' heads.
TRUST_FREEDOM, SUBJECT_FREEDOM = 0.08, 3.0  # The inverse of the penalty on the weights.

Examples = Sequence[tuple[Features, bool]]


def fit_logistic(examples: Examples, freedom: float) -> Logistic:
    names = DictVectorizer()
    rows = names.fit_transform([{k: float(v) for k, v in x.items()} for x, _ in examples])
    model = LogisticRegression(C=freedom, max_iter=2000).fit(rows, [y for _, y in examples])
    weights = zip(names.feature_names_, model.coef_[0].tolist(), strict=True)
    return Logistic(dict(weights), float(model.intercept_[0]))


def train_trust(out: Path) -> list[tuple[str, str]]:
    """The figures are of triples that say more than "goes with"."""
    graph, training, held_out = Graph.load(), [], []
    for (head, relation, tail), is_true in read_truths().items():
        link = graph.between(head, tail)
        triple = next(t for t in link if (t.head, t.relation) == (head, relation))
        example = trust.features(triple, link, graph.end(head), graph.end(tail)), is_true
        if zlib.crc32(head.encode()) % HELD_OUT_EVERY:
            training.append(example)
        elif relation != "RelatedTo":
            held_out.append(example)
    model = fit_logistic(training, TRUST_FREEDOM)
    model.save(out / trust.WEIGHTS.name)
    scores, truths = np.array([(model(x), is_true) for x, is_true in held_out]).T
    trusted = scores >= trust.TRUSTED
    return [
        ("Held-out triples that are true", f"{truths.mean():.1%} of {len(truths):,}"),
        ("Of those that are trusted", f"{truths[trusted].mean():.1%} of {trusted.sum():,}"),
        ("Area under the ROC curve", f"{roc_auc_score(truths, scores):.2f}"),
    ]


def train_subjects(out: Path) -> list[tuple[str, str]]:
    graph, encoder = Graph.load(), Encoder()
    finder = concepts.ConceptFinder(graph)

    def read(split: str) -> list[Examples]:
        lines = labels.subjects(split)
        meanings = graph.vectors.place(encoder.encode(list(lines)))
        return [
            [(features, concept in right) for concept, features in finder.features(text, meaning)]
            for (text, right), meaning in zip(lines.items(), meanings, strict=True)
        ]

    model = fit_logistic([use for line in read("training") for use in line], SUBJECT_FREEDOM)
    model.save(out / concepts.WEIGHTS.name)
    held_out = [line for line in read("validation") if line]
    best, is_right = np.array([max((model(x), y) for x, y in line) for line in held_out]).T
    picked, has_one = best >= concepts.SUBJECT, [any(y for _, y in line) for line in held_out]
    return [
        (
            "Right, of real lines' first subjects",
            f"{is_right[picked].mean():.1%} of {picked.sum()}",
        ),
        ("Lines with a subject that got one", f"{picked[has_one].mean():.1%} of {sum(has_one)}"),
    ]
