"""Edits to a graph, and what a history of them comes to."""

import math
import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache

from kg.triple import RELATIONS, SYMMETRIC, TAUGHT, Triple
from kg.words import CACHE, WORD, fold, is_plural, known_spelling

ADD, REMOVE, SPELL, EXAMPLE, NOTE, ASK = "add", "remove", "spell", "example", "note", "ask"
AVOID, ALLOW = "avoid", "allow"
MAX_NAME = 120
MAX_RELATION = 40
MAX_WEIGHT = 1000.0
MAX_NOTE = 300
MAX_QUESTION = 200
EMOJI_JOINER = "\u200d"
SHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
QUOTES = "\"'\u201c\u201d\u2018\u2019"
# A relation may be typed as the page words it. Of two that read alike, the later is the plainer.
KNOWN_RELATIONS = {
    re.sub(r"\W", "", spelling.lower()): name
    for name in RELATIONS
    for spelling in (Triple("", name, "").phrase, name, f"is {name}")
} | {"isan": "IsA", "hasan": "HasA"}

Key = tuple[str, str, str]


@dataclass(frozen=True, slots=True)
class Edit:
    """A triple added or removed, with its names as typed.

    An example line, a name's new capitals, and a subject to avoid or allow are in `head` alone.
    A note is in `tail`, and an example question is in `head`, with the relation that it asks for.
    """

    action: str
    head: str
    relation: str = ""
    tail: str = ""
    weight: float = 1.0

    @property
    def key(self) -> Key:
        return key_of(fold(self.head), self.relation, fold(self.tail))

    @property
    def is_removal(self) -> bool:
        """Of a triple, a note, a question or a subject to avoid."""
        is_emptied = self.action in (NOTE, ASK) and not (self.tail or self.relation)
        return self.action in (REMOVE, ALLOW) or is_emptied


@dataclass(frozen=True)
class Changes:
    """The net effect of some edits."""

    added: dict[Key, Triple] = field(default_factory=dict)
    """The oldest first."""
    removed: set[Key] = field(default_factory=set)
    names: dict[str, str] = field(default_factory=dict)
    """Each concept of an added triple, as it was last spelled."""
    dropped: dict[str, str] = field(default_factory=dict)
    """The same, for those whose added triples have all been removed again."""
    respelled: dict[str, str] = field(default_factory=dict)
    """The concepts whose capitals were corrected. This holds for those of the graph beneath too."""
    examples: list[str] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    """What the owner would have the bot say of a concept."""
    questions: dict[str, str] = field(default_factory=dict)
    """The owner's ways of asking, each with the relation that it asks for."""
    avoided: dict[str, str] = field(default_factory=dict)
    """The subjects that the bot must keep away from, each as it was typed."""

    @classmethod
    def of(cls, edits: Iterable[Edit], origin: str = TAUGHT) -> "Changes":
        changes, spelled, folded = cls(), dict[str, str](), cache(fold)
        for edit in edits:
            head, tail = folded(edit.head), folded(edit.tail)
            key = key_of(head, edit.relation, tail)
            if edit.action == EXAMPLE:
                changes.examples.append(edit.head)
            elif edit.action == NOTE:
                _put(changes.notes, head, edit.tail)
            elif edit.action == ASK:
                _put(changes.questions, edit.head, edit.relation)
            elif edit.action in (AVOID, ALLOW):
                _put(changes.avoided, head, edit.head if edit.action == AVOID else "")
            elif edit.action == SPELL:
                changes.respelled[head] = spelled[head] = edit.head
            elif edit.action == ADD:
                changes.added[key] = Triple(head, edit.relation, tail, edit.weight, origin)
                spelled[head], spelled[tail] = edit.head, edit.tail
            else:
                changes.removed.add(key)
                changes.added.pop(key, None)
        ends = (end for triple in changes.added.values() for end in (triple.head, triple.tail))
        changes.names.update({end: spelled[end] for end in ends})
        changes.dropped.update({c: name for c, name in spelled.items() if c not in changes.names})
        return changes

    @property
    def size(self) -> int:
        """What counts toward a workspace's limit."""
        return sum(map(len, (self.added, self.examples, self.notes, self.questions)))

    @property
    def relations(self) -> dict[str, str]:
        """Those of the added triples, by their names in lower case."""
        return {key[1]: triple.relation for key, triple in self.added.items()}

    def after(self, edits: Iterable[Edit]) -> "Changes":
        """What would stand once these edits were made too."""
        return Changes.of(
            [
                *(Edit(ADD, *triple) for triple in self.triples()),
                *(Edit(EXAMPLE, line) for line in self.examples),
                *(Edit(NOTE, concept, tail=text) for concept, text in self.notes.items()),
                *(Edit(ASK, *asked) for asked in self.questions.items()),
                *(Edit(AVOID, name) for name in self.avoided.values()),
                *edits,
            ]
        )

    def triples(self) -> Iterator[tuple[str, str, str, float]]:
        for triple in self.added.values():
            yield self.names[triple.head], triple.relation, self.names[triple.tail], triple.weight


