"""One engine of a live model, with the labels that wait for its next steps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, parts_of
from crm.engine.blocks import Block
from crm.engine.buffers import NEVER
from crm.engine.state import Arrays
from crm.methods.engine import Engine, Outcome
from crm.streams.stream import Reveals, Stream, seconds

ROW, LABEL, DUE = range(3)
AT_ONCE = -np.inf

Step = int | str | None  # a table's key: a number of rows or a duration


def _due_steps(stream: Stream) -> Ints:
    return stream.due("immediate" if stream.known_at is None else "delayed")


class Lane:
    """A model has one lane, or one for each group where its method keeps them apart."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.batch: list[tuple[int, float]] = []  # the rows and labels that the next step reveals
        self.held = np.zeros((0, 3))  # labels from a file that wait for the time when they are due
        self._buffers: tuple[Any, ...] = ()  # the last step's arrays, which the next one fills again
        self._sizes = (0, 0)

    def next_block(self, raw: Any, rows: Sequence[int], times: Any, groups: Any) -> Block:
        """The rows `raw` as one step, with their numbers, `times` and `groups` in the engine.

        Without times it reveals all held labels.
        """
        if len(self.held):
            due = ~(self.held[:, DUE] > np.min(times))
            self.batch += [(int(row), label) for row, label, _ in self.held[due].tolist()]
            self.held = self.held[~due]
        batch, self.batch = self.batch, []
        if self._sizes != (len(rows), len(batch)):
            self._allocate(len(rows), len(batch))
        _, own_rows, own_raw, _, own_times, own_groups, _, batch_rows, batch_y, _ = self._buffers
        if type(raw) is list and type(times) is float:  # one row, for which slices would cost too much
            own_rows[0], own_raw[0], own_times[0], own_groups[0] = rows[0], raw[0], times, groups
        else:
            own_rows[:], own_raw[:], own_times[:], own_groups[:] = rows, raw, times, groups
        batch.sort()
        for at, (row, label) in enumerate(batch):
            batch_rows[at], batch_y[at] = row, label
        return tuple.__new__(Block, (self.engine.steps, False, *self._buffers))

    def hold(self, rows: Ints, labels: Floats, due: Floats) -> None:
        """Keep the `labels` of these `rows`, each for the first step from its `due` time on."""
        self.held = np.vstack([self.held, np.column_stack([rows, labels, due])])

    def hold_later(self, stream: Stream, numbers: Ints, step: Step, first_row: int = 0) -> Ints:
        """Keep the labels that fall due after the last step of `stream`, and give their rows in it.

        Its rows have these `numbers`, of which those from `first_row` on count. `step` is the table's key.
        """
        due = np.full(len(numbers), AT_ONCE)
        if stream.starts is not None and not isinstance(step, int):  # the next file may go on with this step
            due = np.nextafter(seconds(stream.starts), np.inf)[parts_of(stream.edges)]
        if stream.known_at is not None:
            due = np.maximum(due, seconds(stream.known_at))
        later = (
            stream.labelled & (_due_steps(stream) == stream.steps) & ~np.isnan(due) & (numbers >= first_row)
        )
        self.hold(numbers[later], stream.y[later], due[later])
        return np.flatnonzero(later)

    def follow(self, stream: Stream, numbers: Ints, step: Step, open_from: int) -> Outcome:
        """Take `stream` as the next steps, and each of its labels when it is due.

        The rows whose `numbers` are `open_from` or more can still get their labels afterwards.
        `step` is the table's key.
        """
        earlier, self.held, self.batch = self._pending(), self.held[:0], []
        steps = np.zeros(len(earlier), np.int64)
        if stream.starts is not None:
            steps = np.searchsorted(seconds(stream.starts), earlier[:, DUE])
        due, now = _due_steps(stream), steps < stream.steps
        self.held = earlier[~now & (earlier[:, ROW] >= open_from)]  # one may be due in the year 9999
        own = np.flatnonzero(due < stream.steps)
        rows = np.where((due < stream.steps) | (numbers >= open_from), numbers, NEVER)
        later = self.hold_later(stream, numbers, step)
        rows[later] = numbers[later]
        reveals = Reveals(
            np.append(steps[now], due[own]),
            np.append(earlier[now, ROW].astype(np.int64), numbers[own]),
            np.append(earlier[now, LABEL], stream.y[own]),
        )
        return Outcome.joined([piece[-1] for piece in self.engine.follow(stream, rows, reveals)])

    def labelled_rows(self) -> Ints:
        """Those whose labels wait for a later step."""
        return self._pending()[:, ROW].astype(np.int64)

    def arrays(self, path: str) -> Arrays:
        """Its state, under names that begin with `path`."""
        arrays = {"labels": self._pending(), **self.engine.arrays()}
        return {f"{path}/{name}": array for name, array in arrays.items()}

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Take over the state in `arrays`, whose names are relative to the lane."""
        self.held = arrays["labels"].reshape(-1, 3)
        self.engine.restore({name: array for name, array in arrays.items() if name != "labels"})

    def _pending(self) -> Floats:
        return np.vstack([self.held, np.reshape([(*label, AT_ONCE) for label in self.batch], (-1, 3))])

    def _allocate(self, rows: int, batch: int) -> None:
        shape, self._sizes = self.engine.shape, (rows, batch)
        self._buffers = (
            np.array([0, rows]),
            np.empty(rows, np.int64),
            np.empty((rows, shape.numbers + shape.categories)),
            np.empty((rows, shape.features)),
            np.empty(rows),
            np.empty(rows, np.int64),
            np.array([0, batch]),
            np.empty(batch, np.int64),
            np.empty(batch),
            np.empty((batch, shape.features)),
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_buffers": (), "_sizes": (0, 0)}
