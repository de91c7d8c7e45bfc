"""What `crm fetch-data --from` makes of files and folders."""

import bz2
import gzip
import re
from datetime import date, datetime
from pathlib import Path

import pytest
from flight_tables import flight, random_flights, snapshot, stored, table, zipped

CLEAN = table(random_flights(40))
HEADER, _, ROWS = CLEAN.partition(b"\n")


@pytest.fixture
def convert(crm):
    def run(content, *options, name="flights.csv"):
        Path(name).write_bytes(content)
        return crm("fetch-data", "airline", "--from", name, *options)

    return run


def as_bts(content):
    """Quoted headings, decimals, blanks for missing values, and a trailing comma."""
    header, *rows = content.decode().replace("FlightNum", "Flight_Number_Reporting_Airline").splitlines()
    lines = [[f'"{heading}"' for heading in header.split(",")]]
    for row in rows:
        cells = ["" if cell == "NA" else cell for cell in row.split(",")]
        times = [f'"{cell:0>4}"' for cell in cells[3:5]]
        decimals = [re.sub(r"^(-?\d+)$", r"\1.00", cell) for cell in cells[7:]]
        lines.append([*cells[:3], *times, cells[5], '"Tail, number"', *decimals])
    return "".join(",".join(line) + ",\n" for line in lines).encode()


def test_a_flight_is_stored_with_its_times(convert):
    convert(table([flight(Month=12, DayofMonth=31, CRSDepTime=2400, CRSArrTime=2735, DepDelay=-3)]))
    assert stored()["ATL"] == [
        {
            "row": 0,
            "date": date(2007, 12, 31),
            "scheduled_departure": datetime(2008, 1, 1),
            "departure": datetime(2007, 12, 31, 23, 57),
            "arrival": datetime(2008, 1, 1, 2, 2),
            "scheduled_arrival_minute": 1655,
            "scheduled_minutes": 120,
            "departure_delay": -3,
            "arrival_delay": 8,
            "miles": 1250,
        }
    ]


def test_every_row_is_accounted_for(convert):
    rows = [
        flight(),
        flight(Distance="NA", CRSElapsedTime=-5),
        flight(ActualElapsedTime="NA"),
        flight(ActualElapsedTime=-700, CRSDepTime=0, CRSArrTime=0),
        *[flight(ArrDelay="NA", DepDelay="NA", Cancelled=1)] * 2,
        flight(ArrDelay="NA", Diverted=1),
        flight(ArrDelay="NA"),
        flight(Month=2, DayofMonth=29),
        flight(Month=13),
        flight(Year="NA"),
        flight(CRSDepTime=1275),
        flight(DepDelay="NA"),
        flight(Origin="../x"),
        flight(Origin=""),
        flight(Year=2006),
        flight(Year=2006, ArrDelay="NA", Cancelled=1),
    ]
    kept, dropped, gaps = convert(table(rows), "--year", 2007).stdout.splitlines()
    assert kept == "January 2007: kept 4 flights from 1 airport in data/airline/2007"
    assert dropped == (
        "  Dropped 13 rows: 3 with no valid date, 2 from other years, 2 cancelled, 2 with no valid origin, "
        "1 diverted, 1 with no arrival delay, 1 with no valid scheduled time, 1 with no departure delay."
    )
    assert gaps == (
        "  Among those kept: 2 with no arrival time, 1 with no distance, 1 scheduled from 00:00 to 00:00, "
        "1 with no scheduled duration."
    )
    assert sorted(map(str, snapshot())) == [
        "data/airline/2007/ATL.parquet",
        "data/airline/2007/manifest.json",
    ]


