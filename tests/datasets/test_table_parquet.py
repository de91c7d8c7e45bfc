"""Parquet as several programs write it.

The files in `parquet/` were written by DuckDB 2.0.1, and by Spark 4.3.0 in a session in Europe/Berlin. Row i
of their 100 has the time 2024-03-30 plus i hours, a `wait` of i minutes and a `price` of i / 7. Its label is
known two hours later, but for every tenth row not yet. DuckDB's odd rows wait a day longer.
"""

import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crm import OnlineModel
from crm.tables.keys import TableKeys
from crm.tables.table import read_table

FILES, ROWS = Path(__file__).parent / "parquet", np.arange(100)
HOURS = np.datetime64("2024-03-30", "us") + ROWS * np.timedelta64(1, "h")


def read(data, **keys):
    return read_table(data, TableKeys(label="y", **keys))


@pytest.mark.parametrize(
    ("time", "known_at"), [("ts", "known"), ("ns", "known_inf"), ("ts", "known_ns"), ("ts", "known_day")]
)
def test_duckdb(time, known_at):
    table = read(FILES / "duckdb.parquet", time=time, known_at=known_at, id="id")
    assert table.times.tolist() == HOURS.tolist()
    assert np.isnat(table.known_at).tolist() == (ROWS % 10 == 9).tolist()
    assert table.ids[9] == "aedfc188-4622-4859-b9af-170c6950d7c1"
    assert table.columns["wait"].tolist() == (60 * ROWS + 86400 * (ROWS % 2)).tolist()
    assert table.columns["s.p"].tolist() == (ROWS / 2).tolist()
    np.testing.assert_allclose(table.columns["price"], (ROWS / 7).round(2), rtol=1e-15)
    assert table.kinds["e"] == "category" and not {"l", "m", "b", "clock", "tz"} & {*table.kinds}


@pytest.mark.parametrize("timezone", [None, "Europe/Berlin"])
def test_spark(timezone):
    table = read(FILES / "spark", time="ts", known_at="known", id="id", timezone=timezone)
    assert table.times[:48].tolist() == (HOURS[:48] - np.timedelta64(1, "h")).tolist()
    assert np.isnat(table.known_at).tolist() == (table.columns["s.p"] * 2 % 10 == 9).tolist()
    assert table.kinds["site"] == "category" and table.kinds["wait"] == "number"
    said = "Time: 2024-03-30 00:00 to" if timezone else "Spark wrote 'ts', 'known' in UTC"
    assert said in " ".join(table.notes)


def frame():
    times = pd.date_range("2024-03-30", periods=100, freq="h", tz="Europe/Berlin")
    rows = {
        "t": times,
        "k": (times + pd.Timedelta("9h")).tz_localize(None),
        "wait": pd.to_timedelta(ROWS, "min"),
    }
    return pd.DataFrame(rows | {"kind": pd.Categorical(np.where(ROWS % 2, "a", "b")), "y": ROWS % 3 == 0})


@pytest.mark.parametrize("way", ["pandas", "Polars", "no suffix", "data frame", "Polars frame"])
def test_a_timestamps_own_zone_is_the_local_clock_and_a_duration_is_seconds(way, tmp_path):
    keys, data = (
        {"time": "t", "known_at": "k"},
        tmp_path / ("000000_0" if way == "no suffix" else "t.parquet"),
    )
    frame().assign(t=frame().t.dt.tz_localize(None)).to_csv(tmp_path / "t.csv", index=False)
    expected = read(tmp_path / "t.csv", **keys, timezone="Europe/Berlin")
    if "frame" in way:
        data = frame() if way == "data frame" else pl.from_pandas(frame())
    elif way == "Polars":
        pl.from_pandas(frame()).write_parquet(data)
    else:
        frame().set_index("t").to_parquet(data, row_group_size=7)
    table = read(data, **keys)
    assert (table.axis, table.x.tolist()) == (expected.axis, expected.x.tolist())
    assert (table.times.tolist(), table.known_at.tolist()) == (
        expected.times.tolist(),
        expected.known_at.tolist(),
    )
    assert table.columns["wait"].tolist() == (60 * ROWS).tolist()
    assert "Time: 2024-03-30 00:00 to 2024-04-03 04:00 in Europe/Berlin" in " ".join(table.notes)


def test_later_rows_share_the_zone_the_uuids_and_the_seconds(tmp_path):
    ids = [uuid.UUID(int=n) for n in range(100)]
    table = pa.table(frame().drop(columns="k")).append_column(
        "id", pa.array([n.bytes for n in ids], pa.binary(16))
    )
    pq.write_table(table[:90], tmp_path / "t.parquet")
    model = OnlineModel([False, True], "single")
    model.update(tmp_path / "t.parquet", label="y", time="t", id="id")
    frame().assign(t=frame().t.dt.tz_localize(None), id=ids).to_csv(tmp_path / "t.csv", index=False)
    update = model.update(tmp_path / "t.csv")
    assert (update.new_rows, update.notes) == (10, [])
    assert model.status()["since"]["last"] == "2024-04-03 04:00:00+02:00"
    model.predict({"wait": pd.Timedelta("2h"), "kind": "a"})
    model.predict(frame()[["wait", "kind"]][1:2])
    assert model._state.rows.x[-2:, 0].tolist() == [7200, 60]


@pytest.mark.parametrize("saved", [True, False])
def test_pandas_periods_and_named_ranges(saved, tmp_path):
    def times(index):
        rows = pd.DataFrame({"y": [1.0, 2.0]}, index.rename("t"))
        rows.to_parquet(tmp_path / "t.parquet")
        table = read(tmp_path / "t.parquet" if saved else rows, time="t", target="number")
        return [table.axis.shown(time)[:10] for time in table.times]

    assert times(pd.period_range("2015-12", periods=2, freq="M")) == ["2015-12-01", "2016-01-01"]
    assert times(pd.RangeIndex(5, 7)) == ["step 5", "step 6"]


def test_a_time_of_day_may_be_a_duration():
    rows = pd.DataFrame({"d": pd.to_datetime(["2024-03-30"]), "at": pd.to_timedelta(["90min"]), "y": 1.0})
    assert read(rows, time="d,at", target="number").times[0] == np.datetime64("2024-03-30T01:30")
