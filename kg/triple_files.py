"""Triples from a table as people save it."""

from collections.abc import Container, Iterator, Sequence
from functools import cache
from pathlib import Path

from kg.edits import ADD, KNOWN_RELATIONS, Edit, clean_name, clean_relation, clean_weight
from kg.files import Row, read_rows, suffix
from kg.words import fold

HEADER = ("head", "relation", "tail", "weight")
TITLES = {
    **dict.fromkeys(["head", "subject", "source", "start", "from", "concept"], "head"),
    **dict.fromkeys(["relation", "predicate", "rel", "relationship", "link"], "relation"),
    **dict.fromkeys(["tail", "object", "target", "end", "to"], "tail"),
    **dict.fromkeys(["weight", "score"], "weight"),
}
KINDS = (".csv", ".tsv", ".txt", ".xlsx")
TITLE_ROWS = 10


def read_triples(path: Path, known: Container[str], size: int, count: int) -> dict[int, Edit]:
    """An addition for each row, by its number. The limits are in bytes and in triples."""
    if suffix(path) not in KINDS:
        raise ValueError(f"{path.name} is not a CSV, TSV or xlsx file.")
    columns, rows = _body(read_rows(path, size), path.name)
    if not rows:
        raise ValueError(f"{path.name} holds no triples: each row needs a head, relation and tail.")
    if len(rows) > count:
        raise ValueError(f"{path.name} has {len(rows):,} triples, and the limit is {count:,}.")
    name = cache(lambda text, role: clean_name(text, known, role))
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
    """What each column holds, and the rows under any title and header."""
    for at, (number, cells) in enumerate(rows[:TITLE_ROWS]):
        columns = [TITLES.get(fold(cell), "") for cell in cells]
        if {*HEADER[:3]} <= {*columns}:
            if twice := [name for name in HEADER if columns.count(name) > 1]:
                raise ValueError(f"Row {number} of {file} names two columns for the {twice[0]}.")
            _check_titles(rows[:at], file)
            return columns, [row for row in rows[at + 1 :] if row[1] != cells]
    titles = list(_titles(rows))
    body = rows[len(titles) :]
    if body and "relation" in (TITLES.get(fold(cell)) for cell in body[0][1][1:2]):
        return [*HEADER[:3], *(TITLES.get(fold(c), "") for c in body[0][1][3:])], body[1:]
    return HEADER, body


def _titles(rows: Sequence[Row]) -> Iterator[Row]:
    """With no header, only a row of one cell can be told from a triple that lacks a part."""
    for row in rows[:TITLE_ROWS]:
        if sum(map(bool, row[1])) > 1:
            return
        yield row


def _check_titles(rows: Sequence[Row], file: str) -> None:
    for number, cells in rows:
        if len(cells) > 2 and fold(cells[1]).replace(" ", "") in KNOWN_RELATIONS:
            raise ValueError(f"Row {number} of {file} is a triple above the header. Move it down.")
