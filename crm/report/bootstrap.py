"""The engine of every 95% interval: of a mean loss along a dependent stream, and of a paired difference.

`Losses` gives an `Estimate`, and that gives the interval. `docs/report.md` describes the method.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats

FEWEST_STEPS = 20  # a shorter stream gets no interval
FEWEST_BLOCKS = 5
MANY_STREAMS = 10  # from here on, the streams' own spread counts
MOST_STEPS = 4096  # the steps of a longer stream are summed into this many
# Politis and White's length is best for estimating a variance, and leaves it too low for an interval.
STRETCH = 2


class Interval(NamedTuple):
    """A fraction and its limits, which are NaN where the data is too little to give any."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def size(self) -> "Interval":
        """Of a difference whose direction is said in words."""
        if math.copysign(1, self.value) > 0:
            return self
        return Interval(-self.value, -self.high, -self.low)


class Amount(Interval):
    """An interval in the label's own unit, which is not shown in percent."""


class Estimate(NamedTuple):
    """A mean loss, or the difference of two. `among` widens an interval to hold for so many at once."""

    value: float = math.nan
    error: float = math.nan  # its standard error
    freedom: float = math.nan  # the degrees of freedom of that

    @staticmethod
    def across(values: Sequence[float]) -> "Estimate":
        """The mean of one value per stream, if the streams are independent."""
        error = float(np.std(values, ddof=1) / math.sqrt(len(values)))
        return Estimate(fmean(values), error, len(values) - 1)

    def interval(self, among: int = 1) -> Amount:
        """Student's interval."""
        half = _student(self.freedom, among) * self.error
        return Amount(self.value, self.value - half, self.value + half)

    def rate_interval(self, steps: int) -> Interval:
        """For an error rate: Wilson's interval for as many independent rows as would give this error.

        A rate of 0 or 1 shows no variance, and then each step counts as one.

        >>> [round(limit, 4) for limit in Estimate(0, 0, math.inf).rate_interval(100)]
        [0, 0.0, 0.037]
        """
        rate, error, freedom = self
        if math.isnan(error):
            return Interval(rate)
        size = rate * (1 - rate) / error**2 if 0 < rate < 1 and error > 1e-9 else steps
        pull = _student(freedom) ** 2 / size
        centre = rate + pull / 2
        half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        return Interval(rate, max(0.0, (centre - half) / (1 + pull)), min(1.0, (centre + half) / (1 + pull)))

    def rate_difference_interval(self, rows: int, among: int = 1) -> Interval:
        """One more disputed row each way is assumed, so that a handful of lucky rows is no evidence."""
        if math.isnan(self.error):
            return Interval(self.value)
        value, low, high = self._replace(error=math.sqrt(self.error**2 + 2 / rows**2)).interval(among)
        return Interval(value, max(-1.0, low), min(1.0, high))


