"""Reads dialogues from a chit-chat file, in the layouts that such corpora come in."""

import re
from pathlib import Path

from kg.tables import MEGABYTE, read_json, read_rows, read_text, suffix

MAX_BYTES = 200 * MEGABYTE
KEYS = ("session", "dialog", "dialogue", "turns", "utterances", "messages")
TEXT_KEYS = ("text", "content")
SPEAKER = re.compile(r"^[ \t]*(?:user|speaker|person) ?\w: *(.*\S)", re.MULTILINE | re.IGNORECASE)


def read_dialogues(path: Path) -> list[list[str]]:
    """Each dialogue's utterances.

    - JSON or JSON Lines: a list of utterances, or an object that holds one under a name in KEYS.
    - A table: a dialogue a row, as one cell of "User 1: ..." lines, or an utterance a cell.
    - Text: an utterance a line, with an empty line between dialogues.
    """
    if suffix(path) in (".json", ".jsonl"):
        dialogues = _from_json(path)
    elif suffix(path) in (".csv", ".tsv", ".xlsx"):
        dialogues = _from_table(path)
    else:
        blocks = re.split(r"\n\s*\n", read_text(path, MAX_BYTES))
        dialogues = [SPEAKER.findall(block) or block.split("\n") for block in blocks]
    tidied = ([" ".join(text.split()) for text in texts if text.strip()] for texts in dialogues)
    if found := [texts for texts in tidied if len(texts) > 1]:
        return found
    raise ValueError(f"{path.name} holds no dialogue of two or more utterances.")


def _from_json(path: Path) -> list[list[str]]:
    records = [value for _, value in read_json(path, MAX_BYTES)]
    if len(records) == 1 and isinstance(records[0], list) and _utterances(records[0]) is None:
        records = records[0]
    dialogues = []
    for number, record in enumerate(records, 1):
        if (texts := _utterances(record)) is None:
            raise ValueError(
                f"Dialogue {number} of {path.name} is not a list of utterances, "
                f"and has none named {', '.join(KEYS)}."
            )
        dialogues.append(texts)
    return dialogues


def _utterances(record: object) -> list[str] | None:
    items = _field(record, KEYS)
    if not isinstance(items, list):
        return None
    texts = [text for item in items if isinstance(text := _field(item, TEXT_KEYS), str)]
    return texts if len(texts) == len(items) else None


def _field(value: object, names: tuple[str, ...]) -> object:
    if isinstance(value, dict):
        return next((value[name] for name in names if name in value), None)
    return value


def _from_table(path: Path) -> list[list[str]]:
    rows = [cells for _, cells in read_rows(path, MAX_BYTES)]
    if any(scripts := [SPEAKER.findall("\n".join(cells)) for cells in rows]):
        return scripts
    if any(cells[0].isdigit() for cells in rows) and all(
        cells[0].isdigit() for cells in rows[2:]
    ):  # Ids, under a title and a header at most.
        return [cells[1:] for cells in rows if cells[0].isdigit()]
    return rows
