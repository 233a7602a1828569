import pytest

from kg.offensive import is_offensive
from kg.words import mentions


@pytest.mark.parametrize(
    ("text", "concept"),
    [
        ("I like Volcanoes!", "volcano"),
        ("two mice", "mouse"),
        ("she sang it", "sing"),
        ("my dog's bed", "dog"),
        ("Ice-creams, please", "ice cream"),
        ("three zorblats", "zorblat"),
        ("a CAFÉ nearby", "café"),
        ("Do you like C++?", "c++"),
    ],
)
def test_a_concept_is_mentioned_in_any_case_or_inflection(text, concept):
    assert mentions(text, concept)


@pytest.mark.parametrize(
    ("text", "concept"),
    [
        ("a catalog", "cat"),
        ("my party", "art"),
        ("I was born here", "bear"),
        ("ice and cream", "ice cream"),
        ("Do you like C#?", "c++"),
        ("a fishing net.", ".net"),
    ],
)
def test_part_of_a_word_is_no_mention(text, concept):
    assert not mentions(text, concept)


@pytest.mark.parametrize("text", ["FUCK", "you sh1t", "chinks", "those retards", "whores", "raped"])
def test_slurs_and_obscenities_are_caught_inflected_or_disguised(text):
    assert is_offensive(text)


@pytest.mark.parametrize(
    "text",
    [
        "Scunthorpe",
        "cocktail",
        "grapes",
        "a big black dog",
        "gay",
        "assassin",
        "spices",
        "therapist",
    ],
)
def test_innocent_words_pass(text):
    assert not is_offensive(text)
