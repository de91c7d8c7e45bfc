"""`crm.river.Classifier`, under River's own checks and evaluation."""

import importlib
import pickle
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest
from river import checks, datasets, evaluate, metrics, preprocessing

from crm import CrmError, OnlineModel
from crm.river import Classifier, Regressor

MACRO = {"macro": {"distance": "label-share", "thresholds": [0.05, 0.5], "select": "ftl"}}


@pytest.mark.parametrize(
    ("kind", "method"),
    [(Classifier, "auto"), (Classifier, MACRO), (Regressor, "auto"), (Regressor, "single")],
    ids=["auto", "macro", "auto for numbers", "single"],
)
@pytest.mark.filterwarnings("ignore:Labels come with")  # some checks drop features between the two calls
def test_it_passes_all_of_rivers_checks(kind, method):
    model = kind(method=method)
    assert not model._unit_test_skips()
    checks.check_estimator(model)


def live(rows, delay=1, method="auto"):
    """`OnlineModel`'s probabilities, when each label comes `delay` steps after its row."""
    model, found = OnlineModel({y for _, y in rows}, method, features=sorted(rows[0][0])), []
    for step, (x, _) in enumerate(rows):
        if step >= delay:
            model.learn(step - delay, [rows[step - delay][1]])
        found.append(dict(zip(model.classes, model.predict(x).probabilities[0].tolist(), strict=True)))
    return found


def progressive(rows, model, **options):
    steps = evaluate.iter_progressive_val_score(
        rows, model, metrics.CrossEntropy(), step=1, yield_predictions=True, **options
    )
    return [step["Prediction"] for step in steps]


@pytest.mark.parametrize("delay", [None, 7])
def test_progressive_validation_scores_what_the_online_model_predicts(delay):
    rows = list(datasets.Phishing().take(120))
    expected = [max(p, key=p.get) == y for p, (_, y) in zip(live(rows, delay or 1), rows, strict=True)]
    score = evaluate.progressive_val_score(rows, Classifier([False, True]), metrics.Accuracy(), delay=delay)
    assert score.get() == pytest.approx(np.mean(expected))
    assert score.get() > 0.7


@pytest.mark.parametrize("delay", [None, 4])
@pytest.mark.parametrize("data", [datasets.Bananas(), datasets.ImageSegments()], ids=["binary", "many"])
def test_once_all_classes_have_come_it_is_the_model_that_knew_them(data, delay):
    rows = list(data.take(60))
    found, expected = progressive(rows, Classifier(), delay=delay), live(rows, delay or 1)
    assert found[0] == {}
    assert found[40:] == expected[40:]


def test_equal_rows_and_time_delays_keep_their_own_labels():
    random, start = np.random.default_rng(0), datetime(2024, 1, 1)
    rows = [({"on": bool(on)}, bool(y)) for on, y in random.random((60, 2)) < 0.7]
    expected = live(rows, 5, MACRO)
    assert progressive(rows, Classifier([False, True], MACRO), delay=5) == expected
    timed = [(x | {"at": start + timedelta(hours=at)}, y) for at, (x, y) in enumerate(rows)]
    assert (
        progressive(timed, Classifier([False, True], MACRO), moment="at", delay=timedelta(hours=5))
        == expected
    )


def test_learning_without_asking_and_asking_twice_make_no_difference():
    rows = list(datasets.Bananas().take(30))
    silent, twice = Classifier(), Classifier()
    for x, y in rows[:-1]:
        twice.predict_one(x), twice.predict_proba_one(x)
        silent.learn_one(x, y), twice.learn_one(x, y)
    assert silent.predict_proba_one(rows[-1][0]) == twice.predict_proba_one(rows[-1][0]) == live(rows)[-1]


@pytest.mark.parametrize("delay", [None, 5])
def test_the_regressor_gives_the_forecasts_of_the_online_model(delay):
    rows, lag = list(datasets.TrumpApproval().take(150)), delay or 1
    model, expected = OnlineModel(None, "single", "ridge", target="number", features=sorted(rows[0][0])), []
    for step, (x, _) in enumerate(rows):
        if step >= lag:
            model.learn(step - lag, rows[step - lag][1])
        expected += model.predict(x).labels
    adapter = Regressor("single", "ridge")
    steps = evaluate.iter_progressive_val_score(
        rows, adapter, metrics.MAE(), step=1, yield_predictions=True, delay=delay
    )
    assert [step["Prediction"] for step in steps] == expected
    low, high = adapter.predict_interval_one(x)
    assert low < adapter.predict_one(x) < high and adapter._model.steps == 151
    with pytest.raises(CrmError, match="not a finite number"):
        adapter.learn_one(x, "many")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("scaler", [preprocessing.StandardScaler, preprocessing.AdaptiveStandardScaler])
