"""Gradient boosting of regression trees (Friedman, 2001)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, Singles
from crm.engine.kernels import long_kernel, part
from crm.engine.maths import sigmoid, softmax
from crm.learners.trees import CURVATURE, EDGE_ROWS, RESIDUAL, Binned, Plan, Room, Trees, grow

LOG_LOSS, ABSOLUTE, SQUARED = range(3)
SCALINGS = 3  # rounds of fitting the intercepts
RARE = 0.1  # a smaller share of the rows outside the commonest class makes those *rare*
ROUNDS_PER_DRAW = 5  # for which the rows' chances of being drawn stay the same
LEAST_SIZE = 0.2  # of the mean size of the slopes is added to each row's, so that any row can be drawn
SAMPLED_SHARE = 0.7  # of the rows, the most that one tree sees
ROUNDED_OFF = 0.3  # the absolute error is quadratic within this share of its usual size
LEAST_CURVATURE = 0.3  # of the absolute error, which keeps a leaf of large errors from overshooting


class Draw(NamedTuple):
    """What is left to chance in some rounds."""

    first: int  # of those rounds
    samples: Ints  # (rounds, rows)
    weights: Floats  # of those rows; it has no columns where all weigh the same
    chosen: Ints  # (rounds, outputs, features)


def boost(data: Binned, y: Floats, base: Floats, loss: int, plan: Plan, seed: Sequence[int]) -> Trees:
    """A model whose margins correct those in `base`, which has the shape (rows, outputs).

    The rows are in the order of their age, the oldest first. For the log loss, `y` holds the classes.
    Where a class is rare, an even sample would hold few of its rows. So rows are then drawn in proportion to
    their slopes, and weighted to make up for it (Ibragimov and Gusev, "Minimal variance sampling in
    stochastic gradient boosting", 2019).
    """
    random, outputs, features = np.random.default_rng(seed), base.shape[1], data.varying
    rounds = plan.rounds if len(features) else 0
    trees, margins = Trees.empty(plan.depth, len(data.edges), rounds * outputs), base.copy()
    rows = min(plan.rows, math.ceil(SAMPLED_SHARE * len(y)))
    width = min(plan.features, len(features) // 2 + 2, len(features))
    slopes, room = np.empty((outputs, rows, 2), np.float32), Room.of(data, rows, width, plan.depth)
    chances = np.empty(outputs)
    start = _intercepts(y, base) if loss == LOG_LOSS else np.zeros(outputs)
    margins += start
    by_size = loss == LOG_LOSS and _has_rare_class(y)
    for first in range(0, rounds, ROUNDS_PER_DRAW):
        count = min(ROUNDS_PER_DRAW, rounds - first)
        places, chosen = np.empty((count, rows)), np.empty((count, outputs, width), np.int64)
        for round_ in range(count):
            random.random(out=places[round_])
            for output in range(outputs):
                chosen[round_, output] = random.permutation(features)[:width]
        chosen.sort()
        evenly = (np.arange(rows, 0, -1) - places) / rows  # one row from each span of time
        if by_size:
            samples, weights = _drawn_by_size(evenly, _sizes(y, margins), plan.newest)
        else:
            samples, weights = _drawn_by_age(evenly, len(y), plan.newest), np.ones((count, 0))
        draw = Draw(first, samples, weights, chosen)
        _grow_rounds(data, y, loss, draw, slopes, room, plan, trees, margins, chances)
    trees.leaves[:outputs] += start[: len(trees.leaves), None]
    return trees


def _drawn_by_age(evenly: Floats, rows: int, newest: float) -> Ints:
    ages = evenly * (evenly + (1 - evenly) / newest)
    return np.asarray(np.minimum((1 - ages) * rows, rows - 1).astype(np.int64))


def _drawn_by_size(evenly: Floats, sizes: Floats, newest: float) -> tuple[Ints, Floats]:
    """The rows, and the weights that make up for their chances."""
    reached = np.cumsum(sizes * np.linspace(2 - newest, newest, len(sizes)))
    samples = reached.searchsorted((1 - evenly) * reached[-1])
    return samples, SAMPLED_SHARE * reached[-1] / evenly.shape[1] / sizes[samples]


@long_kernel
def _grow_rounds(
    data: Binned,
    y: Floats,
    loss: int,
    draw: Draw,
    slopes: Singles,
    room: Room,
    plan: Plan,
    trees: Trees,
    margins: Floats,
    chances: Floats,
) -> None:
    """In each round of the `draw`, grow a tree for each output."""
    for round_ in range(len(draw.samples)):
        sample = draw.samples[round_]
        if loss == LOG_LOSS:
            _class_slopes(y, margins, sample, chances, slopes)
        else:
            _number_slopes(y, margins, sample, loss == SQUARED, slopes[0])
        for output in range(len(slopes)):
            for at, weight in enumerate(draw.weights[round_]):
                slopes[output, at, RESIDUAL] *= weight
                slopes[output, at, CURVATURE] *= weight
            tree = (draw.first + round_) * len(slopes) + output
            grow(data, sample, draw.chosen[round_, output], slopes[output], room, plan, trees, tree, margins)


def _has_rare_class(y: Floats) -> bool:
    return bool(np.bincount(y.astype(np.int64)).max() > (1 - RARE) * len(y))


def _sizes(y: Floats, margins: Floats) -> Floats:
    """Of each row's slopes under the log loss."""
    slopes = np.empty((margins.shape[1], len(y), 2), np.float32)
    _all_class_slopes(y, margins, np.arange(len(y)), np.empty(margins.shape[1]), slopes)
    sizes = abs(slopes).sum(axis=(0, 2), dtype=float)
    return np.asarray(sizes + LEAST_SIZE * sizes.mean() + 1e-12)


def _intercepts(y: Floats, base: Floats) -> Floats:
    """What to add to each output of `base`, so that it expects as many of each class as `y` has."""
    scores = np.vstack([np.zeros(len(y)), base.T]) if base.shape[1] == 1 else base.T.copy()
    odds = np.exp(scores - scores.max(axis=0))  # (classes, rows), since sums along short rows are slow
    counts, factors = np.bincount(y.astype(np.int64), minlength=len(odds)), np.ones(len(odds))
    for _ in range(SCALINGS):
        chances = odds * factors[:, None]
        factors *= (counts + 1) / ((chances / chances.sum(axis=0)).sum(axis=1) + 1)
    return np.log(factors[1:] / factors[0] if base.shape[1] == 1 else factors)


def binned(x: Singles, y: Floats, loss: int) -> Binned:
    """The features `x` in bins that suit the labels `y`."""
    if loss == LOG_LOSS and _has_rare_class(y):
        return Binned.of(x, _deciding_rows(y))
    return Binned.of(x)


def _deciding_rows(y: Floats) -> Ints:
    """Rows for the edges of bins: equally many of each class, so that a rare one's values are told apart."""
    own = [np.flatnonzero(y == label) for label in np.unique(y)]
    each = EDGE_ROWS // len(own)
    return np.concatenate([rows[np.arange(each) * len(rows) // each] for rows in own])


@part
def _class_slopes(y: Floats, margins: Floats, sample: Ints, chances: Floats, slopes: Singles) -> None:
    """Fill in each sampled row's residual and curvature, for each output. It works in `chances`."""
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


_all_class_slopes = long_kernel(_class_slopes)


@part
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
