"""Times as people and loggers write them, in one column or several, and what the notes say of them."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from crm.errors import CrmError


def times(read):
    """In the file's order."""
    in_file_order = read.times[np.argsort(read.positions)]
    return [str(time).removesuffix(".000000").removesuffix(":00") for time in in_file_order]


def warnings(read):
    return " ".join(note for note in read.notes if note.startswith("Warning") and "falls due" not in note)


def columns(**written):
    rows = len(next(iter(written.values())))
    return {**written, "a": np.arange(rows) + 0.5, "y": 1}


SPELLINGS = {
    "25/10/2024 18.05.07": "2024-10-25T18:05:07",
    "25.10.2024 18.05": "2024-10-25T18:05",
    "2024-10-25 18.05.07": "2024-10-25T18:05:07",
    "2024-10-25-18.05.07.250000": "2024-10-25T18:05:07.250000",
    "2024-10-25 18:01:47,978": "2024-10-25T18:01:47.978000",
    "2024-10-25T18:01:47.123456789": "2024-10-25T18:01:47.123456",
    "25 Oct 2024 18h05": "2024-10-25T18:05",
    "25.10.2024, 6:05": "2024-10-25T06:05",
    "25.10.2024 - 06:05": "2024-10-25T06:05",
    "25. 10. 2024": "2024-10-25T00:00",
    "25/10/2024 18": "2024-10-25T18:00",
    "18:05 25/10/2024": "2024-10-25T18:05",
    "10/25/24 12 AM": "2024-10-25T00:00",
    "October 25, 2024 at 12:05\u202fp.m.": "2024-10-25T12:05",
    "25OCT2024:18:05:00": "2024-10-25T18:05",
    "Oct 2024": "2024-10-01T00:00",
    "2024 Oct": "2024-10-01T00:00",
    "2024M10": "2024-10-01T00:00",
    "2024 Q4": "2024-10-01T00:00",
    "2024Q1": "2024-01-01T00:00",
    "Q3 2024": "2024-07-01T00:00",
    "2024-10": "2024-10-01T00:00",
    "20241025T1805": "2024-10-25T18:05",
    "2024-12-31 24:00": "2025-01-01T00:00",
    "31/12/2024 24:00:00": "2025-01-01T00:00",
    "2024123124": "2025-01-01T00:00",
    "2024-10-25 18:05 GMT+2": "2024-10-25T16:05",
    "2024-10-25 18:05 UTC-03:30": "2024-10-25T21:35",
    "2024-10-25T18:05:00+02:00[Europe/Berlin]": "2024-10-25T16:05",
    "Fri Oct 25 2024 18:05:00 GMT+0200 (Central European Summer Time)": "2024-10-25T16:05",
    "Fri Oct 25 18:05:00 +0200 2024": "2024-10-25T16:05",
    "25/Oct/2024:18:05:00 -0700": "2024-10-26T01:05",
    "Fri Oct 25 18:05:00 CEST 2024": "2024-10-25T16:05",
    "10/25/2024 6:05 PM EDT": "2024-10-25T22:05",
    "2024-10-25 18:05:00 UTC": "2024-10-25T18:05",
    "2024-10-25 18:00-05:00": "2024-10-25T23:00",
    "25.10.2024 23:00 - 26.10.2024 00:00": "2024-10-25T23:00",
    "25/10/2024 23:00:00 (CEST) - 26/10/2024 00:00:00 (CEST)": "2024-10-25T21:00",
    "2024-10-25T23:00Z/2024-10-26T00:00Z": "2024-10-25T23:00",
    "2024-10-21 to 2024-10-27": "2024-10-21T00:00",
    "1710054309": "2024-03-10T07:05:09",
    "1729879500": "2024-10-25T18:05",
}


