"""Small files that stand for far more than they hold, and memory that runs out.

Most tests lower the size that any file may unpack to, so that their files are quick to make.
"""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crm import OnlineModel
from crm.errors import CrmError
from crm.io import limits
from crm.live import storage
from crm.tables.keys import TableKeys
from crm.tables.table import read_table

ZEROS = b"a,y\n" + b"0,0\n" * 500_000


def zipped(content, name="t.csv"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def tarred(content, name):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        (info := tarfile.TarInfo(name)).size = len(content)
        archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def parquet(cells):
    pq.write_table(pa.table({"a": cells, "y": np.zeros(len(cells), bool)}), buffer := io.BytesIO())
    return buffer.getvalue()


SMALL_FILES = {
    "t.csv.gz": lambda: gzip.compress(ZEROS),
    "t.csv.bz2": lambda: bz2.compress(ZEROS[:1_100_000], 1),
    "t.csv.xz": lambda: lzma.compress(ZEROS, preset=0),
    "t.csv.zst": lambda: pa.compress(ZEROS, "zstd", asbytes=True),
    "t.zip": lambda: zipped(ZEROS),
    "nested.zip": lambda: zipped(gzip.compress(ZEROS), "t.csv.gz"),
    "hidden.tar.gz": lambda: tarred(ZEROS, ".t.csv"),
    "t.xlsx": lambda: zipped(ZEROS, "xl/worksheets/sheet1.xml"),
    "rows.parquet": lambda: parquet(np.zeros(1_000_000)),
    "text.parquet": lambda: parquet(["x" * 5000] * 1000),
    "t.jsonl": lambda: "".join(f'{{"{n}":1}}\n' for n in range(2000)).encode(),
    "t.arff": lambda: (
        "".join(f"@attribute {n} real\n" for n in range(2000)) + "@data\n" + "{}\n" * 3000
    ).encode(),
    "t.tsf": lambda: f"@attribute a string\n@data\n{'x' * 2000}:{'1,' * 2000}1\n".encode(),
}


@pytest.fixture
def one_megabyte(monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS", limits.MB)
    monkeypatch.setattr(storage, "ALWAYS", limits.MB)


@pytest.mark.parametrize("name", SMALL_FILES)
def test_a_file_that_unpacks_to_too_much_is_refused_by_name(name, tmp_path, one_megabyte):
    (tmp_path / name).write_bytes(SMALL_FILES[name]())
    with pytest.raises(CrmError, match=f"{name} unpacks to more than .* 100 times a file's size"):
        read_table(tmp_path / name, TableKeys(label="y"))


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_a_large_table_is_read_packed_as_it_is_plain(pack, tmp_path, one_megabyte):
    rows = pd.DataFrame({"a": np.random.default_rng(0).random(100_000), "y": 0})
    (tmp_path / "t.csv.gz").write_bytes(pack(rows.to_csv(index=False).encode()))
    assert read_table(tmp_path / "t.csv.gz", TableKeys(label="y")).x[:, 0].tolist() == rows.a.tolist()


def test_a_cell_in_a_sheets_far_corner(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "y"], [1.5, 0]):
        book.active.append(row)
    book.active["XFD1048576"].font = openpyxl.styles.Font(bold=True)
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", TableKeys(label="y")).x.tolist() == [[1.5]]
    book.active["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(
        CrmError, match=r"t\.xlsx has a sheet that reaches to row 1,048,576 and column 16,384"
    ):
        read_table(tmp_path / "t.xlsx", TableKeys(label="y"))


def test_repeated_cells_in_opendocument(tmp_path):
    def read(rows):
        cell = '<table:table-cell table:number-columns-repeated="{}" {}/>'
        cells = cell.format(100, 'office:value-type="float" office:value="1"') + cell.format(16_000, "")
        row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'
        table = row.format(rows, cells) + row.format(1_000_000, cell.format(16_100, ""))
        with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            archive.writestr("content.xml", f'<table:table table:name="s">{table}</table:table>')
        return read_table(tmp_path / "t.ods", TableKeys(label="column 1", header=False))

    assert read(3).x.shape == (3, 99)
    with pytest.raises(CrmError, match=r"t\.ods has a sheet that reaches to row 900,000 and column 100"):
        read(900_000)


def declared(shape, descr="<f8"):
    np.lib.format.write_array_header_1_0(
        head := io.BytesIO(), {"descr": descr, "fortran_order": False, "shape": shape}
    )
    return head.getvalue()


def with_member(source, name, content, path):
    with zipfile.ZipFile(source) as saved, zipfile.ZipFile(path, "w") as changed:
        for own in saved.namelist():
            changed.writestr(own, content if own == name else saved.read(own))


@pytest.mark.parametrize(
    "head", [declared((10**6, 10**6)), declared((10**12,), "<U0")], ids=["large", "many"]
)
@pytest.mark.parametrize("member", ["rows.npy.zst", "checkpoint 0.npy.zst"])
def test_a_model_that_declares_a_huge_array(member, head, tmp_path):
    model = OnlineModel([0, 1], "majority")
    model.predict({"a": 1})
    model.save(tmp_path / "m")
    with_member(tmp_path / "m", member, pa.compress(head, "zstd", asbytes=True), tmp_path / "huge.crm")
    with pytest.raises(CrmError, match=r"huge\.crm: .* declares [\d,.]+ GB of data, and the limit .* 1.0 GB"):
        OnlineModel.load(tmp_path / "huge.crm")


def test_so_does_one_of_format_2(root, tmp_path):
    source = root / "tests/stored/format-2/no-change.crm"
    with_member(source, "tickets/counts.npy", declared((10**12,)), tmp_path / "huge.crm")
    with pytest.raises(CrmError, match=r"huge\.crm: .* declares 8,000.0 GB"):
        OnlineModel.load(tmp_path / "huge.crm")


def test_a_model_whose_header_unpacks_to_too_much(tmp_path, one_megabyte):
    (tmp_path / "huge.crm").write_bytes(zipped(json.dumps({"format": 3}) + " " * 2_000_000, storage.HEADER))
    with pytest.raises(CrmError, match=r"huge\.crm: .* declares 2 MB"):
        OnlineModel.load(tmp_path / "huge.crm")


def test_all_that_is_saved_opens_again(one_megabyte):
    arrays = {"zeros": np.zeros(10**6), "turned": np.arange(6).reshape(2, 3).T, "one": np.array(True)}
    arrays |= {"none": np.zeros((0, 3)), "time": np.array(["2024-03-01", "NaT"], "M8[us]")}
    np.testing.assert_equal(storage.unpacked(storage.packed(arrays)), arrays)


def exhausted(*_, **__):
    raise pa.ArrowMemoryError("malloc failed")


@pytest.mark.parametrize("where", ["pyarrow.parquet.ParquetFile", "crm.tables.streams.cut_into_steps"])
@pytest.mark.parametrize("command", [("evaluate", "big.parquet", "--label", "y"), ("run", "c.yaml")])
def test_running_out_of_memory_names_the_table(crm, monkeypatch, command, where):
    Path("big.parquet").write_bytes(parquet([1.5, 2.5]))
    Path("c.yaml").write_text("data: {source: table, path: big.parquet, label: y}\nmethods: [majority]\n")
    monkeypatch.setattr(where, exhausted)
    said = crm(*command, "--jobs", 1).stderr
    assert "out of memory on the table" in said and "big.parquet" in said and "history" not in said
