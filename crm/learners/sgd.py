"""`sgd`: logistic regression by stochastic gradient descent, the thesis's "ERM" (equation 4.1)."""

from pydantic import Field

from crm.core.arrays import Floats, Ints
from crm.core.kernels import inlined, lean_kernel
from crm.core.stream import Block, Shape
from crm.learners.base import Routes, WarmStart, replay
from crm.learners.compiled import Models, no_models, start
from crm.learners.linear import Logistic, outputs, residuals, score


@inlined
def _learn(pool: Models, models: Ints, block: Block, row: int) -> None:
    weights, x = pool.hypotheses, block.batch_x
    for model in models:
        residuals(weights, model, x, row, block.batch_y[row], pool.scratch)
        for output in range(len(pool.scratch)):
            step = pool.rate * pool.scratch[output]
            for j in range(x.shape[1]):
                weights[model, output, j] -= step * x[row, j]
            weights[model, output, x.shape[1]] -= step


@lean_kernel
def _run(pool: Models, block: Block, routes: Routes, scores: Floats) -> None:
    replay(_learn, start, score, pool, block, routes, scores)


class Sgd(Logistic):
    """w ← w − rate · ∇ log loss, from zero weights and with no penalty."""

    name = "sgd"
    run = staticmethod(_run)

    rate: float = Field(default=0.05, gt=0)

    def models(self, shape: Shape, warm_start: WarmStart) -> Models:
        return no_models(outputs(shape), shape.features + 1, 0, warm_start, self.rate)
