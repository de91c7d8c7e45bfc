"""Measures beyond the error rate, and ranks across streams."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.experiment.measures import agreement
from crm.experiment.results import Experiment, Result
from crm.report.streams.series import Point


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
        if "kappa" not in measures:  # as in format 1
            confusion = experiment.confusion(result)
            measures |= agreement(confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal())
        for other in no_change.on([result.stream]) if no_change else ():
            measures["kappa_temporal"] = saving(result.errors, other.errors or 0)
    return measures


class Ranking(NamedTuple):
    ranks: dict[str, float]  # the mean over the streams or data sets, by name, the best first
    streams: int
    p: float  # of Friedman's test; NaN for two results, or where all are tied


def ranking(
    points: Sequence[Point], streams: Sequence[str], datasets: Sequence[Sequence[str]] = ()
) -> Ranking | None:
    """Over the streams that have every result, or else over the means of such data sets' streams."""
    units = datasets or [[stream] for stream in streams]
    whole = [own for own in units if all(len(point.on(own)) == len(own) for point in points)]
    return ranks_of({point.name: [point.percent(own) for own in whole] for point in points})


def ranks_of(losses: dict[str, list[float]]) -> Ranking | None:
    """Of the results that have a loss on each of two or more streams. Ties share their ranks.

    >>> ranks_of({"a": [2, 5], "b": [1, 5], "c": [0, math.nan]})
    Ranking(ranks={'b': 1.25, 'a': 1.75}, streams=2, p=nan)
    """
    whole = {name: own for name, own in losses.items() if len(own) > 1 and not any(map(math.isnan, own))}
    if len(whole) < 2:
        return None
    from scipy.stats import friedmanchisquare, rankdata  # slow to import, and one stream needs neither

    ranks = rankdata(list(whole.values()), axis=0)
    p = friedmanchisquare(*ranks).pvalue if len(whole) > 2 and np.ptp(ranks) else math.nan
    means = zip(whole, ranks.mean(axis=1).tolist(), strict=True)
    return Ranking(dict(sorted(means, key=lambda item: item[1])), ranks.shape[1], float(p))
