"""Edits from a table as people save it, and the table that gives them back."""

from collections import ChainMap, Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import dropwhile
from pathlib import Path
from typing import Any

from kg.edit.changes import (
    ADD,
    ASK,
    AVOID,
    KNOWN_RELATIONS,
    NOTE,
    REMOVE,
    SHEET_ERROR,
    SPELL,
    Edit,
    clean_name,
    clean_note,
    clean_question,
    clean_relation,
    clean_subject,
    clean_weight,
)
from kg.graph import Graph
from kg.tables import Row, read_rows, suffix, write_rows
from kg.triple import RELATIONS
from kg.words import fold, words

HEADER = ("head", "relation", "tail", "weight")
ACTION = "action"
ACTIONS = {
    **dict.fromkeys(["add", "added"], ADD),
    **dict.fromkeys(["remove", "removed", "delete", "deleted"], REMOVE),
    **dict.fromkeys(["ask", "question"], ASK),
    "spell": SPELL,
    "note": NOTE,
    "avoid": AVOID,
}
TITLES = {
    **dict.fromkeys(["head", "subject", "source", "start", "from", "concept"], "head"),
    **dict.fromkeys(["relation", "predicate", "rel", "relationship", "link"], "relation"),
    **dict.fromkeys(["tail", "object", "target", "end", "to"], "tail"),
    **dict.fromkeys(["weight", "score"], "weight"),
    ACTION: ACTION,
}
KINDS = (".csv", ".tsv", ".txt", ".xlsx")
TITLE_ROWS = 10


def write_edits(edits: Sequence[Edit], kind: str) -> bytes:
    """A table of additions alone has no column for the action."""
    rows = [
        (e.head, e.relation, e.tail, e.weight if e.action == ADD else "", e.action) for e in edits
    ]
    width = len(HEADER) + any(edit.action != ADD for edit in edits)
    return write_rows((row[:width] for row in [(*HEADER, ACTION), *rows]), kind)


def mistakable(names: Iterable[str], graph: Graph) -> Iterator[str]:
    """Those that an import could take for another concept or an error, but for a `spell` row."""
    others = set(graph.index)
    for name in names:
        others.discard(concept := fold(name))
        if clean_name(name, others) != name or SHEET_ERROR.fullmatch(name):
            yield name
        others.add(concept)


def read_edits(path: Path, graph: Graph, size: int, count: int) -> dict[int, Edit]:
    """An edit for each row, by its number. The limits are in bytes, and in rows of each action."""
    if suffix(path) not in KINDS:
        raise ValueError(f"{path.name} is not a CSV, TSV or xlsx file.")
    columns, rows = _body(read_rows(path, size), path.name)
    if not rows:
        raise ValueError(f"{path.name} holds no triples: each row needs a head, relation and tail.")
    return edits_of(columns, rows, path.name, graph, count)


