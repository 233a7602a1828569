"""A study's figures. What there is too little data for is None, and `notes` says why."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from nltk.metrics import AnnotationTask, binary_distance, interval_distance
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import DescrStatsW

from chatbot.studies.ratings import OUTCOMES, Rating
from chatbot.studies.rubric import TOPKG, Question, Rubric, name_of

MIN_FOR_INTERVAL = 5  # Dialogues.
ALL = "all"

Unit = tuple[object, int | None]
"""What was rated: a dialogue, and a turn of it or None."""


@dataclass(frozen=True)
class Mean:
    """Over dialogues or turns, each counting once, with its 95% interval."""

    mean: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    scale: tuple[int, int] | None
    """The lowest and the highest score, if they are known."""


@dataclass(frozen=True)
class Scores:
    system: str
    difficulty: str
    dialogues: int
    ratings: int
    means: dict[str, Mean | None]
    """By the measure's name."""


@dataclass(frozen=True)
class Wins:
    system: str
    rival: str
    difficulty: str
    wins: int
    ties: int
    losses: int
    rate: Mean
    """A tie is half a win."""
    kappa: float | None
    alpha: float | None


@dataclass(frozen=True)
class Report:
    ratings: int
    raters: int
    flagged: int
    excluded: int
    """Ratings and flags, which nothing else here counts."""
    seconds: float | None
    """The median time for a rating."""
    measures: list[Measure]
    systems: list[Scores]
    win_rates: list[Wins]
    kappa: dict[str, float | None]
    alpha: dict[str, float | None]
    own_scores: list[Scores]
    """What visitors gave their own conversations. Nothing else here counts them."""
    notes: list[str]


def report(ratings: Sequence[Rating], own: Sequence[Rating] = (), rubric: Rubric = TOPKG) -> Report:
    kept = [rating for rating in ratings if not rating.excluded]
    counted = [rating for rating in kept if not rating.flagged]
    pairs = [_in_order(rating) for rating in counted if rating.outcome]
    scored = [_completed(rating, rubric) for rating in counted if rating.scores]
    kappa, alpha, notes = {}, {}, []
    for question in rubric.questions:
        name, answers = question.name, _answers(scored, question.name).values()
        kappa[name], alpha[name], note = _agreement(list(answers), interval_distance)
        note = note.replace("dialogues", "turns") if question.per_turn else note
        notes += [f"{question.title}: {note}"] if note and scored else []
    if not (scored or pairs):
        notes.append("There are no ratings yet.")
    measures = [_measure(question) for question in rubric.questions]
    if rubric.average:
        measures.append(_measure(replace(rubric.questions[0], title=rubric.average)))
    systems, wins = _scores(scored, measures), list(_wins(pairs))
    means = [mean for s in systems for mean in s.means.values()] + [w.rate for w in wins]
    if any(mean and mean.low is None for mean in means):
        notes.append(
            f"A mean of under {MIN_FOR_INTERVAL} dialogues, or of equal scores, has no interval."
        )
    sheets = {rating.sheet: rating.seconds for rating in (*scored, *pairs)}
    times = [seconds for seconds in sheets.values() if seconds is not None]
    return Report(
        ratings=len(sheets),
        raters=len({rating.rater for rating in kept}),
        flagged=len(kept) - len(counted),
        excluded=len({rating.sheet for rating in ratings if rating.excluded}),
        seconds=float(np.median(times)) if times else None,
        measures=measures,
        systems=systems,
        win_rates=wins,
        kappa=kappa,
        alpha=alpha,
        own_scores=_scores(own, measures),
        notes=notes,
    )


def _measure(question: Question) -> Measure:
    scores = question.scores
    return Measure(question.name, question.title, (scores[0], scores[-1]) if scores else None)


def _completed(rating: Rating, rubric: Rubric) -> Rating:
    """With the scores that follow from the others."""
    scores = dict(rating.scores)
    for question in rubric.questions:
        if question.needs and rubric.is_moot(question, None, scores):
            scores[question.name] = question.lowest
    parts = [scores.get(question.name) for question in rubric.questions if question.labels]
    if rubric.average and None not in parts:
        scores[name_of(rubric.average)] = sum(filter(None, parts)) / len(parts)
    return replace(rating, scores=scores)


def _scores(ratings: Sequence[Rating], measures: Sequence[Measure]) -> list[Scores]:
    return [
        Scores(
            *(system, level, len({r.dialogue for r in found}), len({r.sheet for r in found})),
            {m.name: _mean(_answers(found, m.name), m.scale) for m in measures},
        )
        for (system, _), level, found in _groups(ratings)
    ]


