"""The contract of a family of Gibbs predictors, and the mixtures of its members that serve tasks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from crm.core.arrays import Floats, Ints
from crm.errors import CrmError
from crm.streams.task import Dimensions, Sample, checked_rows, checked_sample

WITNESSES = 256  # hypotheses that stand in for an infinite class
MAX_ETA = 1e9


class Family(ABC):
    """The thesis's Δ: distributions over hypotheses. One of them is a *state*, a vector of its parameters.

    A family never changes, so learners can share one.
    """

    exact: ClassVar[bool] = False  # whether its witnesses are all of its hypotheses
    shape: Dimensions
    prior: Floats

    @abstractmethod
    def iterates(self, start: Floats, sample: Sample, eta: float) -> Floats:
        """A state per row: Qᵢ = argmin η/m · E_Q loss(h, zᵢ) + KL(Q | Qᵢ₋₁), from Q₀ = `start` (5.2)."""

    @abstractmethod
    def fit(self, sample: Sample, weight: float, guess: Floats) -> Floats:
        """argmin `weight` · (the mean loss of Q) + KL(Q | prior). Any search starts at `guess`."""

    @abstractmethod
    def shares(self, states: Floats, weights: Floats, x: Floats) -> Floats:
        """(rows, classes): how likely a hypothesis drawn from the mixture is to give each class."""

    @abstractmethod
    def decide(self, states: Floats, weights: Floats, x: Floats) -> Ints:
        """The classes that the mixture's deterministic counterpart gives."""

    @abstractmethod
    def witnesses(self, x: Floats) -> Ints:
        """(hypotheses, rows): the classes given by fixed hypotheses, over which suprema are taken."""

    def mix(self, states: Floats, weights: Floats) -> "Predictor":
        return Predictor(self, states, weights)


@dataclass(frozen=True, eq=False)
class Predictor:
    """A Gibbs predictor: for each row it draws a state by `weights`, and a hypothesis from that state."""

    family: Family
    states: Floats
    weights: Floats

    @staticmethod
    def average(predictors: Sequence["Predictor"], shares: Sequence[float]) -> "Predictor":
        weights = np.concatenate([p.weights * share for p, share in zip(predictors, shares, strict=True)])
        return predictors[0].family.mix(np.vstack([p.states for p in predictors]), weights / weights.sum())

    def probabilities(self, x: ArrayLike) -> Floats:
        """(rows, classes): how likely it is to give each class to each of the rows `x`."""
        return self.family.shares(self.states, self.weights, checked_rows(x, self.family.shape))

    def draw(self, x: ArrayLike, seed: int | np.random.Generator | None = None) -> Ints:
        """Its random prediction for each of the rows `x`, which `seed` makes repeatable."""
        below = self.probabilities(x).cumsum(axis=1)[:, :-1]
        classes: Ints = (below <= np.random.default_rng(seed).random((len(below), 1))).sum(axis=1)
        return classes

    def predict(self, x: ArrayLike) -> Ints:
        """The classes of the rows `x` by the mean parameters (section 5.5), or a finite class's vote."""
        return self.family.decide(self.states, self.weights, checked_rows(x, self.family.shape))

    def risk(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> float:
        """The expected error rate of `draw` on the rows `x` with the classes `y` and any `weights`."""
        sample = checked_sample(x, y, weights, self.family.shape)
        right = self.family.shares(self.states, self.weights, sample.x)[np.arange(len(sample.y)), sample.y]
        return float(sample.weights @ (1 - right))


def with_intercept(x: Floats) -> Floats:
    return np.hstack([x, np.ones((len(x), 1))])


def is_number(value: object) -> bool:
    return isinstance(value, Real)


def checked_count(name: str, value: int, least: int, most: int) -> int:
    if not is_number(value) or not least <= value <= most or value % 1:
        raise CrmError(f"`{name}` must be a whole number from {least} to {most:,}; got {value!r}.")
    return int(value)


def checked_eta(eta: float) -> float:
    if not is_number(eta) or not 0 < eta <= MAX_ETA:
        raise CrmError(f"`eta` must be above 0 and at most {MAX_ETA:g}; got {eta!r}.")
    return float(eta)
