"""Linear regression for a mean, a median or another quantile, by reweighted least squares."""

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats

Matrix = NDArray[np.floating]


def combination(x: Matrix, coefficients: Floats) -> Floats:
    """Of each row of `x`, with one set of coefficients or a set for each.

    Unlike a matrix product, it gives a row the same digits whatever other rows come with it.
    """
    return np.asarray(np.ascontiguousarray(x * coefficients).sum(axis=1))


def least_squares(x: Matrix, y: Floats, weights: Floats, penalties: Floats) -> Floats:
    """Ridge regression, with a penalty for each coefficient."""
    rows = np.column_stack([x, y])
    rows *= np.sqrt(weights)[:, None]
    products = rows.T @ rows
    return np.linalg.solve(products[:-1, :-1] + np.diag(penalties), products[:-1, -1])


def quantile_weights(residuals: Floats, level: float, rounded_off: float) -> Floats:
    """Those that make least squares a step towards the quantile. The loss is quadratic near 0."""
    return np.where(residuals > 0, level, 1 - level) / np.maximum(abs(residuals), rounded_off)


def weighted_quantiles(values: Floats, weights: Floats, levels: Floats) -> Floats:
    order = np.argsort(values, kind="stable")
    shares = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return np.asarray(np.interp(levels, shares, values[order]))
