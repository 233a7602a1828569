"""What the bot will not say, aim at or route through: glin-profanity's list and a supplement."""

import re
from collections.abc import Container, Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path

from glin_profanity import Filter

from kg.words import fold, lemmas, words

SUPPLEMENT = Path(__file__).parent / "data" / "offensive.txt"
NAMES = SUPPLEMENT.with_name("innocent.txt")  # Such as "Maine Coon", which holds a listed word.
# Everyday words and phrases that the library's list would catch.
INNOCENT = (
    "bareback,big black,domination,escort,girl on,hard core,hardcore,hoe,how to kill,jelly donut,"
    "scat,skeet,spunk,strap on,taste my,tied up,tight white"
).split(",")


@cache
def _filter() -> Filter:
    return Filter(
        {
            "languages": ["english"],
            "custom_words": _entries(SUPPLEMENT),
            "ignore_words": INNOCENT,
            "detect_leetspeak": True,
        }
    )


@cache
def _names() -> re.Pattern[str]:
    phrases = ("[ '.-]{1,2}".join(map(re.escape, name.split())) for name in _entries(NAMES))
    return re.compile(rf"\b(?:{'|'.join(phrases)})(?:e?s)?\b")


def _entries(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8").splitlines() if line[0] != "#"]


def offensive_among(texts: Iterable[str], innocent: Container[str]) -> set[str]:
    """For very many short texts. Each word is checked once, unless it is known to be `innocent`,
    and a whole text only if it has such a word, or two with which a listed phrase begins.
    """
    openings = {tuple(words(phrase)[:2]) for phrase in _filter().words}
    is_bad = cache(lambda word: word not in innocent and is_offensive(word))
    plain = cache(lambda word: (lemmas(word) or (word,))[0])

    def is_suspect(text: str) -> bool:
        found = words(text)
        pairs = (*pairwise(found), *pairwise(map(plain, found))) if len(found) > 1 else ()
        return any(map(is_bad, text.split())) or not openings.isdisjoint(pairs)

    return {text for text in texts if is_suspect(text) and is_offensive(text)}


def is_offensive(text: str) -> bool:
    """Whole words and their inflections count, so "Scunthorpe" and "cocktail" pass."""
    text = _names().sub("name", fold(text))
    text = re.sub(r"\b\d+\b", "0", text)  # Else "Boeing 717" is read as letters in disguise.
    uninflected = " ".join((lemmas(word) or (word,))[0] for word in words(text))
    return any(_filter().is_profane(version) for version in {text, uninflected})
