"""TopKG's global model (§3.5, equation 4): PPO with GAE tunes the choice of keyword.

The actor is the last layer of the keyword model. The rest stays as supervised training left it:
it gives the simulator's reward, and a situation need be read only once.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from torch import Tensor, nn
from torch.distributions import Categorical, kl_divergence
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from models.keyword.model import EVIDENCE, NEVER, SUMMARY, KeywordModel, Options
from models.training.checkpoints import (
    checkpoint_folder,
    fingerprint,
    one_process,
    resume,
    save_checkpoint,
)


@dataclass(frozen=True)
class Settings:
    rollouts: int = 200
    episodes: int = 64
    """In a rollout, each of about four choices."""
    finishing: int = 3
    """Rollouts of full self-play, after those."""
    passes: int = 4
    batch_size: int = 64
    actor_rate: float = 5e-4
    critic_rate: float = 1e-3
    discount: float = 0.99
    gae_lambda: float = 0.95
    clip: float = 0.2
    anchor: float = 0.05
    """The cost of each nat of divergence from the supervised policy. It keeps what the labels
    taught and the reward does not see, and leaves room for a workspace to adapt."""
    seed: int = 0


@dataclass(frozen=True)
class Episode:
    decisions: tuple[tuple[Options, int], ...]
    """Each situation, and the number of the keyword that was taken."""
    rewards: tuple[float, ...]
    """One for each decision."""
    scores: tuple[float, ...]
    """Of each turn, by the step reward or the discriminator."""
    reached: bool


Environment = Callable[[KeywordModel, int, np.random.Generator], list[Episode]]


class States:
    """Many decisions' options, padded into one batch."""

    def __init__(self, options: Sequence[Options]) -> None:
        self.inputs = pad_sequence([x.inputs for x in options], batch_first=True)
        self.rest = pad_sequence([x.rest for x in options], batch_first=True, padding_value=NEVER)
        self.summary = torch.stack([x.summary for x in options])

    def policy(self, actor: nn.Module) -> Categorical:
        return Categorical(logits=actor(self.inputs)[..., 0] + self.rest)


class Critic(nn.Module):
    """A state's value, from the graphs, the context and what the candidates offer."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden, self.value = nn.Linear(SUMMARY + 2 * (EVIDENCE + 1), 32), nn.Linear(32, 1)
        nn.init.zeros_(self.value.weight)
        nn.init.ones_(self.value.bias)  # The plan nearly always arrives, so that is expected.

    def forward(self, states: States) -> Tensor:
        offered = states.inputs.sum(dim=1) / (states.rest > NEVER).sum(dim=1, keepdim=True)
        state = torch.cat([states.summary, offered, states.inputs[:, 0]], dim=-1)
        return self.value(self.hidden(state).tanh())[:, 0]


def advantages(
    rewards: Sequence[float], values: Sequence[float], discount: float, gae_lambda: float
) -> list[float]:
    """Generalised advantage estimates for one whole episode."""
    estimates, estimate, following = [], 0.0, 0.0
    for reward, value in zip(reversed(rewards), reversed(values), strict=True):
        estimate = reward + discount * following - value + discount * gae_lambda * estimate
        estimates.append(estimate)
        following = value
    return estimates[::-1]


def clipped_objective(ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """Equation 4."""
    return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


def train_ppo(
    model: KeywordModel,
    environment: Environment,
    settings: Settings,
    checkpoints: Path,
    finish: Environment | None = None,
) -> list[dict[str, float]]:
    """Tune `model` in place, and return the figures of each rollout. The last are in `finish`."""
    set_seed(settings.seed)
    accelerator, critic = one_process(), Critic()
    folder = checkpoint_folder(checkpoints, (settings, fingerprint(model)))
    optimizer = torch.optim.Adam(
        [
            {"params": model.head.score.parameters(), "lr": settings.actor_rate},
            {"params": critic.parameters(), "lr": settings.critic_rate},
        ]
    )
    model, critic, optimizer = accelerator.prepare(model.eval(), critic, optimizer)
    supervised = copy.deepcopy(model.head.score)
    log = resume(accelerator, folder)
    stages = [environment] * settings.rollouts + ([finish] * settings.finishing if finish else [])
    progress = tqdm(range(len(log), len(stages)), "PPO", len(stages), initial=len(log))
    for rollout in progress:
        rng = np.random.default_rng([settings.seed, rollout])
        episodes = stages[rollout](model, settings.episodes, rng)
        log.append(
            {"self-play": float(rollout >= settings.rollouts)}
            | summary(episodes)
            | _update(accelerator, model, supervised, critic, optimizer, episodes, settings, rng)
        )
        progress.set_postfix(log[-1])
        save_checkpoint(accelerator, folder, log)
    return log


def summary(episodes: Sequence[Episode]) -> dict[str, float]:
    return {
        "choices": sum(len(episode.decisions) for episode in episodes),
        "return": float(np.mean([sum(episode.rewards) for episode in episodes])),
        "score": float(np.concatenate([episode.scores for episode in episodes]).mean()),
        "reached": float(np.mean([episode.reached for episode in episodes])),
        "turns": float(np.mean([len(episode.scores) for episode in episodes])),
    }


def _update(
    accelerator: Accelerator,
    model: KeywordModel,
    supervised: nn.Module,
    critic: Critic,
    optimizer: torch.optim.Optimizer,
    episodes: Sequence[Episode],
    settings: Settings,
    rng: np.random.Generator,
) -> dict[str, float]:
    decisions = [decision for episode in episodes for decision in episode.decisions]
    states, actor = States([options for options, _ in decisions]), model.head.score
    with torch.no_grad():
        actions = torch.tensor([number for _, number in decisions], device=accelerator.device)
        old, values = states.policy(actor).log_prob(actions), critic(states)
        anchor = states.policy(supervised)
    parts = zip(episodes, values.split([len(e.rewards) for e in episodes]), strict=True)
    estimates = (
        advantages(e.rewards, v.tolist(), settings.discount, settings.gae_lambda) for e, v in parts
    )
    advantage = values.new_tensor([estimate for episode in estimates for estimate in episode])
    returns = advantage + values
    advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)

    batches = max(1, round(len(decisions) / settings.batch_size))
    for _ in range(settings.passes):
        for rows in np.array_split(rng.permutation(len(decisions)), batches):
            policy = states.policy(actor)
            ratio = (policy.log_prob(actions) - old).exp()
            gain = clipped_objective(ratio[rows], advantage[rows], settings.clip)
            gain = gain - settings.anchor * kl_divergence(policy, anchor)[rows].mean()
            accelerator.backward((critic(states) - returns)[rows].square().mean() - gain)
            optimizer.step()
            optimizer.zero_grad()

    with torch.no_grad():
        policy = states.policy(actor)
        ratio = (policy.log_prob(actions) - old).exp()
    unexplained = (returns - values).var(correction=0) / (returns.var(correction=0) + 1e-8)
    return {
        "entropy": float(policy.entropy().mean()),
        "kl": float((ratio - 1 - ratio.log()).mean()),
        "clipped": float(((ratio - 1).abs() > settings.clip).float().mean()),
        "explained": float(1 - unexplained),
    }
