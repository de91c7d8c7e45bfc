"""Steps that wait for their labels, and the blocks that an engine gets from them."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from crm.core.arrays import Floats, Ints, parts_of
from crm.core.stream import Block, Feedback, Stream
from crm.errors import CrmError


@dataclass
class _Waiting:
    first_row: int
    x: Floats
    unlabelled: set[int]


class Tickets:
    """A ticket is its step's number. It expires once `patience` later rows have been predicted."""

    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._waiting: OrderedDict[int, _Waiting] = OrderedDict()
        self._batch: list[tuple[int, int, int, Floats]] = []  # each new label's row, step, class, features
        self._last_expired = -1
        self.steps = self.rows = self.expired = 0

    def size(self, ticket: int) -> int | None:
        """The number of the step's rows, or None if the ticket is too old."""
        if not isinstance(ticket, int | np.integer) or not 0 <= ticket < self.steps:
            raise CrmError(f"This model gave out no ticket {ticket!r}.")
        if ticket in self._waiting:
            return len(self._waiting[ticket].x)
        if ticket > self._last_expired:
            raise CrmError(f"All labels of ticket {ticket} were handed in before.")
        return None

    def hand_in(self, ticket: int, labels: Mapping[int, int]) -> None:
        """Take the classes of some of a step's rows, by position: all of them, or after an error none."""
        waiting = self._waiting[ticket]
        if again := labels.keys() - waiting.unlabelled:
            raise CrmError(f"Row {min(again)} of ticket {ticket} got its label before.")
        self._batch += [
            (waiting.first_row + at, ticket, label, waiting.x[at]) for at, label in labels.items()
        ]
        waiting.unlabelled -= labels.keys()
        if not waiting.unlabelled:
            del self._waiting[ticket]

    def next_block(self, x: Floats) -> Block:
        """One step, whose batch is the labels handed in since the step before."""
        step, first_row = self.steps, self.rows
        self._waiting[step] = _Waiting(first_row, x, set(range(len(x))))
        self.steps, self.rows = step + 1, first_row + len(x)
        oldest, waiting = next(iter(self._waiting.items()))
        while self.rows - waiting.first_row - len(waiting.x) >= self._patience:
            self._last_expired, _ = self._waiting.popitem(last=False)
            self.expired += 1
            oldest, waiting = next(iter(self._waiting.items()))
        rows, steps, y, batch_x = self._take_batch(x.shape[1])
        edges, batch_edges = np.array([[0, len(x)], [0, len(y)]])
        return Block(
            step, first_row, edges, x, batch_edges, batch_x, y, rows, steps, oldest, waiting.first_row
        )

    def blocks(self, stream: Stream, feedback: Feedback, outputs: int) -> Iterator[Block]:
        """A whole stream as the next steps. Open tickets expire, and its last labels make the next batch."""
        steps, rows, (batch_rows, batch_steps, y, x) = (
            self.steps,
            self.rows,
            self._take_batch(stream.shape.features),
        )
        for block in stream.blocks(feedback, outputs=outputs):
            earlier = slice(len(y) if block.first_step == 0 else 0)
            yield block._replace(
                first_step=steps + block.first_step,
                first_row=rows + block.first_row,
                batch_edges=np.append(0, block.batch_edges[1:] + earlier.stop),
                batch_x=np.concatenate([x[earlier], block.batch_x]),
                batch_y=np.append(y[earlier], block.batch_y),
                batch_rows=np.append(batch_rows[earlier], rows + block.batch_rows),
                batch_steps=np.append(batch_steps[earlier], steps + block.batch_steps),
                open_step=steps + block.open_step,
                open_row=rows + block.open_row,
            )
        step_of = parts_of(stream.edges)
        self._batch = [
            (rows + row, steps + int(step_of[row]), int(stream.y[row]), stream.x[row].copy())
            for row in stream.outstanding(feedback).tolist()
        ]
        self.steps, self.rows = steps + stream.steps, rows + len(stream.y)
        self.expired, self._last_expired = self.expired + len(self._waiting), self.steps - 1
        self._waiting.clear()

    def _take_batch(self, features: int) -> tuple[Ints, Ints, Ints, Floats]:
        """The rows, steps, classes and features of the labels handed in, in the order of their rows."""
        batch, self._batch = sorted(self._batch, key=lambda label: label[0]), []
        rows, steps, y = np.array([label[:3] for label in batch], np.int64).reshape(-1, 3).T.copy()
        return rows, steps, y, np.array([label[3] for label in batch]).reshape(-1, features)
