"""Finds taught names in a message. They may be of any length, and hold small words and signs."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from kg.words import has_signs, lemmas, unhyphenated, without_article

# "John's" is one word, and is as good as "Johns".
WORD = re.compile(r"[^\W_]+(?:'s\b)?")


@dataclass(frozen=True)
class Found:
    """A concept, and the characters of the text that name it."""

    concept: str
    start: int
    end: int


class Names:
    def __init__(self, concepts: Iterable[str]) -> None:
        self._by_words: dict[tuple[str, ...], list[str]] = {}
        for concept in concepts:
            key = _key(unhyphenated(concept))
            self._by_words.setdefault(key, []).append(concept)
            if len(key) > 2 and without_article(concept) != concept:  # "my Legend of Zelda"
                self._by_words.setdefault(key[1:], []).append(concept)
        self._lengths = {len(key) for key in self._by_words if key}

    def find(self, text: str, known: Container[str]) -> Iterator[Found]:
        """In a folded, unhyphenated text. A word that is `known` is no plural of a name."""
        places, said = list(WORD.finditer(text)), _key(text)
        for length in self._lengths:
            for at in range(len(said) - length + 1):
                *first, last = run = said[at : at + length]
                start, end = places[at].start(), places[at + length - 1].end()
                is_inflected = last.endswith("s") and text[start:end] not in known
                endings = (last[:-1], *lemmas(last)) if is_inflected else ()
                for key in (run, *((*first, ending) for ending in endings)):
                    if found := self._best(key, text, start, end, known):
                        yield found
                        break

    def _best(
        self, key: tuple[str, ...], text: str, start: int, end: int, known: Container[str]
    ) -> Found | None:
        """Of names with the same words, such as "C", "C#" and "C++", the one that is written."""
        fits = []
        for concept in self._by_words.get(key, ()):
            name = unhyphenated(concept)
            margin = len(name) - len(re.sub(r"^\W+|\W+$", "", name))
            around = text[max(0, start - margin) : end + margin + 1]
            # "Yahoo!" is also heard without its mark, unless that makes it another concept.
            if has_signs(around, name) and (name in around or text[start:end] not in known):
                fits.append((name in around, len(name), concept))
        return Found(max(fits)[-1], start, end) if fits else None


def _key(text: str) -> tuple[str, ...]:
    return tuple(word.replace("'", "") for word in WORD.findall(text))
