"""The table reader: from a file, a folder or a pattern, in any format, to named columns."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from crm.errors import CrmError, NoRows
from crm.io.messages import listing
from crm.io.unpack import WORKBOOKS, files_in, format_of, is_hidden, members_of
from crm.tables.cells.sheet import ReadOptions, Sheet
from crm.tables.formats.arff import read_arff
from crm.tables.formats.delimited import CsvReader
from crm.tables.formats.json_lines import read_json
from crm.tables.formats.tsf import read_tsf, without_comments

PARQUET, JSON = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
TABLES = (".csv", ".tsv", ".txt", ".dat", ".data", ".arff", ".tsf", *PARQUET, *JSON, *WORKBOOKS)
NO_TABLE = re.compile(r"(?i)(^|/)(readme|licen[cs]e|manifest|_|~\$)[^/]*$")  # such as _SUCCESS or ~$book.xlsx
PARTITION = re.compile(r"([^/=]+)=([^/]*)(?=/)")


def read_sheet(path: Path, wanted: Collection[str], options: ReadOptions) -> Sheet:
    """The table at `path`, with the rows of all its files. The names `wanted` tell a header from a title."""
    files = {str(file): file for file in files_at(path)}
    contents = {member.name: member.read() for member in members_of(files)}
    names = list(contents)
    if len(names) > 1:
        names = [name for name in names if not NO_TABLE.search(name)]
        names = [name for name in names if format_of(name) in TABLES] or names
        if options.wide:  # the World Bank's zips have such files beside the table
            names = [name for name in names if "metadata" not in Path(name).name.lower()] or names
    if not names:
        raise CrmError(f"{path} holds no table.")
    if len(formats := sorted({*map(format_of, names)})) > 1:
        raise CrmError(
            f"{path} holds files of several formats: {', '.join(formats)}. Name one file, unpacked if "
            f"need be, or a pattern such as 'folder/*{formats[0]}'."
        )
    sheets = [
        _read(name, contents.pop(name), wanted, options) for name in sorted(names, key=_in_counting_order)
    ]
    sheet = sheets[0] if len(sheets) == 1 and not path.is_dir() and path.exists() else _stacked(path, sheets)
    if not sheet.rows:
        raise NoRows(f"{path} has no rows.")
    return sheet


def files_at(path: Path) -> list[Path]:
    """The file at `path`, the files in that folder, or those that match it as a pattern such as `*.csv`."""
    if path.is_dir():
        return [file for file in files_in(path) if format_of(file.name) in (*TABLES, "") and file.is_file()]
    if path.exists():
        return [path]
    folder = _folder_of(path)
    found = folder.glob(str(path.relative_to(folder))) if re.search(r"[*?[]", str(path)) else ()
    if not (
        files := [file for file in found if file.is_file() and not is_hidden(str(file.relative_to(folder)))]
    ):
        raise CrmError(f"There is no file {path}. A `path` in a config is relative to the config's folder.")
    return files


def stem_of(path: Path) -> str:
    """A table's name: its file's without the suffixes for format and compression, or its folder's."""
    if path.is_dir() or (not path.exists() and re.search(r"[*?[]", str(path))):
        return _folder_of(path).resolve().name
    return Path(path.stem).stem if format_of(path.name) != path.suffix.lower() else path.stem


def _folder_of(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def _in_counting_order(name: str) -> list[str]:
    """So that part-2 comes before part-10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _read(name: str, data: bytes, wanted: Collection[str], options: ReadOptions) -> Sheet:
    suffix = format_of(name)
    if suffix in PARQUET or data[:4] == data[-4:] == b"PAR1":
        from crm.tables.formats.parquet import read_parquet

        return read_parquet(name, data, options)
    if suffix in WORKBOOKS:
        from crm.tables.formats.workbook import read_workbook

        return read_workbook(name, data, wanted, options)
    data = without_comments(data) if suffix == ".tsf" else data
    remedy = "Save it as UTF-8, or set `encoding` to what it is, such as cp1252 or utf-16."
    try:
        text = data.decode(options.encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise CrmError(f"{name} is not {options.encoding} text: {error}. {remedy}") from None
    if "\0" in text:
        raise CrmError(f"{name} is not {options.encoding} text: it holds zero bytes. {remedy}")
    if suffix == ".arff":
        return read_arff(name, text, options)
    if suffix == ".tsf":
        return read_tsf(name, text, options)
    if suffix in JSON:
        return read_json(name, text, options)
    return next(CsvReader(name, text.encode(), wanted, options).sheets())


def _stacked(path: Path, sheets: list[Sheet]) -> Sheet:
    """The rows of several files, one below the other."""
    start = f"{path if path.is_file() else _folder_of(path)}/"
    titles = [sheet.name.removeprefix(start) for sheet in sheets]
    parts = {title: _with_partitions(s, title) for title, s in zip(titles, sheets, strict=True) if s.rows}
    if not parts:
        return sheets[0]
    first = next(iter(parts.values()))
    _check_together(list(parts.values()))
    arrays = []
    for name in first.columns:
        columns = [part[name] for part in parts.values()]
        alike = len({column.cells.type for column in columns}) == 1
        arrays.append(pa.concat_arrays([column.cells if alike else column.text for column in columns]))
    edges = np.cumsum([0, *(part.rows for part in parts.values())])

    def place(row: int) -> str:
        n = int(np.searchsorted(edges, row, "right")) - 1
        title, part = list(parts.items())[n]
        return f"{part.place(row - edges[n])} of {title}"

    notes = list(dict.fromkeys(note for part in parts.values() for note in part.notes))[:10]
    notes.insert(0, f"Files read: {listing(titles, 5)}.")
    stacked = replace(
        first, name=str(path), names=list(first.columns), arrays=arrays, place=place, notes=notes
    )
    if rises := [np.diff(part.origins, prepend=-1) for part in parts.values() if part.origins is not None]:
        stacked.origins = np.concatenate(rises).cumsum() - 1
    return stacked


def _check_together(parts: list[Sheet]) -> None:
    """Refuse files with other columns, and a copy of a file, as a zip beside its content would be."""
    first, by_start = parts[0], dict[str, Sheet]()
    for part in parts:
        pairs = ((first, part), (part, first))
        if odd := [name for one, other in pairs for name in one.columns if not other.find(name)]:
            raise CrmError(
                f"{first.name} and {part.name} differ in their columns: only one has {odd[0]!r}. "
                "Name one file, or a pattern that matches only files with the same columns."
            )
        twin = by_start.setdefault(str([array[:20].to_pylist() for array in part.arrays]), part)
        if twin is not part and part.rows > 1 and twin.arrays == part.arrays:
            raise CrmError(f"{twin.name} and {part.name} hold the same rows. Remove one, or name a pattern.")


def _with_partitions(sheet: Sheet, title: str) -> Sheet:
    """A folder such as `site=north` gives the files in it a column."""
    values = {key: unquote(value) for key, value in PARTITION.findall(title) if not sheet.find(key)}
    arrays = [
        pa.repeat(value.replace("__HIVE_DEFAULT_PARTITION__", ""), sheet.rows) for value in values.values()
    ]
    return replace(sheet, names=[*sheet.names, *values], arrays=[*sheet.arrays, *arrays])
