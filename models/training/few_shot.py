"""The keyword model's head as a learner: its samples, its loss, and a few steps on lessons."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import kl_div, normalize, one_hot
from torch.nn.utils.rnn import pad_sequence

from models.context import Steering
from models.corpora.labels import Choice
from models.device import working_device
from models.keyword.adaptable import AdaptableHead, AdaptableModel
from models.keyword.lessons import Trial, rivals
from models.keyword.model import EVIDENCE, WIDTH, Encoded, KeywordModel
from models.keyword.situation import planned
from models.training.adml import Learner, Settings, Weights, descend

ENOUGH = 0.05  # A loss at which lessons are learned. Lower is surer, and disturbs more.
HALVINGS = 8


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


@torch.no_grad()
def sketched(
    model: KeywordModel, steering: Steering, steps: Mapping[str, Collection[str]]
) -> Samples:
    """For each source, its taught keywords against its cheapest other steps, with no conversation.

    Planning a situation takes a thousand times as long, and the memory reads only these vectors.
    It is linear in the keyword's, so a source's taught keywords enter as their mean.
    """
    graph, basis = steering.graph, model.trunk.basis

    def vectors(concepts: Collection[str]) -> Tensor:
        numbers = np.array([graph.index[concept] for concept in concepts], int)
        found = torch.from_numpy(graph.matrix[numbers]).float()
        return found if basis is None else normalize(found @ basis, dim=-1)

    rows = [
        torch.cat([vectors(own).mean(0, keepdim=True), vectors(rivals(steering, source, own))])
        for source, own in steps.items()
    ]
    keyword = pad_sequence(rows, batch_first=True)  # (sources, candidates, CONCEPT)
    nowhere = torch.zeros(keyword.shape[:2], dtype=torch.long)
    encoded = Encoded(
        summary=torch.empty(0),
        is_real=keyword.any(dim=-1),
        evidence=torch.zeros(*nowhere.shape, EVIDENCE),
        source=vectors(steps)[:, None],
        keyword=keyword,
        states=torch.zeros(1, 2 * WIDTH),
        start=torch.zeros(1),
        edges=torch.zeros(3, 1, dtype=torch.long),
        place=nowhere,
    )
    return Samples(encoded, one_hot(nowhere[:, 0], nowhere.shape[1]).float())


class Unrelated:
    """Labelled moments of conversation, at which the right answer is what `model` says now."""

    @torch.no_grad()
    def __init__(self, model: KeywordModel, steering: Steering, moments: Sequence[Choice]) -> None:
        contexts = [moment.context(steering) for moment in moments]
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


def paced(model: AdaptableModel, pace: float = 1.0) -> dict[str, float]:
    return {name: pace * rate.item() for name, rate in model.head.rates().items()}


def learn(
    model: AdaptableModel,
    support: Sequence[Samples],
    lessons: int = 1,
    rates: Mapping[str, float] | None = None,
) -> tuple[Weights, list[float]]:
    """The shifts of the head's weights, and the loss before each step and after the last.

    The steps run on accelerate's device. The model stays where it is; the shifts are on the CPU.
    """
    device = working_device()
    head = model.shifted({}).head.to(device)  # A copy, as chats are using the model.
    sets = [samples.to(device) for samples in support]
    learner = HeadLearner(head, rates or paced(model))
    learner.lessons = lessons
    weights, losses = descend(learner, sets, Settings.inner_steps)
    own = learner.state_dict() | {"head.memory": learner.head.memory}
    with torch.no_grad():
        losses.append(torch.func.functional_call(learner, weights, (sets,)).item())
        return {n.removeprefix("head."): (w - own[n]).cpu() for n, w in weights.items()}, losses


def learn_gently(
    model: AdaptableModel, support: Sequence[Samples], lessons: int
) -> tuple[Weights, list[float]]:
    """As `learn`, with the steps halved for as long as they are enough, or do better.

    The step sizes were learned for one lesson. Many share slots, and their steps add up.
    """
    best = learn(model, support, lessons)
    for halvings in range(1, HALVINGS + 1):
        gentler = learn(model, support, lessons, paced(model, 1 / 2**halvings))
        if gentler[1][-1] > max(ENOUGH, best[1][-1]):
            break
        best = gentler
    return best
