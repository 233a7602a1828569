"""How a dialogue is spelled for the writer, in training and in use.

    User: just got back from walking my dog
    Bot dog > park (place): A walk is good for you both. Do you take your dog to the park?

The newline is the only separator. No text or concept can hold one, and special tokens are encoded
as the characters that spell them, so nothing that a visitor types can pose as another line.
"""

import re
from collections.abc import Callable, Sequence

from tokenizers import Tokenizer

from kg.hub import model_file, reading
from models.transcript import Line
from models.writer.checks import sentences
from models.writer.runtime.adapter import GPT2, Base

NEWLINE = 198  # In the tokenizers of both bases.
WINDOW = 5  # Lines that the writer sees. More costs time, and GPT-2 drifts back to old subjects.
MAX_LINE_TOKENS = 64  # Of a longer line, the writer sees the end.


class Prompter:
    def __init__(self, kind: Callable[[str], str], base: Base = GPT2) -> None:
        """`kind` says what sort of word a keyword is: all that the model may know of a rare one."""
        with reading(model_file(base.repo, "tokenizer.json")) as path:
            self.tokenizer = Tokenizer.from_file(str(path))
        self.tokenizer.encode_special_tokens = True
        self.kind, self.base = kind, base

    def encode(self, text: str) -> list[int]:
        """The tokens of a text that follows a space, on one line."""
        return self.tokenizer.encode(" " + " ".join(text.split())).ids

    def decode(self, ids: Sequence[int]) -> str:
        return self.tokenizer.decode(ids).strip()

    def heading(self, line: Line) -> list[int]:
        name = "Bot" if line.speaker == "bot" else "User"
        if not line.keyword:
            return self.encode(f"{name}:")
        # "Speaking of food, what is your favorite food?" comes of a word that leads to itself.
        source = line.source if line.source and line.source != line.keyword else ""
        return self.encode(f"{name} {source} > {line.keyword} ({self.kind(line.keyword)}):")

    def body(self, line: Line) -> list[int]:
        return [*self.encode(tidy(line.text))[-MAX_LINE_TOKENS:], NEWLINE]

    def prompt(self, history: Sequence[Line], coming: Line) -> list[int]:
        """The tokens after the start token that lead up to the text of the line to come."""
        past = (self.heading(line) + self.body(line) for line in history[-WINDOW:])
        return [token for line in past for token in line] + self.heading(coming)


def tidy(text: str) -> str:
    """Close up the spaces that tokenised corpora put before punctuation."""
    return re.sub(r" +([.,!?])", r"\1", text.replace("\u2019", "'"))


SENTENCES = 3


def inert(text: str) -> str:
    """On one line, and unable to spell a chat template's markers, such as <|im_end|> or [INST]."""
    return re.sub(r"([<\[])", r"\1 ", " ".join(tidy(text).split()))


def whole_sentences(text: str) -> str:
    """The first few, without a last one that was cut off."""
    parts = sentences(" ".join(text.split()))[:SENTENCES]
    is_cut_off = len(parts) > 1 and parts[-1][-1] not in '.?!"'
    return " ".join(parts[: len(parts) - is_cut_off])
