import re

import pytest

from kg.words import mentions

CAFE = [
    ("Pup Cup", "free for", "dogs"),
    ("Pup Cup", "contains", "whipped cream"),
    ("Pup Cup", "is a", "treat"),
    ("Harbour Mocha", "contains", "oat milk"),
    ("Harbour Mocha", "contains", "dark chocolate"),
    ("Harbour Mocha", "price", "4 pounds"),
    ("Gull Bun", "price", "2 pounds"),
    ("Gull Bun", "baked by", "Odile"),
    ("Fog Tea", "price", "3 pounds"),
    ("Fog Tea", "baked by", "nobody"),
    ("oat milk", "supplied by", "Glebe Farm"),
]


@pytest.fixture
def cafe(space):
    for triple in CAFE:
        space.add(*triple)
    return space


@pytest.fixture
def ask(bot, cafe):
    return lambda message: bot.start("volcano", seed=0, workspace=cafe).say(message)


def arrive(chat, opener="I just got back from walking my dog"):
    return next(turn for line in (opener, *["yes"] * 7) if (turn := chat.say(line)).reached)


def test_arriving_states_a_fact_that_changes_with_the_graph(bot, cafe):
    turn = arrive(bot.start("Pup Cup", seed=0, workspace=cafe))
    assert "Pup Cup is free for dogs." in turn.reply
    assert [str(fact) for fact in turn.facts] == ["pup cup free for dog"]
    cafe.change(("Pup Cup", "free for", "dog"), "Pup Cup", "poisonous to", "dogs")
    assert "is poisonous to dogs." in arrive(bot.start("Pup Cup", seed=0, workspace=cafe)).reply


@pytest.mark.parametrize(
    ("question", "answers", "hops"),
    [
        ("how much is the Harbour Mocha?", ["4 pounds"], 1),
        ("what goes into a harbour mocha", ["oat milk", "dark chocolate"], 1),
        ("what does Odile bake?", ["Gull Bun"], 1),
        ("who supplies the milk in the Harbour Mocha?", ["Glebe Farm"], 2),
        ("what is a Pup Cup?", ["treat"], 2),
    ],
)
def test_a_question_is_answered_from_the_graph_with_no_step(ask, question, answers, hops):
    turn = ask(question)
    assert all(answer in turn.reply for answer in answers)
    assert turn.keyword is None
    assert len({fact.relation for fact in turn.facts}) <= hops


def test_it_means_the_concept_just_spoken_of(bot, cafe):
    chat = bot.start("Pup Cup", seed=0, workspace=cafe)
    arrive(chat)
    assert "whipped cream" in chat.say("what's in it?").reply
    assert "2 pounds" in chat.say("how much is the Gull Bun?").reply
    assert "Odile" in chat.say("who bakes it?").reply
    assert chat.turns()[-1].facts[0].tail == "odile"


def test_an_edit_changes_the_answer(ask, cafe):
    cafe.change(("Gull Bun", "price", "2 pounds"), "Gull Bun", "price", "90 pence")
    reply = ask("what does a Gull Bun cost?").reply
    assert "90 pence" in reply
    assert "pounds" not in reply


@pytest.mark.parametrize("question", ["how much is the Pup Cup?", "how old is Glebe Farm?"])
def test_it_says_that_it_was_not_told(ask, question):
    turn = ask(question)
    assert "wasn't told" in turn.reply
    assert turn.facts == []


def test_it_never_denies_what_it_was_not_told(ask):
    assert ask("does the Pup Cup contain nuts?").reply.startswith("All I was told is that")


def test_small_talk_about_an_item_is_not_taken_for_a_question(ask):
    turn = ask("I had a Gull Bun yesterday")
    assert "told" not in turn.reply
    assert turn.keyword


def test_a_note_is_given_as_written(bot, cafe, ask):
    note = "Ask for a pup cup at the till. It's on the house!"
    cafe.note("Pup Cup", note)
    assert note in arrive(bot.start("Pup Cup", seed=0, workspace=cafe)).reply
    assert ask("what is a Pup Cup?").reply == note


def test_three_questions_teach_an_owners_wording(ask, cafe):
    message, other = "so how many shells for the Fog Tea", "who bakes the Gull Bun?"
    assert "3 pounds" not in ask(message).reply
    for question in ("how many shells is it?", "Gull Bun, how many shells", "how many shells?"):
        cafe.add_question(question, "price")
    cafe.adapt()
    assert "3 pounds" in ask(message).reply
    assert "Odile" in ask(other).reply


@pytest.mark.parametrize(("word", "kind"), [("kayak", "boat"), ("mitochondrion", "organelle")])
def test_a_sure_built_in_fact_answers_and_the_bot_steps_on(bot, word, kind):
    turn = bot.start("piano", seed=0).say(f"what is a {word}?")
    assert re.match(rf"(An?|The) {word} is (an?|the) [^.]*{kind}", turn.reply)
    assert (turn.facts[0].head, turn.facts[0].tail) == (word, kind)
    assert mentions(turn.reply, turn.keyword)


@pytest.mark.parametrize("question", ["why is the sky blue?", "what is the capital of Peru?"])
def test_a_built_in_fact_does_not_pose_as_the_answer_to_something_else(bot, question):
    turn = bot.start("piano", seed=0).say(question)
    assert turn.facts in ([], [turn.link])


def test_a_note_on_a_refused_subject_is_not_read_out(bot, cafe):
    cafe.note("Gull Bun", "Packed with walnuts.")
    turn = arrive(bot.start("Gull Bun", seed=0, workspace=cafe), "I hate walnuts")
    assert "walnut" not in turn.reply
