"""Saving and scoring destroy no file, and a saved model keeps all that it had."""

import io
import os
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from days import FEATURES, bookings, started

from crm import CrmError, OnlineModel

TABLE = bookings(400)
OLD, NEW = TABLE[:180], TABLE[180:]
EVALUATE = ["evaluate", "train.csv", "--label", "y", "--jobs", 1]


@pytest.fixture
def folder(crm):
    OLD.to_csv("train.csv", index=False), NEW.to_csv("new.csv", index=False)
    Path("notes.csv").write_text("what,when\nmilk,today\n")
    Path("link.csv").symlink_to("new.csv")
    started(Path("train.csv")).save("model.crm")
    started(OLD).save("other.crm")
    return lambda: {path: path.read_bytes() for path in Path().glob("[!.]*")}


def scores(crm, *words):
    result = crm(*words)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout)), result.stderr


@pytest.mark.parametrize("command", ["predict", "update"])
@pytest.mark.parametrize("out", ["train.csv", "new.csv", "link.csv", "model.crm", "other.crm", "notes.csv"])
def test_scores_replace_no_input_table_or_model(crm, folder, command, out):
    before, result = folder(), crm(command, "model.crm", "new.csv", "--out", out)
    assert (result.exit_code, folder()) == (1, before)
    assert "would overwrite" in result.output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--save", "notes.csv"], "a file that is no model"),
        (["--save", "train.csv"], "an input"),
        (["--predictions", "model.crm"], "holds no predictions"),
        (["--save", "both", "--predictions", "./both"], "Name two files"),
        (["--save", "."], "is a folder"),
        (["--save", "notes.csv/model.crm"], "Cannot write"),
        (["--predictions", "n" * 300], "Cannot write"),
    ],
)
def test_a_bad_path_fails_before_the_run(crm, folder, flags, message):
    before, result = folder(), crm(*EVALUATE, *flags)
    assert (result.exit_code, folder()) == (1, before)
    assert message in result.output


def test_save_replaces_only_a_model_even_a_damaged_one(folder):
    with pytest.raises(CrmError, match="no model"):
        started(OLD).save("notes.csv")
    Path("empty").touch(), Path("other.crm").write_bytes(Path("other.crm").read_bytes()[:99])
    for name in ("empty", "other.crm"):
        started(OLD).save(name)
        assert OnlineModel.load(name).classes == ["gone", "kept"]


def test_an_update_keeps_links_pipes_and_modes(crm, folder):
    Path("model.crm").chmod(0o640), Path("latest.crm").symlink_to("model.crm"), os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert crm("update", "latest.crm", "new.csv", "--out", "pipe").exit_code == 0
    assert len(os.read(reader, 1 << 16).splitlines()) == 1 + len(NEW)
    os.close(reader)
    assert Path("latest.crm").is_symlink() and Path("pipe").is_fifo() and not list(Path().glob(".*.part"))
    assert stat.S_IMODE(Path("model.crm").stat().st_mode) == 0o640
    assert OnlineModel.load("model.crm").status()["rows"] == len(TABLE)


@pytest.mark.parametrize("method", ["single", "auto"])
def test_a_load_and_a_save_keep_all_groups_and_the_tables_keys(crm, folder, method):
    started(OLD, method, group="site", delay="9h", step="2h").save("model.crm")
    before = crm("predict", "model.crm", "new.csv", "--learn").stdout
    OnlineModel.load("model.crm", "south").save("model.crm")
    assert crm("predict", "model.crm", "new.csv", "--learn").stdout == before
    assert before.startswith("row,id,group,prediction")


@pytest.mark.parametrize("method", ["single", "auto"])
def test_load_chooses_the_group_of_rows_that_name_none(folder, method):
    started(OLD, method, group="site").save("model.crm")
    row, found = NEW[FEATURES][:1], {}
    for group in ("north", "south"):
        found[group] = OnlineModel.load("model.crm", group).predict(row).probabilities.tolist()
        assert found[group] == OnlineModel.load("model.crm").predict(row, group=group).probabilities.tolist()
    assert found["north"] != found["south"]
    with pytest.raises(CrmError, match="give the rows' `group`"):
        OnlineModel.load("model.crm").predict(row)
    with pytest.raises(CrmError, match="Did you mean 'south'"):
        OnlineModel.load("model.crm", "suoth")


def test_a_new_group_is_predicted_from_its_first_row_by_what_the_others_taught(crm, folder):
    started(OLD, {"auto": {"share": True}}, group="site").save("model.crm")
    found, notes = scores(crm, "predict", "model.crm", "new.csv")
    assert "Groups that are new to the model: 'east'" in notes
    east = (found.group == "east").to_numpy()
    assert (found.prediction[east].to_numpy() == NEW.y[east].to_numpy()).mean() > 0.7


def test_a_group_with_no_label_yet_is_saved_too(crm, folder):
    table = TABLE.assign(y=TABLE.y.mask((TABLE.site == "east") & (TABLE.index < 300)))
    table[:300].to_csv("train.csv", index=False)
    crm(*EVALUATE, "--time", "at", "--id", "id", "--group", "site", "--features", "a", "--save", "model.crm")
    late = (TABLE.y.notna() & table.y.isna()).sum()
    assert OnlineModel.load("model.crm").update(TABLE[:300]).learned == late > 10


@pytest.mark.parametrize("method", ["no-change", "auto"])
def test_future_rows_need_only_a_time_and_a_group_and_their_intervals_widen(crm, folder, method):
    times = pd.date_range("2024-01-01", periods=560, freq="h").repeat(2)
    walk = 50 + np.random.default_rng(0).normal(size=(560, 2)).cumsum(axis=0).ravel()
    table = pd.DataFrame({"at": times, "site": ["north", "south"] * 560, "a": times.hour, "y": walk})
    started(table[:1000], method, True, id=None, features="a", group="site").save("model.crm")
    table[1000:][["at", "site"]].to_csv("future.csv", index=False)
    found, notes = scores(crm, "predict", "model.crm", "future.csv")
    assert ("only their past values are used: 'a'" in notes) == (method == "auto")
    assert list(found) == ["row", "group", "prediction", "low", "high", "time", "lead"] and len(found) == 120
    assert ((found.low < found.prediction) & (found.prediction < found.high)).all()
    for _, rows in found.groupby("group"):
        near, middle, far = (rows.high - rows.low).iloc[[0, 10, 59]]
        assert near < middle < far and far > 1.5 * near


def test_rows_for_a_model_of_classes_need_their_features(crm, folder):
    NEW.drop(columns="a").to_csv("new.csv", index=False)
    assert "no column 'a'" in crm("predict", "model.crm", "new.csv").output


def test_it_warns_when_no_label_falls_due(crm, folder):
    assert "no label ever falls due" in crm(*EVALUATE, "--time=at", "--delay=99D", "--save=model.crm").output
    assert "none of the file's labels falls due" in crm("predict", "model.crm", "new.csv", "--learn").output
