"""A column as date-times. Arrow reads ISO times, and pandas the dates of other spellings."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crm.core.arrays import Ints, Times
from crm.core.durations import DAY, SECOND
from crm.tables.cells.fiscal_years import FISCAL_YEARS, are_fiscal_years, as_first_days
from crm.tables.cells.sheet import Column
from crm.tables.cells.short_years import with_centuries
from crm.tables.cells.spelling import (
    DATE,
    NUMERIC_DATE,
    TimeOfDay,
    are_tight_ranges,
    first_day,
    fiscal_year,
    parse_clock,
    range_start,
    split_time,
)
from crm.tables.cells.steps import are_steps, are_years, read_steps, whole_numbers
from crm.tables.cells.weeks import CALENDARS, YEAR_AND_NUMBER, are_weeks, read_weeks, week_spelling
from crm.tables.cells.zones import Mask, offsets_of

ORDERS = ("day-first", "month-first")
UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}  # in a second
TEN_DIGITS = ("%y%m%d%H%M", "%d%m%y%H%M", "%m%d%y%H%M", "%d%m%Y%H")  # which pass for seconds since 1970
COMPACT = re.compile(r"(19|20)\d\d(\d\d){1,5}|1[5-8]\d\d(\d\d){1,2}")  # 202403 to 20240313143000
NAT = np.datetime64("NaT", "us")
FIRST_DAY, LAST_DAY = np.datetime64("0001-01-01", "us"), np.datetime64("9999-12-31", "us")


class ParsedTimes(NamedTuple):
    times: Times  # NaT for a blank
    zoned: Mask  # where a time is in UTC, because the file gave its zone. The others are as written


def settle_kind_of_time(columns: Sequence[Column]) -> None:
    """Note in the habits whether these columns of `time` hold steps, weeks, fiscal years or dates.

    A later file cannot tell: its 1950 may be a step or a year, and its 201807 a week or a month.
    """
    column, sheet = columns[0], columns[0].sheet
    if "time" in sheet.habits:
        return
    spelling, first = sheet.options.time_format, next(filter(None, column.text[:100].to_pylist()), "")
    is_number = re.fullmatch(r"-?[\d.]+", first) or YEAR_AND_NUMBER.fullmatch(first)
    open_question = (
        spelling is None and len(columns) == 1 and is_number and not pa.types.is_temporal(column.cells.type)
    )
    if spelling == "steps" or (open_question and are_steps(column)):
        sheet.habits["time"] = "steps"
    elif spelling is None and len(columns) == 1 and fiscal_year(first) and are_fiscal_years(column):
        sheet.habits["time"] = FISCAL_YEARS
    elif spelling in CALENDARS or (open_question and YEAR_AND_NUMBER.fullmatch(first) and are_weeks(column)):
        sheet.habits["time"] = "weeks"
    else:
        sheet.habits["time"] = "dates"


def read_time_column(column: Column, beside: Sequence[Column] = ()) -> ParsedTimes:
    """The times in a column. The dates `beside` it may show whether the day or the month comes first."""
    kind, spelling = column.cells.type, column.sheet.options.time_format
    if pa.types.is_duration(kind):
        column.refuse(column.filled, "is a duration, and no time. Add it to the time that it counts from")
    if column.sheet.habits.get("time") == "steps":
        return ParsedTimes(read_steps(column), np.zeros(len(column.cells), bool))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return _typed(column.cells)
    if pa.types.is_temporal(kind) or spelling in CALENDARS:
        spelling = None
    if spelling in (None, *ORDERS) and not _has_tight_ranges(column):
        for with_gaps, iso in product((False, True), (pa.timestamp("us"), pa.timestamp("us", "UTC"))):
            cells = column.present_text if with_gaps else column.text
            with suppress(pa.ArrowInvalid):
                cells[:100].cast(iso)  # a cast that fails in every row is slow
                times = np.array(cells.cast(iso).cast(pa.timestamp("us")))
                return ParsedTimes(times, ~np.isnat(times) & (iso.tz is not None))
    codes, texts = written_times(column)
    if column.sheet.habits.get("time") == FISCAL_YEARS:
        texts = as_first_days(column, texts)
    first = next(filter(None, texts), "")
    if weeks := week_spelling(column, first):
        return ParsedTimes(read_weeks(column, codes, texts, weeks), np.zeros(len(codes), bool))
    if spelling and "%" in spelling:
        times, zoned = _by_pattern(texts, spelling), np.full(len(texts), "%z" in spelling.lower())
    elif spelling in (None, *ORDERS) and _is_year(column, first):
        times, zoned = _years(column, codes, len(texts)), np.zeros(len(texts), bool)
    elif spelling in (None, *ORDERS) and _is_compact(first, texts):
        times, zoned = _compact(
            column, [text if len(text) == len(first) else "" for text in texts], len(first)
        )
    elif spelling not in (None, *ORDERS) or (re.fullmatch(r"\d*[.,]?\d+(e\+\d+)?", first)):
        unit = None if spelling in ORDERS else spelling
        times, zoned = _counts(column, texts, unit), np.full(len(texts), unit != "excel")
    else:
        times, zoned = _by_spelling(column, with_centuries(column, codes, texts), beside)
    if spelling is None and ":" in first and parse_clock(first):
        reason = f"is a time of day with no date. Name the date's column before it, as in Date,{column.name}"
    elif spelling == "steps":
        reason = "cannot be a step, since the model's times are dates. Leave `time_format` out"
    elif spelling is None:
        reason = (
            "is not a time such as 2024-03-01 14:30. Mend it, or set `time_format` to a pattern such as "
            "'%d/%m/%Y %H:%M', or for numbers to steps, s, ms, us, ns or excel"
        )
    else:
        reason = f"is not a time in the `time_format` {spelling!r}. Mend the one or the other"
    column.refuse((np.isnat(times) & np.array(texts, object).astype(bool))[codes], reason)
    return ParsedTimes(times[codes], (zoned & ~np.isnat(times))[codes])


def _typed(cells: pa.Array) -> ParsedTimes:
    """Arrow's dates and timestamps. DuckDB writes infinity as the largest number that the type holds."""
    unit = "D" if pa.types.is_date32(cells.type) else getattr(cells.type, "unit", "ms")
    counts = np.array(pc.fill_null(cells.view(pa.int32() if unit == "D" else pa.int64()), 0), np.int64)
    if unit == "ns":
        unit, counts = "us", counts // 1000
    micros = {"D": DAY, "s": SECOND, "ms": 1000, "us": 1}[unit]
    lowest, highest = (int(day.astype(np.int64)) // micros for day in (FIRST_DAY, LAST_DAY))
    given = np.array(cells.is_valid())
    times = np.where(given, (np.clip(counts, lowest, highest) * micros).astype("M8[us]"), NAT)
    return ParsedTimes(times, given & (getattr(cells.type, "tz", None) is not None))


def written_times(column: Column) -> tuple[Ints, list[str]]:
    """The column's distinct texts, blank where they are missing, and with each range cut to its start."""
    codes, texts = column.distinct
    tight, sheet = _has_tight_ranges(column), column.sheet
    starts = [range_start(text.replace("\u202f", " "), tight) for text in texts]
    if any(len(start) < len(text) for start, text in zip(starts, texts, strict=True)):
        sheet.note(f"{column.name!r} holds ranges of time. Each counts by its start.")
    return codes, ["" if start.lower() in sheet.missing else start for start in starts]


def _has_tight_ranges(column: Column) -> bool:
    habit, first = f"ranges in {column.name}", column.text[:100].drop_null().to_pylist()
    if any(range_start(text, tight=True) != text for text in first) and are_tight_ranges(
        column.distinct[1][:24]
    ):
        column.sheet.habits[habit] = "yes"
    return habit in column.sheet.habits


def add_clocks(column: Column, codes: Ints, dates: Times, clocks: Sequence[TimeOfDay | None]) -> ParsedTimes:
    """Each of `dates` at the time of day `clocks[codes]`, which came from `column`. None gives NaT.

    There is a date and a code for each of the column's distinct texts, or else for each of its rows.
    """
    known = dates[~np.isnat(dates)]
    year = int(np.clip(known[0].astype("M8[Y]").astype(int) + 1970, 1, 9999)) if len(known) else 1970
    timezone, shifts, zoned = column.sheet.options.timezone, [], []
    for clock in clocks:
        offsets = offsets_of(clock.zone, year, timezone) if clock and clock.zone else frozenset()
        if clock and clock.zone and len(offsets) != 1 and (offsets or not timezone):
            column.refuse(
                np.array([clock.zone in text for text in column.distinct[1]])[column.distinct[0]],
                f"has the zone {clock.zone}, which can mean several offsets or none. Set `timezone` to the "
                "place that uses it, such as America/Chicago",
            )
        offset = np.timedelta64(min(offsets) if offsets else 0, "us")
        shifts.append(np.timedelta64(clock.micros if clock else "NaT", "us") - offset)
        zoned.append(bool(offsets))
    return ParsedTimes(dates + np.array(shifts, "m8[us]")[codes], np.array(zoned)[codes])


def _by_spelling(column: Column, texts: list[str], beside: Sequence[Column] = ()) -> ParsedTimes:
    """Dates and times of day are few, however many rows there are, so each is read only once."""
    dates: dict[str, int] = {}
    clocks: dict[str, int] = {}
    codes = np.array(
        [
            (dates.setdefault(d, len(dates)), clocks.setdefault(c, len(clocks)))
            for d, c in map(split_time, texts)
        ]
    )
    days = _dates([*map(first_day, dates)], _day_comes_first(column, list(dates), codes[:, 0], beside))
    return add_clocks(column, codes[:, 1], days[codes[:, 0]], [parse_clock(text or "0") for text in clocks])


def _day_comes_first(column: Column, dates: list[str], codes: Ints, beside: Sequence[Column]) -> bool:
    """By `time_format`, by a number above 12 in this column or those beside it, or by an earlier file."""
    habits, rows = column.sheet.habits, codes[column.distinct[0]]
    numeric = np.array([bool(NUMERIC_DATE.search(date)) for date in dates])
    if column.sheet.options.time_format or not numeric.any():
        return column.sheet.options.time_format == "day-first"
    own = evidence = _above_12(dates)
    if not own.any():
        evidence = _above_12([split_time(text)[0] for other in beside for text in other.distinct[1]])
    if evidence.any():
        days, months = evidence.sum(axis=0)
        habits["dates"] = "day-first" if days > months else "month-first"
    if "dates" not in habits:
        column.refuse(
            numeric[rows],
            "could be day-first or month-first. Set `time_format` to day-first or month-first, or to a "
            "pattern such as '%y/%m/%d'",
        )
    day_first: bool = habits["dates"] == "day-first"
    odd = own[:, 1] & ~own[:, 0] if day_first else own[:, 0] & ~own[:, 1]
    column.refuse(odd[rows], "has day and month the other way round than others. Mend it")
    return day_first


def _above_12(dates: list[str]) -> NDArray[np.bool_]:
    """Whether each date's first number, and its second, must be a day. 24/03/01 may start with its year."""
    found = map(NUMERIC_DATE.search, dates)
    pairs = [(int(d[1]) > 12 and len(d[4]) == 4, int(d[3]) > 12) if d else (False, False) for d in found]
    return np.array(pairs, bool).reshape(-1, 2)


def _dates(texts: list[str], day_first: bool) -> Times:
    from pandas.tseries.api import guess_datetime_format

    found = [NUMERIC_DATE.search(text) for text in texts]
    numeric = [
        f"{d[1]} {d[3]} {d[4]}" if d and not re.search(r"\d", d.string.replace(d[0], "")) else ""
        for d in found
    ]
    # Without a whole date pandas would fill in today's, and it would turn 2024-13-01 into 13 January.
    others = [
        text if not d and (DATE.search(text) or re.fullmatch(r"\d{8}", text)) else ""
        for text, d in zip(texts, found, strict=True)
    ]
    order = "%d %m" if day_first else "%m %d"
    dates = np.fmin(parse_by(f"{order} %Y", numeric), parse_by(f"{order} %y", numeric))
    dates = np.fmin(dates, parse_by("ISO8601", others))
    loose = np.array(["" if re.match(r"\d{4}\D(1[3-9]|[2-9]\d)\D|\d{8}", t) else t for t in others], object)
    with warnings.catch_warnings(action="ignore"):
        for guess in (True, False):
            if (left := np.isnat(dates) & loose.astype(bool)).any():
                pattern = guess_datetime_format(loose[left][0]) if guess else None
                dates[left] = parse_by(pattern or "mixed", list(loose[left]))
    return np.where(dates == dates.astype("M8[D]"), dates, NAT)  # else a time of day was not understood


def parse_by(pattern: str, texts: Sequence[str | None]) -> Times:
    """The texts by a `strptime` pattern, in UTC if it has a zone, and NaT where they do not fit."""
    import pandas as pd

    times = pd.to_datetime(pd.Series(np.array(texts, object)), format=pattern, utc=True, errors="coerce")
    return times.dt.tz_convert(None).to_numpy("M8[us]", copy=True)


def _by_pattern(texts: list[str], pattern: str) -> Times:
    times = parse_by(pattern, texts)
    left = np.flatnonzero(np.isnat(times))
    midnights = [re.sub(r"(?<=[T ])24(?=[:.]?00|$)", "00", texts[n]) for n in left]
    times[left] = parse_by(pattern, midnights) + np.timedelta64(1, "D")
    return times


def _is_year(column: Column, text: str) -> bool:
    return bool(re.fullmatch(r"\d{3,4}(\.0+)?", text)) and are_years(column.name, np.array([float(text)]))


def _years(column: Column, codes: Ints, size: int) -> Times:
    """For each of the column's distinct texts, of which there are `size`."""
    years = np.full(size, np.nan)
    years[codes] = whole_numbers(column)
    years[(years < 100) | (years > 9999)] = np.nan
    return np.asarray((years - 1970).astype("M8[Y]"), "M8[us]")


def _is_compact(first: str, texts: list[str]) -> bool:
    """170101, 170201, 170301 are months of 2017 sooner than the Januaries of 1701 to 1703."""
    januaries = (
        len(first) == 6 and first < "19" and len(texts) > 1 and all(t[4:] in ("01", "") for t in texts)
    )
    return bool(COMPACT.fullmatch(first)) and not januaries


def _compact(column: Column, texts: list[str], digits: int) -> ParsedTimes:
    if digits < 8:
        return ParsedTimes(parse_by("%Y%m", texts), np.zeros(len(texts), bool))
    return _by_spelling(column, [f"{text[:8]} {text[8:]}".strip() for text in texts])


def _counts(column: Column, texts: list[str], unit: str | None) -> Times:
    """Excel's days, or seconds to nanoseconds since 1970. Without `unit`, their size shows which of those."""
    import pandas as pd

    counts = pd.to_numeric(pd.Series(texts).str.replace(",", "."), errors="coerce").to_numpy(float)
    if unit == "excel":
        micros = np.round((counts - 25569) * 86400e3) * 1e3
    else:
        first = next(iter(counts[~np.isnan(counts)]), 0)
        if not unit and (unit := next((u for u, size in UNITS.items() if 3e8 < first / size < 5e9), None)):
            _refuse_packed_dates(column, texts)
        micros = np.round(counts * (1e6 / UNITS[unit] if unit in UNITS else np.nan))
    return np.where(abs(micros) < 2.54e17, micros, np.nan).astype("M8[us]")


def _refuse_packed_dates(column: Column, texts: list[str]) -> None:
    sample = [text.zfill(10) for text in texts[:200] if text]
    if "epoch" not in column.sheet.habits and all(len(text) == 10 for text in sample):
        for pattern in TEN_DIGITS:
            times = parse_by(pattern, sample)
            if ((times > np.datetime64("1969")) & (times < np.datetime64("2069"))).all():
                column.refuse(
                    column.filled,
                    f"could be a date and a time, or seconds since 1970. Set `time_format` to {pattern!r} "
                    "or another pattern, or to s",
                )
    column.sheet.habits["epoch"] = "yes"
