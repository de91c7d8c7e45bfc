"""Which seasons a table's series have, and how far ahead they are usually forecast."""

from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.features.calendar import DAY, HOUR, MONTH, WEEK, YEAR

LONGEST_SEASON = 1440  # slots in a short season
MOST_PHASES = 4_000_000  # of the long season, over all series
# The usual horizon in steps, for each spacing from this many seconds on.
USUAL_HORIZONS = {0: 48, DAY: 28, WEEK: 13, MONTH: 12, 3 * MONTH: 8, YEAR: 6}

SAMPLE, LONGEST_LAG = 4000, 400  # labels and slots, in the search for a season that the calendar lacks
FEWEST_CYCLES = 4
DIP, CLEARLY = 0.65, 0.8


class Periods(NamedTuple):
    """The slots in each season. 1 stands for none."""

    short: int
    long: int


def usual_horizon(seconds: float) -> int:
    """For slots of so many `seconds`."""
    return USUAL_HORIZONS[max(spacing for spacing in USUAL_HORIZONS if spacing <= 1.01 * seconds)]


def calendar_periods(seconds: float) -> Periods:
    """For slots of so many `seconds`.

    >>> [tuple(calendar_periods(seconds)) for seconds in (HOUR, DAY, WEEK, 3 * MONTH, YEAR)]
    [(24, 168), (7, 364), (52, 1), (4, 1), (1, 1)]
    """
    if seconds > DAY:
        return Periods(max(round(YEAR / seconds), 1), 1)
    if seconds == DAY:
        return Periods(7, 364)
    for short, long in ((DAY, WEEK), (HOUR, 0)):
        if short % seconds == 0 and short / seconds <= LONGEST_SEASON:
            return Periods(round(short / seconds), max(round(long / seconds), 1))
    return Periods(1, 1)


def periods_of(seconds: float, series: Ints, slots: Ints, y: Floats) -> Periods:
    """The calendar's, unless the labels clearly repeat with another, as where times are whole numbers.

    The labels are sorted by series and slot.
    """
    short, long = calendar_periods(seconds)
    distances = _distances(series, slots, y)
    found = _first_dip(distances)
    is_another = found and (short == 1 or found % short)
    if is_another and (short >= len(distances) or distances[found] < CLEARLY * distances[short]):
        short, long = calendar_periods(HOUR) if found == 24 else (found, 1)
    is_seen = np.ptp(slots) > long + short
    return Periods(short, long if is_seen and long * (series[-1] + 1) <= MOST_PHASES else 1)


def _distances(series: Ints, slots: Ints, y: Floats) -> Floats:
    """For each lag from 0, how far labels that lie so far apart differ, once a straight line is taken out."""
    sizes = np.bincount(series)
    longest = np.argsort(-sizes, kind="stable")
    longest = longest[: 1 + np.searchsorted(np.cumsum(sizes[longest]), SAMPLE)][:20]
    length = min(sizes.max(), SAMPLE)
    recent = np.full((len(longest), length), np.nan)
    for values, own in zip(recent, longest, strict=True):
        rows = slice(*series.searchsorted([own, own + 1]))
        ages, labels = slots[rows][-1:] - slots[rows], y[rows]
        ages, labels = ages[ages < length], labels[ages < length]
        if len(ages) > 2 and np.ptp(labels):
            rest = labels - np.polynomial.Polynomial.fit(ages, labels, 1)(ages)
            values[ages] = rest / max(abs(rest).mean(), 1e-6 * np.ptp(labels))
    distances = np.zeros(min(length // FEWEST_CYCLES, LONGEST_LAG) + 2)
    for lag in range(1, len(distances)):
        gaps = abs(recent[:, lag:] - recent[:, :-lag])
        gaps = gaps[~np.isnan(gaps)]
        distances[lag] = gaps.mean() if len(gaps) > max(2 * lag, 20) else np.nan
    return distances


def _first_dip(distances: Floats) -> int:
    """The shortest lag at which labels are nearly as alike as at any, after lags at which they differ."""
    peaks = np.fmax.accumulate(distances)
    lags = np.arange(2, len(distances) - 1)
    lags = lags[(distances[lags] <= distances[lags - 1]) & (distances[lags] <= distances[lags + 1])]
    lags = lags[distances[lags] < DIP * peaks[lags]]
    if not len(lags):
        return 0
    best = lags[distances[lags].argmin()]
    return int(lags[distances[lags] <= distances[best] + (peaks[best] - distances[best]) / 3][0])
