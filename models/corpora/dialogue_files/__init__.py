"""Reads dialogues into transcripts, from the layouts that corpora and chat logs come in.

Text (`text`) and a table's rows (`tables`) become records, as JSON gives them. `grouping` makes
one record of each dialogue, and `records` makes that a transcript. What fits no rule is refused:
a field's name must never be taken for speech.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from kg.tables import read_json, read_text, suffix
from models.corpora.dialogue_files.grouping import compared, gathered, unwrapped
from models.corpora.dialogue_files.records import transcript
from models.corpora.dialogue_files.tables import from_table
from models.corpora.dialogue_files.text import from_text
from models.transcript import MAX_BYTES, Transcript


def read_dialogue_file(path: Path) -> list[Transcript]:
    """Every dialogue in a file. One that names no target has NO_TARGET.

    A lone utterance with no target, such as a title, is no dialogue.
    """
    transcripts = []
    for number, record in enumerate(_records(path), 1):
        try:
            transcripts.append(transcript(record))
        except (ValueError, RecursionError) as error:
            cause = error if isinstance(error, ValueError) else "it is nested too deeply"
            raise ValueError(f"Dialogue {number} of {path.name} cannot be read: {cause}.") from None
    if found := [one for one in transcripts if one.target or len(one.turns) > 1]:
        return found
    raise ValueError(f"{path.name} holds no dialogue of two or more utterances.")


def _records(path: Path) -> Sequence[object]:
    """One for each dialogue."""
    if suffix(path) in (".csv", ".tsv", ".xlsx"):
        return from_table(path)
    if suffix(path) not in (".json", ".jsonl", ".ndjson"):
        text = read_text(path, MAX_BYTES)
        if not re.match(r'\s*(?:\[\s*)*(?:\{\s*"|\[\s*")', text):
            return from_text(text, path)
    values = compared([value for _, value in read_json(path, MAX_BYTES)])
    return gathered(compared(unwrapped(values[0])) if len(values) == 1 else values, path)
