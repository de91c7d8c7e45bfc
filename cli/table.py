"""`crm table`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from .terminal import err


class Format(StrEnum):
    markdown = "markdown"
    latex = "latex"
    csv = "csv"


def names(*flags: str, text: str) -> Any:
    return typer.Option(
        *flags, metavar="NAME", help=f"{text} For several, repeat the flag, or use commas or *."
    )


Folder = Annotated[
    Path,
    typer.Argument(
        metavar="DIR",
        help="The folder of one experiment's results, or a folder that holds several such folders.",
    ),
]
Rename = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OLD=NEW",
        help="Show a result's name, or some words in it, differently. The flag can be repeated.",
    ),
]


def table(
    folder: Folder,
    form: Annotated[
        Format, typer.Option("--format", help="The format to print. LaTeX needs the package booktabs.")
    ] = Format.markdown,
    full: Annotated[
        bool,
        typer.Option("--full", help="Show every measure of every result on every stream. CSV always does."),
    ] = False,
    rows: Annotated[
        list[str] | None, names(text="Show only the results that have this name or method.")
    ] = None,
    columns: Annotated[
        list[str] | None, names(text="Show only the column of this stream, panel or data set, or `mean`.")
    ] = None,
    measures: Annotated[
        list[str] | None, names(text="Show this measure, which is named as in summary.csv.")
    ] = None,
    feedback: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Show only the results with this feedback: immediate or delayed."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Show each result's paired difference from the result with this name."
        ),
    ] = None,
    rename: Rename = None,
    bold: Annotated[
        bool, typer.Option("--bold", help="Print the best value of each column in bold.")
    ] = False,
    ranks: Annotated[
        bool | None,
        typer.Option(
            help="Add each result's mean rank. By default, only a table of several data sets has it.",
            show_default=False,
        ),
    ] = None,
    intervals: Annotated[bool, typer.Option(help="Give the main measure's 95% intervals.")] = True,
    decimals: Annotated[
        int | None,
        typer.Option(
            min=0, max=12, help="How many decimals to print. By default, it depends on the measure."
        ),
    ] = None,
    caption: Annotated[str | None, typer.Option(help="Use this plain text as the table's caption.")] = None,
    label: Annotated[
        str | None,
        typer.Option(help="The table's label in LaTeX. Several tables get -1, -2 and so on after it."),
    ] = None,
) -> None:
    """Print saved results of any kind as a table for a paper."""
    from crm.report.paper.tables import TableOptions, tabulate

    options = TableOptions(
        format=form,
        full=full,
        rows=rows or (),
        columns=columns or (),
        measures=measures or (),
        feedback=feedback or (),
        against=against,
        rename=rename or (),
        bold=bold,
        ranks=ranks,
        intervals=intervals,
        decimals=decimals,
        caption=caption,
        label=label,
    )
    for text in tabulate(folder, options, err.print):
        typer.echo(text, nl=False)
