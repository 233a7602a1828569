import pytest

from models.writer.checks import (
    asks_if_a_bot,
    echoes,
    invents_a_life,
    is_well_formed,
    repeated_words,
)
from models.writer.response import VAGUE_RESPONSES


def test_five_words_in_a_row_are_an_echo_and_four_are_not():
    assert echoes("Oh, you walk your dog in the park?", ["I WALK your dog, in the rain"])
    assert not echoes("Oh, you walk your dog in the park?", ["walk your dog in town"])


@pytest.mark.parametrize(
    "text",
    [
        "I have two dogs.",
        "My wife loves it.",
        "Me too!",
        "I have a dog of my own.",
        "I'd rather swim.",
        "I'm a bot, and I love my cat.",
    ],
)
def test_a_life_story_is_caught(text):
    assert invents_a_life(text)


@pytest.mark.parametrize(
    "text", ["I'm a bot, so no pets for me.", "I'm sorry to hear that.", "I hope it goes well."]
)
def test_a_host_may_speak_of_itself_truthfully(text):
    assert not invents_a_life(text)


@pytest.mark.parametrize(
    "text",
    [
        "do you like tea?",
        "Do you like tea",
        "Do you like the the tea?",
        "Is it tea or tea?",
        "Tea?",
    ],
)
def test_broken_lines_are_caught(text):
    assert not is_well_formed(text)
    assert is_well_formed("That sounds nice. Do you like tea?")


@pytest.mark.parametrize(
    ("message", "calls_for_a_yes"),
    [
        ("Are you a bot?", True),
        ("wait. r u really just an AI", True),
        ("Am I talking to a robot? Be honest.", True),
        ("Are you a human?", False),
        ("are you a robot fan?", False),
        ("I bought a robot", False),
    ],
)
def test_asking_if_it_is_a_bot_is_told_from_other_talk_of_bots(message, calls_for_a_yes):
    assert asks_if_a_bot(message) == calls_for_a_yes


def test_no_fixed_response_claims_a_life():
    assert not [x for lines in VAGUE_RESPONSES.values() for x in lines if invents_a_life(x)]


def test_a_word_said_twice_counts_within_a_sentence_alone():
    assert repeated_words("Do you edit your edits?") == 1
    assert repeated_words("A dog! Do you walk your dog?") == 0