def _wins(ratings: Sequence[Rating]) -> Iterator[Wins]:
    """Agreement is for one pair of systems at a time, as "win" means something else in each."""
    for (system, rival), level, found in _groups(ratings):
        count, pairs = Counter(r.outcome for r in found), list(_answers(found, None).values())
        won = sum(np.mean([OUTCOMES[outcome] for outcome in outcomes]) for outcomes in pairs)
        low, high = None, None
        if len(pairs) >= MIN_FOR_INTERVAL:
            low, high = map(float, proportion_confint(won, len(pairs), method="wilson"))
        rate, (kappa, alpha, _) = (
            Mean(won / len(pairs), low, high),
            _agreement(pairs, binary_distance),
        )
        yield Wins(
            system, rival, level, count["win"], count["tie"], count["loss"], rate, kappa, alpha
        )


def _groups(ratings: Iterable[Rating]) -> Iterator[tuple[tuple[str, str], str, list[Rating]]]:
    """Each system's ratings at each difficulty and, if there are several, at all of them."""
    groups: dict[tuple[str, str], dict[str, list[Rating]]] = {}
    for rating in ratings:
        levels = groups.setdefault((rating.system, rating.rival if rating.outcome else ""), {})
        levels.setdefault(rating.difficulty, []).append(rating)
    for systems, levels in sorted(groups.items()):
        yield from ((systems, level, levels[level]) for level in sorted(levels) if level)
        if len(levels) > 1 or "" in levels:
            yield systems, ALL, [rating for found in levels.values() for rating in found]


def _in_order(rating: Rating) -> Rating:
    """The same pair of systems, whichever of them a row names first."""
    if rating.system <= rating.rival:
        return rating
    outcome = {"win": "loss", "loss": "win"}.get(rating.outcome, rating.outcome)
    return replace(rating, system=rating.rival, rival=rating.system, outcome=outcome)


def _answers(ratings: Iterable[Rating], name: str | None) -> dict[Unit, list[Any]]:
    """The raters' scores on one measure, or with no name their outcomes."""
    found: dict[Unit, list[Any]] = {}
    for r in ratings:
        if (value := r.scores.get(name) if name else r.outcome) is not None:
            found.setdefault((r.sheet[:3], r.turn), []).append(value)
    return found


def _mean(answers: dict[Unit, list[float]], scale: tuple[int, int] | None) -> Mean | None:
    """The interval is Student's over dialogues, as the turns of one are not independent."""
    dialogues: dict[object, list[float]] = {}
    for (dialogue, _), values in answers.items():
        dialogues.setdefault(dialogue, []).append(sum(values) / len(values))
    if not dialogues:
        return None
    sums, sizes = np.array([(sum(turns), len(turns)) for turns in dialogues.values()]).T
    mean = float(sums.sum() / sizes.sum())
    # A ratio, linearised. Where each dialogue has one score, these are just the scores.
    shares = mean + (sums - mean * sizes) / sizes.mean()
    if len(shares) < MIN_FOR_INTERVAL or np.ptp(shares) < 1e-9:
        return Mean(mean, None, None)
    low, high = np.clip(DescrStatsW(shares).tconfint_mean(), *(scale or (-np.inf, np.inf)))
    return Mean(mean, float(low), float(high))


def _agreement(
    dialogues: Sequence[Sequence[Any]], distance: Callable[[Any, Any], float]
) -> tuple[float | None, float | None, str]:
    """Fleiss' kappa, Krippendorff's alpha, and why either is missing."""
    shared = [values for values in dialogues if len(values) > 1]
    if not dialogues:
        return None, None, "no row has a score for it."
    if len(shared) < 2:
        return None, None, "agreement needs two dialogues that two raters have rated."
    if len({value for values in shared for value in values}) == 1:
        return None, None, "every rating is the same, so agreement beyond chance is undefined."
    # Alpha does not ask who gave which value, so each dialogue's raters are simply numbered.
    coded = [(n, item, x) for item, values in enumerate(shared) for n, x in enumerate(values)]
    alpha = float(AnnotationTask(coded, distance).alpha())
    size = max(Counter(map(len, shared)).items(), key=lambda item: item[::-1])[0]
    alike = [values for values in shared if len(values) == size]
    if len(alike) < 2 or len({value for values in alike for value in values}) == 1:
        return None, alpha, "dialogues differ in their number of raters, so use alpha."
    note = f"kappa is of the {len(alike)} dialogues that have {size} raters, and alpha of all."
    return float(fleiss_kappa(aggregate_raters(alike)[0])), alpha, note * (alike != dialogues)
