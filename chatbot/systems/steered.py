"""TopKG and its ablations."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from chatbot.systems.base import Keyworded, Move
from kg.plan.planner import ROUTES
from kg.plan.search import Route
from models.context import Context, Steering
from models.keyword.model import KeywordModel
from models.keyword.situation import PLANNED, Situation, nearby, planned
from models.writer.reply import Writer

FIT = 5.0  # Nats for each unit of a question's fit. Higher follows better, and takes longer routes.
HURRY = 0.6  # Nats against each hop for each turn gone, or good questions would put off the target.
LONG_SHOT = 0.02  # The questions of a keyword this much less likely than the best are not read.
UNHURRIED = 6  # The bot may stay on a subject if it can still arrive within so many turns.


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
        probabilities = self._weighed(context, situation, self._model.probabilities(situation))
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
        )
        return (
            replace(move, keyword=move.source, choices={}) if self._stays(context, move) else move
        )

    def _weighed(self, context: Context, situation: Situation, chances: np.ndarray) -> np.ndarray:
        """The keyword and its question are chosen together, so one that follows well gains."""
        if context.speaker != "bot":
            return chances
        likely = np.array(situation.keywords)[chances >= LONG_SHOT * chances.max()]
        self._writer.questions.prepare(context, likely.tolist())
        fits = [
            self._writer.questions.fit(
                context, None if situation.fresh else route.concepts[0], word
            )
            if chance >= LONG_SHOT * chances.max()
            else 0.0
            for route, word, chance in zip(
                situation.routes, situation.keywords, chances, strict=True
            )
        ]
        hops = np.array([len(route.concepts) for route in situation.routes])
        weighed = chances * np.exp(FIT * np.array(fits) - HURRY * context.turns_gone * hops)
        return weighed / weighed.sum()

    def _stays(self, context: Context, move: Move) -> bool:
        """Where the step would not follow and turns remain, the bot asks about their subject."""
        source, questions = move.source, self._writer.questions
        return bool(
            source in context.named
            and context.act in ("remark", "yes", "good-news")
            and context.turns_gone + len(move.routes[0].concepts) <= UNHURRIED
            and questions.can_stay(source)
            and self.steering.planner.is_leap(source, str(move.keyword))
            and not any(line.keyword and line.keyword == line.source for line in context.lines)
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
