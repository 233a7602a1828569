"""Responses from an instruction-tuned model, local or on a server, shown a few like examples."""

import logging
import re
from collections.abc import Callable, Sequence

import numpy as np

from kg.offensive import is_offensive
from models.context import Context
from models.server import Server
from models.writer.checks import invents_a_life, sentences
from models.writer.prompt import Prompter, inert, tidy
from models.writer.response import Responses
from models.writer.runtime.decoder import Decoder

Message = dict[str, str]
Complete = Callable[[Sequence[Message], float, np.random.Generator], str]
"""A model's answer to a chat, at a temperature."""

INSTRUCTION = (
    "You are Segue, a friendly chatbot with no body or life. Respond to the last message in one "
    "short, plain sentence. Answer any question, but never ask one."
)
SHOTS = 4
LINES = 3
LINE_LENGTH = 300  # Of a longer line, the model sees the end.
MAX_TOKENS = 40
TEMPERATURES = (0.0, 0.7)  # For each try. A retry starts from the last.
# These get the examples' own words: a model would be tempted to pass as a person, or name what
# was refused.
BY_EXAMPLE = ("identity", "refusal", "goodbye")
ROUTINE = ("greeting", "personal", "complaint")  # So do these, where an example is
KNOWN = 0.95  # this like the message: the model would take seconds to say the same.
LOOKUP = 0.45  # From this score, a question needs today's facts, which a model would make up.
QUESTION = re.compile(  # The model cannot write a question mark, but may ask all the same.
    r"^(What (?!an? )|Which|Where|Who|Why|Do you|Have you|Are you|How (?!\w+[,!.]))"
    r"|, \w+n't (it|you|they)[,.]"
)
PLAIN = re.compile(r"[A-Za-z0-9 .,!'%$:;/()-]+")


class Instructed:
    def __init__(self, complete: Complete, responses: Responses) -> None:
        self._complete, self._responses = complete, responses

    def respond(self, context: Context, is_fit: Callable[[str], bool]) -> str | None:
        """None where the examples should answer, or the model's answers were unfit."""
        if context.act in BY_EXAMPLE or self._needs_looking_up(context) or self._is_known(context):
            return None
        messages = self.messages(context)
        for temperature in TEMPERATURES[bool(context.unwanted) :]:
            text = _first_sentence(self._complete(messages, temperature, context.rng))
            if _is_a_response(text) and is_fit(text):
                return text
        logging.getLogger("segue").info("The model wrote no fit response, so an example is used.")
        return None

    def messages(self, context: Context) -> list[Message]:
        """The likest example comes last, next to the conversation."""
        acts = ("answer",) if context.act == "question" else ()
        scores = self._responses.alike(context, *acts)
        messages = [{"role": "system", "content": INSTRUCTION}]
        for shot in sorted(scores, key=scores.__getitem__)[-SHOTS:]:
            messages.append({"role": "user", "content": shot.message})
            messages.append({"role": "assistant", "content": shot.response})
        lines = [line.text for line in context.lines[-LINES:]]
        lines[-1] = context.focus or lines[-1]
        for back, line in zip(reversed(range(len(lines))), lines, strict=True):
            role = "assistant" if back % 2 else "user"
            if role == messages[-1]["role"]:  # Some servers insist that the roles alternate.
                messages.append({"role": "user", "content": "Hi."})
            messages.append({"role": role, "content": inert(line[-LINE_LENGTH:])})
        return messages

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
    return lambda messages, heat, rng: server.complete(messages, heat, int(rng.integers(2**31)))


class LocalModel:
    """Decodes one sentence, which can hold no question mark and no markup."""

    def __init__(self, decoder: Decoder, prompter: Prompter) -> None:
        self.decoder, self._tokenizer = decoder, prompter.tokenizer
        vocabulary = self._tokenizer.get_vocab()
        self._open, self._close = vocabulary["<|im_start|>"], vocabulary["<|im_end|>"]
        every = [[number] for number in range(self._tokenizer.get_vocab_size())]
        plain = [bool(PLAIN.fullmatch(piece)) for piece in self._tokenizer.decode_batch(every)]
        self._barred = np.where(plain, 0, -np.inf)
        self._barred[self._close] = 0

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        """In ChatML, less the first token, with which every sequence begins."""
        ids = []
        for message in messages:
            text = self._tokenizer.encode(f"{message['role']}\n{message['content']}").ids
            ids += [self._open, *text, self._close, *self._tokenizer.encode("\n").ids]
        return [*ids[1:], self._open, *self._tokenizer.encode("assistant\n").ids]

    def __call__(self, messages: Sequence[Message], heat: float, rng: np.random.Generator) -> str:
        new = self.prompt(messages)
        step, length, written = self.decoder.begin(len(new) + MAX_TOKENS + 1), 1, []
        for _ in range(MAX_TOKENS):
            places = np.arange(length, length + len(new))
            causal = np.tri(len(new), length + len(new), length, dtype=bool)
            (row,) = step(np.array(new), places, causal, np.array([len(new) - 1]))
            noise = heat * rng.gumbel(size=len(row)) if heat else 0
            length, new = length + len(new), [int((row + self._barred + noise).argmax())]
            written += new
            if new == [self._close] or _is_whole(self._tokenizer.decode(written)):
                break
        return self._tokenizer.decode(written)


def _is_whole(text: str) -> bool:
    """A short opening such as "Oh no!" is let run on, and so are "3." and "Mr."."""
    return len(text.split()) > 3 and bool(re.search(r"(\w{3,}|\b[a-z]{2})(?<!\d)[.!]$", text))


def _first_sentence(answer: str) -> str:
    """Without a reasoning model's thoughts, a speaker's name, markup, emoji or control codes."""
    text = answer.rpartition("</think>")[2].partition("<think>")[0]
    text = re.sub(r"^\W*(You|Segue):|</?\w[^>]*>", "", text)
    text = re.sub(r"\s*[\u2013\u2014]\s*", ", ", text.replace("\u2019", "'"))
    text = tidy(" ".join(re.sub(r"[^\w\s.,?!':;&%$/()-]|_", "", text).split()))
    parts = sentences(text)
    whole = next((n for n in range(1, len(parts)) if _is_whole(" ".join(parts[:n]))), len(parts))
    return " ".join(part for part in parts[:whole] if part.endswith((".", "!")))


def _is_a_response(text: str) -> bool:
    return bool(text) and not (QUESTION.search(text) or invents_a_life(text) or is_offensive(text))
