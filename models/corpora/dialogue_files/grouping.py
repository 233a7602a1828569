"""Finds where each dialogue begins and ends, among records of utterances and of exchanges."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from models.corpora.dialogue_files.records import (
    ASKED,
    DIALOGUE_ID,
    EARLIER,
    PERSONA,
    POSITION,
    REPLY,
    SEPARATOR,
    SPEAKER,
    SYSTEM,
    TEXT,
    TURNS,
    Record,
    Said,
    field,
    field_name,
    fields,
    is_pair,
    is_role,
    lists_apart,
    marked,
    script,
    speaker_of,
    system_of,
    turns_name,
)

MESSAGE_ID = "id messageid utteranceid".split()
PARENT = "replyto inreplyto parentid parentmessageid parent".split()
ID_TITLE = re.compile(r"(?:^|[\W_])(?i:id|uuid|no|num|number)\W*$|[a-z](?:Id|ID)$")
SPLIT = re.compile(r"(?i)train|valid|test|(?<![a-z])(?:dev|val|eval)(?![a-z])")
# Titles of what moves on within one dialogue.
PROGRESS = re.compile(r"(?i:time|date|created|round|exchange|turn)|_at$")
SIDE = re.compile(rf"(?:{'|'.join(TURNS)})([a-d]|\d+)")  # As conversation_a.
MAX_REPEATS = 50  # Each branch of a thread repeats its start, which could fill the memory.

Rows = list[Record]


def compared(values: Sequence[object]) -> list[object]:
    """A record that sets systems side by side, as model_a and conversation_a, is one for each."""
    found: list[object] = []
    for value in values:
        record = fields(value) if isinstance(value, dict) else {}
        ends = [side[1] for name in record if (side := SIDE.fullmatch(name))]
        sides = [{x: record[x + end] for x in TURNS + SYSTEM if x + end in record} for end in ends]
        if any(map(system_of, sides)):
            found += [record | side for side in sides]
        else:
            found.append(value)
    return found


def unwrapped(value: object) -> list[object]:
    """The records of a file that is one value: a list, or an object of parts or of columns."""
    if isinstance(value, list):
        is_one = all(isinstance(item, str) for item in value) and _is_talk(value)
        return [value] if is_one else value
    if not isinstance(value, dict):
        return [value]
    record = fields(value)
    turns = record.get(turns_name(record) or "")
    if isinstance(turns, list) and turns and all(map(_holds_turns, turns)):
        return turns  # As {"conversations": [{"messages": ...}, ...]}.
    columns = [x for x in value.values() if _is_plain_list(x)]
    is_table = len(columns) == len(value) > 1 and len({*map(len, columns)}) == 1
    if is_table and field(record, TEXT + REPLY):
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    if turns is not None or is_pair(record) or lists_apart(value):
        return [value]
    return _from_parts(value) or [value]


def _from_parts(whole: Record) -> list[object]:
    """Each is a dialogue, a list of them, or something about the file, such as its authors."""
    parts = {k: x for k, x in whole.items() if (isinstance(x, list) and x) or _holds_turns(x)}
    lists = {key for key, x in parts.items() if isinstance(x, list) and _are_dialogues(x)}
    if lists or not all(map(_is_plain_list, parts.values())):
        parts = {key: x for key, x in parts.items() if key in lists or not _is_plain_list(x)}
    are_systems = len(lists) > 1 and not any(map(SPLIT.search, lists))
    found: list[object] = []
    for key, part in parts.items():
        if key in lists:
            found += [_named(one, key) for one in part] if are_systems else part
        elif all(
            isinstance(x, dict) and (is_pair(x) or field(fields(x), DIALOGUE_ID)) for x in part
        ):
            found += part
        else:
            found.append(part)
    return found


def _is_plain_list(value: object) -> bool:
    return isinstance(value, list) and not any(isinstance(x, list | dict) for x in value)


def _are_dialogues(items: list[Any]) -> bool:
    if all(isinstance(x, str) for x in items):
        return not _is_talk(items)
    if all(isinstance(x, list) and len(x) == 2 and is_role(str(x[0])) for x in items):
        return False  # Speakers and their words.
    return all(isinstance(x, list) or _holds_turns(x) for x in items)


def _named(dialogue: object, system: str) -> Record:
    record = fields(dialogue) if isinstance(dialogue, dict) else {"turns": dialogue}
    return record if system_of(record) else record | {"model": system}


def _is_talk(texts: Sequence[str]) -> bool:
    """Whether they are one dialogue's utterances, and not each a whole dialogue."""
    return not all((script(x) if "\n" in x else marked(x)) or SEPARATOR.search(x) for x in texts)


