"""`OnlineModel`, as its user calls it."""

import io
import json
import os
import pickle
import zipfile
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from crm.cli.main import app
from generated import numbers, outcomes, stream
from typer.testing import CliRunner

from crm import CrmError, OnlineModel
from crm.experiment.config import check_method
from crm.experiment.results import Experiment
from crm.learners import Sgd
from crm.live.storage import unpacked
from crm.methods import Auto
from crm.methods.base import Setting
from crm.methods.engine import outcomes_of
from crm.methods.macro import method as macro

GRID = {"distance": "label-share", "history": 2, "thresholds": [0.02, 0.2, 1]}
FEATURES = ["a", "b", "site"]
REPLAYS = {
    ("auto", None): "auto",
    ("single", "sgd"): "single",
    ("single", "vw"): "single",
    ("no-change", None): "no-change",
    ("macro-ewa", "sgd"): {"macro": GRID | {"select": "ewa"}},
    ("macro-ftl", "nearest-mean"): {"macro": GRID | {"select": "ftl"}},
    ("macro-hedge", "vw"): {"macro": GRID | {"select": "hedge"}},
    ("werm-ftl", "sgd"): {"werm": {"distance": "window", "gamma": [1, 4], "budget": 20, "select": "ftl"}},
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """A table with categories, blanks and labels that come late or never, and `crm run`'s results on it."""
    folder, data, random = tmp_path_factory.mktemp("run"), stream(3, 70, 3), np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "time": np.repeat(data.starts, np.diff(data.edges)),
            "a": data.x[:, 0].round(3),
            "b": (100 + 20 * data.x[:, 1]).round(1),
            "site": np.array(["north", "south", "west"])[(data.y + (random.random(len(data.y)) < 0.5)) % 3],
            "state": np.array(["ok", "bad", "worn"])[data.y],
            "known": data.known_at,
        }
    )
    for column in ("a", "site", "state"):
        table.loc[random.random(len(table)) < 0.1, column] = None
    table.to_csv(folder / "plant.csv", index=False)
    config = {
        "seed": 7,
        "data": {
            "source": "table",
            "path": "plant.csv",
            "label": "state",
            "time": "time",
            "known_at": "known",
        },
        "learners": ["sgd", "nearest-mean", "vw"],
        "methods": [{"macro": GRID | {"select": ["ftl", "ewa", "hedge"]}}, "auto", "single", "no-change"],
    }
    config["methods"].append(REPLAYS["werm-ftl", "sgd"])
    (folder / "plant.yaml").write_text(json.dumps(config))
    result = CliRunner().invoke(app, ["run", str(folder / "plant.yaml"), "--jobs=1", f"--out={folder}"])
    assert result.exit_code == 0, result.output
    return table, Experiment.open(folder / "plant")


@pytest.mark.parametrize("variant", REPLAYS, ids=str)
@pytest.mark.parametrize("saves", [(), (0, 1, 40)], ids=["straight", "saved"])
def test_a_replay_gives_the_predictions_of_crm_run(ran, variant, saves, tmp_path):
    table, experiment = ran
    (result,) = (r for r in experiment.manifest.results if (r.variant.method, r.variant.learner) == variant)
    model = OnlineModel(["worn", "ok", "bad"], REPLAYS[variant], variant[1] or "sgd", name="plant", seed=7)
    waiting, predicted = [], []
    for step, (now, rows) in enumerate(table.groupby("time")):
        if step in saves:
            model.save(tmp_path / "model")
            model = OnlineModel.load(tmp_path / "model")
        for known, ticket, row, label in reversed(waiting):  # one by one, and the latest first
            if known <= now:
                model.learn(ticket, {row: label})
        waiting = [label for label in waiting if label[0] > now]
        ticket, labels, probabilities = model.predict(rows[FEATURES], time=now)
        waiting += [(r.known, ticket, row, r.state) for row, r in enumerate(rows.itertuples())]
        predicted.append([model.classes.index(label) for label in labels])
        assert probabilities.argmax(axis=1).tolist() == predicted[-1]
        assert probabilities.min() >= 0
        assert probabilities.sum(axis=1) == pytest.approx(1)
    assert predicted == experiment.steps(result)["predictions"].to_pylist()
    assert len({label for step in predicted for label in step}) == 3


def taught(method="single", **options):
    model = OnlineModel(["no", "yes"], method, **options)
    for a in (1, -2, 3, -1):
        model.learn(model.predict({"a": a, "c": f"c{a > 0}"}).ticket, "yes" if a > 0 else "no")
    return model


