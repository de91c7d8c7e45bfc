"""Gaussian linear classifiers (section 5.5). A state is the mean μ of N(μ, I), and the prior is N(0, I)."""

import math

import numpy as np
from scipy.special import ndtr

from crm.core.arrays import Floats, Ints
from crm.engine.kernels import kernel
from crm.multitask.descent import descend
from crm.multitask.family import WITNESSES, Family, checked_count, with_intercept
from crm.streams.task import Dimensions, Sample

PEAK = 1 / math.sqrt(2 * math.pi)  # of the normal density φ
CELLS = 1 << 20  # states × rows that are scored at once


class Linear(Family):
    """Two classes. A row's loss is Φ̄(y⟨μ, x⟩ / ‖x‖), with y = ±1 and Φ̄ the normal upper tail.

    With `intercept`, each row gains a last feature of 1. `seed` draws the witnesses.

    Args:
        features: the length of a row.
        seed: of the hypotheses over which the distances between tasks take their supremum.
    """

    def __init__(self, features: int, intercept: bool = True, seed: int = 0) -> None:
        self.shape = Dimensions(checked_count("features", features, 1, 100_000), 2)
        self._intercept = intercept
        self.prior = np.zeros(features + intercept)
        self._witnesses = np.random.default_rng(seed).standard_normal((WITNESSES, len(self.prior)))
        if intercept:
            self._witnesses[0, :-1] = 0  # a constant rule, which notices a change in class shares

    def _directions(self, x: Floats) -> Floats:
        rows = with_intercept(x) if self._intercept else x
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
        return rows / np.where(lengths > 0, lengths, 1)

    def _signed(self, sample: Sample) -> Floats:
        return self._directions(sample.x) * (2.0 * sample.y - 1)[:, None]

    def iterates(self, start: Floats, sample: Sample, eta: float) -> Floats:
        return _iterates(start, self._signed(sample), eta / len(sample.y))

    def fit(self, sample: Sample, weight: float, guess: Floats) -> Floats:
        """A local minimum: the objective is not convex."""
        signed, weights = self._signed(sample), weight * sample.weights

        def objective(mean: Floats) -> tuple[float, Floats]:
            margins = signed @ mean
            pull = (weights * np.exp(-0.5 * margins**2)) @ signed
            return weights @ ndtr(-margins) + mean @ mean / 2, mean - PEAK * pull

        return descend(objective, guess, 1.0, steps=200)

    def shares(self, states: Floats, weights: Floats, x: Floats) -> Floats:
        parts = np.array_split(self._directions(x), 1 + len(states) * len(x) // CELLS)
        positive = np.concatenate([ndtr(part @ states.T) @ weights for part in parts]).clip(0, 1)
        return np.column_stack([1 - positive, positive])

    def decide(self, states: Floats, weights: Floats, x: Floats) -> Ints:
        return (self._directions(x) @ (weights @ states) > 0).astype(np.int64)

    def witnesses(self, x: Floats) -> Ints:
        return (self._witnesses @ self._directions(x).T > 0).astype(np.int64)


@kernel
def _bisect(margin: float, rate: float, low: float, high: float) -> float:
    """Where s − rate · φ(margin + s) turns positive, or an end of the interval if it does not."""
    for _ in range(60):
        middle = (low + high) / 2
        if middle < rate * PEAK * math.exp(-0.5 * (margin + middle) ** 2):
            low = middle
        else:
            high = middle
    return low


@kernel
def _cost(margin: float, rate: float, move: float) -> float:
    return rate * math.erfc((margin + move) / math.sqrt(2)) / 2 + move**2 / 2


@kernel
def best_move(margin: float, rate: float) -> float:
    """The global minimiser s of rate · Φ̄(margin + s) + s² / 2: equation 5.12 along the row's direction.

    The slope has the sign of ln s + (margin + s)² / 2 − ln(rate · φ(0)). That rises with s, except between
    the roots of s² + margin · s + 1, which exist for a margin below −2. So each side has one minimum at most.
    """
    furthest = min(rate * PEAK, math.sqrt(2 * rate))
    if margin >= -2:
        return _bisect(margin, rate, 0.0, furthest)
    root = (math.sqrt(margin**2 - 4) - margin) / 2  # the other is its inverse
    near = _bisect(margin, rate, 0.0, min(1 / root, furthest))
    far = _bisect(margin, rate, root, furthest) if root < furthest else near
    return far if _cost(margin, rate, far) < _cost(margin, rate, near) else near


@kernel
def _iterates(start: Floats, signed: Floats, rate: float) -> Floats:
    means, mean = np.empty_like(signed), start.copy()
    for row in range(len(signed)):
        mean += best_move((mean * signed[row]).sum(), rate) * signed[row]
        means[row] = mean
    return means
