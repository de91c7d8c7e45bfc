"""Measures beyond the error rate, and ranks across streams."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Ints
from crm.experiment.results import Experiment, Result
from crm.report.streams.series import Point


def balanced_accuracy(confusion: Ints) -> float:
    """The mean recall of the classes that occur."""
    rows = confusion.sum(axis=1)
    return float(np.mean(confusion.diagonal()[rows > 0] / rows[rows > 0]))


def kappa(confusion: Ints) -> float:
    """Cohen's: the share of a chance predictor's errors that is saved. NaN where that makes none."""
    shares = confusion / confusion.sum()
    return saving(1 - shares.trace(), 1 - shares.sum(axis=0) @ shares.sum(axis=1))


def saving(errors: float, reference: float) -> float:
    """The share of the reference's errors that is saved. Against `no-change`, this is kappa-temporal.

    >>> saving(30, 40), saving(0, 0)
    (0.25, nan)
    """
    return float(1 - errors / reference) if reference > 0 else math.nan


def all_measures(experiment: Experiment, result: Result, no_change: Point | None) -> dict[str, float | None]:
    """A result's saved measures, and those that follow from its errors."""
    measures = dict(result.measures)
    if result.errors is not None:
        if "kappa" not in measures:
            confusion = experiment.confusion(result)
            measures |= {"balanced_accuracy": balanced_accuracy(confusion), "kappa": kappa(confusion)}
        for other in no_change.on([result.stream]) if no_change else ():
            measures["kappa_temporal"] = saving(result.errors, other.errors or 0)
    return measures


class Ranking(NamedTuple):
    ranks: dict[str, float]  # the mean over the streams, by name, the best first
    streams: int
    p: float  # of Friedman's test; NaN for two results, or where all are tied


def ranking(points: Sequence[Point], streams: Sequence[str]) -> Ranking | None:
    """Over the streams that have every result, if those are two or more."""
    whole = [stream for stream in streams if all(stream in point.results for point in points)]
    if len(whole) < 2 or len(points) < 2:
        return None
    from scipy.stats import friedmanchisquare, rankdata  # slow to import, and one stream needs neither

    ranks = rankdata([[point.metric.of(result) for result in point.on(whole)] for point in points], axis=0)
    p = friedmanchisquare(*ranks).pvalue if len(points) > 2 and np.ptp(ranks) else math.nan
    means = zip((point.name for point in points), ranks.mean(axis=1).tolist(), strict=True)
    return Ranking(dict(sorted(means, key=lambda item: item[1])), len(whole), float(p))
