"""What a bound is asked about, and what it answers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from crm.core.arrays import Floats
from crm.errors import CrmError
from crm.theory.checks import NotApplicable, positive, table, whole
from crm.theory.complexity import Hypotheses
from crm.theory.mixing import Mixing

MAX_SAMPLES = 10**12

Target = Literal["averaged", "path-dependent", "long-term"]  # equations 5 and 4, and the error under Π
Status = Literal["holds", "vacuous", "delta too small"]


@dataclass(frozen=True, eq=False)
class Problem:
    """What a theorem is asked about.

    Args:
        samples: T, the number of points of the process.
        mixing: how fast the process forgets its past.
        hypotheses: a `FiniteClass`, `VCClass` or `LinearClass`.
        delta: the chance that a bound fails.
        loss_bound: M, for losses from 0 to M.
        discrepancy: bounds d̄(t, T + s) for t = 1, 2, …, and its last value stands for all later times.
    """

    samples: int
    mixing: Mixing
    hypotheses: Hypotheses
    delta: float = 0.05
    loss_bound: float = 1.0
    discrepancy: float | Floats | None = None

    def __post_init__(self) -> None:
        whole("number of samples", self.samples, MAX_SAMPLES)
        positive("bound on the loss", self.loss_bound)
        if not 1e-100 <= self.delta < 1:
            raise CrmError(f"delta must be at least 1e-100 and below 1, and is {self.delta}.")
        if self.discrepancy is not None and not np.all(
            np.greater_equal(self.discrepancy, 0) & np.isfinite(self.discrepancy)
        ):
            raise CrmError("The discrepancy must be at least 0, and finite.")

    @cached_property
    def discrepancies(self) -> Floats:
        if self.discrepancy is None and not self.mixing.stationary:
            raise NotApplicable("It needs the discrepancy, since the process is not stationary.")
        given = 0.0 if self.discrepancy is None else self.discrepancy
        values: Floats = table("discrepancy", np.atleast_2d(given))[0, : self.samples]
        return values

    def total_discrepancy(self, points: int) -> float:
        """The sum over the first so many points."""
        first = self.discrepancies[:points]
        return float(first.sum() + (points - len(first)) * self.discrepancies[-1])


@dataclass(frozen=True)
class Bound:
    """With probability 1 − δ, for all hypotheses: true error ≤ `factor` × measured error + Σ `terms`."""

    target: Target  # which true error
    terms: Mapping[str, float]
    ceiling: float  # that the true error is below anyway
    estimated: bool  # whether it rests on an estimated mixing rate, and so is no guarantee
    block: int | None = None  # a: the length of a block, or the spacing of a sub-sample
    delta_left: float = 1.0  # δ': what the dependence leaves of δ
    factor: float = 1.0
    horizon: int | None = None  # s, for the path-dependent error
    settings: Mapping[str, float] = field(default_factory=dict)  # the other numbers that its formula took

    def gap(self, measured: float = 0.0) -> float:
        """How far the true error can be above this measured one. It is infinite where there is no bound."""
        return (self.factor - 1) * measured + math.fsum(self.terms.values())

    @property
    def status(self) -> Status:
        if self.delta_left <= 0:
            return "delta too small"
        return "holds" if self.gap() < self.ceiling else "vacuous"


def with_settings(bound: Bound, **settings: float) -> Bound:
    return replace(bound, settings={**bound.settings, **settings})


def no_bound(problem: Problem, target: Target, block: int | None = None, delta_left: float = 1.0) -> Bound:
    """Where there are too few points for a theorem, or the dependence uses up δ."""
    terms = {"concentration": math.inf}
    return Bound(target, terms, problem.loss_bound, problem.mixing.estimated, block, delta_left)
