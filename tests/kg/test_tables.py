import gzip

import openpyxl
import pytest

from kg.tables import MEGABYTE, read_rows

ROWS = [["café", "is a", "place, small"], ["null", "IsA", "word"]]
CLEAN = 'café,is a,"place, small"\nnull,IsA,word\n'


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig").replace(b"\n", b"\r\n"),
        CLEAN.encode("cp1252").replace(b"\n", b"\r"),
        "café\tis a\tplace, small\nnull\tIsA\tword".encode("utf-16"),
        "sep=;\n;;;\n;café; is a ;place, small;\n\n;null;IsA;word;".encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, data):
    (path := tmp_path / "a.csv").write_bytes(data)
    assert [cells for _, cells in read_rows(path, MEGABYTE)] == ROWS


def test_a_workbook_keeps_its_row_numbers(tmp_path):
    book = openpyxl.Workbook()
    for row in ([], ROWS[0], [], ROWS[1]):
        book.active.append(row)
    book.create_sheet("notes", 0).append(["Made by", "Ann"])
    book.save(path := tmp_path / "a.xlsx")
    assert read_rows(path, MEGABYTE) == [(2, ROWS[0]), (4, ROWS[1])]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv.gz", gzip.compress(b"a" * 2 * MEGABYTE), "over the limit of 1 MB"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        ("a.csv", b"\x89PNG\0\0\0\1", "not a text file"),
        ("a.xlsx", CLEAN.encode(), "not an xlsx workbook"),
    ],
    ids=["large", "cut", "binary", "misnamed"],
)
def test_a_file_that_cannot_be_used_is_explained(tmp_path, name, data, cause):
    (path := tmp_path / name).write_bytes(data)
    with pytest.raises(ValueError, match=cause):
        read_rows(path, MEGABYTE)


def test_a_wide_empty_margin_is_dropped(tmp_path):
    (path := tmp_path / "a.csv").write_text(f"{',' * 16_000}a,b,c\n" * 49 + f"{',' * 16_001}b,c")
    rows = [cells for _, cells in read_rows(path, MEGABYTE)]
    assert rows == [["a", "b", "c"]] * 49 + [["", "b", "c"]]


def test_a_small_workbook_that_spans_a_vast_sheet_is_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in range(1, 100):
        book.active.cell(row, 16_000, "far")
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="spans over 1,048,576 cells"):
        read_rows(path, MEGABYTE)
