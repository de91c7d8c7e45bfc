"""Small functions of numbers that many stages use. Each gives the same digits compiled and uncompiled."""

import math
import sys

from crm.core.arrays import Floats
from crm.engine.kernels import part

LARGEST_EXPONENT = math.log(sys.float_info.max)  # beyond it, Python's exp raises where Numba's gives ∞


@part
def squared(value: float) -> float:
    """Python's `value**2` can differ from this in the last digit."""
    return value * value


@part
def clipped(value: float, limit: float) -> float:
    """The value within ±limit. NaN stays NaN."""
    if value > limit:
        return limit
    if value < -limit:
        return -limit
    return value


@part
def fade(mean: float, value: float, rate: float, count: float) -> float:
    """A fading mean after its `count`-th value. Until 1 / rate have come, it is their plain mean."""
    return mean if math.isnan(value) else mean + max(rate, 1 / count) * (value - mean)


@part
def sum_of(values: Floats) -> float:
    """From the first to the last. NumPy's own sum goes in another order, and Numba's is slow to load."""
    total = 0.0
    for value in values:
        total += value
    return total


@part
def sigmoid(margin: float) -> float:
    return 0.0 if -margin > LARGEST_EXPONENT else 1 / (1 + math.exp(-margin))


@part
def first_highest(scores: Floats) -> int:
    best, top = 0, -math.inf
    for at in range(len(scores)):
        if scores[at] > top:
            best, top = at, scores[at]
    return best


@part
def softmax(scores: Floats, out: Floats) -> None:
    """`out` may be `scores`. A score that is NaN has no chance, and scores that are all −∞ are equal."""
    top, total = scores[first_highest(scores)], 0.0
    for at in range(len(scores)):
        if scores[at] == top or math.isnan(top):
            out[at] = 1.0
        elif scores[at] < top:
            out[at] = math.exp(scores[at] - top)
        else:
            out[at] = 0.0
        total += out[at]
    for at in range(len(scores)):
        out[at] /= total


@part
def to_residuals(scores: Floats, label: float) -> None:
    """Replace scores by their softmax, less 1 for the true class."""
    softmax(scores, scores)
    scores[int(label)] -= 1
