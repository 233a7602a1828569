"""How well a model predicts gold replies, token by token. Training stops on it, too."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from models.qadpt.dykgchat import Sample
from models.qadpt.model import Speaker

BATCH = 64
PSEUDO_COUNT = 0.2  # The best on dev for 300 replies. Adding 1 would make the floor a straw man.


@dataclass(frozen=True)
class Guesses:
    """For each token of one gold reply. Its end is no token, as in the benchmark's own code."""

    loss: np.ndarray
    is_entity: np.ndarray
    chose_entity: np.ndarray
    """Whether the likeliest token is an entity."""
    top_entity_is_gold: np.ndarray


def perplexity(losses: Sequence[np.ndarray]) -> float:
    """From the mean of the replies' mean losses."""
    return float(np.exp(np.mean([loss.mean() for loss in losses], dtype=float)))


def unigram_perplexity(training: Sequence[Sample], samples: Sequence[Sample], size: int) -> float:
    """The floor: the training replies' counts, smoothed over a vocabulary of `size`."""
    counts = Counter(token for sample in training for token in sample.reply)
    smoothed = np.array([counts[token] + PSEUDO_COUNT for token in range(size)])
    losses = -np.log(smoothed / smoothed.sum())
    return perplexity([losses[list(sample.reply)] for sample in samples])


def guesses(model: Speaker, samples: Sequence[Sample]) -> Iterator[Guesses]:
    """One for each sample, shortest reply first."""
    ordered = sorted(samples, key=lambda sample: len(sample.reply))
    for first in range(0, len(ordered), BATCH):
        yield from _guess(model, ordered[first : first + BATCH])


@torch.no_grad()
def _guess(model: Speaker, samples: Sequence[Sample]) -> list[Guesses]:
    reading = model.read(samples)
    words = model.word_scores(reading.states).log_softmax(-1)
    loss = -words.gather(1, model.as_word(reading.gold)[:, None])[:, 0]
    gate = words[:, model.gate - model.entities].clone()
    words[:, model.gate - model.entities] = -math.inf
    best_word, is_entity = words.amax(-1), reading.gold < model.entities

    rows = is_entity | (gate > best_word)  # Elsewhere k cannot matter.
    k = words.new_zeros(len(words), model.entities)
    k[rows] = model.head.k(model.slots(reading, samples, rows))
    loss[is_entity] -= k[is_entity, reading.gold[is_entity]].log()
    chose_entity = gate + k.amax(-1).log() > best_word
    columns = (loss, is_entity, chose_entity, is_entity & (k.argmax(-1) == reading.gold))
    lengths = [len(sample.reply) + 1 for sample in samples]
    split = zip(*(column.cpu().split(lengths) for column in columns), strict=True)
    return [Guesses(*(column[:-1].numpy() for column in one)) for one in split]
