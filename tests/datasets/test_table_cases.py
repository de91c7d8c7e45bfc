"""Forecasters' files that were once refused or misread, where they lie beside the checkout."""

import numpy as np
import pytest

from crm.errors import CrmError
from crm.tables.keys import TableKeys
from crm.tables.table import read_table

WEEKS = (286, "2018-01-01", "7d")
READ = [  # the rows, the first time and the spacing
    ("months.csv", {"delay": "12mo"}, (96, "2015-01-01", "1mo")),
    ("absent-covariate.csv", {"features": ""}, (493, "2023-01-01", "1d")),
    ("panel-without-group.csv", {}, (879, "2023-01-01", "1d")),
    ("integer-time.csv", {"group": "unique_id", "delay": 7}, (472, "step 1", "1 steps")),
    ("weeks-iso.csv", {}, WEEKS),
    ("weeks-iso.csv", {"time_format": "%G-W%V"}, WEEKS),
    ("weeks-six-digits.csv", {}, WEEKS),
    ("weeks-six-digits.csv", {"time_format": "%Y%W"}, WEEKS),
    ("weeks-two-columns.csv", {"time": "year,week"}, WEEKS),
    ("years-before-1900.csv", {"time": "year"}, (60, "1885-01-01", "1y")),
    ("month-two-digit-year.csv", {}, (96, "2015-01-01", "1mo")),
    ("wide-years.csv", {"time": "year", "group": "Country", "wide": True}, (180, "1990-01-01", "1y")),
    ("wide-months.csv", {"time": "Year", "wide": True}, (360, "1990-01-01", "1mo")),
    ("flagged-values.csv", {"time": "month", "missing": ":"}, (60, "2018-01-01", "1mo")),
    ("flagged-values.csv", {"time": "month"}, (60, "2018-01-01", "1mo")),
    ("series.tsf", {"label": "series_value", "time": None}, (200, "2020-01-06", "7d")),
]


def read(shared, name, keys):
    keys = TableKeys(**{"label": "y", "time": "ds", "target": "number"} | keys)
    return read_table(shared / "cases/forecasts" / name, keys)


@pytest.mark.parametrize(("name", "keys", "expected"), READ)
def test_each_is_an_unbroken_series(shared, name, keys, expected):
    table = read(shared, name, keys)
    assert (len(table.y), table.axis.shown(table.times[0])[:10], str(table.axis.spacing)) == expected
    assert not table.kinds and "Warning" not in " ".join(table.notes)
    for own in table.by_group().values():
        np.testing.assert_array_equal(table.axis.after(own.times[:-1], 1), own.times[1:])


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("months.csv", {"delay": "12m"}, "12mo for months, or 12min for minutes"),
        ("wide-years.csv", {"label": "population", "time": "year", "group": "Country"}, "looks wide"),
        ("wide-months.csv", {"label": "value", "time": "Year"}, "looks wide"),
    ],
)
def test_the_others_name_their_cause(shared, name, keys, message):
    with pytest.raises(CrmError, match=message):
        read(shared, name, keys)


@pytest.mark.parametrize(
    ("name", "flags", "command", "later", "expected"),
    [
        ("panel-without-group", ("--target", "number"), "predict", "panel-without-group-next", "\n1,a,7."),
        ("large-level", ("--target", "number"), "predict", "large-level-next", "\n1,1000000"),
        ("booleans", (), "update", "booleans-as-digits", "Labels learned: 4."),
    ],
)
def test_the_saved_model_takes_the_next_file(crm, shared, name, flags, command, later, expected):
    folder = shared / "cases/forecasts"
    crm(
        "evaluate", folder / f"{name}.csv", "--label", "y", "--time", "ds", *flags, "--save", "m", "--jobs", 1
    )
    assert expected in crm(command, "m", folder / f"{later}.csv").output
