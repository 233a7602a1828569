"""TopKG's global model (§3.5, equation 4): PPO with GAE tunes the choice of keyword.

The actor is the keyword model's head. A few thousand turns of self-play can settle its weights,
but would only add noise to the trunk's, so the trunk stays as supervised training left it.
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
from tqdm import tqdm

from models.keyword.model import EVIDENCE, SUMMARY, Encoded, Head, KeywordModel
from models.keyword.situation import Situation
from models.training.checkpoints import (
    checkpoint_folder,
    fingerprint,
    one_process,
    resume,
    save_checkpoint,
)


@dataclass(frozen=True)
class Settings:
    rollouts: int = 12
    episodes: int = 48
    """In a rollout, each of about five choices."""
    passes: int = 4
    batch_size: int = 64
    actor_rate: float = 3e-3
    critic_rate: float = 1e-3
    discount: float = 0.99
    gae_lambda: float = 0.95
    clip: float = 0.2
    anchor: float = 0.5
    """The cost of each nat of divergence from the supervised policy. The reward is too noisy to
    hold what the labels taught, so with none the policy unlearns it."""
    seed: int = 0


@dataclass(frozen=True)
class Episode:
    decisions: tuple[tuple[Situation, int], ...]
    """Each situation, and the number of the keyword that was taken."""
    rewards: tuple[float, ...]
    """One for each decision."""
    scores: tuple[float, ...]
    """The discriminator's, of each turn."""
    reached: bool


Environment = Callable[[KeywordModel, int, np.random.Generator], list[Episode]]


class Critic(nn.Module):
    """A state's value, from the graphs, the context and what the candidates offer."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden, self.value = nn.Linear(SUMMARY + 2 * EVIDENCE, 32), nn.Linear(32, 1)
        nn.init.zeros_(self.value.weight)
        nn.init.ones_(self.value.bias)  # The plan nearly always arrives, so that is expected.

    def forward(self, encoded: Encoded) -> Tensor:
        share = encoded.is_real / encoded.is_real.sum(dim=1, keepdim=True)
        offered = (share[..., None] * encoded.evidence).sum(dim=1)
        state = torch.cat([encoded.summary, offered, encoded.evidence[:, 0]], dim=-1)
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
    model: KeywordModel, environment: Environment, settings: Settings, checkpoints: Path
) -> list[dict[str, float]]:
    """Tune `model` in place, and return the figures of each rollout."""
    set_seed(settings.seed)
    accelerator, critic = one_process(), Critic()
    folder = checkpoint_folder(checkpoints, (settings, fingerprint(model)))
    actor = [*model.head.score.parameters(), *model.head.relations.parameters()]
    optimizer = torch.optim.Adam(
        [
            {"params": actor, "lr": settings.actor_rate},
            {"params": critic.parameters(), "lr": settings.critic_rate},
        ]
    )
    model, critic, optimizer = accelerator.prepare(model.eval(), critic, optimizer)
    supervised = copy.deepcopy(model.head)
    log = resume(accelerator, folder)
    progress = tqdm(range(len(log), settings.rollouts), "PPO", settings.rollouts, initial=len(log))
    for rollout in progress:
        rng = np.random.default_rng([settings.seed, rollout])
        episodes = environment(model, settings.episodes, rng)
        log.append(
            {
                "choices": sum(len(episode.decisions) for episode in episodes),
                "return": float(np.mean([sum(episode.rewards) for episode in episodes])),
                "score": float(np.concatenate([episode.scores for episode in episodes]).mean()),
                "reached": float(np.mean([episode.reached for episode in episodes])),
                "turns": float(np.mean([len(episode.scores) for episode in episodes])),
            }
            | _update(accelerator, model, supervised, critic, optimizer, episodes, settings, rng)
        )
        progress.set_postfix(log[-1])
        save_checkpoint(accelerator, folder, log)
    return log


def _update(
    accelerator: Accelerator,
    model: KeywordModel,
    supervised: Head,
    critic: Critic,
    optimizer: torch.optim.Optimizer,
    episodes: Sequence[Episode],
    settings: Settings,
    rng: np.random.Generator,
) -> dict[str, float]:
    decisions = [decision for episode in episodes for decision in episode.decisions]
    with torch.no_grad():
        states = model.trunk([situation for situation, _ in decisions])
        actions = torch.tensor([number for _, number in decisions], device=accelerator.device)
        old, values = Categorical(logits=model.head(states)).log_prob(actions), critic(states)
        anchor = Categorical(logits=supervised(states))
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
            policy = Categorical(logits=model.head(states))
            ratio = (policy.log_prob(actions) - old).exp()
            gain = clipped_objective(ratio[rows], advantage[rows], settings.clip)
            gain = gain - settings.anchor * kl_divergence(policy, anchor)[rows].mean()
            accelerator.backward((critic(states) - returns)[rows].square().mean() - gain)
            optimizer.step()
            optimizer.zero_grad()

    with torch.no_grad():
        policy = Categorical(logits=model.head(states))
        ratio = (policy.log_prob(actions) - old).exp()
    unexplained = (returns - values).var(correction=0) / (returns.var(correction=0) + 1e-8)
    return {
        "entropy": float(policy.entropy().mean()),
        "kl": float((ratio - 1 - ratio.log()).mean()),
        "clipped": float(((ratio - 1).abs() > settings.clip).float().mean()),
        "explained": float(1 - unexplained),
    }
