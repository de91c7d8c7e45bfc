"""The contract of a distance between histories."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from crm.core.arrays import Floats
from crm.core.stream import Block, Size

Histories = NDArray[Any]  # one entry per step along the first axis; the rest is the distance's own affair


class Estimate(NamedTuple):
    values: Floats
    slack: float  # no value is further than this from the exact one


class Distance(ABC):
    """Follows one stream, and compares the histories of its steps. It need not be a metric."""

    default_history: ClassVar[int] = 1

    @abstractmethod
    def histories(self, block: Block) -> Histories:
        """The history of each step of the next block, as it stands after that step's reveal."""

    @abstractmethod
    def between(self, a: Histories, b: Histories) -> Floats:
        """The distance of every `a[i]` to every `b[j]`. Each value's digits depend on its pair alone."""

    def estimate(self, a: Histories, b: Histories) -> Estimate:
        """`between`, but for rounding, where that is faster."""
        return Estimate(self.between(a, b), 0.0)

    def keys(self, histories: Histories) -> list[bytes]:
        """Values that are equal only for equal histories."""
        return [history.tobytes() for history in histories]

    def seconds_per_pair(self, size: Size) -> float:
        """Roughly what one value of `between` costs, on a common processor."""
        return 1e-9 * (20 + size.shape.features / 2)
