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
from crm.engine.maths import fade, squared
from crm.engine.notes import with_notes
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

SOLUTIONS = 16  # while the labels double, until there are ...
LONGEST_WAIT = 32  # ... so many labels between two
LEAST_CURVATURE = 0.02
ERROR_RATE = 0.01  # at which the usual error fades
LABELS, SOLVED, WEIGHT, ERROR, COUNTS = range(5)


@stepping
class Regression(NamedTuple):
    weights: Floats  # (outputs, inputs + 1)
    means: Floats  # of the inputs, followed by the outputs
    scatter: Floats  # of those about their means; the lower triangle
    moments: Floats  # of each input
    counts: Floats
    inputs: Scratch[Ints]  # their places among the features
    gaps: Scratch[Floats]
    factor: Scratch[Floats]  # Cholesky's; the upper triangle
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
        curvature = max(self.link.residuals(notes[size:], block.batch_y[row], self.margins), LEAST_CURVATURE)
        error = abs(self.margins[0])
        if math.isnan(error):
            return
        counts[LABELS] += 1
        counts[ERROR] = fade(counts[ERROR], error, ERROR_RATE, counts[LABELS])
        for at in range(size):
            gaps[at] -= self.means[at]
        for at, residual in enumerate(self.margins):
            gaps[size + at] += residual / curvature - self.means[size + at]
        _add_term(self, self.link.weight_in_fit(curvature, error, counts[ERROR]))

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        counts = self.counts
        if counts[LABELS] - counts[SOLVED] >= min(1 + counts[LABELS] // SOLUTIONS, LONGEST_WAIT):
            counts[SOLVED] = counts[LABELS]
            _solve(self)
        for at, feature in enumerate(self.inputs):
            notes[at] = work.features[row, feature]
        self.link.note(work, row, 0, notes[len(self.inputs) :])
        _evaluate(self, notes)
        self.link.correct(work, row, 0, self.margins)


@part
def _add_term(self: Regression, weight: float) -> None:
    """Fade the means and the scatter, and add the row whose distances from the means are in `gaps`."""
    gaps, kept = self.gaps, 1 - 1 / self.memory
    self.counts[WEIGHT] = kept * self.counts[WEIGHT] + weight
    share = weight / self.counts[WEIGHT]
    for i in range(len(gaps)):
        self.means[i] += share * gaps[i]
        own, factor = self.scatter[i], weight * (1 - share) * gaps[i]
        if factor or own[i]:
            for j in range(i + 1):
                own[j] = kept * own[j] + factor * gaps[j]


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
    inputs, used, factor, size = len(self.inputs), self.used, self.factor, 0
    for at in range(len(self.means)):
        if at >= inputs or self.scatter[at, at] > 0:
            used[size] = at
            size += 1
    varying = size - len(self.margins)
    _factorise(self, varying, size)
    self.weights[:] = 0
    for output in range(len(self.margins)):
        weights, column = self.weights[output], varying + output
        weights[-1] = self.means[inputs + output]
        for i in range(varying - 1, -1, -1):
            weights[used[i]] = weight = factor[i, column] / factor[i, i]
            weights[-1] -= weight * self.means[used[i]]
            for k in range(i):
                factor[k, column] -= weight * factor[k, i]


@part
def _factorise(self: Regression, varying: int, size: int) -> None:
    """Each input is penalised in its own variance. The outputs' columns of `factor` substitute forwards."""
    used, factor = self.used, self.factor
    for i in range(varying):
        own = factor[i, i:size]
        for at in range(len(own)):
            own[at] = self.scatter[used[i + at], used[i]]
        for k in range(i):
            earlier, multiple = factor[k, i:size], factor[k, i]
            for at in range(len(own)):
                own[at] -= multiple * earlier[at]
        penalty = self.penalty * squared(deviation(self.moments[used[i]]))
        root = math.sqrt(max(own[0], 0.0) + penalty)
        for at in range(len(own)):
            own[at] /= root
        own[0] = root


def regression(link: Link, features: Sequence[int], memory: float, penalty: float) -> Stage:
    inputs, outputs = np.array(features, np.int64), link.outputs
    size = len(inputs) + outputs
    state = Regression(
        weights=np.zeros((outputs, len(inputs) + 1)),
        means=np.zeros(size),
        scatter=np.zeros((size, size)),
        moments=np.zeros((len(inputs), MOMENTS)),
        counts=np.zeros(COUNTS),
        inputs=inputs,
        gaps=np.zeros(size),
        factor=np.zeros((size, size)),
        used=np.zeros(size, np.int64),
        margins=np.zeros(outputs),
        link=link,
        memory=float(memory),
        penalty=float(penalty),
    )
    return Stage(with_notes(state, len(inputs) + link.noted()))