def test_every_form_of_rows_means_the_same():
    rows = [{"c": "cTrue", "a": 2.0}, {"a": None, "c": " "}]
    forms = [
        rows,
        [rows[0], {}],
        pd.DataFrame(rows),
        pd.DataFrame({"a": pd.array([2, None], "Int64"), "c": pd.Categorical(["cTrue", None])}),
        [[2, "cTrue"], [np.nan, None]],
        np.array([["2", "cTrue"], ["", ""]]),
    ]
    answers = [taught().predict(form).probabilities.tolist() for form in forms]
    assert answers == [answers[0]] * len(forms)
    assert answers[0][0][1] > 0.51


def test_the_first_step_sets_the_features_and_times_are_none():
    model = OnlineModel([0, 1])
    model.predict(pd.DataFrame({"at": pd.to_datetime(["2024-01-01"]), "n": [1], "on": [True], "c": ["x"]}))
    assert model.features == {"n": "number", "on": "number", "c": "category"}


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_key_that_first_comes_later_is_warned_of_once(tmp_path):
    model, row = OnlineModel([0, 1], "single"), {"a": 1.0, "day": date(2024, 1, 1)}
    model.predict(row), model.predict(row), model.save(tmp_path / "model")
    model = OnlineModel.load(tmp_path / "model")
    for name, rows in {
        "b": row | {"b": 1},
        "c": [{"c": 1} | row],
        "d": pd.DataFrame([row | {"d": 1}]),
    }.items():
        with pytest.warns(UserWarning, match=f"ignores '{name}', since"):
            model.predict(rows)
        model.predict(rows)
    OnlineModel([0, 1], "single", features=["a"]).predict(row | {"b": 1})


@pytest.mark.parametrize(
    "cells",
    [["1,234.5", "7%", "(3)", "NA"], ["1.234,5", "0,07", "-3", ""], ["$1,234.50", "7e-2", "−3", "-999"]],
    ids=str,
)
def test_cells_mean_the_same_in_a_file_a_data_frame_and_a_step(cells, tmp_path):
    keys = {"label": "y", "missing": "-999", "step": 4}
    kinds = ["web", " TRUE", "n/a", "1.0"]
    clean = pd.DataFrame({"a": [1234.5, 0.07, -3, None], "c": ["web", "true", None, "1"], "y": [0, 1, 1, 0]})
    spelled = clean.assign(a=cells, c=kinds)
    spelled.to_csv(tmp_path / "rows.csv", index=False)

    def answers(ask):
        model = OnlineModel([0, 1], "single")
        model.update(pd.concat([clean] * 5), **keys)
        return ask(model).tolist()

    expected = answers(lambda model: model.predict(clean).probabilities[:, 1])
    assert len(set(expected)) == 4
    for rows in (spelled, pa.Table.from_pandas(spelled), tmp_path / "rows.csv"):
        assert answers(lambda model: model.update(rows).predictions.p_1) == expected  # noqa: B023
    for rows in (spelled, spelled.to_dict("records"), pa.Table.from_pandas(spelled)):
        assert answers(lambda model: model.predict(rows).probabilities[:, 1]) == expected  # noqa: B023
    (first := OnlineModel([0, 1], "single")).predict(spelled.drop(columns="y"))
    assert first.features == {"a": "number", "c": "category"}


def test_numbers_given_as_text_are_numbers():
    def run(spelled):
        model = OnlineModel(target="number", method="single")
        for a in (1.5, -2, 30, 4):
            prediction = model.predict({"a": spelled(a), "zip": "01234"})
            model.learn(prediction.ticket, spelled(2 * a))
        return model.features, prediction.labels

    assert run(str) == run(float)
    assert run(str)[0] == {"a": "number", "zip": "category"}
    (model := OnlineModel([0, 1], "single")).predict(
        pd.DataFrame({"a": ["1", "NA"], "c": pd.Categorical(["1", "2"])})
    )
    assert model.features == {"a": "number", "c": "category"}


