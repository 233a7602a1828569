"""What happened in a published bot's chats."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from statistics import median

from chatbot.storage.bots import Trace
from chatbot.turn import Phase
from kg.words import words

REACHED = (Phase.ARRIVED, Phase.CHATTING)


@dataclass(frozen=True)
class Visited:
    """One chat."""

    handle: str
    """For `Publisher.read`. It is not the id, with which the owner could speak as the visitor."""
    last: str
    """The time of its last turn."""
    turns: int
    reached: list[str]


@dataclass(frozen=True)
class Exit:
    """Where chats ended short of a target."""

    target: str
    keyword: str | None
    """The last that the bot said on the way, if any."""
    chats: int


@dataclass(frozen=True)
class Question:
    text: str
    concept: str
    """What it was about, or "" if it named nothing known."""
    times: int
    last: str


@dataclass(frozen=True)
class Activity:
    chats: list[Visited]
    """The newest first."""
    reach_rate: float | None
    """The share of chats that reached a target."""
    turns: float | None
    """A chat's median length,"""
    turns_to_reach: float | None
    """and the median number of turns to its first target, if it reached one."""
    reached: dict[str, int]
    """For each target, the chats that reached it."""
    exits: list[Exit]
    unanswered: list[Question]
    """Like the exits, the commonest first."""

    @classmethod
    def of(cls, traces: Sequence[Trace]) -> "Activity":
        chats = [list(turns) for _, turns in groupby(traces, lambda turn: turn.conversation)]
        visited = [
            Visited(
                handle_of(chat[0].conversation),
                chat[-1].created,
                len(chat),
                [turn.target for turn in chat if turn.phase == Phase.ARRIVED],
            )
            for chat in chats
        ]
        phases = ([turn.phase for turn in chat] for chat in chats)
        firsts = [each.index(Phase.ARRIVED) + 1 for each in phases if Phase.ARRIVED in each]
        exits = Counter(
            _exit(chat)
            for chat, seen in zip(chats, visited, strict=True)
            if chat[-1].phase not in REACHED and chat[-1].target not in seen.reached
        )
        return cls(
            visited,
            len(firsts) / len(chats) if chats else None,
            median(map(len, chats)) if chats else None,
            median(firsts) if firsts else None,
            dict(Counter(target for chat in visited for target in chat.reached).most_common()),
            [Exit(*place, count) for place, count in exits.most_common()],
            _questions(traces),
        )


def handle_of(id: str) -> str:
    return hashlib.sha256(id.encode()).hexdigest()[:32]


def _exit(chat: Sequence[Trace]) -> tuple[str, str | None]:
    leg = takewhile(lambda turn: turn.phase not in REACHED, reversed(chat))
    return chat[-1].target, next((turn.keyword for turn in leg if turn.keyword), None)


def _questions(traces: Sequence[Trace]) -> list[Question]:
    """Those that differ only in capitals and punctuation are one, if they are about one thing."""
    found: dict[tuple[str, ...], Question] = {}
    asked = (turn for turn in traces if turn.question)
    for turn in sorted(asked, key=lambda turn: turn.created, reverse=True):
        new = Question(turn.question or "", turn.unanswered or "", 0, turn.created)
        known = found.setdefault(key := (new.concept, *words(new.text)), new)
        found[key] = replace(known, times=known.times + 1)
    return sorted(found.values(), key=lambda question: -question.times)
