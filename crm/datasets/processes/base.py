"""The contract of a simulated process, and the parts that several share."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from crm.core.arrays import Floats, Ints
from crm.core.options import Options
from crm.engine.kernels import kernel

MAX_CLASSES = 50


class Realisation(NamedTuple):
    """A label's law is given the past and its own features: a chance per class, or a mean and a variance."""

    labels: NDArray[Any]
    laws: Floats
    features: Floats | None = None
    segments: Ints | None = None  # at each step, the number of change points so far
    parameters: Floats | None = None  # what the oracle compares between steps, if not their laws


class Process(Options):
    name: ClassVar[str]
    numbers: ClassVar[bool] = False  # whether its labels are numbers
    predetermined: ClassVar[bool] = False  # whether its laws are the same on every realisation

    @abstractmethod
    def sample(self, random: np.random.Generator, steps: int) -> Realisation: ...

    def possible_laws(self, steps: int) -> int | None:
        """How many laws there can be after so many steps, if that is known and they can be listed."""
        return 1 if self.predetermined else None


def _sums_to_one(law: list[float]) -> list[float]:
    if abs(sum(law) - 1) > 1e-6:
        raise ValueError(f"probabilities must sum to 1, and {law} sum to {sum(law):g}")
    return law


def _alike(laws: list[list[float]]) -> list[list[float]]:
    if len({len(law) for law in laws}) > 1:
        raise ValueError("each row needs the same number of probabilities")
    return laws


def _square(laws: list[list[float]]) -> list[list[float]]:
    if len(laws) != len(laws[0]):
        raise ValueError("there must be a row and a column for each state")
    return laws


Law = Annotated[
    list[Annotated[float, Field(ge=0)]],
    Field(min_length=2, max_length=MAX_CLASSES),
    AfterValidator(_sums_to_one),
]
Laws = Annotated[list[Law], Field(min_length=2, max_length=MAX_CLASSES), AfterValidator(_alike)]
Transitions = Annotated[Laws, AfterValidator(_square)]


def _thresholds(laws: Floats) -> Floats:
    """Cumulative probabilities that end at exactly 1."""
    sums = laws.cumsum(axis=-1)
    return np.asarray(sums / sums[..., -1:])


def draw(random: np.random.Generator, laws: Floats) -> Ints:
    """An independent label from each law."""
    labels: Ints = (_thresholds(laws) <= random.random((len(laws), 1))).sum(axis=1)
    return labels


def walk(random: np.random.Generator, start: Floats, transitions: Floats, steps: int) -> Ints:
    """The states of a Markov chain."""
    return _walk(_thresholds(np.vstack([transitions, start])), random.random(steps))


@kernel
def _walk(thresholds: Floats, draws: Floats) -> Ints:
    states, state = np.empty(len(draws), np.int64), len(thresholds) - 1
    for step in range(len(draws)):
        following = 0
        for other in range(thresholds.shape[1]):
            following += thresholds[state, other] <= draws[step]
        states[step] = state = following
    return states
