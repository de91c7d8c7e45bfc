"""Bootstrap standard errors of error rates, and the intervals that follow from them."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from arch.bootstrap import CircularBlockBootstrap, IIDBootstrap, optimal_block_length
from numpy.typing import NDArray
from scipy.special import stdtrit

from crm.core.arrays import Floats

DRAWS = 1000
FEWEST_STEPS = 20  # a shorter stream gets no interval
FEWEST_BLOCKS = 5
# Politis and White's length is best for estimating a variance, and leaves it too low for an interval.
STRETCH = 2
CELLS = 1 << 22  # of the matrix of counts that is held at once


class Interval(NamedTuple):
    """An estimate and its limits, which are NaN where the data is too little to give any."""

    value: float
    low: float = math.nan
    high: float = math.nan


class Spread(NamedTuple):
    """How the error rates of some results on one stream vary together."""

    covariance: Floats
    freedom: float  # the degrees of freedom of that estimate
    block: int


def block_length(series: Floats) -> int:
    """Steps per block, for the most persistent of the columns (Politis and White, 2004)."""
    varying = series[:, series.std(axis=0) > 1e-9]
    with np.errstate(all="ignore"):
        longest = max(optimal_block_length(varying)["circular"].fillna(0)) if varying.size else 0
    return max(1, min(math.ceil(STRETCH * longest), len(series) // FEWEST_BLOCKS))


def spread(errors: Floats, rows: Floats, baselines: Sequence[int] = (), draws: int = DRAWS) -> Spread:
    """Resample a stream once for all its results: `errors` is (steps, results), and `rows` is per step.

    The block length suits the mean result, each of the columns `baselines`, and the gaps between the two.
    """
    steps, results = errors.shape
    if steps < FEWEST_STEPS:
        return Spread(np.full((results, results), np.nan), math.nan, steps)
    excess = errors - rows[:, None] * (errors.sum(axis=0) / rows.sum())
    mean, others = excess.mean(axis=1, keepdims=True), excess[:, list(baselines)]
    block = block_length(np.hstack([mean, others, others - mean]))
    resampler = CircularBlockBootstrap(block, rows, seed=0)
    table, most = np.column_stack([excess, rows]).astype(np.float32), max(1, CELLS // steps)
    sums = np.vstack(
        [_counts(resampler, steps, min(most, draws - at)) @ table for at in range(0, draws, most)]
    )
    shifts = (sums[:, :-1] / sums[:, -1:]).astype(float)
    # Blocks vary around the stream's own mean, which hides one block's worth of the variance.
    return Spread(shifts.T @ shifts / draws / (1 - block / steps), 1.5 * (steps / block - 1), block)


def error_of_mean(values: Floats) -> float:
    """The standard error of the mean of one value per stream, by resampling the streams."""
    size = len(values)
    return float(np.std(_stream_counts(size) @ (values - values.mean())) / math.sqrt(size * (size - 1)))


@lru_cache(maxsize=32)
def _stream_counts(size: int) -> Floats:
    return _counts(IIDBootstrap(np.arange(size), seed=0), size, DRAWS).astype(float)


def _counts(resampler: IIDBootstrap, size: int, draws: int) -> NDArray[np.float32]:
    """How often each draw holds each item."""
    counts = np.empty((draws, size), np.float32)
    for row in counts:
        row[:] = np.bincount(np.asarray(resampler.update_indices()), minlength=size)
    return counts


def rate_interval(rate: float, error: float, freedom: float, steps: int) -> Interval:
    """Wilson's interval for as many independent rows as would give this standard error.

    A rate of 0 or 1 shows no variance, and then each step counts as one.

    >>> [round(limit, 4) for limit in rate_interval(0, 0, math.inf, 100)]
    [0, 0.0, 0.037]
    """
    if math.isnan(error):
        return Interval(rate)
    size = rate * (1 - rate) / error**2 if 0 < rate < 1 and error > 1e-9 else steps
    pull = float(stdtrit(freedom, 0.975)) ** 2 / size
    centre, half = rate + pull / 2, math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return Interval(rate, max(0.0, (centre - half) / (1 + pull)), min(1.0, (centre + half) / (1 + pull)))


def gap_interval(gap: float, error: float, freedom: float, rows: int, among: int = 1) -> Interval:
    """Student's interval for a paired difference, which holds at once for `among` of them (Bonferroni).

    One more disputed row each way is assumed, so that a handful of lucky rows is no evidence.
    """
    if math.isnan(error):
        return Interval(gap)
    half = float(stdtrit(freedom, 1 - 0.025 / among)) * math.sqrt(error**2 + 2 / rows**2)
    return Interval(gap, max(-1.0, gap - half), min(1.0, gap + half))
