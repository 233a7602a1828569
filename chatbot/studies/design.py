"""What a study holds: dialogues, or pairs of them, and how a rater gets to see them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from kg.words import fold
from models.transcript import Line, Transcript, read_transcripts

NAME = re.compile(r"\w[\w .\-]{0,63}")
STARTER_FILE = Path(__file__).with_name("starter.jsonl")
MAX_ITEMS = 100_000
HARD_BELOW_ZIPF = 3.5  # It agrees with TGConv dev on 99% of easy targets and 95% of hard ones.


@dataclass(frozen=True)
class Study:
    name: str
    paired: bool = False
    """Whether raters compare two dialogues, and do not score one."""
    wanted: int = 3
    """Ratings of each item."""
    closed: bool = False

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise ValueError(
                "A study's name is 1 to 64 letters, digits, spaces, dots and hyphens, "
                "and begins with a letter or digit."
            )


@dataclass(frozen=True)
class Item:
    difficulty: str
    first: Transcript
    second: Transcript | None = None


STARTER, POOL = Study("starter"), Study("pool")


def read_dialogues(path: Path, others: Iterable[Path] = ()) -> list[Transcript]:
    """One that names no system is given the file's name, with its folder if `others` share that."""
    transcripts = read_transcripts(path)
    if not transcripts:
        raise ValueError(f"{path.name} holds no transcripts.")
    for number, transcript in enumerate(transcripts, 1):
        if not transcript.turns:
            raise ValueError(f"Transcript {number} of {path.name} has no turns.")
    is_shared = any(other != path and other.stem == path.stem for other in others)
    name = f"{path.resolve().parent.name}/{path.name}" if is_shared else path.stem
    return [replace(t, system=(t.system or "").strip() or name) for t in transcripts]


def items_of(transcripts: Sequence[Transcript], *, paired: bool) -> list[Item]:
    """Pairs are of two systems' dialogues with the same first line and target."""
    groups: Iterable[Sequence[Transcript]] = ([transcript] for transcript in transcripts)
    if paired:
        scenes: dict[tuple[str, str], dict[str | None, list[Transcript]]] = {}
        for one in transcripts:
            scene = scenes.setdefault((alike(one.turns[0].text), fold(one.target)), {})
            scene.setdefault(one.system, []).append(one)
        groups = (
            pair
            for systems in scenes.values()
            for ours, theirs in combinations(sorted(systems, key=str), 2)
            for pair in zip(systems[ours], systems[theirs], strict=False)
        )
    items = [Item(difficulty(group[0].target), *group) for group in groups]
    if not items:
        raise ValueError("No two systems have a dialogue with the same first line and target.")
    if len(items) > MAX_ITEMS:
        raise ValueError(f"That is {len(items):,} items, and a study's limit is {MAX_ITEMS:,}.")
    return items


def difficulty(target: str) -> str:
    from kg.vocabulary import zipf

    return "hard" if zipf(target) < HARD_BELOW_ZIPF else "easy"


def blinded(transcript: Transcript) -> Transcript:
    """With no system, keyword or source, and no habit of spelling that could tell the system."""
    speakers = [line.speaker for line in transcript.turns]
    opening = [*speakers, "bot"].index("bot")
    speakers[:opening] = ["context"] * opening
    texts = (alike(line.text) for line in transcript.turns)
    return Transcript(fold(transcript.target), tuple(map(Line, speakers, texts)))


def alike(text: str) -> str:
    """In lower case, and spaced as print is, whether or not it was tokenised."""
    text = fold(text).translate(str.maketrans("\u201c\u201d\u2018", '""\''))
    text = re.sub(r"(?<=\w) ?' ?(?=(s|t|m|d|re|ve|ll|clock)\b)", "'", text).replace(" n't", "n't")
    text = re.sub(r" (?=[.,!?;:)%])|(?<=[($]) ", "", re.sub(r" ?- ?", "-", text))
    text = re.sub(r'" ?([^"]*?) ?"', r'"\1"', text)
    text = re.sub(r"(?<=\d[.,:]) (?=\d)|(?<=\b[gw][oa]n) (?=na\b)", "", text)
    return re.sub(r"(?<=[.,!?;:])(?=[^\W\d])", " ", text)
