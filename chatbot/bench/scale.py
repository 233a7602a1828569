"""Whether a larger graph or a longer conversation slows a turn."""

import itertools
import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from chatbot.bench.timing import MESSAGES, TARGETS, Row, medians, seconds
from chatbot.bot import Bot
from chatbot.chat import Chat
from chatbot.ui.panels import chat_panel
from chatbot.ui.plan import plan_panel
from kg.graph import Graph, Traits, TripleTable
from kg.plan.planner import Planner
from kg.vectors import keyed

TIMES = 10
PLANS = 100
SHORT, LONG = 4, 200


def whole_turn(chat: Chat, message: str) -> None:
    """All that the page does for a message: the reply, its storing, and both panels."""
    chat.say(message)
    draw(chat)


def draw(chat: Chat) -> None:
    chat_panel(chat)
    plan_panel(chat)


def planning(bot: Bot) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for graph in (bot.graph, enlarged(bot.graph, TIMES)):
        planner = Planner(graph, bot.encoder)
        times = [
            seconds(partial(planner.plan, dict.fromkeys(starts, 0.0), target))
            for starts, target in zip(
                rng.choice(graph.topics(), (PLANS, 3)).tolist(),
                rng.choice(graph.concepts, PLANS).tolist(),
                strict=True,
            )
        ]
        median, slow = 1000 * statistics.median(times), 1000 * np.percentile(times, 95)
        yield (
            f"Planning, {len(graph.concepts):,} concepts and {len(graph.table):,} triples",
            f"{median:.0f} ms; 95th percentile {slow:.0f} ms",
        )


def long_conversation(bot: Bot, repeats: int) -> Row:
    """The long chat is made of real turns, stored over and over."""
    short, long = (bot.start(TARGETS[0], seed=0) for _ in range(2))
    for message in MESSAGES[:SHORT]:
        short.say(message)
    for number, turn in zip(range(LONG), itertools.cycle(short.turns())):
        bot.store.add_turn(long.id, replace(turn, number=number))

    def next_turn(chat: Chat, script: Iterator[tuple[str, str]]) -> None:
        target, message = next(script)
        chat.retarget(target)
        whole_turn(chat, message)

    works = [
        partial(next_turn, chat, zip(itertools.cycle(TARGETS), itertools.cycle(MESSAGES)))
        for chat in (short, long)
    ]
    early, late = medians(works, 2 * repeats)
    return f"A turn after {LONG} turns, over one after {SHORT}", f"{late / early:.2f}"


def enlarged(graph: Graph, times: int) -> Graph:
    """Copies of the graph, with every triple's tail moved to a copy chosen at random."""
    size, rng = len(graph.concepts), np.random.default_rng(0)
    concepts = [f"{concept} {copy}" for copy in range(times) for concept in graph.concepts]
    table = TripleTable(*(np.tile(column, times) for column in vars(graph.table).values()))
    copies = np.repeat(np.arange(times), len(graph.table))
    tails = table.tail + size * rng.integers(times, size=len(table))
    return replace(
        graph,
        traits=Traits(*(np.tile(column, times) for column in vars(graph.traits).values())),
        table=replace(table, head=table.head + size * copies, tail=tails),
        vectors=replace(graph.vectors, keyed=keyed(concepts, np.tile(graph.matrix, (times, 1)))),
    )
