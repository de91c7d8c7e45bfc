"""Every table is built here, from columns or from rows. `formats` writes it out."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from crm.experiment.measures import Measure
from crm.report.bootstrap import Amount, Interval

T = TypeVar("T")


class Formatted(NamedTuple):
    """A number that is written out already."""

    text: str
    aside: str = ""  # its interval or deviation
    is_best: bool = False


Cell = str | int | float | Interval | Formatted  # an interval is shown in percent, unless it is an `Amount`


class Column(NamedTuple):
    heading: str
    cells: Sequence[Cell]
    key: str = ""  # its heading for a program to read

    @property
    def is_numeric(self) -> bool:
        return not self.cells or not isinstance(self.cells[0], str)

    @property
    def has_intervals(self) -> bool:
        return any(isinstance(cell, Interval) for cell in self.cells)


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]  # the first names the rows
    hindsight: Collection[str] = ()  # the rows that only hindsight could choose

    @staticmethod
    def from_rows(
        title: str, headings: Sequence[str], rows: Iterable[Sequence[Cell]], keys: Sequence[str] = ()
    ) -> "Table":
        cells = list(zip(*rows, strict=True)) or [()] * len(headings)
        return Table(title, [Column(*own) for own in zip(headings, cells, keys or headings, strict=True)])

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def split(self, width: int) -> Iterator["Table"]:
        """Tables of the rows' names and at most `width` other columns. There are none without rows."""
        names, *others = self.columns
        if names.cells:
            for start in range(0, len(others), width):
                yield replace(self, columns=[names, *others[start : start + width]])


def stacked(tables: Mapping[str, Table]) -> Table:
    """Experiments' tables as one, with a column for the experiment and every column that some table has."""
    rows: list[dict[str, Cell]] = []
    for name, table in tables.items():
        keys = [column.key for column in table.columns]
        rows += [{"experiment": name, **dict(zip(keys, row, strict=True))} for row in table.rows]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    return Table.from_rows("", keys, ([row.get(key, math.nan) for key in keys] for row in rows))


def marking_the_best(
    values: Sequence[float],
    decimals: int,
    competing: Sequence[bool],
    badness: Callable[[float], float] | None = float,
) -> list[Formatted]:
    """The cells of a column. The best of the values that compete is marked, by default the lowest.

    >>> [cell.is_best for cell in marking_the_best([1, 2, 3, math.nan], 0, [False, True, True, True])]
    [False, True, False, False]
    """
    pairs = list(zip(values, competing, strict=True))
    rivals = [value for value, competes in pairs if competes and not math.isnan(value)]
    best = min(rivals, key=badness) if rivals and badness else None
    return [Formatted(fixed(value, decimals), "", competes and value == best) for value, competes in pairs]


def pages(items: Mapping[str, T], size: int) -> list[dict[str, T]]:
    """
    >>> pages({"a": 1, "b": 2, "c": 3}, 2)
    [{'a': 1, 'b': 2}, {'c': 3}]
    """
    pairs = list(items.items())
    return [dict(pairs[start : start + size]) for start in range(0, len(pairs), size)]


def parts(cell: Cell) -> tuple[str, str]:
    """A cell's value and its limits, for reading.

    >>> parts(Interval(-0.0123, -0.02, 0.001)), parts(0.5), parts(math.nan)
    (('−1.23', '(−2.00, 0.10)'), ('0.500', ''), ('', ''))
    """
    if isinstance(cell, Formatted):
        return cell.text, cell.aside
    if isinstance(cell, Amount):
        decimals = decimals_for(max(map(abs, cell)))
        return fixed(cell.value, decimals), limits(cell, scale=1, decimals=decimals)
    if isinstance(cell, Interval):
        return fixed(100 * cell.value, 2), limits(cell, scale=100, decimals=2)
    return fixed(cell, 3) if isinstance(cell, float) else str(cell), ""


def limits(interval: Interval, scale: int, decimals: int) -> str:
    if math.isnan(interval.low):
        return ""
    return f"({fixed(scale * interval.low, decimals)}, {fixed(scale * interval.high, decimals)})"


def decimals_for(value: float, digits: int = 4) -> int:
    """The decimals that show so many significant digits of a value."""
    if not 0 < abs(value) < math.inf:
        return 0
    return min(max(digits - 1 - math.floor(math.log10(abs(value))), 0), 12)


def decimals_of(measure: Measure, values: Sequence[float]) -> int:
    """Those that suit some values of a measure."""
    if measure.form == "amount":
        return decimals_for(min((value for value in values if value > 0), default=1))
    if measure.form == "count" and all(math.isnan(value) or value.is_integer() for value in values):
        return 0
    return 2 if measure.is_rate else 3


def significant(value: float, digits: int = 3) -> str:
    """
    >>> significant(0.012345), significant(12345.6)
    ('0.0123', '12,346')
    """
    return f"{value:z,.{decimals_for(value, digits)}f}"


def fixed(value: float, decimals: int) -> str:
    return "" if math.isnan(value) else f"{value:z.{decimals}f}".replace("-", "−")
