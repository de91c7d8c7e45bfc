"""`ridge`: the exact minimiser of the squared error with a penalty, kept up to date row by row."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from crm.core.arrays import Floats
from crm.engine.blocks import Shape
from crm.engine.kernels import compiled, part
from crm.engine.state import Scratch
from crm.engine.targets import FORECAST, Numbers, Target
from crm.learners.compiled import Rule, Sample
from crm.learners.least_squares import fit_regression
from crm.learners.linear import Linear, margin

ROWS, MEAN_LABEL, HEAD = range(3)  # of a memory


@compiled
class RidgeRule(NamedTuple):
    """Recursive least squares on centred rows.

    A memory is the number of rows, the mean label, the mean row, and the inverse of scatter + penalty · I.
    """

    gain: Scratch[Floats]
    penalty: float

    def update(self, hypothesis: Floats, memory: Floats, x: Floats, label: float) -> None:
        size, rows, weights, gain = len(x), memory[0, ROWS], hypothesis[0], self.gain
        means, inverse = memory[0, HEAD : HEAD + size], memory[0, HEAD + size :]
        if rows == 0:
            _reset(inverse, size, self.penalty)
        gain[:] = 0
        error, spread = label - memory[0, MEAN_LABEL], 0.0
        for j in range(size):
            gap, own = x[j] - means[j], inverse[j * size : (j + 1) * size]
            error -= weights[j] * gap
            if gap:
                for k in range(size):
                    gain[k] += gap * own[k]
        for j in range(size):
            spread += gain[j] * (x[j] - means[j])
        share = rows / (rows + 1 + rows * max(spread, 0.0))
        memory[0, ROWS] += 1
        memory[0, MEAN_LABEL] += (label - memory[0, MEAN_LABEL]) / (rows + 1)
        weights[size] = memory[0, MEAN_LABEL]
        for j in range(size):
            factor, own = share * gain[j], inverse[j * size : (j + 1) * size]
            if factor:
                for k in range(size):
                    own[k] -= factor * gain[k]
            weights[j] += factor * error
            means[j] += (x[j] - means[j]) / (rows + 1)
            weights[size] -= weights[j] * means[j]

    def evaluate(self, hypothesis: Floats, memory: Floats, x: Floats, scores: Floats) -> None:
        scores[FORECAST] = margin(hypothesis[0], x)

    def forget(self, memory: Floats) -> None:
        """The parent's weights become the centre of the penalty, and its means count as one row."""
        memory[0, ROWS] = min(memory[0, ROWS], 1.0)
        _reset(memory[0, HEAD + len(self.gain) :], len(self.gain), self.penalty)


@part
def _reset(inverse: Floats, size: int, penalty: float) -> None:
    inverse[:] = 0
    for j in range(size):
        inverse[j * size + j] = 1 / penalty


class Ridge(Linear):
    """The weights with the least Σ (y − w·x − b)² + penalty · |w|² over the rows so far, under any loss."""

    name = "ridge"
    targets = (Numbers,)
    needs_standard_numbers = False

    penalty: float = Field(default=1.0, ge=1e-9, description="On the squared length of the weights.")

    def rule(self, shape: Shape) -> Rule:
        return RidgeRule(np.zeros(shape.features), self.penalty)

    def sizes(self, shape: Shape) -> tuple[int, int, int]:
        return 1, shape.features + 1, HEAD + shape.features * (1 + shape.features)

    def minimise(
        self, target: Target, hypothesis: Floats, memory: Floats, sample: Sample, penalty: float
    ) -> None:
        fit_regression(hypothesis[0], sample, penalty, True)

    def model_bytes(self, shape: Shape) -> int:
        return 16 * (shape.features + 2) ** 2
