"""The one way for a stage to learn a label from what it noted of the row when that row was predicted."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows
from crm.engine.stages import Work, stepping
from crm.engine.state import Inline


class RowByRow(Protocol):
    """A `stepping` state with two more methods.

    If it has `reveal` and `predict`, they run before the first row of a batch and of a step. If it has
    `keeps_notes()`, that says whether the row that was just predicted will be learned at all.
    """

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: NDArray[Any]) -> None:
        """Write the row's part of `work`, and all of its `notes`."""

    def learn_row(self, block: Block, row: int, work: Work, notes: NDArray[Any]) -> None:
        """Learn a row of the block's batches."""


@stepping
class WithNotes(NamedTuple):
    own: Inline[Any]
    open: OpenRows
    size: int  # of a row's notes

    def has_room(self, block: Block, step: int) -> bool:
        rows = len(block.predicted(step))
        return bool(self.open.fits(rows, rows * self.size) and self.own.has_room(block, step))

    def grown(self, block: Block, step: int) -> "WithNotes":
        rows = len(block.predicted(step))
        return WithNotes(self.own.grown(block, step), self.open.room_for(rows, rows * self.size), self.size)

    def reveal(self, block: Block, step: int, work: Work) -> None:
        self.own.reveal(block, step, work)
        for row in block.revealed(step):
            start, stop = self.open.take(block.batch_rows[row])
            if stop > start:  # a stage that is new in a saved model knows nothing of its open rows
                self.own.learn_row(block, row, work, self.open.values[start:stop])
        self.open.tidy()

    def pauses(self) -> bool:
        return bool(self.own.pauses())

    def resumed(self) -> "WithNotes":
        return self._replace(own=self.own.resumed())

    def predict(self, block: Block, step: int, work: Work) -> None:
        self.own.predict(block, step, work)
        for row in block.predicted(step):
            start = self.open.end()
            self.own.predict_row(block, step, row, work, self.open.values[start : start + self.size])
            if self.own.keeps_notes():
                self.open.keep(block.rows[row], start, start + self.size)

    def is_consistent(self) -> bool:
        """Whether notes that were restored are as long as today's."""
        return self.open.lengths() <= {self.size}


def with_notes(state: RowByRow, size: int, dtype: type = np.float64) -> WithNotes:
    """The state of a stage that notes so many values of each row."""
    return WithNotes(state, OpenRows.empty(dtype), size)
