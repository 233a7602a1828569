import numpy as np
import pytest

from models.corpora.public import Row
from models.keyword.model import KeywordModel
from models.training import simulator
from models.training.ppo import Settings, summary, train_ppo
from models.training.simulator import DETOUR, PAR, Simulator
from models.weights import SUPERVISED, find_weights

ROWS = [
    Row(("hello there", "I play the piano"), "beach", "volcano"),
    Row(("how was your day?", "long. I took my dog to the vet"), "pizza", "condor"),
]


@pytest.fixture
def model(bot):
    return KeywordModel.load(find_weights(None, SUPERVISED), bot.graph.vectors)


def test_each_step_is_paid_its_chance_of_following_and_arriving_one_more(bot, model):
    episodes = Simulator(bot.steering, ROWS).best_play(model)
    assert len(episodes) == 4
    for episode in episodes:
        chances = [float(options.follows[taken]) for options, taken in episode.decisions]
        assert episode.reached
        detour = sum(float(options.inputs[taken, 0]) for options, taken in episode.decisions)
        pay = sum(x - PAR for x in chances) - DETOUR * detour + 1
        assert sum(episode.rewards) == pytest.approx(pay)


def test_a_moment_is_planned_once_and_does_not_depend_on_the_order(bot, model, monkeypatch):
    planned, plans = simulator.planned, []
    monkeypatch.setattr(simulator, "planned", lambda *x: plans.append(x) or planned(*x))
    fresh, used = (Simulator(bot.steering, ROWS) for _ in range(2))
    used(model, 4, np.random.default_rng(0))
    assert summary(used.best_play(model)) == summary(fresh.best_play(model))
    plans.clear()
    used.best_play(model)
    assert not plans


def test_the_visitor_drifts_refuses_and_asks(bot):
    visitor = Simulator(bot.steering, ROWS)._visitor
    said = [visitor("dog", (scene, 0)) for scene in range(80)]
    assert {act for act, _ in said} == {"remark", "yes", "no", "personal", "refusal"}
    assert 0.3 < np.mean(["dog" in text for act, text in said if act == "remark"]) < 0.9


def test_ppo_raises_the_simulators_return(bot, model, tmp_path):
    environment = Simulator(bot.steering, ROWS)
    before = summary(environment.best_play(model))["return"]
    settings = Settings(rollouts=12, episodes=12, actor_rate=0.01, anchor=0.0)
    train_ppo(model, environment, settings, tmp_path)
    assert summary(environment.best_play(model))["return"] > before
