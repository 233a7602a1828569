"""Text and tables from files as people save them, and tables that a spreadsheet opens as text."""

import csv
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import charset_normalizer
import smart_open

MEGABYTE = 2**20
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What editors and spreadsheets write for English.
DELIMITERS = "\t;,"  # The likelier first, where two divide a table equally well.
SAMPLE = 20_000  # Characters.
# Text that a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
NOT_TEXT = re.compile(
    rf"(?is)'*+([\s=+\-@#].*|true|false|(?=.*\d)([\d\s.,:/%$()e+\-]|[ap]m|{MONTH})++)"
)

Row = tuple[int, list[str]]
"""A row's number as a spreadsheet shows it, and its cells without their outer spaces."""


def suffix(path: Path) -> str:
    """The kind of file, whether or not it is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path, limit: int) -> str:
    """Plain or gzipped, with every line ending made a newline. `limit` is in bytes, unpacked."""
    try:
        with smart_open.open(path, "rb") as file:
            data = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{path.name} cannot be read: {error}.") from None
    _check_size(path, len(data), limit)
    # Left to choose, it can take UTF-8 with a few Chinese words for Windows-1252.
    choices = (["utf_8"], ENCODINGS)[b"\0" in data :]
    found = (
        charset_normalizer.from_bytes(data, cp_isolation=x, threshold=1).best() for x in choices
    )
    text = next((match for match in found if match is not None), None)
    if text is None or "\0" in str(text):
        raise ValueError(f"{path.name} is not a text file. Save it as UTF-8.")
    return io.StringIO(str(text).removeprefix("\ufeff"), newline=None).read()


def read_json(path: Path, limit: int) -> list[tuple[int, Any]]:
    """Each JSON value in a file and the line on which it starts, however it is laid out."""
    text, values = read_text(path, limit), []
    decoder, gap, at, line = json.JSONDecoder(), re.compile(r"\S"), 0, 1
    while found := gap.search(text, at):
        line += text.count("\n", at, found.start())
        try:
            value, at = decoder.raw_decode(text, found.start())
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply")
            raise ValueError(f"Line {line} of {path.name} is not JSON: {cause}.") from None
        values.append((line, value))
        line += text.count("\n", found.start(), at)
    return values


def read_rows(path: Path, limit: int) -> list[Row]:
    """The rows of a CSV, TSV or xlsx file that hold anything, less empty columns on either side."""
    table = _sheet(path, limit) if suffix(path) == ".xlsx" else _delimited(path, limit)
    rows = [
        (number, [_unguarded(cell.strip()) for cell in row]) for number, row in enumerate(table, 1)
    ]
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    rows = [row for row in rows if row[1]]
    margin = min((next(at for at, cell in enumerate(row) if cell) for _, row in rows), default=0)
    return [(number, cells[margin:]) for number, cells in rows]


def write_rows(rows: Iterable[Sequence[object]], kind: str) -> bytes:
    """A ".csv", ".tsv" or ".xlsx" file, from which `read_rows` gives the same cells."""
    if kind == ".xlsx":
        return _workbook(rows)
    if kind not in (".csv", ".tsv"):
        raise ValueError("The file's name must end in .csv, .tsv or .xlsx.")
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if kind == ".csv" else "\t", lineterminator="\n")
    writer.writerows([_guarded(cell) for cell in row] for row in rows)
    # Excel reads UTF-8 only after a byte order mark, which plain ASCII can do without.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and NOT_TEXT.fullmatch(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and NOT_TEXT.fullmatch(cell[1:]) else cell


def _workbook(rows: Iterable[Sequence[object]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book, file = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for row in rows:
        values = (ILLEGAL_CHARACTERS_RE.sub("", x) if isinstance(x, str) else x for x in row)
        # A cell is typed as text, so only an apostrophe that reading would drop needs a guard.
        cells = [WriteOnlyCell(sheet, _guarded(x) if str(x)[:1] == "'" else x) for x in values]
        for cell in (cell for cell in cells if isinstance(cell.value, str)):
            cell.data_type, cell.number_format = "s", "@"
        sheet.append(cells)
    book.save(file)
    return file.getvalue()


def _delimited(path: Path, limit: int) -> list[list[str]]:
    text = read_text(path, limit)
    delimiter = max(DELIMITERS, key=lambda mark: _division(text[:SAMPLE], mark))
    text = re.sub(rf'(?<=[^"]") +(?=[{delimiter}\n])', "", text)
    rows: list[list[str]] = []
    try:  # Strictly, or a stray quotation mark would swallow the rows after it.
        rows += csv.reader(
            io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
        )
    except csv.Error as error:
        cause = (
            "a cell is too long" if "limit" in str(error) else "a quotation mark is out of place"
        )
        raise ValueError(f"Row {len(rows) + 1} of {path.name} cannot be read: {cause}.") from None
    if rows and rows[0][:1] == ["sep="]:  # Excel's own note of the delimiter.
        rows[0] = []
    return rows


def _division(sample: str, mark: str) -> float:
    """How well a mark divides the rows. csv.Sniffer is thrown by a title row or ragged rows."""
    rows = csv.reader(io.StringIO(sample), delimiter=mark, skipinitialspace=True)
    cuts = [min(len(row) - 1, 2) for row in rows if row]
    return sum(cuts) / max(1, len(cuts))


def _sheet(path: Path, limit: int) -> list[list[str]]:
    from openpyxl import load_workbook  # Slow to import, and seldom needed.

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except (OSError, zipfile.BadZipFile):
        raise ValueError(f"{path.name} is not an xlsx workbook.") from None
    _check_size(path, size, limit)
    try:
        with path.open("rb") as file:
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()  # Else a sheet that claims a million rows is given them.
            tables: list[list[list[str]]] = [[] for _ in sheets]
            cells = 0  # Empty ones take no room in the file, but count as a CSV's commas do.
            for at, row in ((at, row) for at, sheet in enumerate(sheets) for row in sheet.values):
                if (cells := cells + len(row) + 1) > limit:
                    break
                tables[at].append(list(map(_cell, row)))
    except Exception:  # openpyxl passes on whatever its parsers raise.
        raise ValueError(f"{path.name} is not an xlsx workbook.") from None
    if cells > limit:
        raise ValueError(f"{path.name} spans over {limit:,} cells. Move its table to the top left.")
    filled = [table for table in tables if any(map(any, table))]
    # A sheet of notes has no row of three cells.
    filled = [table for table in filled if any(sum(map(bool, row)) > 2 for row in table)] or filled
    if len(filled) > 1:
        raise ValueError(f"{path.name} has {len(filled)} sheets with tables. Keep one.")
    return filled[0] if filled else []


def _cell(value: object) -> str:
    return "" if value is None else str(value).removesuffix(" 00:00:00")


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{path.name} is over the limit of {limit // MEGABYTE} MB, unpacked.")
