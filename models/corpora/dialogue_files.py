"""Reads dialogues into transcripts, from the layouts that corpora and chat logs come in.

A table's rows and ParlAI's lines become records, as JSON gives them, so that one set of rules
reads all three. What fits no rule is refused: a field's name must never be taken for speech.
"""

import ast
import json
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from kg.tables import read_json, read_rows, read_text, suffix
from models.transcript import MAX_BYTES, NO_TARGET, Line, Transcript

# The names of fields, the likelier first, as `_plain` spells them.
TURNS = """turns session dialog dialogue dialogs messages conversations conversation utterances chat
    log transcript chosen bestgeneratedconversation""".split()
TEXT = "text utterance content value message parts line sentence".split()
SPEAKER = "speaker role from speakeridx speakerid sender agent author user name".split()
DIALOGUE_ID = """conversationid convid dialogueid dialogid chatid sessionid threadid episodeid
    conversation dialogue dialog chat session episode""".split()
POSITION = "utteranceidx turnidx turnindex turnnumber turnid turn".split()
EARLIER = "context history".split()
ASKED = "instruction prompt question query input text message user human".split()
REPLY = "response reply completion output answer assistant bot".split()
SYSTEM = "system model dialogmodel".split()
FIELDS = {*TURNS, *TEXT, *SPEAKER, *DIALOGUE_ID, *EARLIER, *ASKED, *REPLY, *SYSTEM, "target", "id"}
CHAT_LOGS = {"messages", "conversations", "conversation"}  # Beside these, "system" is a prompt.

USERS = {"user", "human", "usr", "visitor", "customer", "prompter", "seeker"}
BOTS = {"bot", "assistant", "gpt", "chatgpt", "ai", "model", "chatbot", "agent", "sys", "supporter"}
UNSPOKEN = {"developer", "tool", "function", "functioncall", "observation"}
ROLES = {*USERS, *BOTS, *UNSPOKEN, "system", "context"}

SEPARATOR = re.compile(r"(?i)__eo[ut]__|\|\|\||<eo[su]>|</s>|<\|endoftext\|>|\[SEP\]")
LABEL = re.compile(
    r"[\s#*]*+([^\W\d][\w.'\-]*+(?: [\w.'\-]++){0,2})[#* ]*+:(?!//|\d\d)(?:(?: ?\*)++ )?\s*(.*)"
)
DIRECTION = re.compile(r"[*\-=_# ]*|\(.*\)|\[.*\]")  # In a script, a line that nobody says.
NUMBERED_SPEAKER = re.compile(r"(?:user|speaker|person)\w|[ab]")
QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
QUOTED_LIST = re.compile(rf"\[(?:\s*+(?:{QUOTED.pattern})\s*+,?)++\s*\]")
PARLAI_FIELD = re.compile(r"(?:^|\t) *(?:text|labels|eval_labels|episode_done):")
PERSONA = re.compile(r"(?:your|partner's) persona:|__SILENCE__$")
ID = re.compile(r"^(?=\S*\d)\S+$")
TITLE_ROWS = 10

Record = dict[str, Any]


class Said(NamedTuple):
    who: str
    """As the file names them, or empty."""
    text: str
    source: str | None = None
    keyword: str | None = None


def read_dialogue_file(path: Path) -> list[Transcript]:
    """Every dialogue in a file. One that names no target has NO_TARGET.

    A lone utterance with no target, such as a title, is no dialogue.
    """
    transcripts = []
    for number, record in enumerate(_records(path), 1):
        try:
            transcripts.append(_transcript(record))
        except (ValueError, RecursionError) as error:
            cause = error if isinstance(error, ValueError) else "it is nested too deeply"
            raise ValueError(f"Dialogue {number} of {path.name} cannot be read: {cause}.") from None
    if found := [one for one in transcripts if one.target or len(one.turns) > 1]:
        return found
    raise ValueError(f"{path.name} holds no dialogue of two or more utterances.")


