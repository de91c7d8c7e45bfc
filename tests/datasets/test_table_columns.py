"""What each column becomes, and what the notes say of it."""

import numpy as np
import pandas as pd
import pytest

from crm.datasets import TableSource
from crm.errors import CrmError
from crm.tables.cells.numbers import NumberReader
from crm.tables.cells.sheet import Column
from crm.tables.keys import TableKeys
from crm.tables.table import open_sheet, read_table, table_of


def labels(rows):
    return [None if code < 0 else rows.classes[code] for code in rows.y]


@pytest.fixture
def read(tmp_path):
    def read(content, kinds=None, **keys):
        text = content if isinstance(content, str) else pd.DataFrame(content).to_csv(index=False)
        (tmp_path / "t.csv").write_text(text)
        own = TableKeys(label="y", **keys)
        return table_of(open_sheet(tmp_path / "t.csv", own), own, "t", kinds)

    return read


def test_kinds_and_what_is_left_out(read):
    n = np.arange(30)
    columns = {"X": n + 1, "orderId": n * 7, "a": np.where(n < 2, np.nan, n % 4), "on": n % 3 == 0}
    columns |= {"c": ["u", "v", "w"] * 10, "remark": [f"call {i}" for i in n], "void": [""] * 30}
    columns |= {
        "day": ["1 May 2024"] * 30,
        "TIMESTAMP_END": 1_700_000_000 + n // 2,
        "y": [*"pq" * 14, "", ""],
    }
    rows = read(columns)
    assert rows.kinds == {"a": "number", "on": "number", "c": "category"}
    assert rows.by_group()["t"].columns["on"][:4].tolist() == [1, 0, 0, 1]
    assert rows.notes[:6] == [
        "Used as numbers: 'a', 'on'.",
        "Used as categories: 'c' (3 values).",
        "Left out: 'X' (row ids), 'orderId' (row ids), 'remark' (ids or free text), 'void' (empty), "
        "'day' (date-times with no role), 'TIMESTAMP_END' (date-times with no role).",
        "Columns of numbers with missing values: 'a' (2 missing).",
        "The classes of 'y', with their numbers of rows: 'p' (14), 'q' (14).",
        "Rows with a blank label, which are neither learned nor scored: 2.",
    ]
    assert read(columns, features=["X", "remark"]).kinds == {"X": "number", "remark": "category"}


@pytest.mark.parametrize(
    ("text", "message", "remedy", "expected"),
    [
        ('a,y\n7,0\n"1,234",1\n', "line 3: '1,234' could have", {"decimal": "."}, [7, 1234]),
        ("a;y\n7;0\n1,234;1\n", "line 3: '1,234' could have", {"decimal": ","}, [7, 1.234]),
        ("a;y\n7;0\n1.234;1\n", "line 3: '1.234' could have", {"decimal": ","}, [7, 1234]),
        ("a,y\n1,0\n2,1\nerr,0\n", "line 4: 'err' is not a number", {"missing": "ERR"}, [1, 2, np.nan]),
        ("a,y\nx,0\nx,0\nx,0\n1,0\n2,1\n", "line 2: 'x' is not", {"categories": "A"}, [*"xxx12"]),
        ("a,y\n-999.0,0\ninf,1\n3,0\n", "line 3: 'inf'", {"missing": ["-999", "inf"]}, [np.nan, np.nan, 3]),
        ("a,y\n1,0\n1,1\n2,2\n", "line 4: '2' is one label too many", {"max_classes": 3}, [1, 1, 2]),
    ],
)
def test_a_message_names_the_remedy_that_works(read, text, message, remedy, expected):
    with pytest.raises(CrmError, match=f"{message}.*`{next(iter(remedy))}`"):
        read(text, max_classes=2)
    np.testing.assert_array_equal(read(text, **remedy).by_group()["t"].columns["a"], expected)


def test_other_columns_settle_the_decimal_mark(read):
    assert read("a;b;y\n1.234;0,5;0\n").by_group()["t"].columns["a"].tolist() == [1234]
    assert read("a;b;y\n1.234;0.5;0\n").by_group()["t"].columns["a"].tolist() == [1.234]
    assert read("a,y\n1.234,0\n").by_group()["t"].columns["a"].tolist() == [1.234]


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_whole_column_of_numbers_is_read_as_its_cells_are_one_by_one(read, monkeypatch, decimal):
    cells = ["7", "-12", "+3", "0,5", "-12,25", "1,234", ",5", "2,5e-3", "1E3", "NA", "", "1,2,3"]
    cells += ["1.234", "1.234,5", "0.5", "1 234,5", "7,5%"]
    random = np.random.default_rng(0)
    texts = ["a;b;y\n" + "".join(f"{a};{b};0\n" for a, b in random.choice(cells, (2, 2))) for _ in range(150)]

    def outcome(text):
        try:
            rows = read(text, {"a": "number", "b": "number"}, decimal=decimal)
        except CrmError as error:
            return str(error)
        return str(rows.by_group()["t"].columns)

    at_once = [outcome(text) for text in texts]
    monkeypatch.setattr(NumberReader, "_cast", lambda self, column: None)
    assert at_once == [outcome(text) for text in texts]
    assert sum("array" in one for one in at_once) > 20


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_plain_numbers_are_never_made_into_a_python_text_each(read, monkeypatch, separator, mark):
    """That takes ten times the time and memory of the numbers."""
    listed, distinct = set(), Column.distinct.func
    monkeypatch.setattr(
        Column, "distinct", property(lambda column: listed.add(column.name) or distinct(column))
    )
    table = pd.DataFrame({"a": [0.5, np.nan, 2.25], "b": [7, 30, 7], "y": [0, 1, 0]})
    rows = read(table.to_csv(index=False, sep=separator, decimal=mark, na_rep="NA"))
    np.testing.assert_array_equal(rows.by_group()["t"].columns["a"], table.a)
    assert listed == {"y"}


