"""Headers, units, markers and formats. The rows are made up, in the layouts of well-known programs."""

import gzip
import json
import zipfile
from datetime import date, time

import numpy as np
import openpyxl
import pandas as pd
import pytest

from crm.errors import CrmError

ROWS = ["2024-05-13 10:00:00,1.5,70,on", "2024-05-13 11:00:00,2.5,90,off", "2024-05-13 12:00:00,-3,80,on"]
HEADER = "t,a,b,y"


def lines(*rows):
    return "\n".join(rows) + "\n"


def check(read, a="a", b="b"):
    assert {name: values.tolist() for name, values in read.columns.items()} == {
        a: [1.5, 2.5, -3],
        b: [70, 90, 80],
    }
    assert [read.classes[y] for y in read.y] == ["on", "off", "on"]
    assert read.times.astype("M8[h]").astype(str).tolist() == [f"2024-05-13T1{hour}" for hour in range(3)]


LOGGER = '"TOA5","Mast","CR1000","7","Std.32","CPU:mast.CR1","42","Hour"'
HEADERS = {
    "units": [HEADER, ",°C,W/m^2,"],
    "units in brackets": [HEADER, "[yyyy-mm-dd],[m3/s],[%],[-]"],
    "no units": [HEADER, ",-,-,"],
    "the unit 1": [HEADER, "UTC,degree_C,1,"],
    "units after a gap": ["Export", HEADER, "", ",1/s,10m,"],
    "logger": [LOGGER, '"t","a","b","y"', '"TS","Deg C","%",""', '"","Avg","Smp","Smp"'],
    "pandas' three rows": ["Price,a,b,y", "Ticker,0050.TW,0050.TW,0050.TW", "t,,,"],
    "tickers above": ["Ticker,X,X,X", "Price,a,b,y", "t,,,"],
    "merged cells": ["t,a,,y", ",,b,"],
}


@pytest.mark.parametrize("name", HEADERS)
def test_a_header_of_several_rows(table, name):
    read = table(lines(*HEADERS[name], *ROWS), time="t")
    check(read)
    assert read.notes[0].startswith("The header has")
    one_row = table(lines(*HEADERS[name], ROWS[0]), like=read, time="t")
    assert one_row.columns["b"].tolist() == [70]


def test_names_that_are_the_same_are_told_apart_by_the_next_row(table):
    text = lines("Price,Close,Close,y", "Ticker,AB,CD,AB", "Date,,,", *ROWS)
    check(table(text, time="Date"), "Close AB", "Close CD")


def test_a_last_name_that_no_row_has_a_cell_for(table):
    read = table(lines(HEADER + ",Area|North", *ROWS, *ROWS), time="t")
    assert list(read.kinds) == ["a", "b"]
    assert read.notes[0].startswith("Warning: no row has a cell for the last name, 'Area|North'")


def test_a_copy_of_a_file_is_not_read_twice(table, tmp_path):
    table(lines(HEADER, *ROWS), "days/a.csv")
    table(lines(HEADER, *ROWS), "days/a (1).csv")
    with pytest.raises(CrmError, match=r"a \(1\).csv and .*a.csv hold the same rows"):
        table(path=tmp_path / "days")


def test_a_wrong_name_in_a_loggers_file_gets_the_right_ones(table):
    with pytest.raises(CrmError, match=r"no column 'state'. Choose from: t, a, b, y"):
        table(lines(*HEADERS["logger"], *ROWS), label="state")


@pytest.mark.parametrize(
    "text",
    [lines(HEADER, ROWS[0].replace("1.5,70", "err,err"), *ROWS[1:]), "a,y\nerr,on\n1,off\n2,on\n3,on\n"],
)
def test_a_bad_first_row_is_not_taken_for_units(table, text):
    with pytest.raises(CrmError, match="line 2: 'err' is not a number"):
        table(text)


@pytest.mark.parametrize("above", [[], ["Readings of May", ""], ["# a, b, c, d"]])
def test_no_header(table, above):
    keys = {"label": "column 4", "time": "column 1"}
    check(table(lines(*above, *ROWS), header=False, **keys), "column 2", "column 3")


