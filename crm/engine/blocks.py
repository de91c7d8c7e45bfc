"""What a method is handed: consecutive steps, each with the labels that are revealed just before it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.engine.kernels import compiled
from crm.engine.targets import Target

OWN_SLOTS = 24  # of a category column's features: for its first values, one each ...
SHARED_SLOTS = 8  # ... and for all its later values, by a hash
SLOTS = OWN_SLOTS + SHARED_SLOTS


class Shape(NamedTuple):
    """What is known of a stream before it starts."""

    numbers: int  # columns of numbers ...
    categories: int  # ... followed by columns of categories
    target: Target

    @property
    def features(self) -> int:
        return self.numbers + SLOTS * self.categories


@compiled
class Block(NamedTuple):
    """Steps of a stream. A run hands over many at once, and a live model one."""

    first_step: int  # its number in the stream, from 0
    continues: bool  # whether that step began in the block before, as a huge one does
    edges: Ints  # of each step's rows in the five arrays below
    rows: Ints  # each row's number, which rises along the stream, or NEVER if no label will come
    raw: Floats  # numbers as they were given, and the codes of categories; NaN is missing
    x: Floats  # the encoded features, which the engine's first stage fills in
    times: Floats  # in seconds since 1970, or NaN
    groups: Ints  # numbered in the order in which they appear
    batch_edges: Ints  # of each step's batch in the three arrays below
    batch_rows: Ints
    batch_y: Floats
    batch_x: Floats  # filled in like `x`

    @staticmethod
    def blank(shape: Shape, rows: int, revealed: int) -> "Block":
        """One step with so many rows and labels, whose arrays are still to be filled in."""
        return Block(
            first_step=0,
            continues=False,
            edges=np.array([0, rows]),
            rows=np.empty(rows, np.int64),
            raw=np.empty((rows, shape.numbers + shape.categories)),
            x=np.empty((rows, shape.features)),
            times=np.empty(rows),
            groups=np.empty(rows, np.int64),
            batch_edges=np.array([0, revealed]),
            batch_rows=np.empty(revealed, np.int64),
            batch_y=np.empty(revealed),
            batch_x=np.empty((revealed, shape.features)),
        )

    @property
    def steps(self) -> int:
        return len(self.edges) - 1

    def predicted(self, step: int) -> range:
        return range(self.edges[step], self.edges[step + 1])

    def revealed(self, step: int) -> range:
        return range(self.batch_edges[step], self.batch_edges[step + 1])

    def groups_in(self, step: int) -> int:
        """How many groups there must be room for."""
        most = 0
        for row in self.predicted(step):
            most = max(most, self.groups[row] + 1)
        return most

    def begins(self, step: int) -> bool:
        return step > 0 or not self.continues

    def between_steps(self, start: int, stop: int) -> "Block":
        """Some of the steps. Their edges still point into the same arrays."""
        return self._replace(
            first_step=self.first_step + start,
            continues=not self.begins(start),
            edges=self.edges[start : stop + 1],
            batch_edges=self.batch_edges[start : stop + 1],
        )

    def pieces(self, most: int) -> Iterator["Block"]:
        """The block itself, or if it is one step of more than `most` rows, that step in pieces."""
        if self.steps > 1 or self.edges[1] <= most:
            yield self
            return
        for start in range(0, self.edges[1], most):
            part = slice(start, min(start + most, self.edges[1]))
            yield self._replace(
                continues=self.continues or start > 0,
                edges=np.array([0, part.stop - start]),
                batch_edges=self.batch_edges * (start == 0),
                **{name: getattr(self, name)[part] for name in ("rows", "raw", "x", "times", "groups")},
            )
