"""Splitting a real task's rows at random: for training, for the distance, and for measuring its risk."""

import zlib
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from crm.core.arrays import Ints
from crm.core.options import Options
from crm.errors import CrmError
from crm.streams.stream import Label
from crm.streams.task import Task, TaskStream

MAX_TASKS = 20_000


class Split(Options):
    model_config = ConfigDict(defer_build=True)  # so that other kinds of experiment start no slower

    test: float = Field(default=0.3, gt=0, lt=1, description="The share of a task that measures its risk.")
    probe: float = Field(default=0.2, ge=0, lt=1, description="The share that only the distances see.")
    rows: int | None = Field(default=None, ge=1, description="The most rows of a task to train on.")

    @model_validator(mode="after")
    def _leaves_rows(self) -> Self:
        if self.test + self.probe >= 1:
            raise ValueError("`test` and `probe` must add up to less than 1, to leave rows for training")
        return self

    def sizes(self, rows: int) -> tuple[int, int] | None:
        """How many of a task's rows go to the test and to the probe, or None if a part would be empty."""
        test, probe = max(1, int(self.test * rows)), max(int(self.probe > 0), int(self.probe * rows))
        return (test, probe) if test + probe < rows else None

    def parts(self, rows: Ints, seed: int, name: str) -> tuple[Ints, Ints, Ints] | None:
        """The rows to train on, in random order, and the probe and the test.

        The test does not depend on `probe` or `rows`, so runs that differ in those can be compared.
        """
        if (sizes := self.sizes(len(rows))) is None:
            return None
        shuffled = np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))]).permutation(rows)
        test, probe, train = np.split(shuffled, np.cumsum(sizes))
        return train[::-1][: self.rows], probe, test


def task_stream(name: str, tasks: Sequence[Task], found: int, classes: Sequence[Label]) -> TaskStream:
    if not tasks:
        raise CrmError(
            f"None of the {found:,} tasks of {name} has enough labelled rows to split: a task needs one "
            "each for training, `test` and any `probe`."
        )
    if len(tasks) > MAX_TASKS:
        raise CrmError(f"{name} has {len(tasks):,} tasks, and the limit is {MAX_TASKS:,}.")
    if len(classes) < 2:
        raise CrmError(f"{name} has one label only. List all that can occur in `classes`.")
    return TaskStream(name, tasks, classes, left_out=found - len(tasks))
