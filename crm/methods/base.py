"""The contract of a method."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

from crm.core.arrays import Floats, Ints
from crm.core.options import Options
from crm.core.stream import Block, Shape, Size
from crm.learners.base import Learner


@dataclass(frozen=True)
class Variant:
    """What sets one result apart from the others on the same stream under the same feedback."""

    method: str
    learner: str | None = None
    distance: str | None = None
    threshold: float | None = None
    method_params: dict[str, Any] = field(default_factory=dict)
    learner_params: dict[str, Any] = field(default_factory=dict)

    @property
    def params(self) -> str:
        return json.dumps(self.method_params | self.learner_params, sort_keys=True, default=str)


class Outcome(NamedTuple):
    """One variant's answer to a block."""

    predictions: Ints  # per row
    model: Ints | None = None  # per step: the active model, counted from 0 in the order of starting
    choice: Ints | None = None  # per step: the position in its grid of the instance that was selected
    scores: Floats | None = None  # (rows, classes), of which the prediction is the first highest

    def during(self, block: Block) -> "Outcome":
        """The predictions and models of a block, from an outcome over the whole stream."""
        model = None if self.model is None else self.model[block.first_step :][: block.steps]
        return Outcome(self.predictions[block.first_row :][: len(block.x)], model)


class Setting(NamedTuple):
    """All that a method is told before a stream starts."""

    shape: Shape
    learners: Sequence[Learner]
    seed: Sequence[int] = (0,)
    endless: bool = False  # a deployed model must go on where an experiment would stop at a limit


def seed_of(seed: int, stream: str) -> tuple[int, int]:
    """What a stream's random draws depend on: the config's seed and the stream's name."""
    return seed, int.from_bytes(hashlib.sha256(stream.encode()).digest()[:8])


class Cost(NamedTuple):
    seconds: float  # a rough upper guess
    advice: str  # on how to make it less


class Engine(Protocol):
    """A method at some point of a stream.

    It can be pickled between blocks, and its outcomes do not depend on how the stream is cut into blocks.
    """

    def advance(self, block: Block) -> list[Outcome]:
        """An outcome for each of the method's variants, in their order."""


class Method(Options):
    """One entry of a config's `methods`."""

    name: ClassVar[str]

    @abstractmethod
    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        """The results that it gives."""

    @abstractmethod
    def start(self, setting: Setting) -> Engine:
        """Its engine, before the first step."""

    def outputs(self, learners: Sequence[Learner]) -> int:
        """How many sets of scores it holds for each row of a block."""
        return len(self.variants(learners))

    def objection(self, learner: Learner) -> str | None:
        """Why it cannot work with this learner, if it cannot. It is then never started with it."""
        return None

    def usable(self, learners: Sequence[Learner]) -> list[Learner]:
        return [learner for learner in learners if self.objection(learner) is None]

    def cost(self, size: Size, learners: Sequence[Learner]) -> Cost | None:
        """The time that it takes, where that grows with the square of the stream."""
        return None
