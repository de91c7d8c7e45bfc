"""Finding the table in a grid of cells: below any title, without blank rows, above any footer."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import mode
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from crm.errors import Damaged
from crm.io.arrow import to_arrow, to_numpy
from crm.io.sheet import Sheet, fold

HEAD = 200  # the header lies among this many rows
REMARK = re.compile(r".*([^\W\d]{3}[ :]| [^\W\d]{3})")  # words, as in "Source: us" or "12 rows"
TOTAL = re.compile(r"(grand )?(totals?|sum)\b", re.IGNORECASE)


class Header(NamedTuple):
    names: list[str]  # one for each cell of a row, and blank where a column has none
    rows: int  # that lie above the data


def filled(row: Sequence[str]) -> list[str]:
    return [text for cell in row if (text := cell.strip().strip("\x1a"))]  # DOS ends a file with \x1a


def count_names(row: Sequence[str], wanted: Collection[str]) -> int:
    return len({*map(fold, filled(row))} & {*map(fold, wanted)})


def find_header(name: str, head: Sequence[Sequence[str]], wanted: Collection[str]) -> Header:
    """The first of a file's first rows that holds most of the `wanted` names. A row of few cells is a title.

    >>> find_header("t.csv", [["y"], [], ["by", "me"], ["a", "b", "y"], ["1", "2", "0"]], ["Y"])
    Header(names=['a', 'b', 'y'], rows=4)
    """
    sizes = [len(filled(row)) for row in head]
    if not any(sizes):
        raise Damaged(f"{name} has no rows.")
    usual = mode(size for size in reversed(sizes) if size)
    wide = [n for n, size in enumerate(sizes) if size > usual / 2 or (size and head[n][0] == "")]
    top = max(wide, key=lambda n: (found := count_names(head[n], wanted), not found and sizes[n] > usual / 2))
    return Header(_names(head[top], [row for row in head[top + 1 :] if filled(row)]), top + 1)


def _names(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """A name for each cell of a row. R's row names have none, nor has what follows a last delimiter."""
    names = [name.strip() for name in header]
    width = mode(map(len, rows)) if rows else len(names)
    if width == len(names) + 1:
        return ["", *names] if any(filled(row[len(names) :]) for row in rows) else [*names, ""]
    return names if filled(names[width:]) else names[:width]


def without_filler(sheet: Sheet) -> Sheet:
    """The sheet without blank rows, repeats of the header, a footer, and blank columns that have no name."""
    columns = list(sheet.columns.values())
    has = np.array([column.filled for column in columns])
    keep = np.asarray(has.any(axis=0))
    named = [column for name, column in zip(sheet.names, columns, strict=True) if name]
    repeats = keep.copy() if named else np.zeros_like(keep)
    for column in sorted(named, key=lambda column: not column.is_text):
        if repeats.any():
            repeats &= to_numpy(pc.find_substring(column.text, column.name), "f4") == 0
            repeats &= to_numpy(pc.utf8_length(column.text), "f4") == len(column.name)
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
    names, arrays = [sheet.names[n] for n in used], [sheet.arrays[n].take(to_arrow(rows)) for n in used]
    return replace(sheet, names=names, arrays=arrays, place=lambda row: sheet.place(rows[row]))
