"""`crm.load_results`: saved results as data frames."""

import io
import re
from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crm.core.arrays import parts_of
from crm.errors import CrmError, suggest
from crm.experiment.files import unpacked
from crm.experiment.results import MANIFEST, Experiment, Result, experiment_folders
from crm.experiment.summary import COLUMNS, summary_csv

NAMES = ("stream", "feedback", "method", "learner", "distance", "params")  # the columns of text
KEYS = (*COLUMNS[: COLUMNS.index("rows")], "seed")  # that tell one result from another


class Results:
    """One experiment's saved results, of any kind and format.

    Attributes:
        summary: `summary.csv`, with one row per stream, result and seed.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        summary_only = not (folder / MANIFEST).exists() and (folder / "summary.csv").is_file()
        self._experiment = None if summary_only else Experiment.open(folder)

    @cached_property
    def summary(self) -> pd.DataFrame:
        if self._experiment is None:
            return read_summary(self.folder / "summary.csv")
        runs = self._experiment.manifest.runs
        return read_summary(io.StringIO(summary_csv(runs))).assign(stream=[run.stream for run in runs])

    def steps(self, **where: Any) -> pd.DataFrame:
        """What was recorded at each step, task or simulated path, for all results or for some.

        Args:
            where: Values, or lists of values, for the summary's columns, as in `method="macro-ftl"`.

        Returns:
            The summary's columns that name a result, the `step` from 0, and the records. Streams also have
            each step's `time`, if the data has one, and its number of `rows`.
        """
        frames = []
        for keys, run, experiment in self._chosen(where):
            table = experiment.steps(run)
            stream = experiment.steps(experiment.streams[run.stream])
            flat = [column.name for column in table.schema if not pa.types.is_nested(column.type)]
            columns = {
                name: stream[name].to_numpy() for name in ("time", "task") if name in stream.schema.names
            }
            if "predictions" in table.schema.names:
                columns["rows"] = np.diff(unpacked(table["predictions"])[0])
            columns |= {name: table[name].to_numpy() for name in flat}
            frames.append(pd.DataFrame({**keys, "step": np.arange(len(table)), **columns}))
        return pd.concat(frames, ignore_index=True)

    def predictions(self, **where: Any) -> pd.DataFrame:
        """Each row's `step`, `prediction` and `label`, in time order. Format 1 did not keep the labels.

        Args:
            where: As for `steps`.
        """
        frames = []
        for keys, run, experiment in self._chosen(where):
            table = experiment.steps(run)
            stream = experiment.streams[run.stream]
            if "predictions" not in table.schema.names:
                raise CrmError(f"{self.folder} holds no predictions of rows. Its records are in `steps()`.")
            edges, values = unpacked(table["predictions"])
            columns: dict[str, Any] = {"prediction": values}
            if "labels" in experiment.steps(stream).schema.names:
                columns["label"] = experiment.labels(run.stream)[1]
            if stream.classes is not None:
                classes = pd.Index(stream.classes)
                columns = {name: pd.Categorical.from_codes(own, classes) for name, own in columns.items()}
            frames.append(pd.DataFrame({**keys, "step": parts_of(edges), **columns}))
        return pd.concat(frames, ignore_index=True)

    def _chosen(self, where: dict[str, Any]) -> Iterator[tuple[dict[str, Any], Result, Experiment]]:
        if (experiment := self._experiment) is None:
            raise CrmError(f"{self.folder} holds a summary only. `crm run` on its config records the steps.")
        chosen = select(self.summary, where)
        runs = experiment.manifest.runs
        views = {seed: experiment.of_seed(seed) for seed in experiment.manifest.seeds}
        keys = chosen[[key for key in KEYS if key in chosen]].to_dict("records")
        for position, own in zip(chosen.index, keys, strict=True):
            seed = runs[position].seed
            view = experiment if seed is None else views[seed]
            yield {str(key): value for key, value in own.items()}, runs[position], view


def read_summary(file: Path | io.StringIO) -> pd.DataFrame:
    """Names stay text, even `NA` or `007`, and lose the apostrophe that guards them in a spreadsheet."""
    try:
        frame = pd.read_csv(file, dtype=dict.fromkeys(NAMES, str), keep_default_na=False, na_values=[""])
    except (ValueError, OSError) as error:
        raise CrmError(f"Cannot read {file}: {error}") from None
    if list(frame.columns[: len(COLUMNS)]) != COLUMNS:
        raise CrmError(f"{file} is not the summary of a run: its columns do not begin with stream, feedback.")
    return frame.assign(
        stream=frame["stream"].str.replace(re.compile(r"^'(?=[\t\r]|\s*[=+\-@])"), "", regex=True)
    )


def select(summary: pd.DataFrame, where: dict[str, Any]) -> pd.DataFrame:
    """The rows that have one of the given values in each given column. None stands for an empty cell."""
    for key, wanted in where.items():
        if key not in summary:
            raise CrmError(f"The summary has no column {key!r}. {suggest(key, summary.columns)}")
        values = list(wanted) if isinstance(wanted, list | tuple | set) else [wanted]
        column = summary[key]
        summary = summary[column.isin(values) | (column.isna() & (None in values))]
        if summary.empty:
            choices = map(str, column.dropna().unique())
            raise CrmError(f"No result has {key} = {wanted!r}. {suggest(str(wanted), choices)}")
    if summary.empty:
        raise CrmError("The experiment has no results.")
    return summary


def load_results(folder: str | PathLike[str]) -> Results:
    """Open what `crm run` or `crm evaluate` saved.

    Args:
        folder: An experiment's folder, such as `results/airline`. One with only a `summary.csv` will do.

    Returns:
        An object whose `summary`, `steps()` and `predictions()` are pandas data frames.
    """
    first, *others = experiment_folders(Path(folder), summaries=True)
    if others:
        raise CrmError(f"{folder} holds several experiments. Name one, such as {first}.")
    return Results(first)
