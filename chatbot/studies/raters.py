"""How each rater did: their time, their agreement with the others, and their attention checks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from chatbot.studies.ratings import Rating


@dataclass(frozen=True)
class Standing:
    rater: str
    ratings: int = 0
    flags: int = 0
    seconds: float | None = None
    """The median time for a rating."""
    minutes: float | None = None
    """The time for them all."""
    agreement: float | None = None
    """How often another rater, who is not excluded, gave the same answer to the same question."""
    checks: int = 0
    failed: int = 0
    code: str = ""
    """The completion code, once they have been given it."""
    excluded: bool = False


def standings(ratings: Sequence[Rating], known: Sequence[Standing] = ()) -> list[Standing]:
    """`known` has what a study knows of its raters apart from their ratings."""
    given: defaultdict[object, Counter[object]] = defaultdict(Counter)
    work: dict[str, list[Rating]] = {standing.rater: [] for standing in known}
    for rating in ratings:
        work.setdefault(rating.rater, []).append(rating)
        for question, answer in _answers(rating):
            given[question][answer] += not rating.excluded
    roster, found = {standing.rater: standing for standing in known}, []
    for rater, own in work.items():
        same = compared = 0
        for rating in own:
            for question, answer in _answers(rating):
                same += given[question][answer] - (not rating.excluded)
                compared += given[question].total() - (not rating.excluded)
        sheets = {rating.sheet: rating for rating in own}.values()
        times = [rating.seconds for rating in sheets if rating.seconds is not None]
        flags = sum(rating.flagged for rating in sheets)
        standing = roster.get(rater) or Standing(rater, excluded=all(r.excluded for r in own))
        found.append(
            replace(
                standing,
                ratings=len(sheets) - flags,
                flags=flags,
                seconds=round(median(times), 1) if times else None,
                minutes=round(sum(times) / 60, 1) if times else None,
                agreement=round(same / compared, 3) if compared else None,
            )
        )
    return found


def _answers(rating: Rating) -> Iterator[tuple[object, object]]:
    if rating.flagged:
        return
    for name, score in rating.scores.items():
        yield (*rating.sheet[:3], rating.turn, name), score
    if rating.outcome:
        winner = {"win": rating.system, "loss": rating.rival}.get(rating.outcome)
        yield (frozenset(rating.sheet[:2]), rating.dialogue), winner
