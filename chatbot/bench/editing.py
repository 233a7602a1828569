"""How long an edit takes to reach the planner, and the bot to adapt."""

import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

from chatbot.bench.timing import Row, seconds
from chatbot.bot import Bot
from chatbot.storage.workspaces import MAX_BROWSER_EDITS
from chatbot.workspace import Workspace
from kg.tables import write_rows

FIVE = [
    ("zorblat", "IsA", "coffee"),
    ("dog", "RelatedTo", "volcano"),
    ("piano", "AtLocation", "beach"),
    ("rain", "CausesDesire", "pancake"),
    ("garden", "HasA", "telescope"),
]


def report(bot: Bot, repeats: int) -> Iterator[Row]:
    space, topics = bot.workspace("bench"), bot.graph.topics()
    yield "An edit, until it is stored and the planner has it", _edits(space, repeats)
    space.reset()
    for triple in FIVE:
        space.add(*triple)
    first, later = seconds(space.adapt), statistics.median(seconds(space.adapt) for _ in range(3))
    yield "Adapting to five edits", f"{later:.1f} s; the first time {first:.1f} s"
    names = (name for number, topic in enumerate(topics) for name in (topic, f"ware {number}"))
    rows = [(head, "RelatedTo", tail) for head, tail in pairwise(names)][:MAX_BROWSER_EDITS]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "shop.csv").write_bytes(write_rows(rows, ".csv"))
        space.import_file(path)
    yield f"An edit after {len(rows):,} others", _edits(space, repeats)


def _edits(space: Workspace, repeats: int) -> str:
    def edit(name: str) -> None:
        space.add(name, "IsA", "coffee")
        space.steering.planner.island(name)

    times = [seconds(partial(edit, f"blend {number}")) for number in range(3 * repeats)]
    return f"{1000 * statistics.median(times):.0f} ms"
