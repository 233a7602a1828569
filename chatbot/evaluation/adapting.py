"""The edits benchmark: how surely a few examples teach an edit, and what else they change."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np
from tqdm import tqdm

from chatbot.evaluation.figures import Figure, number
from kg.encoder import Encoder
from kg.graph import Graph
from kg.plan.planner import Planner
from models.context import Steering
from models.corpora import labels
from models.keyword.adaptable import RATES, AdaptableModel
from models.keyword.lessons import Lesson, Trial, framed, trials
from models.keyword.situation import planned
from models.training import few_shot
from models.training.edit_cases import NEW_TAIL, TWO_HOPS, UNSEEN, UNSEEN_HEAD, Cases
from models.weights import META_TRAINED, POLICY, find_weights

KINDS = (NEW_TAIL, TWO_HOPS, UNSEEN, UNSEEN_HEAD)
SHOTS, SEEDS = (1, 3, 5), 3
FRAMED, QUERIES = 7, 4
UNRELATED = 42  # Moments checked after an adaptation. The sets take turns.
TOGETHER = 5
TUNING_EDITS = 24
HEADERS = ("Method", "Shots", "Taught step", "Seeds", "Change", "Accurate change", "Unchanged")
PACES = (0.25, 0.5, 1.0)  # Tried for MAML, as shares of the step sizes that it learned.
FINE_TUNING = {  # The weights that each baseline changes, and the step sizes tried for it.
    "fine-tuning": (list(RATES), (0.01, 0.03, 0.1, 0.3, 1.0)),
    "fine-tuning the memory alone": (["memory"], (1.0, 2.0, 4.0, 8.0, 16.0)),
}


@dataclass(frozen=True)
class Problem:
    kind: str
    lesson: Lesson
    framed: list[Trial]
    """Support sets are drawn from these, which are made as a workspace makes its own."""
    queries: list[Trial]
    unedited: list[str]
    """For each query, the keyword of PPO's policy on the graph as it was."""


@dataclass(frozen=True)
class Method:
    model: AdaptableModel
    adapts: bool = True
    rates: Mapping[str, float] | None = None


@dataclass(frozen=True)
class Outcome:
    """Of one query."""

    method: str
    shots: int
    seed: int
    kind: str
    taught: bool
    changed: bool
    unchanged_elsewhere: float


