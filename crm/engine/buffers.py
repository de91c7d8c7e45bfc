"""Flat arrays that compiled steps fill. A kernel checks that they have room, and Python makes more."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, counters, with_room
from crm.engine.blocks import Block
from crm.engine.kernels import compiled, kernel, part
from crm.engine.references import reference

NEVER = -1  # in place of the number of a row whose label will never come
TAKEN = -1


@part
def copy_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@compiled
class Ragged(NamedTuple):
    """A list of vectors of any lengths. Vector i is `values[edges[i]:edges[i + 1]]`."""

    values: Floats
    edges: Ints
    number: Ints  # of vectors

    @staticmethod
    def of(*vectors: Floats) -> "Ragged":
        edges = np.cumsum([0, *map(len, vectors)])[: 0 if not vectors else None]
        return Ragged(np.concatenate([np.zeros(0), *vectors]), edges, np.array([len(vectors)]))

    def takes(self, length: int) -> bool:
        size = self.number[0]
        return bool(size + 2 <= len(self.edges) and self.edges[size] + length <= len(self.values))

    def append(self, vector: Floats) -> None:
        size = self.number[0]
        copy_into(self.values[self.edges[size] :], vector)
        self.edges[size + 1] = self.edges[size] + len(vector)
        self.number[0] += 1

    def room_for(self, vectors: int, length: int) -> "Ragged":
        """With room for so many more vectors, of this length in all."""
        edges = with_room(self.edges, self.number[0] + vectors + 1)
        return Ragged(with_room(self.values, edges[self.number[0]] + length), edges, self.number)

    def vectors(self) -> list[Floats]:
        return [self.values[self.edges[at] : self.edges[at + 1]] for at in range(self.number[0])]

    def matrix(self) -> Floats:
        """The vectors as rows, where there are some and they are equally long."""
        return self.values[: self.edges[self.number[0]]].reshape(self.number[0], -1)


@compiled
class OpenRows(NamedTuple):
    """Values that are kept for each predicted row until its label comes. Rows of one step may share them.

    >>> store = OpenRows.empty().room_for(2, 4)
    >>> for row in (7, 8):
    ...     start = store.claim(2)
    ...     store.values[start : start + 2] = row, -row
    ...     store.keep(row, start, start + 2)
    >>> store.values[slice(*store.take(7))], store.trimmed().values
    (array([ 7., -7.]), array([ 8., -8.]))
    """

    entries: Ints  # in the order of the rows: a row's number, and where its values start and stop
    values: NDArray[Any]
    used: Ints  # entries, values, and the sum of both after the last tidying

    @staticmethod
    def empty(dtype: type = np.float64) -> "OpenRows":
        return OpenRows(np.zeros((0, 3), np.int64), np.zeros(0, dtype), counters(3))

    def fits(self, rows: int, values: int) -> bool:
        return bool(self.used[0] + rows <= len(self.entries) and self.used[1] + values <= len(self.values))

    def room_for(self, rows: int, values: int) -> "OpenRows":
        entries = with_room(self.entries, self.used[0] + rows)
        return OpenRows(entries, with_room(self.values, self.used[1] + values), self.used)

    def fits_each(self, block: Block, step: int, width: int) -> bool:
        """Whether there is room for so many values for each of the step's rows."""
        return self.fits(len(block.predicted(step)), len(block.predicted(step)) * width)

    def room_for_each(self, block: Block, step: int, width: int) -> "OpenRows":
        return self.room_for(len(block.predicted(step)), len(block.predicted(step)) * width)

    def claim(self, size: int) -> int:
        """Where the caller may write so many values."""
        self.used[1] += size
        return int(self.used[1] - size)

    def keep(self, row: int, start: int, stop: int) -> None:
        if row != NEVER:
            at = self.used[0]
            self.entries[at, 0], self.entries[at, 1], self.entries[at, 2] = row, start, stop
            self.used[0] += 1

    def put(self, row: int, values: NDArray[Any]) -> None:
        if row != NEVER:
            start = self.claim(len(values))
            copy_into(self.values[start:], values)
            self.keep(row, start, start + len(values))

    def take(self, row: int) -> tuple[int, int]:
        """Where the row's values are until the next tidying: nowhere, if it was not kept."""
        low, high = 0, self.used[0] - 1
        if high < 0:
            return 0, 0
        low = min(high, max(0, high - (self.entries[high, 0] - row)))  # its place if no later row is missing
        while self.entries[low, 0] < row and low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if self.entries[middle, 0] <= row else (low, middle - 1)
        start, stop = self.entries[low, 1], self.entries[low, 2]
        if self.entries[low, 0] != row or stop == TAKEN:
            return 0, 0
        self.entries[low, 2] = TAKEN
        return start, stop

    def keep_open(self, rows: Ints) -> None:
        """Drop all rows but these, which are sorted."""
        entries = self.entries[: self.used[0]]
        others = np.searchsorted(rows, entries[:, 0]) == np.searchsorted(rows, entries[:, 0], "right")
        entries[others, 2] = TAKEN

    def tidy(self) -> None:
        """Free the room of the rows that were taken, whenever the store has doubled."""
        if self.used[0] + self.used[1] > 2 * self.used[2]:
            _compact(self)

    def trimmed(self) -> "OpenRows":
        """A copy with nothing but the open rows."""
        entries, values = self.entries[: self.used[0]].copy(), self.values[: self.used[1]].copy()
        copy = OpenRows(entries, values, self.used.copy())
        _compact_now(copy)
        return OpenRows(entries[: copy.used[0]], values[: copy.used[1]], copy.used)


@part
def _compact(store: OpenRows) -> None:
    entries, kept, end, last_start, last_stop = store.entries, 0, 0, -1, -1
    for at in range(store.used[0]):
        row, start, stop = entries[at, 0], entries[at, 1], entries[at, 2]
        if stop != TAKEN:
            if start != last_start or stop != last_stop:
                if start != end:
                    copy_into(store.values[end:], store.values[start:stop])
                end, last_start, last_stop = end + stop - start, start, stop
            entries[kept, 0], entries[kept, 1], entries[kept, 2] = row, end - (stop - start), end
            kept += 1
    store.used[0], store.used[1], store.used[2] = kept, end, kept + end


@kernel
def _compact_now(store: OpenRows) -> None:
    _compact(reference(store))
