"""Distances for simulated processes, which reveal one label per step. Two of them read the true law."""

import math
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters
from crm.distances.base import Distance, Estimate
from crm.distances.label_share import rounded
from crm.engine.blocks import Block, Shape
from crm.engine.buffers import Ragged, copy_into
from crm.engine.kernels import compiled, part
from crm.engine.stages import stepping

FALSE_ALARM = 1e-3  # the chance that one test of `DetectedChanges` finds a change where there is none


@stepping
class _Coordinates(NamedTuple):
    history: Floats
    source: Any  # whose `locate` moves the history to a new step
    cap: float

    def length(self) -> int:
        return len(self.history)

    def begin(self, block: Block, step: int) -> None:
        self.source.locate(block, step, self.history)

    def see(self, block: Block, step: int) -> None:
        pass

    def between(self, a: Floats, b: Floats) -> float:
        largest = 0.0
        for at in range(len(a)):
            largest = max(largest, abs(a[at] - b[at]))
        return min(rounded(largest), self.cap)


class _Largest(Distance):
    """The largest difference between coordinates, up to `cap`. It is a metric, rounded so that gaps tie."""

    cap = math.inf

    def estimate(self, a: Ragged, b: Ragged) -> Estimate:
        left, right = a.matrix(), b.matrix()
        largest = np.zeros((len(left), len(right)))
        for at in range(left.shape[1]):
            np.maximum(largest, abs(left[:, at, None] - right[:, at]), out=largest)
        return Estimate(np.minimum(largest.round(12), self.cap), 0.0)


@compiled
class _Given(NamedTuple):
    values: Floats

    def locate(self, block: Block, step: int, history: Floats) -> None:
        copy_into(history, self.values[block.first_step + step])


class Known(_Largest):
    """Between values that are given for each step.

    On the conditional laws it is the pairwise discrepancy (3.16) of the constant hypotheses,
    max_s |D_i(s) − D_j(s)|. On the numbers of the segments it counts the change points between two steps.
    """

    def __init__(self, shape: Shape, values: Floats | Ints) -> None:
        super().__init__(shape)
        self._values = np.array(values, np.float64, order="C")

    def past(self) -> Any:
        return _Coordinates(np.zeros(self._values.shape[1]), _Given(self._values), self.cap)


@compiled
class _Labels(NamedTuple):
    kept: int

    def locate(self, block: Block, step: int, history: Floats) -> None:
        for row in block.revealed(step):
            copy_into(history, history[1:])
            history[self.kept - 1] = block.batch_y[row]


class LastLabels(_Largest):
    """0 if the last `history` labels agree and else 1: the D-bound of a Markov chain (section 3.8)."""

    cap = 1.0

    def past(self) -> Any:
        return _Coordinates(np.full(self.history, -1.0), _Labels(self.history), self.cap)


@compiled
class _Detector(NamedTuple):
    window: Ints  # the class counts of the current window ...
    earlier: Ints  # ... and of the rest of its segment
    width: int

    def locate(self, block: Block, step: int, history: Floats) -> None:
        window, earlier = self.window, self.earlier
        for row in block.revealed(step):
            window[int(block.batch_y[row])] += 1
            if window.sum() == self.width:
                changed = _differ(window, earlier)
                history[0] += changed
                for label in range(len(window)):  # a window that shows a change may hold both laws
                    earlier[label] = 0 if changed else earlier[label] + window[label]
                    window[label] = 0


@part
def _differ(window: Ints, earlier: Ints) -> bool:
    w, n, gap = window.sum(), earlier.sum(), 0.0
    if not n:
        return False
    for label in range(len(window)):
        gap = max(gap, abs(window[label] / w - earlier[label] / n))
    return gap > math.sqrt((1 / w + 1 / n) * math.log(2 * len(window) / FALSE_ALARM) / 2)


class DetectedChanges(_Largest):
    """The number of change points that were detected between two steps (section 3.8.3).

    Each window of w = `history` labels is held against the n before it in its segment. A new segment starts
    if a class's shares differ by more than Hoeffding's √((1/w + 1/n) log(2 × classes / FALSE_ALARM) / 2).
    """

    default_history = 100

    def past(self) -> Any:
        classes = self.shape.target.scores
        return _Coordinates(
            np.zeros(1), _Detector(counters(classes), counters(classes), self.history), self.cap
        )
