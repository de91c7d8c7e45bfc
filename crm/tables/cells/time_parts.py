"""One time from several columns: a date or year, month and day, and then a time of day or its parts."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crm.core.arrays import Floats, Times
from crm.core.durations import DAY, HOUR, SECOND
from crm.errors import CrmError
from crm.tables.cells.sheet import Column, fold
from crm.tables.cells.spelling import MONTHS, parse_clock
from crm.tables.cells.steps import YEAR_NAME
from crm.tables.cells.times import ParsedTimes, add_clocks, read_time_column, written_times
from crm.tables.cells.weeks import WEEK_NAME, mondays
from crm.tables.cells.zones import place_in

PART_NAMES = {  # as `fold` spells them
    "year": YEAR_NAME,
    "month": re.compile(r".*month(?<!ofmonth)|mo|mon|mnth|mm"),
    "day": re.compile(r"(?!week|work|holi).*day|dayofmonth|dd|dy"),
    "hour": re.compile(
        r"(.*hour|hr|hh|he|.*time(ofday)?|hhmm|uhrzeit|zeit|stunde|hora|heure|ora)(ending|\W.*)?"
    ),
    "minute": re.compile(r".*minute|min|mn"),
}
DAY_OF_YEAR = re.compile(r"doy|yday|jday|julian.*|dayofyear|day")
QUARTER_NAME = re.compile(r".*(quarter|qtr|quartal).*|q")

# Databases put the last date that they can hold where none is known yet. The earliest of those is pandas'.
NOT_YET = np.datetime64("2262-04-11", "us")
NOT_YET_TEXT = r"(?i)^(9999(\D|1231|$)|\w{1,9}[-/. ]+\w{1,9}[-/., ]+9999\b|25340\d{7}|\+?infinity$)"


def read_times(columns: Sequence[Column], beside: Sequence[Column] = ()) -> ParsedTimes:
    """The time that one or more `columns` give each row, which is NaT if any of them is blank.

    The dates `beside` them may show whether the day or the month comes first.
    """
    first, *rest = columns
    if rest and first.sheet.habits.get("time") == "steps":
        raise CrmError(f"Times that count steps are one column, so leave out {rest[0].name!r}.")
    if rest and re.search("%[HI]| ", first.sheet.options.time_format or ""):  # the pattern covers them all
        joined = pc.binary_join_element_wise(*(column.present_text for column in columns), pa.scalar(" "))
        return read_time_column(Column(" ".join(column.name for column in columns), joined, first.sheet))
    if not rest:
        return read_time_column(first, beside)
    dates, rest = _calendar(columns, beside)
    if len(rest) > 3:
        raise CrmError(f"A time has no part after hour, minute and second, so leave out {rest[3].name!r}.")
    if not rest:
        return ParsedTimes(dates, np.zeros(len(dates), bool))
    times, zoned = _at_time_of_day(dates, rest[0])
    if rest[1:]:
        rest[0].refuse(
            (times - dates) % np.timedelta64(HOUR, "us") > np.timedelta64(0), "is not a whole hour"
        )
    for column, unit, seconds in zip(rest[1:], ("minute", "second"), (60, 1), strict=False):
        times = times + np.round(_part(column, unit, 0, 59) * seconds * SECOND).astype("m8[us]")
    return ParsedTimes(times, zoned & ~np.isnat(times))


def read_known_at(columns: Sequence[Column], beside: Sequence[Column], zone: str | None) -> ParsedTimes:
    """As `read_times`, with NaT for a date such as 9999-12-31. With a `zone`, all times are in UTC."""
    first, *rest = columns
    if first.sheet.habits.get("time") == "steps":
        return read_times(columns)
    if not pa.types.is_temporal(first.cells.type):  # such a date is often spelled unlike the others
        not_yet = pc.match_substring_regex(first.text, NOT_YET_TEXT)
        first = Column(first.name, pc.if_else(not_yet, "", first.text), first.sheet)
    times, zoned = read_times([first, *rest], beside)
    known = times < NOT_YET
    times, zoned = np.where(known, times, np.datetime64("NaT", "us")), zoned & known
    if zone:
        times = place_in(zone, times, zoned).second  # of two readings, the later reveals nothing early
    return ParsedTimes(times, zoned)


def dates_of(year: Floats, month: Floats, day: Floats) -> Times:
    """NaT where a part is NaN, or the calendar has no such day."""
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(np.int64).astype("M8[M]")
    dates = months.astype("M8[D]") + (np.nan_to_num(day).astype(np.int64) - 1)
    real = (year > 0) & (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == months)
    return np.where(real, dates, np.datetime64("NaT", "D"))


def _calendar(columns: Sequence[Column], beside: Sequence[Column]) -> tuple[Times, list[Column]]:
    """The dates in the first one to three columns, and the columns that follow."""
    trio = [
        next((c for c in columns[:3] if PART_NAMES[part].fullmatch(fold(c.name))), None)
        for part in PART_NAMES
    ]
    by_name = [column for column in trio[:3] if column]
    first, second, *rest = [*by_name, *columns[3:]] if len(by_name) == 3 else columns
    if second is trio[0] and not rest:
        first, second = second, first
    if first is not trio[0] and not re.fullmatch(r"\d{4}(\.0)?", next(filter(None, first.distinct[1]), "")):
        dates = read_time_column(first, beside).times
        first.refuse(
            dates > dates.astype("M8[D]"),
            f"has a time of day, so {second.name!r} cannot add one. Name the date first",
        )
        return dates, [second, *rest]
    year = _part(first, "year", 0, 9999)
    year = year + np.select([year < 69, year < 100], [2000, 1900])
    one = np.ones(len(year))
    is_week, is_quarter = (name.fullmatch(fold(second.name)) for name in (WEEK_NAME, QUARTER_NAME))
    if rest and (is_week or is_quarter):
        raise CrmError(f"A week or a quarter has no further part, so leave out {rest[0].name!r}.")
    if is_week:
        return mondays(second, year, _part(second, "week", 1, 53)), []
    if is_quarter:
        return dates_of(year, 3 * _part(second, "quarter", 1, 4) - 2, one).astype("M8[us]"), []
    if DAY_OF_YEAR.fullmatch(fold(second.name)):
        days = (_part(second, "day of the year", 1, 366) - 1) * DAY
        return dates_of(year, one, one) + days.astype("m8[us]"), rest
    month, day = _part(second, "month", 1, 12), _part(rest[0], "day", 1, 31) if rest else one
    dates = dates_of(year, month, day).astype("M8[us]")
    if rest:
        rest[0].refuse(np.isnat(dates) & ~np.isnan(year + month + day), "is not a day of that month. Mend it")
    return dates, rest[1:]


def _part(column: Column, unit: str, lowest: int, highest: int) -> Floats:
    def number(text: str) -> float:
        if unit == "month" and text[:3].lower() in MONTHS:
            return MONTHS.index(text[:3].lower()) + 1
        if unit in ("month", "week", "quarter"):  # as in M03, W13 and Q1
            text = re.sub(rf"(?i)^({unit} ?|{unit[0]})(?=\d)", "", text)
        if re.fullmatch(r"[0-9]+([.,][0-9]+)?" if unit == "second" else r"[0-9]+([.,]0+)?", text):
            return float(text.replace(",", "."))
        return np.nan if text.lower() in column.sheet.missing else np.inf

    codes, texts = column.distinct
    values: Floats = np.array([number(text) for text in texts], float)[codes]
    column.refuse(
        (values < lowest) | (values >= highest + 1),
        f"is no {unit}. Mend it, or list the columns in the order year, month, day, hour, minute, second",
    )
    return values


def _at_time_of_day(dates: Times, column: Column) -> ParsedTimes:
    """Plain numbers are hours, unless some have three digits or more: then 5 is 00:05."""
    if pa.types.is_duration(column.cells.type):  # since midnight, as drivers of databases hand it over
        return ParsedTimes(dates + np.array(column.cells).astype("m8[us]"), np.zeros(len(dates), bool))
    codes, written = written_times(column)
    texts, habits = (
        [text.removesuffix(".0") if ":" not in text else text for text in written],
        column.sheet.habits,
    )
    habit = f"digits in {column.name}"
    digits = max([int(habits.get(habit, 0)), *(len(text) for text in texts if text.isdecimal())])
    if digits > 2:
        habits[habit] = str(digits)
        texts = [text.zfill(4 if digits <= 4 else 6) if text.isdecimal() else text for text in texts]
    clocks = [parse_clock(text) for text in texts]
    column.refuse(
        np.array([bool(text) and not clock for text, clock in zip(texts, clocks, strict=True)])[codes],
        "is not a time of day such as 18:30, 18.30 or 1830, nor an hour from 0 to 24. Mend it",
    )
    return add_clocks(column, codes, dates, clocks)
