"""The streams of `airline` and `nyc`, held against a plain loop over datetimes."""

import math
import pickle
import shlex
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from flight_tables import flight, random_flights, table
from pydantic import ValidationError

from crm.datasets.flights.sources import Airline, Nyc
from crm.errors import CrmError

DATA = Path("data")


@pytest.fixture
def convert(crm):
    def run(flights):
        Path("my flights.csv").write_bytes(table(flights))
        crm("fetch-data", "--from", "my flights.csv")

    return run


def plain_rows(flights, clock):
    """Each flight's slot, features, label and arrival, in the stream's order."""
    rows = []
    for row in flights:
        day = datetime(row["Year"], row["Month"], row["DayofMonth"])
        departs, arrives = (
            timedelta(hours=row[key] // 100, minutes=row[key] % 100) for key in ("CRSDepTime", "CRSArrTime")
        )
        departure = day + departs + timedelta(minutes=row["DepDelay"])
        time = departure if clock == "actual" else day + departs
        turns = departs / timedelta(days=1), arrives / timedelta(days=1), day.isoweekday() / 7
        x = [wave(2 * math.pi * turn) for turn in turns for wave in (math.sin, math.cos)]
        for key, scale in (("Distance", 2500), ("CRSElapsedTime", 360)):
            x.append(0 if row[key] == "NA" or row[key] < 0 else row[key] / scale)
        slot = time.replace(minute=time.minute // 10 * 10)
        arrival = departure + timedelta(minutes=row["ActualElapsedTime"])
        rows.append((time, slot, [round(value, 6) for value in x], int(row["ArrDelay"] > 15), arrival))
    return [row[1:] for row in sorted(rows, key=lambda row: row[0])]


@pytest.mark.parametrize("clock", ["actual", "scheduled"])
def test_streams_match_a_plain_loop(convert, clock):
    flights = random_flights(1000, TailNum="N" * 5000)  # long enough for two blocks
    convert(flights)
    dataset = Airline(airports=["ord", "Atl"], clock=clock).open(DATA)
    order = ", by the timetable's clock" if clock == "scheduled" else ""
    assert (
        dataset.description == f"US flights, February and March 2007{order} (converted from my flights.csv)"
    )
    assert list(dataset.streams) == ["ORD", "ATL"]
    for airport, load in dataset.streams.items():
        stream = pickle.loads(pickle.dumps(load))()
        slots = np.repeat(stream.starts, np.diff(stream.edges))
        rows = zip(
            slots.tolist(), stream.x.tolist(), stream.y.tolist(), stream.known_at.tolist(), strict=True
        )
        assert list(rows) == plain_rows([row for row in flights if row["Origin"] == airport], clock)
        assert (stream.name, stream.classes, stream.steps) == (airport, [0, 1], len(set(slots)))
        assert stream.starts.dtype == stream.known_at.dtype == "M8[us]"
        assert not np.signbit(stream.x[stream.x == 0]).any()


def test_a_flight_with_no_arrival_time_is_never_due(convert):
    convert([flight(ActualElapsedTime="NA"), flight(), flight(DayofMonth=8)])
    assert Airline(airports="ATL").open(DATA).streams["ATL"]().due("delayed").tolist() == [2, 1, 2]


def test_settings_come_as_text():
    assert Airline(year="2008") == Airline(year=2008, airports=["atl", "ord", "dfw", "den"], clock="actual")
    assert Nyc(airports="ALL") == Nyc()
    assert Nyc().knows_delays


@pytest.mark.parametrize(
    "settings", [{"airports": []}, {"airports": ["atl", "ATL"]}, {"airports": ["all", "ATL"]}, {"year": "7"}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        Airline(**settings)


@pytest.mark.parametrize(
    ("source", "folder", "ending"),
    [
        (
            Airline(year=2008),
            "data",
            "only of 2007.\nTo use those of 2007, add: --set data.year=2007\n"
            "To get those of 2008, run: crm fetch-data airline --year 2008",
        ),
        (Airline(), "my data", "crm fetch-data airline --year 2007 --data-dir 'my data'"),
        (Airline(year=2020), "data", "--year 2020 --from FOLDER_OF_BTS_FILES"),
        (Airline(airports="ALT"), "data", "Did you mean 'ATL'?"),
    ],
)
def test_missing_data_gets_its_remedy(convert, source, folder, ending):
    convert([flight()])
    with pytest.raises(CrmError) as caught:
        source.open(Path(folder))
    assert str(caught.value).endswith(ending)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[::-1])])
def test_the_remedy_for_a_damaged_file_works(crm, convert, damage):
    convert([flight(Year=2020)])
    source = Airline(year=2020, airports="all")
    damage(DATA / "airline/2020/ATL.parquet")
    with pytest.raises(CrmError, match=r"ATL.parquet is (missing|damaged)") as caught:
        source.open(DATA)
    crm(*shlex.split(str(caught.value).partition("with: crm ")[2]))
    assert len(source.open(DATA).streams["ATL"]().y) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *[
            (text, "damaged. Convert the data again")
            for text in ("", "[]", '{"format": 1}', '{"format": "x"}')
        ],
        ('{"format": 2}', "Upgrade crm"),
    ],
)
def test_a_manifest_that_cannot_be_read_is_explained(convert, text, message):
    convert([flight()])
    (DATA / "airline/2007/manifest.json").write_text(text)
    with pytest.raises(CrmError, match=message):
        Airline().open(DATA)


def test_new_york_is_converted_on_first_use(crm):
    dataset = Nyc().open(DATA)
    streams = {name: load() for name, load in dataset.streams.items()}
    assert dataset.description == "New York flights, January to December 2013"
    assert {name: stream.x.shape for name, stream in streams.items()} == {
        "EWR": (117_127, 7),
        "JFK": (109_079, 7),
        "LGA": (101_140, 7),
    }
    # The year's first flight was due out at 05:15, left 2 minutes late and flew 1,400 miles in 227 minutes.
    newark = streams["EWR"]
    assert newark.starts[0] == np.datetime64("2013-01-01T05:10")
    assert newark.known_at[0] == np.datetime64("2013-01-01T09:34")
    assert (newark.x[0, 0], newark.x[0, 6], newark.y[0]) == (0.980785, 0.56, 0)
    assert "already holds 327,346 flights" in crm("fetch-data", "nyc").stdout


def test_the_real_flights_of_2008(crm, shared):
    crm("fetch-data", "airline", "--year", 2008, "--from", shared / "airline" / "2008.csv.bz2")
    dataset = Airline(year=2008).open(DATA)
    assert dataset.description == "US flights, January to April 2008 (converted from 2008.csv.bz2)"
    rows = {name: len(load().y) for name, load in dataset.streams.items()}
    assert rows == {"ATL": 133_852, "ORD": 109_196, "DFW": 88_575, "DEN": 77_025}
