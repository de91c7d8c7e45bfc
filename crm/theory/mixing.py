"""What is assumed of how fast a process forgets its past."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from crm.errors import CrmError, suggest
from crm.theory.checks import NotApplicable, positive

Rate = Callable[[int], float]  # an upper bound on a coefficient at each lag from 1
Coefficient = Literal["beta", "phi", "limit"]

_MEANINGS = {
    "beta": "β (equation 1)",
    "phi": "φ (equation 3)",
    "limit": "the distance to a stationary law (equation 12)",
}


@dataclass(frozen=True)
class _Decay:
    constant: float
    exponent: float

    def __post_init__(self) -> None:
        positive("constant of a mixing rate", self.constant)
        positive("exponent of a mixing rate", self.exponent)


class Algebraic(_Decay):
    """The rate `constant` × lag^−`exponent`, and at most 1."""

    def __call__(self, lag: int) -> float:
        return min(1.0, self.constant * math.pow(lag, -self.exponent))


class Geometric(_Decay):
    """The rate `constant` × exp(−`exponent` × lag), and at most 1."""

    def __call__(self, lag: int) -> float:
        return min(1.0, self.constant * math.exp(-self.exponent * lag))


@dataclass(frozen=True)
class Mixing:
    """The coefficients that are known. The paper's sections 1 and 6 each define a β of their own."""

    beta: Rate | None = None  # equation 1: the future given the past against the future, on average
    phi: Rate | None = None  # equation 3: the same for the worst past
    limit: Rate | None = None  # equation 12: one later point given the past against the stationary law Π
    stationary: bool = False  # whether every point has the law Π, the first too
    estimated: bool = False  # from data, so that no bound is a guarantee

    @classmethod
    def at_rate(
        cls, rate: Rate, coefficient: Coefficient = "beta", stationary: bool = True, estimated: bool = False
    ) -> "Mixing":
        """One coefficient, and those that follow: β ≤ φ, and β bounds equation 12 if it is stationary.

        Args:
            rate: gives an upper bound on the coefficient at a lag, as `Geometric` and `Algebraic` do.
            coefficient: which one it is: `beta`, `phi` or `limit`.
            stationary: whether every point has the same law.
            estimated: whether the rate comes from data.
        """
        if coefficient not in get_args(Coefficient):
            raise CrmError(f"Unknown coefficient {coefficient!r}. {suggest(coefficient, _MEANINGS)}")
        return cls(
            beta=None if coefficient == "limit" else rate,
            phi=rate if coefficient == "phi" else None,
            limit=rate if coefficient == "limit" or stationary else None,
            stationary=stationary,
            estimated=estimated,
        )

    @classmethod
    def independent(cls, stationary: bool = True) -> "Mixing":
        return cls.at_rate(lambda lag: 0.0, "phi", stationary)

    def rate(self, coefficient: Coefficient) -> Rate:
        rate: Rate | None = getattr(self, coefficient)
        if rate is None:
            raise NotApplicable(f"It needs a rate for {_MEANINGS[coefficient]}.")
        return rate