def _records(path: Path) -> Sequence[object]:
    """One for each dialogue."""
    if suffix(path) in (".csv", ".tsv", ".xlsx"):
        return _from_table(path)
    if suffix(path) not in (".json", ".jsonl", ".ndjson"):
        text = read_text(path, MAX_BYTES)
        if not re.match(r'\s*(?:\[\s*)*(?:\{\s*"|\[\s*")', text):
            return _from_text(text, path)
    values = [value for _, value in read_json(path, MAX_BYTES)]
    return _gathered(_unwrapped(values[0]) if len(values) == 1 else values)


def _unwrapped(value: object) -> list[object]:
    """The records of a file that is one value: a list, or an object of splits or of ids."""
    if isinstance(value, list):
        is_one = all(isinstance(item, str) for item in value) and _is_talk(value)
        return [value] if is_one else value
    if not isinstance(value, dict):
        return [value]
    record = _fields(value)
    turns = record.get(_turns_name(record) or "")
    if isinstance(turns, list) and turns and all(map(_holds_turns, turns)):
        return turns  # As {"conversations": [{"messages": ...}, ...]}.
    if turns is not None or _field(record, REPLY) is not None:
        return [value]
    found: list[object] = []
    for part in value.values():
        if isinstance(part, list) and part:
            is_split = all(isinstance(x, list) or _holds_turns(x) or _is_pair(x) for x in part)
            is_rows = all(isinstance(x, dict) and _field(_fields(x), DIALOGUE_ID) for x in part)
            found += part if is_split or is_rows else [part]
        elif _holds_turns(part):
            found.append(part)
    return found or [value]


def _is_talk(texts: Sequence[str]) -> bool:
    """Whether they are one dialogue's utterances, and not each a whole dialogue."""
    return not all(("\n" in text and _script(text)) or SEPARATOR.search(text) for text in texts)


