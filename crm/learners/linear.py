"""What the linear learners share. A hypothesis has the intercept after the weights.

Two classes have one weight vector, whose margin scores class 1 against 0 for class 0. Any other number of
classes has a vector per class, and a softmax. A number has one vector, whose margin is the forecast.
"""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.engine.blocks import Shape
from crm.engine.kernels import compiled, part
from crm.engine.maths import sigmoid, to_residuals
from crm.engine.state import Scratch
from crm.engine.targets import FORECAST, Classes, Target
from crm.learners.compiled import CompiledLearner, Sample
from crm.learners.least_squares import fit_regression
from crm.learners.newton import fit_logistic


@part
def margin(weights: Floats, x: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        total += weights[j] * x[j]
    return float(total + weights[len(x)])


@compiled
class LogLoss(NamedTuple):
    slopes: Scratch[Floats]  # the loss's derivative by each margin

    def differentiate(self, hypothesis: Floats, x: Floats, label: float) -> None:
        if len(self.slopes) == 1:
            self.slopes[0] = sigmoid(margin(hypothesis[0], x)) - label
        else:
            for output in range(len(self.slopes)):
                self.slopes[output] = margin(hypothesis[output], x)
            to_residuals(self.slopes, label)

    def damping(self, x: Floats) -> float:
        return 1.0

    def margins(self, hypothesis: Floats, x: Floats, scores: Floats) -> None:
        scores[0] = 0
        lowest = len(scores) - len(hypothesis)
        for output in range(len(hypothesis)):
            scores[lowest + output] = margin(hypothesis[output], x)

    def fit(self, hypothesis: Floats, sample: Sample, penalty: float) -> None:
        fit_logistic(hypothesis, sample, penalty)


@compiled
class RegressionLoss(NamedTuple):
    """Half the squared error, or the absolute error."""

    slopes: Scratch[Floats]
    squared: bool

    def differentiate(self, hypothesis: Floats, x: Floats, label: float) -> None:
        error = margin(hypothesis[0], x) - label
        self.slopes[0] = error if self.squared or error == 0 else math.copysign(1.0, error)

    def damping(self, x: Floats) -> float:
        """A step is divided by this, so that no row can make it overshoot."""
        total = 1.0
        for value in x:
            total += value * value
        return total

    def margins(self, hypothesis: Floats, x: Floats, scores: Floats) -> None:
        scores[FORECAST] = margin(hypothesis[0], x)

    def fit(self, hypothesis: Floats, sample: Sample, penalty: float) -> None:
        fit_regression(hypothesis[0], sample, penalty, self.squared)


def loss_for(target: Target) -> LogLoss | RegressionLoss:
    slopes = np.zeros(target.outputs)
    return LogLoss(slopes) if isinstance(target, Classes) else RegressionLoss(slopes, target.squared)


class Linear(CompiledLearner):
    """The learners that differ only in how they step towards the same minimiser."""

    convex = True
    needs_only_means = False

    def minimise(
        self, target: Target, hypothesis: Floats, memory: Floats, sample: Sample, penalty: float
    ) -> None:
        loss_for(target).fit(hypothesis, sample, penalty)

    def seconds_per_term(self, shape: Shape) -> float:
        outputs = shape.target.outputs
        return 1e-9 * (100 * outputs + (outputs * (shape.features + 1)) ** 2)
