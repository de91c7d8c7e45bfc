"""`sgd`: a linear model by stochastic gradient descent, which is the thesis's "ERM" (equation 4.1)."""

from typing import Any, NamedTuple

from pydantic import Field

from crm.core.arrays import Floats
from crm.engine.blocks import Shape
from crm.engine.kernels import compiled
from crm.learners.compiled import Rule
from crm.learners.linear import Linear, loss_for


@compiled
class SgdRule(NamedTuple):
    loss: Any
    rate: float

    def update(self, hypothesis: Floats, memory: Floats, x: Floats, label: float) -> None:
        self.loss.differentiate(hypothesis, x, label)
        for output in range(len(hypothesis)):
            step = self.rate * self.loss.slopes[output] / self.loss.damping(x)
            for j in range(len(x)):
                hypothesis[output, j] -= step * x[j]
            hypothesis[output, len(x)] -= step

    def evaluate(self, hypothesis: Floats, memory: Floats, x: Floats, scores: Floats) -> None:
        self.loss.margins(hypothesis, x, scores)

    def forget(self, memory: Floats) -> None:
        pass


class Sgd(Linear):
    """w ← w − rate · ∇ loss, from zero weights and with no penalty. For numbers, divided by 1 + |x|²."""

    name = "sgd"

    rate: float = Field(default=0.05, gt=0, description="The learning rate.")

    def rule(self, shape: Shape) -> Rule:
        return SgdRule(loss_for(shape.target), self.rate)

    def sizes(self, shape: Shape) -> tuple[int, int, int]:
        return shape.target.outputs, shape.features + 1, 0
