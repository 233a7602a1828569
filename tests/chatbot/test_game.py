import pytest

from chatbot.game import names

KNOWN = {"dog", "hot dog", "dog food", "helicopter", "ice cream", "ice", "t-shirt", "the sun"}


@pytest.mark.parametrize(
    ("guess", "target"),
    [
        ("is it a helicopter?", "helicopter"),
        ("Hmm, I think you're steering me to HELICOPTERS!!", "helicopter"),
        ('my guess: "dog" 🐶', "dog"),
        ("isn't it a dog", "dog"),
        ("not a hot dog, a dog", "dog"),
        ("is it hot dogs", "hot dog"),
        ("ice-cream, maybe?", "ice cream"),
        ("icecream", "ice cream"),
        ("a t shirt", "t-shirt"),
        ("is it the sun", "sun"),
        ("could it be a noodle", "noodles"),
    ],
)
def test_a_right_guess_is_right_however_it_is_put(guess, target):
    assert names(guess, target, KNOWN)


@pytest.mark.parametrize("guess", ["is it a hot dog?", "dog food", "bulldog", "not a dog", "?"])
def test_a_guess_at_something_else_is_wrong(guess):
    assert not names(guess, "dog", KNOWN)
