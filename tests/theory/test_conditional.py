"""The thesis's bounds on the conditional risk, and those on the chance of an exceptional path."""

from itertools import product
from math import exp, log, sqrt

import numpy as np
import pandas as pd
import pytest

from crm.datasets.processes.base import Realisation, draw, walk
from crm.datasets.processes.families import Drift, Iid, Markov, Rotation
from crm.datasets.processes.source import Simulation
from crm.errors import CrmError
from crm.experiment.kinds import process_bounds
from crm.experiment.kinds.process_methods import ProcessMacro, ProcessWerm
from crm.experiment.kinds.processes import ProcessJob, as_stream
from crm.learners.constant import Constant
from crm.learners.ridge import Ridge
from crm.methods.base import Setting
from crm.methods.engine import outcomes_of
from crm.theory import MarkovChain, conditional, recurrence

CHAIN = MarkovChain([[0.7, 0.3], [0.4, 0.6]], [0.5, 0.5])


def total(terms):
    return sum(terms.values())


def test_the_bounds_solve_the_printed_inequalities():
    alpha = (total(conditional.theorem_3_8_4(5, 3, 900, 0.01, 0.05)) - 0.02) / 2
    assert 2 * 3 * 5 / alpha**2 * exp(-900 * alpha**2 / 2) == pytest.approx(0.05)
    assert total(conditional.theorem_3_8_8(5, 3, 900, 0.1, 0.05)) == pytest.approx(2 * alpha + 0.4)
    x = (total(conditional.theorem_3_8_9(2, 3, 900, 0.1, 4, 0.05)) - 0.4 - 5 / 900) / 2 - 4 / 900
    assert 4 * 3 * 900 / x**2 * exp(-900 * x**2 / 2) == pytest.approx(0.05)
    roots = sqrt(8 * log(900**3 * 901 * 20)) + sqrt(log(900**2 * 20)) + sqrt(log(900**2 * 5 * 20))
    printed_chance = 3 * 3 * 0.05 / 900
    terms = conditional.theorem_3_8_10(5, 3, 900, 0.1, 4, printed_chance, 0.05, later_rows=7)
    assert total(terms) == pytest.approx(0.6 + 5 / 900 + roots / 30)
    with pytest.raises(CrmError, match="rows"):
        conditional.theorem_3_8_8(5, 3, 0, 0.1, 0.05)


def test_theorem_3_8_10_fails_with_2_epsilon():
    """The rows lie ε on one side of the model's anchor, and the last step ε on the other."""
    ones = np.array([0.66, *[0.42] * 5999, 0.9])
    laws = np.column_stack([1 - ones, ones])
    truth = Realisation(draw(np.random.default_rng(0), laws), laws)
    method = ProcessMacro(distance="oracle", thresholds=0.24, subroutine="lowest-score", warm_start="none")
    stream = as_stream("s", truth)
    (outcome,) = outcomes_of(method.knowing(truth), Setting(stream.shape, [Constant()]), stream, "immediate")
    assert (outcome.model.max(), outcome.predictions[-1]) == (0, 0)  # so its excess risk is 0.8
    regret = process_bounds.regret_of_mode(truth.labels[:-1])
    bound = total(conditional.theorem_3_8_10(2, 1, 6000, 0.24, regret, 3 * 0.05 / 6000, 0.05, later_rows=0))
    printed = bound - 4 * 0.24 - (sqrt(8) - 2) * sqrt(log(6000**3 * 6001 * 20) / 6000)
    assert printed == pytest.approx(0.76, abs=0.005)


def test_theorem_3_8_10_is_at_the_configs_delta():
    """Both δ matter, and only a margin that is too small for the config's δ costs the further term."""

    def measures(delta, subroutine_delta):
        options = {"subroutine": "lowest-score", "warm_start": "none", "delta": subroutine_delta}
        method = ProcessMacro(distance="oracle", thresholds=0.01, **options)
        subject = Simulation(Iid(law=[0, 1]), 2001, 1, 0, 0.25, delta=delta)
        return ProcessJob(subject, method, [Constant()]).compute([0])[0].totals[0].measures

    usual, strict, cautious = measures(0.05, 0.05), measures(1e-6, 0.05), measures(0.05, 1e-6)
    assert [one["bound"] for one in (usual, strict, cautious)] == pytest.approx(
        [0.6354, 0.7238, 0.6605], abs=1e-4
    )
    assert cautious["term_margin"] == 0 < usual["term_margin"] < strict["term_margin"]


