import re

import numpy as np
import pandas as pd
import pytest

from crm.report.comparison import comparisons
from crm.report.verdict.runs import run_verdict

FTL = {"macro": {"distance": "label-share", "thresholds": [0.03, 0.3], "select": "ftl"}}
LEVELS = {"macro": {"distance": "label-mean", "thresholds": [0.1, 1], "select": "ftl"}}


def verdict(experiment):
    return run_verdict(comparisons(experiment))


def test_a_real_gain_is_given_with_its_size_and_interval(saved, regimes):
    experiment = saved(regimes(), ["single", "majority", "no-change", FTL], learners=["nearest-mean"])
    rates = 100 * pd.read_csv("results/t/summary.csv").groupby("method").error_rate.min()
    first, *rest = verdict(experiment)
    assert first.startswith(
        f"Conditioning on history helps: nearest-mean macro label-share ftl ({rates['macro-ftl']:.2f}%)"
    )
    gain, low, high = map(float, re.search(r"([\d.]+) points fewer .* (\S+) to (\S+)\) than", first).groups())
    assert gain == pytest.approx(rates["single"] - rates["macro-ftl"], abs=0.006)
    assert 0 < low < gain < high
    assert verdict(experiment) == [first, *rest]


@pytest.mark.parametrize("baselines", [["majority", "no-change"], []])
@pytest.mark.parametrize("share", [0.5, 0.2])
def test_noise_never_helps_however_bad_the_single_model_is(saved, share, baselines):
    random = np.random.default_rng(1)
    table = {"x": random.normal(size=3000), "y": (random.random(3000) < share).astype(int)}
    text = " ".join(verdict(saved(table, ["single", *baselines, FTL], learners=["sgd", "nearest-mean"])))
    assert text.startswith("Conditioning on history shows no clear gain")
    assert "helps" not in text


