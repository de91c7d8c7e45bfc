import math
import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn import metrics

from crm.experiment.measures import ERROR_RATE, agreement
from crm.report.bootstrap import Estimate, Losses, block_length
from crm.report.comparison import comparisons
from crm.report.ranks import ranking


@pytest.fixture
def simulation(root):
    return runpy.run_path(str(root / "scripts" / "interval_coverage.py"))


def test_intervals_cover_the_truth_where_iid_ones_do_not(simulation):
    rate, gap, naive = simulation["coverage"](runs=100, steps=1000, stay=20)
    assert 0.88 <= rate < 1
    assert 0.88 <= gap < 1
    assert naive < 0.55


def test_the_covariance_is_that_of_many_bootstrap_draws(simulation):
    random = np.random.default_rng(0)
    errors, rows = simulation["simulate"](random, 500, 10)
    found = Losses({"a": errors[:, 0], "b": errors[:, 1]}, rows)
    starts = random.integers(500, size=(10_000, 500 // found.block + 1, 1))
    drawn = (starts + np.arange(found.block)).reshape(10_000, -1)[:, :500] % 500
    plain = np.cov((errors[drawn].sum(axis=1) / rows[drawn].sum(axis=1, keepdims=True)).T)
    assert found.block > 10
    assert found.covariance * (1 - found.block / 500) == pytest.approx(plain, rel=0.06)


@pytest.mark.parametrize("memory", [0.5, 0.8])
def test_the_block_length_is_twice_the_optimum_of_an_autoregression(memory):
    series = signal.lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=50_000))
    optimum = (1.5 * (2 * memory / (1 - memory**2)) ** 2 * len(series)) ** (1 / 3)
    assert block_length(series[:, None] - series.mean()) == pytest.approx(2 * optimum, rel=0.25)


def test_independent_rows_give_wilsons_interval():
    wilson = stats.binomtest(7, 50).proportion_ci(method="wilson")
    assert Estimate(0.14, math.sqrt(0.14 * 0.86 / 50), math.inf).rate_interval(50)[1:] == pytest.approx(
        wilson
    )


def test_four_lucky_rows_are_no_evidence_and_picking_widens():
    assert Estimate(-0.004, 0.002, math.inf).rate_difference_interval(1000).high > 0
    assert Estimate(0, 0.01, math.inf).rate_difference_interval(10**9, among=5).high == pytest.approx(
        0.02576, abs=1e-5
    )


def test_many_streams_are_resampled_whole(saved, regimes):
    (comparison,) = comparisons(saved(regimes(600, [f"s{at}" for at in range(12)]), ["single", "no-change"]))
    rates = pd.read_csv("results/t/summary.csv").pivot(index="stream", columns="method", values="error_rate")
    gap = comparison.singles["sgd"].minus(comparison.references["no-change"], comparison.streams)
    student = stats.ttest_rel(rates["single"], rates["no-change"]).confidence_interval()
    assert gap.value == pytest.approx(np.mean(student))
    assert gap.high - gap.low == pytest.approx(student.high - student.low, rel=0.06)


def test_copies_of_a_dated_stream_add_no_certainty(saved, regimes):
    one = pd.DataFrame(regimes(300) | {"t": pd.date_range("2024", periods=300, freq="min")})
    (comparison,) = comparisons(
        saved(pd.concat(one.assign(site=site) for site in "AB"), ["single"], {"time": "t"})
    )
    single = comparison.singles["sgd"]
    assert single.interval(["A", "B"]) == pytest.approx(single.interval(["A"]))


def test_unlabelled_rows_do_not_count(saved):
    labels = pd.array([0, 1, 0, 0, 1] * 40, "Int64")
    table = pd.DataFrame({"x": np.sin(range(200)), "y": labels})
    (plain,) = comparisons(saved(table, ["majority"]))
    expected = plain.references["majority"].interval(["t"])
    (gaps,) = comparisons(
        saved(pd.concat([table, table.assign(y=pd.NA)]).sort_index(kind="stable"), ["majority"])
    )
    assert gaps.references["majority"].interval(["t"]) == expected


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_scores_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth = random.choice(3, 300, p=[0.7, 0.2, 0.1])
    predicted = np.where(random.random(300) < 0.6, truth, random.choice(4, 300))
    confusion = metrics.confusion_matrix(truth, predicted)
    found = agreement(confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal())
    assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(truth, predicted))
    assert found["kappa"] == pytest.approx(metrics.cohen_kappa_score(truth, predicted))
    assert agreement(*np.array([[5, 0]] * 3))["kappa"] is None


def test_ranks_and_friedmans_test(saved, regimes):
    (comparison,) = comparisons(saved(regimes(600, list("ABCD")), ["single", "majority", "no-change"]))
    rates = pd.read_csv("results/t/summary.csv").pivot(index="stream", columns="method", values="error_rate")
    found = ranking(comparison.candidates(), [[stream] for stream in "ABCD"], ERROR_RATE)
    assert found.ranks == rates.rank(axis=1).mean().rename({"single": "sgd single"}).to_dict()
    assert found.p == pytest.approx(stats.friedmanchisquare(*rates.to_numpy().T).pvalue)
    assert ranking(comparison.candidates(), [["A"]], ERROR_RATE) is None


def test_any_two_results_have_a_paired_difference(saved, regimes):
    (comparison,) = comparisons(saved(regimes(600)))
    rates = pd.read_csv("results/t/summary.csv").groupby("method").error_rate.min()
    ftl, ewa = comparison.grids[0].selected
    difference = ftl.minus(ewa, ["t"])
    assert difference.low < difference.value == pytest.approx(rates["macro-ftl"] - rates["macro-ewa"])
    assert ewa.minus(ftl, ["t"]) == pytest.approx((-difference.value, -difference.high, -difference.low))
