import random

import pytest
import torch
from accelerate import Accelerator

from models import weights
from models.keyword.adaptable import AdaptableModel
from models.training import meta_keyword
from models.training.adml import Learner, Settings, Task, descend, meta_loss, meta_train


class Forecaster(Learner):
    """A small GRU, as cuDNN's has no second derivative, with a learned step size."""

    def __init__(self):
        super().__init__()
        self.gru, self.out = torch.nn.GRU(1, 3, batch_first=True), torch.nn.Linear(3, 1)
        self.rate = torch.nn.Parameter(torch.tensor(0.1))

    def forward(self, samples):
        inputs, wanted = samples
        return (self.out(self.gru(inputs)[1][0]) - wanted).square().mean()

    def rates(self):
        return {name: self.rate for name, _ in self.named_parameters() if name != "rate"}


def draw(rng, dtype=torch.float32):
    """A task is a level to predict. Its edited samples have noisier inputs."""
    level, generator = rng.uniform(-2, 2), torch.Generator().manual_seed(rng.randrange(2**32))
    return Task(
        *(
            (noise * torch.randn(3, 2, 1, generator=generator, dtype=dtype), torch.tensor(level))
            for noise in (0.5, 0.5, 1.0, 1.0)
        )
    )


@pytest.fixture
def learner():
    torch.manual_seed(0)
    return Forecaster()


@pytest.fixture
def task():
    return draw(random.Random(0), torch.float64)


@pytest.mark.parametrize("method", ["adml", "maml"])
def test_the_meta_gradient_matches_finite_differences(learner, task, method):
    learner.double()
    meta_loss(learner, task, 2, method).backward()
    for parameter in learner.parameters():
        losses, flat = [], parameter.data.view(-1)
        for nudge in (1e-6, -2e-6):
            flat[0] += nudge
            losses.append(meta_loss(learner, task, 2, method).item())
        flat[0] += 1e-6
        slope = (losses[0] - losses[1]) / 2e-6
        assert parameter.grad.view(-1)[0].item() == pytest.approx(slope, rel=1e-4, abs=1e-8)


def test_the_update_is_crosswise(learner, task):
    def adapted_loss(support, query):
        return torch.func.functional_call(learner, descend(learner, support, 2)[0], (query,))

    learner.double()
    crosswise = adapted_loss(task.clean_support, task.edited_query)
    crosswise += adapted_loss(task.edited_support, task.clean_query)
    assert meta_loss(learner, task, 2).item() == pytest.approx(crosswise.item())
    assert meta_loss(learner, task, 2, "maml").item() != pytest.approx(crosswise.item())


def train(learner, folder, accelerator, source=draw):
    settings = Settings(steps=20, inner_steps=1, learning_rate=0.02, checkpoint_every=5)
    return meta_train(accelerator, learner, source, settings, folder)


def test_meta_training_learns_to_learn_and_resumes_to_the_same_end(learner, tmp_path):
    losses, drawn = train(learner, tmp_path / "whole", Accelerator()), []
    assert sum(losses[-5:]) < sum(losses[:5]) / 5

    def failing(rng):
        drawn.append(1)
        if len(drawn) == 50:
            raise KeyboardInterrupt
        return draw(rng)

    def again():
        torch.manual_seed(0)
        return train(Forecaster(), tmp_path / "cut", Accelerator(), failing)

    with pytest.raises(KeyboardInterrupt):
        again()
    assert again() == pytest.approx(losses)
    assert len(drawn) == 50 + 4 * 10


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_it_trains_on_a_gpu(learner, tmp_path):
    losses = train(learner, tmp_path, Accelerator())
    assert learner.rate.is_cuda
    assert sum(losses[-5:]) < sum(losses[:5]) / 5


def test_meta_training_the_keyword_model_tunes_its_head_and_leaves_its_trunk(graph, tmp_path):
    meta_keyword.train_adml(Settings(steps=3), 4, tmp_path)
    paths = (weights.find_weights(None, weights.POLICY), tmp_path / weights.ADML)
    before, after = (AdaptableModel.load(path, graph.vectors) for path in paths)
    assert torch.equal(before.trunk.concept.weight, after.trunk.concept.weight)
    assert after.head.rates()["memory"] != before.head.rates()["memory"]
    assert not after.head.memory.any()
