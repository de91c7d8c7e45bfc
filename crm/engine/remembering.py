"""A stage for anything that learns from what it noted of a row when that row was predicted."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from crm.core.arrays import Floats
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch


class Student(Protocol):
    """A `stepping` state with these two methods in place of `predict`. Its `reveal` runs before a batch."""

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        """Write the row's part of `work`, and note what its label will be learned with."""

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        """Learn a row of the block's batches."""


@stepping
class Remembering(NamedTuple):
    student: Any
    open: OpenRows
    notes: Scratch[Floats]

    def has_room(self, block: Block, step: int) -> bool:
        return bool(self.open.fits_each(block, step, len(self.notes)) and self.student.has_room(block, step))

    def grown(self, block: Block, step: int) -> "Remembering":
        room = self.open.room_for_each(block, step, len(self.notes))
        return self._replace(student=self.student.grown(block, step), open=room)

    def reveal(self, block: Block, step: int, work: Work) -> None:
        self.student.reveal(block, step, work)
        for row in block.revealed(step):
            start, stop = self.open.take(block.batch_rows[row])
            if stop > start:  # a stage that is new in a saved model knows nothing of its open rows
                self.student.learn_row(block, row, work, self.open.values[start:stop])
        self.open.tidy()

    def pauses(self) -> bool:
        return bool(self.student.pauses())

    def resumed(self) -> "Remembering":
        return self._replace(student=self.student.resumed())

    def predict(self, block: Block, step: int, work: Work) -> None:
        for row in block.predicted(step):
            self.student.predict_row(block, step, row, work, self.notes)
            self.open.put(block.rows[row], self.notes)


def remembering(student: Student, notes: int) -> Stage:
    """The stage of a student that notes so many values of each row."""
    return Stage(Remembering(student, OpenRows.empty(), np.zeros(notes)))
