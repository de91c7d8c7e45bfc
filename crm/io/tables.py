"""The table reader: from a file of any format to named columns."""

import io
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from crm.errors import CrmError, suggest
from crm.io.arff import read_arff
from crm.io.delimited import CsvReader
from crm.io.layout import HEAD, count_names, find_header, without_filler
from crm.io.sheet import ReadOptions, Sheet
from crm.io.unpack import WORKBOOKS, format_of, members_of


def read_sheet(path: Path, wanted: Collection[str], options: ReadOptions) -> Sheet:
    """The table at `path`. The column names in `wanted` tell its header from a title."""
    if not path.is_file():
        raise CrmError(f"There is no file {path}. A `path` in a config is relative to the config's folder.")
    members = members_of({str(path): path})
    files = [(m.name, m.read()) for m in members if m.name == m.file or "/readme" not in m.name.lower()]
    if len(files) != 1:
        raise CrmError(f"{path} holds {len(files)} files. Unpack it, and name the table.")
    if not (sheet := _read(*files[0], wanted, options)).rows:
        raise CrmError(f"{path} has no rows.")
    return sheet


def _read(name: str, data: bytes, wanted: Collection[str], options: ReadOptions) -> Sheet:
    suffix = format_of(name)
    if suffix in (".parquet", ".pq"):
        return _parquet(name, data, options)
    if suffix in WORKBOOKS:
        return _workbook(name, data, wanted, options)
    remedy = "Save it as UTF-8, or set `encoding` to what it is, such as cp1252 or utf-16."
    try:
        text = data.decode(options.encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise CrmError(f"{name} is not {options.encoding} text: {error}. {remedy}") from None
    if "\0" in text:
        raise CrmError(f"{name} is not {options.encoding} text: it holds zero bytes. {remedy}")
    if suffix == ".arff":
        return read_arff(name, text, options)
    return next(CsvReader(name, text.encode(), wanted, options).sheets())


def _parquet(name: str, data: bytes, options: ReadOptions) -> Sheet:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise CrmError(f"{name} is not a Parquet file: {error}") from None
    arrays = [column.combine_chunks() for column in table.columns]
    return Sheet(name, table.column_names, arrays, lambda row: f"row {row + 1}", options)


def _workbook(name: str, data: bytes, wanted: Collection[str], options: ReadOptions) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise CrmError(
                f"{name} has no sheet {options.sheet!r}. {suggest(options.sheet, book.sheet_names)}"
            )
        titles = book.sheet_names if options.sheet is None else [options.sheet]
        grids = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in titles}
    except CalamineError as error:
        raise CrmError(f"{name} is not an Excel workbook: {error}.") from None
    heads = {title: [list(map(_text, row)) for row in grid[:HEAD]] for title, grid in grids.items()}

    def fit(title: str) -> tuple[int, int]:
        return max((count_names(row, wanted) for row in heads[title]), default=-1), len(heads[title]) > 1

    title = max(grids, key=fit)
    header = find_header(name, heads[title], wanted)
    arrays = [_array_of([row[n] for row in grids[title][header.rows :]]) for n in range(len(header.names))]
    sheet = Sheet(name, header.names, arrays, lambda row: f"row {header.rows + row + 1}", options)
    if len(grids) > 1:
        sheet.notes.append(f"Read the sheet {title!r}, of {len(grids)}. Set `sheet` for another.")
    return without_filler(sheet)


def _array_of(cells: Sequence[Any]) -> pa.Array:
    """Python values as numbers if they all are, and otherwise as text."""
    values = [None if cell == "" else cell for cell in cells]
    if {type(value) for value in values} <= {float, int, type(None)}:
        return pa.array(np.array(values, float), from_pandas=True)
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def _text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
