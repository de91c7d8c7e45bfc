"""A linear expert on named features: ridge regression that forgets, or for classes its logistic twin.

Each label adds one term of iteratively reweighted least squares, at the weights of that moment.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.engine.blocks import Block
from crm.engine.kernels import part
from crm.engine.remembering import remembering
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.features.scaling import (
    COUNT,
    MEAN,
    MOMENTS,
    SQUARES,
    WARM_UP,
    deviation,
    observe_robustly,
    standardised,
)
from crm.methods.auto.link import Link

LONGEST_WAIT = 32  # labels between two solutions
LABELS, SOLVED, WEIGHT, ERROR = range(4)


@stepping
class Regression(NamedTuple):
    weights: Floats  # (outputs, inputs + 1)
    means: Floats  # of the inputs, followed by the outputs
    scatter: Floats  # of those about their means; the lower triangle
    moments: Floats  # of each input
    counts: Floats
    inputs: Scratch[Ints]  # their places among the features
    gaps: Scratch[Floats]
    factor: Scratch[Floats]  # Cholesky's
    used: Scratch[Ints]  # the inputs that vary
    margins: Scratch[Floats]
    link: Link
    memory: float  # labels, over which a term fades by a factor of e
    penalty: float

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        size, counts, gaps = len(self.inputs), self.counts, self.gaps
        for at in range(size):
            if not math.isnan(notes[at]):
                observe_robustly(self.moments[at], notes[at])
            if self.moments[at, COUNT] < WARM_UP or not self.scatter[at, at]:
                self.means[at] = self.moments[at, MEAN]
        _evaluate(self, notes)
        for at, margin in enumerate(self.margins):
            gaps[size + at] = margin
        curvature = max(self.link.residuals(notes[size:], block.batch_y[row], self.margins), 0.02)
        if math.isnan(self.margins[0]):
            return
        counts[LABELS] += 1
        weight, kept = curvature, 1 - 1 / self.memory
        if self.link.units.numbers:  # Huber's weight, which for the absolute error starts at the usual error
            error = abs(self.margins[0])
            counts[ERROR] += max(1 / counts[LABELS], 0.01) * (error - counts[ERROR])
            weight = min(1.0, (8 if self.link.squared else 0.7) * counts[ERROR] / error) if error else 1.0
        for at in range(len(gaps)):
            gaps[at] += (0.0 if at < size else self.margins[at - size] / curvature) - self.means[at]
        share = weight / (kept * counts[WEIGHT] + weight)
        counts[WEIGHT] = kept * counts[WEIGHT] + weight
        for i in range(len(gaps)):
            self.means[i] += share * gaps[i]
            own, factor = self.scatter[i], weight * (1 - share) * gaps[i]
            for j in range(i + 1 if factor or own[i] else 0):
                own[j] = kept * own[j] + factor * gaps[j]

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        counts = self.counts
        if counts[LABELS] - counts[SOLVED] >= min(1 + counts[LABELS] // 16, LONGEST_WAIT):
            counts[SOLVED] = counts[LABELS]
            _solve(self)
        for at, feature in enumerate(self.inputs):
            notes[at] = work.features[row, feature]
        self.link.note(work, row, 0, notes[len(self.inputs) :])
        _evaluate(self, notes)
        self.link.write(work, row, 0, self.margins)


@part
def _evaluate(self: Regression, notes: Floats) -> None:
    """Fill in `margins`, and `gaps` with the inputs: the mean for a missing one, a limit for a wild one."""
    x = self.gaps
    for at in range(len(self.inputs)):
        moments = self.moments[at]
        x[at] = moments[MEAN]
        if moments[COUNT] >= WARM_UP and moments[SQUARES] and not math.isnan(notes[at]):
            x[at] += deviation(moments) * standardised(moments, notes[at])
    for output in range(len(self.margins)):
        weights = self.weights[output]
        total = weights[-1]
        for at in range(len(self.inputs)):
            total += weights[at] * x[at]
        self.margins[output] = total


@part
def _solve(self: Regression) -> None:
    """Each input is penalised in its own variance. The outputs' rows of `factor` substitute forwards."""
    inputs, used, factor, size = len(self.inputs), self.used, self.factor, 0
    for at in range(len(self.means)):
        used[size] = at
        size += at >= inputs or self.scatter[at, at] > 0
    varying = size - len(self.margins)
    for i in range(size):
        own = factor[i]
        for j in range(min(i + 1, varying)):
            total, other = self.scatter[used[i], used[j]], factor[j]
            for k in range(j):
                total -= own[k] * other[k]
            if i == j:
                penalty = self.penalty * deviation(self.moments[used[i]]) ** 2
                own[j] = math.sqrt(max(total, 0.0) + penalty)
            else:
                own[j] = total / other[j]
    self.weights[:] = 0
    for output in range(len(self.margins)):
        weights, own = self.weights[output], factor[varying + output]
        weights[-1] = self.means[inputs + output]
        for i in range(varying - 1, -1, -1):
            weights[used[i]] = weight = own[i] / factor[i, i]
            weights[-1] -= weight * self.means[used[i]]
            for k in range(i):
                own[k] -= weight * factor[i, k]


def regression(link: Link, features: Sequence[int], memory: float, penalty: float) -> Stage:
    inputs, outputs = np.array(features, np.int64), link.units.size
    size = len(inputs) + outputs
    state = Regression(
        weights=np.zeros((outputs, len(inputs) + 1)),
        means=np.zeros(size),
        scatter=np.zeros((size, size)),
        moments=np.zeros((len(inputs), MOMENTS)),
        counts=np.zeros(4),
        inputs=inputs,
        gaps=np.zeros(size),
        factor=np.zeros((size, size)),
        used=np.zeros(size, np.int64),
        margins=np.zeros(outputs),
        link=link,
        memory=float(memory),
        penalty=float(penalty),
    )
    return remembering(state, len(inputs) + link.noted())
