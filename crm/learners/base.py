"""The contract of a learner, and the one loop that replays routes on a pool of its models."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, cast

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.kernels import inlined
from crm.core.options import Options
from crm.core.stream import Block, Shape

WarmStart = Literal["parameters", "state", "none"]

FRESH = -1  # the parent of a model that starts from nothing
OLD = -2  # in place of a parent, where the active model is not new


class Routes(NamedTuple):
    """Which models of a pool start, predict and learn during a block.

    A pool serves several instances of a method, such as the thresholds of a grid. Its models are numbered
    in the order in which they start, whichever instance they belong to.
    """

    models: int  # in the pool at the end of the block
    active: Ints  # (steps, instances): the model that predicts
    parents: Ints  # (steps, instances): where that model comes from
    members: Ints  # revealed row r trains the models members[first[r]:last[r]]
    first: Ints
    last: Ints


class Pool(Protocol):
    """The models of one learner. It can be pickled between blocks."""

    def replay(self, block: Block, routes: Routes) -> Floats:
        """Scores (rows, instances, classes). The prediction is the first class with the highest score."""


class Learner(Options):
    """A rule that learns from one row at a time."""

    name: ClassVar[str]
    logits: ClassVar[bool] = True  # whether the softmax of its scores is its probabilities

    @property
    def library(self) -> str | None:
        """Identifies the outside code that its results depend on, if any."""
        return None

    @property
    def params(self) -> dict[str, Any]:
        """Its options, as a config writes them."""
        return self.model_dump()

    @abstractmethod
    def pool(self, shape: Shape, warm_start: WarmStart) -> Pool:
        """An empty pool."""

    def model_bytes(self, shape: Shape) -> int:
        """Roughly the memory of one model, with room to grow."""
        return 32 * shape.classes * (shape.features + 1)


@inlined
def replay(
    learn: Callable[[Any, Ints, Block, int], None],
    start: Callable[[Any, int, int], None],
    score: Callable[[Any, Ints, Block, int, Floats], None],
    pool: Any,
    block: Block,
    routes: Routes,
    scores: Floats,
) -> None:
    """For each step: learn its batch, start its new models, and score its rows.

    Kernels inline this loop, and a `PythonPool` runs it uncompiled.
    """
    for step in range(len(block.edges) - 1):
        for row in range(block.batch_edges[step], block.batch_edges[step + 1]):
            learn(pool, routes.members[routes.first[row] : routes.last[row]], block, row)
        active = routes.active[step]
        for instance in range(len(active)):
            if routes.parents[step, instance] != OLD:
                start(pool, active[instance], routes.parents[step, instance])
        for row in range(block.edges[step], block.edges[step + 1]):
            score(pool, active, block, row, scores)


@inlined
def no_start(pool: Any, model: int, parent: int) -> None:
    """For a pool that is one model from the outset."""


class PythonPool(ABC):
    """A pool whose models are Python objects, kept in the order in which they are added."""

    def __init__(self, shape: Shape, warm_start: WarmStart) -> None:
        self.shape, self.warm_start = shape, warm_start

    @abstractmethod
    def learn(self, models: Ints, block: Block, row: int) -> None:
        """Teach a row of the block's batches to these models."""

    @abstractmethod
    def score(self, models: Ints, block: Block, row: int, scores: Floats) -> None:
        """Fill `scores[row]` with these models' scores."""

    @abstractmethod
    def add_fresh(self) -> None: ...

    @abstractmethod
    def add_copy(self, parent: int, forget: bool) -> None:
        """Add a copy of a model, without its step-size state if `forget`."""

    def _start(self, model: int, parent: int) -> None:
        if parent == FRESH or self.warm_start == "none":
            self.add_fresh()
        else:
            self.add_copy(parent, forget=self.warm_start == "parameters")

    def replay(self, block: Block, routes: Routes) -> Floats:
        scores, kind = np.zeros((len(block.x), routes.active.shape[1], self.shape.classes)), type(self)
        cast(Any, replay).py_func(kind.learn, kind._start, kind.score, self, block, routes, scores)
        return scores
