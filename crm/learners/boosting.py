"""Gradient boosting of regression trees (Friedman, 2001)."""

import math
from collections.abc import Sequence

import numpy as np

from crm.core.arrays import Floats, Ints, Singles
from crm.engine.kernels import kernel
from crm.engine.maths import sigmoid, softmax
from crm.learners.trees import CURVATURE, RESIDUAL, Binned, Plan, Room, Trees, grow

LOG_LOSS, ABSOLUTE, SQUARED = range(3)
SAMPLED_SHARE = 0.7  # of the rows, the most that one tree sees
ROUNDED_OFF = 0.3  # the absolute error is quadratic within this share of its usual size
LEAST_CURVATURE = 0.3  # of the absolute error, which keeps a leaf of large errors from overshooting


def boost(data: Binned, y: Floats, base: Floats, loss: int, plan: Plan, seed: Sequence[int]) -> Trees:
    """A model whose margins correct those in `base`, which has the shape (rows, outputs).

    The rows are in the order of their age, the oldest first. For the log loss, `y` holds the classes.
    """
    random, outputs, features = np.random.default_rng(seed), base.shape[1], data.varying
    rounds = plan.rounds if len(features) else 0
    trees, margins = Trees.empty(plan.depth, len(data.edges), rounds * outputs), base.copy()
    rows = min(plan.rows, math.ceil(SAMPLED_SHARE * len(y)))
    width = min(plan.features, len(features) // 2 + 2, len(features))
    slopes, room = np.empty((outputs, rows, 2), np.float32), Room.of(rows, width, plan.depth)
    for round_ in range(rounds):
        evenly = (np.arange(rows, 0, -1) - random.random(rows)) / rows  # one row from each span of time
        ages = evenly * (evenly + (1 - evenly) / plan.newest)
        sample = np.minimum((1 - ages) * len(y), len(y) - 1).astype(np.int64)
        if loss == LOG_LOSS:
            _class_slopes(y, margins, sample, slopes)
        else:
            _number_slopes(y, margins, sample, loss == SQUARED, slopes[0])
        for output in range(outputs):
            chosen = np.sort(random.permutation(features)[:width])
            grow(data, sample, chosen, slopes[output], room, plan, trees, round_ * outputs + output, margins)
    return trees


@kernel
def _class_slopes(y: Floats, margins: Floats, sample: Ints, slopes: Singles) -> None:
    """Fill in each sampled row's residual and curvature, for each output."""
    chances = np.empty(margins.shape[1])
    for at, row in enumerate(sample):
        if len(chances) == 1:
            chance = sigmoid(margins[row, 0])
            slopes[0, at, RESIDUAL] = y[row] - chance
            slopes[0, at, CURVATURE] = chance * (1 - chance)
        else:
            softmax(margins[row], chances)
            for output, chance in enumerate(chances):
                slopes[output, at, RESIDUAL] = (y[row] == output) - chance
                slopes[output, at, CURVATURE] = chance * (1 - chance)


@kernel
def _number_slopes(y: Floats, margins: Floats, sample: Ints, squared: bool, slopes: Singles) -> None:
    usual = 1e-9  # never 0
    for row in sample:
        usual += abs(y[row] - margins[row, 0]) / len(sample)
    for at, row in enumerate(sample):
        error = y[row] - margins[row, 0]
        if squared:
            slopes[at, RESIDUAL] = error
            slopes[at, CURVATURE] = 1.0
        else:
            weight = usual / max(abs(error), ROUNDED_OFF * usual)
            slopes[at, RESIDUAL] = error * weight
            slopes[at, CURVATURE] = weight / 2 + LEAST_CURVATURE
