"""Each family against the equation that defines it."""

import pickle

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import ndtr, softmax

from crm import CrmError
from crm.multitask import Finite, Independent, Linear, Mtlab, Network, Pooled
from crm.multitask.linear import best_move
from crm.multitask.network import objective
from crm.streams.task import Sample

FAMILIES = {"finite": lambda: Finite.circle(16), "linear": lambda: Linear(2), "network": lambda: Network(2)}


def rows(seed, size=20):
    x = np.random.default_rng(seed).standard_normal((size, 2))
    return x, (x[:, 0] > 0).astype(int)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_learns_and_keeps_the_contract(name):
    family = FAMILIES[name]()
    learner, prior = Mtlab(family, eta=20), family.prior.copy()
    predictors = [learner.learn(*rows(seed)) for seed in range(5)]
    x, y = rows(99, 200)
    last = predictors[-1]
    assert last.risk(x, y) < min(0.17, predictors[0].risk(x, y))
    assert (last.predict(x) != y).mean() < 0.08
    np.testing.assert_allclose(last.probabilities(x).sum(axis=1), 1)
    drawn = np.mean([last.draw(x, seed) != y for seed in range(10)])
    assert drawn == pytest.approx(last.risk(x, y), abs=0.02)
    mean = np.mean([predictor.risk(x, y) for predictor in predictors])
    assert learner.average().risk(x, y) == pytest.approx(mean, abs=0.03 if name == "network" else 1e-12)
    copy = pickle.loads(pickle.dumps(learner))
    np.testing.assert_array_equal(copy.learn(x[:5], y[:5]).states, learner.learn(x[:5], y[:5]).states)
    np.testing.assert_array_equal(family.prior, prior)
    assert Independent(family, 100).learn(*rows(1, 50)).risk(x, y) < 0.15


def test_finite_mtlab_is_the_plain_loop_of_figure_5_2():
    family, eta = Finite.random(12, 2, classes=3), 1.7
    learner, q, average = Mtlab(family, eta), np.full(12, 1 / 12), np.zeros(12)
    for size in (3, 1, 8):
        x, y = rows(size, size)
        mixture = np.zeros(12)
        for given, label in zip(family.witnesses(x).T, y, strict=True):
            q = q * np.exp(-eta / size * (given != label))
            q /= q.sum()
            mixture += q / size
        average += mixture / 3
        np.testing.assert_allclose(np.exp(learner.learn(x, y).states[0]), mixture)
        np.testing.assert_allclose(np.exp(learner.state), q)
    np.testing.assert_allclose(np.exp(learner.average().states[0]), average)


def test_a_hypothesis_comes_back_from_beyond_underflow():
    learner = Mtlab(Finite.circle(2), eta=5000)
    learner.learn([[1, 0]], [1])
    assert learner.learn([[1, 0]], [0]).risk([[1, 0]], [0]) == pytest.approx(0.5)


@pytest.mark.parametrize("rate", [1e-3, 1, 4, 4.2, 6, 12, 100, 1e4])
def test_the_linear_step_is_the_global_minimum(rate):
    moves = np.linspace(0, np.sqrt(2 * rate), 4001)
    for margin in [*np.linspace(-8, 3, 45), -20, -130, -150]:
        found = best_move(margin, rate)
        best = (rate * ndtr(-margin - moves) + moves**2 / 2).min()
        assert rate * ndtr(-margin - found) + found**2 / 2 <= best + 1e-9


def test_of_two_minima_either_can_win():
    assert best_move(-4.0, 30.0) == pytest.approx(5.27, abs=0.05)  # though the slope is 0 near 0 too
    assert best_move(-4.0, 12.0) == pytest.approx(0.0016, abs=1e-4)


