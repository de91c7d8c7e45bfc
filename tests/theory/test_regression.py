"""The processes with features or numbers, and the excess risk on them."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from crm.datasets.processes.families import Drift, Markov
from crm.datasets.processes.regression import (
    REGRESSIONS,
    Autoregressive,
    SwitchingLinear,
    SwitchingLogistic,
)
from crm.datasets.processes.source import Simulation
from crm.experiment.kinds.process_methods import ProcessMacro, ProcessWerm
from crm.experiment.kinds.processes import ProcessJob, as_stream, risks
from crm.learners.ridge import Ridge
from crm.methods import Single
from crm.methods.base import Setting
from crm.methods.engine import outcomes_of


@pytest.mark.parametrize("kind", [*REGRESSIONS, Markov])
def test_the_risk_is_the_mean_loss(kind):
    """Of a forecast that uses the last label and the features, which a wrong law would misjudge."""
    process, numbers = kind(), kind.numbers or kind is Markov
    truth = process.sample(np.random.default_rng(0), 40_000)
    last = np.append(0, truth.labels[:-1])
    guesses = last if truth.features is None else (truth.features[:, 0] + last > 0.5).astype(float)
    losses = (guesses - truth.labels) ** 2
    excess, best = risks(Simulation(process, 40_000, 1, 0, 1, numbers), truth, guesses)
    surprises = losses - excess - best
    assert abs(surprises.mean()) < 4 * surprises.std() / 200
    assert excess.min() >= 0


@pytest.mark.parametrize("kind", [SwitchingLinear, SwitchingLogistic])
def test_the_filter_matches_a_sum_over_hidden_paths(kind):
    process = kind(transitions=[[0.7, 0.3], [0.1, 0.9]], coefficients=[[1, 0.5], [-0.5, 0]])
    truth, moves = process.sample(np.random.default_rng(0), 6), np.array(process.transitions)
    margins, y = truth.features * [1, -0.5] + [0.5, 0], truth.labels[:, None]
    means = margins if kind.numbers else expit(margins)
    likely = norm.pdf(y, margins) if kind.numbers else np.where(y, means, 1 - means)
    paths = np.array(list(product((0, 1), repeat=6)))
    chances = moves[paths[:, :-1], paths[:, 1:]].prod(axis=1) * likely[range(5), paths[:, :-1]].prod(axis=1)
    expected = np.average(means[5, paths[:, 5]], weights=chances)
    assert truth.laws[5, 0 if kind.numbers else 1] == pytest.approx(expected)


def curve(process, method, steps=2000):
    job = ProcessJob(Simulation(process, steps, 3, 0, 0.25, numbers=True), method, [Ridge()])
    return job.compute([0])[0].columns["excess_risk"]


def test_on_an_autoregression_erm_stays_put_and_the_conditional_methods_learn():
    process = Autoregressive(coefficient=0.6)
    assert curve(process, Single())[500:].mean() == pytest.approx(0.36 / 0.64, rel=0.1)
    werm = ProcessWerm(distance="oracle", smoothing="indicator", thresholds=0.2)
    for method in (werm, ProcessMacro(distance="oracle", thresholds=0.2)):
        excess = curve(process, method)
        assert excess[1500:].mean() < 0.04 < excess[20:100].mean()
    assert curve(Autoregressive(coefficient=0.6, lags=2), Single())[1500:].mean() < 0.01


@pytest.mark.parametrize("grid", [{"gamma": 2}, {"smoothing": "indicator", "thresholds": 0.8}])
def test_narrowing_stretches_the_distances_by_a_power_of_the_step(grid):
    truth = Drift().sample(np.random.default_rng(0), 80)
    stream, method = as_stream("s", truth, True), ProcessWerm(distance="oracle", narrowing=0.5, **grid)
    (outcome,) = outcomes_of(method.knowing(truth), Setting(stream.shape, [Ridge()]), stream, "immediate")
    for t in range(1, 80):
        gaps = abs(truth.laws[:t, 1] - truth.laws[t, 1]) * t**0.5
        weights = np.exp(-2 * gaps) if "gamma" in grid else gaps <= 0.8
        assert outcome.predictions[t] == pytest.approx(np.average(truth.labels[:t], weights=weights))
