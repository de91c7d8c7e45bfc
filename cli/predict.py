"""`crm predict`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crm.io.files import write_text

from .table_flags import Decimal, Encoding, HeaderFlag, Sheet, TimeFormat, Timezone, flags_for_keys
from .terminal import err

if TYPE_CHECKING:
    from crm.live.state import ModelState

Model = Annotated[Path, typer.Argument(help="A saved model. One that uses a plug-in runs its code.")]
Scores = Annotated[Path | None, typer.Option("--out", metavar="CSV", help="Write here, not to the screen.")]
Label = Annotated[str | None, typer.Option(metavar="COLUMN", help="The labels, if not where they were.")]


def predict(
    context: typer.Context,
    model: Model,
    path: Annotated[
        Path, typer.Argument(metavar="FILE", help="The rows that follow those it was trained on.")
    ],
    out: Scores = None,
    learn: Annotated[
        bool, typer.Option("--learn", help="Hand in the file's labels as they fall due.")
    ] = False,
    label: Label = None,
    decimal: Decimal = None,
    time_format: TimeFormat = None,
    timezone: Timezone = None,
    header: HeaderFlag = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Score new rows with a saved model, which stays as it is: probabilities or forecasts, as CSV."""
    from crm.live.state import ModelState
    from crm.live.tables import score_table

    with table_keys(context) as keys:
        state = ModelState.load(model)
        check_scores(out, model, path, state)
        scored = score_table(state, path, keys, learn)
    if out:
        write_text(out, scored.csv)
    else:
        typer.echo(scored.csv, nl=False)
    for note in scored.notes:
        err.print(note)


@contextmanager
def table_keys(context: typer.Context) -> Iterator[dict[str, Any]]:
    """The table's keys that the command was given as flags. Errors in the block name the flags."""
    from crm.datasets.table import TableSource

    keys = {key: value for key, value in context.params.items() if key in TableSource.model_fields}
    del keys["path"]
    with flags_for_keys(keys):
        yield {key: value for key, value in keys.items() if value not in (None, "")}


def check_scores(out: Path | None, model: Path, path: Path, state: "ModelState") -> None:
    """Refuse an `out` that is the `model`, the table at `path`, or its `state`'s training table."""
    from crm.live.outputs import check_outputs
    from crm.tables.formats.files import files_at

    trained_on = [Path(state.table.path)] if state.table and state.table.path else []
    check_outputs([model, *files_at(path), *trained_on], predictions=out)