def edits_of(
    columns: Sequence[str], rows: Sequence[Row], file: str, graph: Graph, count: int
) -> dict[int, Edit]:
    actions = Counter(ACTIONS.get(_action(columns, cells)) for _, cells in rows)
    if not any(actions):  # Then a column of that name is someone's own, as any other may be.
        columns = ["" if column == ACTION else column for column in columns]
    actions[ADD] += actions.pop(None, 0)
    if (most := max(actions.values())) > count:
        raise ValueError(f"{file} has {most:,} triples, and the limit is {count:,}.")
    new: dict[str, str] = {}
    names = ChainMap[str, Any](new, graph.index)

    @cache
    def name(text: str, role: str) -> str:
        if SHEET_ERROR.fullmatch(text) and fold(text) not in new:
            raise ValueError(f"The {role} is the spreadsheet's error {text}.")
        found = clean_name(text, names, role)
        return graph.spelled(found) if found in graph else new.setdefault(fold(found), found)

    edits = {}
    # These last, as a concept is spelled as its first triple has it.
    for number, cells in sorted(rows, key=lambda row: _action(columns, row[1]) in (NOTE, AVOID)):
        try:
            if len(cells) > len(columns):
                raise ValueError(
                    f"It has {len(cells)} cells, and the table {len(columns)} columns."
                )
            row = dict.fromkeys(HEADER, "") | dict(zip(columns, cells, strict=False))
            if not (action := ACTIONS.get(_action(columns, cells) or ADD)):
                raise ValueError(
                    f"The action must be add, remove, note, ask or avoid, not {row[ACTION][:20]!r}."
                )
            if action == SPELL:
                spelling = clean_name(row["head"], (), "head")
                edits[number], new[fold(spelling)] = Edit(SPELL, spelling), spelling
            elif action == NOTE:
                if row["relation"]:
                    raise ValueError("A note has its text as the tail, and no relation.")
                edits[number] = Edit(NOTE, name(row["head"], "head"), tail=clean_note(row["tail"]))
            elif action == AVOID:
                if row["relation"] or row["tail"]:
                    raise ValueError("A subject to avoid is the head, with no relation or tail.")
                edits[number] = Edit(AVOID, clean_subject(name(row["head"], "head"), ()))
            elif action == ASK:
                if row["tail"]:
                    raise ValueError("A question has its text as the head, and no tail.")
                question = clean_question(row["head"])
                edits[number] = Edit(ASK, question, clean_relation(row["relation"]))
            else:
                edits[number] = Edit(
                    action,
                    name(row["head"], "head"),
                    clean_relation(row["relation"]),
                    name(row["tail"], "tail"),
                    clean_weight(row["weight"]),
                )
        except ValueError as error:
            raise ValueError(f"Row {number} of {file}: {error} Nothing was imported.") from None
    return edits


def _action(columns: Sequence[str], cells: Sequence[str]) -> str:
    return fold(dict(zip(columns, cells, strict=False)).get(ACTION, ""))


def _body(rows: Sequence[Row], file: str) -> tuple[Sequence[str], Sequence[Row]]:
    """What each column holds, and the rows under any titles and header."""
    for at, (number, cells) in enumerate(rows[:TITLE_ROWS]):
        if _is_triple(cells):
            break
        columns = [TITLES.get(fold(cell), "") for cell in cells]
        if not {*HEADER} <= {*columns}:
            columns = [c or _title(cell, columns) for c, cell in zip(columns, cells, strict=True)]
        if "relation" not in columns or len(cells) < 3:
            continue
        if columns[:3] in (["head", "relation", "head"], ["head", "relation", ""]) or (
            columns[0] == "" and columns[1:3] in (["relation", "tail"], ["relation", ""])
        ):
            unnamed = zip(HEADER[:3], columns, strict=False)
            columns[:3] = [c if name in columns[3:] else name for name, c in unnamed]
        if [columns.count(name) for name in HEADER] not in ([1, 1, 1, 0], [1, 1, 1, 1]):
            raise ValueError(
                f"Row {number} of {file} is an unclear header: use {','.join(HEADER)}."
            )
        return columns, [row for row in rows[at + 1 :] if row[1] != cells]
    # With no header, only a row of one cell can be told from a triple that lacks a part.
    body = list(dropwhile(lambda row: row[0] <= TITLE_ROWS and _is_title(row[1]), rows))
    full = (*HEADER, ACTION)
    return full if any(_action(full, cells) in ACTIONS for _, cells in body) else HEADER, body


def _title(cell: str, taken: Container[str]) -> str:
    """What a heading such as "Relation type" or "Weights" names, if no other column is that."""
    titles = TITLES | {"type": "relation"}
    found = (titles.get(word.removesuffix("s"), "") for word in words(cell)[:1])
    return next((name for name in found if name not in taken), "")


def _is_triple(cells: Sequence[str]) -> bool:
    return len(cells) > 2 and "".join(words(cells[1])) in KNOWN_RELATIONS


def _is_title(cells: Sequence[str]) -> bool:
    """One cell, unless it is a triple whose parts were divided in another way."""
    text = "".join(cells)
    is_triple = any(_is_triple(text.split(mark)) for mark in "\t;,|")
    return (
        sum(map(bool, cells)) == 1 and not is_triple and {*text.split()[1:-1]}.isdisjoint(RELATIONS)
    )
