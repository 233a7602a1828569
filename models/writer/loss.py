"""The writer's loss on dialogues, under any decoder: how quantising is checked against float32."""

from collections.abc import Iterable, Sequence

import numpy as np

from models.transcript import Transcript
from models.writer.instructed import OPENING, Message
from models.writer.local import chat_tokens
from models.writer.prompt import Prompter
from models.writer.runtime.decoder import Decoder


def mean_loss(decoder: Decoder, prompter: Prompter, transcripts: Iterable[Transcript]) -> float:
    """In nats, over every token of the bot's lines."""
    losses = []
    for transcript in transcripts:
        tokens: list[int] = []
        counted: list[int] = []
        for line in transcript.turns:
            tokens += prompter.heading(line)
            start = len(tokens)
            tokens += prompter.body(line)
            counted += range(start, len(tokens)) if line.speaker == "bot" else ()
        losses.append(_losses(decoder, tokens, counted))
    return float(np.concatenate(losses).mean())


def response_loss(
    decoder: Decoder, prompter: Prompter, chats: Iterable[Sequence[Message]]
) -> float:
    """In nats, over every token of the responses that follow the opening."""
    losses = [_losses(decoder, *response_tokens(prompter, chat)) for chat in chats]
    return float(np.concatenate(losses).mean())


def response_tokens(prompter: Prompter, chat: Sequence[Message]) -> tuple[list[int], list[int]]:
    """The chat's tokens after the start token, and the places of those that are counted."""
    counted: list[int] = []
    for at in range(len(OPENING) + 1, len(chat), 2):
        start = len(chat_tokens(prompter, chat[:at]))
        counted += range(start, start + len(prompter.tokenizer.encode(chat[at]["content"]).ids))
    return chat_tokens(prompter, chat, asks=False), counted


def _losses(decoder: Decoder, tokens: Sequence[int], counted: Sequence[int]) -> np.ndarray:
    ids, places, size = np.array(tokens), np.array(counted, int), len(tokens)
    causal = np.tri(size, size + 1, 1, dtype=bool)
    log_probs = decoder.begin(size + 1)(ids, np.arange(1, size + 1), causal, places - 1)
    return -log_probs[np.arange(len(places)), ids[places]]
