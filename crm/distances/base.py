"""The contract of a distance between histories."""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from crm.core.arrays import Floats
from crm.engine.blocks import Block, Shape
from crm.engine.buffers import Ragged
from crm.engine.kernels import Specialised, reference
from crm.engine.stages import Stage, Work, stepping
from crm.engine.targets import Classes, Numbers

HISTORIES_AT_ONCE = 256  # that room is made for, each as long as the longest so far


class Past(Protocol):
    """The compiled half of a distance: a named tuple that follows a stream. A history is a flat vector."""

    @property
    def history(self) -> Floats:
        """The current step's is `history[:length()]`, and no history so far was longer than all of it."""

    def length(self) -> int: ...

    def has_room(self, block: Block, step: int) -> bool: ...

    def grown(self, block: Block, step: int) -> "Past": ...

    def begin(self, block: Block, step: int) -> None:
        """Make the history that of a new step, whose batch has just been revealed."""

    def see(self, block: Block, step: int) -> None:
        """Take note of the step's own rows, which may come in pieces."""

    def between(self, a: Floats, b: Floats) -> float:
        """The exact distance. Its digits depend on the pair alone."""


class Estimate(NamedTuple):
    values: Floats
    slack: float  # no value is further than this from the exact one


class Distance(ABC):
    """Compares the histories of a stream's steps. It need not be a metric."""

    default_history: ClassVar[int] = 1
    targets: ClassVar[tuple[type, ...]] = (Classes, Numbers)  # that it can be used with
    in_python: ClassVar[bool] = False  # if so, `estimate` is exact, and stands in for `Past.between`

    def __init__(self, shape: Shape, history: int = 1) -> None:
        self.shape, self.history = shape, history

    @abstractmethod
    def past(self) -> Past:
        """Its state at the start of a stream."""

    @abstractmethod
    def estimate(self, a: Ragged, b: Ragged) -> Estimate:
        """The distance of each history in `a` to each in `b`, but for rounding. Neither is empty."""

    def among(self, histories: Ragged) -> Floats:
        """The exact distance from each of these histories to each earlier one."""
        past, count = self.past(), histories.number[0]
        distances = np.empty(count * (count - 1) // 2)
        Specialised(_measure_pairs, past)(past, histories, distances)
        return distances

    def seconds_per_pair(self, rows_per_step: float) -> float:
        """Roughly what one exact distance costs, on a common processor."""
        return 1e-9 * (20 + self.shape.features / 2)


def _measure_pairs(past: Past, histories: Ragged, distances: Floats) -> None:
    past, histories = reference(past), reference(histories)
    values, edges, pair = histories.values, histories.edges, 0
    for later in range(histories.number[0]):
        history = values[edges[later] : edges[later + 1]]
        for earlier in range(later):
            distances[pair] = past.between(history, values[edges[earlier] : edges[earlier + 1]])
            pair += 1


@stepping
class _Collector(NamedTuple):
    past: Any
    histories: Ragged

    def has_room(self, block: Block, step: int) -> bool:
        return bool(self.past.has_room(block, step) and self.histories.takes(len(self.past.history)))

    def grown(self, block: Block, step: int) -> "_Collector":
        past, steps = self.past.grown(block, step), block.steps - step
        return _Collector(
            past, self.histories.room_for(steps, min(steps, HISTORIES_AT_ONCE) * len(past.history))
        )

    def predict(self, block: Block, step: int, work: Work) -> None:
        if block.begins(step):
            self.past.begin(block, step)
        self.histories.append(self.past.history[: self.past.length()])
        self.past.see(block, step)


def histories_ahead(past: Past, block: Block) -> Ragged:
    """The history of each of an encoded block's steps. `past` stays where it is."""
    stage = Stage(_Collector(deepcopy(past), Ragged.of()))
    stage.run(block, Work.empty(block))
    histories: Ragged = stage.state.histories
    return histories
