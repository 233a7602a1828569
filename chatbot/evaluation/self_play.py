"""PPO's last environment: the bot talks to itself through the writer, from TGConv's rows."""

from collections.abc import Sequence

import numpy as np

from chatbot.bot import Bot
from chatbot.evaluation.simulation import Run, Scene, play
from chatbot.systems.base import Move
from chatbot.systems.steered import TopKG
from models.context import Context
from models.corpora.public import Row
from models.discriminator import overall
from models.keyword.model import KeywordModel
from models.training.ppo import Episode

# Taken off each turn's score. Were every turn paid, the policy would learn to put off arriving.
# It is a little above the mean score. Higher gives shorter and more abrupt conversations.
PAR = 0.65


class Exploring(TopKG):
    """Draws its keyword from the policy."""

    candidates = 6  # Fewer than in a chat, for more episodes in the same time.

    def _stays(self, context: Context, move: Move) -> bool:
        return False

    def _take(self, probabilities: np.ndarray, rng: np.random.Generator) -> int:
        return int(rng.choice(len(probabilities), p=probabilities))


class SelfPlay:
    def __init__(self, bot: Bot, rows: Sequence[Row]) -> None:
        self._bot, self._rows = bot, rows

    def __call__(self, model: KeywordModel, count: int, rng: np.random.Generator) -> list[Episode]:
        """Every second scene has the row's hard target."""
        rows = [self._rows[number] for number in rng.choice(len(self._rows), count, replace=False)]
        scenes = [
            Scene(row.dialogue[:2], row.hard_target if number % 2 else row.easy_target)
            for number, row in enumerate(rows)
        ]
        system = Exploring(self._bot.steering, self._bot.systems.writer, model)
        runs = (play(self._bot, system, scene, "self-play", rng) for scene in scenes)
        episodes = (self._episode(model, run) for run in runs)
        return [episode for episode in episodes if episode.decisions]

    def _episode(self, model: KeywordModel, run: Run) -> Episode:
        """The discriminator's score for each turn, then +1 if the target was said, else -1.

        A turn that involved no choice is credited to the choice before it.
        """
        decisions, rewards, scores = [], [], []
        for at, move in run.moves.items():
            answers, _ = self._bot.systems.judge.weigh(run.lines[:at], [run.lines[at].text])
            scores.append(float(overall(answers)[0]))
            if situation := move.situation:
                taken = situation.keywords.index(str(move.keyword))
                decisions.append((model.options(situation), taken))
                rewards.append(0.0)
            if rewards:
                rewards[-1] += scores[-1] - PAR
        if rewards:
            rewards[-1] += 1 if run.reached else -1
        return Episode(tuple(decisions), tuple(rewards), tuple(scores), run.reached)
