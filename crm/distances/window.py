"""`window`: the thesis's feature-based distance for video frames (section 4.2)."""

from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters
from crm.distances.base import Distance, Estimate
from crm.distances.euclidean import CACHE_CELLS, direct, factors, roots
from crm.engine.blocks import Block
from crm.engine.buffers import Ragged, copy_into
from crm.engine.stages import stepping


@stepping
class RecentMeans(NamedTuple):
    history: Floats  # the steps' mean rows, oldest first
    sums: Floats  # of the current step's rows ...
    rows: Ints  # ... and their number

    def length(self) -> int:
        return len(self.history)

    def begin(self, block: Block, step: int) -> None:
        if self.rows[0]:
            width = len(self.sums)
            copy_into(self.history, self.history[width:])
            for j in range(width):
                self.history[len(self.history) - width + j] = self.sums[j] / self.rows[0]
                self.sums[j] = 0
            self.rows[0] = 0

    def see(self, block: Block, step: int) -> None:
        for row in block.predicted(step):
            self.rows[0] += 1
            for j in range(len(self.sums)):
                self.sums[j] += block.x[row, j]

    def between(self, a: Floats, b: Floats) -> float:
        width, total = len(self.sums), 0.0
        for start in range(0, len(a), width):
            total += direct(a[start : start + width], b[start : start + width])
        return total / (len(a) // width)


class Window(Distance):
    """The mean Euclidean distance, position by position, between the `history` steps before each step.

    A step stands for the mean of its rows, and the time before the stream for zero vectors.
    """

    default_history = 5

    def past(self) -> Any:
        width = self.shape.features
        return RecentMeans(np.zeros(self.history * width), np.zeros(width), counters())

    def estimate(self, a: Ragged, b: Ragged) -> Estimate:
        """Windows' distances from those of their steps, each of which serves all windows that hold both."""
        length = self.history
        (steps_a, first_a), (steps_b, first_b) = (
            _steps(side.matrix().reshape(-1, length, self.shape.features)) for side in (a, b)
        )
        left, right, slack = factors(steps_a, steps_b)
        total = np.zeros((len(first_a), len(first_b)))
        rows = max(8 * length, CACHE_CELLS // (length + int(first_b[-1])))
        for start in range(0, len(first_a), rows):
            first, sums = first_a[start : start + rows], total[start : start + rows]
            steps = roots(left[first[0] : first[-1] + length] @ right.T)
            for position in range(length):
                sums += steps.take(first_b + position, axis=1)[first - first[0] + position]
        total /= length
        return Estimate(total, slack)


def _steps(windows: Floats) -> tuple[Floats, Ints]:
    """The windows' steps, with those that neighbours share given once, and where each window starts."""
    new = np.ones(windows.shape[:2], bool)
    new[1:, :-1] = (windows[1:, :-1] != windows[:-1, 1:]).any(axis=(1, 2))[:, None]
    return windows[new], new.sum(axis=1).cumsum() - windows.shape[1]
