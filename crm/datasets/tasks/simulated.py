"""Simulated tasks whose risks are finite sums.

A row is one of `POINTS` points on the unit circle. A task is a direction: its class is 1 on the half of the
circle around that direction, and is then flipped with probability `noise`.
"""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import NormalDist
from typing import Annotated, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from crm.core.arrays import Floats
from crm.core.options import SomeOf, one_of
from crm.datasets.source import Dataset, Source
from crm.streams.task import Sample, Task, TaskStream

POINTS = 128
MAX_ROWS = 5_000_000  # of one stream

# The number of tasks and a generator -> each task's direction, in turns. One draw per task at most, so
# that a longer stream begins like a shorter one.
PATTERNS: dict[str, Callable[[int, np.random.Generator], Floats]] = {
    "identical": lambda n, random: np.zeros(n),
    "iid": lambda n, random: random.normal(0, 1 / 12, n),
    "drifting": lambda n, random: np.arange(n) / 2000,
    "alternating": lambda n, random: np.arange(n) % 2 / 2,
    "clustered": lambda n, random: _clustered(3 * random.random(n)),
}

# Of the patterns whose tasks are independent: evenly spread shares from 0 to 1 -> the directions there.
QUANTILES: dict[str, Callable[[Floats], Floats]] = {
    "identical": np.zeros_like,
    "iid": np.vectorize(NormalDist(0, 1 / 12).inv_cdf),
    "clustered": lambda shares: _clustered(3 * shares),
}
SHARES = 3 << 14


def _clustered(draws: Floats) -> Floats:
    """The whole part picks one of three centres, and the rest a place within 1/128 of a turn of it."""
    return draws // 1 / 3 + (draws % 1 - 0.5) / 64


class SimulatedTasks(Source):
    """One stream of simulated tasks for each pattern."""

    model_config = ConfigDict(defer_build=True)  # so that other kinds of experiment start no slower

    patterns: SomeOf[Annotated[str, one_of("pattern", PATTERNS)]] = Field(
        default=list(PATTERNS), description="How the tasks' directions follow each other."
    )
    tasks: int = Field(default=200, ge=1, le=10_000, description="How many tasks a stream has.")
    rows: int = Field(default=10, ge=1, description="A task's rows for training.")
    probe: int = Field(default=50, ge=0, description="Its further rows for the labelled distance.")
    unlabelled: int = Field(default=200, ge=0, description="Its further rows for the unlabelled distance.")
    noise: float = Field(default=0.05, ge=0, le=0.5, description="The probability of a flipped label.")
    shift: float = Field(default=0, ge=0, le=20, description="How far rows gather on their task's axis.")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.tasks * (self.rows + self.probe + self.unlabelled) > MAX_ROWS:
            raise ValueError(f"`tasks` × (`rows` + `probe` + `unlabelled`) is at most {MAX_ROWS:,}")
        return self

    def dataset(self, data_dir: Path, seed: int = 0) -> Dataset:
        streams = {pattern: partial(self.stream, pattern, seed) for pattern in self.patterns}
        return Dataset(f"Simulated tasks: {self.tasks:,} per stream, of {self.rows:,} rows each", streams)

    def stream(self, pattern: str, seed: int) -> TaskStream:
        turns, *parts = np.random.default_rng([seed, zlib.crc32(pattern.encode())]).spawn(4)
        angles = np.tile(2 * np.pi * (np.arange(POINTS) + 0.5) / POINTS, 2)  # none on a task's boundary
        x, y = np.column_stack([np.cos(angles), np.sin(angles)]), np.arange(2).repeat(POINTS)

        def distribution(point: int) -> Floats:
            away = angles - 2 * np.pi * point / POINTS
            weights = np.exp(self.shift * np.cos(2 * away))
            weights *= np.where((np.cos(away) > 0) == y, 1 - self.noise, self.noise)
            return np.asarray(weights / weights.sum())

        tasks, environment = [], None
        if pattern in QUANTILES:
            directions = QUANTILES[pattern]((np.arange(SHARES) + 0.5) / SHARES)
            points, counts = np.unique(np.round(directions * POINTS), return_counts=True)
            environment = Sample(x, y, counts / SHARES @ np.array([*map(distribution, points)]))
        for number, turn in enumerate(PATTERNS[pattern](self.tasks, turns), 1):
            weights = distribution(round(turn * POINTS))
            train, probe, unlabelled = (
                np.searchsorted(weights.cumsum()[:-1], random.random(size), "right")
                for random, size in zip(parts, (self.rows, self.probe, self.unlabelled), strict=True)
            )
            samples = Sample.of(x[train], y[train]), Sample.of(x[probe], y[probe])
            tasks.append(Task(str(number), *samples, x[unlabelled], Sample(x, y, weights)))
        return TaskStream(pattern, tasks, [0, 1], simulated=True, environment=environment)
