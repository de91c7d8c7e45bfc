"""From raw columns to feature vectors, by the past alone."""

import math
import zlib
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints
from crm.core.kernels import kernel
from crm.errors import CrmError

ColumnKind = Literal["number", "category"]

LARGEST = 1e100  # squares of anything larger could overflow
OWN_SLOTS = 24  # for a category column's first values, one each
SHARED_SLOTS = 8  # for all its later values, by a hash
SLOTS = OWN_SLOTS + SHARED_SLOTS


class Encoder:
    """Turns a stream's steps into features: the numbers, then `SLOTS` one-hot slots per category column.

    With `scale="running"`, a step's numbers are standardised by the mean and population deviation of all
    rows up to and including it. A missing number is the running mean, and a missing category fills no slot.
    The result does not depend on how the steps are divided among calls, and the state is of bounded size.

    >>> encoder = Encoder({"a": "number", "c": "category"}, "running")
    >>> columns = {"a": np.array([1, 3, np.nan]), "c": np.array(["x", "y", None])}
    >>> encoder.encode(columns, np.array([0, 2, 3]))[:, :3]
    array([[-1.,  1.,  0.],
           [ 1.,  0.,  1.],
           [ 0.,  0.,  0.]])
    """

    def __init__(self, kinds: Mapping[str, ColumnKind], scale: Literal["running", "none"]) -> None:
        self.kinds = dict(kinds)
        self.scale = scale
        self.numbers = [name for name, kind in kinds.items() if kind == "number"]
        self.moments = np.zeros((3, len(self.numbers)))  # counts, means, sums of squared deviations
        self.slots: dict[str, dict[str, int]] = {name: {} for name in kinds if kinds[name] == "category"}
        self.width = len(self.numbers) + SLOTS * len(self.slots)

    def encode(self, columns: Mapping[str, NDArray[Any]], edges: Ints) -> Floats:
        """The features of the next steps. Numbers come as floats or NaN, categories as str or None."""
        rows = int(edges[-1])
        x = np.zeros((rows, self.width))
        if self.numbers:
            raw = np.array([columns[name] for name in self.numbers], np.float64)
            if raw.shape[1:] != (rows,):
                raise CrmError(f"Every column must have one value for each of the {rows} rows.")
            if (bad := _numbers(raw, edges, self.moments, self.scale == "running", x)) >= 0:
                raise CrmError(f"{self.numbers[bad]!r} has a value that is infinite or beyond {LARGEST}.")
        first = len(self.numbers)
        for name, slots in self.slots.items():
            for row, value in enumerate(columns[name].tolist()):
                if value is not None:
                    x[row, first + (slots[value] if value in slots else _new_slot(slots, value))] = 1
            first += SLOTS
        return x

    def unseen(self, columns: Mapping[str, NDArray[Any]]) -> list[str]:
        """The category columns in which most values are new, although there were few before."""
        return [
            name
            for name, slots in self.slots.items()
            if 0 < len(slots) < OWN_SLOTS
            and np.mean([value is not None and value not in slots for value in columns[name]]) > 0.5
        ]


def category(text: str) -> str:
    """One spelling per value: a blank makes pandas write a column's 1 as 1.0, and programs differ on True.

    >>> [category(text) for text in ("1.0", "1.10", "TRUE", "Oslo")]
    ['1', '1.10', 'true', 'Oslo']
    """
    if text.lower() in ("true", "false"):
        return text.lower()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text


def _new_slot(slots: dict[str, int], value: str) -> int:
    if len(slots) < OWN_SLOTS:
        return slots.setdefault(value, len(slots))
    return OWN_SLOTS + zlib.crc32(value.encode(errors="replace")) % SHARED_SLOTS


@kernel
def _numbers(raw: Floats, edges: Ints, moments: Floats, standardise: bool, x: Floats) -> int:
    """Welford's update, under which a constant column has a deviation of exactly 0.

    Returns -1, or else the first column with a value that is too large, and then changes nothing.
    """
    for j in range(len(raw)):
        for value in raw[j]:
            if abs(value) > LARGEST:
                return j
    counts, means, squares = moments[0], moments[1], moments[2]
    for step in range(len(edges) - 1):
        for j in range(len(raw)):
            for row in range(edges[step], edges[step + 1]):
                if math.isnan(raw[j, row]):
                    x[row, j] = means[j]
                else:
                    x[row, j] = raw[j, row]
                    counts[j] += 1
                    gap = raw[j, row] - means[j]
                    means[j] += gap / counts[j]
                    squares[j] += gap * (raw[j, row] - means[j])
            if standardise:
                deviation = math.sqrt(squares[j] / max(counts[j], 1.0)) or 1.0
                for row in range(edges[step], edges[step + 1]):
                    x[row, j] = 0.0 if math.isnan(raw[j, row]) else (raw[j, row] - means[j]) / deviation
    return -1
