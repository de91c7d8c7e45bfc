"""`crm evaluate`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from .run import print_results, run_with_progress
from .table_flags import (
    FORMAT,
    Decimal,
    Encoding,
    HeaderFlag,
    Sheet,
    TimeFormat,
    Timezone,
    flags_for_keys,
    key_flag,
)
from .terminal import Jobs, Out, err, out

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
    miss_cost: Annotated[float | None, key_flag("The cost of missing a row of that class.", "COST")] = None,
    false_alarm_cost: Annotated[float | None, key_flag("The cost of flagging any other row.", "COST")] = None,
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
    scale: Annotated[str | None, key_flag("robust (the default), running or none.", "HOW")] = None,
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
    save: Annotated[Path | None, typer.Option(metavar="MODEL", help="Write the trained model here.")] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write its predictions here, as they were made.")
    ] = None,
    method: Annotated[
        str,
        typer.Option(metavar="NAME", help="Whose model and predictions those are; the verdict names one."),
    ] = "auto",
    name: Annotated[
        str | None, typer.Option(help="The results' folder.", show_default="the file's name")
    ] = None,
    results: Out = Path("results"),
    jobs: Jobs = None,
) -> None:
    """Say what to deploy on your table, how good it is, and whether history helps."""
    from crm.datasets.table import TableSource, as_dataset
    from crm.experiment import folders
    from crm.experiment.config import check_config
    from crm.experiment.document import Document
    from crm.experiment.interest import interest_of
    from crm.experiment.jobs import Kept
    from crm.experiment.ladder import ladder_methods
    from crm.experiment.runner import Runner
    from crm.io.files import write_text
    from crm.live.daily.training import id_notes
    from crm.live.model import PATIENCE
    from crm.live.outputs import check_outputs
    from crm.live.storage import locked
    from crm.live.tables import trained_model, trained_predictions
    from crm.report.page import write_report
    from crm.report.verdict import evaluate_command, terminal_verdict, verdict_of
    from crm.streams.groups import Groups
    from crm.tables.formats.files import files_at, stem_of
    from crm.tables.rows import read_rows

    given = {key: value for key, value in context.params.items() if value not in (None, (), [])}
    keys = {key: given[key] for key in TableSource.model_fields if key in given and key != "path"}
    where = {"name": name, "out": None if results == Path("results") else results}
    command = evaluate_command(str(path), keys | {key: value for key, value in where.items() if value})
    keys |= {key: _listed(keys[key]) for key in LISTS if key in keys}
    methods, chosen = ladder_methods("number" if target == "number" else "class", method)
    document = {
        "name": name or re.sub(r"[^\w\-. ]", "_", stem_of(path)).strip(". ")[:60] or "table",
        "data": {"source": "table", "path": path, "scale": "robust", **keys},
        "methods": methods,
    }
    trained: dict[str, Any] = {}
    runner = Runner(results, jobs=jobs, command=command, deliver=trained.update, has_lock=True)
    with flags_for_keys(TableSource.model_fields.keys() - {"path"}):
        check_outputs(files_at(path), save, predictions)
        config = check_config(Document("", document), Path())
        source = cast(TableSource, config.data)
        kept, table = Kept(config.feedback[0], config.methods[chosen], PATIENCE), read_rows(source)
        if source.group and not source.classes:  # a group may yet meet another group's class
            source = source.model_copy(update={"classes": table.rows.classes})
        config = replace(config, data=source, kept=kept if save or predictions else None)
        dataset, folder = as_dataset(table, source), runner.folder(config)
        groups = Groups.of(*(load() for load in dataset.streams.values()))
        interest_of(source, groups.whole)  # a fault of the flags must move no earlier results
    with folders.locked(folder):
        if aside := folders.set_aside(folder, folders.data_digest([groups])):
            err.print(f"{folder} held results of other data or flags. Those are now in {aside}.")
        experiment = run_with_progress(runner, config, dataset)
        if experiment.manifest.failures:
            print_results(experiment)
        if save:
            with locked(save):
                trained_model(source, table, groups, kept, trained).save(save)
        if predictions:
            write_text(predictions, trained_predictions(source, table, groups.whole, trained))
        write_report(experiment)
        verdict = verdict_of(experiment)
        out.print(terminal_verdict(verdict, out.options.ascii_only))
        recommended = verdict.recommended
    if save:
        out.print(f"The trained model is in {save}; `crm update` scores new rows and learns on.")
        if method != recommended:
            out.print(f"It is {method}. For the one that is recommended, add --method {recommended}.")
        for note in id_notes(table.rows):
            out.print(note)


def _listed(values: list[str]) -> list[str]:
    """One value is split at its commas. A flag that is repeated takes each value whole."""
    return (
        list(values) if len(values) > 1 else [part.strip() for part in values[0].split(",") if part.strip()]
    )
