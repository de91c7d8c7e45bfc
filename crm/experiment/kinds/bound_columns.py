"""How the kinds of experiment save a bound, so that a reader can recompute it from one row.

A row holds the bound, the settings that its formula takes, and the terms that it is the sum of. Where the
settings differ between simulated paths, their means would give another bound. So the row is one path's.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

Value = TypeVar("Value")


def term_columns(terms: Mapping[str, Value]) -> dict[str, Value]:
    return {f"term_{name}": value for name, value in terms.items()}


def median_path(bounds: Sequence[float]) -> int:
    """The position of the median bound, which is the larger one where two are in the middle."""
    return int(np.argsort(bounds, kind="stable")[len(bounds) // 2])


def as_measures(row: Mapping[str, float]) -> dict[str, float | None]:
    """The row for the summary, where a cell without a finite number is empty."""
    return {name: float(value) if math.isfinite(value) else None for name, value in row.items()}
