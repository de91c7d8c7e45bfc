"""Weighted ERM against its definition."""

import math
import pickle
from dataclasses import replace

import numpy as np
import plain
import pytest
from generated import THRESHOLDS, outcomes, stream

from crm.learners import LEARNERS, NearestMean, Sgd
from crm.learners.compiled import Sample
from crm.methods import Werm
from crm.methods.base import Setting
from crm.methods.engine import Engine
from crm.methods.werm.training_set import CELLS_PER_BUDGET


def plain_predictions(data, learner, weights):
    predictions = []
    for rows, own in zip(plain.step_rows(data), weights, strict=True):
        used = list(own)
        fitted = plain.minimiser(
            learner, data.x[used], data.y[used], np.array([*own.values()]), len(data.classes)
        )
        predictions += [fitted.scores(data.x[row]).round(5).argmax() for row in rows]
    return predictions


@pytest.mark.parametrize("distance", THRESHOLDS)
@pytest.mark.parametrize("smoothing", ["exp", "indicator"])
@pytest.mark.parametrize(
    ("learner", "feedback", "classes"),
    [
        ("nearest-mean", "immediate", 2),
        ("nearest-mean", "delayed", 4),
        ("sgd", "delayed", 2),
        ("adagrad", "immediate", 3),
    ],
)
def test_exact_predictions_are_those_of_the_weighted_minimiser(
    distance, smoothing, learner, feedback, classes
):
    data = stream(classes, steps=30, classes=classes)
    if smoothing == "exp":
        keys, smooths = {"gamma": [0, 6]}, [lambda d: 1, lambda d: math.exp(-6 * d)]
    else:  # at 0, most steps have no row within reach and take the nearest
        near = THRESHOLDS[distance][1]
        keys, smooths = {"thresholds": [0, near]}, [lambda d: d <= 0, lambda d: 1.0 * (d <= near)]
    method = Werm(distance=distance, history=2, smoothing=smoothing, **keys)
    for fast, smooth in zip(outcomes(method, data, feedback, [LEARNERS[learner]()]), smooths, strict=True):
        weights = plain.werm_weights(data, feedback, distance, 2, smooth)
        assert fast.predictions == plain_predictions(data, learner, weights)


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("far", [0, 50])
def test_the_logistic_minimiser_is_scikit_learns_from_any_start(classes, scale, far):
    data, random = stream(classes, classes=classes), np.random.default_rng(0)
    x, weights = data.x * [scale, 1, 1], random.exponential(size=len(data.y))
    hypothesis = far * random.normal(size=Sgd().sizes(data.shape)[:2])
    Sgd().minimise(
        data.shape.target, hypothesis, None, Sample(x, data.y * 1.0, np.arange(len(x)), weights), 0.01
    )
    expected = plain.minimiser("sgd", x, data.y, weights, classes, penalty=0.01).weights
    np.testing.assert_allclose(hypothesis, expected, atol=1e-6)


def test_weights_that_would_underflow_leave_the_nearest_rows():
    data = stream(0, steps=30)
    (steep,) = outcomes(Werm(distance="window", gamma=1e9), data, "delayed", [NearestMean()])
    (nearest,) = outcomes(
        Werm(distance="window", smoothing="indicator", thresholds=0), data, "delayed", [NearestMean()]
    )
    assert steep.predictions == nearest.predictions


@pytest.mark.parametrize("learner", [Sgd(), NearestMean()], ids=lambda learner: learner.name)
def test_a_budget_that_holds_everything_is_exact(learner):
    data = stream(1)
    exact, bounded = (
        Werm(distance="label-share", gamma=[2, 20], budget=budget) for budget in (None, len(data.y))
    )
    fast, slow = (outcomes(method, data, "delayed", [learner]) for method in (bounded, exact))
    np.testing.assert_allclose([o.scores for o in fast], [o.scores for o in slow], atol=1e-6)


def test_equal_histories_merge_so_that_a_small_budget_is_exact():
    data = stream(2, steps=400, rows=1)  # three histories, with two class means each
    exact, bounded = (Werm(distance="label-share", history=1, gamma=1, budget=budget) for budget in (None, 6))
    fast, slow = (outcomes(method, data, "immediate", [NearestMean()]) for method in (bounded, exact))
    np.testing.assert_allclose([o.scores for o in fast], [o.scores for o in slow], atol=1e-6)


@pytest.mark.parametrize("budget", [3, 12])
@pytest.mark.parametrize("smoothing", [{"gamma": 2}, {"smoothing": "indicator", "thresholds": 2}])
def test_a_budget_keeps_the_heaviest_rows_of_the_remembered_histories(budget, smoothing):
    data = stream(3, steps=70, rows=2)
    smooth = (lambda d: math.exp(-2 * d)) if "gamma" in smoothing else (lambda d: 1.0 * (d <= 2))
    found = plain.histories(data, "immediate", "window", 2)
    step_of, weights = np.repeat(np.arange(data.steps), np.diff(data.edges)), []
    for step, history in enumerate(found):
        limit = CELLS_PER_BUDGET * budget
        old = sorted(range(step - limit), key=lambda s: s * (math.sqrt(5) - 1) / 2 % 1)[-limit:]
        rows = np.flatnonzero(np.isin(step_of, [*old, *range(step - limit, step)]))
        distances = {row: plain.between("window", history, found[step_of[row]], None) for row in rows}
        own = {row: smooth(d) for row, d in distances.items() if smooth(d)}
        own = own or {row: 1.0 for row, d in distances.items() if d == min(distances.values())}
        weights.append({row: own[row] for row in sorted(own, key=lambda row: (own[row], row))[-budget:]})
    (fast,) = outcomes(
        Werm(distance="window", history=2, budget=budget, **smoothing), data, "immediate", [Sgd()]
    )
    assert fast.predictions == plain_predictions(data, "sgd", weights)


@pytest.mark.parametrize("distance", ["window", "label-share"])
def test_a_budget_bounds_the_memory(distance):
    data = stream(0, steps=4000)
    engine = Engine(Werm(distance=distance, gamma=1, budget=5), Setting(data.shape, [Sgd()]))
    engine.block_rows = 250
    sizes = [len(pickle.dumps(engine)) for _ in engine.run(data, "immediate")]
    assert max(sizes[-10:]) < 1.5 * max(sizes[:10])


def test_huge_and_repeated_features_do_not_break_the_solver():
    data = stream(0, steps=40)
    data = replace(data, x=np.column_stack([data.x, data.x[:, 0]]) * 1e12, y=(data.x[:, 0] > 0).astype(int))
    (fast,) = outcomes(Werm(distance="label-share", gamma=0), data, "immediate", [Sgd()])
    assert (fast.predictions != data.y).mean() < 0.08