def test_linear_iterates_and_fit_solve_their_problems_in_all_dimensions():
    family, (x, y) = Linear(2), rows(0, 6)
    lifted = np.column_stack([x, np.ones(6)])
    signed = lifted * ((2 * y - 1) / np.linalg.norm(lifted, axis=1))[:, None]

    def solve(weight, own, centre):
        return minimize(lambda m: weight * ndtr(-own @ m).mean() + ((m - centre) ** 2).sum() / 2, centre).x

    mean = family.prior
    for row, found in enumerate(family.iterates(mean, Sample.of(x, y), 12)):
        mean = solve(2, signed[[row]], mean)
        np.testing.assert_allclose(found, mean, atol=1e-4)
    pooled = Pooled(family)
    pooled.learn(x[:2], y[:2])
    np.testing.assert_allclose(
        pooled.learn(x[2:], y[2:]).states[0], solve(6**0.5, signed, 0 * mean), atol=2e-3
    )


def test_linear_risk_is_that_of_sampled_weights():
    x, y = rows(3)
    predictor, random = Mtlab(Linear(2, intercept=False), 10).learn(x, y), np.random.default_rng(0)
    weights = predictor.states.repeat(2000, axis=0) + random.standard_normal((40_000, 2))
    assert predictor.risk(x, y) == pytest.approx(((weights @ x.T > 0) != y).mean(), abs=0.005)
    assert predictor.probabilities([[0, 0]]).tolist() == [pytest.approx([0.5, 0.5])]


@pytest.mark.parametrize("size", [1, 4, 9])
def test_the_networks_objective_and_its_gradient(size):
    random, hidden, classes = np.random.default_rng(size), 3, 3
    count = hidden * 3 + classes * (hidden + 1)
    state, centre = 0.4 * random.standard_normal((2, 2 * count))
    noise, weights = random.standard_normal((6, count)), random.random(size)
    x, y = random.standard_normal((size, 3)), random.integers(classes, size=size)

    def plain(state):
        (mean, log), (old_mean, old_log) = np.split(state, 2), np.split(centre, 2)
        new, old = np.exp(2 * log), np.exp(2 * old_log)
        total = (np.log(old / new) + (new + (mean - old_mean) ** 2) / old - 1).sum() / 2
        repeats = -(-6 // size)
        for turn, row in enumerate(np.arange(size).repeat(repeats)):
            first, second = np.split(mean + np.exp(log) * noise[turn % 6], [hidden * 3])
            scores = second.reshape(classes, -1) @ np.append(np.tanh(first.reshape(hidden, 3) @ x[row]), 1)
            total += weights[row] / repeats * (1 - softmax(scores)[y[row]])
        return total

    value, gradient = objective(state, centre, noise, x, y, weights, hidden)
    assert value == pytest.approx(plain(state))
    np.testing.assert_allclose(gradient, approx_fprime(state, plain, 1e-7), atol=1e-5)


def test_the_network_can_learn_what_no_line_can():
    """From some other priors it stops in a local minimum, with one quadrant wrong."""
    x = np.random.default_rng(0).standard_normal((1200, 2))
    y, learner = (x[:, 0] * x[:, 1] > 0).astype(int), Mtlab(Network(2), eta=1000)
    for start in range(0, 1000, 100):
        predictor = learner.learn(x[start : start + 100], y[start : start + 100])
    assert (predictor.predict(x[1000:]) != y[1000:]).mean() < 0.15


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Mtlab(Linear(2), 0), "`eta` must be above 0"),
        (lambda: Mtlab(Linear(2), float("nan")), "`eta` must be above 0"),
        (lambda: Mtlab(Linear(2), 1).average(), "no average"),
        (lambda: Mtlab(Linear(2), 1).learn([[1, 2]], [-1]), "from 0 to 1"),
        (lambda: Mtlab(Linear(2), 1).learn([[1, 2]], [0, 1]), "one label for each"),
        (lambda: Mtlab(Linear(2), 1).learn([[1, np.nan]], [0]), "missing"),
        (lambda: Mtlab(Linear(2), 1).learn(np.zeros((0, 2)), []), "at least one row"),
        (lambda: Network(2, hidden=0), "`hidden`"),
        (lambda: Finite(lambda x: x.T > 0, 2, prior=[1, 0]), "above 0"),
        (lambda: Pooled(Finite(lambda x: x.T, 2)).learn([[0.5, 1]], [0]), "whole numbers"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(CrmError, match=message):
        call()