def _holds_turns(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    record = _fields(value)
    is_nested = isinstance(record.get("content"), list) and not _field(record, SPEAKER)
    return bool(_turns_name(record)) or is_nested  # The second is Topical-Chat's way.


def _turns_name(record: Record) -> str | None:
    """The field that holds the utterances. One of the same name may hold their count, or an id."""
    for name in TURNS:
        value = record.get(name)
        if isinstance(value, list) or (isinstance(value, str) and _is_dialogue(value)):
            return name
    return None


def _is_dialogue(text: str) -> bool:
    return "\n" in text or text.startswith("[") or bool(SEPARATOR.search(text))


def _is_pair(value: object) -> bool:
    return isinstance(value, dict) and _field(_fields(value), REPLY) is not None


def _gathered(values: Sequence[object]) -> Sequence[object]:
    """Records that are each an utterance or an exchange, joined into their dialogues."""
    if not values or not all(isinstance(x, dict) and not _holds_turns(x) for x in values):
        return values
    records = [_fields(value) for value in values if isinstance(value, dict)]
    if any("episodedone" in record for record in records):
        return list(_episodes(records))
    key = next((name for name in DIALOGUE_ID if name in records[0]), None)
    if key is None and any(map(_is_pair, records)):
        return _without_excerpts(records)
    is_spoken = any(_field(record, SPEAKER) is not None for record in records)
    texts = [_field(record, TEXT) for record in records]
    if key is None and "id" in records[0]:
        ids = {str(record.get("id")) for record in records}
        key = "id" if len(ids) < len(records) and not all(map(_is_role, ids)) else None
    if key is None:
        if not is_spoken and (None in texts or not _is_talk(list(map(str, texts)))):
            return records
        return _restarted(records)
    dialogues: dict[tuple[str, str], list[Record]] = {}
    id, system = "", ""
    for record in records:  # A spreadsheet may give the id in a dialogue's first row alone.
        if record.get(key) not in (None, ""):
            id, system = str(record[key]), str(record.get("system") or "")
        dialogues.setdefault((id, system), []).append(record)
    return [_joined(rows) for rows in dialogues.values()]


def _restarted(records: Sequence[Record]) -> list[Record]:
    """With no ids, a dialogue ends only where the count of turns starts again."""
    dialogues: list[list[Record]] = []
    last = None
    for record in records:
        position = _position(record)
        if not dialogues or (position is not None and last is not None and position < last):
            dialogues.append([])
        dialogues[-1].append(record)
        last = position
    return [_joined(rows) for rows in dialogues]


def _joined(rows: list[Record]) -> Record:
    if all(_position(row) is not None for row in rows):
        rows = sorted(rows, key=lambda row: _position(row) or 0)
    shared = {
        name: row[name] for row in reversed(rows) for name in ("target", "system") if row.get(name)
    }
    return {**shared, "turns": rows}


def _position(record: Record) -> float | None:
    value = str(_field(record, POSITION))
    return float(value) if re.fullmatch(r"\d+(\.0*)?", value) else None


def _without_excerpts(records: Sequence[Record]) -> list[Record]:
    """FED holds each dialogue whole, and again up to each of three replies that were rated."""
    wholes = sorted(str(x.get("context")) for x in records if "context" in x and not _is_pair(x))

    def is_excerpt(record: Record) -> bool:
        context = str(record.get("context") or "")
        at = bisect_left(wholes, context)
        return bool(context) and at < len(wholes) and wholes[at].startswith(context)

    return [record for record in records if not (_is_pair(record) and is_excerpt(record))]


def _episodes(records: Sequence[Record]) -> Iterator[list[Said]]:
    """ParlAI's exchanges. Of several labels the first is taken, and a persona is not speech."""
    episode: list[Said] = []
    for record in records:
        lines = str(record.get("text") or "").split("\n")
        episode.append(Said("user", " ".join(x for x in lines if not PERSONA.match(x.strip()))))
        labels = _field(record, ("labels", "evallabels")) or ""
        episode.append(Said("bot", str(labels[0] if isinstance(labels, list) else labels)))
        if str(record.get("episodedone")).strip().lower() in ("true", "1"):
            yield episode
            episode = []
    yield episode


def _from_table(path: Path) -> Sequence[object]:
    rows = [cells for _, cells in read_rows(path, MAX_BYTES)]
    for at, cells in enumerate(rows[:TITLE_ROWS]):
        names = [_plain(cell) for cell in cells]
        known, body = FIELDS.intersection(names), [x for x in rows[at + 1 :] if x != cells]
        if len(cells) > 1 and all(re.fullmatch(r"[a-z]*\d+|\w*id|", x) for x in names):
            if cells[0].isdigit():
                break
            spoken = [n for n, name in enumerate(names) if name[-1:].isdigit()]  # turn1, turn2
            return [[row[n] for n in spoken if n < len(row)] for row in body]
        if known & {*TURNS, *TEXT, *REPLY} and (len(known) > 1 or _are_names(cells)):
            if len(cells) == 1 and any(len(row) > 1 for row in body) and at + 1 < TITLE_ROWS:
                continue  # A title, such as "Conversations".
            return _gathered([_row(names, row, path) for row in body])
    if any(scripts := [[x for x in cells if "\n" in x and _script(x)] for cells in rows]):
        return [script for found in scripts for script in found]
    wide = [cells for cells in rows if len(cells) > 1]
    if len(wide) > len(rows) / 3 and _most([cells[0] for cells in wide], ID):
        body = wide[1:] if not ID.search(wide[0][0]) and _are_names(wide[0]) else wide
        if len({cells[0] for cells in body}) == len(body):
            return [cells[1] if len(cells) == 2 else cells[1:] for cells in body]
        if all(len(cells) == 2 or (len(cells) == 3 and _is_role(cells[1])) for cells in body):
            return _gathered(
                [{"dialogueid": x[0], "speaker": "".join(x[1:-1]), "text": x[-1]} for x in body]
            )
    elif rows and all(len(cells) == 2 and _is_role(cells[0]) for cells in rows):
        return [rows]
    elif not (rows and _is_header(rows[0])):
        return [cells[0] if len(cells) == 1 else cells for cells in rows]
    raise ValueError(
        f"It is not clear what the columns of {path.name} hold. Head them dialogue_id, speaker "
        "and text, or dialogue where a cell holds a whole one."
    )


def _is_header(cells: Sequence[str]) -> bool:
    is_technical = "_" in "".join(cells) or not FIELDS.isdisjoint(map(_plain, cells))
    return len(cells) > 1 and _are_names(cells) and is_technical


def _are_names(cells: Sequence[str]) -> bool:
    return all(re.fullmatch(r"[\w.#]*|[\w ]+", x) and len(x.split()) <= 3 for x in cells)


def _row(names: Sequence[str], cells: Sequence[str], path: Path) -> Record:
    """Cells past the header's last go on a dialogue's turns. Anywhere else they are a fault."""
    record: Record = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
    if len(cells) > len(names):
        if names[-1] not in TURNS:
            raise ValueError(
                f"A row of {path.name} has more cells than its header: {cells[-1][:40]!r}. "
                "Put text that holds commas in quotation marks."
            )
        record[names[-1]] = list(cells[len(names) - 1 :])
    return record


def _from_text(text: str, path: Path) -> Sequence[object]:
    lines = [line.strip(" ") for line in text.split("\n") if line.strip()]
    if any("+++$+++" in line for line in lines[:TITLE_ROWS]):
        raise ValueError(
            f"{path.name} is one table of the Cornell movie corpus, and holds no whole dialogue. "
            "Use ConvoKit's utterances.jsonl."
        )
    if _most(lines, PARLAI_FIELD) and any("\t" in line for line in lines):
        if odd := next((x for x in lines if "\t" in x and not re.match(r"\w+:", x)), None):
            raise ValueError(f"{path.name} has a line with no field's name: {odd[:40]!r}.")
        return list(_episodes([_parlai_fields(x) for x in lines if PARLAI_FIELD.search(x)]))
    if _most(lines, re.compile(r"^\d+ ")) and any("\t" in line for line in lines):
        return list(_numbered(lines))
    blocks = re.split(r"\n\s*\n", text.strip())
    if _most(lines, SEPARATOR):
        if any(len(_parts(line)) > 1 for line in lines):
            return lines
        return [block.replace("\n", " ") for block in blocks]
    if _most(lines, re.compile(r"\S\t+\S")) and not _script(text):
        return _from_table(path)
    if len(blocks) > 1 and all("\n" not in block for block in blocks):  # Double-spaced.
        return re.split(r"\n(?:[ \t]*\n){2,}", text.strip())
    return blocks


def _most(lines: Sequence[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(bool(pattern.search(line)) for line in lines) >= max(1, len(lines))


def _parlai_fields(line: str) -> Record:
    record = _fields(dict(field.strip().partition(":")[::2] for field in line.split("\t")))
    return {
        name: (value.partition("|")[0] if name.endswith("labels") else value)
        .replace("\\n", "\n")
        .replace("\\t", " ")
        .replace("__PIPE__", "|")
        for name, value in record.items()
    }


def _numbered(lines: Sequence[str]) -> Iterator[list[Said]]:
    """PersonaChat's and bAbI's lines: a number from 1, a message, a reply, and then candidates."""
    episode: list[Said] = []
    for line in lines:
        number, _, rest = line.partition(" ")
        if number == "1" and episode:
            yield episode
            episode = []
        if number.isdigit():
            pair = zip(("user", "bot"), rest.split("\t"), strict=False)
            episode += [Said(who, text) for who, text in pair if not PERSONA.match(text)]
    yield episode


def _transcript(value: object) -> Transcript:
    if not isinstance(value, dict):
        return Transcript(NO_TARGET, _lines(_said(value)))
    record = _fields(value)
    name = _turns_name(record) or next((x for x in TEXT if record.get(x)), None)
    if name in TURNS or (name and not _is_pair(record)):
        said = _said(record[name])
        if name in TURNS and isinstance(reply := _field(record, REPLY), str):
            said = _said([*said, reply])
    elif _is_pair(record) or _field(record, EARLIER):
        said = _exchange(record)
    elif any(record.get(name) == "" for name in (*TURNS, *TEXT)):
        said = []
    elif isinstance(text := _field(record, TURNS), str):
        said = _said(text)
    else:
        raise ValueError(f"it has no list of utterances named {', '.join(TURNS[:9])} or the like")
    target = record.get("target") or NO_TARGET
    if name in CHAT_LOGS and not target:
        record.pop("system", None)
    system = _field(record, SYSTEM)
    return Transcript(
        target.strip() if isinstance(target, str) else target, _lines(said), system or None
    )


def _exchange(record: Record) -> list[Said]:
    """A reply and what came before it."""
    earlier = _said(_field(record, EARLIER) or [])
    names = ("instruction", "input") if "instruction" in record else ASKED
    asked = [record[name] for name in names if record.get(name) and isinstance(record[name], str)]
    asked = asked if "instruction" in record else asked[:1]
    reply = _field(record, REPLY) or ""
    if not isinstance(reply, str):
        raise ValueError("its reply is not text")
    if any(line.who for line in earlier) and (labelled := _script(reply)):
        return [*earlier, *labelled]
    if reply:
        earlier = [line._replace(who=line.who or "context") for line in earlier]
    return [*earlier, Said("user", " ".join(asked)), Said("bot", reply)]


def _said(value: object) -> list[Said]:
    """The utterances in a list, or in one text."""
    if isinstance(value, str):
        if (listed := _listed(value)) is not None:
            return _said(listed)
        parts = _parts(value) if SEPARATOR.search(value) else value.split("\n")
        return _script("\n".join(parts)) or [Said("", part) for part in parts]
    if not isinstance(value, list):
        raise ValueError("it is not a list of utterances")
    if value and isinstance(last := value[-1], dict) and {"history", "candidates"} <= last.keys():
        return _said(last["history"]) + _said(last["candidates"])[-1:]  # PersonaChat's true reply.
    if all(isinstance(item, str) for item in value):
        texts = [" ".join(text.split()) for text in value if not PERSONA.match(text)]
        script = _script("\n".join(texts)) or []
        return script if len(script) == len(texts) else [Said("", text) for text in texts]
    return [line for at, item in enumerate(value) for line in _turn(item, at)]


def _turn(item: object, at: int) -> list[Said]:
    if isinstance(item, Said):
        return [item]
    if isinstance(item, str):
        return [Said("", item)]
    if isinstance(item, list):  # A speaker and their words, or an exchange.
        if len(item) == 2 and all(isinstance(x, str) for x in item) and _is_role(item[0]):
            return [Said(*item)]
        return [line for part in item if part is not None for line in _turn(part, at)]
    if not isinstance(item, dict):
        raise ValueError(f"utterance {at + 1} is not text")
    record = _fields(item)
    if _is_pair(record):
        return _exchange({name: x for name, x in record.items() if name not in EARLIER})
    if not any(name in record for name in (*TEXT, "toolcalls", "functioncall")):
        raise ValueError(f"utterance {at + 1} has no field named {', '.join(TEXT[:4])} or the like")
    who = _field(record, SPEAKER)
    who = _field(_fields(who), SPEAKER) if isinstance(who, dict) else who
    if who is None and _is_role(id := str(record.get("id"))):  # ParlAI's logs.
        who = id
    if at == 0 and _plain(str(_field(record, ("role", "from")))) == "system":
        return []
    text = _text(_field(record, TEXT), at).replace("_comma_", ",")  # EmpatheticDialogues.
    concepts = (record.get(name) or None for name in ("source", "keyword"))
    return [Said("" if who is None else str(who), text, *concepts)]


def _text(value: object, at: int) -> str:
    """A message may come in parts, of which pictures and calls to tools hold no text."""
    if isinstance(value, list):
        return " ".join(_text(part, at) for part in value)
    if isinstance(value, dict):
        return _text(_field(value, ("text", "parts")), at)
    if not isinstance(value, str | None):
        raise ValueError(f"utterance {at + 1} is not text")
    return value or ""


def _listed(text: str) -> list[object] | None:
    """A list in a table's cell, as JSON, Python or NumPy prints it. NumPy puts no commas."""
    if not re.match(r"""\s*\[\s*['"{\[]""", text):
        return None
    try:
        return json.loads(text)
    except ValueError:
        pass
    try:
        if QUOTED_LIST.fullmatch(text.strip()):
            return [ast.literal_eval(part) for part in QUOTED.findall(text)]
        return list(ast.literal_eval(re.sub(r"\}\s*\n\s*\{", "}, {", text.strip())))
    except (ValueError, SyntaxError, TypeError, MemoryError):
        raise ValueError("its list of utterances is cut short or malformed") from None


def _parts(text: str) -> list[str]:
    return [" ".join(part.split()) for part in SEPARATOR.split(text) if part.strip()]


def _script(text: str) -> list[Said] | None:
    """Lines that begin with who speaks, if the text is written so. Other lines go on the last."""
    lines = [line for line in text.split("\n") if not DIRECTION.fullmatch(line.strip())]
    labels = [LABEL.fullmatch(line) for line in lines]
    names = [label[1] for label in labels if label]
    # Any name counts only where it is plainly a script, or "Note: ..." would be a speaker.
    is_regular = len({*names}) < len(names) > len(lines) / 2 and not any(map(_is_role, names))
    is_named = is_regular or len(names) == len(lines) > 1
    said: list[Said] = []
    for line, label in zip(lines, labels, strict=True):
        if label and (is_named or _is_role(label[1])):
            said.append(Said(label[1], label[2]))
        elif said:
            said[-1] = said[-1]._replace(text=f"{said[-1].text} {line}")
    return said if len(said) > 1 or (said and len(lines) == 1) else None


def _lines(said: Sequence[Said]) -> tuple[Line, ...]:
    """Where the file does not say which side is the bot, the first to speak is the user."""
    said = [x._replace(who=_plain(x.who) or x.who) for x in said if x.text.strip()]
    names = dict.fromkeys(line.who for line in said if line.who not in UNSPOKEN)
    sides = {name: "user" if name in USERS else "bot" for name in names if name in USERS | BOTS}
    if "system" in names and "bot" in sides.values():
        del names["system"]  # It is a prompt here, and the bot's own name in FED.
    sides |= {
        name: side for name, side in (("system", "bot"), ("context", "context")) if name in names
    }
    others = [name for name in names if name and name not in sides]
    if others and {"user", "bot"} <= {*sides.values()}:
        raise ValueError(f"the speaker {others[0]!r} is neither the user nor the bot")
    for name in others:
        sides[name] = "bot" if "user" in sides.values() else "user"
    lines: list[Line] = []
    for line in (line for line in said if line.who in names):
        in_turn = "bot" if lines and lines[-1].speaker != "bot" else "user"
        text = " ".join(line.text.split())
        lines.append(Line(sides.get(line.who, in_turn), text, line.source, line.keyword))
    return tuple(lines)


def _is_role(name: str) -> bool:
    return _plain(name) in ROLES or bool(NUMBERED_SPEAKER.fullmatch(_plain(name)))


@lru_cache(maxsize=1024)  # The same few names come in every record.
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


def _fields(record: dict[Any, Any]) -> Record:
    return {_plain(str(name)): value for name, value in record.items()}


def _field(record: Record, names: Sequence[str]) -> Any:
    return next((record[name] for name in names if record.get(name) is not None), None)
