"""Where a file is cut into blocks changes neither its rows nor the lines that messages name."""

import bz2

import pyarrow as pa
import pytest

from crm.errors import Damaged
from crm.io.unpack import members_of
from crm.tables.cells.sheet import ReadOptions
from crm.tables.formats.delimited import CsvReader

ROWS = "".join(f"{n},x,{n % 7}\n" for n in range(100))
TEXTS = {
    "clean": "a,b,c\n" + ROWS,
    "title, CRLF": ("Title\n\na,b,c\n" + ROWS).replace("\n", "\r\n"),
    "CR": ("a,b,c\n" + ROWS).replace("\n", "\r"),
    "joined": "\ufeffa,b,c\n" + ROWS.replace("50,", "\n,,\n\ufeffa,b,c\n50,"),
}


def read(path, text, size):
    path.write_bytes(bz2.compress(text.encode()))
    for member in members_of({"t": path}):
        blocks = member.blocks(size)
        reader = CsvReader("t", next(blocks), ["a"], ReadOptions())
        sheets = list(reader.sheets(blocks, only={0: pa.float64(), 2: pa.float64()}))
    return {s.place(row): text for s in sheets for row, text in enumerate(s["a"].text.to_pylist())}


@pytest.mark.parametrize("size", [40, 101, 10_000])
@pytest.mark.parametrize("name", TEXTS)
def test_rows_keep_their_lines(tmp_path, name, size):
    lines = enumerate(TEXTS[name].splitlines(), 1)
    expected = {f"line {n}": line.split(",")[0] for n, line in lines if ",x," in line}
    assert read(tmp_path / "t", TEXTS[name], size) == expected


def test_faults_in_a_later_block(tmp_path):
    with pytest.raises(Damaged, match="line 62: the header has 3 cells, and this row 2"):
        read(tmp_path / "t", TEXTS["clean"].replace("60,x", "60"), 101)
    with pytest.raises(Damaged, match="a line of over 101 bytes"):
        read(tmp_path / "t", TEXTS["clean"] + "x" * 300, 101)
