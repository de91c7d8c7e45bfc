"""What a release stored opens in every later one.

`tests/stored/<format>/` is never changed once it is released. To add one for a new format, run this file
with the name of a new folder.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stored_models import is_an_earlier_auto

from crm import OnlineModel
from crm.datasets import Airline, Breakfast
from crm.experiment.results import Experiment

STORED = sorted((Path(__file__).parent / "stored").glob("format-*/"))
GRID = {"distance": "bottleneck", "thresholds": [1, 2]}
MODELS = {
    "auto": ("auto", "sgd"),
    "vw": ({"macro": GRID | {"select": "ewa"}}, "vw"),
    "window": (
        {"macro": GRID | {"distance": "window", "select": "ftl", "warm_start": "state"}},
        "nearest-mean",
    ),
    "averaged": (
        {"macro": {"distance": "label-share", "thresholds": 0.1, "subroutine": "averaged"}},
        "adagrad",
    ),
    "werm": ({"werm": {"distance": "label-share", "gamma": 4, "budget": 8}}, "sgd"),
    "no-change": ("no-change", "sgd"),
}
CONFIG = """\
data: {source: airline, airports: ATL}
methods: [single, no-change, {macro: {distance: label-share, thresholds: [0.1, 0.5], select: ftl}}]
"""


def live(model, steps):
    """Labels come two steps late, so some tickets are open whenever the model is saved."""
    probabilities = []
    for step in steps:
        probabilities += model.predict([[np.sin(step)], [np.cos(3 * step)]]).probabilities.tolist()
        if step >= 2:
            model.learn(step - 2, ["ab"[int(np.sin(step - 2) > 0)], "abc"[step // 7 % 3]])
    return probabilities


def digests():
    sources = (Airline(airports="ATL"), Breakfast())
    return [load().digest for source in sources for load in source.dataset(Path("data")).streams.values()]


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def expected(request, crm):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    return json.loads(Path("expected.json").read_text())


def test_there_is_something_to_open():
    assert STORED


def test_converted_data_opens(expected):
    assert digests() == expected["digests"]


def test_results_open_and_are_what_this_release_computes(crm, expected):
    stored, summary = Experiment.open(Path("results/run")), pd.read_csv("results/run/summary.csv")
    for result, errors in zip(stored.manifest.results, summary.errors, strict=True):
        assert sum(stored.steps(result)["errors"].to_pylist()) == errors
        assert stored.confusion(result).trace() == result.rows - errors
    assert crm("plot", "results").exit_code == 0
    assert "5 of 5 results are saved already" in crm("run", "run.yaml", "--jobs", 1).output
    # If this fails on purpose, raise the job's `version`, so that users' saved results are computed again.
    assert crm("run", "run.yaml", "--jobs", 1, "--force").exit_code == 0
    summary = summary.drop(columns="seconds", errors="ignore")
    again = pd.read_csv("results/run/summary.csv")[summary.columns]
    pd.testing.assert_frame_equal(again, summary, rtol=1e-12, atol=0)  # processors differ in the last digits


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_goes_on_where_it_was(expected, name):
    found = live(OnlineModel.load(f"{name}.crm"), range(30, 40))
    if is_an_earlier_auto(f"{name}.crm"):
        labels = [label for step in range(30, 40) for label in (int(np.sin(step) > 0), step // 7 % 3)]
        now, then = (-np.log(np.array(own)[np.arange(20), labels]).mean() for own in (found, expected[name]))
        assert now < 1.05 * then
    else:
        np.testing.assert_allclose(found, expected[name], atol=1e-4)


def test_a_model_from_evaluate_scores_new_rows(crm, expected):
    assert crm("predict", "table.crm", "table.csv", "--out", "now.csv").exit_code == 0
    now, then = pd.read_csv("now.csv"), pd.read_csv("scores.csv")
    if is_an_earlier_auto("table.crm"):
        true = pd.read_csv("table.csv").state == "ok"
        assert np.square(now.p_ok - true).mean() < 1.05 * np.square(then.p_ok - true).mean()
    else:
        pd.testing.assert_frame_equal(now, then, atol=1e-4)


def store(folder):
    from tempfile import TemporaryDirectory

    from crm.cli.main import app
    from datasets.flight_tables import random_flights, table

    def crm(*words):
        assert not app([str(word) for word in words], standalone_mode=False)

    toy = pd.read_csv(Path(__file__).parents[1] / "configs" / "toy.csv", nrows=40)
    folder.mkdir(parents=True)
    os.chdir(folder)
    with TemporaryDirectory() as scratch:
        video = "P03_cam01_P03_coffee"
        inputs = {
            "flights.csv": table(random_flights(60, Origin="ATL")),
            f"videos/features/coffee/{video}.txt": "".join(f"{n} " * 64 + "\n" for n in range(6)).encode(),
            f"videos/groundTruth/{video}": b"SIL\nSIL\npour\npour\npour\nSIL\n",
        }
        for name, content in inputs.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
        crm("fetch-data", "airline", "--from", Path(scratch, "flights.csv"))
        crm("fetch-data", "breakfast", "--from", Path(scratch, "videos"))
        toy.to_csv("table.csv", index=False)
        roles = ("--label", "state", "--time", "time", "--known-at", "known_at")
        crm("evaluate", "table.csv", *roles, "--save", "table.crm", "--out", scratch, "--jobs", 1)
    crm("predict", "table.crm", "table.csv", "--out", "scores.csv")
    Path("run.yaml").write_text(CONFIG)
    crm("run", "run.yaml", "--jobs", 1)
    found = {"digests": digests()}
    for name, (method, learner) in MODELS.items():
        model = OnlineModel(list("abc"), method, learner)
        live(model, range(30))
        model.save(f"{name}.crm")
        found[name] = np.round(live(model, range(30, 40)), 6).tolist()
    Path("expected.json").write_text(json.dumps(found))
    for lock in Path().rglob(".*lock"):
        lock.unlink()


if __name__ == "__main__":
    store(Path(__file__).parent / "stored" / sys.argv[1])
