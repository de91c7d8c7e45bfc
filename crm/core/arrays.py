"""Array types, and the helpers for ragged arrays that every layer shares.

A ragged array is a flat array with `edges`: part i is `flat[edges[i]:edges[i + 1]]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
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
    larger = np.zeros((max(2 * len(array), length + min(length, 64)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def counters(size: int = 1) -> Ints:
    """Whole numbers that a compiled step can change, all 0."""
    return np.zeros(size, np.int64)
