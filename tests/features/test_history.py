"""The features that `auto` makes of history, held against pandas."""

import numpy as np
import pandas as pd
import pytest
from generated import Assembled, blocks

from crm.engine.lookup import Lookup, key_of
from crm.features.calendar import month_and_day
from crm.methods.auto.experts import builder_for
from crm.methods.base import Setting
from crm.methods.engine import Engine
from crm.streams.stream import Stream


def features_of(times, y, delay, x=None, groups=None):
    """Each part of history's features, for two classes and one row a step."""
    times, x = times.to_numpy("M8[us]"), np.zeros((len(y), 1)) if x is None else x
    keys = {} if groups is None else {"groups": groups, "group_names": [*map(str, np.unique(groups))]}
    data, listed = Stream("s", x, y, [0, 1], np.arange(len(y) + 1), times, times + delay, **keys), []

    def build(assembly):
        builder_for(data.shape, assembly).features()
        listed.extend(assembly.features)

    engine = Engine(Assembled(build=build), Setting(data.shape, []))
    (block,) = blocks(data, "delayed")
    list(engine.outcomes(block))
    found = engine._work.features[: len(y)]
    return {one.part: found[:, [other.part == one.part for other in listed]] for one in listed}


def labels(rows):
    return np.random.default_rng(0).integers(2, size=rows)


@pytest.mark.parametrize("count", [1, 3])
def test_the_latest_labels_are_those_of_the_rows_group_that_were_due(count):
    y, groups = labels(300), np.random.default_rng(1).integers(count, size=300)
    found = features_of(pd.date_range("2024", periods=300, freq="h"), y, np.timedelta64(5, "h"), None, groups)
    for row in range(40, 300):
        known = y[: row - 4][groups[: row - 4] == groups[row]]
        assert found["latest label"][row].tolist() == known[:-4:-1].tolist()
        assert found["all labels so far"][row, 0] == pytest.approx(known.mean())
        assert found["number of labels"][row, 0] == min(len(known), 100)
        assert found["recent labels"][row, 0] == pytest.approx(
            pd.Series(known).ewm(alpha=0.5, adjust=False).mean().iloc[-1]
        )


@pytest.mark.parametrize(
    ("spacing", "part", "period"),
    [("h", "short", 24), ("h", "long", 168), ("15min", "short", 96), ("D", "short", 7), ("MS", "short", 12)],
)
def test_periods_come_from_the_spacing(spacing, part, period):
    y = labels(6 * period)
    found = features_of(pd.date_range("2020", periods=len(y), freq=spacing), y, np.timedelta64(1, "m"))
    last, usual = found[f"same time a {part} period back"][5 * period :, :2].T
    assert last.tolist() == y[4 * period : 5 * period].tolist()
    assert usual == pytest.approx(y.reshape(6, period)[1:5].mean(axis=0))


def test_a_small_whole_number_is_a_code_and_other_numbers_are_not():
    codes = np.random.default_rng(0).integers(6, size=600)
    y, times = 1 * np.isin(codes, [1, 4]), pd.date_range("2024", periods=600, freq="h")
    found = features_of(times, y, np.timedelta64(1, "m"), np.c_[codes, codes + 0.5])
    own = found["recent labels of like rows"][300:]
    assert own[:, 0] == pytest.approx(y[300:] - y.mean(), abs=0.12)
    assert np.isnan(own[:, 1]).all()


def test_months_and_days_are_numpys():
    days = np.arange("1890-01-01", "2110-01-01", 13, dtype="M8[D]")
    months = days.astype("M8[M]")
    found = [month_and_day(float(seconds + 3600)) for seconds in days.astype("M8[s]").astype(int)]
    assert found == list(zip(months.astype(int), (days - months).astype(int), strict=True))


@pytest.mark.uncompiled
def test_the_lookup_is_a_dictionary():
    table, plain = Lookup.empty(1), {}
    for kind, owner, value in np.random.default_rng(0).integers(-6, 6, (3000, 3)).tolist():
        table, key = table.with_keys(1, now=0.0), key_of(kind, owner, value)
        assert (table.find(key) >= 0) == ((kind, owner, value) in plain)
        table.values[table.enter(key, 1.0)] += 1
        plain[kind, owner, value] = plain.get((kind, owner, value), 0) + 1
    assert {key: table.values[table.find(key_of(*key)), 0] for key in plain} == plain