@pytest.mark.parametrize(
    ("method", "learner"),
    [
        ("auto", "sgd"),
        ("seasonal", "sgd"),
        ({"macro": {"distance": "label-mean", "thresholds": [0.1, 1], "select": "ftl"}}, "ridge"),
        ("single", "river.linear_model.LinearRegression"),
        ("single", {"sklearn.linear_model.SGDRegressor": {"random_state": 0}}),
    ],
    ids=["auto", "seasonal", "macro", "river", "sklearn"],
)
def test_a_live_model_of_numbers_gives_the_forecasts_of_a_run_across_saves(method, learner, tmp_path):
    data, found = numbers(1, 120), []
    model = OnlineModel(None, method, learner, target="number", scale="none")
    due, step_of = data.due("delayed"), np.repeat(np.arange(data.steps), np.diff(data.edges))
    for step in range(data.steps):
        if step in (0, 1, 90):
            model.save(tmp_path / "model")
            model = OnlineModel.load(tmp_path / "model")
        for row in np.flatnonzero(due == step):
            model.learn(step_of[row], {row - data.edges[step_of[row]]: data.y[row]})
        prediction = model.predict(data.x[step_of == step], data.starts[step])
        found += np.column_stack([prediction.labels, prediction.low, prediction.high]).tolist()
    method, learner = check_method(method, learner, data.shape.target)
    assert found == outcomes(method, data, "delayed", [learner])[-1].answers
    assert np.abs(np.array(found)[150:, 0] - data.y[150:]).mean() < data.y.mean() / 2


def test_labels_may_come_in_parts_and_in_any_order():
    def after(*calls):
        model = OnlineModel([0, 1], "single")
        model.predict([[1], [5], [2]]), model.predict([[4], [0]])
        return [model.learn(*call) for call in calls], model.predict([3]).probabilities.tolist()

    taken, whole = after((0, np.array([0, 1, 0])), (1, pd.Series([1, 0], [7, 8])))
    assert taken == [3, 2]
    assert after((1, {1: 0}), (0, [None, 1, np.nan]), (1, [1, None]), (0, {2: 0, 0: 0})) == (
        [1, 1, 1, 2],
        whole,
    )
    assert after((0, [0, 1, 0]))[1] != whole


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("predict", [[]], "Expected rows of 2 features"),
        ("predict", [None], "got NoneType"),
        ("predict", [np.zeros((0, 2))], "at least one row"),
        ("predict", [[[1, "x", 3]]], "Expected rows of 2 features"),
        ("predict", [{"A": 1}], "Did you mean 'a'"),
        ("predict", [pd.DataFrame({"a": [1]})], "no column 'c'"),
        ("predict", [pd.DataFrame([[1, 2, "x"]], columns=["a", "a", "c"])], "same name"),
        ("predict", [[{"a": 1, "c": "new"}, {"a": "many"}]], "'a', row 2: 'many' is not a number"),
        ("predict", [[{"a": 1, "c": "new"}, {"a": np.inf}]], "infinite"),
        ("predict", [{"a": 1, "c": ["x", "y"]}], "several values"),
        ("learn", [9, ["no"]], "no ticket 9"),
        ("learn", ["4", ["no"]], "no ticket '4'"),
        ("learn", [0, ["no"]], "handed in before"),
        ("learn", [4, ["no"]], "has 3 rows, and got 1"),
        ("learn", [4, [None, "no", "maybe"]], "'maybe' is not among"),
        ("learn", [4, [None, "no", np.array(["no", "no"])]], "is not among"),
        ("learn", [4, {1: "no", 3: "no"}], "no row 3"),
        ("learn", [4, ["no", "no", "no"]], "Row 0 of ticket 4 got its label before"),
    ],
)
def test_a_refused_call_changes_nothing(call, arguments, message):
    model = taught()
    model.learn(model.predict([{"a": 1}] * 3).ticket, {0: "yes"})
    before = pickle.dumps(model)
    with pytest.raises(CrmError, match=message):
        getattr(model, call)(*arguments)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("rows", [{"a": [1, 2]}, [[1, 2], [3]], {"a": np.inf}, "rows.csv", {}])
