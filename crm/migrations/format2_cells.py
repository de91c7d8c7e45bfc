"""The cells of the rows that an engine held in format 2, which it kept only as its stages' inputs."""

import numpy as np

from crm.core.arrays import Floats, Ints, Times
from crm.engine.state import Arrays

OWN_SLOTS, SLOTS = 24, 32  # of a category, when it is encoded
CALENDAR = 6  # inputs of the trees, after the cells and the group: hour, weekday, month, day, sine and cosine
LEVEL = 16  # the place of a number's recent level among the inputs that come from history
FARTHEST = 30  # units, at which the gap between a number and that level was cut off
YEAR, YEARS_BACK = 365.2425 * 86400, 60  # in seconds


class Cells:
    """`auto`'s trees have the cells in single precision. Its neighbours and all open rows have them encoded.

    Args:
        engine: The arrays of one lane.
        scaled: Whether it standardised its numbers.
    """

    def __init__(self, engine: Arrays, scaled: bool) -> None:
        self.engine, self.scaled = engine, scaled
        self.moments, self.owners = engine["inputs/encoder/moments"], engine["inputs/encoder/owners"]
        self.width = len(self.moments) + len(self.owners)

    def of_open_rows(self, numbers: Ints) -> tuple[Floats, Ints, Times]:
        """The cells, groups and times of the open rows with these `numbers`."""
        encoded = len(self.moments) + SLOTS * len(self.owners)
        x, groups, times = self._decoded(self._notes("inputs", numbers, encoded))
        if "own trees/open/entries" in self.engine:
            own = np.isin(numbers, self.engine["own trees/open/entries"][:, 0])
            size = self.engine["own trees/student/trees/gains"].shape[-1]
            x[own], groups[own], times[own] = self._from_inputs(self._notes("own trees", numbers[own], size))
        return x, groups, times

    def of_labelled_rows(self) -> tuple[Floats, Ints, Times, Floats]:
        """The cells, groups, times and labels of the latest, in the order in which they were learned."""
        window, neighbours = self._window("own trees"), min(self.engine.get("neighbours/seen", [0])[0], 1024)
        if len(window) < neighbours:
            order = (self.engine["neighbours/seen"][0] + np.arange(-neighbours, 0)) % 1024
            return *self._decoded(self.engine["neighbours/x"].T[order]), self.engine["neighbours/y"][order]
        size = self.engine["own trees/student/trees/gains"].shape[-1] if len(window) else 0
        if "neighbours/seen" in self.engine or not len(window):
            return *self._from_inputs(window[:, :size]), window[:, -1]
        # A number is kept as its gap from the recent level, in units that follow the gap.
        others = self._window("trees")
        if not len(others):
            return *self._from_inputs(window[:0, :size]), window[:0, -1]
        window, gap = window[-len(others) :], self.engine["trees/student/trees/gains"].shape[-1]
        level = others[:, LEVEL + min(LEVEL + 1, size)]
        labels, whole = level - others[:, gap] * others[:, gap + 1], abs(others[:, gap]) < FARTHEST
        return *self._from_inputs(window[whole, :size]), labels[whole]

    def _window(self, stage: str) -> Floats:
        if f"{stage}/student/window" not in self.engine:
            return np.zeros((0, 1))
        labels = self.engine[f"{stage}/student/counts"][0]
        return np.roll(self.engine[f"{stage}/student/window"][:labels], -labels, axis=0).astype(float)

    def _notes(self, stage: str, numbers: Ints, size: int) -> Floats:
        entries = self.engine[f"{stage}/open/entries"]
        starts = entries[entries[:, 0].searchsorted(numbers), 1]
        return np.asarray(self.engine[f"{stage}/open/values"][starts[:, None] + np.arange(size)], float)

    def _decoded(self, encoded: Floats) -> tuple[Floats, Ints, Times]:
        """By the scale as it now stands. A category that shared its slot gets a code that shares it."""
        count, mean, squares = self.moments.T[:3]
        x = np.empty((len(encoded), self.width))
        x[:, : len(mean)] = encoded[:, : len(mean)]
        if self.scaled:
            x[:, : len(mean)] = mean + x[:, : len(mean)] * np.sqrt(squares / np.maximum(count, 1))
        for at, owners in enumerate(self.owners):
            slots = encoded[:, len(mean) + at * SLOTS :][:, :SLOTS]
            codes = np.append(owners, np.arange(SLOTS - OWN_SLOTS))[slots.argmax(axis=1)]
            x[:, len(mean) + at] = np.where(slots.any(axis=1), codes, np.nan)
        return x, np.zeros(len(x), np.int64), np.full(len(x), "NaT", "M8[us]")

    def _from_inputs(self, inputs: Floats) -> tuple[Floats, Ints, Times]:
        """The trees of a very wide table lack the last of these."""
        plain = np.full((len(inputs), self.width + 1 + CALENDAR), np.nan)
        plain[:, : inputs.shape[1]] = inputs[:, : plain.shape[1]]
        x = plain[:, : self.width]
        for column, owners in enumerate(self.owners, len(self.moments)):
            for code in owners:  # which single precision has rounded
                x[x[:, column] == np.float32(code), column] = code
        return (
            x,
            np.nan_to_num(plain[:, self.width]).astype(np.int64),
            self._times(plain[:, self.width + 1 :]),
        )

    def _times(self, calendar: Floats) -> Times:
        """The year is the one in which the month, the day and the hour give the nearest angle."""
        times, dated = np.full(len(calendar), "NaT", "M8[us]"), ~np.isnan(calendar[:, 0])
        if not dated.any():
            return times
        hour, weekday, month, day, sine, cosine = calendar[dated].T
        latest = np.datetime64(int(self.engine["seasons/student/calendar/latest"][0]), "s").astype("M8[Y]")
        years = (latest - np.arange(YEARS_BACK))[:, None]
        days = (years.astype("M8[M]") + month.astype(np.int64)).astype("M8[D]") + day.astype(np.int64)
        moments = days.astype("M8[s]") + np.rint(hour * 3600).astype(np.int64)
        angles = 2 * np.pi * moments.astype(np.int64) / YEAR
        misses = np.hypot(np.sin(angles) - sine, np.cos(angles) - cosine)
        misses += (days.astype(np.int64) + 3) % 7 != weekday
        times[dated] = moments[misses.argmin(axis=0), np.arange(len(hour))]
        return times
