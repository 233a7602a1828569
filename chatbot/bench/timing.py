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
