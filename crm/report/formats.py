"""A table as Markdown, LaTeX or CSV. In each, a user's name stays text."""

import csv
import io
import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from crm.experiment.summary import as_text
from crm.report.bootstrap import Amount, Interval

Cell = str | int | float | Interval  # an interval is shown in percent, unless it is an `Amount`

LATEX = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # these two would be read as options of the line break before them
    "*": "{*}",
    "γ": r"$\gamma$",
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
    if isinstance(cell, Interval):
        scale, decimals = (1, decimals_for(max(map(abs, cell)))) if isinstance(cell, Amount) else (100, 2)
        value, low, high = (_number(scale * number, decimals) for number in cell)
        return value, low and f"({low}, {high})"
    return _number(cell, 3) if isinstance(cell, float) else str(cell), ""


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


def _number(value: float, decimals: int) -> str:
    return "" if math.isnan(value) else f"{value:z.{decimals}f}".replace("-", "−")


def _line(cells: Sequence[Cell], escape: Callable[[str], str], between: str) -> str:
    return between.join(escape(" ".join(" ".join(parts(cell)).split())) for cell in cells)


def markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", text).replace("&", "&amp;").replace("<", "&lt;")

    head, *rows = (f"| {_line(row, escape, ' | ')} |" for row in [table.headings, *table.rows])
    rule = "".join("|--:" if numeric else "|---" for numeric in table.numeric) + "|"
    return "\n".join([_line([table.title], escape, ""), "", head, rule, *rows, ""])


def latex(table: Table) -> str:
    """Needs the package booktabs."""

    def escape(text: str) -> str:
        return text.translate(str.maketrans(LATEX))

    def shown(cell: Cell) -> str:
        value, limits = (_line([part], escape, "") for part in parts(cell))
        return rf"{value} {{\tiny {limits}}}" if limits else value

    head, *rows = (" & ".join(map(shown, row)) + r" \\" for row in [table.headings, *table.rows])
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    lines = [
        r"\begin{table}\centering\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{_line([table.title], escape, '')}}}",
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
        values = (value for cell in row for value in (cell if isinstance(cell, Interval) else [cell]))
        writer.writerow(as_text(v) if isinstance(v, str) else "" if math.isnan(v) else v for v in values)
    return text.getvalue()
