"""Weighted logistic regression, solved by Newton's method.

The objective is Σ wᵢ · log loss(θ, zᵢ) / Σ wᵢ + penalty/2 · |θ|². The penalty covers the intercept too, so
that there is exactly one minimiser, even for a sample of one class.
"""

import math

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.engine.kernels import allocating, kernel
from crm.engine.maths import sum_of
from crm.learners.compiled import Sample

TOLERANCE = 1e-9  # on the squared Newton decrement, about twice the gap to the minimum; one more step follows
MAX_STEPS = 200
ENOUGH = 1e-4  # of the fall that a step promises
SHORTEST_STEP = 1e-30


@kernel
def fit_logistic(hypothesis: Floats, sample: Sample, penalty: float) -> None:
    """Move the hypothesis to the sample's minimiser."""
    outputs, width = hypothesis.shape
    size, total = len(sample.terms), sum_of(sample.weights)
    x, y, weights = np.ones((width, size)), np.empty(size, np.int64), np.empty(size)
    for row, term in enumerate(sample.terms):
        y[row] = sample.y[term]
        weights[row] = sample.weights[row] / total
        for j in range(width - 1):
            x[j, row] = sample.x[term, j]
    theta, first_absent = _newton(hypothesis.flatten(), x, y, weights, penalty), -1
    for output in range(outputs):
        source = output
        if outputs > 1 and not (y == output).any():  # classes with no rows tie, but for rounding
            if first_absent < 0:
                first_absent = output
            source = first_absent
        for j in range(width):
            hypothesis[output, j] = theta[source * width + j]


@allocating
def _newton(theta: Floats, x: Floats, y: Ints, weights: Floats, penalty: float) -> Floats:
    chances = np.empty((len(theta) // len(x), len(y)))
    value = _objective(theta, x, y, weights, penalty, chances)
    for _ in range(MAX_STEPS):
        gradient, hessian = _derivatives(theta, x, y, weights, penalty, chances)
        step = np.linalg.solve(hessian, gradient)
        decrement, size = gradient @ step, 1.0
        if decrement <= TOLERANCE:
            return theta - step
        while True:  # halve the step until it gives a part of the fall that it promises
            moved = theta - size * step
            lower = _objective(moved, x, y, weights, penalty, chances)
            if lower <= value - ENOUGH * size * decrement:
                break
            size /= 2
            if size < SHORTEST_STEP:
                return theta
        theta, value = moved, lower
    return theta


@allocating
def _objective(theta: Floats, x: Floats, y: Ints, weights: Floats, penalty: float, chances: Floats) -> float:
    """The objective. It leaves in `chances` the probability of each class that has a weight vector."""
    outputs = len(chances)
    np.dot(theta.reshape(outputs, len(x)), x, chances)
    value = penalty / 2 * float(theta @ theta)
    for row in range(len(y)):
        if outputs == 1:
            margin = chances[0, row]
            odds = math.exp(-abs(margin))
            value += weights[row] * (math.log(1 + odds) + max(-margin if y[row] else margin, 0.0))
            chances[0, row] = (1 if margin > 0 else odds) / (1 + odds)
            continue
        top, own, total = chances[0, row], chances[y[row], row], 0.0
        for output in range(outputs):
            top = max(top, chances[output, row])
        for output in range(outputs):
            chances[output, row] = math.exp(chances[output, row] - top)
            total += chances[output, row]
        for output in range(outputs):
            chances[output, row] /= total
        value += weights[row] * (math.log(total) + top - own)
    return value


@allocating
def _derivatives(
    theta: Floats, x: Floats, y: Ints, weights: Floats, penalty: float, chances: Floats
) -> tuple[Floats, Floats]:
    outputs, width = len(chances), len(x)
    residuals, scaled = np.empty_like(chances), np.empty_like(x)
    hessian = np.empty((len(theta), len(theta)))
    for a in range(outputs):
        label = 1 if outputs == 1 else a
        for row in range(len(y)):
            residuals[a, row] = weights[row] * (chances[a, row] - (y[row] == label))
        for b in range(a + 1):
            for j in range(width):
                for row in range(len(y)):
                    scaled[j, row] = x[j, row] * weights[row] * chances[a, row] * ((a == b) - chances[b, row])
            block = scaled @ x.T
            for j in range(width):
                for k in range(width):
                    hessian[a * width + j, b * width + k] = block[j, k]
                    hessian[b * width + k, a * width + j] = block[j, k]
    for j in range(len(theta)):
        hessian[j, j] += penalty + 1e-12 * hessian[j, j]  # the last term keeps huge features solvable
    return (residuals @ x.T).reshape(len(theta)) + penalty * theta, hessian
