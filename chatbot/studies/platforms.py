"""Makes records of text, one for each rater and dialogue, of the files that ratings come in.

These are tables, the exports of crowd platforms, and published sets in JSON.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from chatbot.studies.ratings import bare, column_of
from kg.tables import MEGABYTE, Row, read_json, read_rows, suffix

MAX_BYTES = 50 * MEGABYTE
MAX_COLUMNS = 500
TITLE_ROWS = 10
NAMES = ("system", "dialogue", "rater")
PLAIN = [*NAMES, "g_coh", "effectiveness"]
# How Mechanical Turk and Toloka mark a task's input, and a rater's answer.
PREFIX = re.compile(r"(?i)^(?:input|(answer|output)|assignment)[.:]")
# How spreadsheets, R, pandas, Stata and databases write an empty cell, and FED "N/A (a reason)".
MISSING = re.compile(r"(?is)|na|n/a\b.*|#n/a|<na>|nan|null|none|-|\.")
NUMBER = re.compile(r"(?i)[+-]?(\d{1,9}([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?")
TICK = re.compile(r"(.+)\.(\d+)")  # A column for each of a question's radio buttons.
# A JSON field that holds several questions' scores, or several raters'.
ANNOTATIONS = re.compile(r"(?i).*(?:annotation|rating|score|judge?ment|answer|label)s")
WRAPPERS = {"rating", "score", "value", "label", "choices", "number", "text"}
UNNAMED = "\0"  # Begins the name of a rater whom the file does not name.

Record = tuple[str, dict[str, str]]
"""Where it is in the file, and its cells by their titles."""
Item = dict[str, Any]


def read_records(path: Path) -> tuple[list[str], list[Record]]:
    """The titles of the columns, and the records."""
    is_json = suffix(path) in (".json", ".jsonl", ".ndjson")
    titles, records = _from_json(path) if is_json else _from_table(path)
    records = [(place, _unpacked(cells)) for place, cells in records]
    titles = list({title: 0 for _, cells in records for title in cells}) or titles
    if len(titles) > MAX_COLUMNS:
        raise ValueError(f"{path.name} has {len(titles):,} columns; the limit is {MAX_COLUMNS}.")
    return titles, records


def _from_table(path: Path) -> tuple[list[str], list[Record]]:
    header, rows = _body(read_rows(path, MAX_BYTES), path.name)
    titles: list[str] = []
    for number, title in enumerate(header[: MAX_COLUMNS + 1], 1):
        title = title or ("index" if number == 1 else f"column {number}")
        titles.append(f"{title} ({number})" if title in titles else title)
    for number, cells in rows:
        if len(cells) > len(header):
            raise ValueError(
                f"Row {number} of {path.name}: "
                f"It has {len(cells)} cells, and the table {len(header)} columns."
            )
    return titles, [
        (f"Row {number}", dict(zip_longest(titles, cells[: len(titles)], fillvalue="")))
        for number, cells in rows
    ]


def _body(rows: Sequence[Row], file: str) -> tuple[Sequence[str], Sequence[Row]]:
    """With no header, the columns must be the export's first five."""
    for at, (_, cells) in enumerate(rows[:TITLE_ROWS]):
        titles = [PREFIX.sub("", cell) for cell in cells[:MAX_COLUMNS]]
        known = {column_of(title) or bare(title) for title in titles}
        is_data = len(cells) > 3 and all(NUMBER.fullmatch(cell) for cell in cells[3:])
        if len(known & {*NAMES, "gcoh", "effectiveness"}) > 1 and not is_data:
            return cells, [row for row in rows[at + 1 :] if row[1] != cells]
    body = [row for at, row in enumerate(rows) if at >= TITLE_ROWS or sum(map(bool, row[1])) > 1]
    if not body:
        raise ValueError(f"{file} holds no ratings. Its columns should be {','.join(PLAIN)}.")
    first = body[0][1]
    has_words = len(first) < len(PLAIN) - 1 or not all(map(MISSING.fullmatch, first[3:]))
    if has_words and not any(map(NUMBER.fullmatch, first)):
        return first, body[1:]  # Titles, though too few are known.
    return PLAIN, body


def _from_json(path: Path) -> tuple[list[str], list[Record]]:
    values = [value for _, value in read_json(path, MAX_BYTES)]
    if len(values) == 1 and isinstance(values[0], dict):
        inner = [value for value in values[0].values() if _is_records(value)]
        is_about_one = "annotations" in values[0] or {"system", "dialogue"} & _roles(values[0])
        is_item = is_about_one and any(map(ANNOTATIONS.fullmatch, values[0]))
        values = inner if len(inner) == 1 and not is_item else values
    items = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if not _is_records(items):
        raise ValueError(f"{path.name} holds no ratings: it should be a list of JSON objects.")
    has_both = len({"response" in item for item in items}) > 1
    records = []
    for number, item in enumerate(items, 1):
        try:
            for record in _records(item, number, has_both):
                records.append((f"Item {number}", {k: _cell(x) for k, x in record.items()}))
        except (AttributeError, KeyError, TypeError):
            raise ValueError(f"Item {number} of {path.name} has unreadable annotations.") from None
        except ValueError as error:
            raise ValueError(f"Item {number} of {path.name}: {error}") from None
    return PLAIN, records


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, dict) for x in value)


