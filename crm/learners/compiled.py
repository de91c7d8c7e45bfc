"""Learners whose models are rows of two arrays, and whose rules are compiled."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from crm.core.arrays import Floats, Ints, counters, with_room
from crm.engine.blocks import Block, Shape
from crm.engine.buffers import copy_into
from crm.engine.kernels import compiled
from crm.engine.stages import FRESH
from crm.engine.targets import Target
from crm.learners.base import Learner, WarmStart


class Sample(NamedTuple):
    """The rows `terms` of `x` and `y`, each with a weight above 0."""

    x: Floats
    y: Floats
    terms: Ints
    weights: Floats


class Rule(Protocol):
    """How one model learns: a compiled named tuple.

    A model is a hypothesis (outputs, width) and a memory (outputs, any) of whatever sets the size of its next
    step. One that is all zeros is fresh.
    """

    def update(self, hypothesis: Floats, memory: Floats, x: Floats, label: float) -> None: ...

    def evaluate(self, hypothesis: Floats, memory: Floats, x: Floats, scores: Floats) -> None: ...

    def forget(self, memory: Floats) -> None:
        """What the warm start `parameters` does to a copy's memory."""


@compiled
class Models(NamedTuple):
    rule: Any
    hypotheses: Floats  # (models, outputs, width)
    memories: Floats  # (models, outputs, any)
    started: Ints
    inherits: bool
    forgets: bool

    def size(self) -> int:
        return int(self.started[0])

    def can_start(self, models: int) -> bool:
        return self.size() + models <= len(self.hypotheses)

    def with_models(self, models: int) -> "Models":
        size = self.size() + models
        return self._replace(
            hypotheses=with_room(self.hypotheses, size), memories=with_room(self.memories, size)
        )

    def start(self, parent: int) -> None:
        model = self.size()
        self.started[0] += 1
        if parent != FRESH and self.inherits:
            for output in range(self.hypotheses.shape[1]):
                copy_into(self.hypotheses[model, output], self.hypotheses[parent, output])
                copy_into(self.memories[model, output], self.memories[parent, output])
            if self.forgets:
                self.rule.forget(self.memories[model])

    def learn(self, models: Ints, block: Block, row: int, label: float) -> None:
        for model in models:
            self.rule.update(self.hypotheses[model], self.memories[model], block.batch_x[row], label)

    def score(self, models: Ints, block: Block, row: int, scores: Floats) -> None:
        for at, model in enumerate(models):
            self.rule.evaluate(self.hypotheses[model], self.memories[model], block.x[row], scores[at])


class CompiledLearner(Learner):
    """A learner whose hypotheses a method can average, compare and refit."""

    convex: ClassVar[bool]  # whether its loss is convex in the hypothesis
    needs_only_means: ClassVar[bool]  # whether, to `minimise`, a class's rows are as good as their mean

    @abstractmethod
    def rule(self, shape: Shape) -> Rule: ...

    @abstractmethod
    def sizes(self, shape: Shape) -> tuple[int, int, int]:
        """A model's outputs, and for each the width of its hypothesis and of its memory."""

    @abstractmethod
    def minimise(
        self, target: Target, hypothesis: Floats, memory: Floats, sample: Sample, penalty: float
    ) -> None:
        """Move a model to the sample's weighted minimiser."""

    @abstractmethod
    def seconds_per_term(self, shape: Shape) -> float:
        """Roughly what one row of a sample costs `minimise`, on a common processor."""

    def pool(self, shape: Shape, warm_start: WarmStart) -> Models:
        outputs, *widths = self.sizes(shape)
        hypotheses, memories = (np.zeros((0, outputs, width)) for width in widths)
        inherits, forgets = warm_start != "none", warm_start == "parameters"
        return Models(self.rule(shape), hypotheses, memories, counters(), inherits, forgets)
