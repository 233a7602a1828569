"""English word forms: lemmas, inflections, and whether a line says a concept."""

import re
import unicodedata
from collections.abc import Container
from functools import lru_cache

from lemminflect import getAllInflections, getAllInflectionsOOV, getAllLemmas

CACHE = 20_000  # Bounded, because visitors can type any number of different words.
WORD = re.compile(r"[^\W_]+")
# A particle and the word that it is hyphenated to are one word: "in-laws" are not about laws.
PARTICLES = "(?:in|on|off|out|up|down|over)"
JOINED = re.compile(rf"(?<!-)\b({PARTICLES})-(?=\w)|(?<=\w)-({PARTICLES}s?)\b(?!-)")
PUNCTUATION = ",;:!?'\"()\u201c\u201d\u2018"  # People leave it out of a name, unlike a sign.


def fold(text: str) -> str:
    """The spelling under which a concept is kept: lower case, single spaces, plain apostrophes."""
    plain = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("_", " ")
    return " ".join(plain.lower().split())


def words(text: str) -> list[str]:
    return WORD.findall(fold(text))


def unhyphenated(text: str) -> str:
    return JOINED.sub(r"\1\2", text).replace("-", " ")


@lru_cache(CACHE)
def lemmas(word: str) -> tuple[str, ...]:
    """What the word may be an inflection of, nouns first."""
    found = getAllLemmas(word)
    if not found and word.endswith("s"):  # A plural that the dictionary lacks.
        return (word[:-1], word.removesuffix("es"), re.sub("ies$", "y", word))
    options = (lemma for part in ("NOUN", "VERB", "ADJ") for lemma in found.get(part, ()))
    return tuple(dict.fromkeys(lemma for lemma in options if lemma != word))


@lru_cache(CACHE)
def forms(concept: str, *, noun: bool = False) -> tuple[str, ...]:
    """The concept as given, then its inflections. In a phrase, the last word inflects.

    With `noun`, "park" does not give "parking". A word that can be a noun never gives a verb's
    irregular forms, since "born" says nothing of bears.
    """
    start, space, last = concept.rpartition(" ")
    nouns, verbs = (_flat(getAllInflections(last, upos)) for upos in ("NOUN", "VERB"))
    if not getAllLemmas(last) and last.isalpha():
        nouns = [*_flat(getAllInflectionsOOV(last, "NOUN")), last + "s"]
    if nouns:
        verbs = [] if noun else [form for form in verbs if form.endswith(("s", "ed", "ing"))]
    return tuple(dict.fromkeys([concept, *(start + space + form for form in nouns + verbs)]))


def _flat(table: dict[str, tuple[str, ...]]) -> list[str]:
    return [form for row in table.values() for form in row]


def mentions(text: str, concept: str) -> bool:
    """Whether the text holds the concept as whole words, plain or inflected, in any case."""
    line, concept = f" {' '.join(words(text))} ", fold(concept)
    has_words = any(f" {' '.join(words(form))} " in line for form in forms(concept))
    return has_words and has_signs(fold(text), concept)


def has_signs(text: str, concept: str) -> bool:
    """Whether a folded text has each word that a sign opens or ends, as in "C++" and ".NET"."""
    parts = re.split("[ -]", concept)
    parts = [part.lstrip(PUNCTUATION).rstrip(f".{PUNCTUATION}") for part in parts]
    signed = (p for p in parts if WORD.search(p) and not (p[0].isalnum() and p[-1].isalnum()))
    return all(re.search(f"{re.escape(part)}(?![+#])", text) for part in signed)


def known_spelling(concept: str, known: Container[str], *, plurals: bool = True) -> str | None:
    """The concept as it is known, if it is so without its article or plural, or with hyphens."""
    if concept in known:
        return concept
    start, space, last = (bare := without_article(concept)).rpartition(" ")
    singulars = [start + space + x for x in lemmas(last)] if plurals and last.endswith("s") else []
    spellings = (
        spelling
        for option in (concept, bare, *singulars)
        for spelling in (option, option.replace("-", " "), option.replace(" ", "-"))
    )
    return next((spelling for spelling in spellings if spelling in known), None)


@lru_cache(CACHE)
def is_plural(word: str) -> bool:
    """Whether the dictionary has it as another form of a noun."""
    return any(lemma != word for lemma in getAllLemmas(word, "NOUN").get("NOUN", ()))


def without_article(concept: str) -> str:
    return re.sub("^(an?|the) ", "", concept)


def same_word(first: str, second: str) -> bool:
    """Whether saying one says the other, as with "hike" and "hiking"."""
    return first in forms(second) or second in forms(first)
