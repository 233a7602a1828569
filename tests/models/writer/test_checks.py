import pytest

from models.writer.checks import echoes, invents_a_life, is_well_formed, misanswers, repeated_words


def test_five_words_in_a_row_are_an_echo_and_four_are_not():
    assert echoes("Oh, you walk your dog in the park?", ["I WALK your dog, in the rain"])
    assert not echoes("Oh, you walk your dog in the park?", ["walk your dog in town"])


@pytest.mark.parametrize(
    "text", ["I have two dogs.", "My wife loves it.", "Me too!", "I'm a bot, and I love my cat."]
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
    ("message", "reply", "wrong"),
    [
        ("i have a dog. do you?", "I'm a bot, so no.", False),
        ("what do you do for fun?", "I'm a bot, so no.", True),
        ("what do you do for fun?", "I'm a bot, so I can't say.", False),
        ("i have a dog", "I'm a bot, so no pets for me.", True),
    ],
)
def test_the_bot_speaks_of_itself_only_in_answer_to_what_was_asked(message, reply, wrong):
    assert misanswers(reply, message) == wrong


def test_a_word_said_twice_counts_within_a_sentence_alone():
    assert repeated_words("Do you edit your edits?") == 1
    assert repeated_words("A dog! Do you walk your dog?") == 0
