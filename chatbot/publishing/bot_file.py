"""A whole bot as one JSON file. It holds text alone: weights are learned again from the edits."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chatbot.inputs import clean_message
from chatbot.storage.bots import Profile
from kg.edit.changes import ADD, EXAMPLE, Edit
from kg.edit.import_export import ACTION, ACTIONS, HEADER, edits_of
from kg.graph import Graph
from kg.tables import Row, read_json

FORMAT, VERSION = "segue-bot", 1
COLUMNS = (*HEADER, ACTION)
FIELDS = {
    "name": (str, "text"),
    "greeting": (str, "text"),
    "targets": (list, "a list"),
    "ordered": (bool, "true or false"),
    "adapted": (bool, "true or false"),
    "edits": (list, "a list"),
    "examples": (list, "a list"),
}


@dataclass(frozen=True)
class SavedBot:
    profile: Profile
    """As the file has it: only the graph that the edits make can tell whether it is fit."""
    edits: dict[int, Edit]
    adapted: bool


def write_bot(
    profile: Profile, edits: Sequence[Edit], examples: Sequence[str], *, adapted: bool
) -> bytes:
    rows = [
        {ACTION: edit.action}
        | {column: getattr(edit, column) for column in HEADER[:3] if getattr(edit, column)}
        | ({"weight": edit.weight} if edit.action == ADD else {})
        for edit in edits
    ]
    saved = {"format": FORMAT, "version": VERSION, **vars(profile), "adapted": adapted}
    saved |= {"edits": rows, "examples": list(examples)}
    return (json.dumps(saved, ensure_ascii=False, indent=1) + "\n").encode()


def read_bot(path: Path, graph: Graph, size: int, count: int) -> SavedBot:
    """The limits are those of an import: in bytes, and in edits of each action."""
    saved = _fields(path, size)
    rows = [_row(number, edit, path.name) for number, edit in enumerate(saved["edits"], 1)]
    edits = edits_of(COLUMNS, rows, path.name, graph, count)
    if (examples := len(saved["examples"])) > count:
        raise ValueError(f"{path.name} has {examples:,} example lines, and the limit is {count:,}.")
    for number, line in enumerate(saved["examples"], 1):
        try:
            edits[len(rows) + number] = Edit(EXAMPLE, clean_message(line))
        except ValueError as error:
            raise ValueError(f"Example line {number} of {path.name}: {error}") from None
    profile = Profile(saved["name"], saved["greeting"], tuple(saved["targets"]), saved["ordered"])
    return SavedBot(profile, edits, saved["adapted"])


def _fields(path: Path, size: int) -> dict[str, Any]:
    values = [value for _, value in read_json(path, size)]
    saved = values[0] if len(values) == 1 and isinstance(values[0], dict) else {}
    if saved.get("format") != FORMAT:
        raise ValueError(f"{path.name} is not a bot that Segue saved.")
    if saved.get("version") != VERSION:
        raise ValueError(f"{path.name} is of another version of the format. Upgrade Segue.")
    if unknown := saved.keys() - {"format", "version", *FIELDS}:
        raise ValueError(f"{path.name} has the unknown field {min(unknown)[:20]!r}.")
    for name, (kind, in_words) in FIELDS.items():
        if not isinstance(saved.get(name), kind):
            raise ValueError(f"In {path.name}, {name!r} must be {in_words}.")
    return saved


def _row(number: int, edit: object, file: str) -> Row:
    if not (isinstance(edit, dict) and edit.keys() <= {*COLUMNS}):
        raise ValueError(f"Row {number} of {file} must be an object of {', '.join(COLUMNS)}.")
    cells = [str(edit.get(c, "")) if c == "weight" else edit.get(c, "") for c in COLUMNS]
    if not all(isinstance(cell, str) for cell in cells):
        raise ValueError(f"Row {number} of {file}: all but the weight must be text.")
    if cells[-1] not in ACTIONS:
        raise ValueError(f"Row {number} of {file} has the unknown action {cells[-1][:20]!r}.")
    return number, cells
