import numpy as np
import pandas as pd
import pytest

from crm.datasets import TableSource
from crm.errors import CrmError
from crm.streams.groups import Groups

TEXT = """\
t,k,g,a,y
2024-01-01 00:12,2024-01-01 00:31,north,1,10
2024-01-01 00:01,2024-01-01 00:10,north,2,9
2024-01-01 00:12,,south,3,9
2024-01-01 00:35,2024-01-01 00:35,north,4,2
2024-01-01 00:19,2024-01-01 00:20,north,5,10
"""


@pytest.fixture
def load(tmp_path):
    def load(text=TEXT, **keys):
        (tmp_path / "t.csv").write_text(text)
        keys = {"path": tmp_path / "t.csv", "label": "y", "features": "a", "scale": "none"} | keys
        groups = Groups.of(TableSource(**keys).dataset(tmp_path).streams["t"]())
        return {stream.name: stream for stream in groups.members}

    return load


def minutes(times):
    return ((times - np.datetime64("2024-01-01")) // np.timedelta64(1, "m")).tolist()


def test_without_time_rows_are_steps_in_file_order(load):
    stream = load()["t"]
    assert (stream.x.ravel().tolist(), stream.edges.tolist()) == ([1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 5])
    assert (stream.classes, stream.y.tolist()) == ([2, 9, 10], [2, 1, 1, 0, 2])


@pytest.mark.parametrize(
    ("step", "edges", "starts"),
    [
        (None, [0, 1, 3, 4, 5], [1, 12, 19, 35]),
        ("10min", [0, 1, 4, 5], [0, 10, 30]),
        (2, [0, 2, 4, 5], [1, 12, 35]),
    ],
)
def test_steps(load, step, edges, starts):
    stream = load(time="t", step=step)["t"]
    assert stream.x.ravel().tolist() == [2, 1, 3, 5, 4]
    assert (stream.edges.tolist(), minutes(stream.starts)) == (edges, starts)


def test_labels_are_due_by_known_at_or_by_a_delay(load):
    assert load(time="t", step="10min", known_at="k")["t"].due("delayed").tolist() == [1, 3, 3, 2, 3]
    assert load(time="t", step="10min", delay="11min")["t"].due("delayed").tolist() == [2, 2, 2, 2, 3]


def test_groups_are_streams_with_their_own_classes_unless_those_are_listed(load):
    streams = load(time="t", known_at="k", group="g", features=None)
    assert {name: (s.x.ravel().tolist(), s.classes) for name, s in streams.items()} == {
        "north": ([2, 1, 5, 4], [2, 9, 10]),
        "south": ([3], [9]),
    }
    south = load(group="g", classes=["10", "9", "2", "1"])["south"]
    assert (south.classes, south.y.tolist()) == ([1, 2, 9, 10], [2])


def test_text_labels_sort_by_code_point(load):
    assert load("a,y\n1,b\n2,10\n3,B\n4,NA\n5,9\n")["t"].classes == ["10", "9", "B", "NA", "b"]


def test_times_with_zones_are_ordered_by_the_instant(load):
    stream = load("t,a,y\n2024-01-01T00:30Z,1,0\n2024-01-01T01:10+01:00,2,1\n", time="t")["t"]
    assert (stream.x.ravel().tolist(), minutes(stream.starts)) == ([2, 1], [10, 30])


def test_parquet_gives_the_stream_that_csv_gives(load, tmp_path):
    keys = {"time": "t", "known_at": "k", "step": "10min", "scale": "running"}
    expected = load(**keys)["t"]
    pd.read_csv(tmp_path / "t.csv", parse_dates=["t", "k"]).to_parquet(tmp_path / "t.parquet")
    assert load(path=tmp_path / "t.parquet", **keys)["t"].digest == expected.digest


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (TEXT, {"label": "yy"}, "no column 'yy'. Did you mean 'y'?"),
        (TEXT, {"classes": [9, 10]}, "the label 2, which `classes` does not list"),
        (TEXT.replace(",3,", ",inf,"), {}, "column 'a', line 4: 'inf'"),
        (TEXT.replace("00:35,2", "25:35,2"), {"time": "t"}, "column 't', line 5: '2024-01-01 25:35'"),
        (
            TEXT.replace("00:31", "00:11"),
            {"time": "t", "known_at": "k"},
            "line 2: '2024-01-01 00:11' is before",
        ),
        ("a,y\n", {}, "has no rows"),
        ("y\n1\n", {"features": None}, "no column left to be a feature"),
        ("a,y\n" + "".join(f"1,{n}\n" for n in range(1500)), {}, "1,500 different values"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_a_message_that_names_the_cause(load, text, keys, message):
    with pytest.raises(CrmError) as caught:
        load(text, **keys)
    assert message in str(caught.value)
