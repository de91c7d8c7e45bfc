"""CSV and its relatives. CleverCSV finds the dialect, Arrow reads what is regular, and `csv` the rest."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from crm.errors import Damaged
from crm.tables.cells.sheet import ReadOptions, Sheet
from crm.tables.formats.layout import HEAD, REMARK, count_names, filled, find_header, without_filler

SAMPLE = 1 << 15  # characters that show the dialect
DELIMITERS = ",;\t|"


class Dialect(NamedTuple):
    delimiter: str = ","
    quotechar: str = '"'
    escapechar: str | None = None


class Record(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


class CsvReader:
    r"""Reads UTF-8 text, whole or in blocks of lines.

    `start` is the first block, which shows the dialect and the header. The names in `wanted` tell the header
    from a title, and `name` stands for the file in messages.

    >>> reader = CsvReader("t.csv", b"Title\na;b\n1;2\n", ["b"], ReadOptions())
    >>> [sheet["b"].text.to_pylist() for sheet in reader.sheets([b"3;4\n"])]
    [['2'], ['4']]
    """

    def __init__(self, name: str, start: bytes, wanted: Collection[str], options: ReadOptions) -> None:
        self.name, self.options = name, options
        start = _without_marks(start)
        sample = "".join(islice(_lines(start, "replace"), HEAD))
        self.dialect = _dialect(sample, wanted)
        delimiter, quote, _ = self.dialect
        self._padded = delimiter == " " or f"{delimiter} {quote}" in sample  # which Arrow cannot read
        head = list(islice(self._records(start, 1), HEAD))
        self.header = find_header(name, [record.cells for record in head], wanted, options)
        self._lines_above = head[self.header.rows - 1].last_line if self.header.rows else 0
        above = "".join(islice(_lines(start, "surrogateescape"), self._lines_above))
        self._body = start[len(above.encode(errors="surrogateescape")) :]

    def sheets(
        self, later_blocks: Iterable[bytes] = (), only: Mapping[int, pa.DataType] | None = None
    ) -> Iterator[Sheet]:
        """A sheet for each block, the first included.

        `only` is for long files that a program wrote. It gives the positions of the columns to read and their
        types, and a line break in a cell is then refused. A block that does not fit the types comes as text.
        """
        line = self._lines_above + 1
        for block in chain([self._body], map(_without_marks, later_blocks)):
            yield self._sheet(block, line, only)
            line += _line_ends(block)

    def _sheet(self, block: bytes, first_line: int, only: Mapping[int, pa.DataType] | None) -> Sheet:
        records = cache(lambda: list(self._records(block, first_line)))
        types = only or dict.fromkeys(range(len(self.header.names)), pa.string())
        arrays, notes = None if self._padded else self._by_arrow(block, types), list(self.header.notes)
        if arrays is None or (only and len(arrays[0]) != _line_ends(block)):
            remarks = self._remarks(records(), line_breaks=not only)
            rows = [[] if record.line in remarks else record.cells for record in records()]
            arrays = [pa.array([row[n] if n < len(row) else "" for row in rows], pa.string()) for n in types]
            if remarks:
                notes.append(
                    f"Left out remarks that are no rows: {len(remarks):,}, from line {min(remarks)}."
                )
        last_cell = str(arrays[-1][-1]) if len(arrays[-1]) else ""
        if "\n" in last_cell and block.count(self.dialect.quotechar.encode()) % 2:
            raise Damaged(
                f"{self.name}, line {records()[-1].line}: a quotation mark is never closed. Close it."
            )
        names = [self.header.names[n] for n in types]
        sheet = Sheet(
            self.name, names, arrays, lambda row: f"line {records()[row].line}", self.options, notes
        )
        sheet.delimiter = self.dialect.delimiter
        return without_filler(sheet)

    def _by_arrow(self, block: bytes, types: Mapping[int, pa.DataType]) -> list[pa.Array] | None:
        names = [str(n) for n in range(len(self.header.names))]
        named_types = {str(n): kind for n, kind in types.items()}
        delimiter, quote, escape = self.dialect
        syntax = {"delimiter": delimiter, "quote_char": quote, "escape_char": escape or False}
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.py_buffer(block),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=8 << 20),
                pyarrow.csv.ParseOptions(**syntax, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=named_types, include_columns=list(named_types)),
            )
            return [column.combine_chunks() for column in table.columns]
        return None

    def _records(self, block: bytes, first_line: int) -> Iterator[Record]:
        options: dict[str, Any] = self.dialect._asdict()
        reader, line = csv.reader(_lines(block, "replace"), skipinitialspace=True, **options), first_line
        try:
            for cells in reader:
                if cells:
                    yield Record(line, first_line + reader.line_num - 1, cells)
                line = first_line + reader.line_num
        except csv.Error as error:
            raise Damaged(f"{self.name}, line {line}: {error}. Is a quotation mark never closed?") from None

    def _remarks(self, records: list[Record], line_breaks: bool) -> set[int]:
        """The lines that are comments or a footer. Any other row with too few or many cells is refused."""
        names = self.header.names
        width = len(names) if names[-1] else len(names) - 1  # a last delimiter may be left off
        end = max((record.line for record in records if len(record.cells) >= width), default=0)
        remarks = set()
        for line, last_line, cells in records:
            if line != last_line and not line_breaks:
                raise Damaged(f"{self.name}, line {line}: a quotation mark is not closed on its line.")
            if filled(cells[len(names) :]) or (len(cells) < width and filled(cells)):
                footer = 0 < end < line == last_line and len(cells) <= 2 and REMARK.match(cells[0])
                if not (footer or cells[0].startswith("#")):
                    raise Damaged(
                        f"{self.name}, line {line}: the header has {width} cells, and this row {len(cells)}. "
                        "Mend or remove it. A cell that holds the delimiter needs quotation marks around it."
                    )
                remarks.add(line)
        return remarks


def _without_marks(block: bytes) -> bytes:
    """Files that were joined have a byte-order mark at the start of each."""
    return block if block.isascii() else block.replace(codecs.BOM_UTF8, b"")


def _line_ends(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) or block.count(b"\r")


def _lines(data: bytes, errors: str) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", errors, newline="")


def _dialect(sample: str, wanted: Collection[str]) -> Dialect:
    lines = [line for line in sample[:SAMPLE].replace("\0", "").splitlines() if line.strip()]
    lines = lines[:-1] if len(sample) > SAMPLE and len(lines) > 1 else lines
    sample = "\n".join(lines)
    if re.match(r"[^\t\n]+\\\w+ *\t", sample):  # Eurostat's first column has commas in it
        return Dialect("\t")
    in_first_line = [mark for mark in DELIMITERS if mark in sample.partition("\n")[0]]
    if len(in_first_line) == 1 and not re.search(r"""[,;|\t]'|\\"|^'""", sample, re.MULTILINE):
        widths = {len(row) for row in csv.reader(lines, delimiter=in_first_line[0])}
        if len(widths) == 1 and widths != {1}:
            return Dialect(
                in_first_line[0]
            )  # this spares the detector, whose import takes a third of a second

    from clevercsv import Detector

    names_found = {
        mark: max((count_names(row, wanted) for row in csv.reader(lines, delimiter=mark)), default=0)
        for mark in f"{DELIMITERS} "
    }
    if not re.search('[ "]', lines[0] if lines else "") and names_found[" "] <= names_found[","]:
        del names_found[" "]  # one column, whose values may have spaces
    best = [mark for mark, count in names_found.items() if count == max(names_found.values())]
    for marks in ([mark for mark in best if mark != " "], [mark for mark in best if mark == " "]):
        if marks and (found := Detector().detect(sample, delimiters=marks)) and found.delimiter:
            quote = "'" if found.quotechar == "'" else '"'
            return Dialect(found.delimiter, quote, "\\" if found.escapechar == "\\" else None)
    return Dialect(best[0])
