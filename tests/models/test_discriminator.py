import numpy as np
import pytest

from models.discriminator import overall
from models.transcript import Line

HISTORY = [Line("bot", "How was your day?"), Line("user", "I took my dog for a long walk.")]
GOOD = "That sounds nice. Does your dog like the park?"


@pytest.mark.parametrize(
    "worse",
    [
        "My favourite singer is on tour in June.",
        "That sounds nice. Does your toaster like the tax?",
        HISTORY[-1].text,
    ],
)
def test_a_reply_that_follows_beats_each_kind_of_negative(bot, worse):
    good, bad = overall(bot.systems.judge.weigh(HISTORY, [GOOD, worse])[0])
    assert good > bad


def test_a_score_does_not_depend_on_the_other_replies(bot):
    alone, _ = bot.systems.judge.weigh(HISTORY, [GOOD])
    among, vectors = bot.systems.judge.weigh(HISTORY, ["Oh.", GOOD, GOOD * 3])
    np.testing.assert_allclose(among[1], alone[0], atol=1e-4)
    np.testing.assert_allclose(vectors[1], bot.encoder.encode([GOOD])[0], atol=1e-4)
