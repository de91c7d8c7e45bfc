"""Weeks, early years, short years, and the date that stands for "not yet known"."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from crm import OnlineModel
from crm.errors import CrmError

NUMBER = {"time": "t", "target": "number"}


def days(read):
    return read.times[np.argsort(read.positions)].astype("M8[D]").astype(str).tolist()


def mondays(first, last):
    return [day.date() for day in pd.date_range(first, last, freq="W-MON")]


def iso(monday):
    return monday.isocalendar()[:2]


def from_sunday(monday):
    """A week from Sunday belongs to the year of its Wednesday."""
    wednesday = monday + timedelta(2)
    return wednesday.year, (wednesday - date(wednesday.year, 1, 1)).days // 7 + 1


@pytest.mark.parametrize("calendar", [iso, from_sunday])
@pytest.mark.parametrize(
    ("spelling", "time_format"),
    [
        ("{0}-W{1:02}", None),
        ("{0}w{1}", None),
        ("Week {1} {0}", None),
        ("{0}{1:02}", None),
        ("{0}-{1:02}", None),
        ("{0}-W{1:02}", "%G-W%V"),
        ("{0}{1:02}", "%Y%W"),
        ("{1}|{0}", "%U|%Y"),
        ("columns", None),
    ],
)
def test_both_calendars_give_an_unbroken_series(table, calendar, spelling, time_format):
    truth = mondays("1997", "2027")
    weeks = [calendar(monday) for monday in truth]
    content = {"t": [spelling.format(*week) for week in weeks], "y": 1}
    keys = NUMBER | {"time_format": time_format}
    if spelling == "columns":
        content = pd.DataFrame(weeks, columns=["YEAR", "MMWR Week"]).assign(y=1).to_csv(index=False)
        keys["time"] = "MMWR Week,YEAR"
    assert days(table(content, **keys)) == [str(monday) for monday in truth]


def test_a_missing_week_53_shows_the_calendar(table):
    truth = mondays("2015-06", "2016-06")
    read = table({"t": ["{}{:02}".format(*from_sunday(day)) for day in truth], "y": 1}, **NUMBER)
    assert days(read) == [str(day) for day in truth]
    assert "Sunday-based weeks" in " ".join(read.notes)


@pytest.mark.parametrize("calendar", [iso, from_sunday])
def test_a_daily_job_stays_unbroken_when_its_first_week_53_comes(calendar, tmp_path):
    truth = mondays("2024-06", "2027-03")
    rows = pd.DataFrame(
        {"t": ["{}{:02}".format(*calendar(day)) for day in truth], "y": np.arange(len(truth))}
    )
    model = OnlineModel(target="number", method="no-change")
    model.update(rows[:70], label="y", time="t")
    for at in range(70, len(rows)):
        assert model.update(rows[at : at + 1]).new_rows == 1
        if at % 10 == 0:
            model.save(tmp_path / "m")
            model = OnlineModel.load(tmp_path / "m")
        assert model.status()["since"]["last"] == f"{truth[at]} 00:00:00"


@pytest.mark.parametrize(
    ("written", "keys", "expected"),
    [
        (["201801", "201802"], {}, ["2018-01-01", "2018-02-01"]),
        (["201801", "201802"], {"time_format": "iso-weeks"}, ["2018-01-01", "2018-01-08"]),
        (["2015-W01"], {"time_format": "sunday-weeks"}, ["2015-01-05"]),
        (["2018-W13-3"], {}, ["2018-03-28"]),
        (["2018 13 3"], {"time_format": "%G %V %u"}, ["2018-03-28"]),
        (["1659", "1885", "1900"], {}, ["1659-01-01", "1885-01-01", "1900-01-01"]),
        (["1885.0", "1886.0"], {}, ["1885-01-01", "1886-01-01"]),
        (["188512", "188601"], {}, ["1885-12-01", "1886-01-01"]),
        (["18851231"], {}, ["1885-12-31"]),
        (["31.12.1885"], {}, ["1885-12-31"]),
        (["Dec 1749"], {}, ["1749-12-01"]),
        (["2015-S2", "2016H1"], {}, ["2015-07-01", "2016-01-01"]),
        (["2015M02D03"], {}, ["2015-02-03"]),
        (["2000-01", "2001-02", "2011-12"], {}, ["2000-01-01", "2001-01-01", "2011-01-01"]),
        (["1951-52", "1999-00"], {}, ["1951-01-01", "1999-01-01"]),
        (["FY 2012/13", "FY 2013/14"], {}, ["2012-01-01", "2013-01-01"]),
        (["2003–2004"], {}, ["2003-01-01"]),
        (["2003-04"], {}, ["2003-04-01"]),
        (["2003-04", "2004-04", "2004-05"], {}, ["2003-04-01", "2004-04-01", "2004-05-01"]),
        (["2003-04", "2004-05"], {"time_format": "%Y-%m"}, ["2003-04-01", "2004-05-01"]),
        (["Jan-15", "Feb-15"], {}, ["2015-01-01", "2015-02-01"]),
        (["15-Jan", "15-Feb"], {}, ["2015-01-01", "2015-02-01"]),
        (["Dec '99", "January 00"], {}, ["1999-12-01", "2000-01-01"]),
        (["Dec-68", "Jan-69"], {}, ["1968-12-01", "1969-01-01"]),
        (["Dec-49", "Jan-50"], {}, ["1949-12-01", "1950-01-01"]),
    ],
)
def test_spellings(table, written, keys, expected):
    assert days(table({"t": written, "y": 1}, **NUMBER, **keys)) == expected


def test_names_say_what_numbers_are(table):
    assert days(table({"Year": [622, 623], "y": 1}, time="Year", target="number")) == [
        "0622-01-01",
        "0623-01-01",
    ]
    assert days(table({"epiweek": [201802], "y": 1}, time="epiweek", target="number")) == ["2018-01-08"]
    quarters = {"year": [1885], "quarter": ["Q3"], "y": 1}
    assert days(table(quarters, time="year,quarter", target="number")) == ["1885-07-01"]


def test_fiscal_years_hold_in_a_wide_table_and_in_a_later_file(table):
    wide = table("crop,2000/01,2001/02,2002/03\nrice,1,2,3\n", wide=True, **NUMBER)
    assert days(wide) == ["2000-01-01", "2001-01-01", "2002-01-01"]
    first = table({"t": ["2001-02", "2002-03"], "y": 1}, **NUMBER)
    assert days(table({"t": ["2003-04"], "y": 1}, like=first, **NUMBER)) == ["2003-01-01"]
    with pytest.raises(CrmError, match="'2003-05' is not a fiscal year"):
        table({"t": ["2003-05"], "y": 1}, like=first, **NUMBER)


def test_a_later_file_keeps_the_century(table):
    first = table({"t": ["Nov-49", "Dec-49"], "y": 1}, **NUMBER)
    assert days(first)[-1] == "2049-12-01"
    assert days(table({"t": ["Jan-50"], "y": 1}, like=first, **NUMBER)) == ["2050-01-01"]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["2018-W52", "2018-W53"], "line 3: '2018-W53' is no week of its year"),
        (["2018-W00"], "line 2: '2018-W00' is no week of its year"),
        (["2018-W01", "2018-01-08"], "line 3: '2018-01-08' is not a week"),
        (["201712", "201713", "201801"], "line 3: '201713' is not a time"),
        (["Jan-15", "Jan-16", "Jan-17"], "could be a month and its year, or a day with no year"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(table, written, message):
    with pytest.raises(CrmError, match=message):
        table({"t": written, "y": 1}, **NUMBER)


def test_years_with_a_column_of_weeks_get_a_warning(table):
    read = table({"year": [2018] * 9, "week": range(1, 10), "y": 1}, time="year", target="number")
    assert "(--time year,week)" in " ".join(read.notes)


@pytest.mark.parametrize("timezone", [None, "America/Chicago"])
@pytest.mark.parametrize(
    ("time", "not_yet"),
    [
        ("2024-03-13", "9999-12-31"),
        ("2024-03-13T10:00Z", "9999-12-31 23:59:59.9999999"),
        ("2024-03-13 10:00:00.9999", "9999-12-31T23:59:59Z"),
        ("13.03.2024", "31.12.9999"),
        ("3/13/2024 10:00", "12/31/9999 12:00:00 AM"),
        ("13-Mar-2024", "31-DEC-9999"),
        ("20240313", "99991231"),
        ("1710324000", "253402300799"),
        ("2024-03-13", "infinity"),
        ("2024-03-13 10:00", "2262-04-11 23:47:16.854775807"),
        ("2024-03-13", "4712-12-31"),
    ],
)
def test_the_last_date_of_a_database_means_not_yet_known(table, time, not_yet, timezone):
    read = table({"t": [time] * 2, "k": [not_yet, time], "y": 1}, **NUMBER, known_at="k", timezone=timezone)
    assert np.isnat(read.known_at).tolist() == [True, False]


def test_a_later_file_gives_the_real_time():
    times = pd.date_range("2024-03-01", periods=40)
    final = pd.DataFrame(
        {"id": range(40), "t": times, "k": (times + pd.Timedelta("1D")).astype(str), "y": np.arange(40.0)}
    )
    early = final.assign(k=final.k.mask(final.id % 10 == 9, "9999-12-31"))
    keys = {"label": "y", "time": "t", "known_at": "k", "id": "id"}
    model, expected = OnlineModel(target="number", method="mean"), OnlineModel(target="number", method="mean")
    first = model.update(early[:20], **keys)
    assert (first.learned, first.open) == (18, 2)
    second = model.update(early[:30])
    assert (second.learned, second.open) == (9, 3)
    third = model.update(final[["id", "k", "y"]][9:30:10])
    assert (third.learned, third.open) == (3, 0)
    expected.update(final[:30], **keys)
    pd.testing.assert_frame_equal(
        model.update(final[30:]).predictions, expected.update(final[30:]).predictions
    )


@pytest.mark.parametrize(("pattern", "first"), [("%Y-%W", "2018-01-01"), ("%Y-%U", "2018-01-08")])
def test_the_weeks_of_strptime_are_read_as_it_writes_them(table, pattern, first):
    true = mondays(first, "2021-03-01")
    true = [day for day in true if not day.strftime(pattern).endswith("-00")]
    read = table({"t": [day.strftime(pattern) for day in true], "y": 1}, **NUMBER, time_format=pattern)
    assert days(read) == [str(day) for day in true]


def test_a_week_with_the_year_of_its_day_is_refused(table):
    true = mondays("2018-01-01", "2019-03-01")
    rows = {"year": [day.year for day in true], "week": [iso(day)[1] for day in true], "y": 1}
    with pytest.raises(CrmError, match="a week needs its own year"):
        table(rows, time=["year", "week"], target="number")


def test_a_warm_up_in_minutes_is_refused_on_months(table):
    with pytest.raises(CrmError, match="`warm_up` is 12m"):
        table({"t": pd.date_range("2020", periods=30, freq="MS"), "y": 1}, **NUMBER, warm_up="12m")


def test_a_horizon_over_periods_that_may_be_zeros_needs_to_be_told(table):
    sold = np.flatnonzero(np.random.default_rng(0).random(100) < 0.5)
    rows = {"t": pd.date_range("2024", periods=100)[sold], "y": 1 + sold % 3}
    with pytest.raises(CrmError, match="may leave out its zeros"):
        table(rows, **NUMBER, horizon=7)
    assert "Warning" not in "".join(table(rows, **NUMBER, horizon=7, gaps="unknown").notes)
    assert len(table(rows, **NUMBER, horizon=7, gaps="zero").y) == np.ptp(sold) + 1