VARIANTS = {
    "bz2": bz2.compress(CLEAN),
    "bz2 in several streams": bz2.compress(CLEAN[:700]) + bz2.compress(CLEAN[700:]),
    "gzip": gzip.compress(CLEAN),
    "BTS zip": zipped({"readme.html": "<html>", "a_(1987).csv": as_bts(CLEAN), "__MACOSX/._a.csv": "\0"}),
    "BOM and CRLF": b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n"),
    "CR": CLEAN.replace(b"\n", b"\r"),
    "upper case": HEADER.upper() + b"\n" + ROWS.lower(),
    "semicolons": CLEAN.replace(b",", b";"),
    "decimal commas": as_bts(CLEAN).replace(b",", b";").replace(b".00", b",00"),
    "tabs": CLEAN.replace(b",", b"\t"),
    "padding": CLEAN.replace(b",", b" , "),
    "blank lines": b"\n" + CLEAN.replace(b"\n", b"\n\n") + b"  \n",
    "bare delimiters": CLEAN + b"," * 14 + b"\n",
    "title": b"Flights, as exported\n" + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "repeated header": HEADER + b"\n" + CLEAN,
    "latin-1": CLEAN.replace(b"N1", b"\xe4N\xe6"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_other_spellings_give_the_same_flights(convert, variant):
    convert(CLEAN, "--data-dir", "clean")
    assert "Dropped 0 rows" in convert(VARIANTS[variant]).stdout
    assert stored() == stored(data_dir="clean")
    assert sum(map(len, stored().values())) == 40


FAULTS = {
    "is a web page": b"<!DOCTYPE html>\n<html>Not found</html>",
    "is empty": b"",
    "is UTF-16 text": CLEAN.decode().encode("utf-16"),
    "is cut off or damaged (Truncated": bz2.compress(CLEAN) + bz2.compress(ROWS)[:-20],
    "is cut off or damaged": gzip.compress(CLEAN)[:-4],
    "is cut off or damaged (File is not a zip": zipped({"a.csv": CLEAN})[:-30],
    "holds no table of flights": zipped({"readme.html": "<html>"}),
    "line 42: the header has 15 cells, and this row 3": CLEAN + b"2007,1,1",
    "line 42: the header has 15 cells, and this row 16": CLEAN + b"2007," * 15 + b"1\n",
    "'ArrDelay', line 42: 'late'": table([*random_flights(40), flight(ArrDelay="late")]),
    "'Distance', line 2: '1.25": table([flight(Distance="1.250")]),
    "'DepDelay', line 2: '1e+30'": table([flight(DepDelay="1e30")]),
    "line 2: a quotation mark is not closed": table([flight(TailNum='"N1'), flight(TailNum='N2"'), flight()]),
    "lacks columns that are needed: ArrDelay": CLEAN.replace(b"ArrDelay", b"Late"),
    "more than one column ArrDelay": CLEAN.replace(b"TailNum", b"arr_delay"),
    "is not a table of flights": b"iata,airport\nATL,Atlanta\n",
    "no flight to keep: there are no rows": HEADER,
    "no flight to keep: 1 cancelled": table([flight(ArrDelay="NA", Cancelled=1)]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_file_gets_its_cause_and_changes_nothing(convert, message):
    convert(table([flight()]), name="earlier.csv")
    before = snapshot()
    result = convert(FAULTS[message])
    assert result.exit_code == 1
    assert result.stderr.splitlines()[-1].startswith("Error: flights.csv")
    assert message in result.stderr
    assert snapshot() == before


def test_years_are_split_and_a_missing_one_is_named(convert):
    content = table([flight(Year=1999), flight(Year=2020), flight(Year=2020), flight(Year=7)])
    assert "no flights of 2007, only of 1999, 2020" in convert(content, "--year", 2007).stderr
    assert "Also dropped, from no year that was kept: 1 with no valid date." in convert(content).stdout
    assert [len(stored(year)["ATL"]) for year in (1999, 2020)] == [1, 2]


def test_a_folder_counts_each_flight_once_and_names_what_it_ignores(crm):
    january, february = table([flight(), flight(), flight(FlightNum=2)]), table([flight(Month=2)])
    Path("bts/1").mkdir(parents=True)
    Path("bts/1.zip").write_bytes(zipped({"1.csv": as_bts(january), "readme.html": "<html>"}))
    Path("bts/1/1.csv").write_bytes(as_bts(january))
    Path("bts/2.csv.gz").write_bytes(gzip.compress(february))
    Path("bts/airports.csv").write_text("iata,airport\nATL,Atlanta\n")
    Path("bts/notes.md").write_text("Mine")
    assert crm("fetch-data", "--from", "bts").stdout.splitlines() == [
        "January and February 2007: kept 4 flights from 1 airport in data/airline/2007",
        "  Dropped 3 rows: 3 repeated from another file.",
        "Ignored, as not flight data: airports.csv, notes.md.",
    ]
    Path("bts/3.zip").write_text("<html>Try later</html>")
    assert "3.zip is a web page" in crm("fetch-data", "--from", "bts").stderr


def test_dataverses_zip_of_all_years(crm, convert):
    files = {f"{year}.csv.bz2": bz2.compress(table([flight(Year=year)])) for year in (2006, 2007)}
    files |= {"carriers.csv": "Code,Description\nXX,Air X\n", "MANIFEST.TXT": "2006.csv.bz2"}
    assert "no flights of 2005, only of 2006, 2007" in convert(zipped(files), "--year", 2005).stderr
    assert "Dropped 0 rows" in convert(zipped(files), "--year", 2007, name="all.zip").stdout
    assert (len(stored(2006)), len(stored(2007))) == (0, 1)
    assert (
        "Ignored, as not flight data: all.zip/carriers.csv." in crm("fetch-data", "--from", "all.zip").stdout
    )
    assert len(stored(2006)) == 1


def test_a_second_call_does_no_work_unless_it_asks_for_more(crm):
    Path("a.csv").write_bytes(table([flight(), flight(Year=2008)]))
    crm("fetch-data", "--from", "a.csv", "--year", 2007)
    assert "2008: kept 1 flight" in crm("fetch-data", "--from", "a.csv").stdout
    before = snapshot()
    assert crm("fetch-data", "--from", "a.csv").stdout.count("already holds") == 2
    assert "already holds" in crm("fetch-data", "--from", "a.csv", "--year", 2008).stdout
    assert snapshot() == before
    assert "kept 1 flight" in crm("fetch-data", "--from", "a.csv", "--force").stdout


@pytest.mark.parametrize("name", ["flights.csv", "other.csv"])
def test_other_input_replaces_the_year_and_says_so(convert, name):
    convert(table([flight(), flight()]))
    result = convert(table([flight(Origin="ORD")]), name=name)
    assert f"replaced 2 flights of January 2007, converted from {Path.cwd()}/flights.csv." in result.stdout
    assert list(stored()) == ["ORD"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["airlines"], "Did you mean 'airline'?"),
        (["--year", 2020], "the years 1987 to 2008, not 2020"),
        (["nyc", "--year", 2007], "--year applies to airline only"),
        (["airline", "nyc", "--from", "a.csv"], "--from holds one data set"),
        (["--from", "absent.csv"], "There is no file or folder absent.csv"),
        (["--from", ""], "--from is empty"),
    ],
)
def test_a_bad_command_gets_a_message(crm, arguments, message):
    result = crm("fetch-data", *arguments)
    assert result.exit_code == 1
    assert message in result.stderr


@pytest.mark.parametrize(
    ("name", "years", "kept"),
    [
        ("2005-sample.csv.gz", 1, 97_974),
        ("2007-first-rows.csv", 1, 23),
        ("all-years-sample.csv.gz", 22, 42_783),
        ("bts-2020-sample.csv", 1, 195),
    ],
)
def test_real_samples_convert(crm, shared, name, years, kept):
    summary = crm("fetch-data", "--from", shared / "airline" / name).stdout
    counts = [int(count.replace(",", "")) for count in re.findall(r"kept ([\d,]+) flights", summary)]
    assert (len(counts), sum(counts)) == (years, kept)
