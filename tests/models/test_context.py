import pytest

from models.transcript import Line

ASKED = [Line("user", "I am so sleepy"), Line("bot", "Do you drink coffee?", "sleep", "coffee")]


@pytest.mark.parametrize(
    "message",
    [
        "I do, two cups. Anyway, my car would not start today",
        "just tea. btw my car broke down",
        "Espresso, mostly. Oh, and I bought a car!",
        "two cups of tea. ugh my car is making a noise",
    ],
)
def test_a_change_of_subject_is_followed(bot, message):
    sources = bot.steering.context([*ASKED, Line("user", message)], "towel", 1).sources
    assert min(sources, key=sources.get) == "car"
    assert sources.keys().isdisjoint({"coffee", "cup", "tea", "espresso"})


def test_what_the_bot_has_just_asked_about_is_not_asked_again(bot):
    asked = Line("bot", "Do you sing in the shower?", "soap", "shower")
    context = bot.steering.context([asked, Line("user", "yes")], "choir", 1)
    assert "singing" not in [route.concepts[1] for route in bot.steering.plan(context, 8).routes]


@pytest.mark.parametrize("message", ["I prefer tea anyway", "tea. anyway, yeah", "I also like tea"])
def test_a_marker_that_brings_no_new_subject_changes_nothing(bot, message):
    sources = bot.steering.context([*ASKED, Line("user", message)], "towel", 1).sources
    assert {"tea", "coffee"} <= sources.keys()


@pytest.mark.parametrize(
    ("message", "topic"),
    [("went bouldering for the first time", "climbing"), ("meh", None)],
)
def test_a_message_that_names_no_concept_is_picked_up_by_its_gist(bot, message, topic):
    sources = bot.steering.context([Line("user", message)], "towel").sources
    assert topic in sources if topic else not sources


def test_a_word_is_not_taken_for_a_form_of_a_rarer_one(bot):
    assert bot.steering.finder.spot("he walks to pay the rent") == ["walk", "pay", "rent"]
    assert bot.steering.finder.spot("tired, and I painted a tire") == ["tired", "paint", "tire"]
