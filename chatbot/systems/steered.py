"""TopKG and its ablations."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from chatbot.systems.base import Keyworded, Move
from kg.plan.planner import ROUTES
from kg.plan.search import Route
from kg.triple import TAUGHT
from models.context import Context, Steering
from models.keyword.model import KeywordModel
from models.keyword.situation import PLANNED, Situation, nearby, planned
from models.keyword.step_features import Step
from models.writer.reply import Writer

# Under this chance that its question follows, a step is a change of subject. Higher gives more
# lead-ins, and fewer questions that come out of nowhere.
LEAP = 0.2
UNHURRIED = 5  # The bot may stay on a subject if it can still arrive within so many turns.


class CheapestRoute(Keyworded):
    """`route`: no keyword model, only the next concept of the cheapest route."""

    def choose(self, context: Context) -> Move:
        plan = self.steering.plan(context)
        return Move(
            "", None if plan.fresh else plan.routes[0].concepts[0], plan.keyword, plan.routes
        )


class TopKG(Keyworded):
    """`topkg` and `no-ppo`: the model's likeliest keyword among those on planned routes."""

    def __init__(self, steering: Steering, writer: Writer, model: KeywordModel) -> None:
        super().__init__(steering, writer)
        self._model = model

    def choose(self, context: Context) -> Move:
        if (situation := self._situation(context)) is None:
            return Move()
        options = self._model.options(situation)
        probabilities = self._model.chances(options)
        taken = self._take(probabilities, context.rng)
        order = np.argsort(-probabilities, kind="stable").tolist()
        routes = self._routes([situation.routes[n] for n in dict.fromkeys([taken, *order])])
        move = Move(
            "",
            None if situation.fresh else routes[0].concepts[0],
            situation.keywords[taken],
            routes,
            {situation.keywords[n]: round(float(probabilities[n]), 4) for n in order[:PLANNED]},
            situation,
            is_leap=self._is_leap(situation.steps[taken], float(options.follows[taken])),
        )
        return (
            replace(move, keyword=move.source, choices={}) if self._stays(context, move) else move
        )

    def _stays(self, context: Context, move: Move) -> bool:
        """Where the step would not follow and turns remain, the bot asks about their subject."""
        source, questions = move.source, self._writer.questions
        return bool(
            source in context.named
            and context.act in ("remark", "yes", "good-news")
            and context.turns_gone + len(move.routes[0].concepts) <= UNHURRIED
            and questions.can_stay(source)
            and not context.senses.get(source)  # The questions are on a word's commonest sense.
            and move.is_leap
            and not any(line.keyword and line.keyword == line.source for line in context.lines)
        )

    def _is_leap(self, step: Step, follows: float) -> bool | None:
        """The model knows nothing of a taught step, which its owner vouches for."""
        link = self.steering.graph.link(step[0] or "", step[1])
        return follows < LEAP and not (link and link.origin == TAUGHT)

    def _situation(self, context: Context) -> Situation | None:
        return planned(self.steering, context)

    def _take(self, probabilities: np.ndarray, rng: np.random.Generator) -> int:
        return int(probabilities.argmax())

    def _routes(self, ranked: list[Route]) -> tuple[Route, ...]:
        return tuple(ranked[:ROUTES])


class NoPlan(TopKG):
    """`no-plan`: the same model over the concepts within two hops of what was said."""

    def _is_leap(self, step: Step, follows: float) -> bool | None:
        return None

    def _situation(self, context: Context) -> Situation | None:
        return nearby(self.steering, context)

    def _routes(self, ranked: list[Route]) -> tuple[Route, ...]:
        way = ranked[0].concepts
        links = tuple(self.steering.planner.link(*pair) for pair in pairwise(way))
        return (Route(way, links, ranked[0].cost),)
