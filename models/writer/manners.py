"""What a reply's wording risks, whatever its likelihood: a wrong feeling, or an abrupt question."""

import re

from spacy.lang.en.stop_words import STOP_WORDS

from kg.words import fold, words
from models.writer.checks import sentences

STEM = 4  # Letters that two forms of a word share.
FEELING = re.compile(
    r"^(?:i'm (?:so )?)?sorry (?:about|to)|shame|relief|^oh (?:no|dear)|\bsounds?\b|^enjoy"
    r"|^congratulations|^well done|\bgood (?:news|luck|choice|for)"
)
ECHOED = re.compile(
    r"(?:ah,|enjoy|.*\b(?:about|on|with|congratulations to)) (.+)|(.+) (?:sounds?|is a good) .*"
)
LEAD_IN = re.compile(
    r"[.!] (?:speaking of|talking about|on the subject of|on another note|random question"
    r"|by the way)\b"
)
# A line's last clause, if it is a question. People often leave out the mark.
ASKING = re.compile(
    r"\?\W*$|(?:^|[.,!?] |\b(?:anyway|hey|yo|wait|so|btw|ok) )"
    r"(?:(?:do|did|have|are|can|would|should) (?:you|u|i)|(?:you|u) (?:ever|know)"
    r"|what'?s|(?:what|who|how|where|why) (?:do|does|did|is|are|should))\b[^.!?]*$"
)
# Dodging an echo of "I'm a bot, so I", a small model comes out with "I'm a bot, so you just chat".
ANSWERING = re.compile(
    r"\bi'm (?!(?:so )?sorry|a bot, so (?!no\b|i\b))|tough call|just curious|my mistake|mixed up"
)


def takes_a_feeling(text: str) -> bool:
    """Whether it opens by calling the news good or bad."""
    return bool(FEELING.search(_reaction(text)))


def mishears(text: str, message: str) -> bool:
    """Whether it opens by repeating something that the message does not hold."""
    if not (echo := ECHOED.fullmatch(_reaction(text))):
        return False
    heard = {word.removesuffix("s")[:STEM] for word in words(message)}
    echoed = (word for word in words(echo[1] or echo[2]) if word not in STOP_WORDS)
    return any(word.removesuffix("s")[:STEM] not in heard for word in echoed if len(word) > 1)


def evades(text: str, message: str) -> bool:
    """Whether the message ends with a question that it passes over."""
    return bool(ASKING.search(fold(message))) and not ANSWERING.search(_reaction(text))


def is_abrupt(text: str) -> bool:
    """Whether its question comes with no word on how it got there."""
    return not LEAD_IN.search(fold(text))


def _reaction(text: str) -> str:
    *before, _ = sentences(text)
    return fold(before[0]) if before else ""
