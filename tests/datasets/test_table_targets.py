"""The keys `target`, `loss`, `positive` and `id`."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from crm.errors import CrmError
from crm.tables.keys import TableKeys
from crm.tables.labels import find_positive


def test_numbers_as_labels(table):
    read = table("g;a;y\nn;1;2,5\ns;2;\nn;3;-999\nn;4;1.200\n", target="number", group="g", missing="-999")
    np.testing.assert_array_equal(read.y, [2.5, np.nan, np.nan, 1200])
    assert (read.classes, read.by_group()["n"].classes, np.isfinite(read.by_group()["n"].y).sum()) == (
        None,
        None,
        2,
    )
    assert "Label 'y': numbers from 2.5 to 1200, with a mean of 601.25." in read.notes
    assert "Left out the groups that have no labels: 's'." in read.notes
    later = table("g;a\nn;5\n", like=read, target="number", group="g")
    assert np.isnan(later.y).all() and later.classes is None


def test_a_series_needs_no_features(table):
    keys = {"target": "number", "time": "t"}
    read = table("t,y\n2024-01-01,5 kW\n2024-01-02,7 kW\n", **keys)
    assert (read.kinds, read.y.tolist()) == ({}, [5, 7])
    assert table("t,other\n2024-01-03,1.5\n", like=read, **keys).kinds == {}
    assert len(table("t\n2024-01-03 10:00\n2024-01-04 10:00\n", like=read, **keys).times) == 2


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["1", "high", "3"], "column 'y', line 3: 'high' is not a number"),
        (["low", "high", "low"], "line 2: 'low' is not a number.*`target: class`"),
        (["1", "2", "-inf"], "column 'y', line 4: '-inf' is infinite"),
        (["", "NA", ""], "blank in every row"),
    ],
)
def test_a_label_that_is_no_number(table, labels, message):
    with pytest.raises(CrmError, match=message):
        table({"a": 0.5, "y": labels}, target="number")


def test_leaks_and_markers_among_numbers(table):
    y, noise = np.random.default_rng(0).gamma(4, size=(2, 2000)).round()
    leaky = {"copy": y, "part": -0.3 * y, "band": [f"b{n}" for n in y]}
    notes = table(leaky | {"noise": noise, "weak": y + noise, "y": y}, target="number").notes
    assert {note.split("'")[1] for note in notes if "gives the label away" in note} == set(leaky)
    assert "`features`" not in " ".join(table({"noise": noise, "y": y}, target="number").notes)
    assert "-9999 repeats" in " ".join(table({"a": 0.5, "y": [1, 2, -9999, -9999]}, target="number").notes)


@pytest.mark.parametrize(
    ("labels", "warned"),
    [(range(40), True), (np.arange(12) / 4, True), (range(10), False), ([f"c{n}" for n in range(40)], False)],
)
def test_a_quantity_taken_as_classes_gets_a_warning(table, labels, warned):
    notes = " ".join(table({"a": 0.5, "y": [*labels] * 3}).notes)
    assert ("`target: number` (--target number)" in notes) == warned


@pytest.mark.parametrize(
    ("labels", "keys", "expected"),
    [
        (["0", "1.0"], {"positive": "1"}, 1),
        (["True", "False"], {"positive": "TRUE"}, "true"),
        (["1", "x"], {"positive": 1}, "1"),
        (["ok", "ok"], {"positive": "bad", "classes": ["ok", "bad"]}, "bad"),
        (["ok", "bad"], {}, None),
    ],
)
def test_positive_is_spelled_as_its_class(table, labels, keys, expected):
    classes = table({"a": 0.5, "y": labels}, **keys).classes
    assert find_positive(TableKeys(label="y", **keys), classes) == expected


def test_positive_must_be_a_class_of_the_training_file_only(table):
    with pytest.raises(
        CrmError, match=r"`positive` is 'Falt', which is no class of 'y'. Did you mean 'fault'"
    ):
        table({"a": 0.5, "y": ["ok", "fault"]}, positive="Falt")
    assert find_positive(TableKeys(label="y", positive="Fault"), ["fault", "ok"]) == "fault"
    read = table(positive="fault")
    assert table({"a": 0.5, "y": ["ok"]}, like=read, positive="fault").classes == ["ok"]


def test_ids_follow_their_rows_in_one_spelling(table, tmp_path):
    content = {"t": ["2024-01-02", "2024-01-01", "2024-01-03", "2024-01-04"], "a": 0.5, "y": 1}
    read = table(content | {"n": ["7.0", " 007", "A-1", "7"]}, time="t", id="N")
    assert (read.ids.tolist(), list(read.kinds)) == (["007", "7", "A-1", "7"], ["a"])
    assert table(content, like=read, time="t", id="N").ids is None
    pd.DataFrame(content | {"n": 123456789012345.0}).to_parquet(tmp_path / "t.parquet")
    assert set(table(name="t.parquet", id="n").ids) == {"123456789012345"}
    for blank in ("", "NULL"):
        with pytest.raises(CrmError, match=f"column 'n', line 4: '{blank}' is blank"):
            table(content | {"n": [1, 2, blank, 4]}, id="n")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"loss": "squared"}, "`loss` applies only with `target: number`"),
        ({"target": "number", "loss": "square"}, "Did you mean 'squared'"),
        ({"target": "number", "positive": 1}, "do not apply with `target: number`"),
        ({"target": "numbers"}, "Did you mean 'number'"),
        ({"id": "a", "features": "a"}, "the `id` column can be neither"),
        ({"time": ["a", "a"]}, "a list of different columns"),
    ],
)
def test_keys_that_do_not_go_together(table, keys, message):
    with pytest.raises(ValidationError, match=message):
        table(**keys)
