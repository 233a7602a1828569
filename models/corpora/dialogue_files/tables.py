"""Tells what the columns of a table of dialogues hold, with or without a header."""

import re
from collections.abc import Sequence
from pathlib import Path

from kg.tables import read_rows
from models.corpora.dialogue_files.grouping import gathered
from models.corpora.dialogue_files.records import (
    ASKED,
    FIELDS,
    REPLY,
    SPEECH,
    SYSTEM,
    TEXT,
    TURNS,
    Record,
    field_name,
    is_pair,
    is_role,
    script,
)
from models.transcript import MAX_BYTES

ID = re.compile(r"^(?=\S*\d)\S+$")
ABOUT = re.compile(rf"\w*id|target|{'|'.join(SYSTEM)}|")  # Columns beside numbered turns.
# EmpatheticDialogues escapes its commas, and puts other replies in a cell that has no title.
EMPATHETIC = {"convid", "utteranceidx", "selfeval"}
TITLE_ROWS = 10
SPEECH_TITLE = re.compile(rf"(?i)\b(?:{SPEECH}|turn|opener|speaker)\b")  # As "First reply".


def from_table(path: Path) -> Sequence[object]:
    rows = [cells for _, cells in read_rows(path, MAX_BYTES)]
    if rows and any(rows[0] == [str(n + x) for n in range(len(rows[0]))] for x in (0, 1)):
        del rows[0]  # Columns that are only numbered, as pandas writes them.
    for at, cells in enumerate(rows[:TITLE_ROWS]):
        names = [field_name(cell) for cell in cells]
        known, body = FIELDS.intersection(names), [x for x in rows[at + 1 :] if x != cells]
        spoken = [n for n, name in enumerate(names) if re.fullmatch(r"[a-z]*\d+", name)]  # turn1
        rest = {name: n for n, name in enumerate(names) if n not in spoken}
        if len(cells) > 1 and spoken and all(map(ABOUT.fullmatch, rest)):
            if cells[0].isdigit():
                break
            return [
                {name: row[n] for name, n in rest.items() if n < len(row)}
                | {"turns": [row[n] for n in spoken if n < len(row)]}
                for row in body
            ]
        has_speech = known & {*TURNS, *TEXT, *REPLY} or _are_sides(names, body)
        if has_speech and (len(known) > 1 or _are_names(cells)):
            if len(cells) == 1 and any(len(row) > 1 for row in body) and at + 1 < TITLE_ROWS:
                continue  # A title, such as "Conversations".
            return gathered([_row(cells, row, path) for row in body], path)
    if any(scripts := [[x for x in cells if "\n" in x and script(x)] for cells in rows]):
        return [text for found in scripts for text in found]
    wide = [cells for cells in rows if len(cells) > 1]
    if len(wide) > len(rows) / 3 and most([cells[0] for cells in wide], ID):
        body = wide[1:] if not ID.search(wide[0][0]) and _are_names(wide[0]) else wide
        if len({cells[0] for cells in body}) == len(body):
            return [cells[1] if len(cells) == 2 else cells[1:] for cells in body]
        if all(len(cells) == 2 or (len(cells) == 3 and is_role(cells[1])) for cells in body):
            return gathered(
                [{"dialogueid": x[0], "speaker": "".join(x[1:-1]), "text": x[-1]} for x in body],
                path,
            )
    elif rows and all(len(cells) == 2 and is_role(cells[0]) for cells in rows):
        return [rows]
    elif not (rows and _is_header(rows[0])):
        return [cells[0] if len(cells) == 1 else cells for cells in rows]
    raise ValueError(
        f"It is not clear what the columns of {path.name} hold. Head them dialogue_id, speaker "
        "and text; or turn1, turn2 and so on; or dialogue where a cell holds a whole one."
    )


def _are_sides(names: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether they head the user's column and the bot's, and are not a speaker and a word."""
    is_exchange = any(name in ASKED for name in names) and is_pair(dict.fromkeys(names, ""))
    return is_exchange and not all(is_role(cells[0]) for cells in body)


def _is_header(cells: Sequence[str]) -> bool:
    is_technical = "_" in "".join(cells) or not FIELDS.isdisjoint(map(field_name, cells))
    are_short = all(len(x.split()) <= 3 and not x.endswith((".", "!", "?")) for x in cells)
    names_speech = are_short and any(map(SPEECH_TITLE.search, cells))
    return len(cells) > 1 and (names_speech or (_are_names(cells) and is_technical))


def _are_names(cells: Sequence[str]) -> bool:
    return all(re.fullmatch(r"[\w.#]*|[\w ]+", x) and len(x.split()) <= 3 for x in cells)


def _row(titles: Sequence[str], cells: Sequence[str], path: Path) -> Record:
    """Cells past the header's last go on a dialogue's turns. Elsewhere they may be lost speech."""
    record: Record = dict.fromkeys(titles, "") | dict(zip(titles, cells, strict=False))
    if len(cells) > len(titles) and not {*map(field_name, titles)} >= EMPATHETIC:
        if field_name(titles[-1]) not in TURNS:
            raise ValueError(
                f"A row of {path.name} has more cells than its header: {cells[-1][:40]!r}. "
                "Put text that holds commas in quotation marks."
            )
        record[titles[-1]] = list(cells[len(titles) - 1 :])
    return record


def most(lines: Sequence[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(bool(pattern.search(line)) for line in lines) >= max(1, len(lines))
