"""`crm evaluate`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from .table_flags import (
    FORECASTS,
    FORMAT,
    RISK,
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
    key_flag,
    table_keys,
)
from .terminal import Jobs, Out, err, out


def evaluate(
    context: typer.Context,
    path: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="Your table, as CSV, Parquet, Excel, JSON Lines, ARFF or TSF. It may also be a folder of "
            "such files, or a pattern in quotes.",
        ),
    ],
    label: Annotated[str, key_flag("The column to predict.", "COLUMN")],
    target: Annotated[
        str | None, key_flag("Whether the label is a class (the default) or a number.", "KIND")
    ] = None,
    loss: Annotated[
        str | None,
        key_flag("How the error of a number is measured: absolute (the default) or squared.", "LOSS"),
    ] = None,
    positive: Annotated[
        str | None,
        key_flag("The class that you want to find, such as fraud. By default, the rarer of two.", "CLASS"),
    ] = None,
    miss_cost: Annotated[
        float | None, key_flag("What it costs to miss a row of the positive class.", "COST")
    ] = None,
    false_alarm_cost: Annotated[
        float | None, key_flag("What it costs to flag a row that is not of the positive class.", "COST")
    ] = None,
    id: Annotated[
        str | None,
        key_flag(
            "The column that identifies each row, so that later files can label or correct it.", "COLUMN"
        ),
    ] = None,
    features: Annotated[
        list[str] | None,
        key_flag('The columns to predict from, or "" for none. By default, all that look useful.', "A,B"),
    ] = None,
    time: Annotated[
        list[str] | None,
        key_flag(
            "The column that says when each row happened, or several, as in Date,Time. Without it, "
            "the rows are taken in the file's order.",
            "COLUMN",
        ),
    ] = None,
    step: Annotated[
        str | None,
        key_flag(
            "Which rows are predicted together: those within a duration such as 10min, or a number of"
            " rows. By default, the rows that share a time.",
            "SIZE",
        ),
    ] = None,
    known_at: Annotated[
        list[str] | None,
        key_flag("The column or columns that say when each row's label became known.", "COLUMN"),
    ] = None,
    delay: Annotated[
        str | None,
        key_flag(
            "In place of --known-at, how long each label takes to become known: 2h, 3mo, or a number "
            "of steps.",
            "DURATION",
        ),
    ] = None,
    group: Annotated[
        str | None, key_flag("The column or columns that tell several series apart, such as shop.", "COLUMN")
    ] = None,
    warm_up: Annotated[
        str | None,
        key_flag(
            "The first rows, which the methods learn from but are not judged on: a share such as 25%,"
            " a duration such as 90d, or the date on which they end. By default, about half.",
            "PERIOD",
        ),
    ] = None,
    entities: Annotated[
        list[str] | None,
        key_flag(
            'The columns that name something with a history of its own, such as a customer, or "" for'
            " none. By default, crm looks for them.",
            "A,B",
            RISK,
        ),
    ] = None,
    negative_after: Annotated[
        str | None,
        key_flag(
            "If only positives are reported, the time after which a row without a label counts as "
            "negative, such as 30d.",
            "DURATION",
            RISK,
        ),
    ] = None,
    reviews: Reviews = None,
    explain: Explain = None,
    horizon: Horizon = None,
    quantiles: Quantiles = None,
    past: Annotated[
        list[str] | None,
        key_flag(
            "The columns whose values are not known ahead, but only together with the label.",
            "A,B",
            FORECASTS,
        ),
    ] = None,
    gaps: Annotated[
        str | None,
        key_flag("What the label of a period without a row is: zero or unknown.", "KIND", FORECASTS),
    ] = None,
    scale: Annotated[
        str | None,
        key_flag("How columns of numbers are standardised: robust (the default), running or none.", "HOW"),
    ] = None,
    classes: Annotated[
        list[str] | None, key_flag("All the classes that can occur. By default, those in the table.", "A,B")
    ] = None,
    categories: Annotated[
        list[str] | None,
        key_flag("The columns to read as categories, even if they hold numbers.", "A,B", FORMAT),
    ] = None,
    missing: Annotated[
        list[str] | None, key_flag("Further values that mean a cell is missing, such as -999.", "A,B", FORMAT)
    ] = None,
    decimal: Decimal = None,
    time_format: TimeFormat = None,
    timezone: Timezone = None,
    wide: Wide = None,
    header: HeaderFlag = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    max_classes: Annotated[
        int | None, key_flag("Refuse a table with more classes than this. By default, 1,000.", "N")
    ] = None,
    max_features: Annotated[
        int | None, key_flag("Refuse a table that gives more features than this. By default, 10,000.", "N")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Save the trained model to this file.")
    ] = None,
    predictions: Annotated[
        Path | None,
        typer.Option(
            metavar="CSV",
            help="Write each row's prediction to this file, as it was made before the label was known.",
        ),
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="The method that --save and --predictions use. The verdict recommends one."
        ),
    ] = "auto",
    name: Annotated[
        str | None,
        typer.Option(help="The name of this run's folder inside --out.", show_default="the file's name"),
    ] = None,
    results: Out = Path("results"),
    jobs: Jobs = None,
) -> None:
    """Say what to deploy on your table, how good it is, and whether history helps."""
    from crm.evaluation import evaluate_file
    from crm.experiment.runner import Runner
    from crm.report.verdict import terminal_verdict

    from .progress import showing_progress

    with table_keys(context) as keys, showing_progress() as progress:
        runner = Runner(results, jobs=jobs, progress=progress, notify=err.print)
        _, verdict, training = evaluate_file(path, keys, method, name, runner, save, predictions)
    out.print(terminal_verdict(verdict))
    if save and training:
        update = shlex.join(["crm", "update", str(save), "NEW.csv"])
        out.print(f"To score the rows of a new file and learn from their labels: {update}")
        for note in training.notes:
            out.print(note)