@pytest.mark.parametrize("confidence", [1, 0.05])
def test_the_chosen_iterate_is_the_subroutines(confidence):
    truth = Drift(laws=[[0.6, 0.3, 0.1], [0, 0, 1], [0, 0, 1]]).sample(np.random.default_rng(1), 120)
    labels, stream = truth.labels, as_stream("s", truth)
    method = ProcessMacro(distance="oracle", thresholds=1, subroutine="lowest-score", delta=confidence)
    (outcome,) = outcomes_of(method.knowing(truth), Setting(stream.shape, [Constant()]), stream, "immediate")
    modes = {i: np.bincount(labels[:i]).argmax() for i in range(1, 120)}
    for s in range(2, 120):
        scores = {
            i: (labels[i:s] != modes[i]).mean() + sqrt(log(s**3 * (s + 1) / confidence) / (2 * (s - i + 1)))
            for i in range(1, s)
        }
        chosen = min(scores, key=scores.get)
        assert process_bounds.rows_after_lowest_score(labels[:s], confidence) == s - chosen
        assert outcome.predictions[s] == modes[chosen]
    assert chosen > 1


def test_the_shipped_cases_of_theorem_3_8_9_say_something(root):
    """Always forecasting ½ is within 0.25. On two processes the bound proves that MACRO beats ERM."""
    summary = pd.read_csv(root / "results/published/processes-squared-bounds/summary.csv", index_col="stream")
    bounds = summary.query("method == 'macro'")["bound"]
    erm = summary.query("method == 'single'")["excess_risk"]
    assert bounds.index[bounds < erm].tolist() == ["periodic", "markov"]
    assert bounds.index[bounds > 0.25].tolist() == ["drift"]


def test_the_regrets():
    labels = np.array([1, 0, 1, 1])
    assert process_bounds.regret_of_mode(labels) == 3 - 1
    assert process_bounds.regret_of_mean(labels) == pytest.approx(1 + 1 + 1 / 4 + 1 / 9 - 3 / 4)


def test_a_models_rows_are_those_of_its_state():
    truth = Markov().sample(np.random.default_rng(0), 300)
    models = np.append(0, truth.labels[:-1] + 1)
    rows = int((truth.labels[:298] == truth.labels[298]).sum())
    macro = ProcessMacro(distance="oracle", thresholds=0.01)
    werm = ProcessWerm(distance="oracle", smoothing="indicator", thresholds=0.01)
    assert process_bounds.macro_guarantee(macro, 0, models, truth, 299, 0.05).rows == rows
    assert process_bounds.werm_guarantee(werm, 0, Markov(), truth, 299, 0.05).rows == rows


@pytest.mark.parametrize(("warm_start", "covered"), [("none", True), ("state", False)])
def test_theorem_3_8_9_is_computed_where_it_applies(warm_start, covered):
    method = ProcessMacro(distance="oracle", thresholds=0.01, subroutine="averaged", warm_start=warm_start)
    subject = Simulation(Iid(law=[0.3, 0.7]), 1000, 1, 0, 0.25, numbers=True, delta=0.05)
    measures = ProcessJob(subject, method, [Ridge()]).compute([0])[0].totals[0].measures
    assert ("bound" in measures) == covered
    if covered:
        regret = process_bounds.regret_of_mean(next(subject.realisations()).labels[:-1])
        assert measures["bound"] == pytest.approx(
            total(conditional.theorem_3_8_9(2, 1, 999, 0.01, regret, 0.05 / 1998))
        )


def test_the_chances_of_a_chain_in_closed_form():
    late, returns = 2 * 0.5 * 0.7**4, 2 * 3 * 0.4 * 0.7**5
    assert recurrence.late_first_visit(CHAIN, 5) == pytest.approx(late)
    assert recurrence.few_returns(CHAIN, 20, 3) == pytest.approx(returns)
    assert recurrence.equation_3_46(CHAIN, 25, 3, 5) == pytest.approx(late + returns)
    assert recurrence.equation_3_47(CHAIN, 25, 3, 5) == pytest.approx(late + 2 * 9 * 7 / 3 / 20)


def test_equation_3_49_matches_a_sum_over_paths():
    paths, limit = np.array(list(product((0, 1), repeat=9))), np.array([4, 3]) / 7
    chances = limit[paths[:, 0]] * CHAIN.transitions[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    few = max(chances @ ((paths == state).sum(axis=1) < 3) for state in (0, 1))
    assert recurrence.equation_3_49(CHAIN, 14, 3, 4) == pytest.approx(2 * 4 / 7 * 0.7**2 + 4 * few)


def test_the_promised_rows_are_there():
    random = np.random.default_rng(0)
    paths = [walk(random, CHAIN.start, CHAIN.transitions, 500) for _ in range(200)]
    fewest = np.quantile([(path[:-1] == path[-1]).sum() for path in paths], 0.05)
    promised = [
        recurrence.guaranteed_rows(lambda rows, bound=bound: bound(CHAIN, 500, rows, 15), 500, 0.05)
        for bound in (recurrence.equation_3_47, recurrence.equation_3_46, recurrence.equation_3_49)
    ]
    assert 1 <= promised[0] < promised[1] < promised[2] <= fewest < 1.3 * promised[2]


def test_a_rotation_enters_every_arc_in_time_and_no_sooner():
    turn, starts = Rotation().turn, np.linspace(0, 1, 20_001)[:, None]
    waits = ((starts + turn * np.arange(200)) % 1 <= 0.03).argmax(axis=1) + 1
    assert waits.max() == recurrence.longest_wait(turn, 0.03)