def test_without_a_header_the_first_column_is_a_feature_and_a_sparse_row_is_data(table):
    read = table("0.5,,,\n1.5,,2,x\n2.5,,3,y\n", label="column 4", header=False)
    assert {name: len(values) for name, values in read.columns.items()} == {"column 1": 3, "column 3": 3}


@pytest.mark.parametrize(
    ("text", "label"),
    [
        (lines(*ROWS), "column 4"),
        (lines(*ROWS), "on"),
        ("0.5,7,1\n0.25,8,0\n0.75,9,1\n", "1"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "species"),
        ("p,x\ne,x\np,b\n", "p"),
    ],
)
def test_a_first_row_of_data_is_not_spent_as_names(table, text, label):
    with pytest.raises(CrmError, match=r"the first row looks like data.*`header: false`"):
        table(text, label=label)


def test_numbers_can_be_names(table):
    assert table("0,1\n0,1\n1,0\n0,1\n", label="1").y.tolist() == [1, 0, 1]
    rows = "0.5,7,1\n0.25,8,2\n"
    assert "Warning" not in " ".join(
        table("0,1,2\n" + rows, label="2").notes + table("400,410,y\n" + rows).notes
    )
    assert "first row looks like data" in table("2019,2020,2021\n" + rows, label="2021").notes[0]
    assert list(table("9,5,1\n" + rows, label="1", header=True).kinds) == ["9", "5"]


def test_semicolons_dotted_times_and_a_marker(table):
    rows = [f"{13 + n // 24}/03/2004;{n % 24:02}.00.00;{n % 9},5;{700 + 40 * n};{n % 2};;" for n in range(30)]
    rows[3:5] = [f"13/03/2004;0{n}.00.00;-200,0;-200;1;;" for n in (3, 4)]
    text = lines("Date;Time;CO(GT);PT08.S1(CO);y;;", *rows, ";;;;;;", ";;;;;;")
    read = table(text, time=["Date", "Time"])
    assert np.diff(read.times).tolist() == [np.timedelta64(1, "h")] * 29
    assert (
        "Warning: -200 repeats far outside the other values of 'CO(GT)', 'PT08.S1(CO)'. If it stands for no "
        "value, list it in `missing` (--missing=-200)." in read.notes
    )
    mended = table(time=["Date", "Time"], missing="-200")
    np.testing.assert_array_equal(mended.columns["CO(GT)"][2:6], [2.5, np.nan, np.nan, 5.5])
    assert "repeats far" not in " ".join(mended.notes)


@pytest.mark.parametrize(
    ("usual", "extra", "warned"),
    [
        (range(360), [999] * 2, True),
        (range(-30, 40), [-99.9] * 2, True),
        ([0, 1] * 9, [-9999] * 2, True),
        (range(20), [6553.5] * 3, True),
        (range(20), [6553.5], False),
        (range(990, 1030), [0] * 9, False),
        (range(99), [99] * 9, False),
        (range(-190, 190), [-200] * 9, False),
        ([1, 2, 3] * 9, [10] * 9, False),
    ],
)
def test_which_values_look_like_markers(table, usual, extra, warned):
    notes = table({"a": [*usual, *extra], "y": 1}, features="a").notes
    assert any(f"Warning: {extra[0]} repeats" in note for note in notes) == warned


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["21.5 °C", "-3 °C", ""], [21.5, -3, np.nan]),
        (["21,5°C", "1.021,25°C"], [21.5, 1021.25]),
        (["1.5kWh", "0", "2kWh"], [1.5, 0, 2]),
        (["12 µg/m³", "7 µg/m³"], [12, 7]),
        (["12 m3/s", "7 m3/s"], [12, 7]),
        (["4G", "5G"], ["4G", "5G"]),
        (["500 MB", "2 GB"], ["500 MB", "2 GB"]),
        (["1 year", "never"], ["1 year", "never"]),
    ],
)
def test_one_unit_throughout_makes_numbers(table, written, expected):
    np.testing.assert_array_equal(table({"a": written, "y": 1}).columns["a"], expected)


