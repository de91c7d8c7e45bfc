"""The rows that a live model holds: the one place where it knows which rows are open.

A row is *open* until its label comes. The model holds each row's own cells, so that it can predict and
learn them again, after a correction or after a change to its method.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, Times
from crm.streams.stream import UNLABELLED, has_label

Mask = NDArray[np.bool_]
Hashes = NDArray[np.uint64]

# A row's origin. One that is only an example to learn from can no longer be given a label.
TICKET, TABLE, EXAMPLE = range(3)
# The period of the model's record that a row counts in.
UNJUDGED, TRAINING, SINCE = range(3)
NOT_DUE = 1 << 62  # in place of a step


@dataclass(slots=True)
class Rows:
    """Each array has an entry per row, in the order of predicting. Steps are counted over all groups."""

    # What the row is
    x: Floats  # its features, as a `Stream` has them
    has_cells: Mask  # false where `x` is unknown, since a file of an earlier format did not hold it
    time: Times
    group: Ints
    y: NDArray[Any]  # its label, as a `Stream` has it
    known_at: Times  # as its table gave it
    withdrawn: Mask  # whether a label that it had was taken back
    unknown_class: Mask  # whether its label is of a class that the model could not take on
    origin: NDArray[np.int8]

    # Its place in the stream
    number: Ints  # by which the engines know it
    step: Ints  # that predicts it, which is also its ticket
    due: Ints  # the first step that may see its label
    noted: Mask  # whether its engine has kept the notes that it needs to learn the label

    # How a later file finds it
    key: Hashes  # of its id, of its time and group, or its place in the table
    content: NDArray[np.uint32]  # a hash of `x`
    arrival: Ints  # which orders the rows of one time

    # What was said of it, which no replay changes
    prediction: Floats  # NaN while it is still to be made
    answers: Floats  # the probabilities, or the forecast and its interval
    baseline: Floats  # what the simplest rule said
    period: NDArray[np.int8]

    @staticmethod
    def blank(size: int, width: int, classes: int | None) -> "Rows":
        """Open rows with tickets, for so many features and classes. Numbers have None."""
        return Rows(
            x=np.full((size, width), np.nan),
            has_cells=np.ones(size, bool),
            time=np.full(size, "NaT", "M8[us]"),
            group=np.zeros(size, np.int64),
            y=np.full(size, np.nan if classes is None else UNLABELLED),
            known_at=np.full(size, "NaT", "M8[us]"),
            withdrawn=np.zeros(size, bool),
            unknown_class=np.zeros(size, bool),
            origin=np.full(size, TICKET, np.int8),
            number=np.zeros(size, np.int64),
            step=np.zeros(size, np.int64),
            due=np.full(size, NOT_DUE),
            noted=np.ones(size, bool),
            key=np.zeros(size, np.uint64),
            content=np.zeros(size, np.uint32),
            arrival=np.zeros(size, np.int64),
            prediction=np.zeros(size),
            answers=np.zeros((size, classes or 3)),
            baseline=np.zeros(size),
            period=np.full(size, UNJUDGED, np.int8),
        )

    @property
    def labelled(self) -> Mask:
        return has_label(self.y)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.number)

    def __getitem__(self, rows: Any) -> "Rows":
        """Some of the rows. As in NumPy, a slice shares their memory."""
        return Rows(**{name: array[rows] for name, array in self.arrays().items()})

    def __setitem__(self, rows: Any, others: "Rows") -> None:
        for name, array in self.arrays().items():
            array[rows] = getattr(others, name)

    def __add__(self, others: "Rows") -> "Rows":
        arrays = self.arrays().items()
        return Rows(**{name: np.concatenate([array, getattr(others, name)]) for name, array in arrays})

    def position_of(self, step: int) -> int:
        """Where the rows from this step on begin."""
        return int(self.step.searchsorted(step))
