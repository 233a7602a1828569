"""llama.cpp on the large writer's weights: given the same tokens, and held to the same rules."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import llama_cpp
import numpy as np
import torch
from scipy.special import log_softmax

from models.writer.instructed import OPENING, Message, is_whole
from models.writer.local import MAX_TOKENS, PLAIN, chat_tokens
from models.writer.loss import response_tokens
from models.writer.prompt import Prompter

CAPACITY = 1536  # Tokens. The chats on which the loss is taken are the longest.


class LlamaCpp:
    def __init__(self, path: Path, prompter: Prompter, *, flash_attention: bool = False) -> None:
        threads = torch.get_num_threads()  # ONNX Runtime takes as many.
        self._llama = llama_cpp.Llama(
            str(path),
            n_ctx=CAPACITY,
            n_batch=CAPACITY,
            n_threads=threads,
            n_threads_batch=threads,
            flash_attn=flash_attention,
            verbose=False,
        )
        self._prompter, self._read, self._end = prompter, list[int](), self._llama.token_eos()
        pieces = prompter.tokenizer.decode_batch([[n] for n in range(self._llama.n_vocab())])
        self._barred = np.where([bool(PLAIN.fullmatch(piece)) for piece in pieces], 0, -np.inf)
        self._barred[self._end] = 0

    def write(self, messages: Sequence[Message]) -> Iterator[str]:
        """A piece for each token, as from `LocalModel` at no heat."""
        prompt, written = chat_tokens(self._prompter, [*OPENING, *messages]), list[int]()
        decode = self._prompter.tokenizer.decode
        for _ in range(MAX_TOKENS):
            [logits] = self.logits(prompt + written, [len(prompt) + len(written)])
            written.append(int((logits + self._barred).argmax()))
            yield decode(written[-1:])
            if written[-1] == self._end or is_whole(decode(written)):
                return

    def loss(self, chats: Iterable[Sequence[Message]]) -> float:
        """As `response_loss` takes it."""
        losses = []
        for tokens, counted in (response_tokens(self._prompter, chat) for chat in chats):
            log_probs = log_softmax(self.logits(tokens, counted), axis=1)
            losses.append(-log_probs[np.arange(len(counted)), np.array(tokens)[counted]])
        return float(np.concatenate(losses).mean())

    def logits(self, tokens: Sequence[int], places: Sequence[int]) -> np.ndarray:
        """For each place, given the start token and `tokens[:place]`. (places, vocabulary)

        As in `llama-server`, what the last call's tokens share with these is not read again, and
        only the wanted logits are computed. `Llama.eval` would compute all or only the last.
        """
        tokens, context = [self._prompter.base.start, *tokens], self._llama.ctx
        same = itertools.takewhile(bool, map(int.__eq__, tokens[: min(places)], self._read))
        kept = sum(same)
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(context), 0, kept, -1)
        batch = llama_cpp.llama_batch_init(len(tokens) - kept, 0, 1)
        batch.n_tokens = len(tokens) - kept
        for row, place in enumerate(range(kept, len(tokens))):
            batch.token[row], batch.pos[row] = tokens[place], place
            batch.n_seq_id[row], batch.seq_id[row][0], batch.logits[row] = 1, 0, place in places
        status = llama_cpp.llama_decode(context, batch)
        llama_cpp.llama_batch_free(batch)
        if status:
            raise RuntimeError(f"llama.cpp could not read {len(tokens)} tokens: status {status}.")
        self._read, shape = tokens, (len(places), self._llama.n_vocab())
        return np.ctypeslib.as_array(llama_cpp.llama_get_logits(context), shape).copy()
