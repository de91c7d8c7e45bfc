"""`crm update`."""

from pathlib import Path
from typing import Annotated

import typer

from .predict import Label, Model, Scores
from .table_flags import (
    Decimal,
    Encoding,
    Explain,
    HeaderFlag,
    Reviews,
    Sheet,
    TimeFormat,
    Timezone,
    Wide,
    table_keys,
)
from .terminal import err

SUMMARY = "New rows: {new_rows:,}. Labels learned: {learned:,}. Still open: {open:,}. Expired: {expired:,}."


def update(
    context: typer.Context,
    model: Model,
    path: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="A table with new rows, labels for earlier rows or corrections, or the whole table again.",
        ),
    ],
    out: Scores = None,
    reviews: Reviews = None,
    explain: Explain = None,
    label: Label = None,
    id: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The column that identifies each row. Only a model that remembers no rows yet can take one.",
        ),
    ] = None,
    decimal: Decimal = None,
    time_format: TimeFormat = None,
    timezone: Timezone = None,
    wide: Wide = None,
    header: HeaderFlag = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Score a file's new rows, learn from the labels that have come, and save the model. Run it daily."""
    from crm.live.daily.update import update_file
    from crm.live.predictions import as_csv

    with table_keys(context) as keys:
        done = update_file(
            model, path, keys, out, lambda: err.print(f"Waiting for another update of {model}.")
        )
    err.print(SUMMARY.format(**done.counts), *done.notes, sep="\n")
    if not out:  # last, since a reader that has had enough ends the command
        typer.echo(as_csv(done.columns), nl=False)
