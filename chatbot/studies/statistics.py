"""A study's figures. What there is too little data for is None, and `notes` says why."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from nltk.metrics import AnnotationTask, binary_distance, interval_distance
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from statsmodels.stats.weightstats import DescrStatsW

from chatbot.studies.ratings import MEASURES, OUTCOMES, Rating

MIN_FOR_INTERVAL = 5  # Dialogues.
ALL = "all"


@dataclass(frozen=True)
class Mean:
    """Over dialogues, each counting once. The interval is Student's, at 95%."""

    mean: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Scores:
    system: str
    difficulty: str
    dialogues: int
    ratings: int
    g_coh: Mean | None
    effectiveness: Mean | None


@dataclass(frozen=True)
class Wins:
    system: str
    rival: str
    difficulty: str
    wins: int
    ties: int
    losses: int
    rate: Mean | None
    """A tie is half a win."""


@dataclass(frozen=True)
class Report:
    ratings: int
    raters: int
    flagged: int
    seconds: float | None
    """The median time for a rating."""
    systems: list[Scores]
    win_rates: list[Wins]
    kappa: dict[str, float | None]
    alpha: dict[str, float | None]
    own_scores: list[Scores]
    """What visitors gave their own conversations. Nothing else here counts them."""
    notes: list[str]


def report(ratings: Sequence[Rating], own: Sequence[Rating] = ()) -> Report:
    counted = [rating for rating in ratings if not rating.flagged]
    pairs = [_in_order(rating) for rating in counted if rating.outcome]
    scored = [r for r in counted if r.g_coh is not None or r.effectiveness is not None]
    kappa, alpha, notes = {}, {}, []
    measures = [(name, title, scored, interval_distance) for name, title in MEASURES.items()]
    for name, title, found, distance in [
        *measures,
        ("outcome", "Side by side", pairs, binary_distance),
    ]:
        kappa[name], alpha[name], note = _agreement(_by_dialogue(found, name), distance)
        notes += [f"{title}: {note}"] if note and found else []
    if not (scored or pairs):
        notes.append("There are no ratings yet.")
    systems, wins = _scores(scored), list(_wins(pairs))
    means = [m for s in systems for m in (s.g_coh, s.effectiveness)] + [w.rate for w in wins]
    if any(mean and mean.low is None for mean in means):
        notes.append(f"A mean of fewer than {MIN_FOR_INTERVAL} dialogues has no interval.")
    times = [r.seconds for r in (*scored, *pairs) if r.seconds is not None]
    return Report(
        ratings=len({(r.system, r.rival, r.dialogue, r.rater) for r in (*scored, *pairs)}),
        raters=len({rating.rater for rating in ratings}),
        flagged=len(ratings) - len(counted),
        seconds=float(np.median(times)) if times else None,
        systems=systems,
        win_rates=wins,
        kappa=kappa,
        alpha=alpha,
        own_scores=_scores(own),
        notes=notes,
    )


def _scores(ratings: Sequence[Rating]) -> list[Scores]:
    return [
        Scores(
            *(system, level, len({rating.dialogue for rating in found}), len(found)),
            _mean(_by_dialogue(found, "g_coh"), 2),
            _mean(_by_dialogue(found, "effectiveness"), 2),
        )
        for (system, _), level, found in _groups(ratings)
    ]


def _wins(ratings: Sequence[Rating]) -> Iterator[Wins]:
    for (system, rival), level, found in _groups(ratings):
        count = Counter(rating.outcome for rating in found)
        shares = [[OUTCOMES[x] for x in outcomes] for outcomes in _by_dialogue(found, "outcome")]
        yield Wins(
            system, rival, level, count["win"], count["tie"], count["loss"], _mean(shares, 1)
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
    swapped: dict[str, Any] = {"system": rating.rival, "rival": rating.system, "outcome": outcome}
    return Rating(**vars(rating) | swapped)


def _by_dialogue(ratings: Iterable[Rating], measure: str) -> list[list[Any]]:
    found: dict[tuple[str, str, str], list[Any]] = {}
    for r in ratings:
        if (value := getattr(r, measure)) is not None:
            found.setdefault((r.system, r.rival, r.dialogue), []).append(value)
    return list(found.values())


def _mean(dialogues: Sequence[Sequence[float]], top: float) -> Mean | None:
    means = np.array([sum(values) / len(values) for values in dialogues])
    if len(means) < MIN_FOR_INTERVAL:
        return Mean(float(means.mean()), None, None) if len(means) else None
    low, high = np.clip(DescrStatsW(means).tconfint_mean(), 0, top)
    return Mean(float(means.mean()), float(low), float(high))


def _agreement(
    dialogues: Sequence[Sequence[Any]], distance: Callable[[Any, Any], float]
) -> tuple[float | None, float | None, str]:
    """Fleiss' kappa, Krippendorff's alpha, and why either is missing."""
    shared = [values for values in dialogues if len(values) > 1]
    if len(shared) < 2:
        return None, None, "agreement needs two dialogues that two raters have rated."
    if len({value for values in shared for value in values}) == 1:
        return None, None, "every rating is the same, so agreement beyond chance is undefined."
    # Alpha does not ask who gave which value, so each dialogue's raters are simply numbered.
    coded = [(n, item, x) for item, values in enumerate(shared) for n, x in enumerate(values)]
    alpha = float(AnnotationTask(coded, distance).alpha())
    if len({len(values) for values in dialogues}) > 1:
        return None, alpha, "dialogues differ in their number of raters, so use alpha, not kappa."
    return float(fleiss_kappa(aggregate_raters(shared)[0])), alpha, ""
