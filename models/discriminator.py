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
LINE_TOKENS = (16, 28, 32)  # The last so many of the line before last, the last and the reply.


@dataclass(frozen=True)
class Exchange:
    """MiniLM's token states of three lines in a row, each (tokens, 384)."""

    before: np.ndarray
    last: np.ndarray
    reply: np.ndarray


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
        self.sentence = nn.Linear(3 * MINILM, WIDTH)
        self.likeness = nn.Linear(6, len(QUESTIONS))
        self.judge = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(3 * WIDTH + 6, WIDTH),
            nn.GELU(),
            nn.Linear(WIDTH, len(QUESTIONS)),
        )
        nn.init.normal_(self.segment.weight, std=0.2)

    @classmethod
    def load(cls, path: Path) -> "Discriminator":
        model = cls()
        load_weights(model, path)
        return model

    def forward(self, states: Tensor, segments: Tensor, sentences: Tensor) -> Tensor:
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

        before, last, reply = sentences.unbind(dim=1)
        cosines = torch.stack([(before * reply).sum(-1), (last * reply).sum(-1)], dim=-1)
        likeness = 4 * torch.cat([cosines, cosines.clamp(max=0.3), (cosines - 0.7).relu()], dim=-1)
        whole = self.sentence(4 * torch.cat([last, reply, 20 * last * reply], dim=-1))
        features = torch.cat([hidden[:, 0], said, whole, likeness], dim=-1)
        return self.judge(features) + self.likeness(likeness)

    @torch.inference_mode()
    def answers(self, exchanges: Sequence[Exchange]) -> np.ndarray:
        """The probability of yes to each question, (exchanges, 4)."""
        device = self.token.weight.device
        batch = {name: value.to(device) for name, value in collate(exchanges).items()}
        answers, (_, last, reply) = self(**batch).sigmoid(), batch["sentences"].unbind(dim=1)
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
        states = dict(self._encoder.states(replies))
        exchanges = [Exchange(before, last, states[number]) for number in range(len(replies))]
        vectors = unit(np.array([exchange.reply.sum(axis=0) for exchange in exchanges]))
        return self._model.answers(exchanges), vectors


def overall(answers: np.ndarray) -> np.ndarray:
    """The discriminator's score of each reply, 0 to 1: the geometric mean of its answers."""
    return answers.prod(axis=-1) ** (1 / len(QUESTIONS))


def collate(exchanges: Sequence[Exchange]) -> dict[str, Tensor]:
    states, segments, sentences = [], [], []
    for exchange in exchanges:
        lines = (exchange.before, exchange.last, exchange.reply)
        # Each line keeps its own [CLS] and [SEP].
        cut = [np.concatenate([x[:1], x[1:][-n:]]) for x, n in zip(lines, LINE_TOKENS, strict=True)]
        states.append(torch.from_numpy(np.concatenate(cut)).float())
        segments.append(torch.from_numpy(np.repeat([1, 2, 3], [len(line) for line in cut])))
        sentences.append(torch.stack([torch.from_numpy(x).float().sum(dim=0) for x in lines]))
    return {
        "states": pad_sequence(states, batch_first=True),
        "segments": pad_sequence(segments, batch_first=True),
        "sentences": normalize(torch.stack(sentences), dim=-1),
    }
