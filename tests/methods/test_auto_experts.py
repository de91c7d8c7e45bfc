"""The regressions and mixes of `auto`, which are kept up row by row, against fits to all rows at once."""

from dataclasses import replace

import numpy as np
import pytest
from generated import Assembled, outcomes
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

from crm.methods.auto.experts import builder_for
from crm.streams.stream import Stream

ROWS = 4000
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(ROWS, 3)) @ [[1, 0.5, 0], [0, 1, 0], [0, 0, 3]]
SIGNAL = X @ [1, -0.5, 0.2] + 0.5
CLASSES = Stream("s", X, 1 * (RANDOM.random(ROWS) < expit(SIGNAL)), [0, 1], np.arange(ROWS + 1))
NUMBERS = replace(CLASSES, y=SIGNAL + RANDOM.normal(size=ROWS), classes=None, loss="squared")


def scores(data, add):
    """Those of every expert, by name. `base` has no opinion of a class."""
    names = []

    def build(assembly):
        builder = builder_for(data.shape, assembly)
        assembly.new_experts("base")
        builder.features()
        add(builder)
        names.extend(assembly.experts)

    found = outcomes(Assembled(build=build), data, "immediate")
    return {name: np.array(one.scores) for name, one in zip(names, found, strict=True)}


def test_the_regression_of_classes_ends_at_the_logistic_one():
    found = scores(CLASSES, lambda build: build.regression("own", "base", 10**6, 1, history=False))["own"]
    expected = LogisticRegression().fit(X, CLASSES.y).predict_proba(X[-100:])[:, 1]
    assert expit(found[-100:, 1] - found[-100:, 0]) == pytest.approx(expected, abs=0.015)


def test_the_regression_of_numbers_ends_at_least_squares():
    found = scores(NUMBERS, lambda build: build.regression("own", "whole level", 10**6, 1, history=False))
    expected = LinearRegression().fit(X, NUMBERS.y).predict(X[-100:])
    assert found["own"][-100:, 0] == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize(("data", "base"), [(CLASSES, "base"), (NUMBERS, "whole level")])
def test_a_mix_is_nearly_as_good_as_the_best_weights_in_hindsight(data, base):
    def add(build):
        build.regression("jumpy", base, 30, 1, history=False)
        build.regression("timid", base, 10**6, 3000, history=False)
        build.mix("mix", [base], ["jumpy", "timid"])

    found, y = scores(data, add), data.y[2000:]
    said = {
        name: one[2000:, 1] - one[2000:, 0] if data.classes else one[2000:, 0] for name, one in found.items()
    }
    experts = np.array([said[name] for name in (base, "jumpy", "timid")])

    def loss(margins):
        return np.mean(np.logaddexp(0, margins) - y * margins if data.classes else (margins - y) ** 2)

    total = {"type": "eq", "fun": lambda weights: weights.sum() - (1.5 if data.classes else 1)}
    best = minimize(
        lambda weights: loss(weights @ experts), np.ones(3) / 3, bounds=[(0, 2)] * 3, constraints=total
    )
    assert loss(said["mix"]) < 1.01 * best.fun < 0.9 * loss(said[base])
