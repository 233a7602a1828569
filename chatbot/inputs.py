"""Checks and cleans what a visitor types, before any model sees it."""

import re
import unicodedata
from collections.abc import Container

from kg.edit.changes import EMOJI_JOINER, MAX_NAME
from kg.offensive import is_offensive
from kg.words import fold, known_spelling, without_article, words

MAX_MESSAGE = 1000
MAX_TARGET = 40
MAX_TARGET_WORDS = 4
TARGET = re.compile(r"[^\W_]+(?:['\- ]{1,2}[^\W_]+)*")
UNFIT = (
    "That {} is offensive or harmful, and Segue will not go there. Choose another. If the subject "
    "weighs on you, call 988 in the US or Canada, or find a helpline at findahelpline.com."
)


def clean_message(text: str) -> str:
    message = one_line(text, "message", MAX_MESSAGE)
    letters = [character for character in message if character.isalpha()]
    if sum(map(_is_latin, letters)) < len(letters) / 2:
        raise ValueError("Segue only speaks English. Please write your message in English.")
    return message


def clean_concept(text: str, known: Container[str], role: str = "target") -> str:
    """The concept that a visitor means: "The Volcanoes!" is `volcano`. It need not be known."""
    if isinstance(text, str) and len(text) <= MAX_NAME and _can_be_said(fold(text), known):
        return fold(text)  # A taught name may break the rules for others, as "R&B" does.
    concept = fold(one_line(text, role, MAX_TARGET)).strip(" .,!?\"'\u201c\u201d\u2018")
    if is_offensive(concept):
        raise ValueError(UNFIT.format(role))
    if not (TARGET.fullmatch(concept) and any(map(str.isalpha, concept))):
        raise ValueError(
            f"A {role} is a word or short phrase: letters, digits, hyphens and apostrophes only."
        )
    if not all(_is_latin(character) for character in concept if character.isalpha()):
        raise ValueError(f"Segue only speaks English. Please give the {role} in English.")
    if len(concept.split()) > MAX_TARGET_WORDS:
        raise ValueError(f"A {role} can have at most {MAX_TARGET_WORDS} words.")
    return known_spelling(concept, known) or without_article(concept)


def _can_be_said(concept: str, known: Container[str]) -> bool:
    return concept in known and bool(words(concept))


def one_line(text: str, role: str, limit: int) -> str:
    """Control characters and invisible marks go, and each run of white space becomes one space."""
    if not isinstance(text, str):
        raise ValueError(f"The {role} must be text.")
    if len(text) > limit:
        raise ValueError(f"The {role} is {len(text):,} characters long; the limit is {limit:,}.")
    if is_blank(text):
        raise ValueError(f"The {role} is empty.")
    kept = (c for c in text if c.isspace() or c == EMOJI_JOINER or not _is_invisible(c))
    return " ".join("".join(kept).split())


def is_blank(text: object) -> bool:
    """Whether it is text in which nothing can be seen."""
    return isinstance(text, str) and all(c.isspace() or _is_invisible(c) for c in text)


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cf", "Cs")


def _is_latin(letter: str) -> bool:
    return "LATIN" in unicodedata.name(letter, "")
