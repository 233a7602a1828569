"""The writer and a whole turn, beside `transformers` `generate` in float32 on the same weights."""

import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from gradio_client import Client
from transformers import GPT2LMHeadModel

from chatbot.bench import editing, rating, scale
from chatbot.bench.server import serving
from chatbot.bench.timing import MESSAGES, TARGETS, Row, medians, seconds
from chatbot.bot import Bot
from chatbot.turn import lines_of
from models.training.drills import drills
from models.transcript import Line
from models.writer.loss import mean_loss
from models.writer.runtime.adapter import GPT2, SHIPPED
from models.writer.runtime.decoder import Decoder
from models.writer.runtime.torch_decoder import TorchDecoder, load_merged

CANDIDATES = 8
TOKENS = 20
TURNS_A_REPEAT = 4
DIALOGUES = 40  # Of the examples, on which GPT-2 in 8 bits is compared with float32.
CAFE = (
    ("Harbour Mocha", "contains", "oat milk"),
    ("Harbour Mocha", "price", "4 pounds"),
    ("Gull Bun", "baked by", "Odile"),
    ("oat milk", "supplied by", "Glebe Farm"),
)
QUESTIONS = (
    "how much is the Harbour Mocha?",
    "what does Odile bake?",
    "who supplies the milk in the Harbour Mocha?",
)


def report(home: Path, repeats: int) -> Iterator[Row]:
    bot = Bot.load(home=home)  # First, so that the model is converted before the warm start.
    yield from _warm_start(home)
    reference = load_merged(SHIPPED)
    yield from _beside_generate(bot, reference, repeats)
    writer, dialogues = bot.systems.writer.model, list(drills(DIALOGUES, random.Random(1)))
    fast, exact = (
        mean_loss(decoder, writer.prompter, dialogues)
        for decoder in (writer.sampler.decoder, TorchDecoder(reference))
    )
    yield "Loss on the examples, nats a token", _beside_float32(fast, exact)
    yield _step(writer.sampler.decoder, reference, repeats)
    yield _answer(bot, repeats)
    yield scale.long_conversation(bot, repeats)
    yield from scale.planning(bot)
    yield from editing.report(bot, repeats)
    yield rating.report(bot)


def _warm_start(home: Path) -> Iterator[Row]:
    waits, peak = [], 0.0
    for _ in range(3):
        start = time.perf_counter()
        with serving(home) as server:
            client = Client(server.url, verbose=False, analytics_enabled=False)
            say = partial(client.predict, target=TARGETS[0], api_name="/chat")
            conversation = say(MESSAGES[0])["conversation"]
            waits.append(time.perf_counter() - start)
            for message in MESSAGES[1:4]:
                job = client.submit(message, "", conversation, api_name="/chat")
                while not job.done():
                    peak = max(peak, server.megabytes())
                    time.sleep(0.01)
            client.close()
    yield "Warm start of the server, to its first reply", f"{statistics.median(waits):.1f} s"
    yield "The server's peak memory while it chats", f"{peak:.0f} MB"


def plain_reply(
    bot: Bot, reference: GPT2LMHeadModel
) -> tuple[Callable[..., object], list[int], str | None]:
    """The baseline: `generate` on a conversation's second turn. Also its prompt and keyword."""
    chat = bot.start(TARGETS[0], seed=0)
    *history, last = lines_of(chat.say(message) for message in MESSAGES[:2])
    prompt = bot.systems.writer.model.prompter.prompt(
        history, Line("bot", "", last.source, last.keyword)
    )
    ids = torch.tensor([[GPT2.start, *prompt]])
    generate = partial(
        reference.generate,
        ids,
        attention_mask=torch.ones_like(ids),
        do_sample=True,
        min_new_tokens=TOKENS,
        max_new_tokens=TOKENS,
        pad_token_id=GPT2.start,
    )
    return generate, prompt, last.keyword


def _beside_generate(bot: Bot, reference: GPT2LMHeadModel, repeats: int) -> Iterator[Row]:
    generate, prompt, keyword = plain_reply(bot, reference)
    job = (prompt, keyword, CANDIDATES, np.random.default_rng(0))
    turns: list[float] = []

    def converse() -> None:
        talk = bot.start(TARGETS[len(turns) // TURNS_A_REPEAT % len(TARGETS)], seed=len(turns))
        for message in MESSAGES[:TURNS_A_REPEAT]:
            turns.append(seconds(partial(scale.whole_turn, talk, message)))

    ours = partial(bot.systems.writer.model.sampler.sample, *job, exactly=TOKENS)
    many = partial(generate, num_return_sequences=CANDIDATES)
    fast, slow, one, _ = medians([ours, many, generate, converse], repeats)
    turn = statistics.median(turns[TURNS_A_REPEAT:])
    yield (
        f"{CANDIDATES} candidates of {TOKENS} tokens, after {len(prompt)} of prompt",
        f"{1000 * fast:.0f} ms; generate {1000 * slow:.0f} ms ({slow / fast:.1f} times as fast)",
    )
    yield (
        "A whole turn, to the stored reply and the drawn plan",
        f"{1000 * turn:.0f} ms; one generate reply {1000 * one:.0f} ms (ratio {turn / one:.2f})",
    )


def _answer(bot: Bot, repeats: int) -> Row:
    space = bot.workspace("cafe")
    for triple in CAFE:
        space.add(*triple)

    def open_with(messages: Iterator[str]) -> None:
        scale.whole_turn(bot.start(TARGETS[0], seed=0, workspace=space), next(messages))

    works = [partial(open_with, itertools.cycle(own)) for own in (QUESTIONS, MESSAGES)]
    answer, other = (1000 * time for time in medians(works, 2 * repeats))
    return (
        "A turn that answers from the graph",
        f"{answer:.0f} ms; small talk {other:.0f} ms (ratio {answer / other:.2f})",
    )


def _beside_float32(loss: float, exact: float) -> str:
    return f"{loss:.3f}; float32 {exact:.3f} ({loss - exact:+.3f})"


def _step(decoder: Decoder, reference: GPT2LMHeadModel, repeats: int) -> Row:
    """The limit is the time to read one byte for each weight that a step multiplies by."""
    weights = sum(p.numel() for name, p in reference.named_parameters() if "wpe" not in name)
    memory = torch.ones(weights // 4)

    def steps(rows: int) -> None:
        step = decoder.begin(1 + rows * TOKENS)
        for place in range(1, TOKENS + 1):
            sees = np.ones((rows, 1 + rows * place), bool)
            step(np.arange(rows), np.full(rows, place), sees, np.arange(rows))

    works: list[Callable[[], object]] = [
        partial(steps, CANDIDATES),
        partial(steps, 1),
        lambda: [memory.sum() for _ in range(TOKENS)],
    ]
    many, one, limit = (1000 * time / TOKENS for time in medians(works, repeats))
    return (
        f"A decoding step; memory allows {limit:.1f} ms ({weights / limit / 1e6:.0f} GB/s)",
        f"{CANDIDATES} rows {many:.1f} ms ({many / limit:.1f} times); "
        f"1 row {one:.1f} ms ({one / limit:.1f} times)",
    )
