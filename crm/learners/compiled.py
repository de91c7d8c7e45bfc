"""Learners whose models are rows of two arrays, and whose loops are kernels."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, with_room
from crm.core.kernels import inlined
from crm.core.stream import Block, Shape
from crm.learners.base import FRESH, OLD, Learner, Pool, Routes, WarmStart


class Models(NamedTuple):
    """A pool's state. A model that is all zeros is a fresh one."""

    hypotheses: Floats  # (models, outputs, width)
    memories: Floats  # (models, outputs, any): whatever sets the size of the next step
    rate: float
    inherits: bool
    memory_cap: float  # of an inherited memory
    scratch: Floats  # (outputs,)

    @property
    def size(self) -> int:
        return len(self.hypotheses)

    def apply(self, change: Callable[..., Any], *others: "Models") -> "Models":
        """The models whose two arrays are `change` of these, and of the others' beside them."""
        return self._replace(
            hypotheses=change(self.hypotheses, *(other.hypotheses for other in others)),
            memories=change(self.memories, *(other.memories for other in others)),
        )

    def part(self, start: int, stop: int | None = None) -> "Models":
        return self.apply(lambda array: array[start:stop].copy())

    def padded(self, size: int) -> "Models":
        """A copy, followed by fresh models up to this size."""
        return self.apply(
            lambda array: np.concatenate([array, np.zeros((size - self.size, *array.shape[1:]))])
        )


class Samples(NamedTuple):
    """Weighted samples. Sample i is the rows `terms[edges[i]:edges[i + 1]]` of `x` and `y`."""

    x: Floats
    y: Ints
    terms: Ints
    weights: Floats  # beside `terms`, all above 0
    edges: Ints


@inlined
def start(pool: Models, model: int, parent: int) -> None:
    if parent != FRESH and pool.inherits:
        for output in range(pool.hypotheses.shape[1]):
            for j in range(pool.hypotheses.shape[2]):
                pool.hypotheses[model, output, j] = pool.hypotheses[parent, output, j]
            for j in range(pool.memories.shape[2]):
                pool.memories[model, output, j] = min(pool.memories[parent, output, j], pool.memory_cap)


def no_models(
    outputs: int, width: int, memory: int, warm_start: WarmStart, rate: float = 0.0, forget_to: float = 0.0
) -> Models:
    """An empty state. The warm start `parameters` caps each number of the memory at `forget_to`."""
    cap = np.inf if warm_start == "state" else forget_to
    hypotheses, memories = np.zeros((0, outputs, width)), np.zeros((0, outputs, memory))
    return Models(hypotheses, memories, rate, warm_start != "none", cap, np.zeros(outputs))


class CompiledLearner(Learner):
    """A learner whose whole replay is one kernel, and whose hypotheses methods can handle as arrays."""

    run: ClassVar[Callable[..., None]]  # (models, block, routes, scores)
    convex: ClassVar[bool]  # whether its loss is convex in the hypothesis
    needs_only_means: ClassVar[bool]  # whether, to `minimise`, a class's rows are as good as their mean

    @abstractmethod
    def models(self, shape: Shape, warm_start: WarmStart) -> Models:
        """The state of an empty pool."""

    @abstractmethod
    def minimise(self, samples: Samples, before: Models, penalty: float) -> Models:
        """Each sample's weighted minimiser, searched for from the solution `before.size` places earlier."""

    @abstractmethod
    def seconds_per_term(self, shape: Shape) -> float:
        """Roughly what one row of a sample costs `minimise`, on a common processor."""

    def pool(self, shape: Shape, warm_start: WarmStart) -> Pool:
        return CompiledPool(type(self), self.models(shape, warm_start), shape.classes)

    def scores(self, models: Models, active: Ints, edges: Ints, x: Floats, classes: int) -> Floats:
        """Scores (rows, instances, classes) of steps' rows, by the models in `active` (steps, instances)."""
        none = np.zeros(0, np.int64)
        block = Block(0, 0, edges, x, np.zeros_like(edges), x[:0], none, none, none, 0, 0)
        scores = np.zeros((len(x), active.shape[1], classes))
        type(self).run(
            models, block, Routes(models.size, active, np.full_like(active, OLD), none, none, none), scores
        )
        return scores

    def iterates(self, model: Models, x: Floats, y: Ints) -> Models:
        """What one model is after each of these rows in turn."""
        # Model 0 learns a row per step, and each step starts an exact copy of it.
        models = model.padded(1 + len(x))._replace(inherits=True, memory_cap=np.inf)
        steps, zeros = np.arange(len(x) + 1), np.zeros(len(x), np.int64)
        block = Block(0, 0, np.zeros_like(steps), x[:0], steps, x, y, zeros, zeros, 0, 0)
        routes = Routes(
            models.size, steps[1:].reshape(-1, 1), zeros.reshape(-1, 1), zeros[:1], zeros, zeros + 1
        )
        type(self).run(models, block, routes, np.zeros((0, 1, 1)))
        return model._replace(hypotheses=models.hypotheses[1:], memories=models.memories[1:])


@dataclass
class CompiledPool:
    learner: type[CompiledLearner]  # a class pickles by name, where a kernel would carry its code along
    models: Models
    classes: int

    def replay(self, block: Block, routes: Routes) -> Floats:
        if routes.models > self.models.size:
            self.models = self.models.apply(lambda array: with_room(array, routes.models))
        scores = np.zeros((len(block.x), routes.active.shape[1], self.classes))
        self.learner.run(self.models, block, routes, scores)
        return scores
