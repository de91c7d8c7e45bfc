"""A table as Markdown, LaTeX or CSV, or for the terminal. In each, a user's name stays text."""

import csv
import io
import math
import re
import string
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import rich.table
from rich import box
from rich.console import JustifyMethod
from rich.text import Text

from crm.experiment.summary import as_text
from crm.report.bootstrap import Interval
from crm.report.tables import Cell, Formatted, Table, parts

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

# Of LaTeX's own two-column article, in points. Most journals have a little more.
COLUMN_WIDTH = 229
TEXT_WIDTH = 469
# Of the letters that are not about as wide as a digit, in the size that tables have.
LETTER_WIDTHS = dict.fromkeys(string.ascii_uppercase + "mw+−±%=", 6.3) | dict.fromkeys(" -.,()fijlrt", 2.8)
WIDEST_COLUMN = 3.5  # inches, in any journal


def _one_line(text: str, escape: Callable[[str], str]) -> str:
    return escape(" ".join(text.split()))


def _is_best(cell: Cell) -> bool:
    return isinstance(cell, Formatted) and cell.is_best


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|$~])", r"\\\1", text)
    return re.sub(r"&(?=#?\w)", "&amp;", escaped).replace("<", "&lt;")


def markdown(table: Table) -> str:
    return f"{_one_line(table.title, markdown_text)}\n\n{_markdown_rows(table, markdown_text)}\n"


def docs_table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """For a page of the docs, whose text is Markdown already."""
    return _markdown_rows(Table.from_rows("", headings, rows), lambda text: text.replace("|", r"\|"))


def _markdown_rows(table: Table, escape: Callable[[str], str]) -> str:
    def shown(cell: Cell) -> str:
        value, aside = (_one_line(part, escape) for part in parts(cell))
        value = f"**{value}**" if _is_best(cell) else value
        return f"{value} {aside}".strip()

    head, *rows = (f"| {' | '.join(map(shown, row))} |" for row in [table.headings, *table.rows])
    rule = "".join("|--:" if column.is_numeric else "|---" for column in table.columns) + "|"
    return "\n".join([head, rule, *rows])


def _for_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(LATEX))


def latex(table: Table, label: str | None = None) -> str:
    """Needs the package booktabs. A table that is too wide for one column of a paper spans both."""
    is_stacked = _latex_width(table) > TEXT_WIDTH
    environment = "table*" if _latex_width(table, is_stacked) > COLUMN_WIDTH else "table"

    def lines_of(row: Sequence[Cell]) -> list[str]:
        values, limits = zip(*map(_latex_parts, row), strict=True)
        if is_stacked and any(limits):
            return [" & ".join(values) + r" \\[-2pt]", " & ".join(limits) + r" \\"]
        return [
            " & ".join(f"{value} {own}".strip() for value, own in zip(values, limits, strict=True)) + r" \\"
        ]

    head, *rows = (line for row in [table.headings, *table.rows] for line in lines_of(row))
    columns = "".join("r" if column.is_numeric else "l" for column in table.columns)
    lines = [
        rf"\begin{{{environment}}}\centering\scriptsize\setlength{{\tabcolsep}}{{3pt}}",
        rf"\caption{{{_for_latex(table.title)}}}" + (rf"\label{{{label}}}" if label else ""),
        r"\smallskip",
        rf"\begin{{tabular}}{{{columns}}}",
        *[r"\toprule", head, r"\midrule", *rows, r"\bottomrule"],
        r"\end{tabular}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join([*lines, ""])


def _latex_parts(cell: Cell) -> tuple[str, str]:
    value, limits = map(_for_latex, parts(cell))
    return rf"\textbf{{{value}}}" if _is_best(cell) else value, limits and rf"{{\tiny {limits}}}"


def _latex_width(table: Table, is_stacked: bool = False) -> float:
    """A generous guess in points, with intervals beside their values or below them."""

    def width(cell: Cell) -> float:
        value, limits = parts(cell)
        large, small = (sum(LETTER_WIDTHS.get(letter, 4.1) for letter in text) for text in (value, limits))
        if _is_best(cell):
            large *= 1.15
        return max(large, 0.85 * small) if is_stacked else large + 2.7 + 0.85 * small

    return sum(6 + max(map(width, [column.heading, *column.cells])) for column in table.columns)


def latex_figure(name: str, caption: str, inches: float) -> str:
    """Includes the PDF of that name, unscaled. Needs the package graphicx."""
    environment = "figure*" if inches > WIDEST_COLUMN else "figure"
    lines = [
        rf"\begin{{{environment}}}\centering",
        rf"\makebox[\linewidth]{{\includegraphics{{{name}.pdf}}}}",
        rf"\caption{{{_for_latex(caption)}}}\label{{fig:{name.removeprefix('figure-')}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join([*lines, ""])


def comma_separated(table: Table) -> str:
    """Unrounded fractions, with two more columns for the limits of each interval."""
    columns: list[Sequence[Cell]] = []
    for column in table.columns:
        if column.has_intervals:
            limits = (cell if isinstance(cell, Interval) else (cell, "", "") for cell in column.cells)
            columns += zip((column.key, f"{column.key}_low", f"{column.key}_high"), *limits, strict=True)
        else:
            columns.append([column.key, *column.cells])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_for_csv, row) for row in zip(*columns, strict=True))
    return text.getvalue()


def _for_csv(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return as_text(cell)
    return "" if isinstance(cell, float) and math.isnan(cell) else cell


def for_terminal(table: Table, star: str = "") -> rich.table.Table:
    """The best of a column gets a star, which `star` explains. Rows that needed hindsight are dimmed."""
    shown = rich.table.Table(
        title=Text(table.title, "table.title"),
        caption=f"* {star}" if star else None,
        box=box.SIMPLE_HEAD,
        title_justify="left",
        caption_justify="left",
        collapse_padding=True,
    )
    for column in table.columns:
        side: JustifyMethod = "right" if column.is_numeric else "left"
        shown.add_column(Text(column.heading), justify=side, overflow="fold", min_width=6)
    for row in table.rows:
        shown.add_row(*map(_for_terminal, row), style="dim" if row[0] in table.hindsight else None)
    return shown


def _for_terminal(cell: Cell) -> Text:
    value, _ = parts(cell)
    return Text(f"*{value}", "bold") if _is_best(cell) else Text(value or "–")
