"""The bounds of chapter 5 by simulation, and the two that fail."""

from math import log

import numpy as np
import pytest
from scipy.special import softmax

from crm.datasets.tasks.simulated import PATTERNS, SimulatedTasks
from crm.experiment.kinds.task_risks import measure
from crm.methods.base import Variant
from crm.multitask import Finite, Mtlab, MtlabMs, bounds, default_eta

CONSTANTS = Finite(lambda x: np.arange(2)[:, None].repeat(len(x), axis=1), features=1)
BOTH = np.zeros((2, 1)), [0, 1]  # with the probabilities of the two classes, a whole task


def test_theorem_5_4_1_fails_with_probability_0_4():
    """A task of the rarer kind, which has probability 0.4, is all that the learner sees."""
    rows = 10_000
    learner = Mtlab(CONSTANTS, default_eta([rows]))
    learner.learn(np.zeros((rows, 1)), np.ones(rows))
    excess = learner.average().risk(*BOTH, [0.6, 0.4]) - 0.4
    assert excess == pytest.approx(0.2, abs=0.002)
    assert (1 / 4 + 2 * log(2) + log(2 / 0.05)) / rows**0.5 == pytest.approx(0.053, abs=5e-4)


@pytest.mark.parametrize(("tasks", "rows", "eta"), [(300, 5, 0.13), (300, 1, 1), (300, 20, 1000)])
def test_the_repaired_theorem_5_4_1_holds_on_those_tasks(tasks, rows, eta):
    random, bound = np.random.default_rng(0), bounds.lifelong_bound(tasks, eta, 2).total[-1]
    assert bound < 0.4  # which never learning would reach
    for _ in range(5):
        learner = Mtlab(CONSTANTS, eta)
        for label in random.random(tasks) < 0.1:
            learner.learn(np.zeros((rows, 1)), np.full(rows, label))
        assert learner.average().risk(*BOTH, [0.9, 0.1]) - 0.1 <= bound


def test_the_repaired_theorem_5_4_1_improves_with_the_rows_of_a_task():
    found = [bounds.lifelong_bound(1000, default_eta([10**power] * 1000), 32) for power in range(7)]
    totals = np.array([bound.total for bound in found])
    assert (np.diff(totals, axis=0) < 0).all()
    assert totals[[0, 1, 3, 6], -1] == pytest.approx([0.353, 0.278, 0.246, 0.243], abs=5e-4)
    assert found[1].terms["prior"][-1] == pytest.approx(log(32) / (1000 * 10) ** 0.5)  # the thesis's rate


@pytest.mark.parametrize("eta", [0.05, 1, 30, 1e4])
def test_the_steps_of_that_repair_which_hold_on_every_path(eta):
    """Steps 1 and 2 of the proof in the manual. Q is the Gibbs distribution of the summed losses."""
    random, size = np.random.default_rng(0), 8
    losses = random.random((2000, size)) < np.linspace(0.45, 0.55, size)
    sums = losses.cumsum(axis=0)
    after_task = softmax(-eta * sums, axis=1)
    within_next = softmax(-eta * (sums + random.random(sums.shape)), axis=1)
    assert ((within_next - after_task) * sums).sum(axis=1).max() <= 1 + log(size)
    assert ((after_task * losses).sum(axis=1).cumsum() <= sums.min(axis=1) + log(size) / eta).all()


@pytest.mark.parametrize("pattern", ["identical", "iid", "clustered"])
def test_the_environment_is_the_mean_task(pattern):
    stream = SimulatedTasks(tasks=3000, rows=1, probe=0, unlabelled=0, shift=1).stream(pattern, 0)
    mean = np.mean([task.test.weights for task in stream.tasks], axis=0)
    assert abs(mean - stream.environment.weights).sum() < 0.03


