"""PPO's first environment: conversations on the graph, with no writer.

The bot asks each keyword's best example question, and is paid the learned chance that it follows.
The visitor's lines are examples too. What they say next depends only on the scene and the keywords
so far, so a moment is planned once, however many episodes pass through it.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from models.context import MAX_TURNS, Steering
from models.corpora.public import Row
from models.keyword.model import KeywordModel, Options
from models.keyword.situation import planned
from models.training.ppo import Episode
from models.transcript import Line
from models.writer.examples import read_responses
from models.writer.step import Questions

# Taken off each step's reward. It is above most of them, or putting off the target would pay.
# Higher gives shorter and more abrupt conversations.
PAR = 0.75
# And this for each unit by which the route costs more than the cheapest. The step's reward sees
# only the next question; the planner's cost sees odd waypoints and a poor arrival.
DETOUR = 0.12
SCENES = 380
# How often the visitor does each thing.
MANNERS = {
    "answers": 0.38,
    "agrees": 0.14,
    "denies": 0.1,
    "drifts": 0.24,
    "asks": 0.08,
    "refuses": 0.06,
}
BARE = {
    "agrees": ("yes", ("yeah", "yes, sometimes", "I do")),
    "denies": ("no", ("no", "not really", "never")),
    "asks": ("personal", ("what about you?", "I guess so. do you?")),
    "refuses": ("refusal", ("can we talk about something else?", "I would rather not say")),
}
DRIFTS = 12  # The visitor drifts to one of a keyword's so many nearest links, or else anywhere.

Taken = tuple[int, ...]
"""The scene's number, then the number of each option taken."""


@dataclass(frozen=True)
class Moment:
    lines: tuple[Line, ...]
    options: Options
    replies: tuple[Line, ...]
    """The bot's line for each option."""


class Simulator:
    def __init__(self, steering: Steering, rows: Sequence[Row], scenes: int = SCENES) -> None:
        """Every second scene has a row's hard target."""
        self._steering, self._questions = steering, Questions(steering.encoder)
        self._examples = read_responses()
        self._remarked = sorted(word for act, word in self._examples if act == "remark" and word)
        self._scenes = [
            (row.dialogue[:2], target)
            for row in rows
            for target in (row.easy_target, row.hard_target)
        ][:scenes]
        self._moments: dict[Taken, Moment | None] = {}

    def __call__(self, model: KeywordModel, count: int, rng: np.random.Generator) -> list[Episode]:
        def draw(chances: np.ndarray) -> int:
            return int(rng.choice(len(chances), p=chances))

        return self._play(model, rng.choice(len(self._scenes), count).tolist(), draw)

    def best_play(self, model: KeywordModel) -> list[Episode]:
        """Each scene once, with the likeliest keywords, as in a chat."""
        return self._play(model, range(len(self._scenes)), lambda chances: int(chances.argmax()))

    def _play(
        self, model: KeywordModel, scenes: Sequence[int], take: Callable[[np.ndarray], int]
    ) -> list[Episode]:
        episodes = []
        for scene in scenes:
            taken: Taken = (scene,)
            decisions, scores = list[tuple[Options, int]](), []
            while (moment := self._moment(model, taken)) and len(decisions) < MAX_TURNS:
                number = take(model.chances(moment.options))
                decisions.append((moment.options, number))
                scores.append(float(moment.options.follows[number]))
                taken = (*taken, number)
            if decisions:
                detours = (float(options.inputs[number, 0]) for options, number in decisions)
                rewards = [x - PAR - DETOUR * y for x, y in zip(scores, detours, strict=True)]
                rewards[-1] += -1 if moment else 1
                episodes.append(
                    Episode(tuple(decisions), tuple(rewards), tuple(scores), not moment)
                )
        return episodes

    def _moment(self, model: KeywordModel, taken: Taken) -> Moment | None:
        """None once the target has come up."""
        if taken not in self._moments:
            self._moments[taken] = self._new_moment(model, taken)
        return self._moments[taken]

    def _new_moment(self, model: KeywordModel, taken: Taken) -> Moment | None:
        opening, target = self._scenes[taken[0]]
        lines, act = tuple(Line("context", text) for text in opening), "remark"
        if before := self._moments.get(taken[:-1]):
            reply = before.replies[taken[-1]]
            if reply.keyword == target:
                return None
            act, text = self._visitor(str(reply.keyword), taken)
            lines = (*before.lines, reply, Line("user", text))
        context = self._steering.context(lines, target, len(taken) - 1, act=act)
        if context.is_met:
            return None
        if act == "refusal":
            context.sources.clear()
        situation, replies = planned(self._steering, context), []
        for source, keyword in situation.steps:
            best = self._questions.best(context, source, keyword)
            replies.append(Line("bot", best[0] if best else f"And {keyword}?", source, keyword))
        return Moment(lines, model.options(situation), tuple(replies))

    def _visitor(self, keyword: str, taken: Taken) -> tuple[str, str]:
        """An act and a line. The manner is the same after any keyword, to be fair to each."""
        rng = random.Random(f"{taken[0]} {len(taken)}")
        (manner,) = rng.choices(list(MANNERS), list(MANNERS.values()))
        word, graph = keyword, self._steering.graph
        if manner == "drifts":
            is_near = rng.random() < 0.6 and keyword in graph
            near = self._steering.planner.steps.to[graph.index[keyword]][:DRIFTS] if is_near else []
            names = [
                graph.concepts[n] for n in near if ("remark", graph.concepts[n]) in self._examples
            ]
            word = rng.choice(names or self._remarked)
        if manner not in BARE and (found := self._examples.get(("remark", word))):
            return "remark", rng.choice(found).message
        act, texts = BARE.get(manner, BARE["agrees"])
        return act, rng.choice(texts)
