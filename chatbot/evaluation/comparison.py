"""Paired differences between two systems' dialogues from the same openings to the same targets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np
from scipy.stats import binomtest, bootstrap, permutation_test

from chatbot.evaluation.measures import DIGITS, RESAMPLES, Tally, ratios
from chatbot.studies.blinding import alike
from kg.words import fold
from models.transcript import Transcript, by_system, protocol_of, read_transcripts

HEADERS = ("Measure", "A", "B", "A - B", "p")
SHARES = ("Succ", "Smooth")  # Yes or no for each dialogue, so their test can be exact.
PERMUTATIONS = 9999
BATCH = 200  # Resamples held in memory at once.
NOISE = 1e-6  # Added to a standard error, so that rounding alone is never a difference.


@dataclass(frozen=True)
class Difference:
    """The first system's figure less the second's. None where either has none."""

    difference: float | None = None
    interval: tuple[float, float] | None = None
    p: float | None = None


def read_scored(path: Path) -> dict[str, list[Transcript]]:
    """The dialogues of each system in a file."""
    systems = by_system(read_transcripts(path), path.stem)
    if not any(x.speaker == "bot" for own in systems.values() for t in own for x in t.turns):
        raise ValueError(
            f'There is nothing to score in {path.name}: no turn has the speaker "bot".'
        )
    return systems


def read_rivals(paths: Sequence[Path]) -> list[list[Transcript]]:
    """Two systems' dialogues: from a file each, or from one file that holds both."""
    rivals: list[list[Transcript]] = []
    for path in paths:
        systems = read_scored(path)
        if len(systems) * len(paths) != 2:
            raise ValueError(
                f"{path.name} holds the dialogues of {', '.join(systems)}. Compare two files of "
                "one system each, or one file of two systems."
            )
        rivals += systems.values()
    return rivals


def pairs_of(
    first: Sequence[Transcript], second: Sequence[Transcript]
) -> list[tuple[Transcript, Transcript]]:
    """By opening and target, wherever they are in the files. Repeats are paired in order."""
    waiting = defaultdict(list)
    for transcript in reversed(second):
        waiting[_scene(transcript)].append(transcript)
    pairs = [(one, others.pop()) for one in first if (others := waiting[_scene(one)])]
    if len(pairs) < 2:
        raise ValueError(
            f"A comparison needs two or more pairs with the same opening and target, and there "
            f"{'is 1' if pairs else 'are none'}. Play both systems with the same --split, "
            "--targets and --context."
        )
    played = [protocol_of(side) for side in zip(*pairs, strict=True)]
    if {*played} == {"self-play", "visitor"}:
        alone, visited = "AB" if played[0] == "self-play" else "BA"
        raise ValueError(
            f"{alone} is self-play, with bot turns in a row, and {visited} has a user's turn "
            "between them, so their figures measure different tasks. Play both with the same "
            f'--protocol. If {visited} is self-play too, give both its sides the speaker "bot".'
        )
    return pairs


def _scene(transcript: Transcript) -> tuple[str, ...]:
    """The target, and what was given before the bot spoke, however it was tokenised."""
    context = [*takewhile(lambda line: line.speaker == "context", transcript.turns)]
    opening = context or [line for line in transcript.turns[:1] if line.speaker == "user"]
    return fold(transcript.target), *(alike(line.text).replace(" ", "") for line in opening)


def compare(first: Sequence[Tally], second: Sequence[Tally]) -> dict[str, Difference]:
    """The interval is a 95% bootstrap over pairs. The p-value is two-sided.

    It comes from swapping the two systems within pairs: exactly for a share, which is McNemar's
    test, and from a sample of the swaps for the rest.
    """
    theirs = ratios(second)
    return {
        name: _difference(np.hstack([own, theirs[name]]), is_share=name in SHARES)
        for name, own in ratios(first).items()
    }


def _difference(counts: np.ndarray, *, is_share: bool) -> Difference:
    """`counts` is (2, 2 * pairs): what is divided and what by, for one system and the other."""
    above, below = counts
    ours, theirs = np.arange(len(above)).reshape(2, -1)
    if not (below[ours].any() and below[theirs].any()):
        return Difference()
    seen = float(above[ours].sum() / below[ours].sum() - above[theirs].sum() / below[theirs].sum())

    def gap(left: np.ndarray, right: np.ndarray, axis: int) -> np.ndarray:
        """A resample with nothing to divide by, as with no success, counts as what was seen."""
        with np.errstate(invalid="ignore"):
            a, b = (above[x].sum(axis) / below[x].sum(axis) for x in (left, right))
        return np.nan_to_num(a - b, nan=seen)

    both = ours, theirs
    low, high = bootstrap(
        both, gap, paired=True, n_resamples=RESAMPLES, method="percentile", batch=BATCH, rng=0
    ).confidence_interval
    if is_share:
        wins, losses = (int((above[a] > above[b]).sum()) for a, b in (both, both[::-1]))
        p = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    else:
        p = _ratio_p(above, below)
    return Difference(seen, (float(low), float(high)), float(p))


def _ratio_p(above: np.ndarray, below: np.ndarray) -> float:
    """The larger p-value of two studentised permutation tests.

    A swap evens out what the systems divide by, as 14 successes and 100 become 57 each. So the
    swapped gaps vary less than the real one does, unless each is divided by its standard error.
    One test takes that from the pairs, which errs where events are rare, as echoes are. The other
    takes it from the counts alone, which errs where one system varies more than the other.
    """
    residuals = above - below * above.sum() / below.sum()  # As if the systems did not differ.

    def size(left: np.ndarray, right: np.ndarray, axis: int, *, by_pairs: bool) -> np.ndarray:
        """Rounded, so that sums in another order tie. With nothing to divide by, it is extreme."""
        ours, theirs = left.astype(int), right.astype(int)
        with np.errstate(invalid="ignore", divide="ignore"):
            a, b = (1 / below[x].sum(axis, keepdims=True) for x in (ours, theirs))
            parts = a * residuals[ours] - b * residuals[theirs]
            error = np.sqrt((parts**2 if by_pairs else a + b).sum(axis)) + NOISE
            return np.nan_to_num((np.abs(parts.sum(axis)) / error).round(9), nan=np.inf)

    tests = (
        permutation_test(
            tuple(np.arange(len(above)).reshape(2, -1)),
            partial(size, by_pairs=by_pairs),
            permutation_type="samples",
            n_resamples=PERMUTATIONS,
            alternative="greater",
            batch=BATCH,
            rng=0,
        )
        for by_pairs in (True, False)
    )
    return max(float(test.pvalue) for test in tests)


def table(
    first: Sequence[Tally], second: Sequence[Tally], differences: dict[str, Difference]
) -> Iterator[list[str]]:
    sides = ratios(first), ratios(second)
    for name, found in differences.items():
        form = f".{DIGITS[name]}f"
        sums = (side[name].sum(axis=1) for side in sides)
        row = [name, *(format(above / below, form) if below else "none" for above, below in sums)]
        if found.interval is None or found.p is None:
            yield [*row, "none", "none"]
            continue
        gap, low, high = (format(x, f"+{form}") for x in (found.difference, *found.interval))
        yield [*row, f"{gap} ({low} to {high})", f"{found.p:.2g}"]
