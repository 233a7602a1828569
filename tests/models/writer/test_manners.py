import pytest

from models.writer.manners import evades, is_abrupt, mishears, takes_a_feeling

MESSAGE = "my cats broke teh lamp again lol"


@pytest.mark.parametrize(
    ("reaction", "feeling", "misheard"),
    [
        ("Sorry about your lamp.", True, False),
        ("Sorry about the weather.", True, True),
        ("Your cat sounds fun.", True, False),
        ("Dogs sound fun.", True, True),
        ("That sounds annoying.", True, False),
        ("Good luck with the broken lamp!", True, False),
        ("Ah, cats.", False, False),
        ("Ah, kittens.", False, True),
        ("I see.", False, False),
        ("I'm not sure, sorry.", False, False),
    ],
)
def test_a_reaction_is_read_for_its_feeling_and_its_echo(reaction, feeling, misheard):
    reply = f"{reaction} Do you like the sound of rain?"
    assert (takes_a_feeling(reply), mishears(reply, MESSAGE)) == (feeling, misheard)


def test_a_bare_question_has_no_reaction():
    assert not takes_a_feeling("Do you like the sound of rain?")
    assert not mishears("Do you worry about rain?", MESSAGE)


@pytest.mark.parametrize(
    ("message", "asks"),
    [
        ("Cats. Yours?", True),
        ("fries. anyway have you seen any good movies", True),
        ("whats the best way to learn", True),
        ("Do I? No, I never cook.", False),
        ("I know what is good for me", False),
    ],
)
def test_a_closing_question_must_be_answered(message, asks):
    assert evades("Ah, movies. Do you like popcorn?", message) == asks
    assert evades("I'm a bot, so you just chat. Do you like popcorn?", message) == asks
    assert not evades("I'm not sure, sorry. Do you like popcorn?", message)


def test_a_lead_in_or_a_signpost_makes_a_question_less_abrupt():
    assert is_abrupt("I see. Do you like talking about rain?")
    assert not is_abrupt("I see. Speaking of clouds, do you like rain?")
    assert not is_abrupt("Oh no! By the way, do you like rain?")
