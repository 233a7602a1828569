"""Adversarial meta-learning (Xu and Bao 2024, equations 10 to 14), for any model.

A model takes part by being a `Learner`, and its samples may be of any type. The meta-gradient is
of the second order: it runs back through the inner steps.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor
from torch.func import functional_call
from tqdm import tqdm

from models.training.checkpoints import (
    checkpoint_folder,
    fingerprint,
    resume,
    save_checkpoint,
)

METHODS = ("adml", "maml")
MAX_GRADIENT_NORM = 1.0
Weights = dict[str, Tensor]


class Learner(torch.nn.Module, ABC):
    """`learner(samples)` is the loss."""

    @abstractmethod
    def rates(self) -> Mapping[str, Tensor | float]:
        """By name, the parameters and buffers that inner steps change, and each one's step size."""


@dataclass(frozen=True)
class Task:
    clean_support: Any
    clean_query: Any
    edited_support: Any
    edited_query: Any


@dataclass(frozen=True)
class Settings:
    method: str = "adml"
    steps: int = 300
    tasks: int = 4
    """In a step."""
    inner_steps: int = 5
    learning_rate: float = 1e-3
    checkpoint_every: int = 25
    seed: int = 0


def descend(
    learner: Learner, support: Any, steps: int, *, second_order: bool = False
) -> tuple[Weights, list[float]]:
    """The weights after gradient steps on the support set, and the loss before each step.

    The learner itself is left as it was.
    """
    rates, own = learner.rates(), dict([*learner.named_parameters(), *learner.named_buffers()])
    weights = {
        name: own[name] if own[name].requires_grad else own[name].detach().requires_grad_()
        for name in rates
    }
    losses = []
    for _ in range(steps):
        loss = functional_call(learner, weights, (support,))
        gradients = torch.autograd.grad(
            loss, list(weights.values()), create_graph=second_order, materialize_grads=True
        )
        stepped = zip(weights.items(), gradients, strict=True)
        weights = {name: weight - rates[name] * gradient for (name, weight), gradient in stepped}
        losses.append(loss.item())
    return weights, losses


def meta_loss(learner: Learner, task: Task, steps: int, method: str = "adml") -> Tensor:
    """Equations 13 and 14: each adapted model meets the other's query. In MAML it meets its own."""
    queries = (task.edited_query, task.clean_query)
    pairs = zip(
        (task.clean_support, task.edited_support),
        queries if method == "adml" else queries[::-1],
        strict=True,
    )
    with torch.backends.cudnn.flags(enabled=False):  # Its recurrent layers have no second order.
        first, second = (
            functional_call(learner, descend(learner, support, steps, second_order=True)[0], (q,))
            for support, q in pairs
        )
    return first + second


def meta_train(
    accelerator: Accelerator,
    learner: Learner,
    draw: Callable[[random.Random], Task],
    settings: Settings,
    checkpoints: Path,
    data: object = None,
) -> list[float]:
    """Train in place, and return each step's loss.

    A stopped run goes on from its last checkpoint, if it has the same start, settings and `data`,
    which is anything that tells one source of tasks from another.
    """
    folder = checkpoint_folder(checkpoints, (settings, fingerprint(learner), data))
    trained = [parameter for parameter in learner.parameters() if parameter.requires_grad]
    optimizer = torch.optim.Adam(trained, settings.learning_rate)
    learner, optimizer = accelerator.prepare(learner, optimizer)
    losses: list[float] = resume(accelerator, folder)
    steps = range(len(losses), settings.steps)
    for step in (progress := tqdm(steps, settings.method, settings.steps, initial=len(losses))):
        rng = random.Random(f"{settings.seed} {step}")
        tasks = [draw(rng) for _ in range(settings.tasks)]
        losses.append(meta_step(accelerator, learner, optimizer, tasks, settings))
        progress.set_postfix(loss=f"{sum(losses[-20:]) / len(losses[-20:]):.3f}", refresh=False)
        if len(losses) % settings.checkpoint_every == 0 or len(losses) == settings.steps:
            save_checkpoint(accelerator, folder, losses)
    return losses


def meta_step(
    accelerator: Accelerator,
    learner: Learner,
    optimizer: torch.optim.Optimizer,
    tasks: Sequence[Task],
    settings: Settings,
) -> float:
    """One update from these tasks. Returns their mean loss."""
    total = 0.0
    for task in tasks:
        placed = Task(*send_to_device(list(vars(task).values()), accelerator.device))
        loss = meta_loss(learner, placed, settings.inner_steps, settings.method) / len(tasks)
        accelerator.backward(loss)
        total += loss.item()
    accelerator.clip_grad_norm_(learner.parameters(), MAX_GRADIENT_NORM)
    optimizer.step()
    optimizer.zero_grad()
    return total
