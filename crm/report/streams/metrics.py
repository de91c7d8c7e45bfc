"""The loss by which an experiment's results are compared."""

import math
from typing import NamedTuple

from crm.experiment.results import Experiment, Result
from crm.report.formats import significant


class Metric(NamedTuple):
    column: str  # of the summary
    name: str

    @property
    def scale(self) -> int:
        """An error rate is shown in percent."""
        return 100 if self.column == "error_rate" else 1

    @property
    def heading(self) -> str:
        return f"{self.name} (%)" if self.scale > 1 else self.name

    def of(self, result: Result) -> float:
        value = result.error_rate if self.column == "error_rate" else result.measures.get(self.column)
        return math.nan if value is None else value

    def text(self, value: float) -> str:
        return f"{value:.2%}" if self.scale > 1 else significant(value)


ERROR_RATE = Metric("error_rate", "error rate")
LOG_LOSS = Metric("log_loss", "log loss")
MAE = Metric("mae", "mean absolute error")
RMSE = Metric("rmse", "root mean squared error")


def metric_of(experiment: Experiment) -> Metric:
    """The error rate for classes, as in the thesis, and for numbers the loss that the config chose."""
    if all(stream.classes is not None for stream in experiment.manifest.streams):
        return ERROR_RATE
    return RMSE if experiment.manifest.details.get("keys", {}).get("loss") == "squared" else MAE
