"""The instruction-tuned model on this machine. It writes one sentence, in a shared batch."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from models.writer.examples import read_responses
from models.writer.guessing import Guesser
from models.writer.instructed import OPENING, Message, is_whole
from models.writer.prompt import Prompter
from models.writer.runtime.batch import Batch, Row
from models.writer.runtime.decoder import Decoder

MAX_TOKENS = 40
MAX_LINE_TOKENS = 128  # Emoji take several tokens each.
PLAIN = re.compile(r"[A-Za-z0-9 .,!'%$:;/()-]+")  # No question mark, and no markup.


def chat_tokens(prompter: Prompter, messages: Sequence[Message], *, asks: bool = True) -> list[int]:
    """In ChatML, less the first token, with which every sequence begins."""
    tokenizer, ids = prompter.tokenizer, []
    start, end = (tokenizer.token_to_id(mark) or 0 for mark in ("<|im_start|>", "<|im_end|>"))
    for message in messages:
        text = tokenizer.encode(f"{message['role']}\n{message['content']}").ids[:MAX_LINE_TOKENS]
        ids += [start, *text, end, *tokenizer.encode("\n").ids]
    return ids[1:] + [start, *tokenizer.encode("assistant\n").ids] * asks


class LocalModel:
    def __init__(self, decoder: Decoder, prompter: Prompter) -> None:
        self.decoder, self._prompter = decoder, prompter
        tokenizer = prompter.tokenizer
        self._end = tokenizer.token_to_id("<|im_end|>") or 0
        every = [[number] for number in range(tokenizer.get_vocab_size())]
        plain = [bool(PLAIN.fullmatch(piece)) for piece in tokenizer.decode_batch(every)]
        self._barred = np.where(plain, 0, -np.inf).astype(np.float32)
        self._barred[self._end] = 0
        self._shared = chat_tokens(prompter, OPENING, asks=False)
        self._batch = Batch(decoder, self._shared)
        responses = [x.response for found in read_responses().values() for x in found]
        self._guesser = Guesser(encoded.ids for encoded in tokenizer.encode_batch(responses))

    def __call__(
        self, messages: Sequence[Message], heat: float, rng: np.random.Generator
    ) -> Iterator[str]:
        """`messages` follow OPENING."""
        decode, rng = self._prompter.tokenizer.decode, rng.spawn(1)[0]
        prompt = chat_tokens(self._prompter, [*OPENING, *messages])[len(self._shared) :]

        def choose(log_probs: np.ndarray) -> int:
            noise = heat * rng.gumbel(size=len(log_probs)) if heat else 0
            return int((log_probs + self._barred + noise).argmax())

        def is_over(written: Sequence[int]) -> bool:
            return written[-1] == self._end or is_whole(decode(list(written)))

        row = Row(prompt, MAX_TOKENS, choose, is_over, partial(self._guesser.after, prompt))
        with closing(self._batch.write(row)) as tokens:
            yield from (decode([token]) for token in tokens)
