import json
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crm as package
from crm import CrmError
from crm.experiment.measures import LOG_LOSS, MAE
from crm.experiment.profiles import Profile
from crm.experiment.results import Experiment
from crm.report.verdict import verdict_of
from crm.report.verdict.ladder import Ladder
from crm.report.verdict.recommendation import recommend

METHODS = ("majority", "no-change", "auto-features", "auto-history", "auto", "auto-adaptive")
NONE = "no clear gain"


def ladder(losses, constant=1.0, noise=0.002, parts=200, costs=None):
    """Methods with exactly these mean losses, on the same rows."""
    random, profiles = np.random.default_rng(0), {}
    shared = random.normal(0, 0.1, parts)
    shared -= shared.mean()
    for at, loss in enumerate(losses):
        own = np.repeat(random.normal(0, noise, parts // 2), 2) * np.resize([1, -1], parts)
        own = random.permuted(own.reshape(4, -1), axis=1).ravel() if parts % 8 == 0 else own
        profiles[METHODS[at]] = Profile(
            by_group=False,
            rows=[1] * parts,
            losses=loss + shared + own,
            constant=constant + shared,
            costs=costs[at] + shared + own if costs else [],
        )
    return Ladder(LOG_LOSS, profiles, {})


@pytest.mark.parametrize(
    ("found", "findings"),
    [
        (ladder([1, 1, 0.9, 0.8, 0.7]), ["helps"] * 3),
        (ladder([1, 1, 0.9, 0.898, 0.95]), ["helps", NONE, "hurts"]),
        (ladder([1, 1, 1.1, 1, 1], 1.05), ["hurts", NONE, NONE]),
        (ladder([1, 0.5, 1, 0.5, 0.5]), [NONE, "helps", NONE]),
        (ladder([1, 1, 0.9, 0.9, 0.9], constant=0.9), [NONE] * 3),
        (ladder([1, 1, 0.9, 0.8, 0.8, 0.8]), ["helps", NONE, NONE]),
        (ladder([1, 1, 0.9, 0.8, 0.8, 0.85]), ["helps", "helps", NONE]),
        (ladder([1, 1, 0.99, 0.98, 0.97], noise=0.5), [NONE] * 3),
        (ladder([1, 1, 0.9, 0.8, 0.7], parts=6), [NONE] * 3),
    ],
)
def test_a_rung_helps_only_if_its_gain_is_clear(found, findings):
    assert [rung.finding for rung in found.rungs.values()] == findings


@pytest.mark.parametrize(
    ("found", "recommended"),
    [
        (ladder([1, 1, 0.9, 0.8, 0.7]), "auto"),
        (ladder([1, 1, 0.9, 0.898, 0.95]), "auto-features"),
        (ladder([1, 0.5, 0.9, 0.5, 0.5]), "no-change"),
        (ladder([1, 1, 0.95, 0.9, 0.85], noise=1), "auto"),  # a wide interval is no tie
        (ladder([1, 1, 0.9, 0.8, 0.7], parts=6), "auto"),  # and nor is having none
        (ladder([1, 1, 0.99, 0.99, 0.985], noise=0.5), "majority"),
        (ladder([1, 1, 0.988, 0.988, 0.985]), "auto-features"),  # the constant is close, but clearly beaten
        (ladder([1, 1, 0.913, 0.907, 0.9], noise=0.5), "auto-history"),
        (ladder([1, 1, 0.9, 0.8, 0.8, 0.5]), "auto-history"),  # the control is never deployed
        (ladder([1, 1, 0.9, 0.8, 0.7], costs=[3, 3, 1, 2, 2]).by_cost(), "auto-features"),
    ],
)
def test_the_lowest_loss_is_recommended_unless_a_simpler_method_is_very_close(found, recommended):
    assert recommend(found).method == recommended


def test_on_numbers_history_must_save_more_than_its_further_trees_could():
    for loss, finding in ((0.78, NONE), (0.77, "helps")):
        found = replace(ladder([1, 1, 0.8, loss, loss, 0.8]), measure=MAE)
        assert found.rungs["history"].finding == finding


def test_a_gain_in_every_part_is_clear_however_much_its_size_wanders():
    wandering = 1.5 + 30 * np.linspace(0, 1, 24) ** 6
    assert ladder([wandering, 1, 1, 1, 1], parts=24).beats("auto", "majority")
    assert not ladder([wandering - 1, 1, 1, 1, 1], parts=24).beats("auto", "majority")


def test_a_lead_that_may_be_chance_is_lost_by_falling_behind():
    def with_bad_spell(parts):
        full = np.full(200, 0.7)
        full[parts] += 30 / len(full[parts])
        return recommend(ladder([1, 0.8, 1, full, full]))

    assert with_bad_spell(slice(20, 26)) == ("auto-history", "no-change", "it has lately fallen behind")
    assert with_bad_spell(slice(170, 176)) == ("no-change", "no-change", "")
    clear_lead = np.where(np.arange(200) < 150, 1.3, 0.75)
    assert recommend(ladder([2, 2, 0.8, clear_lead, clear_lead])).method == "auto-features"


def test_a_constant_that_is_far_behind_does_not_win_because_the_leader_was_overtaken():
    full = np.full(200, 0.5)
    full[20:26] += 20
    assert recommend(ladder([1, 0.7, 1.2, full, full])).method == "auto-history"


def test_a_model_without_history_needs_a_clear_lead_or_a_sure_tie():
    def recommended(full):
        return recommend(ladder([1, 1, 0.8, full, full]))[:2]

    one_late_spell = np.full(200, 0.7)
    one_late_spell[170:176] += 5
    assert recommended(one_late_spell) == ("auto-history", "auto-features")
    assert recommended(0.85) == ("auto-features", "auto-features")
    assert recommended(0.8)[0] == "auto-features"


@pytest.mark.parametrize(
    ("stream", "helps", "recommended"),
    [
        ("noise", set(), {"majority"}),
        ("short groups", set(), {"majority", "majority-pooled"}),
        ("skewed numbers", set(), {"median"}),
        ("rare class", {"features"}, {"single-ftl", "auto-features", "auto-history"}),
        ("regression, little noise", {"features"}, {"auto-features", "auto-history", "auto"}),
        ("Markov label", {"history"}, {"no-change"}),
        ("long runs", {"history"}, {"no-change"}),
        ("random walk", {"history"}, {"no-change"}),
        ("regimes", {"history"}, {"auto-history", "auto"}),
    ],
)
def test_streams_whose_truth_is_known(root, stream, helps, recommended):
    study = runpy.run_path(str(root / "scripts" / "verdict_study.py"))
    case = study["CASES"][stream]
    verdict = study["verdict_on"](case, 0, 3000)
    gains = {rung for rung in study["RUNGS"] if verdict[rung] == "helps"}
    assert helps <= gains
    assert not gains & set(case.useless)
    assert verdict["recommended"] in recommended


def test_the_features_rung_gains_nothing_from_runs_of_labels():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=3000), "y": (random.random(3000) < 0.02).cumsum() % 2})
    verdict = package.evaluate(table, label="y").verdict
    shares = table.y[verdict["warm_up"] :].value_counts(normalize=True)
    best_constant = -(shares * np.log(shares)).sum()
    assert verdict["losses"]["auto-features"] > 0.98 * best_constant
    assert verdict["losses"]["auto-adaptive"] < 0.85 * best_constant


