"""`nearest-mean`: the thesis's "G-NB" (section 4.2)."""

import math
from typing import NamedTuple

from crm.core.arrays import Floats
from crm.engine.blocks import Shape
from crm.engine.kernels import compiled, kernel
from crm.engine.maths import squared
from crm.engine.targets import Classes, Target
from crm.learners.compiled import CompiledLearner, Rule, Sample


@compiled
class MeansRule(NamedTuple):
    classes: int

    def update(self, means: Floats, counts: Floats, x: Floats, label: float) -> None:
        own = int(label)
        counts[own, 0] += 1
        for j in range(len(x)):
            means[own, j] += (x[j] - means[own, j]) / counts[own, 0]

    def evaluate(self, means: Floats, counts: Floats, x: Floats, scores: Floats) -> None:
        for label in range(self.classes):
            square = math.inf
            if counts[label, 0] > 0:
                square = 0.0
                for j in range(len(x)):
                    square += squared(x[j] - means[label, j])
            scores[label] = -square

    def forget(self, counts: Floats) -> None:
        for label in range(self.classes):
            counts[label, 0] = min(counts[label, 0], 1.0)


@kernel
def _weighted_means(means: Floats, counts: Floats, sample: Sample) -> None:
    """The running mean again, in which a row counts by its weight."""
    means[:] = 0
    counts[:] = 0
    for at, term in enumerate(sample.terms):
        x, label = sample.x[term], int(sample.y[term])
        counts[label, 0] += sample.weights[at]
        mean, share = means[label], sample.weights[at] / counts[label, 0]
        for j in range(len(x)):
            mean[j] += (x[j] - mean[j]) * share


class NearestMean(CompiledLearner):
    """Keeps a running mean per class, and predicts the nearest among the classes that it has seen."""

    name = "nearest-mean"
    targets = (Classes,)
    gives_probabilities = False
    convex = False
    needs_only_means = True

    def rule(self, shape: Shape) -> Rule:
        return MeansRule(shape.target.scores)

    def sizes(self, shape: Shape) -> tuple[int, int, int]:
        return shape.target.scores, shape.features, 1

    def minimise(
        self, target: Target, hypothesis: Floats, memory: Floats, sample: Sample, penalty: float
    ) -> None:
        _weighted_means(hypothesis, memory, sample)

    def seconds_per_term(self, shape: Shape) -> float:
        return 1e-9 * (40 + shape.features / 2)
