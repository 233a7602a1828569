"""Succ, Smooth, Turns, Coh and Echo, with bootstrap intervals over dialogues."""

from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy.stats import bootstrap

from kg.encoder import Encoder
from kg.words import mentions
from models.context import MAX_TURNS
from models.transcript import Transcript
from models.writer.checks import echoes

SMOOTH_COSINE = 0.2
RESAMPLES = 2000
DIGITS = {"Succ": 1, "Smooth": 1, "Turns": 2, "Coh": 2, "Echo": 1}


@dataclass(frozen=True)
class Tally:
    """One dialogue's counts, up to the bot turn that says the target."""

    success: bool
    smooth: bool
    turns: int
    cosines: float
    """The sum over the bot's turns that follow a line,"""
    answers: int
    """and how many those are."""
    echoes: int


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def tally(transcript: Transcript, encoder: Encoder, passed_over: Collection[str] = ()) -> Tally:
    """A bot turn is compared with the last line before it that is not in `passed_over`."""
    texts = [line.text for line in transcript.turns]
    encoded = encoder.encode(texts)
    spoken = [at for at, line in enumerate(transcript.turns) if line.speaker == "bot"]
    cosines, turns, repeats, success = [], 0, 0, False
    for at in spoken[:MAX_TURNS]:
        turns += 1
        if at:
            before = max((i for i in range(at) if texts[i] not in passed_over), default=at - 1)
            cosines.append(float(encoded[at] @ encoded[before]))
        repeats += echoes(texts[at], texts[:at])
        if success := mentions(texts[at], transcript.target):
            break
    smooth = success and not repeats and min(cosines, default=1) >= SMOOTH_COSINE
    return Tally(success, smooth, turns, sum(cosines), len(cosines), repeats)


def ratios(tallies: Sequence[Tally]) -> dict[str, np.ndarray]:
    """A measure is one sum over another. Each is (2, dialogues): what is divided, and what by."""
    success, smooth, turns, cosines, answers, repeats = np.array([*map(astuple, tallies)], float).T
    each = np.ones(len(tallies))
    return {
        "Succ": np.array([100 * success, each]),
        "Smooth": np.array([100 * smooth, each]),
        "Turns": np.array([turns * success, success]),
        "Coh": np.array([cosines, answers]),
        "Echo": np.array([100 * repeats, turns]),
    }


def summarise(tallies: Sequence[Tally]) -> dict[str, Estimate | None]:
    """Each measure with its 95% interval, or None if there is nothing to take it over."""
    return {name: _ratio(*counts) for name, counts in ratios(tallies).items()}


def scores(transcript: Transcript, counted: Tally) -> dict[str, object]:
    """One dialogue's own measures, in the table's units."""
    own = {
        name.lower(): float(above[0] / below[0]) if below[0] else None
        for name, (above, below) in ratios([counted]).items()
    }
    opening = next((line.text for line in transcript.turns), "")
    about = {"system": transcript.system, "opening": opening, "target": transcript.target}
    return {**about, **own, "bot_turns": counted.turns}


def _ratio(above: np.ndarray, below: np.ndarray) -> Estimate | None:
    if not below.any():
        return None
    value = float(above.sum() / below.sum())
    if len(above) == 1:  # SciPy refuses to resample one dialogue.
        return Estimate(value, value, value)

    def ratio(tops: np.ndarray, bottoms: np.ndarray, axis: int) -> np.ndarray:
        """A resample can have nothing to divide by, as when it draws no success."""
        top, bottom = tops.sum(axis), bottoms.sum(axis)
        return np.divide(top, bottom, out=np.full_like(top, value), where=bottom > 0)

    low, high = bootstrap(
        (above, below), ratio, paired=True, n_resamples=RESAMPLES, method="percentile", rng=0
    ).confidence_interval
    return Estimate(value, float(low), float(high))
