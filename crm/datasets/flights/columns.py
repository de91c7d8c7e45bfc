"""From a CSV file of flights to columns of whole numbers, a block at a time."""

import math
import re
from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from crm.core.arrays import Floats, Ints
from crm.datasets.flights.formats import Format, NotFlights, find_columns
from crm.errors import Damaged
from crm.io.unpack import Member
from crm.tables.cells.sheet import MISSING, Column, ReadOptions
from crm.tables.formats.delimited import CsvReader

LARGEST = 999_999  # no field of a flight comes near it
WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,6})(?:[.,]0{0,2})?")
NOT_CSV = {
    rb"\Z": "empty",
    rb"(\xef\xbb\xbf)?\s*<": "a web page, not flight data. It may be an error page: download the file again",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text. Save it as a plain or UTF-8 CSV file",
}


class FlightColumns(NamedTuple):
    numbers: dict[str, Floats]  # by field: whole numbers, or NaN where missing
    origin: Ints  # each row's position in `origins`
    origins: list[str]  # as spelt in the file


def read_flights(member: Member, form: Format) -> Generator[FlightColumns, None, None]:
    """The fields of `form` in each block of a file. A table of something else raises `NotFlights`."""
    with closing(member.blocks()) as blocks:
        start = next(blocks, b"")
        for pattern, what in NOT_CSV.items():
            if re.match(pattern, start):
                raise Damaged(f"{member.name} is {what}.")
        try:
            reader = CsvReader(member.name, start, form.required.values(), ReadOptions())
        except Damaged as error:
            raise NotFlights(str(error)) from None
        positions = find_columns(reader.header.names, form, member.name)
        types = {n: pa.string() if field == "origin" else pa.float64() for field, n in positions.items()}
        for sheet in reader.sheets(blocks, only=types):
            columns = dict(zip(positions, sheet.columns.values(), strict=True))
            origin = columns.pop("origin")
            numbers = {field: _numbers(column, field in form.required) for field, column in columns.items()}
            if sheet.rows:
                yield FlightColumns(numbers, *origin.distinct)


def _numbers(column: Column, required: bool) -> Floats:
    """Only a column that is required can stop the conversion."""
    if column.is_text:
        codes, texts = column.distinct
        values = np.array([_number(text) for text in texts], float)[codes]
    else:
        values = np.array(column.cells, float)
    bad = (np.abs(values) > LARGEST) | (np.floor(values) < values)
    if required:
        column.refuse(bad, "is not a whole number in plain digits. Mend it, or leave the cell empty")
    values[bad] = np.nan
    return values


def _number(text: str) -> float:
    if whole := WHOLE_NUMBER.fullmatch(text):
        return float(whole[1])
    return math.nan if text.lower() in MISSING else math.inf
