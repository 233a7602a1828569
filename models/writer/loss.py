"""The writer's loss on dialogues, under any decoder: how quantising is checked against float32."""

from collections.abc import Iterable

import numpy as np

from models.transcript import Transcript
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
        ids, places, size = np.array(tokens), np.array(counted, int), len(tokens)
        causal = np.tri(size, size + 1, 1, dtype=bool)
        log_probs = decoder.begin(size + 1)(ids, np.arange(1, size + 1), causal, places - 1)
        losses.append(-log_probs[np.arange(len(places)), ids[places]])
    return float(np.concatenate(losses).mean())
