"""Lengths of time as a config writes them."""

import re
from typing import Any

import numpy as np

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "D": 86400}


def duration(text: str) -> np.timedelta64:
    """A duration such as `10min`, `2h` or `1 day`."""
    if usual := re.fullmatch(r"(\d{1,5}) ?(s|min|h|d|D)", text):  # spares importing pandas
        return np.timedelta64(int(usual[1]) * SECONDS[usual[2]] * 10**6, "us")

    import pandas as pd

    try:
        if re.search("[a-zA-Z:]", text) and (span := pd.Timedelta(text)) >= pd.Timedelta(0):
            return np.timedelta64(span.to_pytimedelta(), "us")
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{text!r} is not a duration such as 30s, 10min, 2h or 7D")


def rows_or_duration(value: Any) -> int | str:
    """A whole number, or else a duration, either above 0."""
    step = int(value) if str(value).isdecimal() else str(value)
    if not (duration(step) if isinstance(step, str) else step):
        raise ValueError("expected a duration or a whole number, above 0")
    return step
