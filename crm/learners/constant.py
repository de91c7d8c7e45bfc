"""Exact ERM over the constant predictions under the 0-1 loss: the class of the thesis's equation 3.3."""

import numpy as np

from crm.core.arrays import Floats, Ints, parts_of
from crm.core.kernels import inlined, lean_kernel
from crm.core.stream import Block, Shape
from crm.learners.base import Routes, WarmStart, replay
from crm.learners.compiled import CompiledLearner, Models, Samples, no_models, start


@inlined
def _learn(pool: Models, models: Ints, block: Block, row: int) -> None:
    for model in models:
        pool.memories[model, block.batch_y[row], 0] += 1
        for label in range(pool.memories.shape[1]):
            pool.hypotheses[model, label, 0] = pool.memories[model, label, 0]


@inlined
def _score(pool: Models, models: Ints, block: Block, row: int, scores: Floats) -> None:
    for instance, model in enumerate(models):
        for label in range(pool.hypotheses.shape[1]):
            scores[row, instance, label] = pool.hypotheses[model, label, 0]


@lean_kernel
def _run(pool: Models, block: Block, routes: Routes, scores: Floats) -> None:
    replay(_learn, start, _score, pool, block, routes, scores)


class Constant(CompiledLearner):
    """Predicts the label with the most weight. A warm start lasts until its first row, as (3.32) asks."""

    name = "constant"
    run = staticmethod(_run)
    logits = False
    convex = False
    needs_only_means = True

    def models(self, shape: Shape, warm_start: WarmStart) -> Models:
        return no_models(shape.classes, 1, 1, warm_start)

    def minimise(self, samples: Samples, before: Models, penalty: float) -> Models:
        models, used = before.part(0, 0).padded(len(samples.edges) - 1), slice(samples.edges[-1])
        cells = parts_of(samples.edges) * models.hypotheses.shape[1] + samples.y[samples.terms[used]]
        models.hypotheses.ravel()[:] = np.bincount(cells, samples.weights[used], models.hypotheses.size)
        return models

    def seconds_per_term(self, shape: Shape) -> float:
        return 4e-8
