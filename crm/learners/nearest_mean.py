"""`nearest-mean`: the thesis's "G-NB" (section 4.2)."""

import math

from crm.core.arrays import Floats, Ints
from crm.core.kernels import inlined, kernel, lean_kernel
from crm.core.stream import Block, Shape
from crm.learners.base import Routes, WarmStart, replay
from crm.learners.compiled import CompiledLearner, Models, Samples, no_models, start


@inlined
def _learn(pool: Models, models: Ints, block: Block, row: int) -> None:
    means, counts, x, label = pool.hypotheses, pool.memories, block.batch_x, block.batch_y[row]
    for model in models:
        counts[model, label, 0] += 1
        for j in range(x.shape[1]):
            means[model, label, j] += (x[row, j] - means[model, label, j]) / counts[model, label, 0]


@inlined
def _score(pool: Models, models: Ints, block: Block, row: int, scores: Floats) -> None:
    means, counts, x = pool.hypotheses, pool.memories, block.x
    for instance, model in enumerate(models):
        for label in range(means.shape[1]):
            square = math.inf
            if counts[model, label, 0] > 0:
                square = 0.0
                for j in range(x.shape[1]):
                    square += (x[row, j] - means[model, label, j]) ** 2
            scores[row, instance, label] = -square


@lean_kernel
def _run(pool: Models, block: Block, routes: Routes, scores: Floats) -> None:
    replay(_learn, start, _score, pool, block, routes, scores)


@kernel
def _weighted_means(samples: Samples, means: Floats, counts: Floats) -> None:
    """The running mean again, in which a row counts by its weight."""
    for sample in range(len(samples.edges) - 1):
        for at in range(samples.edges[sample], samples.edges[sample + 1]):
            x, label = samples.x[samples.terms[at]], samples.y[samples.terms[at]]
            counts[sample, label, 0] += samples.weights[at]
            mean, share = means[sample, label], samples.weights[at] / counts[sample, label, 0]
            for j in range(len(x)):
                mean[j] += (x[j] - mean[j]) * share


class NearestMean(CompiledLearner):
    """Keeps a running mean per class, and predicts the nearest among the classes that it has seen."""

    name = "nearest-mean"
    run = staticmethod(_run)
    logits = False
    convex = False
    needs_only_means = True

    def models(self, shape: Shape, warm_start: WarmStart) -> Models:
        return no_models(shape.classes, shape.features, 1, warm_start, forget_to=1.0)

    def minimise(self, samples: Samples, before: Models, penalty: float) -> Models:
        models = before.part(0, 0).padded(len(samples.edges) - 1)
        _weighted_means(samples, models.hypotheses, models.memories)
        return models

    def seconds_per_term(self, shape: Shape) -> float:
        return 1e-9 * (40 + shape.features / 2)
