"""TopKG's discriminator (§3.5.3, equation 3): how well a reply follows its context.

MiniLM-L6 reads each line alone and is not trained, so ranking a reply costs little more than the
cosine that the writer needs anyway. Two trained BERT layers then read `[CLS] context [SEP] reply`
over its token states, and answer four questions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from kg.encoder import WIDTH as MINILM
from kg.encoder import Encoder, unit
from models.transcript import Line
from models.weights import load_weights
from models.writer.checks import sentences

QUESTIONS = {
    "path": "Is the reply a step along the graph?",
    "fit": "Was it written for this context?",
    "sense": "Of the writer's lines, is it one that makes sense?",
    "coherence": "Would a reader find that it answers the last line?",
}
# How far the answer on coherence leans on the plain cosine. More loses on chit-chat like the
# training set, and gains on lines that other bots wrote.
CAUTION = 1 / 3
WIDTH = 96
LIKENESS = 18
LINE_TOKENS = (16, 28, 32)  # The last so many of the line before last, the last and the reply.


@dataclass(frozen=True)
class Exchange:
    """MiniLM's token states of three lines in a row, each (tokens, 384)."""

    before: np.ndarray
    last: np.ndarray
    reply: np.ndarray
    opening: np.ndarray
    ending: np.ndarray
    """The reply's first and last sentences, each read alone. Either can spoil it."""


def parts_of(reply: str) -> tuple[str, str, str]:
    """The texts of an `Exchange` that come from the reply."""
    split = sentences(reply)
    return reply, split[0], split[-1]


class Discriminator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.token = nn.Linear(MINILM, WIDTH)
        self.match = nn.Linear(2, WIDTH)
        self.segment = nn.Embedding(4, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, 0.0, "gelu", batch_first=True)
            for _ in range(2)
        )
        self.sentence = nn.Linear(7 * MINILM, WIDTH)
        self.likeness = nn.Linear(LIKENESS, len(QUESTIONS))
        self.drop = nn.Dropout(0.3)
        self.judge = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(3 * WIDTH + LIKENESS, WIDTH),
            nn.GELU(),
            nn.Linear(WIDTH, len(QUESTIONS)),
        )
        nn.init.normal_(self.segment.weight, std=0.2)

    @classmethod
    def load(cls, path: Path) -> "Discriminator":
        model = cls()
        load_weights(model, path)
        return model

    def forward(self, states: Tensor, segments: Tensor, vectors: Tensor) -> Tensor:
        """A logit for each question, (batch, 4). The arguments are `collate`'s."""
        is_reply, is_real = segments == 3, segments > 0  # (batch, tokens)
        units = normalize(states, dim=-1)
        across = (is_reply[:, :, None] != is_reply[:, None]) & is_real[:, None]
        # Each token's best match on the other side shows a shared word, and so a parroted line.
        best = ((units @ units.mT) * across).amax(dim=-1)
        hidden = self.token(states) + self.segment(segments)
        hidden = self.norm(hidden + self.match(torch.stack([best, best**4], dim=-1)))
        for layer in self.layers:
            hidden = layer(hidden, src_key_padding_mask=~is_real)
        said = (hidden * is_reply[..., None]).sum(dim=1) / is_reply.sum(dim=1, keepdim=True)

        last, own = vectors[:, 1:2], vectors[:, 2:]  # The reply, its opening and its ending.
        cosines = (vectors[:, :2] @ own.mT).flatten(1)
        likeness = 4 * torch.cat([cosines, cosines.clamp(max=0.3), (cosines - 0.7).relu()], dim=-1)
        whole = self.sentence(self.drop(4 * torch.cat([last, own, 20 * last * own], 1).flatten(1)))
        features = torch.cat([hidden[:, 0], said, whole, likeness], dim=-1)
        return self.judge(features) + self.likeness(likeness)

    @torch.inference_mode()
    def answers(self, exchanges: Sequence[Exchange]) -> np.ndarray:
        """The probability of yes to each question, (exchanges, 4)."""
        device = self.token.weight.device
        batch = {name: value.to(device) for name, value in collate(exchanges).items()}
        answers, (_, last, reply, *_) = self(**batch).sigmoid(), batch["vectors"].unbind(dim=1)
        cosine = (last * reply).sum(dim=-1)
        answers[:, -1] = answers[:, -1].lerp(cosine, CAUTION).clamp(min=0)
        return answers.cpu().numpy()


class Judge:
    """The discriminator, on text."""

    def __init__(self, model: Discriminator, encoder: Encoder) -> None:
        self._model, self._encoder = model, encoder

    def weigh(
        self, history: Sequence[Line], replies: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Its answers for each reply, (replies, 4), and the encoder's vectors, (replies, 384)."""
        before, last = map(self._encoder.read, ["", *(line.text for line in history[-2:])][-2:])
        texts = list({part: None for reply in replies for part in parts_of(reply)})
        states = {texts[number]: own for number, own in self._encoder.states(texts)}
        exchanges = [Exchange(before, last, *(states[p] for p in parts_of(x))) for x in replies]
        vectors = unit(np.array([exchange.reply.sum(axis=0) for exchange in exchanges]))
        return self._model.answers(exchanges), vectors


def overall(answers: np.ndarray) -> np.ndarray:
    """The discriminator's score of each reply, 0 to 1: the geometric mean of its answers."""
    return answers.prod(axis=-1) ** (1 / len(QUESTIONS))


def collate(exchanges: Sequence[Exchange]) -> dict[str, Tensor]:
    states, segments, vectors = [], [], []
    for exchange in exchanges:
        lines = (exchange.before, exchange.last, exchange.reply)
        # Each line keeps its own [CLS] and [SEP].
        cut = [np.concatenate([x[:1], x[1:][-n:]]) for x, n in zip(lines, LINE_TOKENS, strict=True)]
        states.append(torch.from_numpy(np.concatenate(cut)).float())
        segments.append(torch.from_numpy(np.repeat([1, 2, 3], [len(line) for line in cut])))
        sums = [x.sum(axis=0, dtype=np.float32) for x in vars(exchange).values()]
        vectors.append(torch.from_numpy(np.array(sums)))
    return {
        "states": pad_sequence(states, batch_first=True),
        "segments": pad_sequence(segments, batch_first=True),
        "vectors": normalize(torch.stack(vectors), dim=-1),
    }
