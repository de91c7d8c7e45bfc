"""Exact ERM over the constant predictions under the 0-1 loss: the class of the thesis's equation 3.3."""

from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.engine.blocks import Shape
from crm.engine.kernels import compiled
from crm.engine.targets import Classes, Target
from crm.learners.compiled import CompiledLearner, Rule, Sample


@compiled
class CountsRule(NamedTuple):
    classes: int

    def update(self, votes: Floats, counts: Floats, x: Floats, label: float) -> None:
        counts[int(label), 0] += 1
        for other in range(self.classes):
            votes[other, 0] = counts[other, 0]

    def evaluate(self, votes: Floats, counts: Floats, x: Floats, scores: Floats) -> None:
        for label in range(self.classes):
            scores[label] = votes[label, 0]

    def forget(self, counts: Floats) -> None:
        counts[:] = 0


class Constant(CompiledLearner):
    """Predicts the label with the most weight. A warm start lasts until its first row, as (3.32) asks."""

    name = "constant"
    targets = (Classes,)
    gives_probabilities = False
    convex = False
    needs_only_means = True

    def rule(self, shape: Shape) -> Rule:
        return CountsRule(shape.target.scores)

    def sizes(self, shape: Shape) -> tuple[int, int, int]:
        return shape.target.scores, 1, 1

    def minimise(
        self, target: Target, hypothesis: Floats, memory: Floats, sample: Sample, penalty: float
    ) -> None:
        hypothesis[:, 0] = np.bincount(
            sample.y[sample.terms].astype(np.int64), sample.weights, len(hypothesis)
        )

    def seconds_per_term(self, shape: Shape) -> float:
        return 4e-8
