"""Lemmas 10 to 12, and the linear class's sequential complexity."""

from math import log, sqrt

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from crm.datasets.processes.forecasts import Forecasts
from crm.errors import CrmError
from crm.experiment.kinds.forecast_bounds import extreme_shares, normal_moment
from crm.theory import FiniteClass, LinearClass, Mixing, Problem, corollary_3, lemma_10, lemma_11

M = 10**6
PROBLEM = Problem(M, Mixing.independent(), FiniteClass(1))
LOGS = 2 * log(2 * M + 1) + log(20)


def test_the_lemmas_have_their_factors():
    epsilon = sqrt(2 ** (7 / 3) * LOGS / M ** (2 / 3))
    gamma = 1 / 3 + sqrt(3) / 1.5 * (1 + 3 ** (-1 / 2) * log(1 / epsilon)) ** (1 / 3)
    assert lemma_10(PROBLEM, 8, 1.5).gap() == pytest.approx(4 * gamma * epsilon)
    assert lemma_11(PROBLEM, 16, 4).gap() == pytest.approx(2 * 2 ** (-1 / 2 + 3 / 4) * 2 * sqrt(LOGS / M))
    for lemma, order in ((lemma_10, 2.5), (lemma_11, 2)):
        with pytest.raises(CrmError, match="order"):
            lemma(PROBLEM, 1, order)


def test_at_order_2_lemma_10_is_the_printed_corollary_3():
    """On the shipped autoregression with the coefficient 0. Lemma 10's misprint would give 0.1222."""
    forecasts = Forecasts(0, M, 1, True, 1, 0)
    problem = Problem(M, forecasts.mixing, forecasts.hypotheses)
    b = sqrt((2 * 4 * (1 + log(M / 4)) + log(2 / 0.05)) / (M / 2))
    printed = 2 * sqrt(3) * b * (1 / 2 + sqrt(1 + log(1 / (2 * b)) / 2))
    assert printed == pytest.approx(0.1116, abs=5e-5)
    assert lemma_10(problem, 3, 2).gap() == pytest.approx(printed)
    assert corollary_3(problem, 3).gap() == pytest.approx(printed)


@pytest.mark.parametrize("order", [1.4, 1.5, 1.75, 2])
@pytest.mark.parametrize("samples", [10**6, 10**12])
def test_lemma_10_covers_the_worst_tail(order, samples):
    """Each level t adds min(P, ε P^(1/α)) to the gap, where P = P(loss > t). This seeks the most."""
    logs = 2 * log(2 * samples + 1) + log(20)
    epsilon = sqrt(2 ** (1 + 2 / order) * logs / samples ** (2 - 2 / order))
    levels = np.append(0, np.geomspace(0.05, 10 * epsilon ** (-1 / (order - 1)), 2000))
    chances = np.append(0, np.geomspace(epsilon ** (order / (order - 1)), 1, 200))
    gaps = np.outer(np.diff(levels), np.minimum(chances, epsilon * chances ** (1 / order)))
    moments = np.outer(np.diff(levels**order), chances)

    def dual(price):
        """An upper bound on the gap of a loss whose moment is 1."""
        return price + (gaps - price * moments).max(axis=1).sum()

    worst = min(map(dual, epsilon * np.geomspace(0.05, 2, 40)))
    gap = lemma_10(Problem(samples, Mixing.independent(), FiniteClass(1)), 1, order).gap()
    assert worst < gap < worst + 0.5 * epsilon


@pytest.mark.parametrize("order", [2.5, 3, 6])
def test_lemma_11_s_factor_covers_the_integral_behind_it(order):
    """Each level t adds ε √P(loss > t) to the gap. Heavy tails come near the factor."""
    ratios = []
    for tail in order * np.array([1.2, 1.5, 2, 3, 10]):  # P(loss > t) = t^−tail from t = 1
        gap = lemma_11(PROBLEM, tail / (tail - order), order).gap()
        ratios.append(2 * sqrt(LOGS / M) * tail / (tail - 2) / gap)
    assert 0.7 < max(ratios) <= 1


@pytest.mark.parametrize("stationary", [True, False])
def test_the_second_moments_are_those_of_the_paths(stationary):
    forecasts = Forecasts(-0.7, 20, 2, stationary, 6000, 0)
    points = np.array(list(forecasts.realisations()))
    for time in (1, 2, 20):
        own = points[:, time - 1]
        np.testing.assert_allclose(own.T @ own / len(own), forecasts.second_moments(time), atol=0.12)


def test_the_largest_gap_is_an_eigenvalue():
    forecasts = Forecasts(0.8, 50, 1, True, 1, 0)
    (points,), weights = forecasts.realisations(), np.tan(np.linspace(-1.57, 1.57, 5000))
    measured = ((points[:, :1] - points[:, 1:] * weights) ** 2).mean(axis=0)
    true = 1 + (weights - 0.8) ** 2 / (1 - 0.8**2)
    least = extreme_shares(points.T @ points / 50, forecasts.second_moments())[0]
    assert (measured / true).min() == pytest.approx(least, rel=1e-4)
    assert [normal_moment(order) for order in (1, 2, 3)] == pytest.approx([1, 3, 15])


def test_the_mixing_rate_bounds_the_total_variation():
    rho, values = 0.8**4, np.linspace(-9, 9, 2001)

    def distance(start):
        given = norm.pdf(values, rho * start, sqrt(1 - rho**2))
        return norm.pdf(start) * np.trapezoid(abs(given - norm.pdf(values)), values) / 2

    exact = quad(distance, -6, 6, epsabs=1e-3)[0]
    assert exact < Forecasts(0.8, 50, 1, True, 1, 0).mixing.limit(5) < 2 * exact


@pytest.mark.parametrize("error", [0.1, 0.25])
def test_a_perceptron_covers_the_linear_class_with_few_updates(error):
    """The step behind `LinearClass.sequential`. Each x is chosen against the perceptron."""
    w, follower, updates = np.full(9, 1 / 3), np.zeros(9), 0
    while (gap := np.linalg.norm(w - follower)) > error:
        along, across = (w - follower) / gap, np.random.default_rng(updates).normal(size=9)
        across -= along * (along @ across)
        share = error / gap  # so that w·x is missed by just the error
        follower += error * (share * along + sqrt(1 - share**2) * across / np.linalg.norm(across))
        updates += 1
    assert 0.9 / error**2 < updates <= 1 / error**2


def test_the_sequential_complexity_covers_an_adaptive_tree():
    """Each point lies across the signed sum so far, which is the worst tree for the loss (1 + w·x) / 2."""
    signs, sums = np.random.default_rng(0).choice([-1, 1], (4000, 20)), np.zeros(20, complex)
    for sign in signs:
        sums += sign * 1j * np.exp(1j * np.angle(sums))
    value, hypotheses = abs(sums).mean() / 2 / 4000, LinearClass(1, 1, lipschitz=0.5)
    assert value == pytest.approx(hypotheses.rademacher(4000))
    assert value < hypotheses.sequential(4000) < 0.5  # which any loss in [0, 1] is within
    assert hypotheses.sequential(4000) == pytest.approx(
        min(0.5 * e + sqrt(log(8001) / e**2 / 8000) for e in np.linspace(0.01, 1, 1000)), rel=1e-4
    )