def test_a_word_among_many_numbers_with_a_unit_is_named(table):
    with pytest.raises(CrmError, match="line 32: 'error' is not a number in kW"):
        table({"a": [*(f"{n} kW" for n in range(30)), "error"], "y": 1})


def test_a_later_file_may_drop_the_unit_and_may_not_change_it(table):
    first = table({"a": ["21,5 °C"], "b": 1.5, "y": 1}, decimal=",", features="a")
    assert "Used as numbers: 'a' (in °C)." in first.notes
    for written in ("20°C", "20"):
        assert table({"A": [written]}, like=first).columns["a"].tolist() == [20]
    with pytest.raises(CrmError, match="'70 °F' is not a number in °C"):
        table({"a": ["70 °F"]}, like=first)


def objects():
    cells = [row.split(",") for row in ROWS]
    return [{"t": t, "a": float(a), "in": {"b": int(b)}, "tags": [], "y": y} for t, a, b, y in cells]


def test_json(table):
    check(table(lines(*map(json.dumps, objects()), ""), "t.jsonl", time="t"), b="in.b")
    check(table(json.dumps(objects(), indent=1), "t.json", time="t"), b="in.b")
    read = table('{"id": 9007199254740993, "y": true}\n{"id": 2, "a": 1.5, "y": null}', "t.ndjson", id="id")
    assert (read.ids.tolist(), read.y.tolist()) == (["9007199254740993", "2"], [0, -1])
    for bad, message in (
        ('{"a": 1', "line 3: Expecting"),
        ("7", "line 3: a row must"),
        ('{"a": "x"}', "line 3: 'x'"),
    ):
        with pytest.raises(CrmError, match=message):
            table(lines('{"a": 1, "y": 0}', '{"a": 2, "y": 1}', bad), "t.jsonl")


@pytest.fixture
def days(tmp_path):
    folder = tmp_path / "my [days]"
    (folder / ".cache").mkdir(parents=True)
    for name in ("README.txt", "_SUCCESS", "plot.png", ".cache/x.csv"):
        (folder / name).write_text("no table")
    (folder / "day 1.csv").write_text(lines(HEADER, ROWS[0]))
    (folder / "day 2.csv.gz").write_bytes(
        gzip.compress(lines("Y;B;A;T", ";".join(ROWS[1].split(",")[::-1])).encode())
    )
    (folder / "day 3.csv").write_text(lines(HEADER))
    (folder / "day 10.csv").write_text(lines(HEADER, ROWS[2]))
    return folder


def test_a_folder_a_pattern_and_a_zip_of_files(table, days, tmp_path):
    with zipfile.ZipFile(tmp_path / "my [days].zip", "w") as archive:
        for path in days.rglob("*"):
            archive.write(path, path.relative_to(tmp_path))
    for path in (days, days / "*.csv*", tmp_path / "my [days].zip"):
        read = table(path=path, time="t")
        check(read)
        assert (read.group_names, read.positions.tolist()) == (["my [days]"], [0, 1, 2])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("day 4.csv", lines(HEADER, ROWS[0], ROWS[0].replace("70", "7o")), "line 3 of day 4.csv: '7o'"),
        (
            "day 4.csv",
            lines(HEADER + ",c", ROWS[0] + ",1"),
            "day 4.csv differ in their columns: only one has 'c'",
        ),
        ("all.xlsx", "", r"several formats: .csv, .xlsx.*folder/\*.csv"),
    ],
)
def test_files_that_do_not_go_together(table, days, name, content, message):
    (days / name).write_text(content)
    with pytest.raises(CrmError, match=message):
        table(path=days)


