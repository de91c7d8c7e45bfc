"""Made-up flights in the DataExpo layout, and ways to look at what they were converted to."""

import io
import random
import zipfile
from pathlib import Path

import pyarrow.parquet as pq

FLIGHT = {
    "Year": 2007,
    "Month": 1,
    "DayofMonth": 7,
    "CRSDepTime": 600,
    "CRSArrTime": 900,
    "FlightNum": 1,
    "TailNum": "N1",
    "ActualElapsedTime": 125,
    "CRSElapsedTime": 120,
    "ArrDelay": 8,
    "DepDelay": 3,
    "Origin": "ATL",
    "Distance": 1250,
    "Cancelled": 0,
    "Diverted": 0,
}


def flight(**changes):
    return FLIGHT | changes


def random_flights(count, seed=0, **changes):
    """Out of order, with many ties, and with times on both sides of midnight."""
    draw = random.Random(seed)
    return [
        flight(
            Month=draw.choice([2, 3]),
            DayofMonth=draw.choice([1, 2, 3, 4, 26, 27, 28]),
            CRSDepTime=draw.choice([0, 5, 600, 1200, 1209, 1210, 1800, 2359, 2400, 2735]),
            CRSArrTime=draw.choice([1, 600, 1435, 2400]),
            FlightNum=number,
            ActualElapsedTime=draw.randint(30, 400),
            CRSElapsedTime=draw.choice([draw.randint(30, 400), -20, "NA"]),
            ArrDelay=draw.randint(10, 20),
            DepDelay=draw.choice([-10, -1, 0, 1, 9, 700]),
            Origin=draw.choice(["ATL", "ORD"]),
            Distance=draw.choice([draw.randint(50, 4000), "NA"]),
        )
        | changes
        for number in range(count)
    ]


def table(flights):
    lines = [FLIGHT, *(row.values() for row in flights)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines).encode("latin-1")


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def stored(year=2007, data_dir="data"):
    """Each airport's stored rows."""
    paths = Path(data_dir, "airline", str(year)).glob("*.parquet")
    return {path.stem: pq.ParquetFile(path).read().to_pylist() for path in paths}


def snapshot(folder="data"):
    """Every file's content and time of writing, apart from locks and downloads."""
    paths = [path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"]
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths if "downloads" not in path.parts
    }
