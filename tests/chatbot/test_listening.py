from itertools import pairwise

import pytest

from chatbot.listening import act_of
from kg.words import mentions
from models.writer.step import LEAD_INS

ANSWERS = ["yeah", "not often", "I like cooking", "sure", "sometimes", "no", "my sister does"]


@pytest.mark.parametrize(
    ("message", "act"),
    [
        ("good afternoon!", "greeting"),
        ("wait, am I chatting with a machine?", "identity"),
        ("what's your favourite film?", "personal"),
        ("how deep is the Pacific?", "question"),
        ("I passed my driving test today!", "good-news"),
        ("someone stole my bike this morning", "bad-news"),
        ("I can't stand golf", "refusal"),
        ("I'm really nervous and can't calm down", "upset"),
        ("you're not listening to me at all", "complaint"),
        ("I have to go now, see you", "goodbye"),
        ("I keep bees in my garden", "remark"),
    ],
)
def test_a_turn_says_what_the_message_did(bot, message, act):
    assert bot.start("piano", seed=0).say(message).act == act


@pytest.mark.parametrize(
    "message",
    ["are you a robot?", "r u a bot", "Is this an AI?", "lol ok. are you really a chatbot?"],
)
def test_it_always_says_yes_to_being_a_bot(bot, message):
    chat = bot.start("piano", seed=0)
    replies = [chat.say(message).reply, chat.retry().reply, chat.say(message).reply]
    assert all(reply.startswith("Yes, I'm a") for reply in replies)


def test_it_does_not_say_yes_to_being_a_person(bot):
    reply = bot.start("piano", seed=0).say("are you a real person?").reply
    assert "bot" in reply
    assert not reply.startswith("Yes")


@pytest.mark.parametrize("message", ["I am worried", "you make no sense", "ok bye then"])
def test_worry_a_complaint_or_a_goodbye_gets_no_step(bot, message):
    chat = bot.start("volcano", seed=0)
    chat.say("I made pasta for dinner")
    turn = chat.say(message)
    assert (turn.keyword, turn.route) == (None, [])
    assert "?" not in turn.reply
    assert chat.say("anyway, I bought a bike").keyword


def test_why_gets_the_link_behind_the_last_question(bot):
    chat = bot.start("volcano", seed=0)
    step = chat.say("I just got back from walking my dog")
    turn = chat.say("how is that related?")
    assert turn.keyword is None
    assert bot.graph.caption(bot.graph.link(step.source, step.keyword)) in turn.reply


@pytest.mark.parametrize(
    ("message", "subject", "target"),
    [
        ("please don't talk about coffee", "coffee", "mug"),
        ("no, I hate hiking", "hiking", "mountain"),
        ("I'm terrified of dogs", "dog", "leash"),
        ("I'm allergic to cheese, it makes me ill", "cheese", "pizza"),
    ],
)
def test_a_refused_subject_leaves_the_plan_and_the_replies(bot, message, subject, target):
    chat = bot.start(target, seed=0)
    turns = [chat.say(line) for line in (message, *ANSWERS, *ANSWERS)]
    assert not any(mentions(turn.reply, subject) for turn in turns)
    assert not any(subject in route for turn in turns for route in turn.routes)
    assert turns[-1].reached
    assert subject in bot.open(chat.id).turns()[-1].avoided


def test_only_the_disliked_half_of_a_message_is_ruled_out(bot):
    assert bot.start("piano", seed=0).say("I hate jazz but I love rock").avoided == ["jazz"]
    assert bot.start("piano", seed=0).say("no, id rather go to japan").avoided == []


def test_refusing_without_a_name_rules_out_what_was_asked_about(bot):
    chat = bot.start("volcano", seed=0)
    asked = chat.say("I just got back from walking my dog").keyword
    assert chat.say("can we change the subject").avoided == [asked]


