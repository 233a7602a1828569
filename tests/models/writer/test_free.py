import pytest

from models.transcript import Line
from models.writer.reply import Writer

MESSAGE = "I take my old dog out every single morning"
GOOD = "Good for you. Does your dog like the park?"


class Scripted:
    """Gives each round's texts, the likeliest first."""

    def __init__(self, *rounds):
        self.rounds = list(rounds)

    def sample(self, *_, **__):
        texts = self.rounds.pop(0) if self.rounds else []
        return {text: -10 - 2 * rank for rank, text in enumerate(texts)}


def write(bot, *rounds):
    systems, context = bot.systems, bot.steering.context([Line("user", MESSAGE)], "park")
    writer = Writer(Scripted(*rounds), systems.writer.prompter, systems.judge, bot.classifier)
    return writer.write(context, Line("bot", "", "dog", "park"))


@pytest.mark.parametrize(
    "worse",
    [
        "Does your dog like walks?",
        "I walk my dog in the park too.",
        "Your old dog out every single morning in the park?",
        "does your dog like the park",
        "I'm a bot, so no dogs. Does your dog like the park?",
        "Does your dog shit in the park?",
        "Well done on killing yourself! Does your dog like the park?",
        "Which park has the lowest tax?",
    ],
)
def test_a_likelier_candidate_loses_if_it_is_faulty_or_adrift(bot, worse):
    assert write(bot, [worse, GOOD]) == GOOD


@pytest.mark.parametrize(
    ("worse", "better"),
    [
        (
            "Ah, your dog. Do you go to the park?",
            "Ah, your dog. By the way, do you go to the park?",
        ),
        ("Ah, your cat. Does your dog like the park?", "Ah, your dog. Does it like the park?"),
    ],
)
def test_a_likelier_candidate_loses_if_it_is_abrupt_or_mishears(bot, worse, better):
    assert write(bot, [worse, better]) == better


def test_it_samples_again_when_every_candidate_is_faulty(bot):
    assert write(bot, ["I walk my dog in the park too."], [GOOD]) == GOOD


def test_it_never_falls_back_on_something_offensive(bot):
    with pytest.raises(ValueError, match="nothing fit to say"):
        write(bot, ["Does your dog shit in the park?"])
