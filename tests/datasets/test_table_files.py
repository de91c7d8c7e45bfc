"""The same table, as different programs and people write it."""

import bz2
import gzip
import lzma
import re
import subprocess
import sys
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from crm.datasets import TableSource
from crm.errors import CrmError
from crm.features.columns import code_of

CLEAN = """\
time,air temp,b,city,y
2024-03-12 09:00:00,1.5,1234.5,New York,ok
2024-03-12 09:00:00,-0.05644299999999999,2,Zürich,bad
2024-03-13 00:00:00,,3000,New York,
2024-03-14 15:30:00,4.25,7,Oslo,ok
"""
HEADER, *ROWS = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def lines(*rows):
    return "\n".join(rows) + "\n"


def dates(pattern):
    return re.sub(r"2024[^,]+", lambda time: f'"{datetime.fromisoformat(time[0]):{pattern}}"', CLEAN)


def _float(text):
    return float(text or "nan")


@pytest.fixture
def read(tmp_path):
    def read(content=None, name="t.csv", **keys):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        source = TableSource(
            **{"path": tmp_path / name, "label": "y", "time": "time", "scale": "none"} | keys
        )
        return source.dataset(tmp_path).streams["t"]()

    return read


def check(stream, cities=("New York", "Zürich", "New York", "Oslo")):
    np.testing.assert_array_equal(stream.x[:, 0], [1.5, -0.05644299999999999, np.nan, 4.25])
    assert stream.x[:, 1].tolist() == [1234.5, 2, 3000, 7]
    assert (stream.x.shape, stream.categories) == ((4, 3), 1)
    assert stream.x[:, 2].tolist() == [*map(code_of, cities)]
    assert (stream.classes, stream.y.tolist(), stream.edges.tolist()) == (
        ["bad", "ok"],
        [1, 0, -1, 1],
        [0, 2, 3, 4],
    )
    np.testing.assert_array_equal(
        stream.starts, np.array(["2024-03-12T09", "2024-03-13", "2024-03-14T15:30"], "M8")
    )


