"""A study's figures. What there is too little data for is None, and `notes` says why."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from nltk.metrics import AnnotationTask, binary_distance, interval_distance
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import DescrStatsW

from chatbot.studies.ratings import MEASURES, OUTCOMES, SCORES, Rating

MIN_FOR_INTERVAL = 5  # Dialogues.
ALL = "all"


@dataclass(frozen=True)
class Mean:
    """Over dialogues, each counting once. The 95% interval is Student's, or Wilson's for wins."""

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
    rate: Mean
    """A tie is half a win."""
    kappa: float | None
    alpha: float | None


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
    for name, title in MEASURES.items():
        kappa[name], alpha[name], note = _agreement(_by_dialogue(scored, name), interval_distance)
        notes += [f"{title}: {note}"] if note and scored else []
    if not (scored or pairs):
        notes.append("There are no ratings yet.")
    systems, wins = _scores(scored), list(_wins(pairs))
    means = [m for s in systems for m in (s.g_coh, s.effectiveness)] + [w.rate for w in wins]
    if any(mean and mean.low is None for mean in means):
        notes.append(
            f"A mean of under {MIN_FOR_INTERVAL} dialogues, or of equal scores, has no interval."
        )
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
            _mean(_by_dialogue(found, "g_coh")),
            _mean(_by_dialogue(found, "effectiveness")),
        )
        for (system, _), level, found in _groups(ratings)
    ]


def _wins(ratings: Sequence[Rating]) -> Iterator[Wins]:
    """Agreement is for one pair of systems at a time, as "win" means something else in each."""
    for (system, rival), level, found in _groups(ratings):
        count, pairs = Counter(rating.outcome for rating in found), _by_dialogue(found, "outcome")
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
    swapped: dict[str, Any] = {"system": rating.rival, "rival": rating.system, "outcome": outcome}
    return Rating(**vars(rating) | swapped)


def _by_dialogue(ratings: Iterable[Rating], measure: str) -> list[list[Any]]:
    found: dict[tuple[str, str, str], list[Any]] = {}
    for r in ratings:
        if (value := getattr(r, measure)) is not None:
            found.setdefault((r.system, r.rival, r.dialogue), []).append(value)
    return list(found.values())


def _mean(dialogues: Sequence[Sequence[float]]) -> Mean | None:
    means = np.array([sum(values) / len(values) for values in dialogues])
    if len(means) < MIN_FOR_INTERVAL or np.ptp(means) < 1e-9:
        return Mean(float(means.mean()), None, None) if len(means) else None
    low, high = np.clip(DescrStatsW(means).tconfint_mean(), 0, max(SCORES))
    return Mean(float(means.mean()), float(low), float(high))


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
