"""`crm table`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crm.errors import CrmError

from .terminal import err

if TYPE_CHECKING:
    from crm.report.formats import Table
    from crm.report.paper.tables import Tabulator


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
    from crm.experiment.published import open_any
    from crm.experiment.results import experiment_folders
    from crm.report.formats import comma_separated, latex, markdown, stacked
    from crm.report.paper.choosing import Renamer
    from crm.report.paper.tables import Choices, Tabulator

    if label is not None and not re.fullmatch(r"[\w:./-]+", label, re.ASCII):
        raise CrmError(f"--label {label}: use letters, digits and : . / - _ only.")
    renamer, tables, faults = Renamer(rename or ()), [], []
    choices = Choices(
        rows or (), columns or (), measures or (), feedback or (), renamer, bold, ranks, intervals, decimals
    )
    folders = experiment_folders(folder, summaries=True)
    for inner in folders:
        try:
            tabulator = Tabulator(open_any(inner), choices)
            own = [_whole(tabulator)] if full or form == Format.csv else tabulator.short_tables()
            tables += [(inner.name, one) for one in own]
        except CrmError as error:
            faults.append(f"{inner}: {error}" if len(folders) > 1 else str(error))
    if form == Format.csv and tables:
        typer.echo(comma_separated(stacked(tables) if len(folders) > 1 else tables[0][1]), nl=False)
    else:
        labels = [label and (f"{label}-{n + 1}" if len(tables) > 1 else label) for n in range(len(tables))]
        titled = [one._replace(title=caption or one.title) for _, one in tables]
        texts = map(latex, titled, labels) if form == Format.latex else map(markdown, titled)
        typer.echo("\n".join(texts), nl=False)
    if faults:
        raise CrmError("\n".join(faults))
    for warning in renamer.warnings():
        err.print(warning)


def _whole(tabulator: "Tabulator") -> "Table":
    """With nothing chosen, a run on streams also has intervals, and differences from its baselines."""
    from crm.report.streams.evidence import Evidence
    from crm.report.streams.tables import whole_table

    choices = tabulator.choices
    narrowed = choices.rows or choices.columns or choices.measures or choices.feedback
    if narrowed or not tabulator.has_steps or tabulator.seeds > 1:
        return tabulator.long_table()
    found = whole_table(Evidence(tabulator.experiment))
    rows = [[choices.rename(cell) if isinstance(cell, str) else cell for cell in row] for row in found.rows]
    return found._replace(rows=rows)
