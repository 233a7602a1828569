"""Makes a transcript of one dialogue's record, and holds the names that its fields go by."""

import ast
import json
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from models.transcript import NO_TARGET, Line, Transcript

# The names of fields, the likelier first, as `field_name` spells them.
TURNS = """turns session dialog dialogue dialogs messages conversations conversation utterances chat
    log transcript chosen bestgeneratedconversation""".split()
TEXT = "text utterance content value message parts line sentence".split()
SPEAKER = "speaker role from speakeridx speakerid sender agent author user name".split()
DIALOGUE_ID = """conversationid convid dialogueid dialogid chatid sessionid threadid episodeid
    transcriptid conversation dialogue dialog chat session episode""".split()
POSITION = "utteranceidx turnidx turnindex turnnumber turnid turn".split()
EARLIER = "context history".split()
ASKED = "usertext instruction prompt question query input text message user human".split()
REPLY = "bottext response reply completion output answer".split()
BOT = "assistant bot chatbot chatgpt gpt ai".split()  # Its reply, or beside other speech its name.
SYSTEM = """system systemname systemid model modelname modelid dialogmodel method bot botname
    chatbot""".split()
FIELDS = {*TURNS, *TEXT, *SPEAKER, *DIALOGUE_ID, *EARLIER, *ASKED, *REPLY, *BOT, *SYSTEM}
FIELDS |= {"target", "id"}

USERS = {"user", "human", "usr", "visitor", "customer", "prompter", "seeker"}
BOTS = {"bot", "assistant", "gpt", "chatgpt", "ai", "model", "chatbot", "agent", "sys", "supporter"}
UNSPOKEN = {"developer", "tool", "function", "functioncall", "functionresponse", "observation"}
ROLES = {*USERS, *BOTS, *UNSPOKEN, "system", "context"}

# A side and a word for speech, as in `user_input`. But `system_message` is a prompt.
ANSWER = "response|reply|output|answer|utterance"
SPEECH = f"{ANSWER}|message|msg|text|input|query|question|prompt"
USER_TEXT = re.compile(f"(?:{'|'.join(USERS)})(?:{SPEECH})")
BOT_TEXT = re.compile(f"(?:{'|'.join(BOTS)})(?:{ANSWER}|message|msg|text)|system(?:{ANSWER})")
# What tells a system prompt from a system's name: it is a sentence.
PROMPT = re.compile(r"(?i)^you\b|[^\W\d][.!?]$|[。\n]|^(?:\S++\s++){12}")
MESSAGES = re.compile(r"""\s*\[\s*\{\s*['"](?:role|content|from)['"]""")
SEPARATOR = re.compile(r"(?i)__eo[ut]__|\|\|\||<eo[su]>|</s>|<\|endoftext\|>|\[SEP\]")
TIME = r"(?:\d[\d/.\-]{5,9}[,T ] ?)?\d\d?:\d\d(?::\d\d)?(?:\.\d++)?(?:\s?[APap][Mm]|Z)?"
STAMP = re.compile(rf"\s*+(?:[\[(]{TIME}[\])](?: -)?|{TIME} [-|\u2013])\s")
LABEL = re.compile(
    rf"(?:{STAMP.pattern}|{TIME}\s)?"
    r"[\s#*]*+([^\W\d][\w.'\-]*+(?: [\w.'\-]++){0,2})[#* ]*+:(?!//|\d\d)(?:(?: ?\*)++ )?\s*(.*)"
)
# How chat templates begin a turn, and the other tokens that they put between turns.
ROLE = "|".join(sorted(ROLES))
MARK = re.compile(rf"(?i)(### ?(?:{ROLE}):|\[/?INST\]|<\|(?:{ROLE})\|>|<\|im_start\|>(?:{ROLE})\b)")
TOKEN = re.compile(r"</?s>|<\|\w++\|>|<<SYS>>(?:[^<]|<(?!</?SYS>>))*+<</SYS>>")
MARKED_SIDES = {"[INST]": "user", "[/INST]": "bot"}
OPENER = "openingsystem"  # A first message whose role is "system": a prompt, or the bot's greeting.
DIRECTION = re.compile(r"[*\-=_# ]*|\(.*\)|\[.*\]")  # In a script, a line that nobody says.
NUMBERED_SPEAKER = re.compile(r"(?:user|speaker|person)\w|[ab]")
QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
QUOTED_LIST = re.compile(rf"\[(?:\s*+(?:{QUOTED.pattern})\s*+,?)++\s*\]")
PERSONA = re.compile(r"(?:your|partner's) persona:|__SILENCE__$")

