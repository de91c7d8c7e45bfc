"""All distributions over a finite class. A state is the logarithm of each hypothesis's probability."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from crm.core.arrays import Floats, Ints
from crm.errors import CrmError
from crm.multitask.family import Family, Predictor, checked_count, with_intercept
from crm.streams.task import Dimensions, Sample


class Finite(Family):
    """All distributions over a finite class.

    Args:
        hypotheses: maps rows to the class that each hypothesis gives each, as (hypotheses, rows).
        features: the length of a row.
        classes: how many there are.
        prior: a probability for each hypothesis; by default uniform.
    """

    exact = True

    def __init__(
        self,
        hypotheses: Callable[[Floats], ArrayLike],
        features: int,
        classes: int = 2,
        prior: ArrayLike | None = None,
    ) -> None:
        self.shape = Dimensions(
            checked_count("features", features, 1, 100_000), checked_count("classes", classes, 2, 1000)
        )
        self._hypotheses = hypotheses
        size = len(np.atleast_2d(hypotheses(np.zeros((1, features)))))
        shares = np.ones(size) if prior is None else np.asarray(prior, np.float64)
        if not size or shares.shape != (size,) or not ((shares > 0) & np.isfinite(shares)).all():
            raise CrmError(f"`prior` needs a probability above 0 for each of the {size} hypotheses.")
        self.prior = _normalised(np.log(shares))

    @classmethod
    def circle(cls, size: int) -> "Finite":
        """`size` half-planes through the origin, evenly turned. The first gives class 1 where x₁ > 0."""
        turns = 2 * np.pi * np.arange(size) / size
        weights = np.zeros((size, 2, 3))
        weights[:, 1, 0], weights[:, 1, 1] = np.cos(turns), np.sin(turns)
        return cls(partial(_linear_rules, weights), 2)

    @classmethod
    def random(cls, size: int, features: int, classes: int = 2, seed: int = 0) -> "Finite":
        """A constant rule for each class, and then linear rules with standard normal weights.

        Args:
            size: the number of rules.
            features: the length of a row.
            classes: how many there are.
            seed: of the weights.
        """
        weights = np.random.default_rng(seed).standard_normal((max(size, classes), classes, features + 1))
        weights[:classes] = 0
        weights[:classes, :, -1] = np.eye(classes)
        return cls(partial(_linear_rules, weights), features, classes)

    def witnesses(self, x: Floats) -> Ints:
        given, expected = np.asarray(self._hypotheses(x)), (len(self.prior), len(x))
        if given.shape != expected or given.dtype.kind not in "biu":
            raise CrmError(f"`hypotheses` must give whole numbers in the shape {expected}.")
        if given.min() < 0 or given.max() >= self.shape.classes:
            raise CrmError(f"`hypotheses` must give classes from 0 to {self.shape.classes - 1}.")
        return given.astype(np.int64, copy=False)

    def risks(self, sample: Sample) -> Floats:
        """Of each hypothesis."""
        risks: Floats = (self.witnesses(sample.x) != sample.y) @ sample.weights
        return risks

    def iterates(self, start: Floats, sample: Sample, eta: float) -> Floats:
        """Qᵢ(h) ∝ Qᵢ₋₁(h) · exp(−η/m · loss(h, zᵢ)) (5.3). In logarithms, no hypothesis is lost for good."""
        mistakes = (self.witnesses(sample.x) != sample.y).T.cumsum(axis=0)
        return _normalised(start - eta / len(sample.y) * mistakes)

    def fit(self, sample: Sample, weight: float, guess: Floats) -> Floats:
        return self.posterior(weight * self.risks(sample))

    def posterior(self, losses: Floats) -> Floats:
        return _normalised(self.prior - losses)

    def mix(self, states: Floats, weights: Floats) -> Predictor:
        """A mixture of distributions over the class is one of them."""
        return Predictor(self, _log_sum(states.T + np.log(weights)).T, np.ones(1))

    def shares(self, states: Floats, weights: Floats, x: Floats) -> Floats:
        mass, given = weights @ np.exp(states), self.witnesses(x)
        return np.column_stack([mass @ (given == label) for label in range(self.shape.classes)])

    def decide(self, states: Floats, weights: Floats, x: Floats) -> Ints:
        votes: Ints = self.shares(states, weights, x).round(12).argmax(axis=1)  # so that equal votes tie
        return votes


def _linear_rules(weights: Floats, x: Floats) -> Ints:
    """Weights are (rules, classes, features + 1), and the highest score wins."""
    rows = with_intercept(x).T
    if weights.shape[1] == 2:
        return ((weights[:, 1] - weights[:, 0]) @ rows > 0).astype(np.int64)
    return np.array([(rule @ rows).argmax(axis=0) for rule in weights])


def _log_sum(logs: Floats) -> Floats:
    top = logs.max(axis=-1, keepdims=True)
    total: Floats = top + np.log(np.exp(logs - top).sum(axis=-1, keepdims=True))
    return total


def _normalised(logs: Floats) -> Floats:
    return logs - _log_sum(logs)
