"""Array types, and the helpers for ragged arrays that every layer shares.

A ragged array is a flat array with `edges`: part i is `flat[edges[i]:edges[i + 1]]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Times = NDArray[np.datetime64]


def edges_of(sizes: NDArray[np.integer[Any]]) -> Ints:
    """The edges of parts with these sizes.

    >>> edges_of(np.array([2, 0, 1]))
    array([0, 2, 2, 3])
    """
    edges = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=edges[1:])
    return edges


def parts_of(edges: Ints) -> Ints:
    """For each element of the flat array, the part that it lies in.

    >>> parts_of(np.array([0, 2, 2, 3]))
    array([0, 0, 2])
    """
    return np.repeat(np.arange(len(edges) - 1), np.diff(edges))


def count_by_part(edges: Ints, values: Ints, kinds: int) -> Ints:
    """How often each of the values 0 to `kinds` - 1 occurs in each part.

    >>> count_by_part(np.array([0, 2, 3]), np.array([1, 1, 0]), 2)
    array([[0, 2],
           [1, 0]])
    """
    parts = len(edges) - 1
    return np.bincount(parts_of(edges) * kinds + values, minlength=parts * kinds).reshape(parts, kinds)


def with_room(array: NDArray[Any], length: int) -> NDArray[Any]:
    """`array`, or a copy padded with zeros, with at least `length` entries. Repeated growth is linear."""
    if length <= len(array):
        return array
    larger = np.zeros((max(length, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class Backlog:
    """The end of a sequence that only grows, addressed by position in the whole sequence.

    >>> backlog = Backlog()
    >>> backlog.extend(np.array([10, 11, 12]))
    >>> backlog.forget_before(2)
    >>> backlog.extend(np.array([13]))
    >>> backlog[np.array([3, 2])]
    array([13, 12])
    """

    def __init__(self, shape: tuple[int, ...] = (), dtype: type = np.int64) -> None:
        self.items: NDArray[Any] = np.zeros((0, *shape), dtype)
        self.start = 0  # the position of items[0]
        self.end = 0

    def __getitem__(self, positions: Ints | int) -> Any:
        return self.items.take(positions - self.start, axis=0)

    def extend(self, items: NDArray[Any]) -> None:
        held = self.end - self.start
        self.items = with_room(self.items, held + len(items))
        self.items[held : held + len(items)] = items
        self.end += len(items)

    def forget_before(self, position: int) -> None:
        if position - self.start > self.end - position:  # copying only now keeps the total cost linear
            self.items = self.items[position - self.start : self.end - self.start].copy()
            self.start = position