Record = dict[str, Any]


class Said(NamedTuple):
    who: str
    """As the file names them, or empty."""
    text: str
    source: str | None = None
    keyword: str | None = None


def transcript(value: object) -> Transcript:
    if not isinstance(value, dict):
        return Transcript(NO_TARGET, _lines(_said(value)))
    record = fields(value)
    name = turns_name(record) or next((x for x in TEXT if record.get(x)), None)
    if name not in TURNS and (apart := lists_apart(value)):
        raise ValueError(
            f"its utterances are divided between {' and '.join(apart)[:200]}. "
            "Put them in order in one list named turns"
        )
    if name in TURNS or (name and not is_pair(record)):
        said = _said(record[name])
        reply = field(record, [*REPLY, "chosen"] if "rejected" in record else REPLY)
        if name in TURNS and name != "chosen" and isinstance(reply, str | dict):
            said = _said([*said, reply])
    elif is_pair(record) or field(record, EARLIER):
        said = _exchange(record)
    elif any(record.get(name) == "" for name in (*TURNS, *TEXT)):
        said = []
    elif isinstance(text := field(record, TURNS), str):
        said = _said(text)
    else:
        raise ValueError(f"it has no list of utterances named {', '.join(TURNS[:9])} or the like")
    target = record.get("target") or NO_TARGET
    target = target.strip() if isinstance(target, str) else target
    return Transcript(target, _lines(said), system_of(record))


def turns_name(record: Record) -> str | None:
    """The field that holds the utterances. One of the same name may hold their count, or an id."""
    for name in TURNS:
        value = record.get(name)
        if isinstance(value, list) or (isinstance(value, str) and _is_dialogue(value)):
            return None if name == "chosen" and field(record, ASKED) else name
    return None


def lists_apart(record: Record) -> list[str]:
    """The fields that each hold one side's utterances, with nothing to say who began."""
    titles = [
        title
        for title, x in record.items()
        if isinstance(x, list)
        and plain(title).endswith(("messages", "utterances", "turns", "responses", "replies"))
        and all(isinstance(text, str) for text in x)
    ]
    return titles if len(titles) > 1 else []


def _is_dialogue(text: str) -> bool:
    return "\n" in text or text.startswith("[") or bool(SEPARATOR.search(text) or marked(text))


def is_pair(value: object) -> bool:
    """Whether it is a reply, with what came before it."""
    return isinstance(value, dict) and _reply_name(fields(value)) is not None


def _reply_name(record: Record) -> str | None:
    if name := next((name for name in REPLY if record.get(name) is not None), None):
        return name
    if record.get("chosen") is not None and field(record, ASKED):
        return "chosen"
    if turns_name(record) or None not in (field(record, TEXT), field(record, SPEAKER)):
        return None
    sides = [*BOT, "system"] if "user" in record or "usertext" in record else BOT
    return next((name for name in sides if isinstance(record.get(name), str)), None)


def system_of(record: Record) -> str | None:
    """A system and a model that differ are both named, so that no two are taken for one."""
    given = {name: x for name in SYSTEM if (x := record.get(name)) not in (None, "")}
    if not given:
        return None
    given.pop(_reply_name(record) or "", None)
    if record.get("target") and isinstance(own := given.get("system"), str):
        return own  # A transcript's.
    if isinstance(given.get("model"), dict | list):
        raise ValueError("the model must be a name")
    names = [
        str(x).strip()
        for name, x in given.items()
        if type(x) in (str, int, float) and not (name == "system" and PROMPT.search(str(x).strip()))
    ]
    return " / ".join(dict.fromkeys(names)) or None


