import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crm import CrmError
from crm.experiment.measures import LOG_LOSS
from crm.experiment.profiles import Profile
from crm.experiment.results import Experiment
from crm.methods.base import Variant
from crm.report.comparison import Candidate
from crm.report.verdict import verdict_of
from crm.report.verdict.ladder import Ladder

METHODS = ("majority", "no-change", "auto-features", "auto-history", "auto")


def ladder(losses, constant=1.0, noise=0.002, parts=200):
    """Methods with these mean losses, on the same rows."""
    random, profiles = np.random.default_rng(0), {}
    shared = random.normal(0, 0.1, parts)
    for method, loss in zip(METHODS, losses, strict=True):
        own = loss + shared + random.normal(0, noise, parts)
        profile = Profile(by_group=False, rows=[1] * parts, losses=own, constant=constant + shared)
        profiles[Candidate(Variant(method), method, None, {})] = profile
    return Ladder(LOG_LOSS, profiles)


@pytest.mark.parametrize(
    ("found", "verdicts", "recommended"),
    [
        (ladder([1, 1, 0.9, 0.8, 0.7]), ["helps"] * 3, "auto"),
        (ladder([1, 1, 0.9, 0.898, 0.95]), ["helps", "no clear gain", "hurts"], "auto-features"),
        (ladder([1, 1, 1.1, 1, 1], 1.05), ["hurts", "no clear gain", "no clear gain"], "majority"),
        (ladder([1, 0.5, 1, 0.5, 0.5]), ["no clear gain", "helps", "no clear gain"], "no-change"),
        (ladder([1, 0.5, 0.9, 0.5, 0.5]), ["no clear gain", "helps", "no clear gain"], "no-change"),
        (ladder([1, 0.5, 0.9, 0.4, 0.4]), ["helps", "helps", "no clear gain"], "auto-history"),
        (ladder([1, 1, 0.9, 0.9, 0.9], constant=0.9), ["no clear gain"] * 3, "auto-features"),
        (ladder([1, 1, 0.99, 0.98, 0.97], noise=0.5), ["no clear gain"] * 3, "majority"),
        (ladder([1, 1, 0.9, 0.8, 0.7], parts=5), ["no clear gain"] * 3, "majority"),
    ],
)
def test_the_rules(found, verdicts, recommended):
    assert [rung.finding for rung in found.rungs.values()] == verdicts
    assert found.recommended.variant.method == recommended


@pytest.mark.parametrize(
    ("stream", "helps", "recommended"),
    [
        ("noise", set(), {"majority"}),
        ("short groups", set(), {"majority", "auto-features"}),  # which pools the groups' shares
        ("rare class", {"features"}, {"single-ftl", "auto-features"}),
        ("Markov label", {"history"}, {"no-change"}),
        ("regimes", {"history"}, {"auto-history", "auto"}),
    ],
)
def test_streams_whose_truth_is_known(root, stream, helps, recommended):
    study = runpy.run_path(str(root / "scripts" / "verdict_study.py"))
    case = study["CASES"][stream]
    found = study["climb"](case, 0, 3000)
    gains = {name for name, rung in found.rungs.items() if rung.finding == "helps"}
    assert helps <= gains
    assert not gains & set(case.useless)
    assert found.recommended.variant.method in recommended


def evaluated(crm, table, *flags):
    pd.DataFrame(table).to_csv("t.csv", index=False)
    result = crm("evaluate", "t.csv", "--label", "y", "--jobs", 1, *flags)
    assert result.exit_code == 0, result.output
    return json.loads(Path("results/t/verdict.json").read_text())


def test_a_rare_class_is_judged_by_what_the_top_scores_catch(crm):
    random = np.random.default_rng(0)
    x = random.normal(size=4000)
    y = np.where(x + random.normal(size=4000) > 2.7, "cancelled", "kept")
    verdict = evaluated(crm, {"x": x, "y": y})
    assert (verdict["features"], verdict["positive"]) == ("helps", "cancelled")
    assert any("'cancelled' is rare" in caution for caution in verdict["cautions"])
    evaluated(crm, {"x": x, "y": y}, "--method", verdict["recommended"], "--predictions", "p.csv")
    top = pd.read_csv("p.csv").p_cancelled.nlargest(200).index
    assert f"hold {(y[top] == 'cancelled').sum() / (y == 'cancelled').sum():.0%} of" in verdict["lines"][1]


