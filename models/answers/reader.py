"""Reads a question, and says where the walk from a concept ends."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path as File

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file
from torch.nn.utils.rnn import pad_sequence

from kg.encoder import Encoder
from models.answers.network import GATES, UNTOLD, End, Scorer, Trees, link_texts
from models.answers.paths import Path, Way, ways_of
from models.answers.wordings import Reading, Wordings, grams_of
from models.device import working_device
from models.training.adml import Settings, descend
from models.weights import READER, WORDINGS, find_weights, load_weights

REMEMBERED = 8192
# Longer steps than were learned fit an owner's wording more surely. The faint recall that they give
# other questions, for sharing a common word, is ignored.
PACE = 2.0
FAINT = 4.0

Asked = tuple[str, Sequence[Path]]
"""A masked question, and the paths from its concept."""
Wanted = tuple[Way, ...] | str
"""The relations of the path that answers, or one of GATES."""


class Reader:
    def __init__(self, folder: File | None = None) -> None:
        path, self._scorer = find_weights(folder, READER), Scorer()
        try:
            weights = {name: value.astype(np.float32) for name, value in load_file(path).items()}
            own = self._scorer.state_dict()
            self._scorer.load_state_dict({x: torch.tensor(weights[f"scorer.{x}"]) for x in own})
        except (OSError, KeyError, RuntimeError, SafetensorError) as error:
            raise ValueError(f"{path} does not hold a reader: train it again.") from error
        self._encoder, self.wordings = Encoder.tuned(weights), Wordings()
        self._link = lru_cache(REMEMBERED)(lambda text: self._encoder.encode([text])[0])
        load_weights(self.wordings, find_weights(folder, WORDINGS["adml"]))

    @torch.no_grad()
    def read(self, asked: Sequence[Asked], wanted: Sequence[Wanted] = ()) -> Reading:
        questions, texts = [question for question, _ in asked], link_texts(asked)
        read = dict(self._encoder.states(questions))
        states = [torch.tensor(read[row]) for row in range(len(asked))]
        mask = pad_sequence([torch.ones(len(x)) for x in states], batch_first=True)
        padded, trees = pad_sequence(states, batch_first=True), Trees.of(asked, texts)
        links = torch.tensor(np.array([self._link(text) for text in texts]))
        ends = [end for _, paths in asked for end in _ends(paths)]
        return Reading(
            trees,
            self._scorer(padded, mask, links, trees),
            torch.nn.functional.normalize(padded.sum(dim=1)),
            grams_of(questions),
            [end[0].way if isinstance(end, tuple) and len(end) == 1 else None for end in ends],
            right_nodes(asked, wanted) if wanted else None,
            torch.ones(len(asked)),
        )

    @torch.no_grad()
    def ends(
        self, asked: Sequence[Asked], reading: Reading | None = None
    ) -> list[dict[End, float]]:
        """For each question, k at each end."""
        reading = reading or self.read(asked)
        k = iter(reading.trees.k(self.wordings.scores(reading)).tolist())
        return [{end: next(k) for end in _ends(paths)} for _, paths in asked]

    def taught(
        self, asked: Sequence[Asked], ways: Sequence[Way], wordings: Wordings | None = None
    ) -> "Reader":
        """A reader that has taken a few gradient steps on questions that ask for these ways."""
        device = working_device()
        reader = copy.copy(self)
        reader.wordings = learner = copy.deepcopy(wordings or self.wordings).to(device)
        learner.forget([*dict.fromkeys(ways)])
        learner.share = PACE
        support = self.read(asked, [(way,) for way in ways]).to(device)
        weights, _ = descend(learner, support, Settings.inner_steps)
        learner.memory, learner.faint = weights["memory"].detach(), FAINT
        learner.cpu()  # Turns read it from now on, and must not fail if the GPU fills.
        return reader


def right_nodes(asked: Sequence[Asked], wanted: Sequence[Wanted]) -> torch.Tensor:
    """Any path of the right relations will do, and if there is none the bot was not told."""
    marks = []
    for (_, paths), right in zip(asked, wanted, strict=True):
        ends = [*GATES, *map(ways_of, paths)]
        marks += [end == (right if right in ends else UNTOLD) for end in ends]
    return torch.tensor(marks)


def likeliest(ends: Mapping[End, float]) -> tuple[Wanted, float]:
    """Paths of the same relations are one answer, so their mass is pooled."""
    pooled: Counter[Wanted] = Counter()
    for end, mass in ends.items():
        pooled[end if isinstance(end, str) else ways_of(end)] += mass  # type: ignore[assignment]
    return pooled.most_common(1)[0]


def _ends(paths: Sequence[Path]) -> list[End]:
    """In the order of a tree's nodes."""
    return [*GATES, *paths]
