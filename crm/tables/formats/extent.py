"""How far a workbook's sheets reach, found before they are read.

Calamine makes room for every cell up to a sheet's last, and ends the process if it cannot.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

from crm.errors import CrmError
from crm.io.limits import check_size
from crm.io.unpack import PIECE

MOST_CELLS = 20_000_000  # from A1 to a sheet's last cell, unless the file spells most of them out
EXCEL_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^>]*?\s)?r=["']([A-Z]{1,7})(\d{1,10})["'][^>]*(?<!/)>""")
ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^>]*|/?)>")
ODS_REPEATS = re.compile(rb"""-repeated=["'](\d{1,18})""")


def check_extent(name: str, data: bytes) -> None:
    """Refuse the zipped workbook `data` if it unpacks to too much, or has a sheet that reaches too far."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(name, len(data), sum(part.file_size for part in archive.infolist()))
        for part in archive.infolist():
            with archive.open(part) as content:  # which also finds a part that is larger than it says
                rows, columns = (_of_ods if part.filename == "content.xml" else _of_excel)(_pieces(content))
            if rows * columns > max(MOST_CELLS, part.file_size):
                raise CrmError(
                    f"{name} has a sheet that reaches to row {rows:,} and column {columns:,}. The limit is "
                    f"{MOST_CELLS:,} cells. Delete those far outside the table, or save it as CSV."
                )


def _pieces(content: IO[bytes]) -> Iterator[bytes]:
    """Of XML, cut between its tags."""
    rest = b""
    while piece := content.read(PIECE):
        whole, end, rest = (rest[-PIECE:] + piece).rpartition(b">")
        yield whole + end


def _of_excel(pieces: Iterator[bytes]) -> tuple[int, int]:
    """The last row and the last column with a value. Each cell names its place."""
    rows, columns = 0, 0
    for cells in map(EXCEL_CELL.findall, pieces):
        rows = max([rows, *map(int, {row for _, row in cells})])
        columns = max([columns, *map(_column_number, {letters for letters, _ in cells})])
    return rows, columns


def _of_ods(pieces: Iterator[bytes]) -> tuple[int, int]:
    """The same for OpenDocument, where a row or a cell says how often it repeats."""
    rows = columns = row = column = 0
    for piece in pieces:
        for tag, attributes in ODS_TAG.findall(piece):
            count = int(found[1]) if (found := ODS_REPEATS.search(attributes)) else 1
            if tag == b"table":
                row = 0
            elif tag == b"table-row":
                row, column = row + count, 0
            else:
                column += count
                if b"value" in attributes:
                    rows, columns = max(rows, row), max(columns, column)
    return rows, columns


def _column_number(letters: bytes) -> int:
    """
    >>> _column_number(b"A"), _column_number(b"XFD")
    (1, 16384)
    """
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
