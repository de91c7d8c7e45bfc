"""`crm.sklearn.Classifier`, under scikit-learn's own checks and against `OnlineModel`."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import pytest
from generated import numbers, stream
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from crm import OnlineModel
from crm.sklearn import Classifier, Regressor

METHODS = {
    "auto": ("auto", "sgd"),
    "macro": ({"macro": {"distance": "window", "thresholds": [1, 2], "select": "ewa"}}, "adagrad"),
    "werm": ({"werm": {"distance": "label-share", "gamma": 4, "budget": 20}}, "sgd"),
}


@pytest.mark.parametrize("model", [Classifier(), Regressor()], ids=["classes", "auto for numbers"])
def test_it_passes_scikit_learns_checks(model):
    results = check_estimator(model, on_skip=None)
    assert len(results) > 45
    assert {result["check_name"] for result in results if result["status"] != "passed"} <= {
        "check_array_api_input"  # which scikit-learn skips unless SciPy is set up for it
    }


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_it_is_the_online_model_however_the_rows_are_cut(method):
    data = stream(0, steps=30, classes=3)
    x, y = np.where(data.x > 2, np.nan, data.x), np.array(["b", "c", "a"])[data.y]
    live = OnlineModel(y, *method)
    for row in range(60):
        live.learn(live.predict(x[row]).ticket, y[row])
    expected = [copy.deepcopy(live).predict(row) for row in x[60:66]]

    whole, parts = Classifier(*method).fit(x[:60], y[:60]), Classifier(*method)
    for start, stop in pairwise([0, 1, 2, 41, 60]):
        parts.partial_fit(x[start:stop], y[start:stop], classes=["c", "b", "a"]).predict(x)
    for model in (whole, parts, pickle.loads(pickle.dumps(parts)), clone(parts).fit(x[:60], y[:60])):
        assert model.predict_proba(x[60:66]).tolist() == [p.probabilities[0].tolist() for p in expected]
        assert model.predict(x[60:66]).tolist() == [p.labels[0] for p in expected]


@pytest.mark.parametrize("method", [("auto", "sgd"), ("single", "ridge")], ids=["auto", "ridge"])
def test_the_regressor_is_the_online_model_however_the_rows_are_cut(method):
    data = numbers(0, steps=60)
    x, y, live = data.x, data.y, OnlineModel(None, *method, target="number")
    for row in range(100):
        live.learn(live.predict(x[row]).ticket, y[row])
    expected = [copy.deepcopy(live).predict(row) for row in x[100:106]]
    for model in (
        Regressor(*method).fit(x[:100], y[:100]),
        Regressor(*method).fit(x[:7], y[:7]).partial_fit(x[7:100], y[7:100]),
    ):
        assert model.predict(x[100:106]).tolist() == [p.labels[0] for p in expected]
        assert model.predict_interval(x[100:106]).tolist() == [[*p.low, *p.high] for p in expected]


def test_predicting_changes_nothing_and_a_row_ignores_the_others():
    x, y = make_moons(300, noise=0.1, random_state=0)
    model = Classifier().fit(x[:200], y[:200])
    before, together = pickle.dumps(model), model.predict_proba(x[200:])
    assert (model.predict_proba(x[:199:-1])[::-1] == together).all()
    assert (model.predict_proba([[1e6, 1e6], x[250]])[1] == together[50]).all()
    assert pickle.dumps(model) == before


def test_it_learns_a_curved_boundary_in_a_pipeline():
    x, y = make_moons(1200, noise=0.1, random_state=0)
    assert (
        make_pipeline(StandardScaler(), Classifier()).fit(x[:1000], y[:1000]).score(x[1000:], y[1000:]) > 0.98
    )


def test_partial_fit_holds_to_its_classes():
    with pytest.raises(ValueError, match="first call of partial_fit needs `classes`"):
        Classifier().partial_fit([[1]], [0])
    model = Classifier().partial_fit([[1]], [0], classes=[0, 1])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="2 is not among the classes"):
        model.partial_fit([[1], [2]], [1, 2])
    with pytest.raises(ValueError, match=r"must stay \[0, 1\]"):
        model.partial_fit([[1]], [0], classes=[0, 1, 2])
    assert pickle.dumps(model) == before
