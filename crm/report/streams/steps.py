"""A stream's saved labels and losses, step by step."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, edges_of
from crm.experiment.results import Experiment, Result
from crm.experiment.units import unpacked
from crm.report.streams.metrics import MAE, metric_of
from crm.streams.stream import UNLABELLED


class Steps:
    def __init__(self, experiment: Experiment, stream: str) -> None:
        self.experiment, self.record = experiment, experiment.streams[stream]
        table = experiment.steps(self.record)
        self.times: NDArray[Any] | None = table["time"].to_numpy() if "time" in table.column_names else None
        if "counts" in table.column_names:  # format 1 has no order within a step, and no blank labels
            counts = experiment.counts(stream)
            self.edges = edges_of(counts.sum(axis=1))
            self.y: NDArray[Any] = np.repeat(np.arange(counts.size) % counts.shape[1], counts.ravel())
        else:
            self.edges, self.y = unpacked(table["labels"])

    @cached_property
    def labelled(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.y) if self.record.classes is None else self.y != UNLABELLED)

    @cached_property
    def rows(self) -> Floats:
        """The labelled rows of each step."""
        return self.sums(self.labelled)

    @cached_property
    def totals(self) -> Ints:
        """The rows of each class."""
        return np.bincount(self.y[self.labelled], minlength=len(self.record.classes or ()))

    def sums(self, values: NDArray[Any]) -> Floats:
        """For each step, the sum of a value per row."""
        filled, sums = np.diff(self.edges) > 0, np.zeros(len(self.edges) - 1)
        sums[filled] = np.add.reduceat(values, self.edges[:-1][filled], dtype=float)
        return sums

    def column(self, result: Result, name: str) -> Ints:
        return np.array(self.experiment.steps(result)[name], np.int64)

    def losses(self, result: Result) -> Floats:
        """Each step's errors. For numbers, the sum of its absolute or squared ones. Seeds are averaged."""
        if result.is_random:
            views = (
                self.experiment.of_seed(run.seed or 0) if self.record.repeats else None
                for run in result.repeats
            )
            steps = (Steps(view, result.stream) if view else self for view in views)
            return np.asarray(np.mean([*map(Steps.losses, steps, result.repeats)], axis=0))
        if self.record.classes is not None:
            return np.array(self.experiment.steps(result)["errors"], float)
        gaps = np.nan_to_num(np.abs(unpacked(self.experiment.steps(result)["predictions"])[1] - self.y))
        return self.sums(gaps if self._absolute else gaps**2)

    @cached_property
    def _absolute(self) -> bool:
        return metric_of(self.experiment) == MAE
