"""Made-up edits of the graph, with conversations in which they matter, to train and test on."""

import copy
import random
import re
import zlib
from dataclasses import dataclass, replace

import numpy as np

from kg.edit.changes import ADD, REMOVE, Changes, Edit
from kg.edit.overlay import EditedGraph
from kg.triple import TAUGHT
from kg.words import mentions, same_word
from models.context import Steering
from models.keyword.lessons import Lesson, Lines
from models.training.dialogues import BRIDGES
from models.transcript import read_transcripts

NEW_TAIL, TWO_HOPS, REMOVED = "new tail", "two-hop path", "removed link"
UNSEEN, UNSEEN_HEAD = "unseen tail", "unseen head"
HELD_OUT_EVERY = 3  # Of heads. Meta-training meets none of their edits or openings.
MIN_CONTEXTS = 8
OLD_LINKS = 10
NEAR_TAILS = 20


@dataclass(frozen=True)
class Case:
    kind: str
    old: Lesson
    """A step of the graph as it is."""
    new: Lesson
    """The step that takes its place once the graph is edited."""
    clean: Steering
    edited: Steering
    openings: list[Lines]
    """Lines of the writer's model-written dialogues that bring up `new.source`."""


class Cases:
    def __init__(self, steering: Steering, *, held_out: bool) -> None:
        self._steering, self._graph = steering, steering.graph
        self._topics = np.flatnonzero(self._graph.traits.topic)
        found: dict[str, dict[str, Lines]] = {}
        for turns in (transcript.turns for transcript in read_transcripts(BRIDGES)):
            for at, line in enumerate(turns[1:], 1):
                said = turns[at - 1].text
                if line.source in self._graph and mentions(said, str(line.source)):
                    found.setdefault(str(line.source), {})[said] = turns[max(0, at - 2) : at]
        self._openings = {
            head: list(openings.values())
            for head, openings in sorted(found.items())
            if len(openings) >= MIN_CONTEXTS
            and len(self._linked(head)) > 2
            and (zlib.crc32(head.encode()) % HELD_OUT_EVERY == 0) == held_out
        }

    def draw(self, kind: str, rng: random.Random, *, anywhere: bool = False) -> Case:
        """Like DyKgChat's, an edit starts from a link that a reply could take.

        The new tail is a topic like the old one or, with `anywhere`, any topic.
        """
        graph, head = self._graph, rng.choice(list(self._openings))
        old, rival = rng.sample(self._linked(head), 2)
        relation = graph.between(head, old)[0].relation
        openings = rng.sample(self._openings[head], len(self._openings[head]))
        tail = self._tail(head, old, rng, anywhere)
        name = "".join(rng.choice("bdfgklmnprtvz") + rng.choice("aeiou") for _ in range(4)) + "x"
        lesson, added = {
            NEW_TAIL: (Lesson(head, tail), [(head, relation, tail)]),
            TWO_HOPS: (Lesson(head, tail), [(head, relation, tail), (tail, "RelatedTo", old)]),
            REMOVED: (Lesson(head, old), []),
            UNSEEN: (Lesson(head, name), [(head, relation, name), (name, "IsA", old)]),
            UNSEEN_HEAD: (Lesson(name, tail), [(name, "IsA", tail)]),
        }[kind]
        gone = [] if kind == UNSEEN_HEAD else graph.between(head, old if added else rival)
        edits = [Edit(REMOVE, t.head, t.relation, t.tail) for t in gone]
        changes = Changes.of([*edits, *(Edit(ADD, *triple) for triple in added)])
        meanings = {name: self._steering.encode(name)} if name in changes.names else {}
        edited = self._steering.edited(EditedGraph(graph, changes, meanings, TAUGHT))
        if kind == UNSEEN_HEAD:
            openings = [_renamed(lines, head, name) for lines in openings]
        before = Lesson(head, old)
        edited = edited if added else _offering(edited, lesson)
        return Case(kind, before, lesson, _offering(self._steering, before), edited, openings)

    def _linked(self, head: str) -> list[str]:
        graph = self._graph
        row = self._steering.planner.steps.to[graph.index[head]][:OLD_LINKS]
        names = (graph.concepts[number] for number in row[graph.traits.topic[row] > 0])
        return [name for name in names if not same_word(name, head)]

    def _tail(self, head: str, old: str, rng: random.Random, anywhere: bool) -> str:
        graph, barred = self._graph, self._graph.neighbours(head)
        likeness = graph.matrix[self._topics] @ graph.matrix[graph.index[old]]
        names = (graph.concepts[number] for number in self._topics[np.argsort(-likeness)])
        free = [name for name in names if name not in barred and head not in name]
        return rng.choice(free if anywhere else free[:NEAR_TAILS])


def _offering(steering: Steering, lesson: Lesson) -> Steering:
    """Its plans consider this step of the graph as they would a taught one."""
    planner = copy.copy(steering.planner)
    planner.steps = copy.copy(planner.steps)
    planner.steps.offers = {lesson.source: [lesson.keyword]}
    return Steering(planner, steering.encoder)


def _renamed(lines: Lines, old: str, new: str) -> Lines:
    return [*lines[:-1], replace(lines[-1], text=re.sub(rf"(?i)\b{old}\w*", new, lines[-1].text))]
