"""The keyword model's head as a learner: its samples, its loss, and a few steps on lessons."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import kl_div
from torch.nn.utils.rnn import pad_sequence

from models.context import Steering
from models.corpora.labels import Choice
from models.keyword.adaptable import AdaptableHead, AdaptableModel
from models.keyword.lessons import Trial
from models.keyword.model import Encoded, KeywordModel
from models.keyword.situation import planned
from models.training.adml import Learner, Settings, Weights, descend

# The share of the learned step sizes that is used. They were learned crosswise, where a step must
# carry over to another graph; on one graph they overshoot, and change more unrelated choices.
PACE = 0.35


@dataclass(frozen=True)
class Samples:
    """Situations as the trunk reads them. It is not adapted, so it reads them only once."""

    encoded: Encoded
    answers: Tensor
    """The wanted probabilities, (situations, candidates)."""
    weight: float = 1.0

    def to(self, device: torch.device, **_: object) -> "Samples":
        encoded = Encoded(*(tensor.to(device) for tensor in vars(self.encoded).values()))
        return Samples(encoded, self.answers.to(device), self.weight)


@torch.no_grad()
def taught(model: KeywordModel, trials: Sequence[Trial]) -> Samples:
    encoded = model.trunk([trial.situation for trial in trials])
    shares = [torch.from_numpy(trial.taught / trial.taught.sum()) for trial in trials]
    return Samples(encoded, pad_sequence(shares, batch_first=True).to(encoded.source))


class Unrelated:
    """Labelled moments of conversation, at which the right answer is what `model` says now."""

    @torch.no_grad()
    def __init__(self, model: KeywordModel, steering: Steering, moments: Sequence[Choice]) -> None:
        contexts = [steering.context(m.lines, m.target, m.turns_gone) for m in moments]
        self.sources = [set(context.sources) for context in contexts]
        encoded = model.trunk([planned(steering, context) for context in contexts])
        self.samples = Samples(encoded, model.head(encoded).softmax(dim=-1))

    def same(self, before: np.ndarray, model: KeywordModel, sources: Collection[str]) -> np.ndarray:
        """Whether `model` chooses as `before`, at the moments that bring up none of `sources`."""
        apart = [own.isdisjoint(sources) for own in self.sources]
        return (choices(model, self.samples) == before)[apart]


@torch.no_grad()
def choices(model: KeywordModel, samples: Samples) -> np.ndarray:
    return model.head(samples.encoded).argmax(dim=-1).cpu().numpy()


def right(model: KeywordModel, samples: Samples) -> np.ndarray:
    """For each situation, whether the model takes a taught step."""
    answers = samples.answers.cpu().numpy()
    return answers[np.arange(len(answers)), choices(model, samples)] > 0


class HeadLearner(Learner):
    def __init__(self, head: AdaptableHead, rates: Mapping[str, float] | None = None) -> None:
        """Fixed `rates` take the place of those that the head learns."""
        super().__init__()
        self.head, self._rates = head, rates
        self.lessons = 1

    def forward(self, sets: Sequence[Samples]) -> Tensor:
        losses = (
            s.weight
            * kl_div(self.head(s.encoded).log_softmax(-1), s.answers, reduction="batchmean")
            for s in sets
        )
        return torch.stack(list(losses)).sum()

    def rates(self) -> dict[str, Tensor | float]:
        """The loss is a mean over lessons, but each has slots of its own, which get a full step."""
        rates: Mapping[str, Tensor | float] = self._rates or self.head.rates()
        return {
            f"head.{name}": rate * (self.lessons if name == "memory" else 1)
            for name, rate in rates.items()
        }


def paced(model: AdaptableModel, pace: float = PACE) -> dict[str, float]:
    return {name: pace * rate.item() for name, rate in model.head.rates().items()}


def learn(
    model: AdaptableModel,
    support: Samples,
    lessons: int = 1,
    rates: Mapping[str, float] | None = None,
) -> tuple[Weights, list[float]]:
    """The shifts of the head's weights, and the loss before each step and after the last."""
    head = model.shifted({}).head  # A copy, as chats are using the model.
    learner = HeadLearner(head, rates or paced(model))
    learner.lessons = lessons
    weights, losses = descend(learner, [support], Settings.inner_steps)
    own = learner.state_dict() | {"head.memory": learner.head.memory}
    with torch.no_grad():
        losses.append(torch.func.functional_call(learner, weights, ([support],)).item())
        return {n.removeprefix("head."): w - own[n] for n, w in weights.items()}, losses