@pytest.mark.parametrize("days", [6, 40])
def test_many_short_groups_give_a_useful_interval(crm, days):
    random = np.random.default_rng(0)
    table = {"t": np.repeat(pd.date_range("2024", periods=days), 100), "g": [*range(100)] * days}
    table |= {"x": (x := random.normal(size=100 * days)), "y": x + random.normal(size=100 * days) > 0}
    verdict = evaluated(crm, table, "--time", "t", "--group", "g")
    gain = verdict["gains"]["features"]
    assert verdict["features"] == "helps"
    assert gain["high"] - gain["low"] < gain["value"]
    assert any("groups were taken as independent" in text for text in verdict["cautions"]) == (days == 6)


def test_a_model_that_only_finds_a_better_constant_is_not_praised(crm):
    random = np.random.default_rng(0)
    table = {"x": random.normal(size=2000), "y": random.lognormal(size=2000)}
    verdict = evaluated(crm, table, "--target", "number")
    assert verdict["recommended"] != "mean"  # the median has the smaller absolute error
    assert verdict["features"] == "no clear gain"
    assert any("one constant answer" in text for text in verdict["cautions"])


def test_forecasts_made_before_any_label_do_not_decide_the_verdict(crm):
    random = np.random.default_rng(0)
    table = {"t": pd.date_range("2024", periods=1500, freq="h"), "x": (x := random.normal(size=1500))}
    table["y"] = 100_000 + 5 * x + random.normal(size=1500)
    verdict = evaluated(crm, table, "--target", "number", "--time", "t", "--delay", "24h")
    assert verdict["features"] == "helps"
    assert any("without the 24 rows before the first label" in text for text in verdict["cautions"])


@pytest.mark.parametrize(("loss", "metric"), [("absolute", "mae"), ("squared", "rmse")])
def test_numbers_get_a_verdict_in_their_loss_and_a_picture_of_the_forecasts(crm, loss, metric):
    random = np.random.default_rng(0)
    table = {"t": pd.date_range("2024", periods=1000, freq="h"), "y": random.normal(size=1000).cumsum()}
    verdict = evaluated(crm, table, "--time", "t", "--target", "number", "--loss", loss)
    losses = pd.read_csv("results/t/summary.csv", index_col="method")[metric]
    assert (verdict["metric"], verdict["history"], verdict["recommended"]) == (metric, "helps", "no-change")
    saved = 1 - losses["auto-history"] / losses["auto-features"]
    assert verdict["gains"]["history"]["value"] == pytest.approx(saved, rel=1e-4)
    assert {"forecast.png", "loss-over-time.png"} <= {
        path.name for path in Path("results/t/figures").iterdir()
    }


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("y", [[0, 1, 1], [0] * 60 + [1], [0, 1, 2] * 20])
def test_tiny_tables_get_a_verdict_without_reading_any_step(crm, monkeypatch, y):
    monkeypatch.delattr(Experiment, "steps")
    verdict = evaluated(crm, {"x": np.sin(range(len(y))), "y": y})
    assert "nan" not in " ".join(verdict["lines"])
    assert "have labels" in verdict["lines"][3]


def test_the_verdict_of_saved_results_is_that_of_the_file_and_needs_no_matplotlib(crm, regimes):
    written = evaluated(crm, regimes(300))
    code = f"""
import sys, pathlib
from crm.experiment.results import Experiment
from crm.report.verdict import verdict_of
verdict = verdict_of(Experiment.open(pathlib.Path("results/t")))
print(verdict.as_dict() == {written!r}, verdict.recommended, "matplotlib" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["True", written["recommended"], "False"], done.stderr


def test_results_without_the_ladder_have_no_such_verdict(saved, regimes):
    with pytest.raises(CrmError, match="lacks results"):
        verdict_of(saved(regimes(100), ["majority"]))
