"""The two families of flight tables, and how to find their columns in a header."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from crm.errors import Damaged


@dataclass(frozen=True)
class Format:
    """The heading of each of our fields in a kind of file."""

    required: Mapping[str, str]
    optional: Mapping[str, str]
    ground_minutes: int = 0  # from gate to gate, beyond the field `elapsed`


# DataExpo's files and the BTS's differ in much, but not in these headings.
US = Format(
    required={
        "year": "Year",
        "month": "Month",
        "day": "DayofMonth",
        "origin": "Origin",
        "departs": "CRSDepTime",
        "arrives": "CRSArrTime",
        "departure_delay": "DepDelay",
        "arrival_delay": "ArrDelay",
        "elapsed": "ActualElapsedTime",
        "scheduled_minutes": "CRSElapsedTime",
        "miles": "Distance",
    },
    optional={"cancelled": "Cancelled", "diverted": "Diverted", "number": "FlightNum"},
)
NEW_YORK = Format(
    required={
        "year": "year",
        "month": "month",
        "day": "day",
        "origin": "origin",
        "departs": "sched_dep_time",
        "arrives": "sched_arr_time",
        "departure_delay": "dep_delay",
        "arrival_delay": "arr_delay",
        "elapsed": "air_time",
        "miles": "distance",
    },
    optional={"number": "flight"},
    ground_minutes=30,
)
SYNONYMS = {"flightnumberreportingairline": "flightnum"}


class NotFlights(Damaged):
    """A table of something else, such as the list of airports that is published beside the flights."""


def _key(heading: str) -> str:
    """A heading without its letter case and punctuation.

    >>> _key(" CRS_DEP_TIME") == _key("CRSDepTime")
    True
    """
    key = re.sub(r"[^a-z0-9]", "", heading.lower())
    return SYNONYMS.get(key, key)


def find_columns(headings: list[str], form: Format, name: str) -> dict[str, int]:
    """The position among `headings` of each of the format's fields that the file `name` has."""
    keys, titles = [_key(heading) for heading in headings], {**form.required, **form.optional}
    positions = {field: keys.index(_key(title)) for field, title in titles.items() if _key(title) in keys}
    missing = ", ".join(title for field, title in form.required.items() if field not in positions)
    if len(positions) <= len(form.required) // 2:
        start = ",".join(headings)[:60]
        raise NotFlights(f"{name} is not a table of flights: no header names {missing}. It has {start!a}.")
    if missing:
        raise Damaged(f"{name} lacks columns that are needed: {missing}.")
    for title in form.required.values():
        if keys.count(_key(title)) > 1:
            raise Damaged(f"{name} has more than one column {title}. Remove all but one.")
    return positions
