"""The rows of the last few batches or steps, for the distances that compare rows themselves."""

from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters, with_room
from crm.engine.blocks import Block
from crm.engine.buffers import copy_into
from crm.engine.kernels import compiled


@compiled
class RecentRows(NamedTuple):
    rows: Floats  # oldest first, each followed by its label
    ends: Ints  # of each batch or step among them

    @staticmethod
    def empty(parts: int, features: int) -> "RecentRows":
        return RecentRows(np.zeros((0, features + 1)), counters(parts))

    def size(self) -> int:
        return int(self.ends[-1])

    def size_after(self, batch: int) -> int:
        """The size once a batch of so many rows has taken the place of the oldest."""
        return self.size() + batch - int(self.ends[0]) if batch else self.size()

    def with_rows(self, size: int) -> "RecentRows":
        return self._replace(rows=with_room(self.rows, size))

    def add_part(self) -> None:
        """Drop the oldest part, and begin an empty one."""
        dropped = self.ends[0]
        for row in range(dropped, self.size()):
            copy_into(self.rows[row - dropped], self.rows[row])
        for at in range(len(self.ends)):
            self.ends[at] = self.ends[min(at + 1, len(self.ends) - 1)] - dropped

    def add_row(self, x: Floats, y: float) -> None:
        copy_into(self.rows[self.size()], x)
        self.rows[self.size(), len(x)] = y
        self.ends[-1] += 1

    def add_batch(self, block: Block, step: int) -> None:
        self.add_part()
        for row in block.revealed(step):
            self.add_row(block.batch_x[row], block.batch_y[row])