@pytest.mark.parametrize("written", SPELLINGS)
def test_spellings(table, written):
    assert times(table(columns(t=[written]), time="t")) == [SPELLINGS[written]]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("2024-10-25 24:30", "is not a time"),
        ("2024-10-25 18.75", "is not a time"),
        ("25/10/2024 18.5", "is not a time"),
        ("2024M13", "is not a time"),
        ("18:05:00", "no date.*Date,t"),
        ("31/02/2024 10:00", "is not a time"),
        ("2024-10-25 18:05 CST", "zone CST.*`timezone`"),
        ("2024-10-25 18:05 MESZ", "zone MESZ.*`timezone`"),
        ("2403010000", "`time_format` to '%y%m%d%H%M'"),
        ("903011200", "`time_format` to '%y%m%d%H%M'"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(table, written, message):
    with pytest.raises(CrmError, match=f"column 't', line 2: '{written}'.*{message}"):
        table(columns(t=[written]), time="t")


@pytest.mark.parametrize(
    ("written", "keys", "expected"),
    [
        ("2024-10-25 18:05 CST", {"timezone": "asia/shanghai"}, "2024-10-25T10:05"),
        ("2024-12-25 18:05 CST", {"timezone": "America/Chicago"}, "2024-12-26T00:05"),
        ("2024-10-25 18:05 MESZ", {"timezone": "Europe/Berlin"}, "2024-10-25T16:05"),
        ("2024-10-25 18:05Z", {"timezone": "Europe/Berlin"}, "2024-10-25T18:05"),
        ("1729879500", {"timezone": "Europe/Berlin"}, "2024-10-25T18:05"),
        ("2403010000", {"time_format": "%y%m%d%H%M"}, "2024-03-01T00:00"),
        ("24/03/01 24:00", {"time_format": "%y/%m/%d %H:%M"}, "2024-03-02T00:00"),
        ("24/03/01 10:00 +0200", {"time_format": "%y/%m/%d %H:%M %z", "timezone": "UTC"}, "2024-03-01T08:00"),
    ],
)
def test_keys_settle_it(table, written, keys, expected):
    assert times(table(columns(t=[written]), time="t", **keys)) == [expected]


@pytest.mark.parametrize("keys", [{}, {"time_format": "%Y-%m-%d %H:%M%z"}])
def test_each_row_keeps_its_own_offset(table, keys):
    written = ["2024-10-27 02:30+02:00", "2024-10-27 02:30+01:00"]
    assert times(table(columns(t=written), time="t", **keys)) == ["2024-10-27T00:30", "2024-10-27T01:30"]


def test_a_range_without_spaces_is_no_offset_and_a_later_file_knows(table):
    first = table(columns(t=["2024-10-25 22:00-23:00", "2024-10-25 23:00-24:00"]), time="t")
    assert times(first) == ["2024-10-25T22:00", "2024-10-25T23:00"]
    assert "'t' holds ranges of time. Each counts by its start." in first.notes
    assert times(table(columns(t=["2024-10-26 00:00-01:00"]), like=first, time="t")) == ["2024-10-26T00:00"]


def test_seconds_since_1970_stay_so_in_a_later_file(table):
    first = table(columns(t=[1701011199, 1701011200]), time="t")
    assert times(table(columns(t=[1701011200]), like=first, time="t")) == ["2023-11-26T15:06:40"]


PARTS = [
    {"Date": ["24/12/2006", "25/12/2006"], "Time": ["17:30:00", "00:00:00"]},
    {"Date": ["24/12/2006", "24/12/2006"], "Time": ["17.30.00", "24.00.00"]},
    {"Date": ["2006-12-24", "2006-12-25"], "Time": ["17.30", "0.00"]},
    {"Date": ["2006-12-24 00:00:00", "2006-12-25 00:00:00"], "Time": ["5:30 PM", "12:00 AM"]},
    {"Date": [20061224, 20061225], "hhmm": [1730, 0]},
    {"Date": [20061224, 20061225], "Slot": ["17:30-18:00", "00:00-00:30"]},
    {"Date": [20061224, 20061224], "Hour": [17.0, 24.0], "Minute": [30, 0]},
    {"Jahr": [2006, 2006], "Monat": [12, 12], "Tag": [24, 25], "Zeit": ["17:30", "00:00"]},
    {
        "day": [24, 25],
        "month": ["Dec", "December"],
        "year": [2006, 2006],
        "h": [17, 0],
        "m": [30, 0],
        "s": [0, 0],
    },
    {"#YY": ["06", "06"], "MM": [12, 12], "DD": [24, 25], "hh": [17, 0], "mm": [30, 0]},
    {"Year": [2006, 2006], "DOY": [358, 358], "Time": [1730, 2400]},
]


@pytest.mark.parametrize("parts", PARTS, ids=",".join)
def test_several_columns_make_one_time_and_are_no_features(table, parts):
    read = table(columns(**parts), time=list(parts))
    assert (times(read), list(read.kinds)) == (["2006-12-24T17:30", "2006-12-25T00:00"], ["a"])


@pytest.mark.parametrize("time_format", ["day-first", "%d/%m/%y", "%d/%m/%y %H:%M"])
def test_a_format_is_for_the_date_or_for_all_columns(table, time_format):
    read = table(columns(d=["01/02/24"], t=["10:30"]), time="d, t", time_format=time_format)
    assert times(read) == ["2024-02-01T10:30"]


def test_a_name_with_a_comma_is_one_column(table):
    assert times(table(columns(**{"Date, UTC": ["2024-01-02"]}), time="Date, UTC")) == ["2024-01-02T00:00"]


def test_a_later_file_keeps_the_date_order_and_the_digits_of_its_times(table):
    first = table(columns(d=["13/01/2024"], t=[1730]), time=["d", "t"])
    assert times(table(columns(d=["01/02/2024"], t=[5]), like=first, time=["d", "t"])) == ["2024-02-01T00:05"]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"d": ["2024-01-02"], "period": [37]}, "'period', line 2: '37' is not a time of day"),
        ({"d": ["2024-01-02"], "t": [""]}, "'t', line 2: '' is no time"),
        ({"d": [""], "t": ["10:00"]}, "'d', line 2: '' is no time"),
        ({"t": ["10:00"], "d": ["2024-01-02"]}, "'t', line 2: '10:00' is a time of day with no date"),
        ({"d": ["2024-01-02 03:00"], "t": ["10:00"]}, "has a time of day, so 't' cannot add one"),
        ({"d": ["2024-01-02"], "t": ["10:30"], "m": [5]}, "'10:30' is not a whole hour"),
        ({"year": [2023], "month": [2], "day": [29]}, "'day', line 2: '29' is not a day of that month"),
        ({"year": [2023], "b": [25], "c": [12]}, "'b', line 2: '25' is no month"),
        ({"year": [2023], "week": [7], "day": [3]}, "leave out 'day'"),
    ],
)
def test_parts_that_make_no_time(table, parts, message):
    with pytest.raises(CrmError, match=message):
        table(columns(**parts), time=list(parts))


