"""From a table's rows to flights: which are kept, and when each one left and arrived."""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats
from crm.datasets.flights.columns import FlightColumns
from crm.datasets.flights.formats import Format
from crm.tables.cells.time_parts import dates_of

# Days and minutes. All but the first two fields identify a flight; NaN is missing.
RECORD = np.dtype(
    [
        ("row", "i8"),
        ("file", "i4"),
        ("date", "M8[D]"),
        ("number", "f4"),
        ("departs", "f4"),
        ("arrives", "f4"),
        ("departure_delay", "f4"),
        ("arrival_delay", "f4"),
        ("elapsed", "f4"),
        ("scheduled_minutes", "f4"),
        ("miles", "f4"),
    ]
)
Records = NDArray[np.void]
NO_YEAR = 0
AIRPORT_CODE = re.compile(r"[A-Z0-9]{3,4}")  # becomes a file's name, so it can hold no dot or slash


class Sifted(NamedTuple):
    flights: dict[tuple[int, str], Records]  # by year and origin, in file order
    dropped: Counter[tuple[int, str]]  # by year and reason


def sift(rows: FlightColumns, form: Format, first_row: int, file: int) -> Sifted:
    """Keep the rows that have a label and a place in time. Each other row counts under its first fault."""
    size = len(rows.origin)
    missing = np.full(size, np.nan)
    field = dict.fromkeys(("cancelled", "diverted", "number", "scheduled_minutes"), missing) | rows.numbers
    year = np.where((field["year"] >= 1900) & (field["year"] < 2200), field["year"], NO_YEAR).astype(np.int64)
    date = dates_of(year.astype(float), field["month"], field["day"])
    codes, code_of = np.unique([_code(origin) for origin in rows.origins], return_inverse=True)
    airport = code_of[rows.origin]
    field["departs"], field["arrives"] = _minutes(field["departs"]), _minutes(field["arrives"])
    field["elapsed"] = np.where(field["elapsed"] > 0, field["elapsed"] + form.ground_minutes, np.nan)

    unlabelled = np.isnan(field["arrival_delay"])
    faults = {
        "cancelled": unlabelled & (field["cancelled"] == 1),
        "diverted": unlabelled & (field["diverted"] == 1),
        "with no arrival delay": unlabelled,
        "with no valid date": np.isnat(date),
        "with no valid origin": np.isin(airport, np.flatnonzero([not code for code in codes])),
        "with no valid scheduled time": np.isnan(field["departs"] + field["arrives"]),
        "with no departure delay": np.isnan(field["departure_delay"]),
    }
    good = np.ones(size, bool)
    dropped: Counter[tuple[int, str]] = Counter()
    for reason, fault in faults.items():
        for value, count in zip(*np.unique(year[good & fault], return_counts=True), strict=True):
            dropped[int(value), reason] = int(count)
        good &= ~fault

    group = year * len(codes) + airport
    kept = np.flatnonzero(good)[np.argsort(group[good], kind="stable")]
    records = np.empty(len(kept), RECORD)
    records["row"], records["file"], records["date"] = first_row + kept, file, date[kept]
    for name in list(RECORD.names or ())[3:]:
        records[name] = field[name][kept]
    firsts = np.unique(group[kept], return_index=True)[1]
    keys = [(int(year[row]), str(codes[airport[row]])) for row in kept[firsts]]
    return Sifted(dict(zip(keys, np.split(records, firsts)[1:], strict=True)), dropped)


def without_repeats(records: Records) -> Records:
    """Leave out the flights that an earlier file had too, as a zip and its unpacked copy would."""
    if records["file"][0] == records["file"][-1]:
        return records
    facts = records.copy()
    facts["row"] = facts["file"] = 0
    _, first, flight = np.unique(facts.view(f"V{RECORD.itemsize}"), return_index=True, return_inverse=True)
    return records.compress(records["file"] == records["file"][first[flight]])


def columns_of(records: Records) -> dict[str, NDArray[Any]]:
    """The stored columns, by actual departure and then file order. All times are on the origin's clock."""
    scheduled = records["date"] + _duration(records["departs"])
    departure = scheduled + _duration(records["departure_delay"])
    columns = {
        "row": records["row"],
        "date": records["date"].astype("M8[us]"),
        "scheduled_departure": scheduled,
        "departure": departure,
        "arrival": departure + _duration(records["elapsed"]),
        "scheduled_arrival_minute": records["arrives"],
        "scheduled_minutes": records["scheduled_minutes"],
        "departure_delay": records["departure_delay"],
        "arrival_delay": records["arrival_delay"],
        "miles": records["miles"],
    }
    order = np.argsort(departure, kind="stable")
    return {name: values[order] for name, values in columns.items()}


def gaps_in(records: Records, form: Format) -> Counter[str]:
    """How many of the flights are kept although something is missing."""
    gaps = {
        "with no distance": ~(records["miles"] >= 0),
        "with no arrival time": np.isnan(records["elapsed"]),
        "scheduled from 00:00 to 00:00": (records["departs"] == 0) & (records["arrives"] == 0),
    }
    if "scheduled_minutes" in form.required:
        gaps["with no scheduled duration"] = ~(records["scheduled_minutes"] >= 0)
    return +Counter({gap: int(where.sum()) for gap, where in gaps.items()})


def _code(origin: str) -> str:
    code = origin.strip().upper()
    return code if origin.strip().isascii() and AIRPORT_CODE.fullmatch(code) and code != "NULL" else ""


def _minutes(hhmm: Floats) -> Floats:
    """Minutes after the date's midnight. From 2400 on, a time lies in the next day.

    >>> _minutes(np.array([5, 1230, 2400, 2735, 1275, -5]))
    array([   5.,  750., 1440., 1655.,   nan,   nan])
    """
    hours = np.floor(hhmm / 100)
    minutes = hhmm - 100 * hours
    return np.where((hours >= 0) & (hours < 48) & (minutes < 60), 60 * hours + minutes, np.nan)


def _duration(minutes: NDArray[Any]) -> NDArray[np.timedelta64]:
    whole = np.nan_to_num(minutes).astype(np.int64).astype("m8[m]")
    return np.where(np.isnan(minutes), np.timedelta64("NaT", "m"), whole).astype("m8[us]")
