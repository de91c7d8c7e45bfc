"""Processes for real learners: linear and logistic models whose coefficients move, and an autoregression."""

from abc import abstractmethod
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from crm.core.arrays import Floats
from crm.datasets.processes.base import Process, Realisation, Transitions, walk

Coefficient = Annotated[float, Field(ge=-1e6, le=1e6)]
Deviation = Annotated[float, Field(ge=1e-6, le=1e6)]


class Autoregressive(Process):
    """yₜ = `coefficient` × yₜ₋₁ + normal noise, from its stationary law. Its features are `lags` labels."""

    name = "autoregressive"
    numbers = True
    coefficient: float = Field(default=0.9, gt=-1, lt=1)
    noise: Deviation = 1.0
    lags: int = Field(default=0, ge=0, le=100)

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        from scipy.signal import lfilter

        variances = np.full(steps, self.noise**2)
        variances[0] /= 1 - self.coefficient**2
        labels = lfilter([1], [1, -self.coefficient], random.normal(0, np.sqrt(variances)))
        earlier = np.append(np.zeros(self.lags + 1), labels)
        lagged = np.lib.stride_tricks.sliding_window_view(earlier, self.lags + 1)[:steps, ::-1]
        means = self.coefficient * lagged[:, :1]
        features = lagged[:, : self.lags] if self.lags else None
        return Realisation(labels, np.column_stack([means, variances]), features, parameters=means)


class _Model(Process):
    """Independent standard normal features, and a label that depends on w·x + b.

    Each row of `coefficients` is a w followed by its b.
    """

    coefficients: list[Annotated[list[Coefficient], Field(min_length=2, max_length=101)]] = Field(
        default=[[2, 1, 1.5], [-2, 1, -1.5]], min_length=2, max_length=50
    )

    @model_validator(mode="after")
    def _alike(self) -> Self:
        if len({len(row) for row in self.coefficients}) > 1:
            raise ValueError("each row of `coefficients` needs the same number of them")
        return self

    def inputs(self, random: np.random.Generator, steps: int) -> Floats:
        """The features, followed by a 1."""
        return np.column_stack([random.normal(size=(steps, len(self.coefficients[0]) - 1)), np.ones(steps)])

    @abstractmethod
    def labels(self, random: np.random.Generator, margins: Floats) -> NDArray[Any]: ...

    @abstractmethod
    def log_likelihoods(self, margins: Floats, labels: Floats) -> Floats: ...

    @abstractmethod
    def laws(self, margins: Floats, chances: Floats) -> Floats:
        """Of a label whose w·x + b is each of its row of `margins` with these chances."""


class _Logistic(_Model):
    def labels(self, random: np.random.Generator, margins: Floats) -> NDArray[Any]:
        return (random.logistic(size=len(margins)) < margins).astype(np.int64)

    def log_likelihoods(self, margins: Floats, labels: Floats) -> Floats:
        return np.asarray(-np.logaddexp(0, (1 - 2 * labels) * margins))

    def laws(self, margins: Floats, chances: Floats) -> Floats:
        ones = (chances * (1 + np.tanh(margins / 2)) / 2).sum(axis=1)
        return np.column_stack([1 - ones, ones])


class _Linear(_Model):
    numbers = True
    noise: Deviation = 1.0

    def labels(self, random: np.random.Generator, margins: Floats) -> NDArray[Any]:
        return random.normal(margins, self.noise)

    def log_likelihoods(self, margins: Floats, labels: Floats) -> Floats:
        return -(((labels - margins) / self.noise) ** 2) / 2

    def laws(self, margins: Floats, chances: Floats) -> Floats:
        means = (chances * margins).sum(axis=1, keepdims=True)
        return np.column_stack([means, self.noise**2 + (chances * (margins - means) ** 2).sum(axis=1)])


class _Switching(_Model):
    """A hidden chain chooses the coefficients. The law is given what was observed, by the forward filter."""

    transitions: Transitions = Field(default=[[0.99, 0.01], [0.01, 0.99]])

    @model_validator(mode="after")
    def _one_per_regime(self) -> Self:
        if len(self.coefficients) != len(self.transitions):
            raise ValueError("give a row of `coefficients` for each row of `transitions`")
        return self

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        transitions, coefficients = np.array(self.transitions), np.array(self.coefficients)
        beliefs = np.full((steps, len(transitions)), 1 / len(transitions))
        x, regimes = self.inputs(random, steps), walk(random, beliefs[0], transitions, steps)
        margins = x @ coefficients.T
        labels = self.labels(random, margins[np.arange(steps), regimes])
        evidence = self.log_likelihoods(margins, labels[:, None])
        likelihoods = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        for step in range(1, steps):
            belief = beliefs[step - 1] * likelihoods[step - 1] @ transitions
            beliefs[step] = belief / belief.sum()
        return Realisation(labels, self.laws(margins, beliefs), x[:, :-1], parameters=beliefs @ coefficients)


class _Drifting(_Model):
    """The coefficients move at an even pace from each row to the next."""

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        times, knots = np.linspace(0, 1, steps), np.linspace(0, 1, len(self.coefficients))
        path = np.column_stack([np.interp(times, knots, values) for values in np.array(self.coefficients).T])
        x = self.inputs(random, steps)
        margins = (x * path).sum(axis=1)
        laws = self.laws(margins[:, None], np.ones((steps, 1)))
        return Realisation(self.labels(random, margins), laws, x[:, :-1], parameters=path)


class SwitchingLogistic(_Switching, _Logistic):
    name = "switching-logistic"


class DriftingLogistic(_Drifting, _Logistic):
    name = "drifting-logistic"


class SwitchingLinear(_Switching, _Linear):
    name = "switching-linear"


class DriftingLinear(_Drifting, _Linear):
    name = "drifting-linear"


REGRESSIONS = (Autoregressive, SwitchingLogistic, DriftingLogistic, SwitchingLinear, DriftingLinear)
