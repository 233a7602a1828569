"""Text on its way into an instruction-tuned model's prompt, and out of its answer."""

import re

from models.faults import sentences
from models.prompt import tidy

SENTENCES = 3


def inert(text: str) -> str:
    """On one line, and unable to spell a chat template's markers, such as <|im_end|> or [INST]."""
    return re.sub(r"([<\[])", r"\1 ", " ".join(tidy(text).split()))


def whole_sentences(text: str) -> str:
    """The first few, without a last one that was cut off."""
    parts = sentences(" ".join(text.split()))[:SENTENCES]
    is_cut_off = len(parts) > 1 and parts[-1][-1] not in '.?!"'
    return " ".join(parts[: len(parts) - is_cut_off])
