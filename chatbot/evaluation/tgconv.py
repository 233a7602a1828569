"""The TGConv benchmark: which scenes are played, and the table of their measures."""

from collections.abc import Sequence
from itertools import chain, cycle

from tabulate import tabulate

from chatbot.evaluation.measures import summarise, tally
from chatbot.evaluation.simulation import TERSE_ANSWERS, Scene
from kg.encoder import Encoder
from models.corpora.public import records, tgconv_rows
from models.transcript import Line, Transcript

MTGP = {  # Each protocol's file, and who speaks in turn after the context.
    "self-play": ("mtgp/nouser_conv.json", ["bot"]),
    "visitor": ("mtgp/user_conv.json", ["user", "bot"]),
}
DIGITS = {"Succ": 1, "Smooth": 1, "Turns": 2, "Coh": 2, "Echo": 1}


def tgconv_scenes(split: str, targets: str, context: int) -> list[Scene]:
    """`targets` is "easy", "hard", or "mixed" for each in turn."""
    return [
        Scene(
            row.dialogue[:context],
            row.hard_target
            if {"easy": 0, "hard": 1, "mixed": number % 2}[targets]
            else row.easy_target,
        )
        for number, row in enumerate(tgconv_rows(split))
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


def table(transcripts: Sequence[Transcript], encoder: Encoder, protocol: str) -> str:
    passed_over = TERSE_ANSWERS if protocol == "terse" else ()
    summary = summarise([tally(transcript, encoder, passed_over) for transcript in transcripts])
    cells = [
        "{0.value:.{1}f} ({0.low:.{1}f} to {0.high:.{1}f})".format(e, DIGITS[name]) if e else "none"
        for name, e in summary.items()
    ]
    return tabulate([[len(transcripts), *cells]], ["Dialogues", *summary], "github")
