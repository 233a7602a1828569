"""TopKG's tables (Yang et al. 2022): conversations on TGConv, and bridges on OTTers."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from chatbot.bot import Bot
from chatbot.evaluation.measures import Tally, tally
from chatbot.evaluation.otters import COPYING, Settings, run_otters
from chatbot.evaluation.papers.table import Table
from chatbot.evaluation.simulation import transcript_of_scene
from chatbot.evaluation.tgconv import HEADERS, row_of, tgconv_scenes
from chatbot.evaluation.work import Work
from models.transcript import transcript_of

QUICK_ROWS = 12
QUICK_PAIRS = 40
TARGETS = ("easy", "hard")
PUBLISHED = ("Succ", "Turns", "Coh")
SELF_PLAY = {  # Each of our systems, and the published ones that it stands nearest: easy, and hard.
    "topkg": {"TopKG": ("48.9 3.95 0.31", "27.3 4.96 0.33")},
    "no-ppo": {},
    "route": {},
    "no-plan": {"TopKG without the plan": ("35.4 4.51 0.32", "21.3 7.18 0.32")},
    "greedy": {
        "CKC": ("41.9 4.08 0.35", "24.8 6.88 0.33"),
        "DKRN": ("38.6 4.24 0.33", "21.7 7.19 0.31"),
        "MultiGen": ("26.7 2.55 0.21", "19.6 7.31 0.24"),
    },
    "gpt2": {"GPT-2": ("22.3 2.86 0.23", "17.3 2.94 0.21")},
    "blurt": {},
}
OTTERS_MEASURES = ("BLEU", "hits@1", "hits@3", "METEOR", "ROUGE-L", "CIDEr")
OTTERS = {  # The ablations were published with the first three measures alone.
    "K=10, H=3": "15.35 7.78 22.06 13.41 27.16 17.18",
    "no plan": "14.89 7.45 21.14",
    "K=5, H=3": "13.24 6.77 21.22",
    "K=20, H=6": "15.24 7.79 21.63",
    COPYING: "",
}


def tgconv_tables(
    work: Work, limit: int | None, seed: int, load: Callable[[Path], Bot]
) -> Iterator[Table]:
    """`load` gives the bot for a home folder. That is a new one, so that no edit takes part."""
    with TemporaryDirectory() as home:
        bot = cache(lambda: load(Path(home)))
        for at, targets in enumerate(TARGETS):
            title = f"TGConv, {targets} targets, in self-play unless it says otherwise"
            table = Table(targets, title, HEADERS[:-1])
            for system, rivals in SELF_PLAY.items():
                cells = played(work, bot, system, targets, "self-play", limit, seed)
                table.add_ours(system, cells)
                for rival, figures in rivals.items():
                    table.add_published(rival, PUBLISHED, figures[at])
            cells = played(work, bot, "topkg", targets, "visitor", limit, seed)
            table.add_ours("topkg, with a visitor", cells)
            yield table


def played(
    work: Work,
    bot: Callable[[], Bot],
    system: str,
    targets: str,
    protocol: str,
    limit: int | None,
    seed: int,
) -> dict[str, str]:
    """One row's cells. Its transcripts stay in the work's folder, for `segue eval compare`."""
    scenes, name = tgconv_scenes("test", targets, 2)[:limit], f"{system}-{targets}-{protocol}"

    def play(at: int) -> object:
        transcript = transcript_of_scene(bot(), scenes[at], at, protocol, system, seed)
        return json.loads(transcript.to_json())

    def count(at: int) -> object:
        return asdict(tally(transcript_of(records[at]), bot().encoder))

    records = work.each(name, len(scenes), play, f"{system}, {targets}, {protocol}")
    counts = work.each(f"{name}.counts", len(scenes), count)
    return dict(zip(HEADERS, row_of(system, [Tally(**x) for x in counts]), strict=True))


def otters_tables(work: Work, settings: Settings) -> Iterator[Table]:
    table = Table("otters", "OTTers, out of domain", OTTERS_MEASURES)
    for result in run_otters(settings, "test", work):
        table.add_ours(result.name, result.scores)
        if figures := OTTERS[result.name]:
            table.add_published(result.name, OTTERS_MEASURES[: len(figures.split())], figures)
    yield table