TEXTS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and commas": SEMICOLONS.replace(";", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": lines(*('"' + row.replace(",", '" "') + '"' for row in (HEADER, *ROWS))),
    "a word above spaces": lines("Report", *('"' + row.replace(",", '" "') + '"' for row in (HEADER, *ROWS))),
    "padded": CLEAN.replace(",", ", ").replace("Oslo", '"Oslo"'),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": "Readings, März\ny\n\n" + SEMICOLONS,
    "padded title": "Readings,,,,\n,,,,\n" + CLEAN,
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "blank rows": lines("", HEADER, "", ROWS[0], ",,,,", ROWS[1], "  ", *ROWS[2:], ",,"),
    "comments": lines("# made by, us", HEADER, ROWS[0], "# restart", *ROWS[1:], "4 rows", "Source: us"),
    "total": lines(HEADER, *ROWS, "Total,5.7,4243.5,,"),
    "joined files": lines(HEADER, *ROWS[:2], HEADER, *ROWS[2:]),
    "names": lines(" Time ,AIR_TEMP,B,City, Y", *ROWS),
    "newest first": lines(HEADER, *ROWS[::-1]),
    "pandas": lines("," + HEADER, *(f"{n},{row}" for n, row in enumerate(ROWS))),
    "pandas twice": lines("Unnamed: 0," + HEADER, *(f"{n},{row}" for n, row in enumerate(ROWS))),
    "R": lines(HEADER, *(f'"{n}",{row}' for n, row in enumerate(ROWS, 1))).replace(",,", ",NA,"),
    "last comma": lines(HEADER, *(row + "," for row in ROWS)),
    "last comma in the header": lines(HEADER + ",", *ROWS),
    "thousands": CLEAN.replace("1234.5", '"$1,234.50"').replace("3000", '"3,000"'),
    "German thousands": SEMICOLONS.replace("1234,5", "1.234,5").replace("3000", "3.000"),
    "brackets, percent": CLEAN.replace("-0.05644299999999999", "(0.05644299999999999)").replace(
        "4.25", "425%"
    ),
    "no-break space": CLEAN.replace("New York", "New\u00a0York", 1),
    "Z": dates("%Y-%m-%dT%H:%M:%SZ"),
    "offset": dates("%Y-%m-%dT%H:%M:%SZ").replace("12T09:00:00Z", "12T10:00:00+01:00"),
    "day first": dates("%d.%m.%Y %H:%M").replace(" 00:00", ""),
    "month first": dates("%m/%d/%y %I:%M %p"),
    "year first": dates("%Y/%m/%d %H:%M"),
    "month names": dates("%b %d, %Y %H:%M"),
    "Oracle": dates("%d-%b-%y %H:%M"),
    "mail": dates("%a, %d %b %Y %H:%M:%S +0000"),
    "compact": dates("%Y%m%d%H%M"),
    "epoch": re.sub(r"2024[^,]+", lambda time: str(pd.Timestamp(time[0]).value // 10**6), CLEAN),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_gives_the_clean_result(read, name):
    check(read(TEXTS[name]))
    check(read(features=["air temp", "b", "city"]))


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed(read, suffix, pack):
    check(read(pack(SEMICOLONS.encode()), f"t.csv.{suffix}"))
    with pytest.raises(CrmError, match=f"t.csv.{suffix} is cut off or damaged"):
        read(pack(CLEAN.encode())[:-20], f"t.csv.{suffix}")


def test_zip(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("data/table.csv", CLEAN)
        archive.writestr("__MACOSX/data/._table.csv", "")
    check(read(name="t.zip"))


def test_parquet(read, tmp_path):
    read(CLEAN)
    frame = pd.read_csv(tmp_path / "t.csv", parse_dates=["time"], converters={"air temp": _float})
    frame = frame.assign(time=frame.time.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), tags=[[1]] * 4)
    frame.astype({"city": "category"}).set_axis([7, 1, 5, 2]).to_parquet(tmp_path / "t.parquet")
    check(read(name="t.parquet"))


def test_excel(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Data")
    for row in [["Readings"], [], HEADER.split(",")]:
        sheet.append([None, *row])
    for time, a, b, city, y in (row.split(",") for row in ROWS):
        sheet.append([None, datetime.fromisoformat(time), float(a) if a else None, float(b), city, y])
    book.save(tmp_path / "t.xlsx")
    check(read(name="t.xlsx"))
    with pytest.raises(CrmError, match=r"no sheet 'data'. Did you mean 'Data'"):
        read(name="t.xlsx", sheet="data")
    sheet["D5"] = "2o"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(CrmError, match="column 'b', row 5: '2o' is not a number"):
        read(name="t.xlsx")


def test_arff(read):
    text = lines(
        "% a comment",
        "@RELATION t",
        '@ATTRIBUTE time DATE "yyyy-MM-dd HH:mm:ss"',
        "@attribute\t'air temp'\treal",
        "@attribute b numeric",
        "@attribute city {1, 2, 3}",
        "@attribute y {ok,bad}",
        "@data",
        "'2024-03-12 09:00:00',1.5,1234.5,3,ok",
        "'2024-03-12 09:00:00',-0.05644299999999999,2,1,bad",
        "'2024-03-13 00:00:00',?,3000,3,?",
        "'2024-03-14 15:30:00',4.25,7,2,ok",
    )
    check(read(text, "t.arff"), cities="3132")
    with pytest.raises(CrmError, match="column 'b', line 11: 'inf' is infinite"):
        read(text.replace("3000", "inf"), "t.arff")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_need_the_key(read, encoding):
    check(read(CLEAN.encode(encoding), encoding=encoding))
    with pytest.raises(CrmError, match=r"is not utf-8 text.*set `encoding`"):
        read()


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.arff"])
def test_a_wrong_suffix_gets_a_message(read, name):
    with pytest.raises(CrmError, match=name):
        read(CLEAN, name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Title\n\n" + CLEAN.replace(",3000", ",3ooo").replace("bad\n", "bad\n\n,,,,\n"),
            "'b', line 8: '3ooo'",
        ),
        (CLEAN.replace("Zürich", '"Zü\nrich"').replace(",7,", ",1e999,"), "'b', line 6: '1e999' is infinite"),
        (CLEAN.replace(",3000", ""), "line 4: the header has 5 cells, and this row 4"),
        (CLEAN.replace("Oslo", "Oslo, Norway"), "line 5: the header has 5 cells, and this row 6"),
        (CLEAN.replace("bad", '"bad'), "line 3: a quotation mark is never closed"),
        (CLEAN.replace(",b,", ",city,"), "two columns named 'city'"),
        (CLEAN.replace("2024-03-13", "2024-13-03"), "line 4: '2024-13-03 00:00:00' is not a time"),
        (CLEAN.replace("2024-03-13 ", ""), "line 4: '00:00:00' is not a time"),
        (dates("%d/%m/%Y").replace("14/03", "03/14"), "has day and month the other way round"),
        (dates("%y-%m-%d").replace("-13", "-11").replace("-14", "-10"), "Set `time_format`"),
        ("", "has no rows"),
    ],
    ids=lambda value: value[-20:],
)
def test_faults_are_named_by_their_line(read, text, message):
    with pytest.raises(CrmError, match=message):
        read(text)


def test_a_clean_file_does_not_need_the_detector(tmp_path):
    (tmp_path / "t[1]*.csv").write_text(CLEAN, "utf-8")
    script = (
        "import sys; from crm.datasets import TableSource;"
        "TableSource(path=sys.argv[1], label='y', time='time', step='10min', delay='2h').open(None);"
        "print({'clevercsv'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "t[1]*.csv"]).strip() == b"set()"
