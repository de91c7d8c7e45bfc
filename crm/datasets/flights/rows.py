"""From blocks of CSV lines to columns.

Arrow parses a clean block. Any other goes through a plain loop, which accepts what a spreadsheet or an editor
may have done to it, or else names the line at fault.
"""

import csv
import math
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from crm.core.arrays import Floats, Ints
from crm.datasets.flights.formats import Format, Header, find_header
from crm.datasets.store import Damaged
from crm.io.arrow import to_numpy

MISSING = ("", "NA", "N/A", "#N/A", "NaN", "NULL", "None")
LARGEST = 999_999  # no field of a flight comes near it
_MISSING = {spelling.casefold() for spelling in MISSING}
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,6})(?:[.,]0{0,2})?")


class Rows(NamedTuple):
    numbers: dict[str, Floats]  # by field: whole numbers, or NaN where missing
    origins: list[str]  # as spelt in the file
    origin: Ints  # each row's position in `origins`


def read_rows(blocks: Iterator[bytes], form: Format, name: str) -> Iterator[Rows]:
    lines = next(blocks).splitlines(keepends=True)
    header = find_header(lines, form, name)
    line = header.line + 1
    for block in chain([b"".join(lines[header.line :])], blocks):
        yield _parse_clean(block, header) or _parse_by_line(block, header, form, name, line)
        line += block.count(b"\n") or block.count(b"\r")


def _parse_clean(block: bytes, header: Header) -> Rows | None:
    fields = {position: field for field, position in header.positions.items()}
    types = dict.fromkeys(header.positions, pa.float64()) | {"origin": pa.binary()}
    names = [fields.get(position, str(position)) for position in range(len(header.headings))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
            pyarrow.csv.ParseOptions(delimiter=header.delimiter),
            pyarrow.csv.ConvertOptions(include_columns=list(types), column_types=types, null_values=MISSING),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != (block.count(b"\n") or 1):
        return None  # blank lines, or a stray quote that has swallowed the rows after it
    numbers = {field: to_numpy(table[field], "f8") for field in types if field != "origin"}
    if any(((np.abs(values) > LARGEST) | (np.floor(values) < values)).any() for values in numbers.values()):
        return None
    if np.isnan(numbers["year"]).any():
        return None  # perhaps a row of bare delimiters, which is no flight
    origin = table["origin"].combine_chunks().dictionary_encode()
    origins = [code.decode("latin-1") for code in origin.dictionary.to_pylist()]
    return Rows(numbers, origins, to_numpy(origin.indices, "i8"))


def _parse_by_line(block: bytes, header: Header, form: Format, name: str, first_line: int) -> Rows:
    numbers: dict[str, list[float]] = {field: [] for field in header.positions if field != "origin"}
    origins: dict[str, int] = {}
    origin = []
    for line, text in enumerate(block.splitlines(), first_line):
        try:
            if not (cells := _cells(text, header)):
                continue
            for field, values in numbers.items():
                values.append(_number(cells[header.positions[field]], form.required.get(field)))
        except (ValueError, csv.Error) as error:
            raise Damaged(f"{name}, line {line:,}: {error}.") from error
        origin.append(origins.setdefault(cells[header.positions["origin"]], len(origins)))
    columns = {field: np.array(values, np.float64) for field, values in numbers.items()}
    return Rows(columns, list(origins), np.array(origin, np.int64))


def _cells(line: bytes, header: Header) -> list[str]:
    """The cells of a row; none for a blank line, or for the header where files were joined."""
    cells = next(csv.reader([line.decode("latin-1")], delimiter=header.delimiter, skipinitialspace=True))
    origin = header.positions["origin"]
    if not "".join(cells).strip(" \t\x1a") or cells[origin : origin + 1] == [header.headings[origin]]:
        return []
    width = len(header.headings) - (not header.headings[-1].strip())  # the BTS ends its lines with a comma
    if len(cells) < width or "".join(cells[len(header.headings) :]).strip():
        raise ValueError(
            f"{len(cells)} fields where the header has {width}. "
            "The file is cut off or damaged, or a cell holds a line break"
        )
    return cells


def _number(cell: str, heading: str | None) -> float:
    """A cell's value. Only a column that is needed, and so has a `heading`, can stop the conversion."""
    cell = cell.strip()
    if whole := _WHOLE_NUMBER.fullmatch(cell):
        return float(whole[1])
    if heading is None or cell.casefold() in _MISSING:
        return math.nan
    raise ValueError(f"{heading} is {cell[:40]!a}. Write a whole number in plain digits, or leave it empty")
