"""`window`: the thesis's feature-based distance for video frames (section 4.2)."""

from collections.abc import Callable

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.stream import Block, Shape
from crm.distances.base import Distance, Estimate, Histories
from crm.distances.euclidean import CACHE_CELLS, direct, factors, roots


class Window(Distance):
    """The mean Euclidean distance, position by position, between the `history` steps before each step.

    A step stands for the mean of its rows, and the time before the stream for zero vectors.
    """

    default_history = 5

    def __init__(self, shape: Shape, history: int) -> None:
        self._recent = np.zeros((history, shape.features))

    def histories(self, block: Block) -> Histories:
        length = len(self._recent)
        means = np.add.reduceat(block.x, block.edges[:-1]) / np.diff(block.edges)[:, None]
        means = np.concatenate([self._recent, means])
        self._recent = means[-length:].copy()
        return np.lib.stride_tricks.sliding_window_view(means[:-1], length, axis=0).swapaxes(1, 2)

    def between(self, a: Histories, b: Histories) -> Floats:
        (steps_a, first_a), (steps_b, first_b) = _steps(a), _steps(b)
        return self._means(lambda rows: direct(steps_a[rows], steps_b), first_a, first_b)

    def estimate(self, a: Histories, b: Histories) -> Estimate:
        (steps_a, first_a), (steps_b, first_b) = _steps(a), _steps(b)
        left, right, slack = factors(steps_a, steps_b)
        return Estimate(self._means(lambda rows: roots(left[rows] @ right.T), first_a, first_b), slack)

    def _means(self, distances: Callable[[slice], Floats], first_a: Ints, first_b: Ints) -> Floats:
        """Windows' distances from those of their steps, each of which serves all windows that hold both."""
        length = len(self._recent)
        total = np.zeros((len(first_a), len(first_b)))
        rows = max(8 * length, CACHE_CELLS // (length + int(first_b.max(initial=0))))
        for start in range(0, len(first_a), rows):
            first = first_a[start : start + rows]
            steps = distances(slice(first[0], first[-1] + length))
            for position in range(length):
                total[start : start + rows] += steps.take(first_b + position, axis=1)[
                    first - first[0] + position
                ]
        total /= length
        return total


def _steps(windows: Histories) -> tuple[Floats, Ints]:
    """The windows' steps, with those that neighbours share given once, and where each window starts."""
    new = np.ones(windows.shape[:2], bool)
    new[1:, :-1] = (windows[1:, :-1] != windows[:-1, 1:]).any(axis=(1, 2))[:, None]
    return windows[new], new.sum(axis=1).cumsum() - windows.shape[1]
