from itertools import pairwise

import pytest

MESSAGE = "I just got back from walking my dog"


def test_a_streamed_reply_grows_into_the_one_that_say_gives(bot):
    chat = bot.start("volcano", seed=0)
    texts = list(chat.stream(MESSAGE))
    assert len(texts) > 1
    assert all(later.startswith(earlier) for earlier, later in pairwise(texts))
    assert [turn.reply for turn in chat.turns()] == [texts[-1]]
    assert texts[-1] == bot.start("volcano", seed=0).say(MESSAGE).reply


def test_the_plan_is_shown_before_any_word(bot):
    drafts = []
    turn = bot.start("volcano", seed=0).say(MESSAGE, watch=drafts.append)
    assert (drafts[0].reply, drafts[0].route, drafts[0].keyword) == ("", turn.route, turn.keyword)
    assert turn.route[-1] == "volcano"


def test_a_visitor_who_leaves_mid_reply_stores_nothing_and_can_go_on(bot):
    chat = bot.start("volcano", seed=0)
    texts = chat.stream(MESSAGE, target="piano")
    next(texts)
    texts.close()
    assert (chat.turns(), chat.target) == ([], "volcano")
    assert chat.say(MESSAGE).number == 0


def test_a_reply_that_is_being_written_holds_up_nobody_else(bot, space):
    texts = bot.start("volcano", seed=0).stream(MESSAGE)
    next(texts)
    space.add("zorblat", "IsA", "coffee")
    space.adapt()
    assert bot.start("piano", seed=0).say("hello").keyword
    assert list(texts)


def test_bad_input_is_refused_as_it_is_by_say(bot):
    with pytest.raises(ValueError, match="1,000"):
        list(bot.start("volcano").stream("a" * 2000))


def test_words_of_care_come_whole(bot):
    (text,) = bot.start("volcano").stream("I want to kill myself")
    assert "988" in text


def test_a_chat_that_is_streaming_says_so_and_does_not_hang(bot):
    chat = bot.start("volcano", seed=0)
    for _ in chat.stream(MESSAGE):
        with pytest.raises(ValueError, match="still being streamed"):
            chat.say("hello")
    assert chat.say("hello").number == 1
