from dataclasses import replace

import numpy as np
import pytest
import torch

from chatbot.evaluation.self_play import PAR, SelfPlay
from models.corpora.public import Row
from models.keyword.model import KeywordModel
from models.keyword.situation import planned
from models.training.ppo import Episode, Settings, advantages, clipped_objective, train_ppo
from models.transcript import Line

BANDIT = Settings(rollouts=12, episodes=24, actor_rate=0.02, anchor=0.0)


def test_gae_is_the_discounted_sum_of_td_errors():
    rewards, values = [0.5, -0.2, 1.0], [0.3, 0.9, 0.4, 0.0]
    errors = [rewards[t] + 0.9 * values[t + 1] - values[t] for t in range(3)]
    expected = [sum((0.9 * 0.8) ** k * e for k, e in enumerate(errors[t:])) for t in range(3)]
    assert advantages(rewards, values[:3], 0.9, 0.8) == pytest.approx(expected)


def test_the_objective_stops_paying_for_a_ratio_past_the_clip():
    ratio = torch.tensor([1.5, 0.5, 1.5, 0.5], requires_grad=True)
    clipped_objective(ratio, torch.tensor([1.0, 1.0, -1.0, -1.0]), 0.2).backward()
    assert ratio.grad.tolist() == [0, 0.25, -0.25, 0]


@pytest.fixture(scope="module")
def situation(bot):
    context = bot.steering.context([Line("user", "I play the piano")], "concert")
    return planned(bot.steering, context)


def solve_bandit(bot, situation, folder, stop_after=None, settings=BANDIT):
    """Only the third keyword pays."""
    rollouts = []

    def environment(model, count, rng):
        if len(rollouts) == stop_after:
            raise KeyboardInterrupt
        options = model.options(situation)
        rollouts.append(probabilities := model.chances(options))
        return [
            Episode(((options, int(taken)),), (float(taken == 2),), (0.5,), taken == 2)
            for taken in rng.choice(len(probabilities), count, p=probabilities)
        ]

    torch.manual_seed(0)
    model = KeywordModel(bot.graph.vectors)
    return train_ppo(model, environment, settings, folder), rollouts


def test_ppo_solves_a_bandit_and_a_stopped_run_resumes_to_the_same_end(bot, situation, tmp_path):
    log, policies = solve_bandit(bot, situation, tmp_path / "whole")
    assert policies[0][2] < 0.3 < 0.7 < policies[-1][2]
    with pytest.raises(KeyboardInterrupt):
        solve_bandit(bot, situation, tmp_path / "cut", stop_after=5)
    resumed, rest = solve_bandit(bot, situation, tmp_path / "cut")
    assert len(rest) == 7
    assert resumed == [pytest.approx(entry, abs=1e-4) for entry in log]


def test_the_anchor_holds_the_policy_near_where_it_began(bot, situation, tmp_path):
    _, policies = solve_bandit(bot, situation, tmp_path, settings=replace(BANDIT, anchor=10.0))
    assert policies[-1][2] < 0.3


def test_self_play_pays_each_turns_score_and_one_for_arriving(bot):
    rows = [Row(("hello there", "I play the piano"), "beach", "bitch")] * 2
    (episode,) = SelfPlay(bot, rows)(bot.systems.policy, 2, np.random.default_rng(0))
    assert episode.reached
    assert len(episode.rewards) == len(episode.decisions) > 1
    assert sum(episode.rewards) == pytest.approx(sum(s - PAR for s in episode.scores) + 1)
