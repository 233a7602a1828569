"""The transcript: one JSON line a dialogue, for training data, evaluation output and exports."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import Any

from kg.tables import MEGABYTE, read_json
from kg.words import fold

SPEAKERS = ("context", "user", "bot")
MAX_BYTES = 200 * MEGABYTE
NO_TARGET = ""  # Of a dialogue from a corpus, which can be rated but not scored or trained on.


@dataclass(frozen=True)
class Line:
    speaker: str
    text: str
    source: str | None = None
    """The concept that the line picks up."""
    keyword: str | None = None

    def __post_init__(self) -> None:
        if self.speaker not in SPEAKERS:
            raise ValueError(f"the speaker is {self.speaker!r}, not one of {', '.join(SPEAKERS)}")
        if not all(isinstance(x, str) for x in (self.text, self.source or "", self.keyword or "")):
            raise ValueError("a turn's text, source and keyword must be strings")


@dataclass(frozen=True)
class Transcript:
    target: str
    turns: tuple[Line, ...]
    system: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.target, str) or self.target.isspace():
            raise ValueError("the target must be a word or phrase")
        if not isinstance(self.system, str | None):
            raise ValueError("the system must be a string")

    def to_json(self) -> str:
        record = asdict(self, dict_factory=lambda items: {k: v for k, v in items if v is not None})
        return json.dumps(record, ensure_ascii=False)


def read_transcripts(path: Path) -> list[Transcript]:
    """From JSON Lines, or from one JSON list."""
    values = read_json(path, MAX_BYTES)
    records = [(f"Line {number}", value) for number, value in values]
    if len(values) == 1 and isinstance(values[0][1], list):
        records = [(f"Item {number}", item) for number, item in enumerate(values[0][1], 1)]
    transcripts = []
    for place, record in records:
        try:
            transcripts.append(transcript_of(record))
            if not transcripts[-1].target:
                raise KeyError("target")
        except KeyError as error:
            raise ValueError(f"{place} of {path.name} has no {error}.") from None
        except (ValueError, TypeError) as error:
            raise ValueError(f"{place} of {path.name} is no transcript: {error}.") from None
    return transcripts


def by_system(transcripts: Iterable[Transcript], unnamed: str) -> dict[str, list[Transcript]]:
    """Each system's own, so that two are never scored as one. Letter case does not part two."""
    systems: dict[str, list[Transcript]] = {}
    spelled: dict[str, str] = {}
    for transcript in transcripts:
        name = " ".join((transcript.system or "").split()) or unnamed
        name = spelled.setdefault(name.casefold(), name)
        systems.setdefault(name, []).append(replace(transcript, system=name))
    return systems


def protocol_of(transcripts: Iterable[Transcript]) -> str | None:
    """Either "self-play" or "visitor", if every dialogue that shows who answers the bot agrees."""
    followers = set()
    for transcript in transcripts:
        speakers = [*dropwhile(lambda who: who != "bot", (x.speaker for x in transcript.turns))]
        if speakers.count("bot") > 1:
            followers |= {after for who, after in pairwise(speakers) if who == "bot"}
    if followers == {"bot"}:
        return "self-play"
    return "visitor" if followers == {"user"} else None


def transcript_of(record: dict[str, Any]) -> Transcript:
    lines = (
        Line(fold(str(turn["speaker"])), turn["text"], turn.get("source"), turn.get("keyword"))
        for turn in record["turns"]
    )
    return Transcript(record["target"], tuple(lines), record.get("system"))
