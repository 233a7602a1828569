"""What the discriminator learns from: positive and negative exchanges for each of its questions."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kg.graph import Graph
from models.corpora.labels import Pool
from models.corpora.public import Judgement
from models.corpora.target_oriented import Sample

SWAPPED = 0.2  # The share of replies that also come with a swapped keyword. Each must be embedded.
PARROTED = 0.12


@dataclass(frozen=True)
class Example:
    lines: tuple[str, str, str]
    """The line before last, the last line and the reply."""
    question: str
    answer: float
    """From 0 for no to 1 for yes."""
    kind: str


def from_samples(samples: Sequence[Sample], graph: Graph, rng: random.Random) -> Iterator[Example]:
    """Each negative comes with one positive, so that every kind is half and half."""
    replies = [text for sample in samples for text in sample.utterances[1:]]
    topics = graph.topics()
    on_path, off_path = [], []
    for sample in samples:
        for at in range(1, len(sample.utterances)):
            lines = before, last, reply = _lines(sample.utterances[:at], sample.utterances[at])
            if at in sample.span[1:]:
                on_path.append(lines)
            elif not sample.linked[at]:
                off_path.append(lines)
            wrong = {"another context": rng.choice(replies)}
            shared = [c for c in sample.concepts[at] if graph.is_noun(c) and c in reply.split()]
            if shared and at in sample.span[1:] and sample.path[at - sample.start] in shared:
                shared = [sample.path[at - sample.start]]
            if shared and rng.random() < SWAPPED:
                keyword = re.escape(rng.choice(shared))
                wrong["swapped keyword"] = re.sub(rf"\b{keyword}\b", rng.choice(topics), reply)
            if rng.random() < PARROTED:
                wrong["parroted line"] = rng.choice([before or last, last])
            for kind, text in wrong.items():
                yield Example(lines, "fit", True, kind)
                yield Example((before, last, text), "fit", False, kind)
    count = min(len(on_path), len(off_path))
    for group, is_positive in ((on_path, True), (off_path, False)):
        yield from (Example(x, "path", is_positive, "sampler") for x in rng.sample(group, count))


def from_pools(pools: Sequence[Pool]) -> Iterator[Example]:
    for pool in pools:
        for text in (*pool.sensible, *pool.silly):
            yield Example(_lines(pool.context, text), "sense", text in pool.sensible, "writer")


def from_judgements(judged: Sequence[Judgement]) -> Iterator[Example]:
    for item in judged:
        yield Example(_lines(item.context, item.reply), "coherence", (item.score - 1) / 4, "read")


def _lines(context: Sequence[str], reply: str) -> tuple[str, str, str]:
    before, last = ("", *context)[-2:]
    return before, last, reply
