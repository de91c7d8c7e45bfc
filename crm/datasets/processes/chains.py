"""`source: mixing-chains`: labelled points whose dependence has one dial, to hold bounds against."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from crm.core.arrays import Floats, Ints
from crm.core.options import ListOf, SomeOf, one_of
from crm.datasets.processes.base import walk
from crm.datasets.source import Dataset, Source
from crm.theory.chains import MarkovChain

FROZEN = "Theorem 2's process"
QUANTILE_NOTE = (
    "The true gap is a 1 − δ quantile over the simulated paths. It needs about 1/δ paths, and is rough below "
    "20/δ. Its 95% interval is in summary.csv, from gap_quantile_low to gap_quantile_high."
)


@dataclass(frozen=True)
class ChainSample:
    """Paths of a chain on the pairs (x, y), in which state 2x + y is the point x with the label y.

    Each step draws a fresh pair with the chance 1 / `mixing_time`, and otherwise repeats the last.
    Without a mixing time it is Theorem 2's process, which draws one of two points and keeps it.
    """

    mixing_time: float | None
    samples: int
    points: int
    noise: float
    stationary: bool
    paths: int
    seed: int

    @property
    def panel(self) -> str:
        return FROZEN if self.mixing_time is None else f"mixing time {self.mixing_time:.12g}"

    @property
    def name(self) -> str:
        return f"{self.panel}, T = {self.samples}"

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    @cached_property
    def losses(self) -> Floats:
        """The 0-1 loss (hypotheses, states) of every way to label the points. The first says 0 everywhere."""
        labels = np.array(list(product((0, 1), repeat=2 if self.mixing_time is None else self.points)))
        return np.stack([labels, 1 - labels], axis=2).reshape(len(labels), -1).astype(float)

    def chain(self) -> MarkovChain:
        if self.mixing_time is None:  # both labels are 1, against a learner whose ties go to 0
            return MarkovChain(np.eye(4), [0, 0.5, 0, 0.5])
        fresh = np.tile([self.noise, 1 - self.noise], self.points) / self.points
        stay = np.eye(len(fresh))
        return MarkovChain(stay + (fresh - stay) / self.mixing_time, fresh if self.stationary else stay[0])

    def realisations(self) -> Iterator[Ints]:
        chain = self.chain()
        for number in range(self.paths):
            random = np.random.default_rng([self.seed, number, *self.name.encode()])
            yield walk(random, chain.start, chain.transitions, self.samples)


class ChainSource(Source):
    """A chain for each mixing time, at each sample size."""

    mixing_times: Annotated[ListOf[Annotated[float, Field(ge=1, le=256)]], Field(max_length=50)] = Field(
        default=[1.0, 4.0, 16.0], description="The mean stay on a point, up to 256; 1 is independent."
    )
    theorem_2: bool = Field(default=False, description="Whether to add the process that never mixes.")
    sizes: Annotated[SomeOf[Annotated[int, Field(ge=4, le=10**7)]], Field(max_length=50)] = Field(
        default=[1000, 10_000, 100_000], description="The sample sizes T, up to ten million."
    )
    paths: int = Field(default=100, ge=1, le=100_000, description="For each process and size.")
    points: int = Field(default=3, ge=1, le=8, description="How many labelled points there are.")
    noise: float = Field(default=0.1, ge=0, le=0.5, description="The chance of label 0.")
    start: Annotated[Literal["fixed", "stationary"], one_of("start", ("fixed", "stationary"))] = Field(
        default="fixed", description="stationary, or a fixed start from which the process is not stationary."
    )

    @model_validator(mode="after")
    def _some_process(self) -> Self:
        if not self.mixing_times and not self.theorem_2:
            raise ValueError("give `mixing_times`, or `theorem_2: true`")
        return self

    def dataset(self, data_dir: Path, seed: int = 0) -> Dataset:
        times: list[float | None] = [*self.mixing_times, None] if self.theorem_2 else [*self.mixing_times]
        shared = (self.points, self.noise, self.start == "stationary", self.paths, seed)
        loads = [partial(ChainSample, time, size, *shared) for time, size in product(times, self.sizes)]
        return Dataset(
            f"Simulated Markov chains with a {self.start} start, {2**self.points} hypotheses, "
            f"{self.paths:,} paths each",
            {load().name: load for load in loads},
            [QUANTILE_NOTE],
        )
