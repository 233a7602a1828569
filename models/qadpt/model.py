"""A GRU encoder and decoder whose entities come from a head (Tuan et al. 2019, equations 3 to 9).

Each step gives a softmax over the generic words and a gate, and an entity's probability is the
gate's times k. Unlike the paper's, both GRUs are told the start entities, which name the speaker,
and the output layer shares their embeddings.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from models.qadpt.dykgchat import Fact, Sample, Vocabulary
from models.qadpt.heads import HEADS, Slots

WIDTH = 256
DROPOUT = 0.2
MESSAGE_TOKENS = 32  # The last ones. A GRU's final state holds little of what came before.
REPLY_TOKENS = 50  # The most that are decoded, as in the benchmark's own code.


@dataclass(frozen=True)
class Reading:
    """The decoder's state before each token of the gold replies, and before each one's end."""

    states: Tensor  # (tokens, width)
    gold: Tensor  # (tokens,)
    owner: Tensor  # (tokens,): the number of the sample


class Speaker(nn.Module):
    def __init__(self, vocabulary: Vocabulary, head: str, hops: int, width: int = WIDTH) -> None:
        super().__init__()
        self.entities = vocabulary.entities
        self.pad, self.go, self.end, self.unknown, self.gate = (
            vocabulary.tokens.index(name) for name in ("_PAD", "_GO", "_EOS", "_UNK", "_KB")
        )
        self.embedding = nn.Embedding(len(vocabulary.tokens), width)
        self.setting = nn.EmbeddingBag(self.entities + 1, width, padding_idx=self.pad)
        for table in (self.embedding, self.setting):
            nn.init.normal_(table.weight, std=width**-0.5)
        self.scale = width**0.5 / 2  # An input needs larger entries than an output weight does.
        self.encoder = nn.GRU(width, width)
        self.decoder = nn.GRU(width, width)
        self.word_bias = nn.Parameter(torch.zeros(len(vocabulary.tokens) - self.entities))
        self.head = HEADS[head](width, self.entities, len(vocabulary.relations), hops)
        self.dropout = nn.Dropout(DROPOUT)

    def read(self, samples: Sequence[Sample]) -> Reading:
        """Teacher forcing."""
        setting, hidden = self._begin(samples)
        before = self._padded([(self.go, *sample.reply) for sample in samples])
        gold = self._padded([(*sample.reply, self.end) for sample in samples]).T
        states, _ = self.decoder(self._embed(before, setting), hidden)  # (steps, samples, width)
        real = gold != self.pad
        return Reading(self.dropout(states.transpose(0, 1)[real]), gold[real], real.nonzero()[:, 0])

    def word_scores(self, states: Tensor) -> Tensor:
        """The logits of the tokens after the entities, among which is the gate."""
        return nn.functional.linear(states, self.embedding.weight[self.entities :], self.word_bias)

    def as_word(self, tokens: Tensor) -> Tensor:
        """Each token's place among the word scores. An entity's is the gate's."""
        return tokens.masked_fill(tokens < self.entities, self.gate) - self.entities

    def slots(self, reading: Reading, samples: Sequence[Sample], rows: Tensor) -> Slots:
        owners = [samples[number] for number in reading.owner[rows].tolist()]
        return Slots.of(reading.states[rows], owners, self.entities)

    @torch.no_grad()
    def replies(self, samples: Sequence[Sample]) -> list[tuple[int, ...]]:
        """Greedy decoding that repeats no pair of tokens. The gold replies are not looked at."""
        setting, hidden = self._begin(samples)
        said: list[list[int]] = [[] for _ in samples]
        going, last = list(range(len(samples))), [self.go] * len(samples)
        while going and len(said[going[0]]) < REPLY_TOKENS:
            inputs = self._embed(self._padded([last]).T, setting[going])
            states, hidden = self.decoder(inputs, hidden)
            last = self._next(states[0], [samples[n] for n in going], [said[n] for n in going])
            goes_on = [token != self.end for token in last]
            going, last = list(compress(going, goes_on)), list(compress(last, goes_on))
            hidden = hidden[:, goes_on]
            for number, token in zip(going, last, strict=True):
                said[number].append(token)
        return list(map(tuple, said))

    @torch.no_grad()
    def paths(self, sample: Sample) -> list[tuple[int, list[Fact] | None]]:
        """Each entity of the sample's reply, with the likeliest path that the head has to it."""
        reading = self.read([sample])
        return [
            (entity, self.head.path(self.slots(reading, [sample], row), entity))
            for row in (reading.gold < self.entities).nonzero()
            for entity in reading.gold[row].tolist()
        ]

    def _next(
        self, states: Tensor, samples: Sequence[Sample], said: Sequence[list[int]]
    ) -> list[int]:
        words = self.word_scores(states).softmax(-1)
        gate = words[:, self.gate - self.entities].clone()
        odds = nn.functional.pad(words, (self.entities, 0))  # (samples, tokens)
        odds[:, [self.pad, self.go, self.unknown, self.gate]] = 0
        repeats = torch.zeros_like(odds, dtype=torch.bool)
        for row, tokens in enumerate(said):
            if followers := [b for a, b in pairwise(tokens) if a == tokens[-1]]:
                repeats[row, followers] = True
        could_win = gate > odds.masked_fill(repeats, 0).amax(-1)  # Elsewhere k cannot matter.
        slots = Slots.of(states[could_win], [*compress(samples, could_win.tolist())], self.entities)
        odds[could_win, : self.entities] = gate[could_win, None] * self.head.k(slots)
        return odds.masked_fill(repeats, 0).argmax(-1).tolist()

    def _begin(self, samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        """The start entities' vector, (samples, width), and the decoder's first hidden state."""
        setting = self.setting(self._padded([s.starts or (self.pad,) for s in samples]).T)
        messages = [(*sample.message[-MESSAGE_TOKENS:], self.end) for sample in samples]
        states, _ = self.encoder(self._embed(self._padded(messages), setting))
        ends = [len(message) - 1 for message in messages]
        return setting, states[ends, range(len(samples))][None]

    def _embed(self, tokens: Tensor, setting: Tensor) -> Tensor:
        return self.dropout(self.scale * (self.embedding(tokens) + setting))

    def _padded(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """(longest, rows)"""
        padded = pad_sequence([torch.tensor(row) for row in rows], padding_value=self.pad)
        return padded.to(self.word_bias.device)
