"""The TGConv benchmark: which scenes are played, and the table of their measures."""

from collections.abc import Iterable, Sequence
from itertools import chain, cycle

from tabulate import tabulate

from chatbot.evaluation.figures import Figure, interval, number
from chatbot.evaluation.measures import DIGITS, Tally, summarise, tally
from chatbot.evaluation.simulation import TERSE_ANSWERS, Scene
from kg.encoder import Encoder
from models.corpora.public import records, tgconv_rows
from models.transcript import Line, Transcript

MTGP = {  # Each protocol's file, and who speaks in turn after the context.
    "self-play": ("mtgp/nouser_conv.json", ["bot"]),
    "visitor": ("mtgp/user_conv.json", ["user", "bot"]),
}
HEADERS = ("Dialogues", *DIGITS, "System")


def tgconv_scenes(split: str, targets: str, context: int) -> list[Scene]:
    """`targets` is "easy", "hard", or "mixed" for each in turn."""
    return [
        Scene(
            row.dialogue[:context],
            row.hard_target
            if {"easy": 0, "hard": 1, "mixed": at % 2}[targets]
            else row.easy_target,
        )
        for at, row in enumerate(tgconv_rows(split))
    ]


def mtgp_transcripts(protocol: str) -> list[Transcript]:
    """MTGP's published dialogues: the test rows' easy targets, from one utterance."""
    name, speakers = MTGP[protocol]
    return [
        Transcript(
            row.easy_target,
            tuple(map(Line, chain(["context"], cycle(speakers)), record["dialog"])),
            "mtgp",
        )
        for row, record in zip(tgconv_rows("test"), records(name), strict=True)
    ]


def tallies_of(transcripts: Iterable[Transcript], encoder: Encoder, protocol: str) -> list[Tally]:
    passed_over = TERSE_ANSWERS if protocol == "terse" else ()
    return [tally(transcript, encoder, passed_over) for transcript in transcripts]


def row_of(system: str, tallies: Sequence[Tally]) -> list[str]:
    cells = [
        interval(e.value, e.low, e.high, f".{DIGITS[name]}f") if e else Figure("none", None)
        for name, e in summarise(tallies).items()
    ]
    return [number(len(tallies)), *cells, system]


def table(rows: Sequence[Sequence[str]]) -> str:
    return tabulate(rows, HEADERS, "github", disable_numparse=True, colalign=["right"])
