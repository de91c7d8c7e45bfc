"""How far back a model can still change its past."""

import numpy as np

from crm.core.arrays import Ints, Times
from crm.live.daily.memory import TableMemory
from crm.live.rows import TABLE, Mask
from crm.live.state import ModelState


class Reach:
    """Rows are given by their positions among the held ones, and new rows by any position after those.

    Attributes:
        first_step: That of the oldest checkpoint. No earlier step can be predicted or learned again.
        first_movable: The position from which on rows can also change places. A ticket's step cannot, since
            the ticket is its number.
    """

    def __init__(self, state: ModelState, table: TableMemory) -> None:
        self.rows, self.table = state.rows, table
        rows, oldest = self.rows, state.checkpoints[0] if state.checkpoints else None
        self.first_step = oldest.step if oldest else state.steps
        self._first_row = rows.position_of(self.first_step)
        self._noted = oldest.noted if oldest else rows.number[rows.noted]
        after_tickets = int(np.flatnonzero(rows.origin != TABLE).max(initial=-1)) + 1
        self.first_movable = max(self._first_row, after_tickets)

    def can_change_cells(self, positions: Ints) -> Mask:
        return positions >= self._first_row

    def can_move(self, positions: Ints) -> Mask:
        return positions >= self.first_movable

    def can_change_label(self, positions: Ints) -> Mask:
        """An earlier row can get its label too, if the oldest checkpoint still waits for it."""
        early = self.rows[: self._first_row]
        waiting = (early.due >= self.first_step) & np.isin(early.number, self._noted)
        return np.append(waiting, True)[np.minimum(positions, self._first_row)]

    def is_forgotten(self, times: Times) -> Mask:
        """Whether the model no longer holds its rows of these times."""
        forgotten = self.table.progress.forgotten
        if forgotten is None or not self.table.keys.time:
            return np.zeros(len(times), bool)
        return np.asarray(times <= np.datetime64(forgotten, "us"))

    def has_place_for(self, times: Times) -> Mask:
        """Whether a row of each time can go among the movable ones. It must precede no earlier label."""
        fixed = self.rows[: self.first_movable]
        fixed = fixed[(fixed.origin == TABLE) & fixed.labelled]
        if not self.table.keys.time or not len(fixed):
            return ~self.is_forgotten(times)
        last = self.table.step_starts(np.array([self.table.now(fixed)], "M8[us]"))
        return np.asarray(~(times < last) & ~self.is_forgotten(times))
