"""`crm update`."""

from pathlib import Path
from typing import Annotated

import typer

from crm.io.files import write_text

from .predict import Label, Model, Scores, check_scores, table_keys
from .table_flags import Decimal, Encoding, HeaderFlag, Sheet, TimeFormat, Timezone
from .terminal import err

SUMMARY = "New rows: {new_rows:,}. Labels learned: {learned:,}. Still open: {open:,}. Expired: {expired:,}."


def update(
    context: typer.Context,
    model: Model,
    path: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="New rows, labels for earlier rows, or the whole table again."),
    ],
    out: Scores = None,
    label: Label = None,
    id: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The ids, for a model that remembers no rows yet.")
    ] = None,
    decimal: Decimal = None,
    time_format: TimeFormat = None,
    timezone: Timezone = None,
    header: HeaderFlag = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """The daily job: score a file's new rows, learn the labels that have come, and save the model."""
    from crm.live.daily.update import update
    from crm.live.predictions import as_csv
    from crm.live.state import ModelState
    from crm.live.storage import locked

    with (
        table_keys(context) as keys,
        locked(model, lambda: err.print(f"Waiting for another update of {model}.")),
    ):
        state = ModelState.load(model)
        check_scores(out, model, path, state)
        done = update(state, path, keys)
        scores = as_csv(done.columns)
        if out:  # first, so that the model never moves on from rows whose scores were not written
            write_text(out, scores)
        if done.changed:
            state.save(model)
    err.print(SUMMARY.format(**done.counts), *done.notes, sep="\n")
    if not out:  # last, since a reader that has had enough ends the command
        typer.echo(scores, nl=False)
