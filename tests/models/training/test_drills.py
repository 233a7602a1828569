import random

from kg.offensive import is_offensive
from kg.words import mentions
from models.training.drills import RECITED, drills, prompted_chats
from models.writer.examples import read_questions, read_responses
from models.writer.instructed import OPENING


def test_a_dialogue_is_a_message_a_response_and_a_step_from_the_last_keyword():
    questions, dialogues = read_questions(), list(drills(200, random.Random(0)))[::2]
    exchanges = {(x.message, x.response) for found in read_responses().values() for x in found}
    assert len(dialogues) == 200
    for dialogue in dialogues:
        messages, responses, steps = (dialogue.turns[at::3] for at in range(3))
        assert [step.source for step in steps[1:]] == [step.keyword for step in steps[:-1]]
        assert steps[-1].keyword == dialogue.target
        for message, response, step in zip(messages, responses, steps, strict=True):
            assert (message.text, response.text) in exchanges
            assert response.keyword is None
            assert step.text in questions[step.keyword, step.source]


def test_every_step_holds_its_keyword_and_no_line_is_offensive():
    lines = [x for t in drills(800, random.Random(0)) for x in t.turns if x.speaker == "bot"]
    assert not [x.text for x in lines if x.keyword and not mentions(x.text, x.keyword)]
    assert not [x.text for x in lines if is_offensive(x.text)]


def test_recitals_go_through_the_rare_words_without_a_source():
    lines = [line for t in list(drills(50, random.Random(0)))[1::2] for line in t.turns]
    assert len({line.keyword for line in lines}) == 50 * RECITED
    assert {line.source for line in lines} == {None}


def test_a_count_of_zero_gives_no_drills():
    assert not list(drills(0, random.Random(0)))


def test_prompted_chats_cover_every_act_and_end_in_a_response():
    examples = read_responses()
    acts = {act for act, _ in examples}
    chats = list(prompted_chats(1, random.Random(0)))
    texts = [message["content"] for message in chats[0][len(OPENING) :]]
    last = set(zip(texts[::2], texts[1::2], strict=True))
    assert acts == {
        act
        for (act, _), found in examples.items()
        for x in found
        if (x.message, x.response) in last
    }
    assert {(chat[0]["role"], chat[-1]["role"]) for chat in chats} == {("system", "assistant")}
