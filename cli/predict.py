"""`crm predict`."""

from pathlib import Path
from typing import Annotated

import typer

from .table_flags import (
    Decimal,
    Encoding,
    Explain,
    HeaderFlag,
    Horizon,
    Quantiles,
    Reviews,
    Sheet,
    TimeFormat,
    Timezone,
    Wide,
    table_keys,
)
from .terminal import err

Model = Annotated[
    Path,
    typer.Argument(help="The file of a saved model. If the model uses a plug-in, opening it runs that code."),
]
Scores = Annotated[
    Path | None,
    typer.Option("--out", metavar="CSV", help="Write the predictions to this file, and not to the screen."),
]
Label = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN", help="The column that holds the labels, if its name differs from that in training."
    ),
]


def predict(
    context: typer.Context,
    model: Model,
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]",
            help="The rows to score, which follow those that the model has seen. Without a file, a model "
            "of a series forecasts its horizon.",
        ),
    ] = None,
    out: Scores = None,
    learn: Annotated[
        bool,
        typer.Option(
            "--learn",
            help="While scoring, learn from the file's own labels as they become known. The saved model "
            "does not change.",
        ),
    ] = False,
    totals: Annotated[
        bool,
        typer.Option(
            "--totals", help="Give the sum of each group's forecasts, with an interval for that sum."
        ),
    ] = False,
    horizon: Horizon = None,
    quantiles: Quantiles = None,
    reviews: Reviews = None,
    explain: Explain = None,
    label: Label = None,
    decimal: Decimal = None,
    time_format: TimeFormat = None,
    timezone: Timezone = None,
    wide: Wide = None,
    header: HeaderFlag = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Give a saved model's probabilities or forecasts for new rows, as CSV. The model does not change."""
    from crm.live.daily.scoring import score_file

    with table_keys(context) as keys:
        scored = score_file(model, path, keys, learn, totals, out)
    if not out:
        typer.echo(scored.csv, nl=False)
    for note in scored.notes:
        err.print(note)
