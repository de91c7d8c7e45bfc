"""`crm run`, as its user runs it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix
from summaries import untimed

from crm.experiment.config import load_config
from crm.experiment.results import Experiment
from crm.experiment.runner import Runner

QUICK = ("--jobs", 1, "--set", "learners=sgd")


@pytest.fixture
def toy(root):
    return root / "configs" / "toy.yaml"


def summary(name="toy", out="results"):
    return pd.read_csv(Path(out, name, "summary.csv"))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_reference_case_is_met_exactly(crm, shared):
    assert crm("run", shared / "cases" / "regimes.yaml", "--jobs", 1).exit_code == 0
    expected = pd.read_csv(shared / "cases" / "regimes-expected.csv")
    found = summary("regimes")[expected.columns]
    assert sorted(found.to_csv(index=False).splitlines()) == sorted(expected.to_csv(index=False).splitlines())


def test_the_summary_and_the_saved_steps_agree_with_the_data(crm, toy):
    result = crm("run", toy, *QUICK)
    table, experiment = summary(), Experiment.open(Path("results/toy"))
    assert "best in hindsight" in result.output
    header = "stream,feedback,method,learner,distance,threshold,params,rows,errors,error_rate,models"
    assert ",".join(table.columns[:11]) == header
    assert len(table) == 2 * (3 + 6 + 4 + 4 + 3)
    np.testing.assert_allclose(table.error_rate, table.errors / 1500)
    assert (table.models.notna() == table.method.isin(["single", "macro"])).all()
    assert (table.learner.isna() == table.method.isin(["majority", "no-change"])).all()
    assert json.loads(table.params[3]) == {"history": 5, "rate": 0.05, "warm_start": "parameters"}

    data = pd.read_csv(toy.with_suffix(".csv"), parse_dates=["time"])
    truth, slots = (data.state == "ok").astype(int), data.time.dt.floor("10min")
    stream = experiment.steps(experiment.streams["toy"]).to_pydict()
    assert stream["time"] == list(slots.unique())
    assert experiment.counts("toy").tolist() == pd.crosstab(slots, truth).to_numpy().tolist()
    for saved, errors in zip(experiment.manifest.results, table.errors, strict=True):
        steps = experiment.steps(saved).to_pydict()
        predictions = np.concatenate(steps["predictions"])
        assert steps["errors"] == (truth != predictions).groupby(slots).sum().tolist()
        assert sum(steps["errors"]) == errors
        assert experiment.confusion(saved).tolist() == confusion_matrix(truth, predictions).tolist()
        assert saved.models is None or len(set(steps["model"])) == saved.models


def test_the_resolved_config_repeats_the_run_on_any_number_of_processes(crm, toy):
    crm("run", toy, "--jobs", 1, "--set", "learners=[sgd, vw]", "--set", "feedback=delayed")
    crm("run", "results/toy/resolved-config.yaml", "--out", "again", "--jobs", 2)
    assert untimed("again/toy/summary.csv") == untimed("results/toy/summary.csv")


def test_the_seed_changes_the_sampling_rules_and_nothing_else(crm, toy):
    crm("run", toy, *QUICK)
    crm("run", toy, *QUICK, "--set", "seed=1", "--out", "other")
    changed = set(summary().method[summary().errors != summary(out="other").errors])
    assert "macro-ewa" in changed
    assert changed <= {"macro-ewa", "macro-hedge"}


def test_a_new_run_replaces_the_old_and_a_failed_one_leaves_it(crm, toy):
    crm("run", toy, *QUICK)
    before = contents("results")
    assert crm("run", toy, *QUICK, "--set", "data.classes=[ok]").exit_code == 1
    assert contents("results") == before
    crm("run", toy, *QUICK, "--set", "methods=majority")
    assert summary().method.tolist() == ["majority"] * 2


def test_grids_that_overlap_give_each_result_once(crm, toy):
    grids = (
        "[{macro: {distance: window, thresholds: [1, 2]}}, {macro: {distance: window, thresholds: [2, 3]}}]"
    )
    crm("run", toy, *QUICK, "--set", f"methods={grids}", "--set", "feedback=delayed")
    assert summary().threshold.tolist() == [1, 2, 3]


def test_names_from_the_data_stay_text(crm):
    names = ["$a_{b$", "../up", "=1+1", "[/bold]"]
    pd.DataFrame({"g": names * 5, "a": np.sin(range(20)), "y": [0, 1, 1, 0, 1] * 4}).to_csv(
        "t.csv", index=False
    )
    Path("t.yaml").write_text("data: {source: table, path: t.csv, label: y, group: g}\nmethods: single")
    result = crm("run", "t.yaml", "--jobs", 1)
    assert all(name in result.output for name in names)
    assert summary("t").stream.tolist() == ["$a_{b$", "../up", "'=1+1", "[/bold]"]
    assert list(Experiment.open(Path("results/t")).streams) == names
    assert crm("plot", "results").exit_code == 0
    assert [path.name for path in Path("results").iterdir()] == ["t"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["none.yaml"], "There is no config file none.yaml"),
        (["{configs}/airline.yaml", "--set", "data.year=2005"], "crm fetch-data airline --year 2005"),
        (["{configs}/toy.yaml", "--set", "data.path=none.csv"], "There is no file"),
        (["{configs}/toy.yaml", "--set", "learners=vv"], "unknown learner 'vv'"),
        (["{configs}/toy.yaml", "--out", "{configs}/toy.csv"], "Not a directory"),
    ],
)
def test_a_users_error_is_one_message_before_any_work(crm, root, arguments, message):
    result = crm("run", *(argument.format(configs=root / "configs") for argument in arguments))
    assert result.exit_code == 1
    assert message in result.output
    assert not Path("results").exists()


def test_help_imports_nothing_heavy():
    code = "import sys, crm.cli.main as m; m.app(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "crm.cli.run" in loaded
    heavy = "numpy pandas pyarrow vowpalwabbit sklearn matplotlib numba pydantic httpx yaml joblib"
    assert not loaded & set(heavy.split())


def test_a_learner_that_cannot_do_werm_is_skipped_with_a_notice_or_else_refused(crm, toy):
    werm = ("--jobs", 1, "--set", "methods=[{werm: {distance: label-share, gamma: [2, 8], select: ftl}}]")
    result = crm("run", toy, *werm, "--set", "learners=[vw, nearest-mean]", "--set", "feedback=delayed")
    assert "werm skips vw: it cannot minimise a weighted risk" in result.output
    assert "hours" not in result.output
    assert summary()[["method", "learner"]].to_numpy().tolist() == [
        [method, "nearest-mean"] for method in ("werm", "werm", "werm-ftl")
    ]
    assert [json.loads(params)["gamma"] for params in summary().params] == [2, 8, [2, 8]]

    result = crm("run", toy, *werm, "--set", "learners=vw")
    assert result.exit_code == 1
    assert "werm cannot run with vw" in result.output


@pytest.mark.parametrize(("budget", "warned"), [("null", True), (100, False)])
def test_an_exact_run_of_hours_is_announced_before_it_starts(crm, budget, warned):
    def interrupt(done, total, share):
        raise KeyboardInterrupt

    Path("t.csv").write_text("a,y\n" + "1,0\n2,1\n" * 150_000)
    Path("t.yaml").write_text(
        "data: {source: table, path: t.csv, label: y}\n"
        f"methods: {{werm: {{distance: label-share, gamma: [2, 8], budget: {budget}}}}}"
    )
    said = []
    with pytest.raises(KeyboardInterrupt):
        Runner(jobs=1, notify=said.append, progress=interrupt).run(load_config(Path("t.yaml")))
    output = " ".join(said)
    assert ("hours of processor time" in output and "`budget: 1000`" in output) == warned