def speaker_of(record: Record) -> str:
    who = field(record, SPEAKER)
    who = field(fields(who), SPEAKER) if isinstance(who, dict) else who
    kind = plain(str(record.get("type"))).removesuffix("message")
    if kind in ROLES and not is_role(str(who)):  # LangChain's messages.
        return kind
    if who is None and is_role(id := str(record.get("id"))):  # ParlAI's logs.
        return id
    return "" if who is None else str(who)


def _exchange(record: Record) -> list[Said]:
    """A reply and what came before it."""
    earlier = _said(field(record, EARLIER) or [])
    names = ("instruction", "input") if "instruction" in record else ASKED
    given = [x for name in names if (x := record.get(name)) and isinstance(x, str | list)]
    if "instruction" in record:
        given = [" ".join(x for x in given if isinstance(x, str))]
    asked = _messages(given[0], "user") if given else []
    value = record.get(_reply_name(record) or "") or ""
    is_labelled = isinstance(value, str) and any(line.who for line in earlier)
    if is_labelled and (labelled := script(value)):
        return [*earlier, *asked, *labelled]
    if isinstance(value, list) and not all(isinstance(x, dict) for x in value):
        raise ValueError("its reply is not text")
    reply = _messages(value, "bot")
    if value:
        earlier = [line._replace(who=line.who or "context") for line in earlier]
    if len(reply) > 1 and {x.text.strip() for x in asked} <= {"", *(x.text.strip() for x in reply)}:
        asked = []  # The reply is the whole dialogue, the prompt included.
    return [*earlier, *asked, *reply]


def _messages(value: object, who: str) -> list[Said]:
    """A prompt or a reply: what one side said, or several messages that name their speakers."""
    if isinstance(value, str) and not MESSAGES.match(value):
        label = LABEL.match(value)
        is_script = label is not None and plain(label[1]) in USERS
        return (script(value) if is_script else marked(value)) or [Said(who, value)]
    if not isinstance(value, str | list | dict):
        raise ValueError("its reply is not text")
    said = _said([value] if isinstance(value, dict) else value)
    return [line._replace(who=line.who or who) for line in said] if len(said) == 1 else said


def _said(value: object) -> list[Said]:
    """The utterances in a list, or in one text."""
    if isinstance(value, str):
        if (listed := _listed(value)) is not None:
            return _said(listed)
        parts = parts_of(value) if SEPARATOR.search(value) else value.split("\n")
        return script("\n".join(parts)) or [Said("", part) for part in parts]
    if not isinstance(value, list):
        raise ValueError("it is not a list of utterances")
    if value and isinstance(last := value[-1], dict) and {"history", "candidates"} <= last.keys():
        return _said(last["history"]) + _said(last["candidates"])[-1:]  # PersonaChat's true reply.
    if all(isinstance(item, str) for item in value):
        texts = [" ".join(text.split()) for text in value if not PERSONA.match(text)]
        named = script("\n".join(texts)) or []
        return named if len(named) == len(texts) else [Said("", text) for text in texts]
    return [line for at, item in enumerate(value) for line in _turn(item, at)]


def _turn(item: object, at: int) -> list[Said]:
    if isinstance(item, Said):
        return [item]
    if isinstance(item, str):
        return [Said("", item)]
    if isinstance(item, list):  # A speaker and their words, or an exchange.
        if len(item) == 2 and all(isinstance(x, str) for x in item) and is_role(item[0]):
            return [Said(*item)]
        return [line for part in item if part is not None for line in _turn(part, at)]
    if not isinstance(item, dict):
        raise ValueError(f"utterance {at + 1} is not text")
    record = fields(item)
    if is_pair(record):
        is_repeat = at > 0 and field(record, ASKED)  # Its history is the exchanges before it.
        return _exchange({k: x for k, x in record.items() if not (is_repeat and k in EARLIER)})
    if isinstance(record.get("data"), dict):  # LangChain's stored messages.
        record = fields(record["data"]) | record
    if not any(name in record for name in (*TEXT, "toolcalls", "functioncall")):
        raise ValueError(f"utterance {at + 1} has no field named {', '.join(TEXT[:4])} or the like")
    is_opener = at == 0 and plain(str(field(record, ("role", "from", "type")))) == "system"
    text = _text(field(record, TEXT), at).replace("_comma_", ",")  # EmpatheticDialogues.
    concepts = (record.get(name) or None for name in ("source", "keyword"))
    return [Said(OPENER if is_opener else speaker_of(record), text, *concepts)]


