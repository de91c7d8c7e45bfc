"""Columns as date-times. Arrow reads ISO times, and pandas the other spellings."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from crm.core.arrays import Times
from crm.io.arrow import to_numpy
from crm.io.sheet import Column

NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d),?")
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"(?i)\d{{4}}[./-]\d\d?[./-]\d|^\d{{4}}-\d\d$|^\d{{8}}[T ]\d\d|^\d\d?[./-]\d\d?[./-]\d{{4}}\b"
    rf"|^\d\d?[./-]\d\d[./-]\d\d\b|^\d\d?/\d\d?/\d\d\b|\b{MONTH}\W+(\d\d?\w*\W.*)?\d{{4}}|\d\W?{MONTH}\W?\d\d"
)
COMPACT = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}  # in a second
ORDERS = ("day-first", "month-first")


def read_times(column: Column, beside: Sequence[Column] = ()) -> Times:
    """The column in UTC, with NaT for blanks. Dates `beside` it may show whether the day comes first."""
    spelling = column.sheet.options.time_format
    if spelling in (None, *ORDERS) or pa.types.is_temporal(column.cells.type):
        cells = column.present_text
        for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with suppress(pa.ArrowInvalid):
                cells[:100].cast(iso)  # a cast that fails in every row is slow
                return to_numpy(cells.cast(iso), "M8[us]")
    codes, texts = column.distinct
    present = np.array([text.lower() not in column.sheet.missing for text in texts])
    written = [text for text, there in zip(texts, present, strict=True) if there]
    if spelling in (None, *ORDERS) and any(map(NUMERIC_DATE.search, written)):
        order = spelling or _order(column, beside)
        written = [_year_first(text, order) for text in written]
    times = np.full(len(texts), "NaT", "M8[us]")
    if written:
        times[present] = _parse(written, None if spelling in ORDERS else spelling)
    if spelling is None:
        reason = (
            "is not a time such as 2024-03-01 14:30. Mend it, or set `time_format` to a pattern such as "
            "'%d/%m/%Y %H:%M', or for numbers to s, ms, us, ns or excel"
        )
    else:
        reason = f"is not a time in the `time_format` {spelling!r}. Mend the one or the other"
    column.refuse((np.isnat(times) & present)[codes], reason)
    return times[codes]


def _order(column: Column, beside: Sequence[Column]) -> str:
    """Whether the day or the month comes first, where a number above 12 shows it."""
    texts = (text for other in (column, *beside) for text in other.distinct[1])
    dates = [date for text in texts if (date := NUMERIC_DATE.search(text))]
    days = sum(int(date[1]) > 12 and len(date[4]) == 4 for date in dates)  # 24/03/01 may start with its year
    months = sum(int(date[3]) > 12 for date in dates)
    if days or months:
        column.sheet.habits["dates"] = "day-first" if days > months else "month-first"
    if "dates" not in column.sheet.habits:
        codes, own = column.distinct
        column.refuse(
            np.array([bool(NUMERIC_DATE.search(text)) for text in own])[codes],
            "could be day-first or month-first. Set `time_format` to day-first or month-first, or to a "
            "pattern such as '%y/%m/%d'",
        )
    if days and months:
        codes, own = column.distinct
        odd = [
            (date := NUMERIC_DATE.search(text)) and int(date[3 if days > months else 1]) > 12 for text in own
        ]
        column.refuse(
            np.array(odd, bool)[codes], "has day and month the other way round than others. Mend it"
        )
    return column.sheet.habits["dates"]


def _year_first(text: str, order: str) -> str:
    if not (date := NUMERIC_DATE.search(text)):
        return text
    day, month = (int(date[1]), int(date[3]))[:: 1 if order == "day-first" else -1]
    year = date[4] if len(date[4]) == 4 else ("19" if date[4] >= "69" else "20") + date[4]
    rest = f"{text[: date.start()]} {text[date.end() :]}".strip()
    return f"{year}-{month:02}-{day:02} {rest}".strip() if month <= 12 else ""


def _parse(texts: list[str], spelling: str | None) -> Times:
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    def by(pattern: str, some: Sequence[str]) -> Times:
        return pd.to_datetime(pd.Series(some), format=pattern, utc=True, errors="coerce").to_numpy("M8[us]")

    if spelling is not None and "%" in spelling:
        return by(spelling, texts)
    if spelling is None and re.fullmatch(r"(19|20)\d+", texts[0]) and (size := len(texts[0])) in COMPACT:
        return by(COMPACT[size], [text if len(text) == size else "" for text in texts])
    if spelling is not None or (re.fullmatch(r"[\d.,e+]+", texts[0]) and not DATE.search(texts[0])):
        counts = pd.to_numeric(pd.Series(texts).str.replace(",", "."), errors="coerce").to_numpy(float)
        if spelling == "excel":
            micros = np.round((counts - 25569) * 86400e3) * 1e3
        else:
            units = (
                [UNITS[spelling]] if spelling else [n for n in UNITS.values() if 3e8 < counts[0] / n < 5e9]
            )
            micros = np.round(counts * (1e6 / units[0] if units else np.nan))
        return np.where(abs(micros) < 2e17, micros, np.nan).astype("M8[us]")
    # Without a whole date pandas would fill in today's, and it would turn 2024-13-01 into 13 January.
    dated = np.array([text if DATE.search(text) else "" for text in texts], object)
    times = by("ISO8601", list(dated))
    with warnings.catch_warnings(action="ignore"):
        for guess in (True, False):
            left = np.isnat(times) & [
                bool(t) and not re.match(r"\d{4}\D(1[3-9]|[2-9]\d)\D", t) for t in dated
            ]
            if left.any():
                pattern = guess_datetime_format(dated[left][0]) if guess else None
                times[left] = by(pattern or "mixed", list(dated[left]))
    return times
