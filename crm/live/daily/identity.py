"""Hashes and look-ups, by which a later file is matched with the held rows."""

import hashlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints
from crm.live.rows import Hashes

ABSENT = -1  # in place of a position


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


def numbered(hashes: Hashes) -> Hashes:
    """Hashes that also tell equal ones apart, by their order."""
    return mixed(hashes, occurrences(hashes))
