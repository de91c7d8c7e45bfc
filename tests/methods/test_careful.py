"""Every kind of stage on a short and awkward stream, for the two ways in which `make careful` runs it."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from generated import EVERY_METHOD, NUMBER_METHODS, method_id, numbers, outcomes, stream

from crm.learners import Adagrad, NearestMean, Ridge, Sgd
from crm.methods import Macro, Werm


def awkward(data):
    """Groups, seasons, codes, a category, blanks and a wild value, and just enough labels for trees."""
    random, x = np.random.default_rng(0), data.x.copy()
    x[:, 1], x[:, 2] = random.integers(5, size=len(x)), random.integers(2**32, size=len(x))
    x[random.random(x.shape) < 0.05], x[40, 0] = np.nan, 1e40
    starts = np.datetime64("2024-01-01", "us") + np.arange(data.steps) * np.timedelta64(1, "D")
    known_at = np.repeat(starts, np.diff(data.edges)) + random.integers(4, size=len(x)) * np.timedelta64(
        1, "D"
    )
    groups = np.arange(len(x)) % 2
    return replace(data, x=x, categories=1, starts=starts, known_at=known_at, groups=groups)


CLASSES, NUMBERS = awkward(stream(0, steps=27)), awkward(numbers(0, steps=27))
CASES = {f"classes-{at}-{method_id(method)}": (method, CLASSES) for at, method in enumerate(EVERY_METHOD)}
CASES |= {f"numbers-{method_id(method)}": (method, NUMBERS) for method in NUMBER_METHODS}


def answers(name):
    method, data = CASES[name]
    learners = [Sgd(), Adagrad(), NearestMean(), Ridge()]
    return np.array([outcome.answers for outcome in outcomes(method, data, "delayed", learners)])


@pytest.fixture(scope="module")
def compiled_answers(root, tmp_path_factory):
    path = tmp_path_factory.mktemp("compiled") / "answers"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "0", "PYTHONPATH": str(root / "tests")}
    subprocess.run([sys.executable, __file__, path], env=environment, check=True)
    return pickle.loads(path.read_bytes())


@pytest.mark.uncompiled
@pytest.mark.skipif("NUMBA_DISABLE_JIT" not in os.environ, reason="for `make careful`")
@pytest.mark.parametrize("name", CASES)
def test_uncompiled_code_gives_the_same_digits(name, compiled_answers):
    solves = "werm" in name or "erm" in name.split("-")  # with NumPy's LAPACK, where Numba takes SciPy's
    np.testing.assert_allclose(
        answers(name), compiled_answers[name], rtol=1e-6 if solves else 0, atol=1e-9 * solves
    )


@pytest.mark.bounds
@pytest.mark.parametrize(
    ("method", "data"),
    [
        CASES["classes-4-auto"],
        CASES["numbers-auto"],
        (Macro(distance="bottleneck", thresholds=[1, 2], select="hedge"), CLASSES),
        (Werm(distance="label-share", gamma=[1, 8], budget=1), CLASSES),
    ],
    ids=["classes", "numbers", "macro", "werm"],
)
def test_buffers_that_were_saved_without_spare_room_grow_again(method, data):
    whole = outcomes(method, data, "delayed", [NearestMean()])
    assert outcomes(method, data, "delayed", [NearestMean()], rows=4, saved=True) == whole


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps({name: answers(name) for name in CASES}))
