"""Finding the table in a grid of cells: below any title, without blank rows, above any footer."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import mode
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from crm.errors import CrmError, Damaged
from crm.io.messages import counted, listing
from crm.tables.cells.numbers import WITH_UNIT, parse_number, without_flag
from crm.tables.cells.sheet import MISSING, ReadOptions, Sheet, fold
from crm.tables.cells.spelling import is_date
from crm.tables.cells.time_names import WIDE_ADVICE, is_series_of_times, looks_wide, months_among, times_among

HEAD = 200  # the header lies among this many rows
MORE_HEADER_ROWS = 4  # that may follow the names
SHAPE_SAMPLE = 12  # cells that show what a column holds
REMARK = re.compile(r".*([^\W\d]{3}[ :]| [^\W\d]{3})")  # words, as in "Source: us" or "12 rows"
TOTAL = re.compile(r"(grand )?(totals?|sum)\b", re.IGNORECASE)

Row = Sequence[str]


class Header(NamedTuple):
    names: list[str]  # one for each cell of a row, and blank where a column has none
    rows: int  # that lie above the data
    notes: list[str]


def filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip().strip("\x1a"))]  # DOS ends a file with \x1a


def count_names(row: Row, wanted: Collection[str]) -> int:
    return len({*map(fold, filled(row))} & {*map(fold, wanted)})


def find_header(name: str, head: Sequence[Row], wanted: Collection[str], options: ReadOptions) -> Header:
    """The header among the first rows of the file `name`.

    Its names are in the first row that holds most of those `wanted`, and a row of few cells is a title.
    Rows of words between it and columns of numbers, such as units, belong to it too.

    >>> head = [["y"], [], ["a", "b", "y"], ["m", "kg", ""], ["1", "2", "0"]]
    >>> find_header("t.csv", head, ["Y"], ReadOptions())[:2]
    (['a', 'b', 'y'], 4)
    """
    rows = {n: [cell.strip() for cell in row] for n, row in enumerate(head) if filled(row)}
    if not rows:
        raise Damaged(f"{name} has no rows.")
    usual = mode(len(filled(row)) for row in reversed(rows.values()))
    width = mode(len(row) for row in reversed(rows.values()))
    indexed = {n for (n, row), (_, below) in pairwise(rows.items()) if _has_unnamed_index(row, below)}
    wide = [n for n, row in rows.items() if len(filled(row)) + int(n in indexed) > usual / 2]
    if options.header is False:
        starts = (
            n for n, row in rows.items() if n in wide or any(_shape(cell) != "word" for cell in filled(row))
        )
        top = next((n for n in starts if len(rows[n]) == width and not rows[n][0].startswith("#")), wide[0])
        notes = [f"Left out {counted(top, 'row')} above the data."] if top else []
        return Header([f"column {n + 1}" for n in range(width)], top, notes)

    if options.wide and (header := _wide_header(rows, wide, wanted)):
        return header

    def fitness(n: int) -> tuple[int, bool, bool]:
        found = count_names(rows[n], wanted)
        return found, not found and n in wide, not found and abs(len(rows[n]) - width) <= 1

    top = max((n for n, row in rows.items() if n in wide or not row[0]), key=fitness)
    repeatable = _can_be_told_from_data(rows[top])
    below = {n: row for n, row in rows.items() if n > top and not (repeatable and row == rows[top])}
    names, missing = _names(rows[top], list(below.values())), {*MISSING, *map(str.lower, options.missing)}
    notes = (
        _check_for_data(name, names, list(below.values()), wanted, missing) if options.header is None else []
    )
    if len(below) > MORE_HEADER_ROWS and {len(row) for row in below.values()} == {len(names) - 1}:
        last = names.pop()  # such as the area in the price files of ENTSO-E
        notes.append(f"Warning: no row has a cell for the last name, {last!r}. Check that the others fit.")
    more: list[Row] = []
    for n in list(below)[:MORE_HEADER_ROWS]:
        if not _continues_header(row := below.pop(n), list(below.values()), missing):
            break
        top, more = n, [*more, row]
    if more:
        cells = listing(
            [repr(cell) for cell in dict.fromkeys(cell for row in more for cell in filled(row))], 6
        )
        notes.append(f"The header has {len(more) + 1} rows. Not taken as data: {cells}.")
    return Header(_joined(names, more, wanted), top + 1, notes)


def _wide_header(rows: dict[int, list[str]], full: Collection[int], wanted: Collection[str]) -> Header | None:
    """The first of the `rows` with many times in it, unless the table is long. Titles are not `full`."""
    times = {
        n: {*times_among(row), *months_among(row)}
        if count_names(row, wanted) or is_series_of_times(row)
        else set()
        for n, row in rows.items()
    }
    most = max(map(len, times.values()))

    def fitness(n: int) -> tuple[int, bool, bool]:
        found = count_names(rows[n], wanted)
        return found if times[n] or found > 1 else 0, 2 * len(times[n]) > most, n in full

    top = max(rows, key=fitness)
    if not times[top]:
        return None
    below = [row for n, row in rows.items() if n > top]
    names = _names(rows[top], below)
    if below and names[0] == "TIME" and not filled(below[0][min(times[top]) :]):  # as in Eurostat's workbooks
        return Header([*below[0][: min(times[top])], *names[min(times[top]) :]], top + 2, [])
    return Header(names, top + 1, [])


def _has_unnamed_index(row: Row, below: Row) -> bool:
    """pandas leaves the index's name blank, and R leaves it out."""
    fits = len(row) == len(below) - 1 if row[0] else len(row) == len(below)
    return fits and _shape(below[0]) != "word"


def _can_be_told_from_data(header: Row) -> bool:
    """Whether a later row that equals it is a repeat. Under the names 0 and 1, it may well be data."""
    return len(header) > 1 and any(_shape(name) == "word" for name in filled(header))


