"""Responses from an instruction-tuned model, local or on a server, shown a few like examples."""

import logging
import re
from collections.abc import Callable, Generator, Iterable, Sequence

import numpy as np

from kg.offensive import is_offensive
from models.context import Context
from models.server import CutOffError, Server
from models.writer.checks import invents_a_life, sentences
from models.writer.prompt import inert, tidy
from models.writer.response import Responses

Message = dict[str, str]
Complete = Callable[[Sequence[Message], float, np.random.Generator], Iterable[str]]
"""A model's answer, in pieces, to a chat that follows OPENING, at a temperature."""

INSTRUCTION = (
    "You are Segue, a friendly chatbot with no body or life. Respond to the last message in one "
    "short, plain sentence. Answer any question, but never ask one."
)
SHOTS = (
    *("what do you drink in the morning", "I'm a bot, so I get by without any coffee."),
    *("which planet is the biggest?", "Jupiter is the biggest planet by far."),
    *("my train was an hour late again", "Waiting that long is a rotten start to the day."),
    *("no, never been skiing", "Plenty of people are happier off the slopes."),
    *("we just adopted a greyhound", "Greyhounds are famously gentle, and champion nappers too."),
    *("i teach chemistry. it's tiring lol", "Keeping a class safe around burners takes stamina."),
)
LINES = 3
LINE_LENGTH = 300  # Of a longer line, the model sees the end.
TEMPERATURES = (0.0, 0.7)  # For each try. A retry starts from the last.
# These get the examples' own words: a model would be tempted to pass as a person, name what
# was refused, or make up an excuse.
BY_EXAMPLE = ("identity", "refusal", "complaint", "goodbye")
ROUTINE = ("greeting", "personal")  # So do these, where an example is
KNOWN = 0.95  # this like the message: the model would take seconds to say the same.
LOOKUP = 0.52  # From this score, a question needs today's facts, which a model would make up.
QUESTION = re.compile(  # The model cannot write a question mark, but may ask all the same.
    r"^(What (?!an? )|Which|Where|Who|Why|Do you|Have you|Are you|How (?!\w+[,!.]))"
    r"|, \w+n't (it|you|they)[,.]"
)


def in_turns(texts: Sequence[str]) -> list[Message]:
    return [{"role": ("user", "assistant")[n % 2], "content": x} for n, x in enumerate(texts)]


OPENING = [{"role": "system", "content": INSTRUCTION}, *in_turns(SHOTS)]
"""The same in every prompt, so that it is computed once."""


class Instructed:
    def __init__(self, complete: Complete, responses: Responses) -> None:
        self._complete, self._responses = complete, responses

    def respond(
        self, context: Context, is_fit: Callable[[str], bool], may_show: Callable[[str], bool]
    ) -> str | None:
        """None where the examples should answer, or the model's answers were unfit.

        Words are shown as they come, once they and `may_show` pass what has been written.
        """
        if context.act in BY_EXAMPLE or self._needs_looking_up(context) or self._is_known(context):
            return None
        messages = self.messages(context)
        for temperature in TEMPERATURES[bool(context.unwanted) :]:
            text = _read(self._complete(messages, temperature, context.rng), context.show, may_show)
            if _is_a_response(text) and is_fit(text):
                return text
        logging.getLogger("segue").info("The model wrote no fit response, so an example is used.")
        return None

    def messages(self, context: Context) -> list[Message]:
        """What follows OPENING: the likest example of the message's act, and the chat's end.

        Every token of this is read anew at each turn, so the bot's line is cut to its question.
        """
        acts = ("answer",) if context.act == "question" else ()
        scores = self._responses.alike(context, *acts)
        shot = max(scores, key=scores.__getitem__)
        *earlier, last = (line.text for line in context.lines[-LINES:])
        if earlier:  # Some servers insist that the roles alternate.
            earlier = [earlier[0] if len(earlier) > 1 else "Hi.", sentences(earlier[-1])[-1]]
        own = (inert(text[-LINE_LENGTH:]) for text in (*earlier, context.focus or last))
        return in_turns([shot.message, shot.response, *own])

    def _is_known(self, context: Context) -> bool:
        scores = self._responses.alike(context) if context.act in ROUTINE else {}
        return max(scores.values(), default=0) >= KNOWN and not context.retries

    def _needs_looking_up(self, context: Context) -> bool:
        if context.act != "question":
            return False
        today, timeless = (
            max(self._responses.alike(context, *acts).values())
            for acts in (["lookup"], ["question", "answer"])
        )
        return today >= max(LOOKUP, timeless)


def on_server(server: Server) -> Complete:
    return lambda chat, heat, rng: server.complete(
        [*OPENING, *chat], heat, int(rng.integers(2**31))
    )


def is_whole(text: str) -> bool:
    """A short opening such as "Oh no!" is let run on, and so are "3." and "Mr."."""
    return len(text.split()) > 3 and bool(re.search(r"(\w{3,}|\b[a-z]{2})(?<!\d)[.!]$", text))


def _read(
    pieces: Iterable[str], show: Callable[[str], object], may_show: Callable[[str], bool]
) -> str:
    """An answer's opening. It is read to its end, which may show that the opening was a thought."""
    answer, parts, shown = "", list[str](), ""
    try:
        for piece in pieces:
            parts, is_over = _opening(answer := answer + piece)
            text = " ".join(parts).rpartition(" ")[0]  # The last word may be unfinished.
            is_new = not is_over and text != shown
            if is_new and "?" not in text and _is_a_response(text) and may_show(text):
                show(shown := text)
    except CutOffError:
        return ""
    finally:  # A visitor who leaves must free the model at once.
        if isinstance(pieces, Generator):
            pieces.close()
    return " ".join(part for part in parts if part.endswith((".", "!")))


def _opening(answer: str) -> tuple[list[str], bool]:
    """Its sentences up to the first whole one, and whether more follows.

    Without a reasoning model's thoughts, a speaker's name, markup, emoji or control codes.
    """
    text = answer.rpartition("</think>")[2].partition("<think>")[0]
    text = re.sub(r"^\W*(You|Segue):|</?\w[^>]*>?", "", text)
    text = re.sub(r"\s*[\u2013\u2014]\s*", ", ", text.replace("\u2019", "'"))
    parts = sentences(tidy(" ".join(re.sub(r"[^\w\s.,?!':;&%$/()-]|_", "", text).split())))
    whole = next((n for n in range(1, len(parts)) if is_whole(" ".join(parts[:n]))), len(parts))
    return parts[:whole], whole < len(parts)


def _is_a_response(text: str) -> bool:
    return bool(text) and not (QUESTION.search(text) or invents_a_life(text) or is_offensive(text))
