"""A series that has no label yet is forecast as some others would be in its place: its *peers*."""

from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters
from crm.engine.targets import FORECAST, HIGH, LOW
from crm.forecasting.inputs import FEWEST_LABELS
from crm.forecasting.summaries import Labels
from crm.forecasting.widths import COVERED

MOST_CANDIDATES = 300
NEAREST_SHARE, FEWEST_PEERS, MOST_PEERS = 1 / 3, 10, 24  # of the candidates
RECENT = 0.1  # the last share of the table's time, in which a candidate must have had a label
STRETCH = 2.0  # over the number of peers, the share by which a new series can lie outside their range
GOLDEN = (5**0.5 - 1) / 2


class Peers(NamedTuple):
    """The candidates, in an order in which the first few already range from small to large."""

    series: Ints
    columns: Ints  # those that never change within a series, and tell some apart
    values: Floats  # (candidates, those columns)

    @staticmethod
    def none() -> "Peers":
        return Peers(counters(0), counters(0), np.zeros((0, 0)))

    @staticmethod
    def of(labels: Labels) -> "Peers":
        """Among `labels` in the order of their series and slots."""
        is_open = ~np.isnan(labels.y)
        series, slots, y, x = Labels._make(array[is_open] for array in labels)
        firsts = np.flatnonzero(np.diff(series, prepend=-1))
        sizes = np.diff(firsts, append=len(series))
        own = np.flatnonzero(sizes >= FEWEST_LABELS)
        if not len(own):
            return Peers.none()
        ends = slots[firsts + sizes - 1]
        own = own[ends[own] >= ends[own].max() - RECENT * np.ptp(slots)]
        levels = np.add.reduceat(y, firsts) / sizes
        own = _spread_out(own[np.argsort(levels[own], kind="stable")])[:MOST_CANDIDATES]
        lowest, highest = np.fmin.reduceat(x, firsts), np.fmax.reduceat(x, firsts)
        is_fixed = ~(highest > lowest).any(axis=0)
        differs = np.fmax.reduce(lowest[own]) > np.fmin.reduce(lowest[own])
        columns = np.flatnonzero(is_fixed & differs)
        return Peers(series[firsts[own]], columns, lowest[own][:, columns])

    @property
    def each(self) -> int:
        """How many a new series gets."""
        wanted = np.clip(int(NEAREST_SHARE * len(self.series)), FEWEST_PEERS, MOST_PEERS)
        return min(int(wanted), len(self.series))

    def nearest(self, x: Floats) -> Ints:
        """For each row, the series whose fixed columns are most like its own, by their ranks."""
        distances = np.zeros((len(x), len(self.series)))
        for own, theirs in zip(x[:, self.columns].T, self.values.T, strict=True):
            known, ordered = ~np.isnan(own), np.sort(theirs)
            distances[known] += abs(_ranks(own[known], ordered)[:, None] - _ranks(theirs, ordered))
        return np.asarray(self.series[np.argsort(distances, axis=1, kind="stable")[:, : self.each]])


def pooled(answers: Floats, squared: bool) -> Floats:
    """One forecast and interval for each row, from its peers' `answers` of the shape (rows, peers, 3).

    The interval spans nearly all of theirs. With few peers it is wider, since those show little of the range.

    >>> pooled(np.array([[[100.0, 90.0, 110.0]]]), squared=False).tolist()
    [[100.0, -30.0, 230.0]]
    """
    peers, forecasts = answers.shape[1], answers[..., FORECAST]
    centre = forecasts.mean(axis=1) if squared else np.median(forecasts, axis=1)
    below = centre - np.quantile(answers[..., LOW], (1 - COVERED) / 2, axis=1)
    above = np.quantile(answers[..., HIGH], (1 + COVERED) / 2, axis=1) - centre
    sides = np.maximum([below, above], 0) * (1 + STRETCH / peers) + abs(centre) / peers**2
    return np.column_stack([centre, centre - sides[0], centre + sides[1]])


def _spread_out(ordered: Ints) -> Ints:
    """The same values, in an order in which any first few lie about evenly over the given one."""
    points = (0.5 + GOLDEN * np.arange(len(ordered))) % 1
    return ordered[points.argsort().argsort()]


def _ranks(values: Floats, ordered: Floats) -> Floats:
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2
