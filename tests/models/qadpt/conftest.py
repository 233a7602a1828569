import random

import pytest
import torch

from models.qadpt.dykgchat import Sample, Vocabulary
from models.qadpt.model import Speaker

ENTITIES = 12
WORDS = ("_PAD", "_GO", "_EOS", "_UNK", "_KB", "friend?", "enemy?", "it's", ".")


@pytest.fixture(scope="session")
def vocabulary():
    return Vocabulary((*(f"e{n}" for n in range(ENTITIES)), *WORDS), ("friend", "enemy"))


@pytest.fixture(scope="session")
def questions(vocabulary):
    """Each asks for someone's friend or enemy, whom only that sample's graph can name."""
    rng, number = random.Random(0), vocabulary.tokens.index

    def question():
        asked, *others = rng.sample(range(ENTITIES), 3)
        relation = rng.randrange(2)
        message = (number(f"{vocabulary.relations[relation]}?"),)
        reply = (number("it's"), others[relation], number("."))
        return Sample(message, reply, (asked,), ((asked, 0, others[0]), (asked, 1, others[1])))

    return [question() for _ in range(400)]


@pytest.fixture(scope="session")
def untrained(vocabulary):
    def build(head="qadpt", hops=1):
        torch.manual_seed(0)
        return Speaker(vocabulary, head, hops, width=32).eval()

    return build
