"""The boosted trees, held against a search of every split and against scikit-learn's."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss

from crm.engine.kernels import long_kernel
from crm.learners.boosting import ABSOLUTE, LOG_LOSS, SQUARED, boost
from crm.learners.trees import BINS, Binned, Plan, Room, Trees, grow


def rows(seed, count=300, missing=0.1):
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 4)).astype(np.float32)
    x[:, 3] = x[:, 3].round()
    signal = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 3]
    x[random.random(x.shape) < [0, missing, missing, 0]] = np.nan
    return x, signal.astype(float), random


def margins(trees, x, outputs=1):
    found = np.zeros((len(x), outputs))
    for row, own in zip(x, found, strict=True):
        trees.margins_of(row, 0, own)
    return found


def plain_tree(bins, residuals, depth, penalty):
    """Each row's leaf value, with a curvature of 1 for every row."""

    def score(side):
        return residuals[side].sum() ** 2 / (side.sum() + penalty)

    whole = np.ones(len(bins), bool)
    sides = [
        np.where(column == 0, missing_left, column <= last)
        for column in bins.T
        for last in range(BINS)
        for missing_left in (True, False)
    ]
    sides = [left for left in sides if min(left.sum(), (~left).sum()) > penalty / 2]
    left = max(sides, key=lambda left: score(left) + score(~left), default=whole)
    values = np.full(len(bins), residuals.sum() / (len(bins) + penalty))
    for side in (left, ~left) if depth and score(left) + score(~left) > score(whole) else ():
        values[side] = plain_tree(bins[side], residuals[side], depth - 1, penalty)
    return values


@pytest.mark.uncompiled
@pytest.mark.parametrize("seed", range(4))
def test_a_tree_takes_the_best_split_at_every_node(seed):
    x, y, _ = rows(seed)
    data, plan, size = Binned.of(x), Plan(1, depth=3, rate=1.0), len(y)
    trees, added = Trees.empty(3, 4, trees=1), np.zeros((size, 1))
    room = Room.of(data, size, features=4, depth=3)
    slopes = np.c_[y, np.ones(size)].astype(np.float32)
    long_kernel(grow)(data, np.arange(size), np.arange(4), slopes, room, plan, trees, 0, added)
    assert added[:, 0] == pytest.approx(plain_tree(data.bins, y, 3, plan.penalty), abs=1e-4)
    assert margins(trees, x) == pytest.approx(added)


def test_bins_are_a_search_among_the_edges():
    x, _, _ = rows(0)
    data = Binned.of(x)
    for column, bins, edges in zip(x.T, data.bins.T, data.edges, strict=True):
        assert (bins == np.where(np.isnan(column), 0, 1 + np.searchsorted(edges[1:], column))).all()


@pytest.mark.parametrize(("loss", "name", "power"), [(ABSOLUTE, "absolute", 1), (SQUARED, "squared", 2)])
def test_forecasts_are_as_good_as_scikit_learns(loss, name, power):
    x, signal, random = rows(1, 3000)
    y = signal + random.normal(size=3000) / 2
    trees = boost(Binned.of(x[:2500]), y[:2500], np.zeros((2500, 1)), loss, Plan(100, 5, 0.13), [0])
    peer = HistGradientBoostingRegressor(loss=f"{name}_error", max_depth=5).fit(x[:2500], y[:2500])
    ours, theirs = margins(trees, x[2500:])[:, 0], peer.predict(x[2500:])
    assert np.mean(abs(ours - y[2500:]) ** power) < 1.02 * np.mean(abs(theirs - y[2500:]) ** power)


@pytest.mark.parametrize("edges", [[0], [-1, 1]])
def test_probabilities_are_as_good_as_scikit_learns(edges):
    x, signal, random = rows(2, 3000)
    y, outputs = np.digitize(2 * signal + random.logistic(size=3000), edges), 2 * len(edges) - 1
    base = np.zeros((2500, outputs))
    trees = boost(Binned.of(x[:2500]), 1.0 * y[:2500], base, LOG_LOSS, Plan(90, 4, 0.08), [0])
    scores = margins(trees, x[2500:], outputs)
    ours = expit(scores[:, 0]) if outputs == 1 else softmax(scores, axis=1)
    peer = HistGradientBoostingClassifier(max_depth=4).fit(x[:2500], y[:2500])
    assert log_loss(y[2500:], ours) < 0.98 * log_loss(y[2500:], peer.predict_proba(x[2500:]))
