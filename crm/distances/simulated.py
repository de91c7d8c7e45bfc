"""Distances for simulated processes, which reveal one label per step. Two of them read the true law."""

import math

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.stream import Block, Shape
from crm.distances.base import Distance, Histories

FALSE_ALARM = 1e-3  # the chance that one test of `DetectedChanges` finds a change where there is none


class _Largest(Distance):
    """The largest difference between coordinates. It is a metric, rounded so that equal gaps tie."""

    def between(self, a: Histories, b: Histories) -> Floats:
        largest = np.zeros((len(a), len(b)))
        for column in range(a.shape[1]):
            np.maximum(largest, abs(a[:, column, None] - b[:, column]), out=largest)
        return largest.round(12, out=largest)


class Known(_Largest):
    """Between values that are given for each step.

    On the conditional laws it is the pairwise discrepancy (3.16) of the constant hypotheses,
    max_s |D_i(s) − D_j(s)|. On the numbers of the segments it counts the change points between two steps.
    """

    def __init__(self, values: Floats | Ints) -> None:
        self._values = values

    def histories(self, block: Block) -> Histories:
        return self._values[block.first_step :][: block.steps]


class LastLabels(_Largest):
    """0 if the last `history` labels agree and else 1: the D-bound of a Markov chain (section 3.8)."""

    def __init__(self, history: int) -> None:
        self._recent = np.full(history, -1)

    def histories(self, block: Block) -> Histories:
        length, labels = len(self._recent), np.append(self._recent, block.batch_y)
        self._recent = labels[-length:].copy()
        return np.lib.stride_tricks.sliding_window_view(labels, length)[block.batch_edges[1:]]

    def between(self, a: Histories, b: Histories) -> Floats:
        return np.minimum(super().between(a, b), 1)


class DetectedChanges(_Largest):
    """The number of change points that were detected between two steps (section 3.8.3).

    Each window of w = `history` labels is held against the n before it in its segment. A new segment starts
    if a class's shares differ by more than Hoeffding's √((1/w + 1/n) log(2 × classes / FALSE_ALARM) / 2).
    """

    default_history = 100

    def __init__(self, shape: Shape, history: int) -> None:
        self._length, self._segment = history, 0
        self._earlier = np.zeros(shape.classes, np.int64)
        self._window: list[int] = []

    def histories(self, block: Block) -> Histories:
        segments = [self._segment]
        for label in block.batch_y.tolist():
            self._window.append(label)
            if len(self._window) == self._length:
                self._test()
            segments.append(self._segment)
        return np.array(segments)[block.batch_edges[1:], None]

    def _test(self) -> None:
        counts, n = np.bincount(self._window, minlength=len(self._earlier)), int(self._earlier.sum())
        changed = n > 0 and abs(counts / self._length - self._earlier / n).max() > math.sqrt(
            (1 / self._length + 1 / n) * math.log(2 * len(counts) / FALSE_ALARM) / 2
        )
        self._segment += int(changed)
        self._earlier = counts * 0 if changed else self._earlier + counts  # that window may hold both laws
        self._window = []
