"""One engine of a live model, fed a step at a time or many at once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from crm.core.arrays import Ints, counters
from crm.engine.blocks import Block
from crm.engine.buffers import NEVER
from crm.live.rows import NOT_DUE, Rows
from crm.methods.engine import Engine, Outcome
from crm.streams.stream import Reveals, Stream

UNSTARTED = -NOT_DUE  # in place of a lane's last step


class Lane:
    """A model has one lane, or one for each group where its method keeps them apart."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.last_step = UNSTARTED  # counted over all lanes; it has learned the labels that were due by then
        self.batch: list[tuple[int, float]] = []  # the numbers and labels of the rows that are due since
        self._buffers: tuple[Any, ...] = ()  # the last step's arrays, which the next one fills again
        self._sizes = (0, 0)

    def next_block(self, step: int, x: Any, numbers: Sequence[int], times: Any, groups: Any) -> Block:
        """The rows `x` as one step, with their `numbers`, `times` and `groups` in the engine."""
        batch, self.batch, self.last_step = self.batch, [], step
        if self._sizes != (len(numbers), len(batch)):
            self._allocate(len(numbers), len(batch))
        _, own_numbers, own_x, _, own_times, own_groups, _, batch_rows, batch_y, _ = self._buffers
        if type(x) is list and type(times) is float:  # one row, for which slices would cost too much
            own_numbers[0], own_x[0], own_times[0], own_groups[0] = numbers[0], x[0], times, groups
        else:
            own_numbers[:], own_x[:], own_times[:], own_groups[:] = numbers, x, times, groups
        batch.sort()
        for at, (number, label) in enumerate(batch):
            batch_rows[at], batch_y[at] = number, label
        return tuple.__new__(Block, (self.engine.steps, False, *self._buffers))

    def follow(self, rows: Rows, groups: Ints | None, labelled: Rows) -> Iterator[list[Outcome]]:
        """Take `rows` as the next steps, and give each variant's outcome for one piece after another.

        Args:
            rows: Whole steps. The engine keeps notes of those that are `noted`.
            groups: Their numbers in the engine, or None if it has one group.
            labelled: The lane's rows whose labels fall due in these steps.
        """
        steps, firsts = np.unique(rows.step, return_index=True)
        reveals = Reveals(steps.searchsorted(labelled.due), labelled.number, labelled.y)
        self.last_step = int(steps[-1])
        stream = self._stream(rows, groups, firsts)
        return self.engine.follow(stream, np.where(rows.noted, rows.number, NEVER), reveals)

    def look_ahead(self, rows: Rows, groups: Ints | None, labelled: Rows) -> list[Outcome]:
        """Each variant's outcome for each of the `rows`, if it alone came after the `labelled` ones."""
        reveals = Reveals(counters(len(labelled)), labelled.number, labelled.y)
        return self.engine.look_ahead(self.as_one_step(rows, groups), reveals)

    def as_one_step(self, rows: Rows, groups: Ints | None) -> Stream:
        """The `rows` as a stream. `groups` are as in `follow`."""
        return self._stream(rows, groups, counters(1))

    def _stream(self, rows: Rows, groups: Ints | None, firsts: Ints) -> Stream:
        shape = self.engine.shape
        return Stream(
            name="",
            x=rows.x,
            y=rows.y,
            classes=range(shape.target.scores) if rows.y.dtype.kind == "i" else None,
            edges=np.append(firsts, len(rows)),
            categories=shape.categories,
            times=rows.time,
            groups=groups,
        )

    def _allocate(self, rows: int, batch: int) -> None:
        _, _, *arrays = Block.blank(self.engine.shape, rows, batch)
        self._buffers, self._sizes = tuple(arrays), (rows, batch)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_buffers": (), "_sizes": (0, 0)}
