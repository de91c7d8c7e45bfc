"""A high quantile from simulated paths, and how rough it is."""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats


class Quantile(NamedTuple):
    """An estimate and the ends of its 95% interval. Each is None if there are too few values for it."""

    estimate: float | None
    low: float | None
    high: float | None


def upper_quantile(values: Floats, delta: float) -> Quantile:
    """The level that a further value exceeds with the chance δ, from n independent values of any law.

    The estimate has the rank (n + 1)(1 − δ), so it needs 1/δ − 1 values. The interval's ends are the ranks
    that the binomial law gives.

    >>> upper_quantile(np.arange(1.0, 100), 0.25)
    Quantile(estimate=75.0, low=66.0, high=83.0)
    >>> upper_quantile(np.arange(1.0, 10), 0.05)
    Quantile(estimate=None, low=7.0, high=None)
    """
    from scipy.stats import quantile_test

    estimate = None
    if (len(values) + 1) * delta >= 1:
        estimate = float(np.quantile(values, 1 - delta, method="weibull"))
    ends = quantile_test(values, p=1 - delta).confidence_interval(0.95)
    low, high = (None if math.isnan(end) else float(end) for end in ends)
    return Quantile(estimate, low, high)
