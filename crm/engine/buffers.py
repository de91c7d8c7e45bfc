"""Flat arrays that compiled steps fill. A kernel checks that they have room, and Python makes more."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, counters, with_room
from crm.engine.blocks import Block
from crm.engine.kernels import compiled, kernel, part, reference

NEVER = -1  # in place of the number of a row whose label will never come
TAKEN = -1  # in place of where a row's values stop
ROW, START, STOP = range(3)  # of an entry
ENTRIES, VALUES, AFTER_TIDYING = range(3)  # of what is used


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
        edges = np.cumsum([0, *map(len, vectors)]) if vectors else counters(0)  # a fresh array has no length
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
    """Values that are kept for each predicted row until its label comes. Stages use it by `with_notes`.

    >>> store = OpenRows.empty().room_for(2, 4)
    >>> for row in (7, 8):
    ...     start = store.end()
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
        return bool(
            self.used[ENTRIES] + rows <= len(self.entries) and self.end() + values <= len(self.values)
        )

    def room_for(self, rows: int, values: int) -> "OpenRows":
        entries = with_room(self.entries, self.used[ENTRIES] + rows)
        return OpenRows(entries, with_room(self.values, self.end() + values), self.used)

    def end(self) -> int:
        """Of the values in use. The next row's may be written from here on."""
        return int(self.used[VALUES])

    def keep(self, row: int, start: int, stop: int) -> None:
        """Keep the values that were written last, for this row."""
        if row != NEVER:
            at = self.used[ENTRIES]
            self.entries[at, ROW] = row
            self.entries[at, START] = start
            self.entries[at, STOP] = stop
            self.used[ENTRIES] += 1
            self.used[VALUES] = stop

    def share(self, block: Block, step: int, values: NDArray[Any]) -> None:
        """Keep one copy of the values for all rows of a step."""
        start = self.end()
        copy_into(self.values[start:], values)
        for row in block.predicted(step):
            self.keep(block.rows[row], start, start + len(values))

    def take(self, row: int) -> tuple[int, int]:
        """Where the row's values are until the next tidying: nowhere, if it was not kept."""
        entries, high = self.entries, self.used[ENTRIES] - 1
        if high < 0:
            return 0, 0
        low = min(high, max(0, high - (entries[high, ROW] - row)))  # its place if no later row is missing
        while entries[low, ROW] < row and low < high:
            middle = (low + high + 1) // 2
            if entries[middle, ROW] <= row:
                low = middle
            else:
                high = middle - 1
        start, stop = entries[low, START], entries[low, STOP]
        if entries[low, ROW] != row or stop == TAKEN:
            return 0, 0
        entries[low, STOP] = TAKEN
        return start, stop

    def keep_open(self, rows: Ints) -> None:
        """Drop all rows but these, which are sorted."""
        entries = self.entries[: self.used[ENTRIES]]
        others = np.searchsorted(rows, entries[:, ROW]) == np.searchsorted(rows, entries[:, ROW], "right")
        entries[others, STOP] = TAKEN

    def tidy(self) -> None:
        """Free the room of the rows that were taken, whenever the store has doubled."""
        if self.used[ENTRIES] + self.used[VALUES] > 2 * self.used[AFTER_TIDYING]:
            _compact(self)

    def trimmed(self) -> "OpenRows":
        """A copy with nothing but the open rows."""
        entries, values = self.entries[: self.used[ENTRIES]].copy(), self.values[: self.end()].copy()
        copy = OpenRows(entries, values, self.used.copy())
        _compact_now(copy)
        return OpenRows(entries[: copy.used[ENTRIES]], values[: copy.end()], copy.used)

    def lengths(self) -> set[int]:
        """Of the open rows' values."""
        _, starts, stops = self.entries[: self.used[ENTRIES]].T
        return set((stops - starts)[stops != TAKEN].tolist())


@part
def _compact(store: OpenRows) -> None:
    entries, kept, end = store.entries, 0, 0
    last_start = last_stop = TAKEN
    for at in range(store.used[ENTRIES]):
        start, stop = entries[at, START], entries[at, STOP]
        if stop == TAKEN:
            continue
        if start != last_start or stop != last_stop:  # or else it shares the values of the row before
            if start != end:
                copy_into(store.values[end:], store.values[start:stop])
            end += stop - start
            last_start, last_stop = start, stop
        entries[kept, ROW] = entries[at, ROW]
        entries[kept, START] = end - (stop - start)
        entries[kept, STOP] = end
        kept += 1
    store.used[ENTRIES] = kept
    store.used[VALUES] = end
    store.used[AFTER_TIDYING] = kept + end


@kernel
def _compact_now(store: OpenRows) -> None:
    _compact(reference(store))
