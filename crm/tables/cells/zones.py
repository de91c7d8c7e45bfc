"""Time zones: offsets and names in a file, local times, and the hour that repeats when clocks go back."""

import re
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Ints, Times

Mask = NDArray[np.bool_]
ONE_HOUR = np.timedelta64(1, "h")


class Placed(NamedTuple):
    """Local times in UTC."""

    first: Times  # where a time comes twice, its first pass
    second: Times
    skipped: Mask  # by the clocks in spring; such a time counts as an hour later


@cache
def offsets_of(zone: str, year: int, timezone: str | None) -> frozenset[timedelta]:
    """What an offset or a zone's name can mean in `year`. A name that `timezone` uses means that.

    >>> [str(offset) for zone in ("+2", "+0530", "CEST") for offset in offsets_of(zone, 2024, None)]
    ['2:00:00', '5:30:00', '2:00:00']
    """
    if found := re.fullmatch(r"([+-])(\d\d?):?(\d\d)?", zone):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return frozenset([offset if found[1] == "+" else -offset])
    if zone.upper() in ("Z", "UT", "UTC", "GMT"):
        return frozenset([timedelta()])
    places = [timezone] if timezone else available_timezones()
    seasons = [datetime(year, month, 15, tzinfo=ZoneInfo(place)) for place in places for month in (1, 7)]
    offsets = frozenset(day.utcoffset() or timedelta() for day in seasons if day.tzname() == zone)
    return offsets or (offsets_of(zone, year, None) if timezone else offsets)


def place_in(timezone: str, times: Times, zoned: Mask) -> Placed:
    """The `times` that are not `zoned` already, taken as local times of `timezone`."""
    import pandas as pd

    def in_utc(summer: bool, local: Times) -> Times:
        placed = pd.DatetimeIndex(local).tz_localize(timezone, np.full(len(local), summer), "NaT")
        return np.where(zoned, times, placed.tz_convert(None).to_numpy("M8[us]"))

    skipped = np.isnat(in_utc(True, times)) & ~np.isnat(times)
    passes = [in_utc(summer, np.where(skipped, times + ONE_HOUR, times)) for summer in (True, False)]
    return Placed(np.minimum(*passes), np.maximum(*passes), skipped)


def on_nights_of_change(times: Times) -> Mask:
    """Before 4 on the Sundays when clocks go back in Europe, North America, Australia and New Zealand."""
    hours = times.astype("M8[h]").view(np.int64)
    found: Mask = (hours - 3 * 24) % (7 * 24) < 4  # day 3 after 1970 was a Sunday
    days = times[found].astype("M8[D]")
    day_of_year = (days - days.astype("M8[Y]")).astype(np.int64) + 1
    found[found] = ((day_of_year >= 298) & (day_of_year <= 312)) | ((day_of_year >= 91) & (day_of_year <= 98))
    return found


def second_pass(times: Times, suspects: Mask, groups: Ints) -> tuple[Mask, Mask]:
    """Which of the `suspects` lie in the second pass of a repeated hour, and of which that cannot be told.

    Rows are in the order in which they were written, each group's together. The second pass starts where
    time goes back, or is the later half of the rows of a time that has twice as many as is usual.
    """
    second, unclear = np.zeros((2, len(times)), bool)
    if not (rows := np.flatnonzero(suspects)).size:
        return second, unclear
    rows_per_time = np.diff(
        np.flatnonzero(np.r_[True, (times[1:] != times[:-1]) | (np.diff(groups) != 0), True])
    )
    usual = np.bincount(rows_per_time).argmax()
    regular = np.mean(rows_per_time == usual) >= 0.75
    apart = (np.diff(rows) > 1) | (np.diff(groups[rows]) != 0) | (abs(np.diff(times[rows])) > 4 * ONE_HOUR)
    for night in np.split(rows, np.flatnonzero(apart) + 1):
        back = np.flatnonzero(np.diff(times[night]) < np.timedelta64(0))
        if len(back) == 1:
            second[night[back[0] + 1 :]] = True
        elif len(back) or not regular:
            unclear[night] = True
        else:
            for same in np.split(night, np.flatnonzero(np.diff(times[night])) + 1):
                second[same[usual:]], unclear[same] = len(same) == 2 * usual, len(same) != 2 * usual
    return second, unclear
