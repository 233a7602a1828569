"""`prompted`: a small instruction-tuned model that is told to steer, with no graph or training."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from chatbot.systems.base import Cue, Move, Reply
from kg.hub import model_file, reading
from kg.offensive import is_offensive
from models.classifier import Classifier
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
            self._tokenizer = AutoTokenizer.from_pretrained(weights.parent, padding_side="left")
            self._model = AutoModelForCausalLM.from_pretrained(weights.parent, dtype=torch.float32)

    def reply(self, cues: Sequence[Cue]) -> list[Reply]:
        texts: dict[int, str] = {}
        for _ in range(TRIES):
            waiting = [number for number in range(len(cues)) if number not in texts]
            written = self._write([cues[number] for number in waiting]) if waiting else []
            texts |= {n: t for n, t in zip(waiting, written, strict=True) if self._is_fit(t)}
        if len(texts) < len(cues):
            raise ValueError("The bot found nothing fit to say to that. Try other words.")
        return [Reply(texts[number], Move()) for number in range(len(cues))]

    def _is_fit(self, text: str) -> bool:
        return bool(text) and not (is_offensive(text) or self._classifier.is_harmful(text))

    def _write(self, cues: Sequence[Cue]) -> list[str]:
        tokenizer = self._tokenizer
        inputs: Any = tokenizer.apply_chat_template(
            [_messages(cue) for cue in cues],
            add_generation_prompt=True,
            padding=True,
            return_tensors="pt",
        )
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(cues[0].rng.integers(2**32)))
            ids = self._model.generate(
                **inputs, do_sample=True, temperature=0.6, top_p=0.9, max_new_tokens=MAX_TOKENS
            )
        texts = tokenizer.batch_decode(
            ids[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )
        return [whole_sentences(text) for text in texts]


def _messages(cue: Cue) -> list[dict[str, str]]:
    """The last line is always the other side's."""
    lines = cue.lines[-WINDOW:]
    roles = ["assistant" if back % 2 else "user" for back in reversed(range(len(lines)))]
    return [
        {"role": "system", "content": INSTRUCTION.format(cue.target)},
        *(
            {"role": role, "content": inert(line.text)}
            for role, line in zip(roles, lines, strict=True)
        ),
    ]
