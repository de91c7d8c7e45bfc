"""The table that every kind of experiment has: a row per result, and a column per stream."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import TypeVar

import rich.table
from rich import box
from rich.text import Text

from crm.report.formats import Cell, Table, parts

T = TypeVar("T")


def pages(columns: Mapping[str, T], width: int) -> list[dict[str, T]]:
    """The columns, `width` at a time.

    >>> pages({"a": 1, "b": 2, "c": 3}, 2)
    [{'a': 1, 'b': 2}, {'c': 3}]
    """
    items = list(columns.items())
    return [dict(items[at : at + width]) for at in range(0, len(items), width)]


def side_by_side(
    title: str, columns: Mapping[str, Mapping[str, Cell]], width: int, corner: str = "Method"
) -> Iterator[Table]:
    """Tables of at most `width` columns. `columns` has each one's cells by the name of their row."""
    names = dict.fromkeys(name for column in columns.values() for name in column)
    for page in pages(columns, width) if names else ():
        rows = [[name, *(column.get(name, math.nan) for column in page.values())] for name in names]
        yield Table(title, [corner, *page], rows)


def for_terminal(
    table: Table, decimals: int = 3, star: str = "", hindsight: Collection[str] = ()
) -> rich.table.Table:
    """A table as a run prints it.

    Args:
        table: Its first column names the rows.
        decimals: Of its floats.
        star: If given, the lowest float of each column is starred, and this explains the star.
        hindsight: The rows that get no star, and are dimmed.
    """
    shown = rich.table.Table(
        title=Text(table.title, "table.title"),
        caption=f"* {star}" if star else None,
        box=box.SIMPLE_HEAD,
        title_justify="left",
        caption_justify="left",
        collapse_padding=True,
    )
    for at, heading in enumerate(table.headings):
        shown.add_column(
            Text(heading),
            justify="right" if at and table.numeric[at] else "left",
            overflow="fold",
            min_width=6,
        )
    lowest = [
        min((cell for cell in column if isinstance(cell, float) and not math.isnan(cell)), default=None)
        for column in zip(*(row for row in table.rows if row[0] not in hindsight), strict=True)
    ]
    for row in table.rows:
        competes = bool(star) and row[0] not in hindsight
        cells = (_text(cell, decimals, competes and cell == lowest[at]) for at, cell in enumerate(row))
        shown.add_row(*cells, style="dim" if row[0] in hindsight else None)
    return shown


def _text(cell: Cell, decimals: int, starred: bool) -> Text:
    if not isinstance(cell, float):
        return Text(parts(cell)[0] or "–")
    if math.isnan(cell):
        return Text("–")
    return Text(f"*{cell:.{decimals}f}", "bold") if starred else Text(f"{cell:.{decimals}f}")
