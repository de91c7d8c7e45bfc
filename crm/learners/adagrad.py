"""`adagrad`: a linear model with a step size per coordinate."""

import math
from typing import Any, NamedTuple

from pydantic import Field

from crm.core.arrays import Floats
from crm.engine.blocks import Shape
from crm.engine.kernels import compiled
from crm.learners.compiled import Rule
from crm.learners.linear import Linear, loss_for


@compiled
class AdagradRule(NamedTuple):
    loss: Any
    rate: float

    def update(self, hypothesis: Floats, squares: Floats, x: Floats, label: float) -> None:
        self.loss.differentiate(hypothesis, x, label)
        for output in range(len(hypothesis)):
            for j in range(len(x) + 1):
                gradient = self.loss.slopes[output] * (x[j] if j < len(x) else 1.0)
                if gradient != 0:
                    squares[output, j] += gradient * gradient
                    if squares[output, j] > 0:
                        hypothesis[output, j] -= self.rate * gradient / math.sqrt(squares[output, j])

    def evaluate(self, hypothesis: Floats, squares: Floats, x: Floats, scores: Floats) -> None:
        self.loss.margins(hypothesis, x, scores)

    def forget(self, squares: Floats) -> None:
        squares[:] = 0


class Adagrad(Linear):
    """wⱼ ← wⱼ − rate · gⱼ / √(Σ gⱼ²), with this gradient in the sum. Where the sum is 0, wⱼ stays."""

    name = "adagrad"

    rate: float = Field(default=0.3, gt=0, description="The learning rate.")

    def rule(self, shape: Shape) -> Rule:
        return AdagradRule(loss_for(shape.target), self.rate)

    def sizes(self, shape: Shape) -> tuple[int, int, int]:
        return shape.target.outputs, shape.features + 1, shape.features + 1
