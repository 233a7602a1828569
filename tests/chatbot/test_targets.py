import pytest

from chatbot.turn import Phase


def test_a_lesson_takes_its_targets_in_order_and_survives_reopening(bot):
    chat = bot.start(["Volcanoes", "piano", "volcano", "dog"], ordered=True, system="blurt")
    assert chat.targets == ["volcano", "piano", "dog"]
    turns = [bot.open(chat.id).say("I walked my dog") for _ in range(4)]
    assert [turn.target for turn in turns] == ["volcano", "piano", "dog", "dog"]
    assert [turn.offer for turn in turns[:2]] == ["piano", "dog"]
    assert [turn.phase for turn in turns] == [*[Phase.ARRIVED] * 3, Phase.CHATTING]


def test_a_retry_neither_skips_a_target_nor_goes_back(bot):
    chat = bot.start(["volcano", "piano", "dog"], ordered=True, system="blurt")
    chat.say("hello")
    assert chat.retry().target == "volcano"
    chat.say("yes")
    assert chat.retry().target == "piano"
    assert chat.targets == ["piano", "dog"]


@pytest.mark.parametrize(
    ("message", "nearest"),
    [
        ("I play the guitar", "piano"),
        ("I climbed a mountain", "volcano"),
        ("I ate a pizza", "pizza"),
    ],
)
def test_a_menu_heads_for_the_nearest(bot, message, nearest):
    chat = bot.start(["telescope", "pizza", "volcano", "piano"], seed=0)
    turn = chat.say(message)
    assert turn.target == turn.route[-1] == chat.target == nearest


def test_a_menu_is_steered_through_to_its_end(bot):
    chat, arrived = bot.start(["volcano", "piano"], seed=0), []
    for message in ["I play the guitar", *["yes"] * 15]:
        if (turn := chat.say(message)).phase == Phase.ARRIVED:
            arrived.append(turn.target)
        if len(arrived) == 2:
            break
    assert arrived == ["piano", "volcano"]


def test_a_word_picked_from_the_list_comes_first_and_another_replaces_the_list(bot):
    chat = bot.start(["piano", "volcano", "pizza"], system="blurt")
    chat.retarget("volcano")
    assert chat.say("I play the piano").target == "volcano"
    chat.retarget("pizza")
    assert chat.targets == ["pizza", "piano"]
    chat.retarget("owl")
    assert chat.targets == ["owl"]
    assert chat.say("hi", target=["cat", "dog"], ordered=True).offer == "dog"


def test_a_target_that_is_refused_or_avoided_on_the_way_is_passed_over(bot, space):
    chat = bot.start(["dog", "wine", "piano"], ordered=True, workspace=space)
    space.avoid("alcohol")
    assert chat.say("I hate dogs").target == "piano"


def test_the_offer_is_one_of_the_owners_items(bot, space):
    space.add("Zorblat", "IsA", "coffee")
    space.add("Quiffle", "Costs", "$4")
    chat = bot.start("zorblat", system="blurt", workspace=space)
    assert chat.say("hello").offer == "quiffle"
    assert chat.say("hello", target="quiffle").offer not in ("zorblat", "quiffle", "$4", None)


@pytest.mark.parametrize(
    ("targets", "cause"),
    [
        ([], "1 to 50 targets, not 0"),
        (["cat"] * 51, "1 to 50 targets, not 51"),
        (["cat", "<b>"], "Target 2 of 2: .*letters, digits"),
        (["cat", ["dog"]], "must be text"),
        (None, "must be text"),
    ],
)
def test_a_bad_list_is_refused(bot, targets, cause):
    with pytest.raises(ValueError, match=cause):
        bot.start(targets)


def test_the_command_line_takes_several(segue):
    result = segue("chat", "volcano", "piano", "--ordered", "--system", "blurt", input="hi\nyes\n")
    assert result.stdout == "Do you like volcano?\nDo you like piano?\n"
    assert "[reached volcano; still to come: piano]" in result.stderr
