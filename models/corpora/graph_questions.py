"""Small model-written graphs, with questions about them and the path that answers each."""

import random
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from kg.edit.changes import clean_relation
from kg.triple import TAUGHT, Triple
from kg.words import fold
from models.answers.network import CHAT, DESCRIBE, UNTOLD, End
from models.answers.paths import Link, masked, paths_from, ways_of
from models.answers.reader import Asked, Wanted

FOLDER = Path(__file__).parents[1] / "data" / "answers"
GATE_MARKS = {"0": UNTOLD, "*": DESCRIBE, "-": CHAT}
WAY_LINES = 7


@dataclass(frozen=True)
class Question:
    text: str
    start: str
    end: End

    @property
    def wanted(self) -> Wanted:
        return self.end if isinstance(self.end, str) else ways_of(self.end)


@dataclass(frozen=True)
class Lesson:
    """A graph as an owner might teach it."""

    typed: list[tuple[str, str, str]] = field(default_factory=list)
    triples: list[Triple] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    own: list[Question] = field(default_factory=list)
    """Questions in the owner's own wordings, each wording WAY_LINES times in a row."""
    renamed: dict[str, str] = field(default_factory=dict)
    """In an edited graph, the concept that has taken each one's place."""

    @property
    def wordings(self) -> list[list[Question]]:
        return [self.own[at : at + WAY_LINES] for at in range(0, len(self.own), WAY_LINES)]

    def asked(self, question: Question) -> Asked:
        start = self.renamed.get(question.start, question.start)
        return masked(question.text, question.start), paths_from(start, self.around, question.text)

    def with_others(self, concepts: Collection[str], rng: random.Random) -> "Lesson":
        """An edited graph, in which concepts from other graphs take the place of these."""
        drawn = (x for x in rng.sample(_names(), 10 * len(self.triples)) if not self.around(x))
        new = dict(zip(sorted(concepts), drawn, strict=False))
        triples = [
            replace(t, head=new.get(t.head, t.head), tail=new.get(t.tail, t.tail))
            for t in self.triples
        ]
        return replace(self, triples=triples, renamed=new)

    def around(self, concept: str) -> list[Triple]:
        return [triple for triple in self.triples if concept in (triple.head, triple.tail)]


@cache
def read_lessons(split: str) -> list[Lesson]:
    """ "training", "validation" or "test". Each was written without sight of the others."""
    paths = sorted((FOLDER / split).glob("*.tsv"))
    return [x for path in paths for x in _lessons(path.read_text("utf-8").splitlines())]


@cache
def _names() -> list[str]:
    triples = (triple for lesson in read_lessons("training") for triple in lesson.triples)
    return sorted({end for triple in triples for end in (triple.head, triple.tail)})


def _lessons(lines: Sequence[str]) -> Iterator[Lesson]:
    """A question marks its concept with brackets, and names facts by id: minus means backward."""
    for block in re.split(r"(?m)^graph\t.*\n", "\n".join(lines))[1:]:
        lesson, facts = Lesson(), {}
        for kind, *cells in (line.split("\t") for line in block.splitlines()):
            if kind == "fact":
                id, head, relation, tail = cells
                facts[int(id)] = Triple(fold(head), clean_relation(relation), fold(tail), 1, TAUGHT)
                lesson.typed.append((head, relation, tail))
                lesson.triples.append(facts[int(id)])
                continue
            before, start, after = re.split(r"[\[\]]", cells[0])
            end = GATE_MARKS.get(cells[1]) or tuple(
                Link(facts[abs(id)], id > 0) for id in map(int, cells[1].split())
            )
            question = Question(before + start + after, fold(start), end)
            (lesson.own if kind == "way" else lesson.questions).append(question)
        yield lesson