class Losses:
    """The losses of some results on the same rows, and how their means vary together.

    The covariance is the one that the circular block bootstrap tends to with many draws, which needs none.

    Args:
        sums: For each result, its losses summed over each step's rows, or over runs of steps.
        rows: The rows behind each of those sums.
        baselines: Results. The block length suits these, the mean result, and the gaps between the two.
        times: When each step starts, if that is known.
        fewest: With fewer steps than this that have rows, there is no standard error.
    """

    def __init__(
        self,
        sums: Mapping[str, Floats],
        rows: Floats,
        baselines: Sequence[str] = (),
        times: NDArray[Any] | None = None,
        fewest: int = FEWEST_STEPS,
    ) -> None:
        self._places = {name: place for place, name in enumerate(sums)}
        self._sums = np.column_stack(list(sums.values()))
        self._rows = rows
        self.times = times
        self.covariance = np.full((len(sums), len(sums)), np.nan)
        self.freedom = math.nan
        if np.count_nonzero(rows) >= fewest:
            self._bootstrap(merged(self._sums[rows > 0]), merged(rows[rows > 0]), baselines)

    def total(self, result: str) -> float:
        return float(self._sums[:, self._places[result]].sum())

    def estimate(self, result: str, against: str | None = None) -> Estimate:
        """A result's mean loss, less that of another if one is named."""
        return self._estimate(self._weights(result, against))

    def estimate_sum(self, weighted: Sequence[tuple[str, float]]) -> Estimate:
        """The sum of some results' mean losses, each times its weight."""
        return self._estimate(
            np.sum([weight * self._weights(name, None) for name, weight in weighted], axis=0)
        )

    def _estimate(self, weights: Floats) -> Estimate:
        value = (self._sums @ weights).sum() / self._rows.sum()
        return Estimate(value, math.sqrt(abs(weights @ self.covariance @ weights)), self.freedom)

    def deviations(self, result: str, against: str | None = None) -> Floats:
        """What each step adds to that estimate, beyond the share of its rows."""
        shares: Floats = self._sums @ self._weights(result, against) / self._rows.sum()
        return np.asarray(shares - shares.sum() * self._rows / self._rows.sum())

    def _weights(self, result: str, against: str | None) -> Floats:
        weights = np.zeros(len(self._places))
        weights[self._places[result]] += 1
        if against is not None:
            weights[self._places[against]] -= 1
        return weights

    def _bootstrap(self, sums: Floats, rows: Floats, baselines: Sequence[str]) -> None:
        excess = sums - rows[:, None] * (sums.sum(axis=0) / rows.sum())
        excess[np.abs(excess) < 1e-12 * np.abs(sums).max()] = 0
        mean = excess.mean(axis=1, keepdims=True)
        others = excess[:, [self._places[name] for name in baselines]]
        self.block = block = block_length(np.hstack([mean, others, others - mean]))
        totals = np.vstack([excess, excess[:block]]).cumsum(axis=0)
        blocks = (totals[block:] - totals[:-block]) / rows.sum()
        # Blocks vary around the stream's own mean, which hides one block's worth of the variance.
        self.covariance = blocks.T @ blocks / block / (1 - block / len(rows))
        self.freedom = 1.5 * (len(rows) / block - 1)


def estimate_of(sums: Floats, rows: Floats, fewest: int = FEWEST_STEPS) -> Estimate:
    """The mean of one series of losses or of paired differences, with blocks that suit it alone."""
    return Losses({"": sums}, rows, fewest=fewest).estimate("")


class Term(NamedTuple):
    """One stream's part in a mean over streams: a result's measure, or its difference from another's."""

    value: float
    losses: Losses
    result: str
    against: str | None


def mean_over_streams(terms: Sequence[Term]) -> Estimate:
    if not terms:
        return Estimate()
    values = [term.value for term in terms]
    dated = all(term.losses.times is not None for term in terms)
    if len(terms) >= MANY_STREAMS:
        across = Estimate.across(values)
        along = _along_the_calendar(terms) if dated else across
        return along._replace(value=across.value) if along.error > across.error else across
    estimates = [term.losses.estimate(term.result, term.against) for term in terms]
    errors = np.array([estimate.error for estimate in estimates])
    freedoms = np.array([estimate.freedom for estimate in estimates])
    if dated or not errors.sum() > 0:
        # Streams on one calendar may share their bad days. This bound holds however much they do.
        return Estimate(fmean(values), errors.mean(), freedoms.min())
    variance = errors @ errors
    freedom = variance**2 / (errors**4 / freedoms).sum()  # Satterthwaite's
    return Estimate(fmean(values), math.sqrt(variance) / len(terms), freedom)


def _along_the_calendar(terms: Sequence[Term]) -> Estimate:
    """All streams as one, so that the bad days that they share count once, and the others average out."""
    times = np.concatenate([term.losses.times for term in terms if term.losses.times is not None])
    deviations = np.concatenate([term.losses.deviations(term.result, term.against) for term in terms])
    sums = merged(np.bincount(np.unique(times, return_inverse=True)[1], deviations).astype(float))
    return estimate_of(sums * len(sums) / len(terms), np.ones(len(sums)))


def block_length(series: Floats) -> int:
    """Steps per block, for the most persistent of several series, whose means are 0.

    This is the rule of Politis and White (2004) for the circular bootstrap, as Patton corrected it (2009).
    """
    steps = len(series)
    run = max(5, int(math.log10(len(series))))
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


def _student(freedom: float, among: int = 1) -> float:
    """The standard errors in half a 95% interval, which holds at once for `among` of them (Bonferroni)."""
    from scipy.special import stdtrit  # here, so that a run does not load it for its overview

    return float(stdtrit(freedom, 1 - 0.025 / among))
