"""The contract of a learner, and of the pool that holds its models."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.options import Options
from crm.engine.blocks import Block, Shape
from crm.engine.kernels import compiled
from crm.engine.stages import FRESH
from crm.engine.targets import FORECAST, Classes, Numbers, Target, make_certain
from crm.features.scaling import MEAN, MOMENTS, SQUARES, deviation, observe_robustly, standardised

WarmStart = Literal["parameters", "state", "none"]

OTHER_KIND = {"classes": "numbers", "numbers": "classes"}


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
    needs_standard_numbers: ClassVar[bool] = True  # whether its steps assume labels of a size near 1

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
        return f"{self.name} predicts {OTHER_KIND[target.kind]} only"

    @abstractmethod
    def pool(self, shape: Shape, warm_start: WarmStart) -> Pool:
        """An empty pool."""

    def model_bytes(self, shape: Shape) -> int:
        """Roughly the memory of one model, with room to grow."""
        return 32 * shape.target.scores * (shape.features + 1)

    def conversion(self, target: Target, ranks: bool = False) -> "Conversion":
        """With `ranks`, scores that are no probabilities are handed on as they are."""
        standardises = self.needs_standard_numbers and isinstance(target, Numbers)
        return Conversion(np.zeros(MOMENTS if standardises else 0), not (ranks or self.gives_probabilities))


@compiled
class Conversion(NamedTuple):
    """Between the labels and scores of a stream, and those of a learner's models."""

    moments: Floats  # of the labels, where the models learn those standardised; else empty
    certain: bool  # whether the best class gets all the probability

    def label_to_learn(self, label: float) -> float:
        if not len(self.moments):
            return label
        observe_robustly(self.moments, label)
        return standardised(self.moments, label)

    def convert_scores(self, scores: Floats) -> None:
        """In place, those that some models have given a row."""
        if self.certain:
            for model in range(len(scores)):
                make_certain(scores[model])
        if len(self.moments):
            spread = deviation(self.moments) if self.moments[SQUARES] else 0.0
            for model in range(len(scores)):
                forecast = self.moments[MEAN] + spread * scores[model, FORECAST]
                scores[model, FORECAST] = forecast if math.isfinite(forecast) else self.moments[MEAN]
