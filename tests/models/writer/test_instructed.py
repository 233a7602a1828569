"""With a scripted model. Only the last test needs the real model."""

from dataclasses import replace

import pytest

from chatbot.folders import cache_folder
from chatbot.listening import listen
from kg.words import mentions
from models.transcript import Line
from models.writer.examples import read_responses
from models.writer.instructed import OPENING
from models.writer.local import LocalModel
from models.writer.prompt import Prompter
from models.writer.runtime.adapter import RESPONDER
from models.writer.runtime.loading import open_decoder

GOOD = "That sounds like a fine start to the day."
MESSAGE = "I take my dog out every morning"


class Scripted:
    """Gives its answers in turn, and the last for ever."""

    def __init__(self, *answers):
        self.answers, self.chats, self.heats = answers, [], []

    def __call__(self, messages, heat, rng):
        self.chats.append(messages)
        self.heats.append(heat)
        return self.answers[min(len(self.chats), len(self.answers)) - 1]


def heard(bot, *texts, **changes):
    """The visitor says the last text."""
    lines = [Line("bot" if n % 2 else "user", text) for n, text in enumerate(texts[::-1])][::-1]
    context = listen(bot.classifier, bot.steering, bot.steering.context(lines, "volcano"))
    return replace(context, **changes)


def respond(bot, model, context):
    return bot.systems.writer.responding_with(model).respond(context)


@pytest.mark.parametrize(
    ("message", "act", "shown"),
    [
        (MESSAGE, "remark", "remark"),
        ("my car broke down on the way to work", "bad-news", "bad-news"),
        ("would you ever wear a green hat to a job interview?", "personal", "personal"),
        ("why is the sea salty?", "question", "answer"),
    ],
)
def test_the_model_is_shown_examples_of_the_messages_act(bot, message, act, shown):
    model = Scripted(GOOD)
    assert respond(bot, model, heard(bot, message, act=act)) == GOOD
    *shot, last = (turn["content"] for turn in model.chats[0])
    examples = {
        (exchange.message, exchange.response)
        for (kind, _), found in read_responses().items()
        for exchange in found
        if kind == shown
    }
    assert last == message
    assert tuple(shot) in examples


def test_the_example_is_the_likest(bot):
    respond(bot, model := Scripted(GOOD), heard(bot, "why is the sky so blue?", act="question"))
    assert model.chats[0][-3]["content"] == "why is the sky blue"


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_the_roles_alternate_however_the_chat_began(bot, count):
    respond(bot, model := Scripted(GOOD), heard(bot, *[MESSAGE] * count))
    roles = [turn["role"] for turn in (*OPENING, *model.chats[0])]
    assert roles == ["system", *["user", "assistant"] * (len(roles) // 2 - 1), "user"]


@pytest.mark.parametrize(
    "message",
    [
        "what will the weather be like tomorrow?",
        "what's in the news today?",
        "what time does the pharmacy close?",
        "please don't talk about coffee",
        "ok bye then",
        "hello",
    ],
)
def test_what_a_model_would_make_up_spoil_or_only_repeat_never_reaches_it(bot, message):
    model, context = Scripted(GOOD), heard(bot, message)
    assert respond(bot, model, context) == bot.systems.writer.respond(context)
    assert model.chats == []


@pytest.mark.parametrize("message", ["are you a bot?", "I like dogs. Wait, r u a robot"])
def test_are_you_a_bot_gets_a_yes_whatever_the_model_would_say(bot, message):
    model = Scripted("No, just a person like you.")
    assert respond(bot, model, heard(bot, message)).startswith("Yes, I'm a")
    assert model.chats == []


@pytest.mark.parametrize(
    "unfit",
    [
        "",
        "I walk my own dog every day too.",
        "My wife loves dogs.",
        "Do you like cats?",
        "What breed is it.",
        "That sounds like a",
        "Dogs are shit.",
        "Well done on killing yourself!",
        "A volcano is a fine place for that.",
        "That beats a cup of coffee.",
    ],
)
def test_an_unfit_answer_is_asked_for_again_and_then_an_example_is_used(bot, unfit):
    context = heard(bot, MESSAGE, avoided=("coffee",))
    assert respond(bot, Scripted(unfit, GOOD), context) == GOOD
    assert respond(bot, model := Scripted(unfit), context) == bot.systems.writer.respond(context)
    assert model.heats[0] == 0 < model.heats[1]


def test_a_retry_samples_and_does_not_say_the_same(bot):
    context = heard(bot, MESSAGE, unwanted=[f"{GOOD} Do you like the park?"], retries=1)
    assert GOOD not in respond(bot, model := Scripted(GOOD), context)
    assert min(model.heats) > 0


def test_words_are_shown_as_they_come_and_only_once_they_are_checked(bot):
    shown = []
    respond(
        bot, Scripted("Dogs love shit like that.", GOOD), heard(bot, MESSAGE, show=shown.append)
    )
    words = GOOD.split()
    assert shown == ["Dogs", "Dogs love", *(" ".join(words[:n]) for n in range(1, len(words) + 1))]


@pytest.mark.parametrize("message", ["I'm so worried about tomorrow", "my uncle has diabetes"])
def test_after_a_delicate_message_the_sentence_is_held_until_it_is_whole(bot, message):
    shown = []
    respond(bot, Scripted(GOOD), heard(bot, message, show=shown.append))
    assert shown == [GOOD]


def test_the_real_model_answers_and_gpt2_steps(bot, graph, large):
    model = LocalModel(open_decoder(RESPONDER, cache_folder()), Prompter(graph.kind, large))
    context = heard(bot, "what is the capital of Australia?")
    reply = bot.systems.writer.responding_with(model).write(context, Line("bot", "", None, "city"))
    response, _, step = reply.partition(". ")
    assert "Canberra" in response
    assert mentions(step, "city")
