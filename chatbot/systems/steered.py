"""TopKG and its ablations."""

from itertools import pairwise

import numpy as np

from chatbot.systems.base import Keyworded, Move
from kg.plan.planner import ROUTES
from kg.plan.search import Route
from models.context import Context, Steering
from models.keyword.model import KeywordModel
from models.keyword.situation import PLANNED, Situation, nearby, planned
from models.writer.reply import Writer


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
        probabilities = self._model.probabilities(situation)
        taken = self._take(probabilities, context.rng)
        order = np.argsort(-probabilities, kind="stable").tolist()
        routes = self._routes([situation.routes[n] for n in dict.fromkeys([taken, *order])])
        return Move(
            "",
            None if situation.fresh else routes[0].concepts[0],
            situation.keywords[taken],
            routes,
            {situation.keywords[n]: round(float(probabilities[n]), 4) for n in order[:PLANNED]},
            situation,
        )

    def _situation(self, context: Context) -> Situation | None:
        return planned(self.steering, context)

    def _take(self, probabilities: np.ndarray, rng: np.random.Generator) -> int:
        return int(probabilities.argmax())

    def _routes(self, ranked: list[Route]) -> tuple[Route, ...]:
        return tuple(ranked[:ROUTES])


class NoPlan(TopKG):
    """`no-plan`: the same model over the concepts within two hops of what was said."""

    def _situation(self, context: Context) -> Situation | None:
        return nearby(self.steering, context)

    def _routes(self, ranked: list[Route]) -> tuple[Route, ...]:
        way = ranked[0].concepts
        links = tuple(self.steering.planner.link(*pair) for pair in pairwise(way))
        return (Route(way, links, ranked[0].cost),)
