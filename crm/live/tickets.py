"""The steps that wait for their labels."""

from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.engine.state import Arrays
from crm.errors import CrmError


@dataclass(slots=True)
class Waiting:
    first_row: int
    lanes: Sequence[int]  # of each row: the position of the lane that predicted it
    missing: bytearray  # 1 for each row that has no label yet
    left: int


class Tickets:
    """A ticket is its step's number. It expires once `patience` later rows have been predicted."""

    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.waiting: OrderedDict[int, Waiting] = OrderedDict()
        self.steps = self.rows = self.expired = 0
        self.last_expired = -1
        self.open_row = 0  # no label of an earlier row can still be handed in
        self._review = 0  # the number of rows at which a ticket may next expire

    def issue(self, lanes: Sequence[int]) -> int:
        """The ticket of the next step, whose rows are predicted by these `lanes`."""
        size = len(lanes)
        self.waiting[self.steps] = Waiting(self.rows, lanes, bytearray(b"\1" * size), size)
        self.steps, self.rows = self.steps + 1, self.rows + size
        if self.rows >= self._review:
            self._expire()
        return self.steps - 1

    def skip(self, steps: int, rows: int) -> None:
        """Count so many `steps` and `rows` that got no tickets, such as a file's."""
        self.steps, self.rows = self.steps + steps, self.rows + rows
        self._expire()
        if not self.waiting:
            self.last_expired = self.steps - 1

    def find(self, ticket: int) -> Waiting | None:
        """The step of `ticket`, or None if it is too old."""
        if isinstance(ticket, (int, np.integer)) and 0 <= ticket < self.steps:
            if (waiting := self.waiting.get(ticket)) or ticket <= self.last_expired:
                return waiting
            raise CrmError(f"All labels of ticket {ticket} were handed in before.")
        raise CrmError(f"This model gave out no ticket {ticket!r}.")

    def close(self, ticket: int, rows: Iterable[int]) -> None:
        """Mark some `rows` of a `ticket` as labelled: all of them, or after an error none."""
        waiting = self.waiting[ticket]
        for row in rows:
            if not waiting.missing[row]:
                raise CrmError(f"Row {row} of ticket {ticket} got its label before.")
        for row in rows:
            waiting.missing[row], waiting.left = 0, waiting.left - 1
        if not waiting.left:
            del self.waiting[ticket]

    def _expire(self) -> None:
        self.open_row, self._review = max(0, self.rows - self.patience), self.rows + self.patience
        while self.waiting:
            oldest = next(iter(self.waiting.values()))
            if (end := oldest.first_row + len(oldest.lanes) + self.patience) > self.rows:
                self.open_row, self._review = min(self.open_row, oldest.first_row), end
                return
            self.last_expired, self.expired = self.waiting.popitem(last=False)[0], self.expired + 1

    def arrays(self, path: str) -> Arrays:
        """Its state, under names that begin with `path`."""
        waiting = self.waiting.values()
        steps = [(ticket, one.first_row, len(one.lanes)) for ticket, one in self.waiting.items()]
        return {
            f"{path}/counts": np.array([self.steps, self.rows, self.expired, self.last_expired]),
            f"{path}/open": np.array(steps, np.int64).reshape(-1, 3),
            f"{path}/lanes": np.array([lane for one in waiting for lane in one.lanes], np.int64),
            f"{path}/missing": np.frombuffer(b"".join(one.missing for one in waiting), np.uint8),
        }

    def restore(self, arrays: Mapping[str, NDArray[Any]], path: str) -> None:
        """Take over the state that `arrays` has under `path`."""
        self.steps, self.rows, self.expired, self.last_expired = arrays[f"{path}/counts"].tolist()
        lanes, missing, end = arrays[f"{path}/lanes"].tolist(), arrays[f"{path}/missing"].tobytes(), 0
        for ticket, first_row, size in arrays[f"{path}/open"].tolist():
            own = slice(end, end := end + size)
            self.waiting[ticket] = Waiting(first_row, lanes[own], bytearray(missing[own]), sum(missing[own]))
        self._expire()
