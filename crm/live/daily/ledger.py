"""The latest rows that a model has predicted, so that a later file can be matched with them."""

import hashlib
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, Times

Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Columns = TypeVar("Columns", bound=tuple[Any, ...])

# What tells rows apart: an id, time and group, those and the features, or the place in the table.
Naming = Literal["id", "time", "features", "order"]

ABSENT = -1  # in place of a position
TICK = np.timedelta64(1, "us")


class Ledger(NamedTuple):
    """An entry per row, in the order of predicting. Without times, a row's number is its time."""

    number: Ints
    key: Hashes  # of its id, of its time and group, or its place in the table
    content: NDArray[np.uint32]  # a hash of its features, where there is no id
    group: Ints
    time: Times
    label: Floats  # NaN while the row is open
    due: Times  # of the label

    @staticmethod
    def empty() -> "Ledger":
        return Ledger._make(np.zeros(0, kind) for kind in ("i8", "u8", "u4", "i8", "M8[us]", "f8", "M8[us]"))

    @property
    def open(self) -> Mask:
        return np.isnan(self.label)

    def find(self, key: Hashes, content: NDArray[np.uint32], whole: Mask, naming: Naming) -> Ints:
        """The entry of each row that has this `key` and `content`, or ABSENT.

        Where rows share a time, those that are `whole` go by their features too, and equal ones by their
        order. A row is found by its time alone only if no other entry has that.
        """
        by_key = positions(self.key, key)
        if naming in ("id", "order"):
            return by_key
        exact = np.full(len(key), ABSENT)
        exact[whole] = positions(_exact(self.key, self.content), _exact(key[whole], content[whole]))
        alone = np.append(occurrences(self.key) == 0, False)[by_key]
        if naming == "time":  # so a row whose features were mended is the same row
            alone &= ~whole | (~np.isin(by_key, exact) & (occurrences(np.where(whole, key, 0)) == 0))
        else:
            alone &= ~whole
        return np.where((exact == ABSENT) & alone, by_key, exact)


def taken(columns: Columns, rows: Any) -> Columns:
    """Some `rows` of a named tuple of arrays."""
    return type(columns)(*(column[rows] for column in columns))


def stacked(first: Columns, second: Columns) -> Columns:
    """The rows of two named tuples of arrays, with the types of the `first`."""
    pairs = zip(first, second, strict=True)
    return type(first)(*(np.concatenate(pair, dtype=pair[0].dtype, casting="unsafe") for pair in pairs))


def positions(among: NDArray[Any], values: NDArray[Any]) -> Ints:
    """Where each of the `values` last occurs `among` others, or ABSENT.

    >>> positions(np.array([7, 3, 7]), np.array([3, 5, 7])).tolist()
    [1, -1, 2]
    """
    if not len(among):
        return np.full(len(values), ABSENT)
    order = np.argsort(among, kind="stable")
    found = order[np.searchsorted(among[order], values, "right") - 1]
    return np.where(among[found] == values, found, ABSENT)


def occurrences(values: NDArray[Any]) -> Ints:
    """For each of the `values`, how many equal ones come before it.

    >>> occurrences(np.array([7, 3, 7, 7])).tolist()
    [0, 0, 1, 2]
    """
    order, counts = np.argsort(values, kind="stable"), np.empty(len(values), np.int64)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def text_hashes(texts: Iterable[str]) -> Hashes:
    """64 bits for each of the `texts`."""
    digests = (hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def content_hashes(x: Floats) -> NDArray[np.uint32]:
    """32 bits for each row of `x`, in single precision, since programs differ in a number's last digit."""
    with np.errstate(over="ignore"):
        cells = np.nan_to_num(x.astype(np.float32), nan=np.e) + np.float32(0)  # which turns -0 into 0
    hashes = np.zeros(len(x), np.uint64)
    for column in cells.view(np.uint32).T:
        hashes = mixed(hashes, column)
    return hashes.astype(np.uint32)


def mixed(hashes: Hashes, values: NDArray[Any]) -> Hashes:
    """Hashes of pairs of `hashes` and whole `values`, by SplitMix64's finaliser."""
    bits: Hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + values.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits


def _exact(key: Hashes, content: NDArray[np.uint32]) -> Hashes:
    both = mixed(key, content)
    return mixed(both, occurrences(both))
