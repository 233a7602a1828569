"""Training dialogues put together from model-written parts, so that each word comes up again.

A word seen once teaches a small model nothing, and it falls back on "Do you have a kitchen?".
Here the question that belongs to a word returns several times, each after other lines.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kg.graph import Graph
from kg.plan.steps import Steps
from kg.words import mentions
from models.training.drill_lines import Parts, Remark, read_parts
from models.transcript import Line, Transcript
from models.writer.checks import echoes

TURNS = 4
NEAREST = 16
LEAD_INS = ("Speaking of {},", "Speaking of {},", "Talking about {},", "On the subject of {},")
SIGNPOSTS = ("On another note,", "Random question,", "By the way,")  # When nothing was picked up.
LEAD_IN_SHARE = 0.9
OWN_WORD_SHARE = 0.1  # Of openers, those whose own word is the keyword, as when it is the target.
OPENER_SHARE = 0.4  # The other dialogues begin midway, with one of the bot's questions.
PERSIST_SHARE = 0.35  # Of answers, those after which the bot goes on from its own keyword.
CLIPPED_SHARE = 0.25  # "Ever seen a walrus?" is the way out when the full form would be an echo.
TERSE_SHARE = 0.15
ASIDE_SHARE = 0.08
TERSE = {
    "yeah, yes, yep, sure, sometimes, kinda, i guess": ("I see.", "Good to know."),
    "no, nope, nah, not really, idk": ("Fair enough.", "That's okay."),
    "why?, yes. why?, no why?, Sometimes. Why?": ("Just curious.",),
}
YES_OR_NO = re.compile(r"(Do|Does|Did|Have|Are|Is|Were|Would|Can|Could) (?!.* or )")


def drills(graph: Graph, passes: int, rng: random.Random) -> Iterator[Transcript]:
    """Each word answers a visitor `passes` times, and each topic twice as often."""
    parts = read_parts()
    questions, onward = parts.questions, _onward(graph, parts.questions)
    topics = [word for word, question in questions.items() if question.answers]
    due = +Counter({word: passes * (1 + bool(q.answers)) for word, q in questions.items()})
    while due:
        lines: list[Line] = []
        remark: Remark | None = rng.choice(parts.openers)
        if rng.random() > OPENER_SHARE:
            topic = rng.choice(topics)
            lines.append(Line("bot", questions[topic].text, None, topic))
            remark = _answer(topic, parts, rng)
        while due and remark and len(lines) < 2 * TURNS:
            used = {remark.word, *(line.keyword for line in lines)}
            near = [word for word in onward[remark.word] if word in due and word not in used]
            source, lead_in = None, ""
            if remark.word in due and not lines and rng.random() < OWN_WORD_SHARE:
                keyword = remark.word
            elif near:
                source, keyword = remark.word, rng.choices(near, [due[w] ** 2 for w in near])[0]
                if mentions(remark.reaction, source):
                    lead_in = "Speaking of which,"
                elif remark.spoken and rng.random() < LEAD_IN_SHARE:
                    lead_in = rng.choice(LEAD_INS).format(remark.spoken)
            else:
                keyword = rng.choice(list(due))
                lead_in = rng.choice(SIGNPOSTS) if lines or remark.word else ""
            due[keyword] -= 1
            if not due[keyword]:
                del due[keyword]
            asked = _worded(questions[keyword].text, lines, rng)
            ending = f"{lead_in} {asked[0].lower()}{asked[1:]}" if lead_in else asked
            reply = Line("bot", f"{remark.reaction} {ending}", source, keyword)
            lines += [Line("context", remark.text), reply]
            remark = _answer(keyword, parts, rng)
        yield Transcript(keyword, tuple(lines), "model-written")


def recitals(graph: Graph, passes: int, rng: random.Random) -> Iterator[Transcript]:
    """The questions alone, in half the tokens. Each topic grade brings a word once more a pass."""
    questions = read_parts().questions
    grades = {word: int(graph.traits.topic[graph.index[word]]) for word in questions}
    words = [word for word, grade in grades.items() for _ in range(passes * (1 + grade))]
    rng.shuffle(words)
    for at in range(0, len(words), 2 * TURNS):
        lines: list[Line] = []
        for word in words[at : at + 2 * TURNS]:
            lines.append(Line("bot", _worded(questions[word].text, lines[-1:], rng), None, word))
        yield Transcript(words[at], tuple(lines), "model-written")


def _onward(graph: Graph, words: Iterable[str]) -> dict[str, list[str]]:
    """For each concept, those of the words that have it among their cheapest steps."""
    steps, onward = Steps(graph), defaultdict(list)
    for word in words:
        for number in steps.to[graph.index[word]][:NEAREST].tolist():
            onward[graph.concepts[number]].append(word)
    return onward


def _worded(question: str, earlier: Sequence[Line], rng: random.Random) -> str:
    if rng.random() < CLIPPED_SHARE or echoes(question, (line.text for line in earlier)):
        return re.sub("^Have you ever ", "Ever ", question)
    return question


def _answer(keyword: str, parts: Parts, rng: random.Random) -> Remark | None:
    """What the visitor says to the keyword's question. Its `word` is the one to go on from."""
    question, draw = parts.questions[keyword], rng.random()
    if draw < ASIDE_SHARE:
        aside = rng.choice(parts.asides)
        return aside if aside.word else replace(aside, word=keyword)
    if draw < ASIDE_SHARE + TERSE_SHARE and YES_OR_NO.match(question.text):
        texts, reactions = rng.choice(list(TERSE.items()))
        text = rng.choice(texts.split(", "))
        return Remark(text, rng.choice(reactions), keyword, question.spoken)
    if not question.answers:
        return None
    answer = rng.choice(question.answers)
    if answer.word and rng.random() > PERSIST_SHARE:
        return answer
    return replace(answer, word=keyword, spoken=question.spoken)
