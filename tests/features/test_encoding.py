"""From raw rows to features."""

from itertools import pairwise

import numpy as np
import pytest

from crm.engine.blocks import SLOTS
from crm.errors import CrmError
from crm.features.columns import as_matrix
from crm.features.encoding import Encoder, encoded


def features(raw, scale, edges=None, categories=0):
    raw = np.array(raw, float).reshape(len(raw), -1)
    encoder, edges = Encoder.fresh(raw.shape[1] - categories, categories, scale), edges or range(len(raw) + 1)
    return np.concatenate([encoded(encoder, raw[start:stop]) for start, stop in pairwise(edges)])


@pytest.mark.parametrize("scale", ["running", "robust"])
@pytest.mark.parametrize("seed", range(3))
def test_tame_numbers_are_scaled_by_the_rows_up_to_the_step(seed, scale):
    random = np.random.default_rng(seed)
    edges = [0, *random.integers(1, 5, 60).cumsum()]
    x = random.uniform(size=(edges[-1], 3)) * [1, 1e-3, 0] + [0, 1e4, 0.003467]
    scaled = features(x, scale, edges)
    for start, stop in pairwise(edges):
        past = x[:stop, :2]
        expected = (past[start:] - past.mean(axis=0)) / np.where(past.std(axis=0) > 0, past.std(axis=0), 1)
        np.testing.assert_allclose(scaled[start:stop, :2], expected, atol=1e-6)
    assert not scaled[:, 2].any()


@pytest.mark.parametrize("rows", [[0], [3], [2, 9], [15], [16], [300], range(100, 600, 50)])
@pytest.mark.parametrize("wild", [9999, -1e50])
def test_wild_values_hardly_move_a_robust_scale(rows, wild):
    clean = np.random.default_rng(0).normal(size=2000)
    spoiled = clean.copy()
    spoiled[list(rows)] = wild
    assert abs(features(spoiled, "robust")).max() <= 6
    assert features(spoiled, "robust")[1000:].std() == pytest.approx(1, abs=0.2)
    assert features(spoiled, "running")[1000:].std() < 0.01


def test_a_wild_value_does_not_set_the_scale_of_a_column_that_was_constant():
    x = np.append(np.zeros(200), np.random.default_rng(0).normal(size=1800) / 1000)
    x[100] = 9999
    assert features(x, "robust")[1000:].std() == pytest.approx(1, abs=0.2)


def test_a_lasting_change_of_level_gets_through_a_robust_scale():
    x = np.random.default_rng(0).normal(size=3000) + np.repeat([0, 1000], [2000, 1000])
    np.testing.assert_allclose(features(x, "robust")[2300:], features(x, "running")[2300:], rtol=0.05)


@pytest.mark.parametrize(
    ("scale", "expected"), [("none", [0, 2, 4, 3, 9]), ("running", [0, 0, 1, 0, 1.3587])]
)
def test_a_missing_number_is_the_running_mean(scale, expected):
    assert features([np.nan, 2, 4, np.nan, 9], scale).ravel().tolist() == pytest.approx(expected, abs=1e-4)


def test_categories_take_slots_as_they_appear_and_then_share_them():
    values = np.array(["b", "a", None, "b", *map(str, range(1000)), "a", "999"], object)
    x = features(as_matrix({"c": values}, {"c": "category"}, len(values)), "running", categories=1)
    assert (x.shape[1], x.sum(axis=1).tolist()) == (SLOTS, [1, 1, 0] + [1] * 1003)
    assert x.argmax(axis=1)[[0, 1, 3, 4, -2, -3, -1]].tolist() == [0, 1, 0, 2, 1, 31, 31]


def test_an_infinity_is_refused():
    with pytest.raises(CrmError, match="'b' has a value that is infinite"):
        as_matrix({"a": np.ones(1), "b": np.array([np.inf])}, {"a": "number", "b": "number"}, 1)
