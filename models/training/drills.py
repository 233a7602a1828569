"""Training dialogues put together from the examples. A response and its step are a line each."""

import random
from collections import defaultdict
from collections.abc import Iterator

from models.transcript import Line, Transcript
from models.writer.examples import Exchange, read_questions, read_responses
from models.writer.instructed import OPENING, Message, in_turns

TURNS = 3
GENERAL_SHARE = 0.15  # Of messages, those that are about no one thing.
RECITED = 4  # Questions on words that have no exchanges, for each dialogue.


def drills(count: int, rng: random.Random) -> Iterator[Transcript]:
    """`count` dialogues along the links that have questions, each followed by a recital.

    A recital is bare questions on rare words, which teach how to ask about one that has none.
    """
    questions, onward = read_questions(), defaultdict(list)
    exchanges: dict[str, list[Exchange]] = defaultdict(list)
    for (act, word), found in read_responses().items():
        exchanges[word] += found if act != "answer" else []
    for word, after in questions:
        if after in exchanges and after not in ("", word):
            onward[after].append(word)
    rare = [word for word, _ in questions if word not in exchanges]
    rng.shuffle(rare)
    for number in range(count):
        word, lines = rng.choice(list(onward)), list[Line]()
        while word in onward and len(lines) < 3 * TURNS:
            exchange = rng.choice(exchanges["" if rng.random() < GENERAL_SHARE else word])
            keyword = rng.choice(onward[word])
            lines += [Line("context", exchange.message), Line("bot", exchange.response)]
            lines.append(Line("bot", rng.choice(questions[keyword, word]), word, keyword))
            word = keyword
        yield Transcript(word, tuple(lines), "model-written")
        recited = [rare[(RECITED * number + at) % len(rare)] for at in range(RECITED)]
        recital = (Line("bot", rng.choice(questions[x, ""]), None, x) for x in recited)
        yield Transcript(recited[-1], tuple(recital), "model-written")


def prompted_chats(count: int, rng: random.Random) -> Iterator[list[Message]]:
    """Chats as the instructed model sees them: its opening, then an exchange of each act."""
    by_act: dict[str, list[Exchange]] = defaultdict(list)
    for (act, _), found in read_responses().items():
        by_act[act] += found
    for _ in range(count):
        exchanges = [rng.choice(own) for own in rng.sample([*by_act.values()], len(by_act))]
        yield [*OPENING, *in_turns([text for x in exchanges for text in (x.message, x.response)])]