def test_partitioned_parquet(table, tmp_path):
    frame = pd.DataFrame([row.split(",") for row in ROWS], columns=[*"taby"]).astype({"a": float, "b": int})
    frame.assign(site=["a/b", "c d", "a/b"]).to_parquet(
        tmp_path / "t.parquet", partition_cols=["y", "site"], index=False
    )
    read = table(name="t.parquet", time="t", group="site")
    check(read)
    assert [read.group_names[n] for n in read.groups] == ["a/b", "c d", "a/b"]


def test_a_workbook_with_a_hidden_copy_units_and_times_of_day(table, tmp_path):
    book = openpyxl.Workbook()
    old, new = book.active, book.create_sheet("New")
    for row in (["d", "t", "a", "b", "y", "old"], [date(2020, 1, 1), time(1), 9, 9, "on", 1]):
        old.append(row)
    new.append(["d", "t", "a", "b", "y"])
    new.append([None, None, "°C", "%"])
    for hour, (_, a, b, y) in enumerate((row.split(",") for row in ROWS), 10):
        new.append([date(2024, 5, 13), time(hour), float(a), int(b), y])
    old.sheet_state, book.active = "hidden", 1
    book.save(tmp_path / "t.xlsx")
    check(table(name="t.xlsx", time=["d", "t"]))
    with pytest.raises(CrmError, match=r"only the hidden sheet 'Sheet'.*`sheet`"):
        table(name="t.xlsx", label="old")
    assert table(name="t.xlsx", label="old", sheet="Sheet").classes == [1]


DECLARED = [
    "@relation 'generators.X -i 1'",
    "@ATTRIBUTE\tt\tDATE\t\"dd/MM/yy'T'HH:mm\" % local",
    "@attribute 'a' real [-5, 5]",
    "@attribute b integer",
    "@attribute y{on, off,}",
    "",
    "@data",
]
INSTANCES = {
    "MOA": ["13/05/24T10:00,1.5,70,on,", "13/05/24T11:00,2.5,90,off,", "13/05/24T12:00,-3,80,on,"],
    "tabs": ["13/05/24T10:00\t1.5\t70\ton", "13/05/24T11:00,\t2.5 90 'off'", "13/05/24T12:00 , -3, 80, on"],
    "comments": [
        "13/05/24T10:00,1.5,70,on % it's, one",
        " % 1,2",
        "13/05/24T11:00,2.5,90,off",
        "13/05/24T12:00,-3,80,on",
    ],
    "weights": [
        "13/05/24T10:00,1.5,70,on,{2}",
        "13/05/24T11:00,2.5,90,off, {0.5}",
        "13/05/24T12:00,-3,80,on",
    ],
    "sparse": [
        "{0 13/05/24T10:00,1 1.5,2 70}",
        "{0 13/05/24T11:00,1 2.5,2 90,3 off},{3}",
        "{0 13/05/24T12:00,1 -3,2 80}",
    ],
}


@pytest.mark.parametrize("name", INSTANCES)
def test_arff_as_weka_and_moa_write_it(table, name):
    check(table(lines(*DECLARED, *INSTANCES[name]), "t.arff", time="t"))


def test_in_arff_only_a_question_mark_is_missing(table):
    values = ["none", "NA", "5%", "'50\\% o\\'clock'", "'?'"]
    declared = [f"@attribute {name} {{{','.join(values)}}}" for name in "cy"]
    read = table(lines(*declared, "@data", *(f"{value},{value}" for value in [*values, "?"])), "t.arff")
    assert read.columns["c"].tolist() == ["none", "NA", "5%", "50% o'clock", "?", None]
    assert (len(read.classes), read.y[-1]) == (5, -1)
    assert "counts as a class" not in " ".join(read.notes)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("13/05/24T10:00,1.5,on", "line 8: 4 attributes are declared, and this row has 3"),
        ("13/05/24T10:00,1.5,70,of", "line 8: 'of' is not among the values"),
        ("{9 1}", "line 8: there is no attribute at position 9"),
        ("{1 2, 3}", "line 8: a sparse row is pairs"),
    ],
)
def test_faults_in_arff(table, row, message):
    with pytest.raises(CrmError, match=message):
        table(lines(*DECLARED, row), "t.arff")