def _put(table: dict[str, str], key: str, value: str) -> None:
    """An empty value takes the entry away."""
    table.pop(key, None)
    if value:
        table[key] = value


def key_of(head: str, relation: str, tail: str) -> Key:
    """What makes two triples one fact. Relations of one's own are told apart by letters alone."""
    ends = (tail, head) if relation in SYMMETRIC and tail < head else (head, tail)
    return ends[0], relation.lower(), ends[1]


def clean_name(text: object, known: Container[str], role: str = "concept") -> str:
    """A known concept's own name, so that "The Dogs" is `dog`, or else the name as it was typed."""
    name = _typed(text, role, MAX_NAME).replace("_", " ")
    while name and name[0] in QUOTES and name[-1] in QUOTES:
        name = name[1:-1].strip()
    if not (name := " ".join(name.split())):
        raise ValueError(f"The {role} is empty.")
    concept = fold(name)
    plurals = concept not in known and is_plural(concept.rpartition(" ")[2])  # "Hermes" is none.
    return known_spelling(concept, known, plurals=plurals) or name


def clean_relation(text: object) -> str:
    """Both "is a" and "ISA" are `IsA`, and "sold with" is the new relation `SoldWith`."""
    return _relation(_typed(text, "relation", MAX_RELATION))


def clean_subject(text: object, known: Container[str]) -> str:
    """A subject to avoid. It need not be known."""
    if not WORD.search(name := clean_name(text, known, "subject")):
        raise ValueError("A subject to avoid needs a letter or a digit.")
    return name


def clean_note(text: object) -> str:
    return _prose(text, "note", MAX_NOTE)


def clean_question(text: object) -> str:
    return _prose(text, "question", MAX_QUESTION)


def clean_weight(value: object) -> float:
    """Nothing means 1. A decimal comma is read as a point, unless it could part thousands."""
    text = "" if value is None else str(value).strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"The weight {text} is ambiguous: write it with a point, or no comma.")
    try:
        weight = float(text.replace(",", ".") or 1)
    except ValueError:
        weight = math.nan
    if not 0 < weight <= MAX_WEIGHT:
        raise ValueError(
            f"The weight must be a number above 0 and up to {MAX_WEIGHT:.0f}, not {text[:20]!r}."
        )
    return weight


@lru_cache(CACHE)
def _relation(text: str) -> str:
    parts = re.findall(r"[^\W_]+", text.removeprefix("/r/"))
    if not any(map(str.isalpha, text)) or not parts:
        raise ValueError("A relation must be a word or a few, such as IsA or sold with.")
    cased = (part.capitalize() if part.isupper() else part[0].upper() + part[1:] for part in parts)
    name = "".join(cased)  # "a b" is `Ab`, as "AB" is, so that an export reads back the same.
    return KNOWN_RELATIONS.get(name.lower()) or (name.capitalize() if name.isupper() else name)


def _prose(text: object, role: str, limit: int) -> str:
    line = " ".join(_typed(text, role, limit, kept=EMOJI_JOINER).split())
    if SHEET_ERROR.fullmatch(line):
        raise ValueError(f"The {role} is the spreadsheet's error {line}.")
    if not WORD.search(line):
        raise ValueError(f"The {role} needs a letter or a digit.")
    return line


def _typed(text: object, role: str, limit: int, kept: str = "") -> str:
    if not isinstance(text, str):
        raise ValueError(f"The {role} must be text.")
    if len(text) > limit:
        raise ValueError(f"The {role} is {len(text):,} characters long; the limit is {limit}.")
    if not text.isprintable():
        spaced = (" " if c.isspace() else c for c in text)
        text = "".join(c for c in spaced if c.isprintable() or c in kept)
    if not text.strip():
        raise ValueError(f"The {role} is empty.")
    return unicodedata.normalize("NFC", text.strip())
