"""What the logistic learners share. A hypothesis has the intercept after the weights.

Two classes have one weight vector, whose margin scores class 1 against 0 for class 0. Any other number has a
vector per class, and a softmax.
"""

import math

from crm.core.arrays import Floats, Ints
from crm.core.kernels import inlined
from crm.core.stream import Block, Shape
from crm.learners.compiled import CompiledLearner, Models, Samples
from crm.learners.newton import solve


def outputs(shape: Shape) -> int:
    return 1 if shape.classes == 2 else shape.classes


@inlined
def margin(weights: Floats, model: int, output: int, x: Floats, row: int) -> float:
    total: float = 0.0
    for j in range(x.shape[1]):
        total += weights[model, output, j] * x[row, j]
    return total + float(weights[model, output, x.shape[1]])


@inlined
def to_residuals(scores: Floats, label: int) -> None:
    """Replace scores by their softmax, less 1 for the true class."""
    top, total = -math.inf, 0.0
    for value in scores:
        top = max(top, value)
    for output in range(len(scores)):
        scores[output] = math.exp(scores[output] - top)
        total += scores[output]
    for output in range(len(scores)):
        scores[output] = scores[output] / total - (output == label)


@inlined
def residuals(weights: Floats, model: int, x: Floats, row: int, label: int, out: Floats) -> None:
    """The log loss's derivative by each margin: the class's probability, less 1 for the true class."""
    if len(out) == 1:
        out[0] = 1 / (1 + math.exp(-margin(weights, model, 0, x, row))) - label
    else:
        for output in range(len(out)):
            out[output] = margin(weights, model, output, x, row)
        to_residuals(out, label)


@inlined
def score(pool: Models, models: Ints, block: Block, row: int, scores: Floats) -> None:
    vectors = pool.hypotheses.shape[1]
    lowest = scores.shape[2] - vectors
    for instance in range(len(models)):
        for output in range(vectors):
            scores[row, instance, lowest + output] = margin(
                pool.hypotheses, models[instance], output, block.x, row
            )


class Logistic(CompiledLearner):
    """The learners that differ only in how they step towards the same minimiser."""

    convex = True
    needs_only_means = False

    def minimise(self, samples: Samples, before: Models, penalty: float) -> Models:
        models = before.padded(before.size + len(samples.edges) - 1)
        solve(samples, models.hypotheses, before.size, penalty)
        return models.part(before.size)

    def seconds_per_term(self, shape: Shape) -> float:
        return 1e-9 * (100 * outputs(shape) + (outputs(shape) * (shape.features + 1)) ** 2)
