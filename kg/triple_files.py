"""Triples from a table as people save it."""

import re
from collections import ChainMap
from collections.abc import Container, Sequence
from functools import cache
from itertools import dropwhile
from pathlib import Path
from typing import Any

from kg.edits import ADD, KNOWN_RELATIONS, Edit, clean_name, clean_relation, clean_weight
from kg.files import Row, read_rows, suffix
from kg.graph import Graph
from kg.triple import RELATIONS
from kg.words import fold, words

HEADER = ("head", "relation", "tail", "weight")
TITLES = {
    **dict.fromkeys(["head", "subject", "source", "start", "from", "concept"], "head"),
    **dict.fromkeys(["relation", "predicate", "rel", "relationship", "link"], "relation"),
    **dict.fromkeys(["tail", "object", "target", "end", "to"], "tail"),
    **dict.fromkeys(["weight", "score"], "weight"),
}
KINDS = (".csv", ".tsv", ".txt", ".xlsx")
TITLE_ROWS = 10
SHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")


def read_triples(path: Path, graph: Graph, size: int, count: int) -> dict[int, Edit]:
    """An addition for each row, by its number. The limits are in bytes and in triples."""
    if suffix(path) not in KINDS:
        raise ValueError(f"{path.name} is not a CSV, TSV or xlsx file.")
    columns, rows = _body(read_rows(path, size), path.name)
    if not rows:
        raise ValueError(f"{path.name} holds no triples: each row needs a head, relation and tail.")
    if len(rows) > count:
        raise ValueError(f"{path.name} has {len(rows):,} triples, and the limit is {count:,}.")
    new: dict[str, str] = {}
    names = ChainMap[str, Any](new, graph.index)

    @cache
    def name(text: str, role: str) -> str:
        if SHEET_ERROR.fullmatch(text):
            raise ValueError(f"The {role} is the spreadsheet's error {text}.")
        found = clean_name(text, names, role)
        return graph.spelled(found) if found in graph else new.setdefault(fold(found), found)

    edits = {}
    for number, cells in rows:
        try:
            if len(cells) > len(columns):
                raise ValueError(
                    f"It has {len(cells)} cells, and the table {len(columns)} columns."
                )
            row = dict.fromkeys(HEADER, "") | dict(zip(columns, cells, strict=False))
            edits[number] = Edit(
                ADD,
                name(row["head"], "head"),
                clean_relation(row["relation"]),
                name(row["tail"], "tail"),
                clean_weight(row["weight"]),
            )
        except ValueError as error:
            raise ValueError(
                f"Row {number} of {path.name}: {error} Nothing was imported."
            ) from None
    return edits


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
    return HEADER, list(dropwhile(lambda row: row[0] <= TITLE_ROWS and _is_title(row[1]), rows))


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
