"""`adagrad`: logistic regression with a step size per coordinate."""

import math

from pydantic import Field

from crm.core.arrays import Floats, Ints
from crm.core.kernels import inlined, lean_kernel
from crm.core.stream import Block, Shape
from crm.learners.base import Routes, WarmStart, replay
from crm.learners.compiled import Models, no_models, start
from crm.learners.linear import Logistic, outputs, residuals, score


@inlined
def _learn(pool: Models, models: Ints, block: Block, row: int) -> None:
    weights, squares, x = pool.hypotheses, pool.memories, block.batch_x
    for model in models:
        residuals(weights, model, x, row, block.batch_y[row], pool.scratch)
        for output in range(len(pool.scratch)):
            for j in range(x.shape[1] + 1):
                gradient = pool.scratch[output] * (x[row, j] if j < x.shape[1] else 1.0)
                squares[model, output, j] += gradient * gradient
                if squares[model, output, j] > 0:
                    weights[model, output, j] -= pool.rate * gradient / math.sqrt(squares[model, output, j])


@lean_kernel
def _run(pool: Models, block: Block, routes: Routes, scores: Floats) -> None:
    replay(_learn, start, score, pool, block, routes, scores)


class Adagrad(Logistic):
    """wⱼ ← wⱼ − rate · gⱼ / √(Σ gⱼ²), with this gradient in the sum. Where the sum is 0, wⱼ stays."""

    name = "adagrad"
    run = staticmethod(_run)

    rate: float = Field(default=0.3, gt=0)

    def models(self, shape: Shape, warm_start: WarmStart) -> Models:
        return no_models(outputs(shape), shape.features + 1, shape.features + 1, warm_start, self.rate)
