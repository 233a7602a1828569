"""The large writer: its memory, its turns beside a plain reply, and a race with llama.cpp."""

import gc
import itertools
import random
import statistics
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from chatbot.bench import gguf, memory, scale, speed
from chatbot.bench.peer import LlamaCpp
from chatbot.bench.timing import TARGETS, VISITS, Row, medians, seconds
from chatbot.bot import Bot
from chatbot.chat import Chat
from chatbot.folders import cache_folder
from models.training.drills import prompted_chats
from models.writer.instructed import Instructed, Message
from models.writer.local import LocalModel
from models.writer.loss import response_loss
from models.writer.prompt import Prompter
from models.writer.runtime.adapter import LARGE, RESPONDER, SHIPPED
from models.writer.runtime.loading import open_decoder
from models.writer.runtime.torch_decoder import TorchDecoder, load_merged

VISITORS = len(TARGETS)
REPEATS_A_ROUND = 3  # A round is two turns of every visitor, alone and then together.
PROMPTS_A_REPEAT = 2
KINDS = ("Q4_0", "Q8_0")
CHATS = 3  # Of the examples, on which the losses are taken.

Prompt = Sequence[Message]
Write = Callable[[Prompt], Iterable[str]]


def report(home: Path, repeats: int) -> Iterator[Row]:
    yield from memory.report(home, VISITORS)
    prompter, chats = Prompter(str, LARGE), list(prompted_chats(CHATS, random.Random(1)))
    losses = yield from _speeds(home, prompter, chats, repeats)
    gc.collect()  # Float32 takes 7 GB, so every other model must be gone.
    exact = response_loss(TorchDecoder(load_merged(RESPONDER), LARGE), prompter, chats)
    over = "; ".join(f"{name} {loss - exact:+.3f}" for name, loss in losses.items())
    yield "Loss on the examples' responses, nats a token", f"float32 {exact:.3f}; {over}"


def _speeds(
    home: Path, prompter: Prompter, chats: Sequence[Prompt], repeats: int
) -> Generator[Row, None, dict[str, float]]:
    """Returns each side's loss."""
    model, prompts = LocalModel(open_decoder(RESPONDER, cache_folder()), prompter), list[Prompt]()

    def recorded(prompt: Prompt, heat: float, rng: np.random.Generator) -> Iterator[str]:
        prompts.extend([] if heat else [prompt])  # A second try has the first one's prompt.
        return model(prompt, heat, rng)

    bot = Bot.load(home=home)
    plain, *_ = speed.plain_reply(bot, load_merged(SHIPPED))
    # This makes it the smollm writer, with a record of what reaches the model.
    writer = bot.systems.writers.get()
    writer.instructed = Instructed(recorded, writer.responses)
    yield from _turns(bot, plain, prompts, max(1, repeats // REPEATS_A_ROUND))

    distinct = list({prompt[-1]["content"]: prompt for prompt in prompts}.values())
    raced = distinct[: 1 + PROMPTS_A_REPEAT * repeats]
    peers = {kind: _at_its_best(kind, prompter, raced[-3:]) for kind in KINDS}
    sides: dict[str, Write] = {"ours": partial(model, heat=0, rng=np.random.default_rng(0))}
    results = _race(sides | {kind: peer.write for kind, peer in peers.items()}, raced)
    losses = {"ours": response_loss(model.decoder, prompter, chats)}
    losses |= {kind: peer.loss(chats) for kind, peer in peers.items()}
    for name, (wait, tokens) in results.items():
        result = f"{1000 * wait:.0f} ms for {tokens:.1f} tokens; loss {losses[name]:.3f}"
        if name in peers:
            yield (
                f"llama.cpp's at {name}",
                f"{result} (ours over it {results['ours'][0] / wait:.2f})",
            )
        else:
            yield f"A response, prompt included, mean of {len(raced) - 1}", result
    return losses


def _turns(
    bot: Bot, plain: Callable[[], object], prompts: Sequence[Prompt], rounds: int
) -> Iterator[Row]:
    """`prompts` grows as the model is asked. A turn that did not ask it is left out of medians."""
    plain()
    timed, alone, together = [], list[float](), 0.0
    for number in range(rounds):
        visits = [VISITS[(number * VISITORS + n) % len(VISITS)] for n in range(VISITORS)]
        for target, visit in zip(TARGETS, visits, strict=True):
            chat = bot.start(target, seed=number)
            for message in visit:
                asked, (first, whole) = len(prompts), _streamed(chat, message)
                alone.append(whole)
                if len(prompts) > asked:
                    timed.append((first, whole, seconds(plain)))
        chats, start = [bot.start(target, seed=number) for target in TARGETS], time.perf_counter()
        with ThreadPoolExecutor(VISITORS) as pool:
            list(pool.map(lambda chat, visit: [_streamed(chat, x) for x in visit], chats, visits))
        together += time.perf_counter() - start
    first, whole, one = (1000 * statistics.median(times) for times in zip(*timed, strict=True))
    yield "Turns that reached the model", f"{len(timed)} of {len(alone)}"
    for name, wait in (("The first words", first), ("A whole turn", whole)):
        yield name, f"{wait:.0f} ms; one generate reply {one:.0f} ms (ratio {wait / one:.2f})"
    many, lone = len(alone) / together, len(alone) / sum(alone)
    yield (
        f"Turns a second, {VISITORS} visitors at once",
        f"{many:.2f}; one at a time {lone:.2f} (ratio {many / lone:.2f})",
    )


def _streamed(chat: Chat, message: str) -> tuple[float, float]:
    """Seconds to the first words, and to the stored reply and the drawn plan."""
    start = time.perf_counter()
    first, *_ = (time.perf_counter() for _ in chat.stream(message))
    scale.draw(chat)
    return first - start, time.perf_counter() - start


def _at_its_best(kind: str, prompter: Prompter, prompts: Sequence[Prompt]) -> LlamaCpp:
    """Whether flash attention helps llama.cpp depends on the processor, so both ways are tried."""
    path = gguf.converted(LARGE.repo, kind, cache_folder())
    peers = [LlamaCpp(path, prompter, flash_attention=flash) for flash in (False, True)]
    works = [partial(_write_next, peer.write, iter(prompts)) for peer in peers]
    return peers[np.argmin(medians(works, len(prompts) - 1))]


def _write_next(write: Write, prompts: Iterator[Prompt]) -> None:
    list(write(next(prompts)))


def _race(sides: dict[str, Write], prompts: Sequence[Prompt]) -> dict[str, np.ndarray]:
    """Each side's mean seconds and tokens. They take turns, and the first prompt warms them up."""
    results: dict[str, list[tuple[float, int]]] = {name: [] for name in sides}
    for prompt, (name, write) in itertools.product(prompts, sides.items()):
        start, tokens = time.perf_counter(), len(list(write(prompt)))
        results[name].append((time.perf_counter() - start, tokens))
    return {name: np.mean(own[1:], axis=0) for name, own in results.items()}