def test_theorem_5_6_3_fails_with_2_epsilon_and_holds_with_4():
    """The last task and all before it lie on opposite sides of the first, each within ε of it."""
    shares, sizes, random = [0.65, *[0.45] * 198, 0.85], np.full(200, 1000), np.random.default_rng(0)
    learner = MtlabMs(CONSTANTS, eta := default_eta(sizes), threshold=0.2)
    for share in shares:
        learner.learn(np.zeros((1000, 1)), random.random(1000) < share, (*BOTH, [1 - share, share]))
    excess = learner.average().risk(*BOTH, [0.15, 0.85]) - 0.15
    bound = bounds.sequence_bound(np.zeros(200, int), sizes, eta, 0.2, 2).total[-1]
    assert len(learner.sequences) == 1
    assert (bound - 2 * 0.2, excess, bound) == pytest.approx((0.43, 0.68, 0.83), abs=0.01)


def test_the_bounds_have_the_printed_values():
    sizes, eta, risks = np.array([5, 20]), 2.0, np.array([[0, 0.5], [0.25, 0]])
    assert default_eta(sizes) == pytest.approx(eta)  # the harmonic mean is 8
    regret = eta * 2 / (4 * 8) + (2 * log(2) + log(40)) / eta
    assert bounds.regret_bound(sizes, eta, 2).total[-1] == pytest.approx(regret)
    assert bounds.regret_bound(sizes, 20, 2).total[-1] == pytest.approx(20 * 2 / (2 * 8) + log(4 * 20) / 20)
    assert bounds.drift_bound(risks, sizes, eta).total[-1] == pytest.approx(0.5 + regret / 2)
    assert bounds.regret(np.array([0.5, 0.5]), risks).tolist() == [0.5, 0.75]
    apart, together, probes = np.arange(2), np.zeros(2, int), np.full(2, 100)
    second = 0.4 + 2 * eta / 20 + (2 * log(2) + log(40)) / eta
    assert bounds.sequence_bound(apart, sizes, eta, 0.1, 2).total[-1] == pytest.approx(second)
    labelled = 2 * (2 * (2 * log(4) / 100) ** 0.5 + 3 * (8 * log(80) / 100) ** 0.5)
    assert bounds.labelled_margin(together, probes, 2).total[-1] == pytest.approx(2 * labelled)
    unlabelled = 2 * (2 * (2 * log(8) / 100) ** 0.5 + 3 * log(160) / 200**0.5)
    assert bounds.unlabelled_margin(together, probes, risks).total[-1] == pytest.approx(
        2 * (unlabelled + 0.125)
    )
    assert np.isnan(bounds.unlabelled_margin(together, probes, risks + 0.1).total).all()


@pytest.mark.parametrize("eta", [0.3, 1, 10, 100])
@pytest.mark.parametrize("gap", [0.02, 0.2, 1])
def test_the_regret_bound_covers_close_and_clear_contests(eta, gap):
    random, sizes = np.random.default_rng(0), np.full(20, 5)
    risks, bound = np.tile([0.5 + gap / 2, 0.5 - gap / 2], (20, 1)), bounds.regret_bound(sizes, eta, 2).total
    failures = 0
    for _ in range(20):
        learner = Mtlab(CONSTANTS, eta, lifelong=False)
        mixtures = [learner.learn(np.zeros((5, 1)), random.random(5) < risks[0, 0]).states[0] for _ in sizes]
        failures += (bounds.regret(np.exp(mixtures) @ risks[0], risks) > bound).any()
    assert failures <= 1


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_bound_that_is_saved_holds_at_every_task(pattern):
    stream = SimulatedTasks(tasks=40, rows=400, noise=0).stream(pattern, 1)
    options = {"learner_params": {"hypotheses": 128}}
    for distance, threshold in ((None, None), ("discrepancy", 0.02), ("labelled", 0.2), ("unlabelled", 0.2)):
        variant = Variant("mtlab-ms" if distance else "mtlab", "finite", distance, threshold, **options)
        own = measure(stream, variant, 0).columns
        assert (own["average_risk"] - own["best_risk"] <= own["excess_bound"]).all()
        assert (own["regret"] <= own.get("regret_bound", np.inf)).all()
        assert ("lifelong_bound" in own) == (not distance and pattern not in ("drifting", "alternating"))
        assert np.all(own.get("lifelong_excess", 0) <= own.get("lifelong_bound", 0))
        if pattern == "identical" and distance in (None, "discrepancy"):
            assert own["excess_bound"][-1] < 0.25
