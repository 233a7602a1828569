"""What the bot will not say, aim at or route through: glin-profanity's list and a supplement."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from glin_profanity import Filter

from kg.words import fold, lemmas, words

AT_ONCE = 32
SUPPLEMENT = Path(__file__).parent / "data" / "offensive.txt"
# Everyday words and phrases that the library's list would catch.
INNOCENT = (
    "bareback,big black,domination,escort,girl on,hard core,hardcore,hoe,how to kill,jelly donut,"
    "scat,skeet,spunk,strap on,taste my,tied up,tight white"
).split(",")


@cache
def _filter() -> Filter:
    supplement = [line for line in SUPPLEMENT.read_text("utf-8").splitlines() if line[0] != "#"]
    return Filter(
        {
            "languages": ["english"],
            "custom_words": supplement,
            "ignore_words": INNOCENT,
            "detect_leetspeak": True,
        }
    )


def offensive_among(texts: Sequence[str]) -> set[str]:
    """Many are checked at once, which is far faster. A part that fails is halved."""
    if len(texts) <= 1:
        return set(filter(is_offensive, texts))
    if len(texts) <= AT_ONCE and not is_offensive(" and ".join(texts)):
        return set()
    return offensive_among(texts[: len(texts) // 2]) | offensive_among(texts[len(texts) // 2 :])


def is_offensive(text: str) -> bool:
    """Whole words and their inflections count, so "Scunthorpe" and "cocktail" pass."""
    uninflected = " ".join((lemmas(word) or (word,))[0] for word in words(text))
    return any(_filter().is_profane(version) for version in {fold(text), uninflected})