def _holds_turns(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    record = fields(value)
    is_nested = isinstance(record.get("content"), list) and not field(record, SPEAKER)
    return bool(turns_name(record) or lists_apart(value)) or is_nested  # Topical-Chat nests.


def gathered(values: Sequence[object], path: Path) -> Sequence[object]:
    """Records that are each an utterance or an exchange, joined into their dialogues."""
    if not values or not all(isinstance(x, dict) and not _holds_turns(x) for x in values):
        return values
    given = [value for value in values if isinstance(value, dict)]
    titles = {field_name(title): title for title in given[0]}
    try:
        return _dialogues([fields(value) for value in given], titles)
    except ValueError as error:
        raise ValueError(f"The dialogues of {path.name} cannot be read: {error}.") from None


def _dialogues(records: Rows, titles: dict[str, str]) -> Sequence[object]:
    """`titles` gives each field's name as the file spells it."""
    if any("episodedone" in record for record in records):
        return list(episodes(records))
    key = next((name for name in DIALOGUE_ID if name in titles), None)
    if any(map(is_pair, records)):
        if not any(name in record for record in records for name in ASKED + EARLIER):
            raise ValueError(
                f"none of {', '.join(titles.values())[:200]} is known to hold what is replied to. "
                "Name that field prompt or context"
            )
        # A reply with a context and no message is whole, whatever id it shares with others.
        if key is None or not any(name in record for record in records for name in ASKED):
            _check_unrelated(records, titles)
            return _without_excerpts(records)
    elif key is None:
        texts = [field(record, TEXT) for record in records]
        is_spoken = any(field(record, SPEAKER) is not None for record in records)
        if not is_spoken and (None in texts or not _is_talk(list(map(str, texts)))):
            return records
        if 2 * sum(at is not None for at in _parents(records)) >= len(records):
            return [_joined(rows) for rows in _threads(records)]
        key = _dividing_field(records, titles)
    groups = _by_id(records, key) if key else _restarted(records)
    dialogues = [own for group in groups for own in _by_system(group)]
    if key:
        _check_undivided(dialogues, titles, key)
    return [_joined(rows) for own in dialogues for rows in _ordered(own)]


def _check_unrelated(exchanges: Rows, titles: dict[str, str]) -> None:
    """An id that several messages share may be a dialogue's, or only a task's or a rater's."""
    if any(field(row, EARLIER) for row in exchanges):
        return  # Each holds what came before it.
    for name, title in titles.items():
        if name in SYSTEM or not ID_TITLE.search(title):
            continue
        rows = [row for row in exchanges if row.get(name) not in (None, "")]
        messages = {(str(row[name]), system_of(row), str(field(row, ASKED))) for row in rows}
        if len({message[:2] for message in messages}) < len(messages):
            raise ValueError(
                f"several exchanges share one {title[:200]}. "
                "Name that field dialogue_id if they are one dialogue, or else remove it"
            )


def _check_undivided(dialogues: list[Rows], titles: dict[str, str], key: str) -> None:
    """With no count of turns, a reused id shows only as a field that cuts it into whole talks."""
    unordered = [rows for rows in dialogues if field(rows[-1], POSITION + PARENT) in (None, "")]
    for name, title in titles.items():
        if name in (key, *TEXT, *ASKED, *REPLY, *SYSTEM) or PROGRESS.search(title):
            continue
        are_talks: list[bool] = []
        for rows in unordered:
            given = [row for row in rows if row.get(name) not in (None, "")]
            runs = [list(run) for _, run in groupby(given, itemgetter(name))]
            if len(runs) > len({str(run[0][name]) for run in runs}):
                break  # A value comes back, as a mood does.
            if len(runs) > 1:
                are_talks += [
                    len({speaker_of(row) or at for at, row in enumerate(run)}) > 1 for run in runs
                ]
        else:
            if 3 * sum(are_talks) > 2 * len(are_talks):
                raise ValueError(
                    f"rows of one {titles[key]} differ in {title[:200]}, so the id may be reused. "
                    "Give each dialogue its own id, or number the turns in a field named turn"
                )


def _dividing_field(records: Rows, titles: dict[str, str]) -> str | None:
    """With no id of a known name, the field whose values each cover a talk between speakers.

    It must be titled as an id. Any other that divides the records so leaves them in doubt.
    """
    is_spoken = any(map(speaker_of, records))
    ids: dict[tuple[int, ...], str] = {}  # Two that divide alike are as one.
    unsure = []
    for name, title in titles.items():
        if name in (*TEXT, *SYSTEM, *POSITION, *PARENT) or records[0][name] in (None, ""):
            continue
        groups = _by_id(records, name)
        voices = [len({*map(speaker_of, rows)}) if is_spoken else len(rows) for rows in groups]
        if len(groups) < 2 or 2 * sum(count > 1 for count in voices) < len(groups):
            continue
        is_in_runs = [record for rows in groups for record in rows] == records
        is_id = bool(ID_TITLE.search(title))
        if is_id and (is_in_runs or is_spoken):  # Else it may be the speaker's.
            ids.setdefault(tuple(map(len, groups)), name)
        if is_id or is_in_runs:
            unsure.append(title)
    if len(ids) == 1:
        return next(iter(ids.values()))
    if unsure and len(_restarted(records)) == 1:
        raise ValueError(
            f"{' or '.join(unsure)[:200]} may tell one dialogue from the next. "
            "Name the field that does dialogue_id, or add one"
        )
    return None


def _by_id(records: Rows, key: str) -> list[Rows]:
    """A spreadsheet may give the id, and the system, in a dialogue's first row alone."""
    groups: dict[str, Rows] = {}
    id = ""
    system: str | None = None
    for record in records:
        if record.get(key) not in (None, ""):
            id, system = str(record[key]), system_of(record)
        elif system and key in DIALOGUE_ID and not system_of(record):
            record = record | {"model": system}
        groups.setdefault(id, []).append(record)
    return list(groups.values())


def _restarted(records: Rows) -> list[Rows]:
    """With no ids, a dialogue ends only where the count of turns starts again."""
    dialogues: list[Rows] = []
    last = None
    for record in records:
        position = _position(record)
        if not dialogues or (position is not None and last is not None and position < last):
            dialogues.append([])
        dialogues[-1].append(record)
        last = position
    return dialogues


def _by_system(rows: Rows) -> list[Rows]:
    """Systems may share a dialogue's id. A log may name the one system in the bot's rows alone."""
    systems: dict[str, Rows] = {}
    for row in rows:
        systems.setdefault((system_of(row) or "").casefold(), []).append(row)
    if len(names := [name for name in systems if name]) < 2:
        return [rows]
    speakers = [{*map(speaker_of, own)} for own in (rows, *systems.values())]
    if "" in systems or (len(speakers[0]) > 1 and all(len(own) < 2 for own in speakers[1:])):
        raise ValueError(
            f"one has rows of both {names[0][:40]!r} and {names[1][:40]!r}. "
            "Name the dialogue's system in every row, the user's too"
        )
    return list(systems.values())


def _ordered(rows: Rows) -> list[Rows]:
    """By what each row replies to, or else by the count of turns, or else as they come."""
    parents = _parents(rows)
    answered = {*parents}
    if all(parent is not None or at in answered for at, parent in enumerate(parents)):
        return _threads(rows)
    if any(_position(row) is None for row in rows):
        return [rows]
    seen: set[tuple[float | None, str]] = set()
    for position, run in groupby(rows, _position):
        if seen & (turns := {(position, speaker_of(row)) for row in run}):
            raise ValueError(
                f"one has turn {position:g} twice. Give each dialogue its own dialogue_id or system"
            )
        seen |= turns
    return [sorted(rows, key=lambda row: _position(row) or 0)]


def _parents(rows: Rows) -> list[int | None]:
    """For each row, the place of the one that it replies to."""
    places = {
        str(id): at
        for at, row in enumerate(rows)
        if (id := field(row, MESSAGE_ID)) not in (None, "")
    }
    return [places.get(str(field(row, PARENT))) for row in rows]


def _threads(rows: Rows) -> list[Rows]:
    """Where a message has several replies, each branch is a dialogue from the first message."""
    parents = _parents(rows)
    answered = {*parents}
    threads: list[Rows] = []
    reached, size = set[int](), 0
    for last in (at for at in range(len(rows)) if at not in answered):
        places = [last]
        while (parent := parents[places[-1]]) is not None and len(places) <= len(rows):
            places.append(parent)
        if parent is not None:
            break
        if (size := size + len(places)) > MAX_REPEATS * len(rows):
            raise ValueError(f"its branches would repeat the messages over {MAX_REPEATS} times")
        reached.update(places)
        threads.append([rows[at] for at in reversed(places)])
    if len(reached) < len(rows):
        raise ValueError("some messages reply to one another in a ring")
    return threads


def _joined(rows: Rows) -> Record:
    target = next((row["target"] for row in rows if row.get("target")), None)
    return {
        "target": target,
        "model": next(filter(None, map(system_of, rows)), None),
        "turns": rows,
    }


def _position(record: Record) -> float | None:
    value = str(field(record, POSITION))
    return float(value) if re.fullmatch(r"\d+(\.0*)?", value) else None


def _without_excerpts(records: Sequence[Record]) -> list[Record]:
    """FED holds each dialogue whole, and again up to each of three replies that were rated."""
    wholes = sorted(str(x.get("context")) for x in records if "context" in x and not is_pair(x))

    def is_excerpt(record: Record) -> bool:
        context = str(record.get("context") or "")
        at = bisect_left(wholes, context)
        return bool(context) and at < len(wholes) and wholes[at].startswith(context)

    return [record for record in records if not (is_pair(record) and is_excerpt(record))]


def episodes(records: Sequence[Record]) -> Iterator[list[Said]]:
    """ParlAI's exchanges. Of several labels the first is taken, and a persona is not speech."""
    episode: list[Said] = []
    for record in records:
        lines = str(record.get("text") or "").split("\n")
        episode.append(Said("user", " ".join(x for x in lines if not PERSONA.match(x.strip()))))
        labels = field(record, ("labels", "evallabels")) or ""
        episode.append(Said("bot", str(labels[0] if isinstance(labels, list) else labels)))
        if str(record.get("episodedone")).strip().lower() in ("true", "1"):
            yield episode
            episode = []
    yield episode
