"""Standard errors of mean losses along a dependent stream, and the intervals that follow from them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats

FEWEST_STEPS = 20  # a shorter stream gets no interval
FEWEST_BLOCKS = 5
MOST_STEPS = 4096  # the steps of a longer stream are summed into this many
# Politis and White's length is best for estimating a variance, and leaves it too low for an interval.
STRETCH = 2


class Interval(NamedTuple):
    """A fraction and its limits, which are NaN where the data is too little to give any."""

    value: float
    low: float = math.nan
    high: float = math.nan


class Amount(Interval):
    """An interval in the label's own unit, which is not shown in percent."""


class Spread(NamedTuple):
    """How the mean losses of some results on one stream vary together."""

    covariance: Floats
    freedom: float  # the degrees of freedom of that estimate
    block: int


def block_length(series: Floats) -> int:
    """Steps per block, for the most persistent of the columns, whose means are 0.

    This is the rule of Politis and White (2004) for the circular bootstrap, as Patton corrected it (2009).
    """
    steps, run = len(series), max(5, int(math.log10(len(series))))
    most = math.ceil(math.sqrt(steps)) + run
    power = np.abs(np.fft.rfft(series, 2 * (steps + run), axis=0)) ** 2
    longest = 0.0
    for covariances in np.fft.irfft(power, axis=0)[: most + run + 1].T / steps:
        if covariances[0] > 0:
            small = np.abs(covariances / covariances[0]) < 2 * math.sqrt(math.log10(steps) / steps)
            (quiet,) = np.nonzero(np.convolve(small, np.ones(run), "valid") == run)
            lags = np.arange(1, min(2 * quiet[0] if len(quiet) else most, most) + 1)
            tapered = 2 * np.minimum(1, 2 * (1 - lags / lags[-1])) * covariances[lags]
            ratio = (tapered @ lags) / max(abs(covariances[0] + tapered.sum()), 1e-9 * covariances[0])
            longest = max(longest, min((1.5 * ratio**2 * steps) ** (1 / 3), 3 * math.sqrt(steps)))
    return max(1, min(math.ceil(STRETCH * longest), steps // FEWEST_BLOCKS))


def merged(values: Floats, most: int = MOST_STEPS) -> Floats:
    """The sums over runs of consecutive steps, of which there are at most `most`.

    >>> merged(np.ones(7), 3).tolist()
    [2.0, 2.0, 3.0]
    """
    if len(values) <= most:
        return values
    return np.add.reduceat(values, np.arange(most) * len(values) // most, dtype=float)


def spread(losses: Floats, rows: Floats, baselines: Sequence[int] = (), fewest: int = FEWEST_STEPS) -> Spread:
    """The covariance that the circular block bootstrap tends to with many draws, which needs none.

    Args:
        losses: (steps, results), summed over each step's rows.
        rows: The labelled rows of each step.
        baselines: Columns. The block length suits these, the mean result, and the gaps between the two.
        fewest: With fewer labelled steps than this, the covariance is NaN.
    """
    losses, rows = merged(losses[rows > 0]), merged(rows[rows > 0])
    steps, results = losses.shape
    if steps < fewest:
        return Spread(np.full((results, results), np.nan), math.nan, steps)
    excess = losses - rows[:, None] * (losses.sum(axis=0) / rows.sum())
    excess[np.abs(excess) < 1e-12 * np.abs(losses).max()] = 0
    mean, others = excess.mean(axis=1, keepdims=True), excess[:, list(baselines)]
    block = block_length(np.hstack([mean, others, others - mean]))
    totals = np.vstack([excess, excess[:block]]).cumsum(axis=0)
    sums = (totals[block:] - totals[:-block]) / rows.sum()
    # Blocks vary around the stream's own mean, which hides one block's worth of the variance.
    return Spread(sums.T @ sums / block / (1 - block / steps), 1.5 * (steps / block - 1), block)


def error_of_mean(values: Floats) -> float:
    """The standard error of the mean of one value per stream."""
    return float(np.std(values, ddof=1) / math.sqrt(len(values)))


def student(freedom: float, among: int = 1) -> float:
    """The standard errors in half a 95% interval, which holds at once for `among` of them (Bonferroni)."""
    from scipy.special import stdtrit  # here, so that a run does not load it for its overview

    return float(stdtrit(freedom, 1 - 0.025 / among))


def rate_interval(rate: float, error: float, freedom: float, steps: int) -> Interval:
    """Wilson's interval for as many independent rows as would give this standard error.

    A rate of 0 or 1 shows no variance, and then each step counts as one.

    >>> [round(limit, 4) for limit in rate_interval(0, 0, math.inf, 100)]
    [0, 0.0, 0.037]
    """
    if math.isnan(error):
        return Interval(rate)
    size = rate * (1 - rate) / error**2 if 0 < rate < 1 and error > 1e-9 else steps
    pull = student(freedom) ** 2 / size
    centre, half = rate + pull / 2, math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return Interval(rate, max(0.0, (centre - half) / (1 + pull)), min(1.0, (centre + half) / (1 + pull)))


def gap_interval(gap: float, error: float, freedom: float, rows: int, among: int = 1) -> Interval:
    """Student's interval for a paired difference of error rates.

    One more disputed row each way is assumed, so that a handful of lucky rows is no evidence.
    """
    if math.isnan(error):
        return Interval(gap)
    half = student(freedom, among) * math.sqrt(error**2 + 2 / rows**2)
    return Interval(gap, max(-1.0, gap - half), min(1.0, gap + half))


def amount_interval(value: float, error: float, freedom: float, among: int = 1) -> Amount:
    """Student's interval for a mean loss other than the error rate, or for a difference of two."""
    half = student(freedom, among) * error
    return Amount(value, value - half, value + half)
