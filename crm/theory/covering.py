"""Exact covering numbers, for the thesis's Lemma 3.8.6. The balls are closed and centred on the points."""

from functools import cache

import numpy as np

from crm.core.arrays import Floats

MAX_POINTS = 32  # in general the problem is NP-hard


def covering_number(distances: Floats, radius: float) -> int:
    """The fewest balls that hold all points, given the distance of each to each."""
    balls = [sum(1 << int(point) for point in np.flatnonzero(row <= radius)) for row in distances]
    order = sorted(range(len(balls)), key=lambda point: balls[point].bit_count())

    @cache
    def fewest(left: int) -> int:
        if not left:
            return 0
        point = next(point for point in order if left >> point & 1)
        return 1 + min(fewest(left & ~ball) for ball in balls if ball >> point & 1)

    return fewest((1 << len(balls)) - 1)


def covering_number_on_line(points: Floats, radius: float) -> int:
    """The same for numbers: each ball is centred on the last point that reaches the first uncovered one.

    >>> covering_number_on_line(np.array([0.0, 0.1, 0.2, 0.5]), 0.1)
    2
    """
    points, balls, first = np.sort(points), 0, 0
    reach = points.searchsorted(points + radius + 5e-13, "right")  # distances are rounded to 12 decimals
    while first < len(points):
        balls, first = balls + 1, int(reach[reach[first] - 1])
    return balls