def test_known_at_in_parts_is_never_where_one_is_blank(table):
    parts = columns(d=["2024-01-02"] * 2, asked=["08:00", "09:00"], answered=["08:45", ""])
    read = table(parts, time=["d", "asked"], known_at=["d", "answered"])
    assert read.known_at.astype("M8[m]").astype(str).tolist() == ["2024-01-02T08:45", "NaT"]


@pytest.mark.parametrize(
    ("parts", "time", "flag"),
    [
        ({"Date": ["2024-01-02"] * 2, "at": ["18.00.00", "19.00.00"]}, "Date", "--time Date,at"),
        ({"Date": ["2024-01-02"] * 2, "Hour Ending": [1, 2]}, "Date", "--time 'Date,Hour Ending'"),
        ({"year": [2024] * 2, "month": 1, "day": 2, "hour": [0, 1]}, "year", "--time year,month,day,hour"),
        ({"Date": ["2024-01-02"] * 2, "hr": 3, "minute": [0, 30]}, "Date,hr", "--time Date,hr,minute"),
        ({"Date": ["2024-01-02", "2024-01-03"], "sunrise": ["07:10", "07:09"]}, "Date", None),
        ({"Date": ["2024-01-02"] * 2, "SETTLEMENT_PERIOD": [47, 48]}, "Date", "--step 1"),
        ({"Date": ["2024-01-02"] * 2, "shop": [1, 2]}, "Date", None),
    ],
)
def test_a_time_that_another_column_would_complete_gets_a_warning(table, parts, time, flag):
    said = warnings(table(columns(**parts), time=time))
    assert f"({flag})" in said if flag else not said


