"""The summary's measures: their names, which way is better, and their spread over seeds."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from crm.experiment.results import Experiment, Result
from crm.report.streams.metrics import metric_of

BUILT_IN = ("error_rate", "errors", "models")
MAIN = ("excess_risk", "risk", "bound", "iid_bound")  # of the kinds that predict no rows
NAMES = {"mae": "MAE", "rmse": "RMSE", "auc": "AUC", "brier": "Brier score"}
LOWER = (
    "error_rate",
    "errors",
    "log_loss",
    "brier",
    "mae",
    "rmse",
    "excess_risk",
    "risk",
    "deterministic_risk",
)
HIGHER = ("auc", "average_precision", "balanced_accuracy", "kappa")


class Measure(NamedTuple):
    key: str  # a column of the summary

    @property
    def name(self) -> str:
        return NAMES.get(self.key, self.key.replace("_", " "))

    @property
    def scale(self) -> int:
        return 100 if self.key == "error_rate" else 1

    @property
    def heading(self) -> str:
        return f"{self.name} (%)" if self.scale > 1 else self.name

    @property
    def badness(self) -> Callable[[float], float] | None:
        """What the best value has least of, where a value can be better than another."""
        if self.key == "interval_coverage":
            return lambda value: abs(value - 0.9)
        return float if self.key in LOWER else float.__neg__ if self.key in HIGHER else None

    def of(self, result: Result) -> float:
        value = result.measures.get(self.key)
        if self.key == "bound" and value is None:  # the one that ignores dependence has a column of its own
            value = result.measures.get("iid_bound")
        if self.key in BUILT_IN and (result.rows or self.key == "models"):
            value = getattr(result, self.key)
        return math.nan if value is None else float(value)

    def mean(self, results: Sequence[Result]) -> float:
        """Over the streams on which it is defined."""
        return fmean([value for value in map(self.of, results) if not math.isnan(value)] or [math.nan])

    def by_seed(self, results: Sequence[Result]) -> list[float]:
        """That mean under each seed that all the streams have."""
        runs = [{run.seed: run for run in result.repeats} for result in results]
        seeds = [seed for seed in (runs[0] if runs else ()) if all(seed in own for own in runs)]
        return [self.mean([own[seed] for own in runs]) for seed in seeds]

    def deviation(self, results: Sequence[Result]) -> float:
        """The sample standard deviation over seeds."""
        values = self.by_seed(results)
        return stdev(values) if len(values) > 1 and all(map(math.isfinite, values)) else math.nan


def measures_of(experiment: Experiment) -> list[Measure]:
    """Those that some result has, the main one first."""
    results = experiment.manifest.results
    main = [metric_of(experiment).column] if experiment.manifest.kind == "streams" else MAIN
    keys = dict.fromkeys([*main, *(key for result in results for key in result.measures), *BUILT_IN])
    return [one for one in map(Measure, keys) if any(not math.isnan(one.of(result)) for result in results)]
