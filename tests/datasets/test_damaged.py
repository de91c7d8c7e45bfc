"""Randomly damaged input gives a clear error, or the clean result but for the lines that were hit."""

import bz2
import gzip
import io
import tarfile
from pathlib import Path
from random import Random

import numpy as np
import pytest

from crm.datasets import Airline, Breakfast

HEADER = (
    "Year,Month,DayofMonth,DayOfWeek,CRSDepTime,CRSArrTime,UniqueCarrier,FlightNum,ActualElapsedTime,"
    "CRSElapsedTime,ArrDelay,DepDelay,Origin,Dest,Distance,Cancelled,Diverted\n"
)
FLIGHTS = HEADER + "".join(
    f"2007,1,{n + 1},1,900,1100,XX,{n},120,120,{n * 2},3,ATL,ORD,{500 + n},0,0\n" for n in range(20)
)
FRAMES = np.arange(12 * 64).reshape(12, 64) / 8
FEATURES = "".join(
    " ".join(map(str, [number, *row])) + "\n" for number, row in enumerate([[0] * 64, *FRAMES])
)
VIDEO = "coffee/P03_cam01_P03_coffee.txt"
PIECES = [
    b"",
    b",",
    b'"',
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b" ",
    b"-",
    b"NA",
    b"inf",
    b"1e999",
    b"9" * 25,
    b"../",
]


def damaged(content, random):
    at = random.randrange(len(content))
    if random.random() < 0.15:
        return content[:at]
    return content[:at] + random.choice(PIECES) + content[at + random.choice([0, 1, 4]) :]


def converts(crm, *arguments):
    result = crm("fetch-data", *arguments)
    assert result.exit_code == 0 or (result.exit_code == 1 and "Error: " in result.output)
    return result.exit_code == 0


def archive(name, content):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    return gzip.compress(packed.getvalue(), mtime=0)


@pytest.mark.parametrize("packed", [False, True])
def test_flights(crm, packed):
    random, outcomes = Random(packed), set()
    clean = {(round((500 + n) / 2500, 6), int(n * 2 > 15)) for n in range(20)}
    for trial in range(60):
        path = Path(f"{trial}.csv.bz2" if packed else f"{trial}.csv")
        content = bz2.compress(FLIGHTS.encode()) if packed else FLIGHTS.encode()
        path.write_bytes(hit := damaged(content, random) if trial else content)
        outcomes.add(worked := converts(crm, "airline", "--year", 2007, "--from", path, "--data-dir", trial))
        if not worked:
            assert not list(Path(str(trial)).rglob("*.parquet"))
            continue
        stream = Airline(airports="ATL").dataset(Path(str(trial))).streams["ATL"]()
        whole_lines = 20 if packed else len({*hit.splitlines()} & {*content.splitlines()[1:]})
        assert len(clean & set(zip(stream.x[:, 6], stream.y, strict=True))) >= whole_lines
        assert np.isfinite(stream.x).all()
    assert outcomes == {False, True}


@pytest.mark.parametrize("part", ["features", "labels", "archive"])
def test_breakfast(crm, part):
    random, outcomes = Random(part), set()
    for trial in range(40):
        hit = {
            name: (lambda content: damaged(content, random)) if trial and name == part else bytes
            for name in ("features", "labels", "archive")
        }
        folder = Path(f"in{trial}")
        folder.mkdir()
        features = archive(f"breakfast_data/s1/{VIDEO}", hit["features"](FEATURES.encode()))
        labels = hit["labels"](b"1-4 SIL\n5-8 pour\n9-12 SIL\n")
        (folder / "breakfast_data.tar.gz").write_bytes(hit["archive"](features))
        (folder / "segmentation_coarse.tar.gz").write_bytes(archive(f"segmentation_coarse/{VIDEO}", labels))
        outcomes.add(worked := converts(crm, "breakfast", "--from", folder, "--data-dir", trial))
        if worked:
            (load,) = Breakfast().dataset(Path(str(trial))).streams.values()
            stream = load()
            frames = len(stream.y)
            assert (stream.x != FRAMES[:frames]).any(axis=1).sum() <= (part == "features")
            assert np.isfinite(stream.x).all()
            if part != "labels" or b"\n5-8 pour\n" in labels:
                assert [stream.classes[y] == "pour" for y in stream.y] == [4 <= n < 8 for n in range(frames)]
    assert outcomes == {False, True}
