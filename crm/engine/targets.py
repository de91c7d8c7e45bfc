"""What is predicted, and the loss that judges it. This is the one place where scores become predictions.

A label is a float: a class's position among the sorted classes, or the number itself.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.engine.kernels import compiled, part
from crm.engine.references import reference

Loss = Literal["absolute", "squared"]

FORECAST, LOW, HIGH = range(3)  # the scores of a number


@compiled
class Classes(NamedTuple):
    """A row's scores are the logarithms of its classes' probabilities, up to a constant."""

    size: int

    @property
    def scores(self) -> int:
        return self.size

    def decide(self, scores: Floats) -> float:
        return float(first_highest(scores))

    def loss(self, prediction: Any, label: Any) -> Any:
        """The 0-1 loss, of single values or of arrays."""
        return 1.0 * (prediction != label)

    def answer(self, scores: Floats, out: Floats) -> None:
        """Each class's probability. The first highest is the prediction, even after rounding."""
        best = first_highest(scores)
        softmax(scores, out)
        if first_highest(out) != best:
            out[best] += 2.0**-52


@compiled
class Numbers(NamedTuple):
    """A row's scores are its forecast, and the two ends of a 90% interval."""

    squared: bool

    @property
    def scores(self) -> int:
        return 3

    def decide(self, scores: Floats) -> float:
        return float(scores[FORECAST])

    def loss(self, prediction: Any, label: Any) -> Any:
        gap = np.abs(prediction - label)
        return gap * gap if self.squared else gap

    def answer(self, scores: Floats, out: Floats) -> None:
        for at in range(3):
            out[at] = scores[at]


Target = Classes | Numbers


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
        gap = 0.0 if scores[at] == top or math.isnan(top) else scores[at] - top
        out[at] = 1.0 if gap == 0 else math.exp(gap) if gap < 0 else 0.0
        total += out[at]
    for at in range(len(scores)):
        out[at] /= total


@part
def make_certain(scores: Floats) -> None:
    """Give the best class all the probability, for a rule whose scores only rank the classes."""
    best = first_highest(scores)
    for at in range(len(scores)):
        scores[at] = 0.0 if at == best else -math.inf


def answer_rows(target: Any, scores: Floats, column: int, predictions: Floats, answers: Floats) -> None:
    """Fill in each row's prediction, and its probabilities or interval, from `scores[:, column]`."""
    target = reference(target)
    for row in range(len(predictions)):
        predictions[row] = target.decide(scores[row, column])
        target.answer(scores[row, column], answers[row])