def _text(value: object, at: int) -> str:
    """A message may come in parts, of which pictures and calls to tools hold no text."""
    if isinstance(value, list):
        return " ".join(_text(part, at) for part in value)
    if isinstance(value, dict):
        return _text(field(value, ("text", "parts")), at)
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


def parts_of(text: str) -> list[str]:
    return [" ".join(part.split()) for part in SEPARATOR.split(text) if part.strip()]


def marked(text: str) -> list[Said] | None:
    """The turns of a chat template. Only "###" may follow a prompt: speech may quote the others."""
    before, *parts = MARK.split(text)
    if len(parts) < 4 or (TOKEN.sub("", before).strip() and not parts[0].startswith("#")):
        return None
    return [
        Said(MARKED_SIDES.get(mark.upper(), plain(TOKEN.sub("", mark) or mark)), TOKEN.sub(" ", x))
        for mark, x in zip(parts[::2], parts[1::2], strict=True)
    ]


def script(text: str) -> list[Said] | None:
    """Lines that begin with who speaks, if the text is written so. Other lines go on the last."""
    if turns := marked(text):
        return turns
    lines = [x for x in text.split("\n") if not DIRECTION.fullmatch(x.strip()) or LABEL.match(x)]
    labels = [LABEL.fullmatch(line) for line in lines]
    names = [label[1] for label in labels if label]
    # Any name counts only where it is plainly a script, or "Note: ..." would be a speaker.
    is_regular = len({*names}) < len(names) > len(lines) / 2 and not any(map(is_role, names))
    is_named = is_regular or len(names) == len(lines) > 1
    roles = {*map(plain, names)}
    has_sides = bool(roles & USERS and roles & BOTS)  # Then "A: tea" is part of what one says.
    said: list[Said] = []
    for line, label in zip(lines, labels, strict=True):
        if label and (
            plain(label[1]) in ROLES if has_sides and said else is_named or is_role(label[1])
        ):
            said.append(Said(label[1], label[2]))
        elif said:
            said[-1] = said[-1]._replace(text=f"{said[-1].text} {line}")
    return said if len(said) > 1 or (said and len(lines) == 1) else None


def _lines(said: Sequence[Said]) -> tuple[Line, ...]:
    """Where the file does not say which side is the bot, the first to speak is the user."""
    said = [x._replace(who=plain(x.who) or x.who) for x in said if x.text.strip()]
    if said and said[0].who == OPENER:
        answers = any(x.who != reply.who == "system" for x, reply in pairwise(said[1:]))
        is_speech = answers and not said[0].text.startswith("You are a")
        said[0] = said[0]._replace(who="system" if is_speech else OPENER)
    said = [x for x in said if x.who != OPENER]
    if all(STAMP.match(x.text) for x in said):
        said = [x._replace(text=STAMP.sub("", x.text, count=1)) for x in said]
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


def is_role(name: str) -> bool:
    return plain(name) in ROLES or bool(NUMBERED_SPEAKER.fullmatch(plain(name)))


@lru_cache(maxsize=1024)  # The same few names come in every record.
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


@lru_cache(maxsize=1024)
def field_name(title: str) -> str:
    name = plain(title)
    if USER_TEXT.fullmatch(name):
        return "usertext"
    return "bottext" if BOT_TEXT.fullmatch(name) else name


def fields(record: dict[Any, Any]) -> Record:
    return {field_name(str(name)): value for name, value in record.items()}


def field(record: Record, names: Sequence[str]) -> Any:
    return next((record[name] for name in names if record.get(name) is not None), None)