def autumn(zone, day, gap):
    utc = pd.date_range(day, periods=pd.Timedelta("2D") // pd.Timedelta(gap), freq=gap, tz="UTC")
    return list(utc.strftime("%Y-%m-%dT%H:%M")), list(utc.tz_convert(zone).strftime("%Y-%m-%d %H:%M"))


@pytest.mark.parametrize("gap", ["15min", "1h"])
@pytest.mark.parametrize(
    "layout", ["one", "newest first", "two by turns", "two in a row", "two without group"]
)
@pytest.mark.parametrize(
    ("zone", "day", "hour"),
    [
        ("Europe/Berlin", "2024-10-26", "2024-10-27 02:00"),
        ("America/New_York", "2021-11-06", "2021-11-07 01:00"),
        ("Australia/Sydney", "2024-04-06", "2024-04-07 02:00"),
    ],
)
def test_the_hour_that_repeats(table, zone, day, hour, layout, gap):
    utc, local = autumn(zone, day, gap)
    rows = np.arange(len(utc))
    rows, sites = {
        "one": (rows, 0),
        "newest first": (rows[::-1], 0),
        "two by turns": (np.repeat(rows, 2), np.tile([0, 1], len(rows))),
        "two in a row": (np.tile(rows, 2), np.repeat([0, 1], len(rows))),
        "two without group": (np.repeat(rows, 2), 0),
    }[layout]
    content = columns(t=np.array(local)[rows], site=sites)
    placed = table(content, time="t", group="site", timezone=zone)
    assert times(placed) == list(np.array(utc)[rows])
    assert "twice" not in warnings(placed)
    assert f"the hour from {hour} is repeated" in warnings(table(time="t", group="site"))


def test_no_repeated_hour_is_seen_in_utc_or_in_rows_that_share_times(table):
    utc, _ = autumn("UTC", "2024-10-26", "1h")
    assert not warnings(table(columns(t=np.repeat(utc, 2)), time="t"))
    assert not warnings(table(columns(t=np.repeat(utc, np.arange(48) % 3 + 1)), time="t"))


def test_local_times_that_stay_in_doubt(table):
    read = table(columns(t=["2024-03-31 02:30", "2024-10-27 02:30"]), time="t", timezone="Europe/Berlin")
    assert times(read) == ["2024-03-31T01:30", "2024-10-27T00:30"]
    assert "2024-03-31 02:30 does not exist in Europe/Berlin" in warnings(read)
    assert "2024-10-27 02:30 comes twice in Europe/Berlin" in warnings(read)


def test_a_zone_on_one_side_only(table):
    content = columns(t=["2024-10-27T00:10Z"], k=["2024-10-27 02:30"])
    with pytest.raises(CrmError, match=r"'k', line 2.*has no time zone, and 't' has one. Set `timezone`"):
        table(content, time="t", known_at="k")
    read = table(time="t", known_at="k", timezone="Europe/Berlin")
    assert read.known_at[0] == np.datetime64("2024-10-27T01:30")  # the later of its two readings


def test_times_with_and_without_a_zone_are_never_mixed(table):
    plain, zoned = columns(t=["2024-01-01 12:00"]), columns(t=["2024-01-01 12:00+01:00"])
    with pytest.raises(CrmError, match=r"line 3: .* has no time zone"):
        table(columns(t=["2024-01-01 10:00Z", "2024-01-01 12:00"]), time="t")
    first = table(zoned, time="t")
    with pytest.raises(CrmError, match="has no time zone"):
        table(plain, like=first, time="t")
    assert table(plain, like=first, time="t", timezone="Europe/Berlin").times == first.times
    first = table(plain, time="t")
    with pytest.raises(CrmError, match="the model's times have none"):
        table(zoned, like=first, time="t")
    with pytest.raises(CrmError, match="would shift this file's"):
        table(plain, like=first, time="t", timezone="Europe/Berlin")
    assert table(columns(t=["2024-01-01 12:00Z"]), like=first, time="t", timezone="UTC").times == first.times


def test_an_unknown_timezone_gets_the_nearest(table):
    with pytest.raises(ValidationError, match="Did you mean 'Europe/Berlin'"):
        table(timezone="Berlin")


@pytest.mark.parametrize(
    ("keys", "steps"),
    [
        ({}, "4 steps of usually 1 row, and at most 2"),
        ({"step": "30min"}, "2 steps of usually 1 row, and at most 4"),
        ({"step": 5}, "1 step of 5 rows"),
    ],
)
def test_the_notes_say_what_was_read(table, keys, steps):
    written = [f"2024-01-01 10:{minute:02}" for minute in (0, 20, 10, 20, 50)]
    assert (
        f"Time: 2024-01-01 10:00 to 2024-01-01 10:50, usually 10min apart. {steps}. "
        "Sorting by time moved 2 rows." in table(columns(t=written), time="t", **keys).notes
    )


@pytest.mark.parametrize(
    ("keys", "never"),
    [
        ({"delay": "2h"}, False),
        ({"delay": "121min"}, True),
        ({"delay": "2h", "step": 2}, False),
        ({"delay": "61min", "group": "g"}, True),
        ({"known_at": "k"}, True),
        ({"step": "1D"}, True),
        ({}, False),
    ],
)
def test_a_warning_when_no_label_falls_due(table, keys, never):
    content = columns(t=[f"2024-01-01 1{hour}:00" for hour in range(3)], g=[*"aab"], k="")
    read = table(content, time="t", **keys)
    assert any("no label ever falls due" in note for note in read.notes) == never
    assert not any("falls due" in note for note in table(like=read, time="t", **keys).notes)
