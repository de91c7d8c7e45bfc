"""`crm predict`."""

from pathlib import Path
from typing import Annotated

import typer

from crm.io.files import write_text

from .table_flags import Decimal, Encoding, HeaderFlag, Sheet, TimeFormat, Timezone, flags_for_keys
from .terminal import err


def predict(
    model: Annotated[
        Path, typer.Argument(help="A saved model. It can run code, so it must be one that you trust.")
    ],
    path: Annotated[
        Path, typer.Argument(metavar="FILE", help="The rows that follow those it was trained on.")
    ],
    target: Annotated[
        Path | None, typer.Option("--out", metavar="CSV", help="Write here, not to the screen.")
    ] = None,
    learn: Annotated[
        bool, typer.Option("--learn", help="Hand in the file's labels as they fall due.")
    ] = False,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The labels, if not where they were.")
    ] = None,
    decimal: Decimal = None,
    time_format: TimeFormat = None,
    timezone: Timezone = None,
    header: HeaderFlag = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Score new rows with a saved model: a prediction and each class's probability, as CSV."""
    from crm.io.tables import files_at
    from crm.live.tables import check_target, score_table

    keys = {
        "label": label,
        "decimal": decimal,
        "time_format": time_format,
        "timezone": timezone,
        "header": header,
        "encoding": encoding,
        "sheet": sheet,
    }
    given = {key: value for key, value in keys.items() if value not in (None, "")}
    with flags_for_keys(keys):
        if target:
            check_target(target, [model, *files_at(path)])
        scored = score_table(model, path, given, learn)
    if target:
        write_text(target, scored.csv)
    else:
        typer.echo(scored.csv, nl=False)
    for note in scored.notes:
        err.print(note)
