import pytest

from models.transcript import Line
from models.writer.free import FreeWriter

MESSAGE = "I take my old dog out every single morning"
GOOD = "Good for you. Does your dog like the park?"


class Scripted:
    """Gives each round's texts, the likeliest first."""

    def __init__(self, *rounds):
        self.rounds = list(rounds)

    def sample(self, *_, **__):
        texts = self.rounds.pop(0) if self.rounds else []
        return {text: -10 - 2 * rank for rank, text in enumerate(texts)}


def write(bot, *rounds, **heard):
    systems, context = bot.systems, bot.steering.context([Line("user", MESSAGE)], "park", **heard)
    writer = FreeWriter(
        Scripted(*rounds), systems.writer.model.prompter, systems.judge, bot.classifier
    )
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


def test_a_likelier_candidate_loses_if_it_names_what_was_refused(bot):
    ball = "Good for you. Does your dog chase a ball in the park?"
    assert write(bot, [ball, GOOD]) == ball
    assert write(bot, [ball, GOOD], avoided=("ball",)) == GOOD


def test_it_samples_again_when_every_candidate_is_faulty(bot):
    assert write(bot, ["I walk my dog in the park too."], [GOOD]) == GOOD


def test_it_never_falls_back_on_something_offensive(bot):
    with pytest.raises(ValueError, match="nothing fit to say"):
        write(bot, ["Does your dog shit in the park?"])