def _continues_header(row: Row, below: list[Row], missing: set[str]) -> bool:
    if all(re.fullmatch("[-–]+", cell) for cell in filled(row)):  # a rule, or units of which there are none
        return True
    fits = _compare(row, below, missing)
    ones = row.count("1") if fits["misfit"] > 1 else 0  # the unit of a ratio
    return bool(fits["misfit"]) and not (
        fits["recurs"] or fits["number"] > ones or fits["time"] or fits["unit"]
    )


def _names(header: Row, rows: Sequence[Row]) -> list[str]:
    """A name for each cell of a row. R's row names have none, nor has what follows a last delimiter."""
    names = list(header)
    width = mode(map(len, rows)) if rows else len(names)
    if width == len(names) + 1:
        return ["", *names] if any(filled(row[len(names) :]) for row in rows) else [*names, ""]
    return names if filled(names[width:]) else names[:width]


def _joined(names: list[str], more: list[Row], wanted: Collection[str]) -> list[str]:
    """The header's second row completes names that are blank or the same. pandas names the index last."""
    if not more:
        return names
    counts, second = Counter(names), [*more[0], *[""] * len(names)]
    joined = [
        name if name and counts[name] == 1 else f"{name} {second[n]}".strip() for n, name in enumerate(names)
    ]
    index = more[-1][0]
    names_index = filled(more[-1]) == [index] and (len(more) > 1 or count_names([index], wanted))
    return [index, *joined[1:]] if names_index and not count_names(names[:1], wanted) else joined


def _check_for_data(
    name: str, names: Row, below: list[Row], wanted: Collection[str], missing: set[str]
) -> list[str]:
    """Refuse names that look like a row of data, or warn of them where they may be meant."""
    fits, given = _compare(names, below, missing), filled(names)
    numbered = any(given == [str(n + first) for n in range(len(given))] for first in (0, 1))
    values = fits["number"] + fits["time"] + fits["unit"]
    if numbered or fits["misfit"] or not (values or (fits["recurs"] and not fits["new"])):
        return []
    problem = f"the first row looks like data: {listing([repr(cell[:30]) for cell in given], 4)}."
    recurring = {cell for row in below for cell, title in zip(row, names, strict=False) if cell == title}
    meant = [cell for cell in given if count_names([cell], wanted) and cell not in recurring]
    if wanted and (fits["time"] or not meant):
        if looks_wide(given):
            raise CrmError(f"{name}: {WIDE_ADVICE} To read it as it stands, set `header: true`.")
        raise CrmError(
            f"{name}: {problem} If there is no header, set `header: false`, which calls the columns "
            "'column 1' and so on. If these are the names, set `header: true`."
        )
    if any(_shape(cell) == "word" for cell in meant):
        return []
    return [
        f"Warning: {problem} It was taken as the names. If it is data, set `header: false` (--no-header)."
    ]


def _compare(row: Row, below: list[Row], missing: set[str]) -> Counter[str]:
    """How many cells of `row` relate to the column below them in each way.

    Above values, a cell has their shape or is a `misfit`. Above words, it `recurs` or is `new`.
    """
    fits = Counter[str]()
    for n, cell in enumerate(row):
        column = [other[n] for other in below if n < len(other) and not _is_missing(other[n], missing)]
        if _is_missing(cell, missing) or not column:
            continue
        shape = mode(map(_shape, reversed(column[:SHAPE_SAMPLE])))
        if shape == "word":
            fits["recurs" if cell in column else "new"] += 1
        else:
            fits[shape if _shape(cell) == shape else "misfit"] += 1
    return fits


def _is_missing(cell: str, missing: set[str]) -> bool:
    return cell.lower() in missing or (len(cell) < 9 and not without_flag(cell))


def _shape(cell: str) -> str:
    if len(cell) > 80:
        return "word"
    if any(parse_number(without_flag(cell), mark) is not None for mark in ".,"):
        return "number"
    if is_date(cell) or re.match(r"\d\d?:\d\d", cell):
        return "time"
    return "unit" if WITH_UNIT.fullmatch(cell) else "word"


def without_filler(sheet: Sheet) -> Sheet:
    """The sheet without blank rows, repeats of the header, a footer, and blank columns that have no name."""
    columns = list(sheet.columns.values())
    has = np.array([column.filled for column in columns])
    keep = np.asarray(has.any(axis=0))
    named = [column for name, column in zip(sheet.names, columns, strict=True) if name]
    repeats = keep & (sheet.options.header is not False and _can_be_told_from_data(sheet.names))
    for column in sorted(named, key=lambda column: not column.is_text):
        if repeats.any():
            repeats &= np.array(pc.find_substring(column.text, column.name), float) == 0
            repeats &= np.array(pc.utf8_length(column.text), float) == len(column.name)
    keep &= ~repeats
    for row in np.flatnonzero(keep)[:-6:-1].tolist() if columns[0].is_text else ():
        first = columns[0].text[row].as_py() or ""
        remark = len(columns) > 2 and not has[1:, row].any() and REMARK.match(first)
        if not (remark or TOTAL.match(first)) or first in columns[0].text[:row].unique().to_pylist():
            break
        keep[row] = False
        sheet.notes.append(f"Left out the footer {first[:40]!r} ({sheet.place(row)}).")
    rows, used = np.flatnonzero(keep), [n for n, name in enumerate(sheet.names) if name or has[n].any()]
    if keep.all() and len(used) == len(columns):
        return sheet
    names, arrays = [sheet.names[n] for n in used], [sheet.arrays[n].take(rows) for n in used]
    return replace(sheet, names=names, arrays=arrays, place=lambda row: sheet.place(rows[row]))
