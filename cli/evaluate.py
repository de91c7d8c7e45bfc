"""`crm evaluate`."""

import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from .plot import plot
from .run import run_and_print
from .table_flags import (
    FORMAT,
    Decimal,
    Encoding,
    HeaderFlag,
    Sheet,
    TimeFormat,
    Timezone,
    flags_for_keys,
    flags_of,
    key_flag,
)
from .terminal import Jobs, Out, out

GRID = {
    "distance": "label-share",
    "thresholds": [0.003, 0.01, 0.03, 0.1, 0.3],
    "select": "ftl",
    "max_models": 256,
}
CONTESTANTS = {
    "learners": ["sgd", "adagrad"],
    "methods": [
        "single",
        "majority",
        "no-change",
        *({"macro": GRID | {"history": q}} for q in (1, 5)),
        "auto",
    ],
}
LISTS = ("features", "classes", "categories", "missing")


def evaluate(
    context: typer.Context,
    path: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="CSV, Parquet, Excel, JSON Lines or ARFF; or a folder or quoted pattern."
        ),
    ],
    label: Annotated[str, key_flag("The column to predict.", "COLUMN")],
    target: Annotated[str | None, key_flag("class (the default) or number.", "KIND")] = None,
    loss: Annotated[str | None, key_flag("For numbers: absolute (the default) or squared.", "LOSS")] = None,
    positive: Annotated[str | None, key_flag("The class of interest; by default the rarer.", "CLASS")] = None,
    id: Annotated[str | None, key_flag("The column that names a row; never a feature.", "COLUMN")] = None,
    features: Annotated[
        list[str] | None, key_flag("The columns to use; by default all useful ones.", "A,B")
    ] = None,
    time: Annotated[
        list[str] | None,
        key_flag("The column of date-times, or several: Date,Time. By default file order counts.", "COLUMN"),
    ] = None,
    step: Annotated[
        str | None, key_flag("What is predicted at once: 10min, or a number of rows.", "SIZE")
    ] = None,
    known_at: Annotated[
        list[str] | None, key_flag("The column or columns that say when a label was known.", "COLUMN")
    ] = None,
    delay: Annotated[
        str | None, key_flag("Or how long after its row a label is known: 2h.", "DURATION")
    ] = None,
    group: Annotated[str | None, key_flag("The column whose values are separate streams.", "COLUMN")] = None,
    scale: Annotated[str | None, key_flag("running (the default), robust or none.", "HOW")] = None,
    classes: Annotated[list[str] | None, key_flag("All labels that can occur.", "A,B")] = None,
    categories: Annotated[list[str] | None, key_flag("Columns to take as categories.", "A,B", FORMAT)] = None,
    missing: Annotated[
        list[str] | None, key_flag("More markers for no value, such as -999.", "A,B", FORMAT)
    ] = None,
    decimal: Decimal = None,
    time_format: TimeFormat = None,
    timezone: Timezone = None,
    header: HeaderFlag = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    max_classes: Annotated[int | None, key_flag("The most different labels to accept.", "N")] = None,
    max_features: Annotated[int | None, key_flag("The most features to accept.", "N")] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Write the trained auto model here.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write auto's predictions here, as they were made.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The results' folder.", show_default="the file's name")
    ] = None,
    results: Out = Path("results"),
    jobs: Jobs = None,
) -> None:
    """Say whether conditioning on history helps on your table: baselines, a MACRO grid and auto."""
    from crm.core.groups import Groups
    from crm.datasets.table.rows import read_rows
    from crm.datasets.table.source import TableSource
    from crm.datasets.table.streams import as_dataset
    from crm.experiment.config import check_config
    from crm.experiment.document import Document
    from crm.experiment.jobs import Kept
    from crm.experiment.runner import Runner
    from crm.io.files import write_text
    from crm.io.tables import files_at, stem_of
    from crm.live.daily.training import id_notes
    from crm.live.model import PATIENCE
    from crm.live.outputs import check_outputs
    from crm.live.storage import locked
    from crm.live.tables import trained_model, trained_predictions
    from crm.report.streams.verdict import verdict

    keys = {
        key: value
        for key, value in context.params.items()
        if key in TableSource.model_fields and value not in (None, (), [])
    }
    flags = [word for key, value in keys.items() if key != "path" for word in flags_of(key, value)]
    keys |= {key: _listed(keys[key]) for key in LISTS if key in keys}
    name = name or re.sub(r"[^\w\-. ]", "_", stem_of(path)).strip(". ")[:60] or "table"
    trained: dict[str, Any] = {}
    runner = Runner(
        results, jobs=jobs, command=shlex.join(["crm", "evaluate", str(path), *flags]), deliver=trained.update
    )
    with flags_for_keys(TableSource.model_fields.keys() - {"path"}):
        check_outputs(files_at(path), save, predictions)
        config = check_config(
            Document("", {"name": name, "data": {"source": "table", **keys}, **CONTESTANTS}), Path()
        )
        source, kept = cast(TableSource, config.data), Kept(config.feedback[0], config.methods[-1], PATIENCE)
        table = read_rows(source)
        if source.group and not source.classes:  # a group may yet meet another group's class
            source = source.model_copy(update={"classes": table.rows.classes})
        dataset = as_dataset(table, source)
        experiment = run_and_print(
            runner, replace(config, data=source, kept=kept if save or predictions else None), dataset
        )
    groups = Groups.of(*(load() for load in dataset.streams.values()))
    if save:
        with locked(save):
            trained_model(source, table, groups, kept, trained).save(save)
    if predictions:
        write_text(predictions, trained_predictions(source, table, groups.whole, trained))
    plot(experiment.folder)
    out.print(f"`crm run {shlex.quote(str(experiment.folder / 'resolved-config.yaml'))}` repeats this.")
    if save:
        out.print(f"The trained model is in {save}; `crm update` scores new rows and learns on.")
        for note in id_notes(table.rows):
            out.print(note)
    out.print("\nVerdict", style="bold")
    doubts = [note for note in experiment.manifest.notes if note.startswith("Warning")]
    if not config.data.knows_delays:
        doubts.append(
            "Each label counted as known one step later. If yours take longer, give --known-at or --delay."
        )
    out.print(*verdict(experiment), *doubts, sep="\n", soft_wrap=False)


def _listed(values: list[str]) -> list[str]:
    """One value is split at its commas. A flag that is repeated takes each value whole."""
    return (
        list(values) if len(values) > 1 else [part.strip() for part in values[0].split(",") if part.strip()]
    )
