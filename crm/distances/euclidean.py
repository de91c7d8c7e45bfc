"""Euclidean distances between many points as one matrix product: |a − b|² = |a|² − 2 a·b + |b|²."""

import math

import numpy as np

from crm.core.arrays import Floats
from crm.engine.kernels import part

CACHE_CELLS = 1 << 16  # distances worked on at once, so that they stay in the processor's cache


def factors(a: Floats, b: Floats) -> tuple[Floats, Floats, float]:
    """Points lifted so that the dot product of a left and a right one is their squared distance.

    The third value bounds the rounding error of such a distance. The error is largest for nearly equal
    points, where the square root magnifies it and the square may come out below 0.
    """
    width = a.shape[-1]
    if b.size:  # moving the origin into the data keeps a large offset from swamping the differences
        centre = b.reshape(-1, width).mean(axis=0)
        a, b = a - centre, b - centre
    a_squares, b_squares = (np.einsum("...j,...j->...", points, points)[..., None] for points in (a, b))
    left = np.concatenate([-2 * a, a_squares, np.ones_like(a_squares)], axis=-1)
    right = np.concatenate([b, np.ones_like(b_squares), b_squares], axis=-1)
    scale = a_squares.max(initial=0) + b_squares.max(initial=0)
    return left, right, float(np.sqrt(4 * (width + 4) * np.finfo(float).eps * scale))


def roots(squares: Floats) -> Floats:
    """Square roots in place, of squares that rounding may have pushed below 0."""
    np.maximum(squares, 0, out=squares)
    return np.sqrt(squares, out=squares)


@part
def squared_distance(a: Floats, b: Floats) -> float:
    """Of two points, from the differences themselves."""
    total = 0.0
    for j in range(len(a)):
        total += (a[j] - b[j]) * (a[j] - b[j])
    return total


@part
def direct(a: Floats, b: Floats) -> float:
    return math.sqrt(squared_distance(a, b))
