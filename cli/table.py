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
    return typer.Option(*flags, metavar="NAME", help=f"{text} Repeat it, or use commas or * for several.")


Folder = Annotated[Path, typer.Argument(metavar="DIR", help="An experiment's folder, or a folder of them.")]
Rename = Annotated[
    list[str] | None, typer.Option(metavar="OLD=NEW", help="Replace a name, or words in it. Can be repeated.")
]


def table(
    folder: Folder,
    form: Annotated[Format, typer.Option("--format", help="LaTeX needs booktabs.")] = Format.markdown,
    full: Annotated[
        bool, typer.Option("--full", help="Every measure of every result and stream, as CSV always has.")
    ] = False,
    rows: Annotated[list[str] | None, names(text="A result, by its name or method.")] = None,
    columns: Annotated[list[str] | None, names(text="A stream, panel or data set, or `mean`.")] = None,
    measures: Annotated[list[str] | None, names(text="A column of summary.csv.")] = None,
    feedback: Annotated[list[str] | None, typer.Option(metavar="NAME", help="immediate or delayed.")] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Give each result's paired difference from this one."),
    ] = None,
    rename: Rename = None,
    bold: Annotated[bool, typer.Option("--bold", help="Mark the best of each column.")] = False,
    ranks: Annotated[
        bool | None,
        typer.Option(help="Add mean ranks, as is done for several data sets.", show_default=False),
    ] = None,
    intervals: Annotated[bool, typer.Option(help="Give the main measure's 95% intervals.")] = True,
    decimals: Annotated[int | None, typer.Option(min=0, max=12, help="By default, by the measure.")] = None,
    caption: Annotated[str | None, typer.Option(help="Plain text, in place of ours.")] = None,
    label: Annotated[str | None, typer.Option(help="For LaTeX; several tables get -1, -2 and so on.")] = None,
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
