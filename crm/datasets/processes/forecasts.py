"""`source: autoregression`: Kuznetsov and Mohri's example, linear forecasts under the squared loss."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from crm.core.arrays import Floats
from crm.core.options import SomeOf, one_of
from crm.datasets.processes.chains import QUANTILE_NOTE
from crm.datasets.source import Dataset, Source
from crm.theory import Mixing, VCClass


@dataclass(frozen=True)
class Forecasts:
    """Paths of Yₜ = `coefficient` × Yₜ₋₁ + standard normal noise, and the linear forecasts from `lags` Ys.

    A point is Z = (Yₜ, Yₜ₋₁, …). The weights w have the loss (v·Z)² with v = (1, −w), so the second moments
    of Z give the error of every w at once. Unless it is `stationary`, the process starts from 0.
    """

    coefficient: float
    samples: int
    lags: int
    stationary: bool
    paths: int
    seed: int

    @property
    def panel(self) -> str:
        return f"coefficient {self.coefficient:.12g}"

    @property
    def name(self) -> str:
        return f"{self.panel}, T = {self.samples}"

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    @property
    def mixing_time(self) -> float:
        return round(1 / (1 - abs(self.coefficient)), 9)

    @property
    def hypotheses(self) -> VCClass:
        """A level set is where a quadratic form in Z less a constant is positive: a linear space's sign."""
        return VCClass(math.comb(self.lags + 2, 2) + 1)

    @property
    def mixing(self) -> Mixing:
        return Mixing(limit=self._limit, stationary=self.stationary)

    def _limit(self, lag: int) -> float:
        """Equation 12 by Pinsker's inequality. A point's oldest value is all that it knows of the past."""
        if lag <= self.lags:
            return 1.0
        return min(1.0, math.sqrt(-math.log1p(-(self.coefficient ** (2 * (lag - self.lags)))) / 4))

    def second_moments(self, time: float = math.inf) -> Floats:
        """E[Z Zᵀ] for the point `time`, counted from 1; by default under the stationary law."""
        square, back = self.coefficient**2, np.arange(self.lags + 1)
        start = 1 / (1 - square) if self.stationary else 0.0
        kept = square ** (time - 1 + self.lags - back)  # of the first value's variance, in each of Z's values
        variances = kept * start + (1 - kept) / (1 - square)
        apart = abs(back[:, None] - back)
        return np.asarray(self.coefficient**apart * variances[np.maximum.outer(back, back)])

    def realisations(self) -> Iterator[Floats]:
        """Each path's points, as (samples, lags + 1)."""
        from scipy.signal import lfilter

        for number in range(self.paths):
            random = np.random.default_rng([self.seed, number, *self.name.encode()])
            noise = random.normal(size=self.samples + self.lags)
            noise[0] *= math.sqrt(self.second_moments(1)[-1, -1])
            values = lfilter([1], [1, -self.coefficient], noise)
            yield np.lib.stride_tricks.sliding_window_view(values, self.lags + 1)[:, ::-1]


class ForecastSource(Source):
    """An autoregression for each coefficient, at each sample size."""

    coefficients: Annotated[SomeOf[Annotated[float, Field(ge=-0.999, le=0.999)]], Field(max_length=50)] = (
        Field(default=[0.5, 0.9], description="The share of each value that carries over to the next.")
    )
    lags: int = Field(default=1, ge=1, le=10, description="How many values a forecast is made from.")
    sizes: Annotated[SomeOf[Annotated[int, Field(ge=20, le=10**7)]], Field(max_length=50)] = Field(
        default=[10_000, 100_000, 1_000_000], description="The sample sizes T, up to ten million."
    )
    paths: int = Field(default=100, ge=1, le=100_000, description="For each process and size.")
    start: Annotated[Literal["fixed", "stationary"], one_of("start", ("fixed", "stationary"))] = Field(
        default="stationary",
        description="stationary, or a fixed start from which the process is not stationary.",
    )

    def dataset(self, data_dir: Path, seed: int = 0) -> Dataset:
        shared = (self.lags, self.start == "stationary", self.paths, seed)
        loads = [
            partial(Forecasts, one, size, *shared) for one, size in product(self.coefficients, self.sizes)
        ]
        return Dataset(
            f"Simulated autoregressions with a {self.start} start, {self.paths:,} paths each",
            {load().name: load for load in loads},
            [
                "The loss has no bound, so each error is measured as a share of its hypothesis's true error.",
                QUANTILE_NOTE,
            ],
        )
