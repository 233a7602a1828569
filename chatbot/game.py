"""Whether a guess, in whatever sentence it is put, names the hidden target."""

from collections.abc import Container, Sequence
from itertools import combinations

from spacy.lang.en.stop_words import STOP_WORDS

from kg.words import known_spelling, same_word, words

MAX_GUESS = 100  # Room for a sentence, but not for a list of everything.
ARTICLES = ("a", "an", "the")


def names(guess: str, target: str, known: Container[str]) -> bool:
    """For `dog`, "is it a dog?" does, while "a hot dog" and "not a dog" do not."""
    said, wanted = words(guess), words(target)
    spans = list(combinations(range(len(said) + 1), 2))
    phrases = [(start, end) for start, end in spans if _is_concept(said[start:end], known)]
    return any(
        any(same_word(gap.join(said[start:end]), gap.join(wanted)) for gap in (" ", ""))
        and not any(a <= start and end <= b and b - a > end - start for a, b in phrases)
        and [word for word in said[:start] if word not in ARTICLES][-1:] != ["not"]
        for start, end in spans
    )


def _is_concept(phrase: Sequence[str], known: Container[str]) -> bool:
    has_content = STOP_WORDS.isdisjoint((phrase[0], phrase[-1]))
    return has_content and known_spelling(" ".join(phrase), known) is not None
