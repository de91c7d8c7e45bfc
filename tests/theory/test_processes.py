"""The simulated processes, and the methods on them against plain loops."""

from itertools import product

import numpy as np
import pytest
from generated import outcomes

from crm.datasets.processes.base import Realisation
from crm.datasets.processes.families import PROCESSES, THESIS, ChangePoints, HiddenRegimes, Markov
from crm.datasets.processes.source import Simulation
from crm.experiment.kinds.process_methods import ProcessMacro, ProcessWerm
from crm.experiment.kinds.processes import ProcessJob, as_stream, covering_numbers
from crm.learners.constant import Constant
from crm.methods import Single
from crm.methods.base import Setting
from crm.methods.engine import histories_of, outcomes_of
from crm.theory.covering import covering_number

LEARNERS = [Constant()]
NAMES = [kind.name for kind in THESIS]


def sample(process, steps, seed=0):
    return process.sample(np.random.default_rng(seed), steps)


def run(method, truth):
    stream = as_stream("s", truth)
    return outcomes_of(method.knowing(truth), Setting(stream.shape, LEARNERS), stream, "immediate")[0]


@pytest.mark.parametrize("name", NAMES)
def test_the_laws_are_the_conditional_ones(name):
    """After each past of three labels, the next label is as frequent as its law says."""
    paths = [sample(PROCESSES[name](), 4, seed) for seed in range(1500)]
    labels, laws = np.array([path.labels for path in paths]), np.array([path.laws for path in paths])
    np.testing.assert_allclose(laws.sum(axis=2), 1)
    surprises = np.eye(laws.shape[2])[labels] - laws
    for step in range(4):
        for past in np.unique(labels[:, :step], axis=0):
            own = surprises[(labels[:, :step] == past).all(axis=1), step]
            assert abs(own.sum(axis=0)).max() <= 2 * np.sqrt(len(own))


def test_the_filter_matches_a_sum_over_hidden_paths():
    process = HiddenRegimes(transitions=[[0.7, 0.3], [0.1, 0.9]])
    truth, moves, laws = sample(process, 7), np.array(process.transitions), np.array(process.laws)
    total = sum(
        moves[path[:-1], path[1:]].prod() * laws[path[:-1], truth.labels[:-1]].prod() * laws[path[-1]]
        for path in product((0, 1), repeat=7)
    )
    np.testing.assert_allclose(truth.laws[-1], total / total.sum())


def discrepancy(truth, i, j):
    return round(max(abs((1 - p) - (1 - q)) for p, q in zip(truth.laws[i], truth.laws[j], strict=True)), 12)


@pytest.mark.parametrize("name", ["markov", "rotation"])
def test_werm_with_the_oracle_is_figure_3_1(name):
    truth = sample(PROCESSES[name](), 150)
    predictions = run(ProcessWerm(distance="oracle", gamma=7), truth).predictions
    for t in range(1, 150):
        weights = [np.exp(-7 * discrepancy(truth, s, t)) for s in range(t)]
        votes = np.bincount(truth.labels[:t], weights, truth.laws.shape[1])
        assert votes[int(predictions[t])] == pytest.approx(votes.max())


@pytest.mark.parametrize("subroutine", ["last", "erm"])
@pytest.mark.parametrize("name", ["markov", "hidden-regimes"])
def test_macro_with_the_oracle_runs_erm_on_each_close_set(name, subroutine):
    truth, anchors, counts, expected = sample(PROCESSES[name](), 200), [], [], []
    for t, label in enumerate(truth.labels):
        distances = [discrepancy(truth, anchor, t) for anchor in anchors]
        expected.append(counts[np.argmin(distances)].argmax() if anchors else 0)
        if min(distances, default=1) > 0.16:
            anchors, counts, distances = [*anchors, t], [*counts, np.zeros(4)], [*distances, 0]
        for model in np.flatnonzero(np.array(distances) <= 0.16):
            counts[model][label] += 1
    outcome = run(ProcessMacro(distance="oracle", thresholds=0.16, subroutine=subroutine), truth)
    assert outcome.predictions.tolist() == expected
    assert outcome.model.max() + 1 == len(anchors)


