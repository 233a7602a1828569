"""The DyKgChat benchmark (Tuan et al. 2019). A rate is a percentage, or None if empty."""

import math
import random
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from nltk.translate import bleu_score
from nltk.util import ngrams

from models.device import working_device
from models.qadpt.dykgchat import Sample, Vocabulary
from models.qadpt.graph_swaps import Edit, move_ending, swap_graph
from models.qadpt.likelihood import guesses, perplexity, unigram_perplexity
from models.qadpt.model import Speaker
from models.qadpt.run import load_run

Reply = tuple[int, ...]
Figures = dict[str, float | None]

BATCH = 256
KINDS = ("all", "last1", "last2")


@dataclass(frozen=True)
class Change:
    kind: str
    sample: Sample
    edit: Edit
    before: Reply
    after: Reply


@dataclass(frozen=True)
class Report:
    figures: dict[str, Any]
    """Those on the benchmark's own graphs, and under "whole_graph" the same without the leak."""
    examples: list[str]


def run_dykgchat(folder: Path, split: str, limit: int | None, seed: int, examples: int) -> Report:
    settings, data, model = load_run(folder)
    model.to(working_device())
    samples = data.samples(split)[:limit]
    leaked, changes = measure(model, samples, seed)
    whole, whole_changes = measure(model, data.samples(split, "whole")[:limit], seed)
    training, size = settings.training_samples(data), len(data.vocabulary.tokens)
    figures = {
        **leaked,
        "whole_graph": whole,
        "unigram_ppl": unigram_perplexity(training, samples, size),
        "split": split,
        "pairs": len(samples),
        "seed": seed,
        "training": asdict(settings),
    }
    own = changes if settings.graph == "sample" else whole_changes
    shown = random.Random(seed).sample(own, min(examples, len(own)))
    return Report(figures, [describe(model, data.vocabulary, change) for change in shown])


def pair_scores(folder: Path, split: str, limit: int | None) -> Iterator[dict[str, object]]:
    """Each pair's reply and own figures, on its own graph and then on the whole graph."""
    _, data, model = load_run(folder)
    model.to(working_device())
    for graph in ("sample", "whole"):
        samples = data.samples(split, graph)[:limit]
        for at, (sample, reply) in enumerate(zip(samples, _replies(model, samples), strict=True)):
            texts = {"message": sample.message, "gold": sample.reply, "reply": reply}
            own = forced(model, [sample]) | decoded([sample.reply], [reply], model.entities)
            said = {name: data.vocabulary.text(tokens) for name, tokens in texts.items()}
            yield {"graph": graph, "pair": at + 1, **said, **own}


def measure(model: Speaker, samples: Sequence[Sample], seed: int) -> tuple[Figures, list[Change]]:
    replies = _replies(model, samples)
    changes = [change for kind in KINDS for change in _changes(model, samples, replies, kind, seed)]
    gold = [sample.reply for sample in samples]
    figures = forced(model, samples) | decoded(gold, replies, model.entities)
    return figures | change_rates(changes), changes


def forced(model: Speaker, samples: Sequence[Sample]) -> Figures:
    """The figures under teacher forcing."""
    found = list(guesses(model, samples))
    is_entity = np.concatenate([guess.is_entity for guess in found])
    chose = np.concatenate([guess.chose_entity for guess in found])
    right = np.concatenate([guess.top_entity_is_gold for guess in found])
    return {
        "kw_acc": _percent(right[is_entity]),
        "kw_generic_recall": _percent(chose[is_entity]),
        "kw_generic_precision": _percent(is_entity[chose]),
        "ppl": perplexity([guess.loss for guess in found]),
    }