def test_macro_gets_no_credit_until_it_beats_a_single_model_with_a_tuned_rate(saved, regimes):
    first, second, *_ = verdict(saved(regimes(), ["single", FTL]))
    assert first.startswith("MACRO beats a single model whose rate was not tuned")
    assert "`single: {rates: auto}`" in second
    first, second, *_ = verdict(saved(regimes(), ["single", {"single": {"rates": [0.01, 0.05]}}, FTL]))
    assert first.startswith("Conditioning on history helps")
    assert "than sgd single ftl" in second
    table = {"x": np.random.default_rng(0).normal(size=3000), "y": np.arange(3000) // 50 % 2}
    first, *_ = verdict(saved(table, ["single", {"single": {"rates": "auto"}}, FTL]))
    assert "not clearly better than sgd single ftl" in first


def test_history_is_not_said_to_help_a_method_that_is_behind_no_change(saved):
    table = {"x": np.random.default_rng(0).normal(size=3000), "y": np.arange(3000) // 50 % 2}
    first, *_ = verdict(saved(table, ["single", "no-change", FTL]))
    assert first.startswith("MACRO improves on its single model, but is behind no-change")


@pytest.mark.parametrize(("loss", "column"), [("absolute", "mae"), ("squared", "rmse")])
def test_numbers_are_judged_by_their_loss(saved, crm, loss, column):
    random = np.random.default_rng(0)
    table = {"x": random.normal(size=600), "y": random.normal(size=600).cumsum()}
    experiment = saved(table, ["mean", "no-change", "single", LEVELS], {"target": "number", "loss": loss})
    losses = pd.read_csv("results/t/summary.csv").groupby("method")[column].min()
    assert f"errs less than no-change ({losses['no-change']:.3g})" in " ".join(verdict(experiment))
    (comparison,) = comparisons(experiment)
    value, low, high = comparison.references["no-change"].interval(["t"])
    assert low < {"mae": (2 / np.pi) ** 0.5, "rmse": 1}[column] < high < 1.25 * low
    assert value == pytest.approx(losses["no-change"])
    assert "figures/forecast.png" in crm("plot", "results").output


def test_a_winning_baseline_is_named(saved):
    table = {"x": np.random.default_rng(0).normal(size=1000), "y": np.arange(1000) // 100 % 2}
    assert "A baseline wins: nothing that needed no hindsight errs less than no-change (0.90%)." in verdict(
        saved(table)
    )


def test_fixed_thresholds_give_no_verdict(saved, regimes):
    grid = {"macro": {"distance": "label-share", "thresholds": [0.03, 0.3]}}
    text = " ".join(verdict(saved(regimes(), ["single", grid])))
    assert text.startswith("There is no verdict")
    assert "sgd macro" not in text


def test_the_gain_of_auto_is_not_credited_to_history(saved):
    x = np.random.default_rng(0).normal(size=(2, 2000))
    table = {"a": x[0], "b": x[1], "y": (x[0] * x[1] > 0).astype(int)}
    sentences = verdict(saved(table, ["single", "majority", "no-change", FTL, "auto"]))
    assert "helps" not in sentences[0]
    assert sentences[1].endswith("that gain need not come from history.")
    assert sentences[2].startswith("The lowest error is that of auto")


def test_the_gain_of_a_better_fit_is_not_credited_to_history(saved):
    x = np.random.default_rng(0).normal(size=(2, 600))
    table = {"a": x[0], "y": (x[0] + x[1] > 0).astype(int)}
    werm = {"werm": {"distance": "label-share", "gamma": [0, 1], "budget": 200, "select": "ftl"}}
    sentences = verdict(saved(table, ["single", FTL, werm], learners=[{"sgd": {"rate": 20}}]))
    assert "helps" not in sentences[0]
    assert sentences[1].endswith("fits its models differently, so that gain need not come from history.")


def test_the_verdict_is_for_delayed_feedback_and_says_what_immediate_flatters(saved, regimes):
    table = regimes() | {"t": pd.date_range("2024", periods=3000, freq="min")}
    experiment = saved(table, data={"time": "t", "delay": "30min"}, feedback=["immediate", "delayed"])
    rates = pd.read_csv("results/t/summary.csv").query("method == 'no-change'").error_rate
    (sentence,) = (text for text in verdict(experiment) if "immediate" in text)
    assert f"no-change makes {100 * (rates.iloc[1] - rates.iloc[0]):.2f} points fewer errors" in sentence


@pytest.mark.parametrize(
    ("labels", "start"),
    [
        ([0, 1, 1, 0, 1], "There is too little data"),
        ([0] * 50, "Conditioning on history shows no clear gain"),
    ],
)
def test_tiny_and_faultless_streams(saved, labels, start):
    text = " ".join(verdict(saved({"x": np.sin(range(len(labels))), "y": labels}, data={"classes": [0, 1]})))
    assert text.startswith(start)
    assert "nan" not in text


def test_streams_that_lack_a_result_are_left_out(saved, regimes, without):
    experiment = saved(regimes(sites=["A", "B", "C"]))
    single = pd.read_csv("results/t/summary.csv").query("method == 'single' and stream != 'B'")
    text = " ".join(verdict(without(experiment, lambda *result: result == ("B", "macro-ftl"))))
    assert f"sgd single ({100 * single.error_rate.mean():.2f}%)" in text
    assert "the 2 of 3 streams that have all results" in text


def test_many_streams_that_share_their_days_are_no_more_evidence_than_one(saved):
    random = np.random.default_rng(0)
    days = {
        "t": pd.date_range("2020-01-01", periods=200),
        "x": random.normal(size=200),
        "y": random.integers(0, 2, 200),
    }
    copies = pd.concat([pd.DataFrame(days).assign(site=f"s{n}") for n in range(10)])
    copies["y"] ^= random.random(2000) < 0.02
    (comparison,) = comparisons(saved(copies, ["no-change"], {"time": "t"}))
    interval = comparison.references["no-change"].interval(comparison.streams)
    assert interval.high - interval.low > 0.1  # 200 fair coins give 0.14
    assert interval.low < 0.5 < interval.high


def test_many_short_groups_on_one_calendar_add_up_to_a_narrow_interval(saved):
    times = np.repeat(pd.date_range("2020", periods=40), 100)
    table = {"t": times, "site": [*range(100)] * 40, "x": np.sin(range(4000))}
    table["y"] = np.random.default_rng(0).integers(0, 2, 4000)
    (comparison,) = comparisons(saved(table, ["no-change"], {"time": "t"}))
    interval = comparison.references["no-change"].interval(comparison.streams)
    assert interval.high - interval.low == pytest.approx(0.031, rel=0.3)  # that of 4,000 fair coins
