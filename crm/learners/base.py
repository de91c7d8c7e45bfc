"""The contract of a learner, and the step in which a pool of its models follows a router."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.options import Options
from crm.engine.blocks import Block, Shape
from crm.engine.stages import FRESH, OLD, Stage, Work, stepping
from crm.engine.state import Scratch
from crm.engine.targets import FORECAST, Classes, Numbers, Target, make_certain
from crm.features.scaling import MEAN, MOMENTS, SQUARES, deviation, observe_robustly, standardised

WarmStart = Literal["parameters", "state", "none"]


class Pool(Protocol):
    """The models of one learner, numbered in the order in which they start.

    It is a compiled named tuple, or else a Python object with `arrays` and `restore` as a `Stage` has them.
    """

    def size(self) -> int: ...

    def start(self, parent: int) -> None:
        """Add a model, from a parent or FRESH."""

    def learn(self, models: Ints, block: Block, row: int, label: float) -> None:
        """Teach a row of the block's batches to these models."""

    def score(self, models: Ints, block: Block, row: int, scores: Floats) -> None:
        """Fill `scores[i]` with the scores that `models[i]` gives a row."""

    def can_start(self, models: int) -> bool: ...

    def with_models(self, models: int) -> "Pool":
        """With room to start so many more."""


class PythonPool:
    """What the pools share whose models are Python objects."""

    def __init__(self, shape: Shape, warm_start: WarmStart) -> None:
        self.shape, self.warm_start = shape, warm_start
        self.models: list[Any] = []

    @abstractmethod
    def fresh(self) -> Any: ...

    @abstractmethod
    def copy(self, parent: Any, forget: bool) -> Any:
        """A copy of a model, without its step-size state if `forget`."""

    def size(self) -> int:
        return len(self.models)

    def start(self, parent: int) -> None:
        inherits = parent != FRESH and self.warm_start != "none"
        forget = self.warm_start == "parameters"
        self.models.append(self.copy(self.models[parent], forget) if inherits else self.fresh())

    def can_start(self, models: int) -> bool:
        return True

    def with_models(self, models: int) -> Any:
        return self


class Learner(Options):
    """A rule that learns from one row at a time."""

    name: ClassVar[str]
    targets: ClassVar[tuple[type, ...]] = (Classes, Numbers)  # that it can learn
    gives_probabilities: ClassVar[bool] = True  # if not, its scores only rank the classes
    needs_unit_labels: ClassVar[bool] = True  # whether its steps assume numbers of about unit size

    @property
    def library(self) -> str | None:
        """Identifies the outside code that its results depend on, if any."""
        return None

    @property
    def params(self) -> dict[str, Any]:
        """Its options, as a config writes them."""
        return self.model_dump()

    def objection(self, target: Target) -> str | None:
        """Why it cannot learn this target, if it cannot."""
        if isinstance(target, self.targets):
            return None
        return f"{self.name} predicts {'numbers' if isinstance(target, Classes) else 'classes'} only"

    @abstractmethod
    def pool(self, shape: Shape, warm_start: WarmStart) -> Pool:
        """An empty pool."""

    def model_bytes(self, shape: Shape) -> int:
        """Roughly the memory of one model, with room to grow."""
        return 32 * shape.target.scores * (shape.features + 1)

    def stage(self, shape: Shape, pool: Pool, column: int, instances: int = 0, ranks: bool = False) -> Stage:
        """A pool that follows the latest router with so many instances, or with none is a single model.

        With `ranks`, scores that are no probabilities are handed on as they are.
        """
        numbers = isinstance(shape.target, Numbers)
        moments = np.zeros(MOMENTS if numbers and self.needs_unit_labels else 0)
        certain = not (numbers or ranks or self.gives_probabilities)
        state = Learning(pool, moments, np.zeros(1, np.int64), column, instances, certain)
        return Stage(state, in_python=isinstance(pool, PythonPool))


@stepping
class Learning(NamedTuple):
    """For each step: learn its batch, start its new models, and score its rows."""

    pool: Any
    moments: Floats  # of the labels, where the models learn those standardised
    first: Scratch[Ints]  # the close set of a single model
    column: int
    instances: int
    certain: bool

    def has_room(self, block: Block, step: int) -> bool:
        return bool(self.pool.can_start(self.instances or 1 - self.pool.size()))

    def grown(self, block: Block, step: int) -> "Learning":
        return self._replace(pool=self.pool.with_models(self.instances or 1))

    def reveal(self, block: Block, step: int, work: Work) -> None:
        for row in block.revealed(step):
            label = block.batch_y[row]
            if len(self.moments):
                observe_robustly(self.moments, label)
                label = standardised(self.moments, label)
            close = work.members[work.spans[row, 0] : work.spans[row, 1]] if self.instances else self.first
            self.pool.learn(close, block, row, label)

    def predict(self, block: Block, step: int, work: Work) -> None:
        active = work.active[step, : self.instances] if self.instances else self.first
        for at in range(len(active)):
            parent = work.parents[step, at] if self.instances else OLD if self.pool.size() else FRESH
            if parent != OLD:
                self.pool.start(parent)
            work.model[step, self.column + at] = work.numbers[step, at] if self.instances else 0
        for row in block.predicted(step):
            scores = work.scores[row, self.column : self.column + len(active)]
            self.pool.score(active, block, row, scores)
            for at in range(len(active) if self.certain else 0):
                make_certain(scores[at])
            for at in range(len(active) if len(self.moments) else 0):
                unit = deviation(self.moments) if self.moments[SQUARES] else 0.0
                forecast = self.moments[MEAN] + unit * scores[at, FORECAST]
                scores[at, FORECAST] = forecast if math.isfinite(forecast) else self.moments[MEAN]
