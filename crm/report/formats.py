"""A table as Markdown, LaTeX or CSV. In each, a user's name stays text."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from crm.experiment.summary import as_text
from crm.report.bootstrap import Amount, Interval


class Shown(NamedTuple):
    """A number that is written out already."""

    text: str
    aside: str = ""  # its interval or deviation
    bold: bool = False


Cell = str | int | float | Interval | Shown  # an interval is shown in percent, unless it is an `Amount`

GREEK = "alpha beta gamma delta epsilon eta theta mu pi rho sigma tau phi omega".split()  # noqa: SIM905
LATEX = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # these two would be read as options of the line break before them
    "*": "{*}",
    **{unicodedata.lookup(f"GREEK SMALL LETTER {name}"): rf"$\{name}$" for name in GREEK},
    "λ": r"$\lambda$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "−": "$-$",
    "–": "--",
}


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    keys: Sequence[str] = ()  # the headings for a program to read

    @property
    def numeric(self) -> list[bool]:
        return [not self.rows or not isinstance(self.rows[0][at], str) for at in range(len(self.headings))]


def parts(cell: Cell) -> tuple[str, str]:
    """A cell's value and its limits, for reading.

    >>> parts(Interval(-0.0123, -0.02, 0.001)), parts(0.5), parts(math.nan)
    (('−1.23', '(−2.00, 0.10)'), ('0.500', ''), ('', ''))
    """
    if isinstance(cell, Shown):
        return cell.text, cell.aside
    if isinstance(cell, Interval):
        scale, decimals = (1, decimals_for(max(map(abs, cell)))) if isinstance(cell, Amount) else (100, 2)
        value, low, high = (fixed(scale * number, decimals) for number in cell)
        return value, low and f"({low}, {high})"
    return fixed(cell, 3) if isinstance(cell, float) else str(cell), ""


def decimals_for(value: float, digits: int = 4) -> int:
    """The decimals that show so many significant digits of a value."""
    return (
        min(max(digits - 1 - math.floor(math.log10(abs(value))), 0), 12) if 0 < abs(value) < math.inf else 0
    )


def significant(value: float, digits: int = 3) -> str:
    """
    >>> significant(0.012345), significant(12345.6)
    ('0.0123', '12,346')
    """
    return f"{value:z,.{decimals_for(value, digits)}f}"


def four_digits(value: float) -> Shown:
    """For a number that may be of any size."""
    return Shown(fixed(value, decimals_for(value)))


def fixed(value: float, decimals: int) -> str:
    return "" if math.isnan(value) else f"{value:z.{decimals}f}".replace("-", "−")


def _one_line(text: str, escape: Callable[[str], str]) -> str:
    return escape(" ".join(text.split()))


def _is_bold(cell: Cell) -> bool:
    return isinstance(cell, Shown) and cell.bold


def markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", text).replace("&", "&amp;").replace("<", "&lt;")

    def shown(cell: Cell) -> str:
        value, aside = (_one_line(part, escape) for part in parts(cell))
        return f"{f'**{value}**' if _is_bold(cell) else value} {aside}".strip()

    head, *rows = (f"| {' | '.join(map(shown, row))} |" for row in [table.headings, *table.rows])
    rule = "".join("|--:" if numeric else "|---" for numeric in table.numeric) + "|"
    return "\n".join([_one_line(table.title, escape), "", head, rule, *rows, ""])


def latex(table: Table, label: str | None = None) -> str:
    """Needs the package booktabs."""

    def escape(text: str) -> str:
        return text.translate(str.maketrans(LATEX))

    def shown(cell: Cell) -> str:
        value, limits = (_one_line(part, escape) for part in parts(cell))
        value = rf"\textbf{{{value}}}" if _is_bold(cell) else value
        return rf"{value} {{\tiny {limits}}}" if limits else value

    head, *rows = (" & ".join(map(shown, row)) + r" \\" for row in [table.headings, *table.rows])
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    lines = [
        r"\begin{table}\centering\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{_one_line(table.title, escape)}}}" + (rf"\label{{{label}}}" if label else ""),
        rf"\begin{{tabular}}{{{columns}}}",
        *[r"\toprule", head, r"\midrule", *rows, r"\bottomrule"],
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def comma_separated(table: Table) -> str:
    """Unrounded fractions, with two more columns for the limits of each interval."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        as_text(key) + ending
        for at, key in enumerate(table.keys or table.headings)
        for ending in (
            ["", "_low", "_high"] if table.rows and isinstance(table.rows[0][at], Interval) else [""]
        )
    )
    for row in table.rows:
        values = (
            value
            for cell in row
            for value in (
                cell if isinstance(cell, Interval) else [cell[0] if isinstance(cell, Shown) else cell]
            )
        )
        writer.writerow(as_text(v) if isinstance(v, str) else "" if math.isnan(v) else v for v in values)
    return text.getvalue()


def stacked(tables: Sequence[tuple[str, Table]]) -> Table:
    """Named tables as one, with a column for the name and with every column that some table has."""
    rows = [
        {"experiment": name, **dict(zip(table.keys or table.headings, row, strict=True))}
        for name, table in tables
        for row in table.rows
    ]
    intervals = {key for row in rows for key, cell in row.items() if isinstance(cell, Interval)}
    keys = list(dict.fromkeys(key for row in rows for key in row))

    def cell(row: dict[str, Any], key: str) -> Any:
        value = row.get(key, math.nan)
        return Interval(value) if key in intervals and not isinstance(value, Interval) else value

    return Table("", keys, [[cell(row, key) for key in keys] for row in rows])
