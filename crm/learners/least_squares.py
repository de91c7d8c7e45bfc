"""Weighted linear regression under the squared or the absolute error. The intercept has no penalty."""

import numpy as np

from crm.core.arrays import Floats
from crm.engine.kernels import kernel
from crm.engine.maths import sum_of
from crm.learners.compiled import Sample

ROUNDS = 30  # of reweighting, for the absolute error
TOLERANCE = 1e-4  # on a round's gain, and the smallest error that counts, both relative to the labels' spread


@kernel
def fit_regression(theta: Floats, sample: Sample, penalty: float, squared: bool) -> None:
    """Move `theta` to the minimiser of the weighted mean loss + penalty · |w|².

    The absolute error is first divided by the labels' mean absolute deviation s, and the penalty by s², so
    that the scale of the labels does not matter. It is minimised by iteratively reweighted least squares.
    """
    size, width = len(sample.terms), len(theta)
    x, y, shares = np.ones((size, width)), np.empty(size), sample.weights / sum_of(sample.weights)
    for row, term in enumerate(sample.terms):
        y[row] = sample.y[term]
        for j in range(width - 1):
            x[row, j] = sample.x[term, j]
    spread, weights, before = shares @ np.abs(y - shares @ y), shares.copy(), np.inf
    for _ in range(ROUNDS):
        scaled = x * weights.reshape(size, 1)
        gram = scaled.T @ x
        for j in range(width - 1):
            gram[j, j] += penalty + 1e-12 * gram[j, j]  # the last term keeps huge features solvable
        solution = np.linalg.solve(gram, y @ scaled)
        for j in range(width):
            theta[j] = solution[j]
        if squared or spread == 0:
            break
        errors = np.abs(x @ solution - y)
        if abs(before - shares @ errors) <= TOLERANCE * spread:
            break
        before = float(shares @ errors)
        weights = shares * spread / (2 * np.maximum(errors, TOLERANCE * spread))
