"""Training dialogues put together from model-written parts, so that each word comes up again.

A word seen once teaches a small model nothing, and it falls back on "Do you have a kitchen?".
Here the question that belongs to a word returns several times, each after other lines.
"""

import csv
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from kg.graph import Graph
from kg.steps import Steps
from models.training.dialogues import BRIDGES
from models.transcript import Line, Transcript

QUESTIONS = BRIDGES.with_name("questions.tsv")
REMARKS = BRIDGES.with_name("remarks.tsv")
TURNS = 4
LEAD_INS = ("Speaking of {},", "Speaking of {},", "Talking about {},", "On the subject of {},")
SIGNPOSTS = ("On another note,", "Random question,", "By the way,")  # When nothing was picked up.
LEAD_IN_SHARE = 0.7
OWN_WORD_SHARE = 0.1  # Of remarks, those whose own word is the keyword, as when it is the target.
TERSE_SHARE = 0.3
ASIDE_SHARE = 0.2
TERSE = {
    "yeah, yes, yep, sure, sometimes, kinda, i guess": ("I see.", "Good to know."),
    "no, nope, nah, not really, idk": ("Fair enough.", "That's okay."),
    "why?, yes. why?, no why?, Sometimes. Why?": ("Just curious.",),
}
YES_OR_NO = re.compile(r"(Do|Does|Did|Have|Are|Is|Were|Would|Can|Could) (?!.* or )")


@dataclass(frozen=True)
class Remark:
    """A visitor's line, and the reaction that it calls for."""

    text: str
    reaction: str
    word: str = ""
    spoken: str = ""
    """The word as it follows "Speaking of"."""


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[Remark, ...]
    """Only topics have any."""


def read_questions() -> dict[str, Question]:
    with QUESTIONS.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return {
        word: Question(
            text,
            tuple(Remark(*pair, word, spoken) for pair in zip(rest[::2], rest[1::2], strict=True)),
        )
        for word, text, spoken, *rest in rows
    }


def read_remarks(place: str) -> list[Remark]:
    """Those that come "first" in a conversation, or "later"."""
    with REMARKS.open(encoding="utf-8", newline="") as file:
        return [Remark(*row) for at, *row in csv.reader(file, delimiter="\t") if at == place]


def drills(graph: Graph, passes: int, rng: random.Random) -> Iterator[Transcript]:
    """Each word is the keyword `passes` times, and each topic twice as often."""
    questions, steps = read_questions(), Steps(graph)
    openers, asides = read_remarks("first"), read_remarks("later")
    due = Counter({word: passes * (1 + bool(q.answers)) for word, q in questions.items()})
    while due:
        lines: list[Line] = []
        remark = rng.choice(openers)
        while due and len(lines) < 2 * TURNS:
            row = steps.to[graph.index[remark.word]].tolist() if remark.word in graph else []
            used = {remark.word, *(line.keyword for line in lines)}
            near = [w for number in row if (w := graph.concepts[number]) in due and w not in used]
            source, lead_in = None, ""
            if remark.word in due and not lines and rng.random() < OWN_WORD_SHARE:
                keyword = remark.word
            elif near:
                source, keyword = remark.word, rng.choices(near, [due[w] ** 2 for w in near])[0]
                if remark.spoken and rng.random() < LEAD_IN_SHARE:
                    lead_in = rng.choice(LEAD_INS).format(remark.spoken)
            else:
                keyword = rng.choice(list(due))
                lead_in = rng.choice(SIGNPOSTS) if lines or remark.word else ""
            due[keyword] -= 1
            if not due[keyword]:
                del due[keyword]
            asked = questions[keyword].text
            ending = f"{lead_in} {asked[0].lower()}{asked[1:]}" if lead_in else asked
            reply = Line("bot", f"{remark.reaction} {ending}", source, keyword)
            lines += [Line("user", remark.text), reply]
            remark = _answer(keyword, questions[keyword], asides, rng)
        yield Transcript(keyword, tuple(lines), "model-written")


def recitals(graph: Graph, passes: int, rng: random.Random) -> Iterator[Transcript]:
    """The questions alone, in half the tokens. Each topic grade brings a word once more a pass."""
    questions = read_questions()
    grades = {word: int(graph.traits.topic[graph.index[word]]) for word in questions}
    words = [word for word, grade in grades.items() for _ in range(passes * (1 + grade))]
    rng.shuffle(words)
    for at in range(0, len(words), 2 * TURNS):
        lines = [Line("bot", questions[w].text, None, w) for w in words[at : at + 2 * TURNS]]
        yield Transcript(words[at], tuple(lines), "model-written")


def _answer(keyword: str, question: Question, asides: list[Remark], rng: random.Random) -> Remark:
    if YES_OR_NO.match(question.text) and rng.random() < TERSE_SHARE:
        texts, reactions = rng.choice(list(TERSE.items()))
        spoken = question.answers[0].spoken if question.answers else ""
        return Remark(rng.choice(texts.split(", ")), rng.choice(reactions), keyword, spoken)
    if question.answers and rng.random() > ASIDE_SHARE:
        return rng.choice(question.answers)
    aside = rng.choice(asides)
    return aside if aside.word else Remark(aside.text, aside.reaction, keyword)
