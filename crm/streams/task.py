"""Tasks, and the parts that their rows are split into."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crm.core.arrays import Floats, Ints
from crm.errors import CrmError
from crm.streams.stream import Label

LARGEST = 1e100  # squares of anything larger could overflow


class Dimensions(NamedTuple):
    features: int
    classes: int


class Sample(NamedTuple):
    """Labelled rows. With every row that can occur and its probability, it is a whole distribution."""

    x: Floats
    y: Ints  # positions among the classes
    weights: Floats  # that sum to 1

    @classmethod
    def of(cls, x: Floats, y: Ints) -> "Sample":
        """Rows of equal weight."""
        return cls(x, y, np.ones(len(y)) / len(y))


class Task(NamedTuple):
    """No row is in two parts, except that real data's `unlabelled` are the features of its `probe`."""

    name: str
    train: Sample
    probe: Sample  # for the labelled distance alone; may be empty
    unlabelled: Floats  # for the unlabelled distance alone; may be empty
    test: Sample  # held-out rows, or a simulated task's whole distribution


@dataclass(frozen=True, eq=False)
class TaskStream:
    name: str
    tasks: Sequence[Task]
    classes: Sequence[Label]
    simulated: bool = False
    left_out: int = 0  # tasks that had too few rows to split
    environment: Sample | None = None  # where tasks are drawn independently, the mean of their distributions

    @property
    def shape(self) -> Dimensions:
        return Dimensions(self.tasks[0].train.x.shape[1], len(self.classes))

    @property
    def sizes(self) -> Ints:
        return np.array([len(task.train.y) for task in self.tasks])

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(repr((list(self.classes), self.simulated)).encode())
        for task in self.tasks:
            for array in (*task.train, *task.probe, task.unlabelled, *task.test):
                digest.update(repr((task.name, array.shape)).encode() + array.tobytes())
        return digest.hexdigest()


def checked_rows(x: ArrayLike, shape: Dimensions) -> Floats:
    """A user's rows."""
    try:
        rows = np.array(x, np.float64, order="C")
    except (TypeError, ValueError):
        raise CrmError("The rows must be a table of numbers.") from None
    if rows.ndim != 2 or rows.shape[1] != shape.features or not len(rows):
        raise CrmError(f"Expected at least one row of {shape.features} features, and got shape {rows.shape}.")
    if not (abs(rows) <= LARGEST).all():
        raise CrmError(f"A feature is missing, infinite or beyond {LARGEST}.")
    return rows


def checked_sample(x: ArrayLike, y: ArrayLike, weights: ArrayLike | None, shape: Dimensions) -> Sample:
    """A user's rows, their classes and perhaps their weights."""
    rows, labels = checked_rows(x, shape), np.asarray(y)
    if labels.shape != (len(rows),):
        raise CrmError(f"Expected one label for each of {len(rows)} rows, and got shape {labels.shape}.")
    if labels.dtype.kind not in "biuf" or not np.isin(labels, np.arange(shape.classes)).all():
        raise CrmError(f"Labels must be whole numbers from 0 to {shape.classes - 1}.")
    shares = np.ones(len(rows)) if weights is None else np.asarray(weights, np.float64)
    if shares.shape != labels.shape or not ((shares >= 0).all() and 0 < shares.sum() < np.inf):
        raise CrmError("Expected one weight for each row: none below 0, and not all 0.")
    return Sample(rows, labels.astype(np.int64), shares / shares.sum())
