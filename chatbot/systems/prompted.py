"""`prompted`: a small instruction-tuned model that is told to steer, with no graph or training."""

from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from chatbot.systems.base import Move
from kg.hub import model_file, reading
from kg.offensive import is_offensive
from models.classifier import Classifier
from models.context import Context
from models.writer.prompt import WINDOW, inert, whole_sentences
from models.writer.runtime.adapter import SMOLLM

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
INSTRUCTION = (
    'You are making small talk. Steer the chat step by step to the topic "{0}", '
    'and say the word "{0}". Reply in one or two short sentences.'
)
MAX_TOKENS = 40
TRIES = 3


class Prompted:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        weights = [model_file(SMOLLM.repo, name) for name in FILES][-1]
        with reading(weights):
            self._tokenizer = AutoTokenizer.from_pretrained(weights.parent)
            self._model = AutoModelForCausalLM.from_pretrained(weights.parent, dtype=torch.float32)

    def reply(self, context: Context) -> Move:
        for _ in range(TRIES):
            text = self._write(context)
            if text and not (is_offensive(text) or self._classifier.is_harmful(text)):
                return Move(text)
        raise ValueError("The bot found nothing fit to say to that. Try other words.")

    def _write(self, context: Context) -> str:
        inputs: Any = self._tokenizer.apply_chat_template(
            _messages(context), add_generation_prompt=True, return_tensors="pt"
        )
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(context.rng.integers(2**32)))
            (ids,) = self._model.generate(
                **inputs, do_sample=True, temperature=0.6, top_p=0.9, max_new_tokens=MAX_TOKENS
            )
        new = ids[inputs["input_ids"].shape[1] :]
        return whole_sentences(str(self._tokenizer.decode(new, skip_special_tokens=True)))


def _messages(context: Context) -> list[dict[str, str]]:
    """The last line is always the other side's."""
    lines = context.lines[-WINDOW:]
    roles = ["assistant" if back % 2 else "user" for back in reversed(range(len(lines)))]
    return [
        {"role": "system", "content": INSTRUCTION.format(context.target)},
        *(
            {"role": role, "content": inert(line.text)}
            for role, line in zip(roles, lines, strict=True)
        ),
    ]
