"""From named columns to one matrix of floats: the numbers, and then a code for each category."""

import zlib
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats
from crm.errors import CrmError

ColumnKind = Literal["number", "category"]

LARGEST = 1e100  # squares of anything larger could overflow


def category(text: str) -> str:
    """One spelling per value: a blank makes pandas write a column's 1 as 1.0, and programs differ on True.

    >>> [category(text) for text in ("1.0", "1.10", "TRUE", "Oslo")]
    ['1', '1.10', 'true', 'Oslo']
    """
    if text.lower() in ("true", "false"):
        return text.lower()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text


def code_of(value: str | None) -> float:
    """A category's code is a hash, so it needs no list of the values seen."""
    return np.nan if value is None else float(zlib.crc32(value.encode(errors="replace")))


def named(kinds: Mapping[str, ColumnKind], kind: ColumnKind) -> list[str]:
    return [name for name, own in kinds.items() if own == kind]


def widths(kinds: Mapping[str, ColumnKind]) -> tuple[int, int]:
    """The columns of numbers, and of categories. A series with no features gets a column of zeros."""
    return len(named(kinds, "number")) if kinds else 1, len(named(kinds, "category"))


def as_matrix(columns: Mapping[str, NDArray[Any]], kinds: Mapping[str, ColumnKind], rows: int) -> Floats:
    """Numbers come as floats or NaN, and categories as str or None.

    >>> columns = {"c": np.array(["x", None]), "a": np.array([1, 3])}
    >>> as_matrix(columns, {"c": "category", "a": "number"}, 2).tolist()
    [[1.0, 2363233923.0], [3.0, nan]]
    """
    numbers, categories = named(kinds, "number"), named(kinds, "category")
    raw = np.zeros((rows, sum(widths(kinds))))
    for at, name in enumerate(numbers):
        raw[:, at] = columns[name]
    if (large := abs(raw[:, : len(numbers)]) > LARGEST).any():
        raise CrmError(
            f"{numbers[large.any(axis=0).argmax()]!r} has a value that is infinite or beyond {LARGEST}."
        )
    for at, name in enumerate(categories, len(numbers)):
        values = columns[name].tolist()
        codes = {value: code_of(value) for value in set(values)}
        raw[:, at] = [codes[value] for value in values]
    return raw
