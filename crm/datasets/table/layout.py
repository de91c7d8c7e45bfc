"""Finding the table in a grid of cells: below any title, without blank rows, above any footer."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crm.datasets.table.sheet import Sheet, fold
from crm.errors import CrmError
from crm.io.arrow import to_arrow, to_numpy

HEAD = 200  # the header lies among this many rows
REMARK = re.compile(r".*([^\W\d]{3}[ :]| [^\W\d]{3})")  # words, as in "Source: us" or "12 rows"
TOTAL = re.compile(r"(grand )?(totals?|sum)\b", re.IGNORECASE)


def filled(row: Sequence[Any]) -> list[str]:
    return [text for cell in row if (text := str(cell).strip())]


def matches(row: Sequence[Any], wanted: Collection[str]) -> int:
    return len({*map(fold, filled(row))} & {*map(fold, wanted)})


def header_of(path: Path, head: Sequence[Sequence[Any]], wanted: Collection[str]) -> int:
    """The first of the rows that hold most of the wanted names. A row of few cells is a title.

    >>> header_of(Path(), [["y"], [], ["by", "me"], ["a", "b", "y"], [1, 2, 0]], ["Y"])
    3
    """
    sizes = [len(filled(row)) for row in head]
    if not any(sizes):
        raise CrmError(f"{path} has no rows.")
    usual = mode(size for size in reversed(sizes) if size)
    wide = [n for n, size in enumerate(sizes) if size > usual / 2 or (size and head[n][0] == "")]
    return max(wide, key=lambda n: (found := matches(head[n], wanted), not found and sizes[n] > usual / 2))


def tidy(
    path: Path, names: list[str], arrays: list[pa.Array], place: Callable[[int], str], **details: Any
) -> Sheet:
    """The rows below a header, without blank ones, repeats of the header and a footer."""
    sheet = Sheet(path, names, arrays, place)
    columns = list(sheet.columns.values())
    has = np.array([to_numpy(pc.binary_length(column.text), "f4") > 0 for column in columns])
    keep = np.asarray(has.any(axis=0))
    repeats = keep.copy()
    for name, column in zip(names, columns, strict=True):
        if name.strip() and repeats.any():
            repeats &= to_numpy(pc.find_substring(column.text, name.strip()), "f4") == 0
            repeats &= to_numpy(pc.utf8_length(column.text), "f4") == len(name.strip())
    keep &= ~repeats
    notes = []
    for row in np.flatnonzero(keep)[:-6:-1].tolist():
        first = columns[0].text[row].as_py() or ""
        remark = len(columns) > 2 and not has[1:, row].any() and REMARK.match(first)
        if not (remark or TOTAL.match(first)) or first in columns[0].text[:row].unique().to_pylist():
            break
        keep[row] = False
        notes.append(f"Left out the footer {first[:40]!r} ({place(row)}).")
    rows = np.flatnonzero(keep)
    used = [n for n, name in enumerate(names) if name.strip() or has[n].any()]
    kept = [arrays[n] if keep.all() else arrays[n].take(to_arrow(rows)) for n in used]
    return Sheet(path, [names[n] for n in used], kept, lambda row: place(rows[row]), notes=notes, **details)
