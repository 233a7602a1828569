"""Whole dialogues for a writer to learn from: transcripts, and host-like turns of chit-chat."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kg.graph import Graph
from kg.offensive import is_offensive
from kg.words import lemmas, words
from models.transcript import Line, Transcript, read_transcripts
from models.writer.checks import echoes, invents_a_life, is_well_formed
from models.writer.prompt import tidy

BRIDGES = Path(__file__).parents[1] / "data" / "bridges.jsonl"
VALIDATION_EVERY = 40
HOST_WORDS = (8, 22)
# A visitor's keyword is shown this often, so the writer can play a visitor with one or without.
SHOW_VISITOR_KEYWORD = 0.3


def bridges(path: Path = BRIDGES) -> tuple[list[Transcript], list[Transcript]]:
    """The training dialogues, and the validation dialogues."""
    transcripts = read_transcripts(path)
    training = [t for number, t in enumerate(transcripts, 1) if number % VALIDATION_EVERY]
    return training, transcripts[VALIDATION_EVERY - 1 :: VALIDATION_EVERY]


def hide_visitor_keywords(lines: Sequence[Line], rng: random.Random) -> list[Line]:
    return [
        line
        if line.speaker == "bot" or rng.random() < SHOW_VISITOR_KEYWORD
        else replace(line, source=None, keyword=None)
        for line in lines
    ]


def host_turns(dialogues: Sequence[Sequence[str]], graph: Graph) -> Iterator[Transcript]:
    """Replies that ask a question along a link of the graph and tell no life story, in context.

    The rest of chit-chat is people describing themselves, which teaches the bot to invent a life.
    """
    topics = set(graph.topics())

    def topics_in(text: str) -> list[str]:
        return [form for word in words(text) for form in (word, *lemmas(word)) if form in topics]

    for dialogue in dialogues:
        for earlier, last, raw in zip(dialogue, dialogue[1:], dialogue[2:], strict=False):
            reply = _in_sentence_case(tidy(raw))
            if not _is_host_like(reply, last):
                continue
            heard = topics_in(last)
            steps = (
                (a, b)
                for a in heard
                for b in topics_in(reply.rpartition(". ")[2])
                if b not in heard
            )
            if step := next((step for step in steps if graph.link(*step)), None):
                lines = (Line("context", earlier), Line("user", last), Line("bot", reply, *step))
                yield Transcript(step[1], lines)


def _is_host_like(reply: str, last: str) -> bool:
    return (
        reply.endswith("?")
        and "?" not in last  # An answer is a life story even when it does not say "I".
        and HOST_WORDS[0] <= len(reply.split()) <= HOST_WORDS[1]
        and is_well_formed(reply)
        and not (invents_a_life(reply) or echoes(reply, [last]) or is_offensive(reply))
    )


def _in_sentence_case(text: str) -> str:
    return re.sub(r"(^|[.?!] )[a-z]|\bi\b", lambda match: match[0].upper(), text)
