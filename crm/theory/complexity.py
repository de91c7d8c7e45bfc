"""Upper bounds on the Rademacher complexity of a class of losses in [0, M], and the discrepancy."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crm.core.arrays import Floats
from crm.errors import CrmError
from crm.theory.checks import NotApplicable, positive, table, whole


def _massart(log_size: float, points: int, loss_bound: float) -> float:
    """M √(log N / 2m): Massart's lemma for losses less M/2, a shift that leaves the complexity as it is."""
    return loss_bound * math.sqrt(log_size / (2 * points))


class Hypotheses(ABC):
    @abstractmethod
    def rademacher(self, points: int, loss_bound: float = 1.0) -> float:
        """R_m, for any m independent points."""

    @abstractmethod
    def sequential(self, points: int, loss_bound: float = 1.0) -> float:
        """The sequential complexity (equation 15)."""

    @abstractmethod
    def fixed_point(self, points: int, loss_bound: float = 1.0) -> float:
        """Theorem 5's r*, for the loss divided by M."""

    @abstractmethod
    def log_level_sets(self, points: int) -> float:
        """log S_Q: the ways in which the sets {z: loss(h, z) ≥ t} can split these points (section 8)."""


@dataclass(frozen=True)
class FiniteClass(Hypotheses):
    """Any `size` hypotheses."""

    size: int

    def __post_init__(self) -> None:
        whole("number of hypotheses", self.size)

    def rademacher(self, points: int, loss_bound: float = 1.0) -> float:
        return _massart(math.log(self.size), points, loss_bound)

    def sequential(self, points: int, loss_bound: float = 1.0) -> float:
        return self.rademacher(points, loss_bound)  # Massart's proof works on trees

    def fixed_point(self, points: int, loss_bound: float = 1.0) -> float:
        """Of ψ(r) = √(2rL) + L/3 with L = log N / m, from Bernstein's maximal inequality."""
        return (math.sqrt(2) + math.sqrt(10 / 3)) ** 2 / 4 * math.log(self.size) / points

    def log_level_sets(self, points: int) -> float:
        return math.log(self.size * (points + 1))


@dataclass(frozen=True)
class VCClass(Hypotheses):
    """Binary classifiers under the 0-1 loss, or an unbounded loss whose level sets have this `dimension`."""

    dimension: int

    def __post_init__(self) -> None:
        whole("VC dimension", self.dimension)

    def _log_growth(self, points: int) -> float:
        """Sauer's lemma: at most (em / d)ᵈ labellings."""
        d = min(self.dimension, points)
        return min(points * math.log(2), d * math.log(math.e * points / d))

    def rademacher(self, points: int, loss_bound: float = 1.0) -> float:
        return _massart(self._log_growth(points), points, loss_bound)

    def sequential(self, points: int, loss_bound: float = 1.0) -> float:
        raise NotApplicable("It needs the sequential complexity, which the VC dimension does not bound.")

    def fixed_point(self, points: int, loss_bound: float = 1.0) -> float:
        """With L = log growth / m, Massart's lemma and symmetrisation give R ≤ √(2L(r + 2R)), so r* = 6L."""
        return 6 * self._log_growth(points) / points

    def log_level_sets(self, points: int) -> float:
        return float(np.logaddexp(self._log_growth(points), math.log(2)))  # with all points, and with none


@dataclass(frozen=True)
class LinearClass(Hypotheses):
    """x ↦ w·x with ‖w‖ ≤ `norm` and ‖x‖ ≤ `radius`, in any dimension, under a `lipschitz`-Lipschitz loss."""

    norm: float
    radius: float = 1.0
    lipschitz: float = 1.0

    def __post_init__(self) -> None:
        positive("norm of the weights", self.norm)
        positive("radius of the features", self.radius)
        positive("Lipschitz constant", self.lipschitz)

    def rademacher(self, points: int, loss_bound: float = 1.0) -> float:
        """Section 3's Lipschitz constant × radius × norm / √m."""
        return self.lipschitz * self.radius * self.norm / math.sqrt(points)

    def sequential(self, points: int, loss_bound: float = 1.0) -> float:
        """By a cover, since the contraction behind `rademacher` does not carry over to trees.

        A perceptron follows any w·x to within e with k ≤ (radius × norm / e)² signed updates, so (2m + 1)ᵏ
        trees cover the class. This is the Lipschitz constant × e plus Massart's bound, at the best e.
        """
        spread = self.radius * self.norm * _massart(math.log(2 * points + 1), points, loss_bound)
        return 2 * math.sqrt(self.lipschitz * spread)

    def fixed_point(self, points: int, loss_bound: float = 1.0) -> float:
        return self.rademacher(points) / loss_bound  # a constant ψ, which gives no fast rate

    def log_level_sets(self, points: int) -> float:
        raise NotApplicable("It needs the VC dimension of the loss's level sets, which norms do not bound.")


def empirical_rademacher(
    losses: ArrayLike, counts: ArrayLike | None = None, draws: int = 1000, seed: int | np.random.Generator = 0
) -> float:
    """(1/m) E sup_h Σ sign_i × loss(h, z_i) by Monte Carlo.

    Args:
        losses: of each hypothesis on each point, as (hypotheses, points).
        counts: a row for each sample, with how often it holds each point. The result is their mean.
        draws: of signs.
        seed: of those draws.
    """
    values = table("losses", losses)
    whole("number of draws", draws)
    samples = np.ones((1, values.shape[1])) if counts is None else table("counts", np.atleast_2d(counts))
    if samples.shape[1] != values.shape[1] or not samples.any(axis=1).all():
        raise CrmError("Each row of the counts needs a number for each column of the losses, not all 0.")
    centred = values - (values.max(axis=0) + values.min(axis=0)) / 2  # the same mean, with less variance
    random, total = np.random.default_rng(seed), 0.0
    at_once = max(1, (1 << 20) // (len(samples) * max(values.shape)))
    for done in range(0, draws, at_once):
        plus = random.binomial(samples.astype(np.int64), 0.5, (min(at_once, draws - done), *samples.shape))
        total += (((2 * plus - samples) @ centred.T).max(axis=2) / samples.sum(axis=1)).sum()
    return float(total / (draws * len(samples)))


def discrepancy(losses: ArrayLike, first: ArrayLike, second: ArrayLike) -> Floats:
    """Equation 6: sup_h |L₁(h) − L₂(h)|.

    Args:
        losses: of each hypothesis on each point, as (hypotheses, points).
        first: a probability for each point, or a row of them for each of several laws.
        second: the same for the other law.
    """
    values, change = table("losses", losses), np.subtract(first, second)
    if change.shape[-1:] != values.shape[1:]:
        raise CrmError("The laws need a probability for each column of the losses.")
    largest: Floats = abs(change @ values.T).max(axis=-1)
    return largest
