"""Checks of the numbers that a user gives."""

import math
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from crm.core.arrays import Floats
from crm.errors import CrmError


class NotApplicable(CrmError):
    """A theorem needs an assumption that the problem does not make."""


def positive(what: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise CrmError(f"The {what} must be a number above 0, and is {value}.")


def probability(what: str, value: float) -> None:
    if not 0 < value <= 1:
        raise CrmError(f"The {what} must be above 0 and at most 1, and is {value}.")


def whole(what: str, value: int, most: float = math.inf) -> None:
    if not isinstance(value, Integral) or not 1 <= value <= most:
        limit = "of at least 1" if most == math.inf else f"from 1 to {most:,}"
        raise CrmError(f"The {what} must be a whole number {limit}, and is {value}.")


def table(what: str, values: ArrayLike) -> Floats:
    """Rows of equal length, of finite numbers that are at least 0."""
    try:
        array = np.array(values, float)
    except (TypeError, ValueError):
        array = np.zeros(0)
    if array.ndim != 2 or not array.size or not (np.isfinite(array) & (array >= 0)).all():
        raise CrmError(f"The {what} must be rows of equal length, of numbers that are at least 0.")
    return array


def distributions(what: str, values: ArrayLike) -> Floats:
    """Rows of probabilities."""
    rows = table(what, values)
    sums = rows.sum(axis=1, keepdims=True)
    if abs(sums - 1).max() > 1e-6:
        raise CrmError(
            f"Each row of the {what} must sum to 1, and one sums to {sums.flat[abs(sums - 1).argmax()]:g}."
        )
    normal: Floats = rows / sums
    return normal
