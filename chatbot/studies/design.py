"""What a study holds: dialogues, or pairs of them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from chatbot.studies.blinding import alike
from chatbot.studies.rubric import TOPKG, Rubric
from kg.graph import BUILT_IN
from kg.words import fold, known_spelling
from models.corpora.dialogue_files import read_dialogue_file
from models.transcript import Transcript, by_system, protocol_of

NAME = re.compile(r"\w[\w .\-]{0,63}")
STARTER_FILE = Path(__file__).with_name("starter.jsonl")
MAX_ITEMS = 100_000
HARD_BELOW_ZIPF = 3.5  # It agrees with TGConv dev on 99% of easy targets and 96% of hard ones.


@dataclass(frozen=True)
class Study:
    name: str
    paired: bool = False
    """Whether raters compare two dialogues, and do not score one."""
    wanted: int = 3
    """Ratings of each item."""
    closed: bool = False
    rubric: Rubric = TOPKG

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise ValueError(
                "A study's name is 1 to 64 letters, digits, spaces, dots and hyphens, "
                "and begins with a letter or digit."
            )
        if self.paired and self.rubric != TOPKG:
            raise ValueError("A side-by-side study asks only which is better: it takes no rubric.")


@dataclass(frozen=True)
class Item:
    difficulty: str
    first: Transcript
    second: Transcript | None = None


STARTER, POOL = Study("starter"), Study("pool")


def read_dialogues(path: Path) -> list[Transcript]:
    """One that names no system gets the file's name. Letter case does not part two systems."""
    transcripts = read_dialogue_file(path)
    for number, transcript in enumerate(transcripts, 1):
        if not transcript.turns:
            raise ValueError(f"Transcript {number} of {path.name} has no turns.")
    names = [" ".join((t.system or "").split() or path.stem.split()) for t in transcripts]
    spelled = {name.casefold(): name for name in reversed(names)}
    return [
        replace(transcript, system=spelled[name.casefold()])
        for transcript, name in zip(transcripts, names, strict=True)
    ]


def read_systems(paths: Iterable[Path], limit: int | None) -> tuple[list[Transcript], list[str]]:
    """The first dialogues of each system, and the new names of those that had to be renamed.

    Two runs of one program name the same system, so such systems are told apart by their files.
    """
    distinct = {path.resolve(): path for path in paths}
    files = {place: _first_of_each(read_dialogues(path), limit) for place, path in distinct.items()}
    uses = Counter(
        name for found in files.values() for name in {str(t.system).casefold() for t in found}
    )
    transcripts, renamed = [], set()
    for place, found in files.items():
        file = place.relative_to(os.path.commonpath(list(files))).as_posix()
        for transcript in found:
            name = str(transcript.system)
            if uses[name.casefold()] > 1:
                renamed.add(name := file if name == place.stem else f"{name} ({file})")
            transcripts.append(replace(transcript, system=name))
    return transcripts, sorted(renamed)


def _first_of_each(transcripts: Iterable[Transcript], limit: int | None) -> list[Transcript]:
    kept, seen = [], Counter[str | None]()
    for transcript in transcripts:
        seen[transcript.system] += 1
        if limit is None or seen[transcript.system] <= limit:
            kept.append(transcript)
    return kept


def protocol_note(transcripts: Iterable[Transcript]) -> str | None:
    """For a study in which one system talks to itself and another to a visitor."""
    played = {protocol_of(own): name for name, own in by_system(transcripts, "").items()}
    if not {"self-play", "visitor"} <= played.keys():
        return None
    return (
        f"The dialogues of {played['self-play']} are self-play, and those of {played['visitor']} "
        "have a visitor. Raters can tell them apart, and their scores are not of the same task."
    )


def items_of(transcripts: Sequence[Transcript], *, paired: bool) -> list[Item]:
    """Pairs are of two systems' dialogues with the same first line and target."""
    groups: Iterable[Sequence[Transcript]] = ([transcript] for transcript in transcripts)
    if paired:
        scenes: dict[tuple[str, str], dict[str | None, list[Transcript]]] = {}
        for one in transcripts:
            opener = alike(one.turns[0].text).replace(" ", "")
            scene = scenes.setdefault((opener, fold(one.target)), {})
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
    """Always by the built-in graph, so that studies can be compared. A word outside it is hard."""
    zipfs = _zipfs()
    known = known_spelling(fold(target), zipfs)
    return "easy" if known and zipfs[known] >= HARD_BELOW_ZIPF else "hard"


@cache
def _zipfs() -> dict[str, float]:
    """Read apart from `Graph.load`, which also loads the triples and the vectors."""
    with np.load(BUILT_IN / "graph.npz") as saved:
        concepts = saved["concepts"].tobytes().decode().split("\n")
        return dict(zip(concepts, saved["zipf"].tolist(), strict=True))