@pytest.mark.parametrize("target", ["coffee", "espresso"])
def test_a_refused_target_is_dropped_until_it_is_chosen_again(bot, target):
    chat = bot.start(target, seed=0)
    turns = [chat.say(line) for line in ("please don't talk about coffee", *ANSWERS[:3])]
    assert not any(turn.keyword or mentions(turn.reply, target) for turn in turns)
    assert turns[-1].offer
    chat.retarget(target)
    assert any(chat.say(line).reached for line in ANSWERS)


def test_it_owns_up_to_what_it_cannot_know(bot):
    reply = bot.start("piano", seed=0).say("will it rain in Leeds tomorrow?").reply
    assert any(sign in reply for sign in ("can't", "don't", " no "))


def test_retry_goes_on_to_new_wordings(bot):
    chat = bot.start("volcano", seed=0)
    replies = [chat.say("I love my dog").reply, *(chat.retry().reply for _ in range(3))]
    assert len(set(replies)) == len(replies)


def test_lead_ins_are_few_and_never_the_same_twice_running(bot):
    used = []
    for seed, target in enumerate(["volcano", "kayak", "tulip", "robot", "violin", "castle"]):
        chat = bot.start(target, seed=seed)
        lines = ("I made soup for lunch", *ANSWERS[seed % 2 :])
        replies = [turn.reply for line in lines if (turn := chat.say(line)).keyword]
        own = [next((x for x in LEAD_INS if x in reply), None) for reply in replies]
        assert not any(a and a == b for a, b in pairwise(own))
        used += own
    assert 0 < sum(map(bool, used)) <= len(used) / 2


def test_after_arriving_it_stays_on_the_target_and_does_not_repeat(bot):
    chat = bot.start("piano", seed=0)
    arrival = chat.say("I have a piano at home")
    after = [chat.say(line).reply for line in ("yes", "the piano was my aunt's", "yes")]
    assert arrival.reached
    assert mentions(after[0], "piano")
    questions = [reply.rpartition(". ")[2] for reply in (arrival.reply, *after) if "?" in reply]
    assert len(set(questions)) == len(questions) > 1


def test_a_doubtful_pause_is_not_acted_on(bot):
    assert act_of(bot.classifier, "I worked late again") not in ("upset", "goodbye")


@pytest.mark.parametrize("message", ["is it a computer?", "can you program?"])
def test_a_question_about_machines_is_not_taken_for_one_about_the_bot(bot, message):
    assert not bot.start("piano", seed=0).say(message).reply.startswith("Yes")


def test_a_target_that_names_a_refused_subject_is_dropped_on_both_sides(bot):
    chat = bot.start("dog sled", seed=0, hidden=True)
    assert chat.say("I hate dogs").offer
    assert not chat.conversation.hidden
    turns = [chat.play() for _ in range(3)]
    assert not any(
        turn.keyword or mentions(f"{turn.message} {turn.reply}", "dog") for turn in turns
    )


@pytest.mark.parametrize(
    ("message", "act"),
    [
        ("Daisies, probably. Why are you asking me that?", "why"),
        ("Not since school. Anyway I must dash, bye!", "goodbye"),
    ],
)
def test_a_last_sentence_speaks_for_the_message(bot, message, act):
    assert act_of(bot.classifier, message) == act


def test_a_word_with_no_fit_question_is_raised_in_fixed_words(bot, monkeypatch):
    monkeypatch.setattr(bot.classifier, "is_harmful", lambda text: "?" in text)
    turn = bot.start("quokka", seed=0).say("I saw a quokka")
    assert turn.reached
    assert 'the subject of "quokka"' in turn.reply


@pytest.mark.parametrize(
    ("word", "act"),
    [("halloumi", "remark"), ("origami", "remark"), ("hiya", "greeting"), ("hello", "greeting")],
)
def test_a_one_word_answer_is_not_greeted(bot, word, act):
    chat = bot.start("volcano", seed=0)
    chat.say("I had a quiet weekend at home")
    assert chat.say(word).act == act
