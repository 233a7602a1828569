"""The transcript: one JSON line a dialogue, for training data, evaluation output and exports."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kg.tables import MEGABYTE, read_json
from kg.words import fold

SPEAKERS = ("context", "user", "bot")
MAX_BYTES = 200 * MEGABYTE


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
        if not (isinstance(self.target, str) and self.target.strip()):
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
        except KeyError as error:
            raise ValueError(f"{place} of {path.name} has no {error}.") from None
        except (ValueError, TypeError) as error:
            raise ValueError(f"{place} of {path.name} is no transcript: {error}.") from None
    return transcripts


def transcript_of(record: dict[str, Any]) -> Transcript:
    lines = (
        Line(fold(str(turn["speaker"])), turn["text"], turn.get("source"), turn.get("keyword"))
        for turn in record["turns"]
    )
    return Transcript(record["target"], tuple(lines), record.get("system"))
