import pickle
from itertools import pairwise

import numpy as np
import pytest

from crm.datasets import TableSource
from crm.errors import CrmError
from crm.features.encoding import OWN_SLOTS, SLOTS, Encoder

KINDS = {"c": "category", "a": "number", "b": "number"}


def generated(seed):
    random = np.random.default_rng(seed)
    edges = np.append(0, random.integers(1, 5, 60).cumsum())
    a, b, gaps = random.normal(size=(3, edges[-1]))
    c = np.array([f"v{n}" if n else None for n in random.integers(0, 50, edges[-1])], object)
    return {"a": np.where(gaps > 0.5, np.nan, a), "b": b.round(1), "c": c}, edges


@pytest.mark.parametrize("seed", range(3))
def test_running_scale_uses_the_rows_up_to_the_step(seed):
    _, edges = generated(seed)
    x = np.random.default_rng(seed).normal(size=(edges[-1], 3)) * [1, 1e-3, 0] + [0, 1e4, 0.003467]
    scaled = Encoder(dict.fromkeys("abc", "number"), "running").encode(
        dict(zip("abc", x.T, strict=True)), edges
    )
    for start, stop in pairwise(edges):
        past = x[:stop, :2]
        expected = (past[start:] - past.mean(axis=0)) / np.where(past.std(axis=0) > 0, past.std(axis=0), 1)
        np.testing.assert_allclose(scaled[start:stop, :2], expected, atol=1e-6)
    assert not scaled[:, 2].any()


@pytest.mark.parametrize(
    ("scale", "expected"), [("none", [0, 2, 4, 3, 9]), ("running", [0, 0, 1, 0, 1.3587])]
)
def test_a_missing_number_is_the_running_mean(scale, expected):
    x = Encoder({"a": "number"}, scale).encode({"a": np.array([np.nan, 2, 4, np.nan, 9])}, np.arange(6))
    assert x.ravel().tolist() == pytest.approx(expected, abs=1e-4)


def test_categories_take_slots_as_they_appear_and_then_share_them():
    encoder = Encoder({"c": "category"}, "running")
    values = np.array(["b", "a", None, "b", *map(str, range(1000)), "a", "999"], object)
    x = encoder.encode({"c": values}, np.arange(len(values) + 1))
    assert (x.shape[1], x.sum(axis=1).tolist()) == (SLOTS, [1, 1, 0] + [1] * 1003)
    assert x.argmax(axis=1)[[0, 1, 3, 4, -2, -3, -1]].tolist() == [0, 1, 0, 2, 1, 31, 31]
    assert len(encoder.slots["c"]) == OWN_SLOTS


@pytest.mark.parametrize("scale", ["running", "none"])
@pytest.mark.parametrize("seed", range(3))
def test_cuts_and_pickling_change_nothing(seed, scale):
    columns, edges = generated(seed)
    encoder, parts = Encoder(KINDS, scale), []
    for start, stop in pairwise(edges):
        step = {name: values[start:stop] for name, values in columns.items()}
        parts.append(encoder.encode(step, np.array([0, stop - start])))
        encoder = pickle.loads(pickle.dumps(encoder))
    np.testing.assert_array_equal(np.concatenate(parts), Encoder(KINDS, scale).encode(columns, edges))


@pytest.mark.parametrize("scale", ["running", "none"])
@pytest.mark.parametrize("seed", range(5))
def test_no_later_row_of_a_file_changes_earlier_features(tmp_path, seed, scale):
    def features(*parts):
        rows = [row for part in parts for row in zip(*part.values(), strict=True)]
        (tmp_path / "t.csv").write_text("a,b,c,y\n" + "".join(f"{a},{b},{c},1\n" for a, b, c in rows))
        source = TableSource(path=tmp_path / "t.csv", label="y", features=list(KINDS), step=5, scale=scale)
        return source.dataset(tmp_path).streams["t"]().x

    cut = 5 * (1 + 4 * seed)
    past = {name: values[:cut] for name, values in generated(seed)[0].items()}
    for future in (10, 11):
        np.testing.assert_array_equal(features(past, generated(future)[0])[:cut], features(past))


def test_an_infinity_is_refused_and_leaves_the_state_alone():
    encoder = Encoder({"a": "number", "b": "number"}, "running")
    with pytest.raises(CrmError, match="'b' has a value that is infinite"):
        encoder.encode({"a": np.ones(1), "b": np.array([np.inf])}, np.arange(2))
    assert not encoder.moments.any()