@pytest.mark.parametrize(
    ("written", "time_format", "expected"),
    [
        ("01/02/2024 10:00", "day-first", "2024-02-01T10:00"),
        ("01/02/2024 10:00", "month-first", "2024-01-02T10:00"),
        ("24/02/01", "%y/%m/%d", "2024-02-01"),
        ("45323.25", "excel", "2024-02-01T06:00"),
        ("90000", "s", "1970-01-02T01:00"),
    ],
)
def test_doubtful_times_need_a_format(read, written, time_format, expected):
    with pytest.raises(CrmError, match=f"column 't', line 2: '{written}'.*`time_format`"):
        read(f"t,a,y\n{written},1,0\n", time="t")
    rows = read(f"t,a,y\n{written},1,0\n", time="t", time_format=time_format)
    assert rows.by_group()["t"].times[0] == np.datetime64(expected)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["True", "FALSE", "true", "NA"], ["true", "false", "true", None]),
        (["1.0", "0", "?", "1"], [1, 0, None, 1]),
        (["none", "low", " ", "low "], ["none", "low", None, "low"]),
        (["caf\u00e9", "cafe\u0301"], ["caf\u00e9", "caf\u00e9"]),
    ],
)
def test_labels(read, written, expected):
    assert labels(read({"a": 0.5, "y": written})) == expected


def test_doubtful_labels_get_a_warning(read):
    notes = " ".join(read({"a": 0.5, "y": ["a", "A", "NA"]}).notes)
    assert "'NA' counts as a class" in notes and "'A', 'a' look alike" in notes


def test_a_group_without_labels_is_left_out_and_blanks_survive_listed_classes(read, tmp_path):
    rows = read("g,a,y\nn,1,True\ns,2,\nn,5,\n", group="g")
    assert "Left out the groups that have no labels: 's'." in rows.notes
    source = TableSource(path=tmp_path / "t.csv", label="y", group="g", classes=["false", "true"])
    (member,) = source.dataset(tmp_path).streams["t"]().members
    assert (member.name, member.y.tolist()) == ("n", [1, -1])


def test_given_kinds_need_no_label_and_keep_positions(read):
    text = "T,C,a,extra\n2024-01-03,7,,x\n2024-01-01,8,,x\n2024-01-02,7,,x\n"
    kinds = {"a": "number", "c": "category"}
    rows = read(text, kinds, time="t", known_at="k")
    group = rows.by_group()["t"]
    assert (rows.kinds, group.positions.tolist(), labels(group)) == (kinds, [1, 2, 0], [None] * 3)
    assert group.columns["c"].tolist() == ["8", "7", "7"]
    assert np.isnan(group.columns["a"]).all() and np.isnat(group.known_at).all()
    with pytest.raises(CrmError, match="line 2: 'x' is not a number"):
        read(text, {"extra": "number"})


def test_newest_first_is_noted_with_or_without_time(read):
    text = "t,a,y\n2024-01-02,1,0\n2024-01-01,5,1\n"
    assert "from the bottom up" in read(text, time="t").notes[-1]
    assert "'t' runs backwards" in read(text).notes[-1]


def test_limits_and_the_label_as_a_feature(read):
    with pytest.raises(CrmError, match=r"gives 33 features.*`max_features`"):
        read("a,c,y\n1,x,0\n", max_features=32)
    with pytest.raises(CrmError, match="`features` lists 'Y'"):
        read("a,y\n1,0\n", features="Y")


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_columns_that_give_the_label_away_get_a_warning(read, share):
    score, noise = np.random.default_rng(0).random((2, 3000))
    y = (score < share).astype(int)
    leaky = {"copy": y, "word": np.where(y, "u", "v"), "score": score, "gap": np.where(y, noise, np.nan)}
    notes = read(leaky | {"noise": noise, "weak": score + noise, "y": y}).notes
    assert {note.split("'")[1] for note in notes if "gives the label away" in note} == set(leaky)
    assert "`features`" not in " ".join(read({"noise": noise, "y": y}).notes)


def test_occupancy_as_r_wrote_it(shared):
    rows = read_table(shared / "streams/occupancy.txt", TableKeys(label="occupancy", time="date"))
    assert list(rows.kinds) == ["Temperature", "Humidity", "Light", "CO2", "HumidityRatio"]
    assert rows.by_group()["occupancy"].columns["Light"][:2].tolist() == [426, 429.5]
    assert rows.notes[-1].startswith("Warning: 'Light' all but gives the label away")