def decoded(gold: Sequence[Reply], replies: Sequence[Reply], entities: int) -> Figures:
    """The figures of free decoding. Dist-n is distinct n-grams over all tokens."""
    pairs = list(zip(gold, replies, strict=True))
    named = [(_named(wanted, entities), _named(reply, entities)) for wanted, reply in pairs]
    tokens = sum(map(len, replies))
    distinct = {
        n: len({gram for reply in replies for gram in ngrams(reply, n)}) for n in range(1, 5)
    }
    return {
        "generated_kw_recall": _percent(len(a & b) / len(a) for a, b in named if a),
        "generated_kw_precision": _percent(len(a & b) / len(b) for a, b in named if b),
        "bleu_2": _percent(bleu_2(*pair) for pair in pairs),
        "bleu_2_lenient": _percent(lenient_bleu_2(*pair) for pair in pairs),
        **{f"dist_{n}": grams / tokens if tokens else None for n, grams in distinct.items()},
    }


def bleu_2(gold: Reply, reply: Reply) -> float:
    with warnings.catch_warnings(action="ignore"):  # NLTK warns of each reply that scores 0.
        return bleu_score.sentence_bleu([gold], reply, (0.5, 0.5))


def lenient_bleu_2(gold: Reply, reply: Reply) -> float:
    """As NLTK 3.2 had it: where no bigram matches, that factor is left out, and is not 0."""
    if not reply or bleu_score.modified_precision([gold], reply, 2).numerator:
        return bleu_2(gold, reply)
    unigrams = float(bleu_score.modified_precision([gold], reply, 1))
    return bleu_score.brevity_penalty(len(gold), len(reply)) * math.sqrt(unigrams)


def change_rates(changes: Sequence[Change]) -> Figures:
    figures: Figures = {}
    for kind in KINDS:
        own = [change for change in changes if change.kind == kind]
        figures[f"{kind}_edits"] = len(own)
        figures[f"{kind}_change_rate"] = _percent(c.after != c.before for c in own)
        figures[f"{kind}_accurate_change_rate"] = _percent(
            bool(c.edit.new & {*c.after}) for c in own
        )
    return figures


def describe(model: Speaker, vocabulary: Vocabulary, change: Change) -> str:
    """The message, the edit, and the reply before and after, each with the paths walked."""
    moved = (" => ".join(map(vocabulary.triple, pair)) for pair in change.edit.changed)
    lines = [
        f"Message: {vocabulary.text(change.sample.message)}",
        f"Starts:  {vocabulary.text(change.sample.starts)}",
        f"Edit:    {change.kind}: " + ("; ".join(moved) or "another sample's graph"),
    ]
    before = replace(change.sample, reply=change.before)
    after = replace(change.sample, reply=change.after, graph=change.edit.graph)
    for label, sample in (("Before: ", before), ("After:  ", after)):
        lines.append(f"{label} {vocabulary.text(sample.reply)}")
        for entity, path in model.paths(sample):
            walked = ", ".join(map(vocabulary.triple, path or ())) or "a start entity"
            lines.append(
                f"  Path to {vocabulary.tokens[entity]}: {'none' if path is None else walked}"
            )
    return "\n".join(lines)


def _changes(
    model: Speaker, samples: Sequence[Sample], replies: Sequence[Reply], kind: str, seed: int
) -> Iterator[Change]:
    others = list({sample.graph: sample for sample in samples}.values())
    edited = []
    for number, (sample, reply) in enumerate(zip(samples, replies, strict=True)):
        named, rng = _named(reply, model.entities), random.Random(f"{seed} {kind} {number}")
        if kind == "all":
            edit = swap_graph(sample, named, others, rng)
        else:
            edit = move_ending(sample, named, KINDS.index(kind), model.entities, rng)
        if edit:
            edited.append((sample, edit, reply))
    afterwards = _replies(model, [replace(sample, graph=edit.graph) for sample, edit, _ in edited])
    return (Change(kind, *case, after) for case, after in zip(edited, afterwards, strict=True))


def _replies(model: Speaker, samples: Sequence[Sample]) -> list[Reply]:
    batches = (samples[first : first + BATCH] for first in range(0, len(samples), BATCH))
    return [reply for batch in batches for reply in model.replies(batch)]


def _named(reply: Reply, entities: int) -> set[int]:
    return {token for token in reply if token < entities}


def _percent(shares: Iterable[float]) -> float | None:
    found = list(shares)
    return 100 * float(np.mean(found)) if found else None