def test_a_refused_first_step_sets_no_features(rows):
    model = OnlineModel([0, 1], "single")
    with pytest.raises(CrmError):
        model.predict(rows)
    assert (model.predict({"b": 1}).ticket, model.features) == (0, {"b": "number"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": "ab"}, "must list the labels"),
        ({"classes": [1, "a"]}, "all numbers or all text"),
        ({"method": "outo"}, "Did you mean 'auto'"),
        ({"method": {"macro": GRID}}, "one threshold, or one rule"),
        ({"method": REPLAYS["werm-ftl", "sgd"], "learner": "vw"}, "cannot run with vw"),
        ({"features": "age"}, "list of different names"),
        ({"features": ["a", "a"]}, "list of different names"),
        ({"features": {"a": "text"}}, "'number' or 'category'"),
        ({"patience": None}, "whole number of at least 1"),
        ({"scale": "runing"}, "Did you mean 'running'"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(CrmError, match=message):
        OnlineModel(**{"classes": [0, 1]} | options)


@pytest.mark.parametrize("learner", ["sgd", "adagrad", "vw", None])
@pytest.mark.parametrize("size", [1e-20, 1e99])
def test_probabilities_hold_for_extreme_features(learner, size):
    model = OnlineModel([0, 1], "single" if learner else "auto", learner or "sgd", scale="none")
    for step in range(20):
        ticket, labels, probabilities = model.predict([size * (-1) ** step, size])
        model.learn(ticket, step % 2)
        assert probabilities.sum() == pytest.approx(1)
        assert [probabilities.argmax()] == labels


def test_a_ticket_expires_after_so_many_later_rows():
    model = OnlineModel([0, 1], "no-change", patience=4)
    first, second = model.predict([[0], [0]]).ticket, model.predict([[0], [0], [0]]).ticket
    assert (model.learn(first, {0: 0}), model.expired) == (1, 0)
    model.predict([0])
    assert (model.learn(first, {1: 1}), model.expired) == (0, 1)
    assert model.predict([0]).labels == [0]
    assert model.learn(second, [1, 1, None]) == 2
    assert model.predict([[0]] * 9).labels == [1] * 9  # labels taken in time outlive their ticket
    assert model.expired == 4


def test_the_expiry_of_labels_that_never_come_changes_no_prediction():
    data = stream(2, steps=90)
    model, due, predicted = OnlineModel([0, 1], scale="none", patience=60), data.due("delayed"), []
    step_of = np.repeat(np.arange(data.steps), np.diff(data.edges))
    for step in range(data.steps):
        for row in np.flatnonzero(due == step):
            assert model.learn(step_of[row], {row - data.edges[step_of[row]]: data.y[row]}) == 1
        predicted += model.predict(data.x[step_of == step], time=data.starts[step]).labels
    assert model.expired > 3
    assert predicted == outcomes(Auto(), data, "delayed")[0].predictions


def file_size(model, folder):
    model.save(folder / "model")
    return sum(member.file_size for member in zipfile.ZipFile(folder / "model").filelist)


@pytest.mark.parametrize(
    "method",
    [
        {"macro": {"distance": "window", "thresholds": 1e-9, "max_models": 8}},
        {"macro": {"distance": "bottleneck", "thresholds": [0, 1e-9], "select": "ewa", "max_models": 5}},
        {"werm": {"distance": "window", "gamma": 1, "budget": 2}},
    ],
    ids=["window", "bottleneck", "werm"],
)
def test_memory_is_bounded_on_an_endless_stream(method):
    model, random, sizes = OnlineModel([0, 1], method, patience=20), np.random.default_rng(0), []
    for step in range(600):
        x = random.normal(size=(4, 3))
        ticket = model.predict([[*row, f"id{step}"] for row in x]).ticket
        model.learn(ticket, [None, *(x[1:, 0] > 0)])
        if step % 20 == 0:
            sizes.append(len(pickle.dumps(model)))
    assert model.expired == 595
    assert max(sizes[15:]) < 1.05 * max(sizes[:15])


@pytest.mark.parametrize("method", ["auto", {"macro": GRID | {"select": "ftl"}}], ids=["auto", "macro"])
def test_a_label_that_never_comes_keeps_no_later_row(method, tmp_path):
    def sizes(first_label):
        model, random = OnlineModel([0, 1], method), np.random.default_rng(0)
        model.learn(model.predict([0, 0, 0]).ticket, first_label)
        for x in random.normal(size=(50 if method == "auto" else 500, 100, 3)):
            model.learn(model.predict(x).ticket, (x[:, 0] > 0).tolist())
        return np.array(
            [len(pickle.dumps(model)), file_size(model, tmp_path), (tmp_path / "model").stat().st_size]
        )

    assert (sizes(None) < 1.2 * sizes(0)).all()


def test_a_live_pool_stops_growing_where_a_run_stops_with_an_error():
    method, data = (
        macro.Macro(distance="window", history=1, thresholds=0),
        stream(0, steps=macro.POOL_MODELS + 9, rows=1),
    )
    (outcome,) = outcomes_of(method, Setting(data.shape, [Sgd()], endless=True), data, "immediate")
    assert outcome.model.max() == macro.POOL_MODELS - 1
    with pytest.raises(CrmError, match="more than 20,000 models"):
        outcomes_of(method, Setting(data.shape, [Sgd()]), data, "immediate")


class Spy:
    """Unpickling it makes a folder."""

    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("form", [1, 2, 3])
def test_opening_a_file_runs_nothing_from_it(saved, form, monkeypatch):
    monkeypatch.chdir(saved.parent)
    if form == 1:
        rewrite(saved, "crm-model.json", '{"format": 1, "table": null}')
        rewrite(saved, "models.pickle", pickle.dumps({"": Spy()}))
    elif form == 2:
        with zipfile.ZipFile(saved, "w") as archive:
            archive.writestr("crm-model.json", '{"format": 2}')
            archive.writestr("lane 0/steps.npy", as_npy(np.array([Spy()])))
    else:
        change_array(saved, "checkpoint 0", "0/steps", np.array([Spy()]))
    with pytest.raises(CrmError, match=r"mkdir, which is no part of a model|damaged"):
        OnlineModel.load(saved)
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["plugin-river", "plugin-distance"])
def test_plug_ins_can_be_refused_in_either_format(name, root, tmp_path):
    old = root / "tests/stored/models-1" / f"{name}.crm"
    OnlineModel.load(old).save(tmp_path / "new")
    for path in (old, tmp_path / "new"):
        with pytest.raises(CrmError, match="plug-ins are not allowed"):
            OnlineModel.load(path, plugins=False)
    OnlineModel.load(old.with_name("macro-sets.crm"), plugins=False)


@pytest.mark.parametrize("classes", [[False, True], [0.5, 2], [date(2024, 1, 1), date(2025, 1, 1)]])
def test_classes_keep_their_types_in_a_file(classes, tmp_path):
    OnlineModel(classes).save(tmp_path / "model")
    assert repr(OnlineModel.load(tmp_path / "model").classes) == repr(classes)


def as_npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def rewrite(path, name, content):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, value in (members | {name: content}).items():
            archive.writestr(member, value)


def change_array(path, bundle, name, array):
    """With None, the array is left out."""
    arrays = unpacked(zipfile.ZipFile(path).read(f"{bundle}.npy.zst"))
    del arrays[name]
    arrays |= {} if array is None else {name: array}
    content = b"".join(map(as_npy, [np.array(list(arrays)), *arrays.values()]))
    rewrite(path, f"{bundle}.npy.zst", pa.compress(content, "zstd", asbytes=True))


@pytest.fixture
def saved(tmp_path):
    taught().save(tmp_path / "model")
    return tmp_path / "model"


def test_a_file_says_its_format_and_a_newer_one_is_refused(saved):
    assert json.loads(zipfile.Path(saved, "crm-model.json").read_text())["format"] == 3
    rewrite(saved, "crm-model.json", '{"format": 4}')
    with pytest.raises(CrmError, match=r"has format 4, and this crm reads up to 3\. Upgrade"):
        OnlineModel.load(saved)


@pytest.mark.parametrize(
    ("member", "content"),
    [
        ("crm-model.json", "[]"),
        ("crm-model.json", "{"),
        ("rows.npy.zst", ""),
        ("checkpoint 0.npy.zst", "no bundle"),
    ],
)
def test_a_file_with_a_bad_part_is_refused(saved, member, content):
    rewrite(saved, member, content)
    with pytest.raises(CrmError, match="damaged"):
        OnlineModel.load(saved)


@pytest.mark.parametrize(
    ("bundle", "name", "array"),
    [
        ("checkpoint 0", "0/steps", None),
        ("checkpoint 0", "0/inputs/encoder/moments", np.zeros((7, 2))),
        ("checkpoint 0", "0/inputs/encoder/owners", np.zeros((1, 24), np.int8)),
        ("rows", "rows/due", None),
        ("rows", "rows/x", np.zeros((1, 1))),
    ],
)
def test_a_file_with_a_bad_array_is_refused(saved, bundle, name, array):
    change_array(saved, bundle, name, array)
    with pytest.raises(CrmError, match="damaged"):
        OnlineModel.load(saved)


def test_a_cut_or_changed_file_is_refused_or_still_right(saved):
    content, expected, refused = saved.read_bytes(), taught().predict({"a": 1}).probabilities.tolist(), 0
    for at in range(0, len(content), 11):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 6]) + content[at + 1 :]):
            saved.write_bytes(damaged)
            try:
                assert OnlineModel.load(saved).predict({"a": 1}).probabilities.tolist() == expected
            except CrmError:
                refused += 1
    assert refused > 1.7 * len(content) / 11  # a zip's dates and the like are not checked


def test_paths_that_cannot_be_used_are_explained(saved):
    with pytest.raises(CrmError, match="There is no model file"):
        OnlineModel.load(saved.with_name("other"))
    for path in (saved.parent, saved / "below", Path()):
        with pytest.raises(CrmError, match="Cannot write"):
            taught().save(path)
    assert list(saved.parent.iterdir()) == [saved]
