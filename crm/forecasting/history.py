"""The rows that the forecaster holds, and the examples that it draws from them."""

from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, Singles, counters, with_room
from crm.forecasting.summaries import Labels


class Held(NamedTuple):
    """Rows in the order in which they were predicted."""

    numbers: Ints  # by which their labels find them
    series: Ints
    times: Ints  # in microseconds, on the local clock
    leads: Ints  # at which each was predicted, or 0
    y: Floats  # NaN until it is revealed
    x: Singles

    @staticmethod
    def empty(columns: int) -> "Held":
        return Held(
            counters(0),
            counters(0),
            counters(0),
            counters(0),
            np.zeros(0),
            np.zeros((0, columns), np.float32),
        )

    def some(self, rows: Any) -> "Held":
        return Held._make(array[rows] for array in self)


class History(NamedTuple):
    buffers: Held
    size: Ints

    @staticmethod
    def of(rows: Held) -> "History":
        return History(rows, np.array([len(rows.y)]))

    @property
    def rows(self) -> Held:
        return self.buffers.some(slice(self.size[0]))

    def added(self, rows: Held) -> "History":
        start, stop = self.size[0], self.size[0] + len(rows.y)
        buffers = Held._make(with_room(array, stop) for array in self.buffers)
        for name in Held._fields:
            getattr(buffers, name)[start:stop] = getattr(rows, name)
        return History(buffers, np.array([stop]))

    def positions(self, numbers: Ints) -> Ints:
        """Where the rows with these numbers are, or -1."""
        own = self.buffers.numbers[: self.size[0]]
        found = own.searchsorted(numbers)
        return np.where(found < own.searchsorted(numbers, "right"), found, -1)

    def note_leads(self, numbers: Ints, leads: Ints) -> None:
        positions = self.positions(numbers)
        self.buffers.leads[positions[positions >= 0]] = leads[positions >= 0]

    def without_open_rows_but(self, numbers: Ints) -> "History":
        rows = self.rows
        kept = ~np.isnan(rows.y)
        kept[~kept] = np.isin(rows.numbers[~kept], numbers)
        return self if kept.all() else History.of(rows.some(kept))

    def trimmed(self) -> "History":
        return History.of(self.rows)


class Examples(NamedTuple):
    """Each is a label, and an earlier one of its series: the *origin*, from which it is to be forecast."""

    origins: Ints  # positions among the labels
    targets: Ints


class Panel(NamedTuple):
    """Labels in the order of their series and slots, with at most one to a slot."""

    labels: Labels
    keys: Ints  # which rise with the series and the slot
    by_age: Ints  # the positions of those that were not closed, the oldest first

    @staticmethod
    def of(labels: Labels) -> "Panel":
        span = 2 * int(np.ptp(labels.slots)) + 2
        keys, firsts = np.unique(labels.series * span + labels.slots - labels.slots.min(), return_index=True)
        labels = Labels._make(array[firsts] for array in labels)
        by_age = np.argsort(labels.slots, kind="stable")
        return Panel(labels, keys, by_age[~np.isnan(labels.y[by_age])])

    def examples(self, count: int, longest: int, random: np.random.Generator) -> Examples:
        """About so many, with leads up to the `longest`. More are recent, and more have short leads."""
        targets = self.by_age[::-1][(random.random(count) ** 1.5 * len(self.by_age)).astype(np.int64)]
        leads = 1 + (random.random(count) ** 1.2 * longest).astype(np.int64)
        origins = self.keys.searchsorted(self.keys[targets] - leads, "right") - 1
        slots, series = self.labels.slots, self.labels.series
        found = (origins >= 0) & (series[origins] == series[targets])
        found &= slots[targets] - slots[origins] <= 2 * longest
        pairs = np.sort(origins[found] * len(self.keys) + targets[found])
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]  # several times as fast as `np.unique`
        return Examples(*np.divmod(pairs, len(self.keys)))

    def paths(self, origins: Ints, longest: int) -> tuple[Examples, Ints]:
        """An example for each label within so many slots after each of the sorted `origins`, and its path."""
        stops = self.keys.searchsorted(self.keys[origins] + longest, "right")
        stops = np.minimum(stops, self.labels.series.searchsorted(self.labels.series[origins], "right"))
        sizes = stops - origins - 1
        paths = np.repeat(np.arange(len(origins)), sizes)
        steps = np.arange(len(paths)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return Examples(origins[paths], origins[paths] + 1 + steps), paths