@pytest.mark.parametrize("data", ["Phishing", "Bananas", "ImageSegments", "TrumpApproval"])
def test_behind_a_scaler_a_row_is_one_step_and_gets_its_own_label(data, scaler):
    rows, numbers = list(getattr(datasets, data)().take(300)), data == "TrumpApproval"
    model = Regressor("no-change") if numbers else Classifier(sorted({y for _, y in rows}), "no-change")
    pipeline, found = scaler() | model, []
    for x, y in rows:
        found.append(pipeline.predict_one(x))
        pipeline.learn_one(x, y)
    assert (model._model.steps, found[1:]) == (300, [y for _, y in rows[:-1]])


@pytest.mark.filterwarnings("error::UserWarning")
def test_behind_a_scaler_a_lone_question_takes_no_label_and_upsets_no_later_one():
    model, rows = Classifier(method="single"), list(datasets.Phishing().take(200))
    pipeline = preprocessing.StandardScaler() | model
    for step, (x, y) in enumerate(rows):
        for asked in rows[:1] if step == 20 else rows[:3] if step == 150 else ():
            pipeline.predict_one(asked[0])
        if step >= 50:
            pipeline.predict_one(x)
        pipeline.learn_one(x, y)
    assert model._model.steps == 200 + 1 + 3 + 1  # the last for the first row that was asked about


def test_behind_a_scaler_delayed_labels_get_a_warning():
    pipeline = preprocessing.StandardScaler() | Classifier(method="single")
    with pytest.warns(UserWarning, match="With delayed labels, put no transformer") as caught:
        evaluate.progressive_val_score(datasets.Bananas().take(200), pipeline, metrics.Accuracy(), delay=3)
    assert len(caught) == 1


def test_a_row_that_is_only_asked_about_takes_no_other_rows_label():
    model, rows = Classifier(method="single"), list(datasets.Phishing().take(80))
    for x, y in rows[:40]:
        model.learn_one(x, y)
    with pytest.warns(UserWarning, match="never asked about"):
        for (x, y), (asked, _) in zip(rows[40:60], rows[60:], strict=True):
            model.predict_one(asked), model.learn_one(x, y)
    assert model._model.steps == 80


def test_features_that_appear_early_are_used():
    model = Classifier(method="single")
    model.learn_one({}, "a")
    for step in range(100):
        model.learn_one({"ab"[step % 2]: "on"}, "ab"[step % 2])
    assert [model.predict_one({name: "on"}) for name in "ba"] == ["b", "a"]


@pytest.mark.filterwarnings("ignore:Labels come with")
def test_memory_is_bounded_and_a_late_class_keeps_the_recent_past(monkeypatch):
    monkeypatch.setattr("crm.live.growing.REMEMBERED", 64)
    model, random, sizes = Classifier(method="single", patience=100), np.random.default_rng(0), []
    with pytest.warns(UserWarning, match="ignores 'new32'"):
        for step, x in enumerate(random.normal(size=900).tolist()):
            model.predict_one({"x": -x, "never": "labelled"})
            model.learn_one({"x": x, f"new{step}": 1}, "high" if x > 0 else "low")
            if step % 300 == 299:
                sizes.append(len(pickle.dumps(model)))
    assert sizes[-1] < 1.02 * sizes[0]
    model.learn_one({"x": -x, "never": "labelled"}, "odd")
    assert [model.predict_one({"x": x}) for x in (-3, 3)] == ["low", "high"]
    assert set(model.predict_proba_one({})) == {"high", "low", "odd"}


def test_a_refused_row_or_label_leaves_the_model_usable():
    model = Classifier(method="single")
    for step in range(3):
        model.learn_one({"x": step}, "a")
    for x, y in [({"x": "text"}, "a"), ({"new": np.inf}, "a"), ({"new": [1]}, "a"), ({"x": 1}, 5)]:
        with pytest.raises(CrmError):
            model.learn_one(x, y)
    model.learn_one({"x": 9}, "b")
    assert model.predict_one({"x": 0}) == "a"
    with pytest.raises(CrmError, match="'c' is not among"):
        Classifier(["a", "b"]).learn_one({"x": 1}, "c")


def test_without_river_the_import_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "river", None)
    monkeypatch.delitem(sys.modules, "crm.river")
    with pytest.raises(ImportError, match=r"needs River\. Install it with `pip install river`"):
        importlib.import_module("crm.river")