class Benchmark:
    def __init__(self, weights: Path | None, count: int, seed: int) -> None:
        encoder = Encoder()
        self._steering = Steering(Planner(Graph.load(), encoder), encoder)
        self._weights, self._seed = weights, seed
        self._policy = self._load(POLICY)
        self._problems = self._draw(count, held_out=True)

    def run(self) -> list[Outcome]:
        """The baselines' step sizes are tuned on edits of the kind that meta-training saw."""
        tuning = self._draw(min(TUNING_EDITS, len(self._problems)), held_out=False)
        others = self._unrelated("training", len(tuning) // 4)
        methods = {"no adaptation": Method(self._policy, adapts=False)}
        maml = self._load(META_TRAINED["maml"])
        tried = {
            name: {rate: Method(self._policy, True, dict.fromkeys(weights, rate)) for rate in rates}
            for name, (weights, rates) in FINE_TUNING.items()
        } | {"MAML": {pace: Method(maml, True, few_shot.paced(maml, pace)) for pace in PACES}}
        for name, rates in tried.items():
            merits = {
                rate: _merit(self._outcomes("", one, tuning, others, [3], 1))
                for rate, one in rates.items()
            }
            best = max(merits, key=merits.__getitem__)
            methods[f"{name} ({best:g})"] = rates[best]
        methods["ADML, no adaptation"] = Method(adml := self._load(META_TRAINED["adml"]), False)
        methods["ADML"] = Method(adml)
        others = self._unrelated("validation", len(self._problems))
        found: list[Outcome] = []
        for name, method in tqdm(methods.items(), "Methods"):
            shots, seeds = (SHOTS, SEEDS) if method.adapts else ([0], 1)
            found += self._outcomes(name, method, self._problems, others, shots, seeds)
        name = f"ADML, {TOGETHER} edits at once"
        return [
            *found,
            *self._outcomes(name, Method(adml), self._problems, others, [3], SEEDS, TOGETHER),
        ]

    def _outcomes(
        self,
        name: str,
        method: Method,
        problems: Sequence[Problem],
        unrelated: Sequence[few_shot.Unrelated],
        shots: Sequence[int],
        seeds: int,
        together: int = 1,
    ) -> Iterator[Outcome]:
        """A seed draws the support set. All methods share PPO's trunk, and so its readings."""
        befores = [few_shot.choices(method.model, part.samples) for part in unrelated]
        others = cycle(zip(unrelated, befores, strict=True))
        for at in range(0, len(problems), together):
            group = problems[at : at + together]
            queries = [few_shot.taught(self._policy, problem.queries) for problem in group]
            for count, seed in product(shots, range(seeds)):
                model, rng = method.model, random.Random(f"{self._seed} {seed} {at}")
                if method.adapts:
                    support = [trial for one in group for trial in rng.sample(one.framed, count)]
                    samples = few_shot.taught(self._policy, support)
                    model = model.shifted(
                        few_shot.learn(model, [samples], len(group), method.rates)[0]
                    )
                part, before = next(others)
                same = part.same(before, model, {one.lesson.source for one in group}).mean()
                for one, samples in zip(group, queries, strict=True):
                    picks = zip(
                        one.queries, few_shot.choices(model, samples), one.unedited, strict=True
                    )
                    for trial, pick, old in picks:
                        is_taught, changed = (
                            trial.taught[pick],
                            trial.situation.keywords[pick] != old,
                        )
                        yield Outcome(
                            name, count, seed, one.kind, bool(is_taught), changed, float(same)
                        )

    def _draw(self, count: int, *, held_out: bool) -> list[Problem]:
        return list(tqdm(islice(self._problems_of(held_out), count), "Edits", count))

    def _problems_of(self, held_out: bool) -> Iterator[Problem]:
        """Half the new tails are like the old one, and half are any topic at all."""
        cases, rng = Cases(self._steering, held_out=held_out), random.Random(self._seed)
        for anywhere, kind in cycle(product((False, True), KINDS)):
            while True:
                case = cases.draw(kind, rng, anywhere=anywhere)
                frames = framed(case.edited, case.new.source, rng)
                support, queries = (
                    list(
                        islice(trials(case.edited, case.new, islice(contexts, 3 * size), rng), size)
                    )
                    for contexts, size in ((frames, FRAMED), (case.openings, QUERIES))
                )
                if (len(support), len(queries)) == (FRAMED, QUERIES):
                    break
            yield Problem(kind, case.new, support, queries, list(map(self._unedited, queries)))

    def _unedited(self, trial: Trial) -> str:
        context = self._steering.context(trial.context.lines, trial.context.target)
        situation = planned(self._steering, context)
        return situation.keywords[self._policy.probabilities(situation).argmax()]

    def _unrelated(self, split: str, sets: int) -> list[few_shot.Unrelated]:
        moments = labels.choices(split)[: max(1, sets) * UNRELATED]
        parts = (moments[at : at + UNRELATED] for at in range(0, len(moments), UNRELATED))
        return [few_shot.Unrelated(self._policy, self._steering, part) for part in parts]

    def _load(self, name: str) -> AdaptableModel:
        path = find_weights(self._weights, name)
        model = AdaptableModel.load(path, self._steering.graph.vectors)
        if name != POLICY and not model.trunk.position.equal(self._policy.trunk.position):
            raise ValueError(f"{path} was not trained on from this policy: run `segue train adml`.")
        return model


def table(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    """Percentages. Under "Seeds" are the lowest and the highest seed's share of taught steps."""
    for method, shots in dict.fromkeys((one.method, one.shots) for one in outcomes):
        own = [one for one in outcomes if (one.method, one.shots) == (method, shots)]
        taught, changed, same, seeds = np.array(
            [(one.taught, one.changed, one.unchanged_elsewhere, one.seed) for one in own]
        ).T
        by_seed = [100 * taught[seeds == seed].mean() for seed in np.unique(seeds)]
        first, *rest = (
            number(100 * x.mean(), ".1f") for x in (taught, changed, taught * changed, same)
        )
        low, high = float(min(by_seed)), float(max(by_seed))
        spread = Figure(f"{low:.1f} to {high:.1f}", [low, high]) if shots else ""
        yield [method, number(shots), first, spread, *rest]


def by_kind(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    for kind in dict.fromkeys(one.kind for one in outcomes):
        own = [one for one in outcomes if one.kind == kind and one.shots in (0, 3)]
        shares = ([x.taught for x in own if x.method == name] for name in ("no adaptation", "ADML"))
        yield [kind, *(number(100 * np.mean(share), ".1f") for share in shares)]


def _merit(outcomes: Iterator[Outcome]) -> float:
    """A point of unrelated choices counts five times, as the aims are 98% and 90%."""
    return float(np.mean([one.taught + 5 * one.unchanged_elsewhere for one in outcomes]))