def test_the_reach_study_judges_the_last_third(root):
    study = runpy.run_path(str(root / "scripts" / "reach_study.py"))
    y = np.random.default_rng(0).normal(size=900).cumsum()
    table = pd.DataFrame({"t": pd.date_range("2020", periods=900), "y": y})
    found = study["outcome_of"]("walk", table, {"label": "y", "time": "t", "target": "number"})
    assert found.recommended == "no-change"
    assert found.later == pytest.approx(abs(np.diff(y))[599:].mean())
    assert 0.9 < found.ratio < 1.05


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
    evaluated(crm, {"x": x, "y": y}, "--method", verdict["recommended"], "--predictions", "p.csv")
    judged = pd.read_csv("p.csv").assign(hit=y == "cancelled")[verdict["warm_up"] :]
    top = judged.nlargest(round(len(judged) / 20), "p_cancelled")
    assert f"caught {top.hit.sum()} of {judged.hit.sum()} rows with y = cancelled" in verdict["lines"][1]


@pytest.mark.parametrize("days", [6, 40])
def test_many_short_groups_give_a_useful_interval(crm, days):
    random = np.random.default_rng(0)
    table = {"t": np.repeat(pd.date_range("2024", periods=days), 100), "g": [*range(100)] * days}
    table |= {"x": (x := random.normal(size=100 * days)), "y": x + random.normal(size=100 * days) > 0}
    verdict = evaluated(crm, table, "--time", "t", "--group", "g", "--warm-up", "2d")
    gain = verdict["gains"]["features"]
    assert verdict["features"] == "helps"
    assert gain["high"] - gain["low"] < gain["value"]
    assert any("groups were taken as independent" in text for text in verdict["cautions"]) == (days == 6)


def test_forecasts_made_before_any_label_do_not_decide_the_verdict(crm):
    random = np.random.default_rng(0)
    table = {"t": pd.date_range("2024", periods=1500, freq="h"), "x": (x := random.normal(size=1500))}
    table["y"] = 100_000 + 5 * x + random.normal(size=1500)
    verdict = evaluated(crm, table, "--target", "number", "--time", "t", "--delay", "24h")
    assert verdict["features"] == "helps"
    assert verdict["losses"][verdict["recommended"]] < 1
    verdict = evaluated(crm, table, "--target", "number", "--time", "t", "--delay", "24h", "--warm-up", 0)
    assert any("includes 24 rows predicted before any label" in text for text in verdict["cautions"])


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
    assert "With so few rows, every figure is only a rough estimate." in verdict["lines"][4]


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
