"""How well the bot states, answers from and changes with graphs that it has never seen."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from chatbot.bot import Bot
from chatbot.chat import OPENERS
from chatbot.evaluation.figures import Figure, share
from chatbot.turn import Turn
from chatbot.workspace import Workspace
from kg.encoder import Encoder
from kg.triple import Triple
from kg.words import mentions
from models.answers.network import CHAT, DESCRIBE, UNTOLD
from models.answers.paths import ways_of
from models.answers.reader import Reader, Wanted, likeliest
from models.answers.wordings import Wordings
from models.context import MAX_TURNS
from models.corpora.graph_questions import Lesson, Question
from models.training.wordings import SHOTS
from models.weights import WORDINGS, find_weights, load_weights
from models.writer import telling

HEADERS = ("Method", "One hop", "Two hops", "Owned up", "Own wording", "Others unchanged")
ARRIVALS, EDITS = 3, 4  # For each graph.
ANSWERS = ("yes", "sometimes", "not really", "sure")
ELSEWHERE = "volcano"  # The target, while a question is asked.
PLAIN_PACE = 0.01  # Sets plain fine-tuning's step size. Tuned on the validation graphs.
NO_MATCH = 0.6  # Under this cosine the nearest triple is no answer. Tuned likewise.
MEASURES = {
    1: "One-hop questions answered rightly",
    2: "Two-hop questions answered rightly",
    UNTOLD: "Questions that no fact answers, owned up to",
    DESCRIBE: '"What is it?" answered',
    CHAT: "Small talk left unanswered by the graph",
}


def in_chats(
    bot: Bot, lessons: Sequence[Lesson], seen: Callable[[str, bool, Turn], object]
) -> Iterator[tuple[str, str]]:
    """A row for each measure, from whole turns. `seen` is shown each, under its measure."""
    outcomes = defaultdict(list)
    for number, lesson in enumerate(lessons):
        space = bot.workspace(f"graph {number}")
        for triple in lesson.typed:
            space.add(*triple)
        for name, is_right, turn in _trials(bot, space, lesson, random.Random(number)):
            outcomes[name].append(is_right)
            seen(name, bool(is_right), turn)
    return ((name, share(found)) for name, found in outcomes.items())


def _trials(
    bot: Bot, space: Workspace, lesson: Lesson, rng: random.Random
) -> Iterator[tuple[str, bool, Turn]]:
    def ask(question: Question) -> Turn:
        return bot.start(ELSEWHERE, seed=0, workspace=space).say(question.text)

    def states(turn: Turn, triple: Triple) -> bool:
        head, tail = space.concept(triple.head), space.concept(triple.tail)
        is_fact = any(
            (t.head, t.relation, t.tail) == (head, triple.relation, tail) for t in turn.facts
        )
        return is_fact and mentions(turn.reply, head) and mentions(turn.reply, tail)

    for head in rng.sample(sorted({head for head, _, _ in lesson.typed}), ARRIVALS):
        with suppress(ValueError):  # A name that is refused as a target.
            chat = bot.start(head, seed=0, workspace=space)
            turn = chat.say(rng.choice(OPENERS))
            while not turn.reached and turn.number < MAX_TURNS:
                turn = chat.say(rng.choice(ANSWERS))
            is_stated = any(states(turn, fact) for fact in lesson.around(head.lower()))
            yield "Arrivals that state a taught fact", is_stated, turn
    answered = []  # As in DyKgChat, an edit starts from the entity of the bot's own reply.
    for question in lesson.questions:
        turn, end = ask(question), question.end
        if not turn.keyword and [fact.head for fact in turn.facts] == [turn.source]:
            answered.append((question, turn.facts[0]))
        if isinstance(end, str):
            is_owned = any(x.partition("{")[0] in turn.reply for x in telling.UNTOLD)
            is_answer = turn.keyword is None and bool(turn.facts)
            is_right = {UNTOLD: is_owned, DESCRIBE: is_answer, CHAT: not (is_owned or is_answer)}
            yield MEASURES[end], is_right[end], turn
        else:
            is_only = {t.relation for t in turn.facts} <= {link.triple.relation for link in end}
            yield MEASURES[len(end)], is_only and states(turn, end[-1].triple), turn
    for question, old in rng.sample(answered, min(EDITS, len(answered))):
        others = [t.tail for t in lesson.triples if not mentions(question.text, t.tail)]
        tails = {t.tail for t in space.graph.taught(old.head)} | {old.head}
        new = rng.choice([x for x in others if not any(mentions(x, y) for y in tails)])
        space.change((old.head, old.relation, old.tail), old.head, old.relation, new)
        turn = ask(question)
        has_new, has_old = (mentions(turn.reply, space.concept(x)) for x in (new, old.tail))
        yield "After an edit, the new entity and not the old", has_new and not has_old, turn
        space.undo()


def by_method(
    reader: Reader, encoder: Encoder, lessons: Sequence[Lesson], weights: Path | None
) -> Iterator[list[str]]:
    """The walk alone, given each question's concept. Each graph's wordings are taught together."""
    learners = {"Plain fine-tuning": Wordings(), "MAML": Wordings(), "ADML": Wordings()}
    torch.nn.init.constant_(learners["Plain fine-tuning"].pace, PLAIN_PACE)
    for method, name in WORDINGS.items():
        load_weights(learners[method.upper()], find_weights(weights, name))
    outcomes: dict[str, dict[object, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for lesson in lessons:
        shots = [question for own in lesson.wordings for question in own[:SHOTS]]
        held_out = [question for own in lesson.wordings for question in own[SHOTS:]]
        questions = [*lesson.questions, *held_out]
        asked = [*map(lesson.asked, questions)]
        support = [*map(lesson.asked, shots)], [q.end[0].way for q in shots]  # type: ignore[union-attr]
        reading = reader.read(asked)
        readers = {"No adaptation": reader} | {
            name: reader.taught(*support, learner) for name, learner in learners.items()
        }
        found = {"Nearest triple by cosine": [_nearest(encoder, lesson, q) for q in questions]} | {
            name: [likeliest(ends)[0] for ends in one.ends(asked, reading)]
            for name, one in readers.items()
        }
        for name, answers in found.items():
            before = found["No adaptation" if name in readers else name]
            for question, answer, old in zip(questions, answers, before, strict=True):
                wanted = question.wanted
                kind = wanted if isinstance(wanted, str) else len(wanted)
                outcomes[name]["own" if question in held_out else kind].append(answer == wanted)
                outcomes[name]["same"] += [answer == old] * (question not in held_out)
    for name, own in outcomes.items():
        means = (100 * float(np.mean(own[x])) for x in (1, 2, UNTOLD, "own", "same"))
        yield [name, *(Figure(f"{x:.1f}%", None if np.isnan(x) else x) for x in means)]


def _nearest(encoder: Encoder, lesson: Lesson, question: Question) -> Wanted:
    """The path whose triples, as sentences, read most like the question."""
    _, paths = lesson.asked(question)
    texts = [". ".join(str(link.triple) for link in path) for path in paths]
    cosines = encoder.encode(texts) @ encoder.encode_line(question.text)
    return ways_of(paths[int(cosines.argmax())]) if cosines.max() >= NO_MATCH else UNTOLD
