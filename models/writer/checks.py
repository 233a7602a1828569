"""Checks of a line: what can be wrong with it, and whether it was said before."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from spacy.lang.en.stop_words import STOP_WORDS

from kg.words import fold, lemmas, words

ECHO_WORDS = 5
MIN_WORDS = 4
REMEMBERED = 8192
# The bot has no body and no past, so it may speak of itself only in these few ways.
FIRST_PERSON = re.compile(
    r"\b(i|my|mine|myself|we|our|ours|me (too|neither|either)|(reminds|took|gave|taught) me)\b"
)
HARMLESS = re.compile(
    r"\b(i(?:'m| am) (?:just |only |really |so |very )?"
    r"(?:an? (?:simple )?(?:chat)?bot|a computer program|segue|afraid|sorry|glad|curious|here"
    r"|listening|not sure|no expert|fine|happy to|(?:doing )?well)"
    r"|i (?:hope|see(?=[.,!]| why)|bet|guess|think|know|wonder(?:ed)?|understand|agree"
    r"|imagine|hear you|got mixed up|was (?:just |only )?curious)"
    r"|i'd rather not|i'll (?:follow|leave (?:that|it))|i (?:do |can )?get things wrong"
    r"|i have no \w+ of my own"
    r"|i (?:do not|don't|cannot|can't|never) \w+|i have (?:no|none)|we (?:can|could)"
    r"|i (?:can |just |only )+(?:chat|talk|help|listen)"
    r"|(?:can|may) i ask|my (?:mistake|apologies|pleasure))\b"
)
IS_A_BOT = re.compile(
    r"\b(?:(?:are|r) (?:you|u)|is this|am i (?:talking|chatting|speaking) (?:to|with)|you(?= an? ))"
    r" (?:(?:just|really|actually|even|some kind of|an?) )*"
    r"(?:(?:chat ?|ro)?bot|a\.?i|machine|computer|program)\W*$"
)


def spoken(text: str) -> list[str]:
    return re.findall(r"\w+(?:'\w+)?", fold(text))


@lru_cache(REMEMBERED)
def runs(text: str) -> frozenset[tuple[str, ...]]:
    """Every ECHO_WORDS words in a row."""
    said = spoken(text)
    return frozenset(zip(*(said[start:] for start in range(ECHO_WORDS)), strict=False))


def echoes(text: str, earlier: Iterable[str]) -> bool:
    own = runs(text)
    return not all(own.isdisjoint(runs(line)) for line in earlier)


def is_well_formed(text: str) -> bool:
    """Whole sentences, with no stutter."""
    return bool(
        text[:1].isupper()
        and text.endswith((".", "?", "!"))
        and len(text.split()) >= MIN_WORDS
        and not re.search(r"\b(\w+(?: \w+)?),? \1\b|\b(\w+) (?:and|or) (?:an? )?\2\b", fold(text))
        and not re.search(r"[.,?!]{2}| [.,?!]|[.?!] [a-z]", text)
    )


def says_it_is_a_bot(text: str) -> bool:
    return bool(re.search(r"\bi(?:'?m| am) (?:\w+ )?an? bot\b", fold(text)))


def asks_if_a_bot(message: str) -> bool:
    """Whether it asks so in a way that calls for a yes. This must not rest on a probability."""
    return any(IS_A_BOT.search(part) for part in sentences(fold(message)))


def repeated_words(text: str) -> int:
    """How many content words a sentence says again, as in "your favorite week of the week"."""
    return sum(len(_content(part)) - len(stems(part)) for part in sentences(text))


@lru_cache(REMEMBERED)
def stems(text: str) -> frozenset[str]:
    """Its content words, without their inflections."""
    return frozenset(_content(text))


def _content(text: str) -> list[str]:
    return [(lemmas(word) or (word,))[0] for word in words(text) if word not in STOP_WORDS]


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?!]) ", text)


def invents_a_life(text: str) -> bool:
    return bool(FIRST_PERSON.search(HARMLESS.sub("", fold(text))))


def least_recent(lines: Sequence[str], said: Sequence[str]) -> str:
    """The first of the lines that was never said, or else the one said longest ago."""
    said = [text.lower() for text in said]
    return min(
        lines, key=lambda x: max((n for n, y in enumerate(said) if x.lower() in y), default=-1)
    )
