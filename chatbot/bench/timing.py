"""What the benchmarks' visitor says, and medians of wall-clock times."""

import statistics
import time
from collections.abc import Callable, Sequence

Row = tuple[str, str]
"""What was measured, and the result."""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(works: Sequence[Callable[[], object]], repeats: int) -> list[float]:
    """Each is warmed up once. Then they take turns, so a slow spell hits them all."""
    rounds = [[seconds(work) for work in works] for _ in range(repeats + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


MESSAGES = (
    "I just got back from walking my dog.",
    "yeah, most days when the weather is good",
    "not really, I would rather stay home and cook",
    "my sister taught me how to bake bread",
    "sometimes",
    "we went to the beach last summer",
    "I work at a school, so I get long holidays",
    "no",
    "I listen to a lot of music on the train",
)
TARGETS = ("volcano", "violin", "kayak", "condor", "telescope", "diamond", "castle", "robot")
# For the large writer: what no example answers, so that its model has to.
VISITS = (
    ("I spent all morning repotting my tomato plants", "not much, I mostly potter about outside"),
    ("why do cats purr?", "ours sleeps on the radiator all winter"),
    ("my daughter just started learning the trumpet", "yes, though the neighbours are less keen"),
    ("we're driving up to Scotland on Friday", "no, but I've always wanted to try it"),
    ("just finished a 1000 piece jigsaw lol", "what's a good hobby for rainy weekends?"),
    ("I made a mushroom risotto for the first time", "it came out a bit sticky but tasted great"),
    ("how far away is the moon?", "i used to read a lot about space as a kid"),
    ("started a new job at the library this week", "the people are nice and it's very quiet"),
    ("my brother is building a boat in his garage", "he says it will be done by next summer"),
    ("I've been cycling to work since March", "about twenty minutes, mostly along the river"),
    ("what should I cook with leftover rice?", "i have eggs and some frozen peas"),
    ("we saw a fox in the garden last night", "sometimes, when I'm up early enough"),
    ("I'm reading a long novel about a lighthouse keeper", "not really, I prefer mysteries"),
    ("our team finally won a pub quiz", "geography is the only round I'm any good at"),
    ("who painted the Mona Lisa?", "I queued two hours to see it once"),
    ("been trying to learn Spanish on my commute", "yeah, but the verbs keep tripping me up"),
)
