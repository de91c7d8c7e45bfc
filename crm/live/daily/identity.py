"""What tells a table's rows apart, so that a later file can be matched with the held ones."""

import hashlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints
from crm.live.daily.memory import Naming
from crm.live.rows import Hashes, Mask, Rows

ABSENT = -1  # in place of a position


def find(held: Rows, lines: Rows, whole: Mask, naming: Naming) -> Ints:
    """The position among the `held` rows of each of a file's `lines`, or ABSENT.

    Where rows share a time, the lines that are `whole` go by their features too, and equal ones by their
    order. Any other line is found by its time only if no other row has that.
    """
    by_key = positions(held.key, lines.key)
    if naming in ("id", "order"):
        return by_key
    found = np.full(len(lines), ABSENT)
    found[whole] = positions(
        _numbered(held.key, held.content), _numbered(lines.key[whole], lines.content[whole])
    )
    alone = np.append(occurrences(held.key) == 0, False)[by_key]
    found = np.where(~whole & alone, by_key, found)

    # A row whose features were mended is the same row, if the file has just as many at that time.
    counts = counts_among(lines.key[whole], lines.key), counts_among(held.key, lines.key)
    mended = whole & (found == ABSENT) & (counts[0] == counts[1])
    if naming == "features":  # where a time has many rows, those must not all be new
        mended &= np.isin(lines.key, lines.key[whole & (found != ABSENT)])
    left = np.setdiff1d(np.flatnonzero(np.isin(held.key, lines.key[mended])), found[whole])
    found[mended] = np.append(left, ABSENT)[
        positions(_numbered(held.key[left]), _numbered(lines.key[mended]))
    ]
    return found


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


def counts_among(among: NDArray[Any], values: NDArray[Any]) -> Ints:
    """How often each of the `values` occurs `among` others."""
    among = np.sort(among)
    return among.searchsorted(values, "right") - among.searchsorted(values, "left")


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
        cells = np.nan_to_num(x.astype(np.float32), nan=math.e) + np.float32(0)  # which turns -0 into 0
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


def _numbered(key: Hashes, content: NDArray[np.uint32] | None = None) -> Hashes:
    """Hashes that also tell equal rows apart, by their order."""
    both = key if content is None else mixed(key, content)
    return mixed(both, occurrences(both))
