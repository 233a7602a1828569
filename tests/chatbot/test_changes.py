"""What is stored when a chat changes its target, its system or a reply, or its game ends."""

from dataclasses import replace

import pytest

from chatbot.storage.studies import OwnScore
from chatbot.studies.own import finished, score_own
from chatbot.ui.message import answer
from kg.hub import SetupError

GIVEN = OwnScore(2, 1, given=True)


@pytest.fixture
def chat(bot):
    chat = bot.start("volcano", seed=0, system="blurt")
    chat.say("I play the piano")
    yield chat
    bot.store.delete("local", chat.id)


def test_changes_are_kept_with_their_turn_or_not_at_all(bot, chat, monkeypatch):
    def fail(*_):
        raise SetupError("The writer is down.")

    before, turns = chat.conversation, chat.turns()
    with monkeypatch.context() as patch:
        patch.setattr(bot.systems.writer, "write", fail)
        with pytest.raises(SetupError):
            answer(bot, chat, "yes", "tea", "local", "route", writer="gpt2")
        with pytest.raises(SetupError):
            chat.retry(target="tea", system="route")
    with pytest.raises(ValueError, match="changed elsewhere"):
        bot.store.add_turn(chat.id, turns[0], replace(before, target="tea"))
    assert (chat.conversation, chat.turns()) == (before, turns)
    answer(bot, chat, "yes", "tea", "local", "route")
    assert chat.conversation == replace(before, target="tea", since=1, system="route")


def test_a_retry_can_head_for_a_new_target(chat):
    assert chat.retry(target="Owls").reply == "Do you like owl?"
    assert (chat.target, len(chat.leg())) == ("owl", 1)


def test_a_chat_is_credited_to_the_system_that_steered_it(chat):
    chat.say("not really", system="route")
    assert finished(chat).system == chat.transcript().system == "blurt"
    assert not chat.say("I play the piano", target="condor").reached
    chat.say("yes", system="blurt")
    assert finished(chat).system == chat.transcript().system == "mixed"


def test_an_old_chat_that_does_not_say_who_steered_is_credited_to_no_system(bot, chat):
    bot.store.add_turn(chat.id, replace(chat.turns()[0], system=None, retries=1))
    assert finished(chat).system == "unknown"


def test_a_retry_takes_the_discarded_reply_out_of_the_pool_and_nothing_else(bot, chat):
    score_own(bot.studies, chat, GIVEN)
    chat.say("no", target="tea")
    score_own(bot.studies, chat, GIVEN)
    chat.retry()
    assert (chat.own_score, bot.studies.own_score(chat.id, 0)) == (None, GIVEN)
    score_own(bot.studies, chat, GIVEN)
    chat.say("this comes after the end")
    chat.retry()
    assert chat.own_score == GIVEN


def test_a_games_first_ending_is_the_one_that_is_kept(bot):
    won, lost = (bot.start("helicopter", hidden=True) for _ in range(2))
    assert won.guess("is it a helicopter?")
    won.reveal()
    lost.reveal()
    lost.guess("helicopter")
    assert [bot.open(game.id).conversation.guessed for game in (won, lost)] == [True, False]