def _records(item: Item, number: int, has_both: bool) -> Iterable[Item]:
    """`has_both` is for a file that, as FED's does, rates both replies and whole dialogues."""
    if isinstance(item.get("annotations"), list) and "data" in item:
        return _from_label_studio(item, number)
    item = _flat(item)
    if any(column_of(PREFIX.sub("", k)) == "rater" for k in item if not isinstance(item[k], list)):
        return [item]
    nested = [key for key, value in item.items() if _is_annotations(key, value)]
    if len(nested) > 1:
        raise ValueError(f"It has ratings in both {nested[0]} and {nested[1]}. Keep one of them.")
    if nested:  # An id in one of these is its own, and not the dialogue's.
        sheets = [_flat(sheet) for sheet in item.pop(nested[0])]
        sheets = [{key: x for key, x in sheet.items() if key != "id"} for sheet in sheets]
        return _with_shared(item, sheets, number)
    return _from_lists(item, number, "Turn: " if has_both and "response" in item else "")


def _from_label_studio(task: Item, number: int) -> Iterator[Item]:
    inputs = {f"Input.{key}": value for key, value in task["data"].items()}
    inputs.pop("Input.task_id", None)
    for made in (made for made in task["annotations"] if not made.get("was_cancelled")):
        who = made["completed_by"]
        who = who.get("email") or who["id"] if isinstance(who, dict) else who
        results = (x for x in made["result"] if x.get("type") != "relation")
        answers = {f"Answer.{x['from_name']}": x["value"] for x in results}
        known = {"completed_by": who, "lead_time": made.get("lead_time")}
        yield inputs | known | {"task_id": task.get("id", number)} | answers


def _from_lists(item: Item, number: int, level: str) -> Iterable[Item]:
    """Each question has a list of scores, one for each rater."""
    lists = {key: x for key, value in item.items() if isinstance(x := _parsed(value), list)}
    scored = [x for x in lists.values() if any(NUMBER.fullmatch(_cell(one)) for one in x)]
    count = max(map(len, scored or lists.values()), default=0)
    lists = {key: x for key, x in lists.items() if len(x) <= count}  # A longer one is not theirs.
    if not count:
        return [item]
    shared = {key: value for key, value in item.items() if key not in lists}
    if "turn" not in _roles(shared):  # Then each item is rated alone, whatever id it has.
        shared = {key: x for key, x in shared.items() if column_of(key) != "dialogue"}
    if corpus := shared.pop("Dataset", None):  # GRADE's systems were each trained on several.
        shared |= {k: f"{x} ({corpus})" for k, x in shared.items() if column_of(k) == "system"}
    titles = [_list_title(key, scores in scored, level) for key, scores in lists.items()]
    sheets = [dict(zip(titles, row, strict=True)) for row in zip_longest(*lists.values())]
    shared = {level + key if _is_score(key, x) else key: x for key, x in shared.items()}
    return _with_shared(shared, sheets, number)


def _list_title(key: str, is_scored: bool, level: str) -> str:
    if column_of(key.removesuffix("s")) == "rater":
        return "rater"
    if column_of(key) in (None, "comment", "seconds") or not is_scored:
        return level + key if column_of(key) != "dialogue" else "text"
    return f"{level}{key} score"


def _with_shared(shared: Item, sheets: Sequence[Item], number: int) -> Iterator[Item]:
    """Each rater's answers, with the item's own fields. A score among those counts once."""
    for place, sheet in enumerate(sheets):
        record = {key: x for key, x in shared.items() if not _is_score(key, x)} | sheet
        if not place:
            record = shared | record
        made = {"dialogue": number, "rater": f"{UNNAMED}{place}"}
        roles = _roles(record)
        yield record | {role: name for role, name in made.items() if role not in roles}


def _is_score(key: str, value: object) -> bool:
    return not column_of(key) and bool(NUMBER.fullmatch(_cell(value)))


def _roles(item: Item) -> set[str | None]:
    return {column_of(key) for key in item}


def _is_annotations(key: str, value: Any) -> bool:
    return _is_records(value) and (bool(ANNOTATIONS.fullmatch(key)) or "rater" in _roles(value[0]))


def _flat(item: Item) -> Item:
    """With the fields of an object, as `"scores": {...}`, beside the others."""
    flat: Item = {}
    for key, value in item.items():
        if not isinstance(value, dict) or column_of(key):
            flat[key] = value
        elif ANNOTATIONS.fullmatch(key):
            for name, x in value.items():
                is_taken = name in item or name in flat or column_of(name) in ("dialogue", "turn")
                flat[f"{key}.{name}" if is_taken else name] = x
        elif value.keys() <= WRAPPERS or all(isinstance(x, bool) for x in value.values()):
            flat[key] = value
        else:
            flat |= {f"{key}.{name}": x for name, x in value.items()}
    return flat


def _parsed(value: Any) -> Any:
    """A cell may hold JSON."""
    if isinstance(value, str) and value[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _cell(value: Any) -> str:
    """Platforms wrap an answer, as `[{"rating": 2}]` or `{"1": false, "2": true}`."""
    value = _parsed(value)
    while isinstance(value, list | dict) and len(value) == 1:
        (value,) = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict) and all(isinstance(tick, bool) for tick in value.values()):
        return " ".join(key for key, tick in value.items() if tick)
    return "" if value is None else str(value).strip()


def _unpacked(cells: Mapping[str, str]) -> dict[str, str]:
    """With one plain cell for each question."""
    found: dict[str, str] = {}
    for title, cell in cells.items():
        if title == "Answer.taskAnswers":  # All of a Mechanical Turk form.
            forms = _parsed(cell)
            for form in forms if _is_records(forms) else []:
                found |= {f"Answer.{key}": _cell(value) for key, value in form.items()}
        elif (tick := TICK.fullmatch(title)) and cell.lower() in ("true", "false"):
            chosen = tick[2] * (cell.lower() == "true")
            found[tick[1]] = f"{found.get(tick[1], '')} {chosen}".strip()
        elif cell or not tick:
            found[title.removesuffix(".label")] = _cell(cell)
    return found