def test_change_point_weights_are_uniform_since_the_last_change():
    truth = sample(ChangePoints(), 90)
    method = ProcessWerm(distance="change-points", smoothing="indicator", thresholds=0)
    expected = [np.bincount(truth.labels[(t - 1) // 30 * 30 : t]).argmax() for t in range(1, 90)]
    assert run(method, truth).predictions[1:].tolist() == expected


def test_changes_are_detected_within_a_window():
    outcome = run(ProcessMacro(distance="detected-changes", thresholds=0), sample(ChangePoints(), 1500))
    assert (np.flatnonzero(np.diff(outcome.model)) + 1).tolist() == [600, 1100]


@pytest.mark.parametrize("distance", ["oracle", "change-points", "detected-changes", "last-labels"])
def test_results_do_not_depend_on_the_blocks(distance):
    truth = sample(ChangePoints(), 300)
    history = 40 if distance == "detected-changes" else 2
    method, stream = ProcessMacro(distance=distance, history=history, thresholds=0), as_stream("s", truth)
    (single_steps,) = outcomes(method.knowing(truth), stream, "immediate", LEARNERS, rows=1)
    assert single_steps.model == run(method, truth).model.tolist()
    assert max(single_steps.model) > 0


@pytest.mark.parametrize("name", NAMES)
def test_the_pool_lies_between_the_covering_numbers(name):
    for seed, threshold in product(range(3), (0.03, 0.15, 0.4)):
        truth = sample(PROCESSES[name](), 300, seed)
        method = ProcessMacro(distance="oracle", thresholds=threshold)
        (covers,) = covering_numbers(method.knowing(truth), as_stream(name, truth))
        assert covers["pool_at_least"] <= run(method, truth).model.max() + 1 <= covers["pool_at_most"]


def test_the_lemma_needs_a_metric():
    """By label-share the shares 0 and 1 are 2 apart, and both within 1/2 of the share 1/2."""
    truth = Realisation(np.array([0, 0, 1, 1, 0]), np.full((5, 2), 0.5))
    method, stream = ProcessMacro(distance="label-share", history=2, thresholds=1), as_stream("s", truth)
    distance = method.distance_for(stream.shape)
    shares = histories_of(distance, stream, "immediate")
    distances = distance.estimate(shares, shares).values[1:, 1:]
    assert distances[0, -1] > 1  # so a pool anchored at the first starts a second model at the last
    assert covering_number(distances, 0.5) == 1
    assert covering_numbers(method, stream) == []


def excess(process, method):
    job = ProcessJob(Simulation(process, 2000, 4, 0, 0.25), method, LEARNERS)
    result = job.compute([0])[0]
    measured = result.totals[0].measures["excess_risk"]
    assert result.columns["excess_risk"].min() >= 0
    assert result.columns["excess_risk"][1500:].mean() == pytest.approx(measured)
    return measured


def test_the_dichotomy():
    for name in ("iid", "polya", "complete-dependence"):
        assert excess(PROCESSES[name](), Single()) < 0.002
    chain = Markov()
    moves = np.array(chain.transitions)
    limit = np.linalg.matrix_power(moves, 200)[0]
    assert excess(chain, Single()) == pytest.approx(limit @ moves.max(axis=1) - limit.max(), abs=0.02)
    assert excess(chain, ProcessWerm(distance="last-labels", smoothing="indicator", thresholds=0)) < 0.002
    assert excess(chain, ProcessMacro(distance="oracle", thresholds=0.1)) < 0.002
    # This threshold merges the states 1 and 2, and one of them then loses 0.15.
    merged = excess(chain, ProcessMacro(distance="oracle", thresholds=0.2))
    assert merged == pytest.approx(0.15 * limit[1:3].min(), abs=0.008)
