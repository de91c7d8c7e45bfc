"""`label-share`, the thesis's Δ₂ (section 4.1), and `label-mean`, its counterpart for numbers."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters
from crm.distances.base import Distance, Estimate
from crm.distances.euclidean import squared_distance
from crm.engine.blocks import Block
from crm.engine.buffers import Ragged
from crm.engine.kernels import part
from crm.engine.stages import stepping
from crm.engine.targets import Classes, Numbers
from crm.features.scaling import MOMENTS, observe_robustly, standardised

SUM, ROWS = range(2)  # of a batch of numbers


@part
def rounded(value: float) -> float:
    """To 12 decimals, as NumPy does it, so that equal gaps tie."""
    return float(np.rint(value * 1e12) / 1e12)


@stepping
class RecentShares(NamedTuple):
    history: Floats
    counts: Ints  # a ring of batches' class counts, followed by their sum
    batches: Ints

    def length(self) -> int:
        return len(self.history)

    def begin(self, block: Block, step: int) -> None:
        if len(block.revealed(step)):
            total, oldest = self.counts[-1], self.counts[self.batches[0] % (len(self.counts) - 1)]
            for row in block.revealed(step):
                total[int(block.batch_y[row])] += 1
            rows = 0
            for label in range(len(total)):
                total[label] -= oldest[label]
                oldest[label] = 0
                rows += total[label]
            for row in block.revealed(step):
                oldest[int(block.batch_y[row])] += 1
            for label in range(len(total)):
                self.history[label] = total[label] / rows
            self.batches[0] += 1

    def see(self, block: Block, step: int) -> None:
        pass

    def between(self, a: Floats, b: Floats) -> float:
        return rounded(squared_distance(a, b))


@stepping
class RecentMean(NamedTuple):
    history: Floats
    sums: Floats  # a ring of batches' sums and sizes
    batches: Ints
    moments: Floats  # of all labels so far

    def length(self) -> int:
        return 1

    def begin(self, block: Block, step: int) -> None:
        if len(block.revealed(step)):
            oldest = self.sums[self.batches[0] % len(self.sums)]
            oldest[SUM] = 0
            oldest[ROWS] = len(block.revealed(step))
            for row in block.revealed(step):
                oldest[SUM] += block.batch_y[row]
                observe_robustly(self.moments, block.batch_y[row])
            total = rows = 0.0
            for batch in range(len(self.sums)):
                total += self.sums[batch, SUM]
                rows += self.sums[batch, ROWS]
            self.history[0] = standardised(self.moments, total / rows) / 2
            self.batches[0] += 1

    def see(self, block: Block, step: int) -> None:
        pass

    def between(self, a: Floats, b: Floats) -> float:
        return rounded(squared_distance(a, b))


class LabelShare(Distance):
    """The squared Euclidean distance between class shares in the last `history` non-empty batches."""

    default_history = 5
    targets: ClassVar[tuple[type, ...]] = (Classes,)

    def past(self) -> Any:
        classes = self.shape.target.scores
        return RecentShares(np.zeros(classes), np.zeros((self.history + 1, classes), np.int64), counters())

    def estimate(self, a: Ragged, b: Ragged) -> Estimate:
        left, right = a.matrix(), b.matrix()
        squares = np.square(left[:, :1] - right[:, 0])
        for at in range(1, left.shape[1]):
            squares += np.square(left[:, at, None] - right[:, at])
        return Estimate(squares.round(12, out=squares), 0.0)


class LabelMean(LabelShare):
    """The squared gap between the mean labels of the last `history` non-empty batches.

    A mean is measured in two deviations of the labels so far, which gives thresholds about the scale that
    they have for `label-share`.
    """

    targets = (Numbers,)

    def past(self) -> Any:
        return RecentMean(np.zeros(1), np.zeros((self.history, 2)), counters(), np.zeros(MOMENTS))
