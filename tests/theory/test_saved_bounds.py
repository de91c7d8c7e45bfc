"""A reader can recompute every saved bound from its row alone.

The formulas here are those of the manual, and use nothing of `crm.theory`. They are held against the
published summaries, and against each path and step of new runs with other settings.
"""

import math
from math import e, floor, log, sqrt

import pandas as pd
import pytest
from scipy.optimize import brentq

from crm import load_results


def massart(row, points):
    return sqrt(log(row.hypotheses) / (2 * points))


def theorem_1(row):
    size, longer = divmod(int(row.samples), int(row.block_count))
    assert size == row.block
    m = row.block_count / 2
    inner_longer = max(0, longer - 1)  # the first block is a longer one, and the last never is
    dependence = inner_longer * row.beta_longer + (2 * m - 2 - inner_longer) * row.beta
    complexities, norms = [], []
    for extra in ((longer + 1) // 2, longer // 2):  # the longer blocks among the odd and the even ones
        points = m * size + extra
        last_points = extra * massart(row, extra) if extra else 0
        complexities.append((size * m * massart(row, m) + last_points) / points)
        norms.append(sqrt(extra * (size + 1) ** 2 + (m - extra) * size**2) / points)
    return {
        "complexity": 2 * max(complexities),
        "discrepancy": row.mean_discrepancy,
        "concentration": max(norms) * sqrt(log(2 / (row.delta - dependence)) / 2),
    }


def corollary_1(row):
    m = row.block_count / 2
    left = row.delta - 2 * (m - 1) * row.beta
    return {
        "complexity": 4 * massart(row, m),
        "discrepancy": 2 * row.mean_discrepancy,
        "concentration": sqrt(log(2 / left) / (2 * m)),
        "unused": 1 - row.block_count * row.block / row.samples,
    }


def theorem_3(row):
    influence = row.block / row.samples + row.phi_block
    late = min(int(row.samples), floor(influence * row.samples))
    squares = sum((k / row.samples + row.phi_horizon) ** 2 for k in range(1, late + 1))
    squares += (row.samples - late) * (influence + row.phi_horizon) ** 2
    return {
        "complexity": 2 * massart(row, row.samples // row.horizon - 1),
        "discrepancy": 2 * row.phi_horizon + row.mean_discrepancy,
        "concentration": sqrt(squares * 2 * log(1 / row.delta)),
        "unused": row.horizon / row.samples,
    }


def used(row):
    return row.block * row.sub_sample_size


def theorem_4(row):
    m, left = row.sub_sample_size, row.delta - used(row) * row.beta
    return {
        "complexity": 2 * massart(row, m),
        "concentration": sqrt(log(row.block / left) / (2 * m)),
        "unused": 1 - used(row) / row.samples,
    }


def corollary_2(row):
    share = row.delta / row.candidates
    left = 0.99 * share - 2 * used(row) * row.beta
    return {
        "complexity": row.term_complexity,  # measured on the path
        "concentration": 3 * sqrt(log(2 * row.block / left) / (2 * row.sub_sample_size)),
        "monte_carlo": 2 * sqrt(log(100 / share) / (2 * used(row) * row.draws)),
        "unused": 1 - used(row) / row.samples,
    }


def theorem_5(row):
    k, m = row.trade_off, row.sub_sample_size
    left = row.delta / row.candidates - used(row) * row.beta
    fixed_point = (sqrt(2) + sqrt(10 / 3)) ** 2 / 4 * log(row.hypotheses) / m
    return {
        "complexity": 704 * k * fixed_point,
        "concentration": (26 * k + 11) * log(row.block / left) / m,
        "scaled_error": (k / (k - 1) * row.samples / used(row) - 1) * row.measured_error,
    }


def unbounded(row):
    m, order, left = row.sub_sample_size, row.order, row.delta - used(row) * row.beta
    if "vc_dimension" in row:
        level_sets = (2 * e * m / row.vc_dimension) ** row.vc_dimension + 2
    else:
        level_sets = row.hypotheses * (2 * m + 1)
    power = 2 / min(order, 2)
    epsilon = sqrt(2 ** (1 + power) * (2 * log(level_sets) + log(row.block / left)) / m ** (2 - power))
    s = (order - 1) / order
    factors = {
        "corollary-3": lambda: 1 / 2 + sqrt(1 + log(1 / epsilon) / 2),
        "lemma-10": lambda: s + s ** (1 - order) / order * (1 + s ** (order - 1) * log(1 / epsilon)) ** s,
        "lemma-11": lambda: 2 ** (-2 / order) * (order / (order - 2)) ** s,
    }
    return {
        "deviation": row.moment ** (1 / order) * epsilon * factors[row.method](),
        "scaled_error": (row.samples / used(row) - 1) * row.measured_error,
    }


MIXING = {
    "theorem-1": theorem_1,
    "corollary-1": corollary_1,
    "theorem-3": theorem_3,
    "theorem-4": theorem_4,
    "as-if-iid": theorem_4,
    "corollary-2": corollary_2,
    "theorem-5": theorem_5,
    "corollary-3": unbounded,
    "lemma-10": unbounded,
    "lemma-11": unbounded,
}


def deviation(factor, m, delta):
    return brentq(lambda x: log(factor / x**2) - m * x**2 / 2 - log(delta), 1e-6, 100, xtol=1e-14)


def conditional(row):
    k, m, n = row.choices, row.bound_rows, row.past_steps
    share = row.delta / n if row.method == "werm" else row.delta / (n * k * (k + 1))
    assert row.delta_share == pytest.approx(share)
    if "averaged" in row.params:
        return {
            "discrepancy": 4 * row.threshold,
            "regret": (row.regret + 1) / m,
            "cover": 8 / m,
            "concentration": 2 * deviation(4 * k * m, m, share),
        }
    if "lowest-score" in row.params:
        proof = share * m / (3 * k)
        given, needed = (sqrt(log(m**3 * (m + 1) / delta)) for delta in (row.subroutine_delta, proof))
        roots = (
            sqrt(2) * (given + needed) + sqrt(log(m**2 / proof)) + sqrt(log(m**2 * row.hypotheses / proof))
        )
        return {
            "discrepancy": 6 * row.threshold,
            "regret": (row.regret + 1) / m,
            "concentration": roots / sqrt(m),
            "margin": max(0, needed - given) / sqrt(2 * (row.later_rows + 1)),
        }
    return {
        "discrepancy": 2 * row.mean_discrepancy if row.method == "werm" else 4 * row.threshold,
        "concentration": 2 * deviation(2 * k * row.hypotheses, m, share),
    }


def regret(row):
    sampling = row.eta * row.tasks / (4 * row.harmonic_rows)
    return {
        "sampling": sampling,
        "complexity": (2 * log(row.hypotheses) + log(2 / row.delta)) / row.eta,
        "repair": max(0, sampling - log(2) / row.eta),
    }


def lifelong(row):
    n, kl = row.tasks, log(row.hypotheses)
    return {
        "prior": kl / (row.eta * n),
        "complexity": sqrt(2 * kl / n),
        "concentration": (1 + sqrt(5)) * sqrt(log(1 / row.delta) / (2 * n)),
        "own_task": (1 + (1 + kl) * sum(1 / t for t in range(1, int(n)))) / n,
    }


def excess(row):
    n, size = row.tasks, row.hypotheses
    if row.method == "mtlab":
        return {"discrepancy": 2 * row.mean_discrepancy, "regret": sum(regret(row).values()) / n}
    delta = row.delta if row.distance == "discrepancy" else row.delta / 2
    terms = {
        "discrepancy": 4 * row.threshold,
        "sampling": 2 * row.eta / row.harmonic_rows,
        "complexity": (2 * log(size) + log(n / delta)) / (row.eta * row.sequence_tasks),
    }
    if row.distance == "labelled":
        each = 2 * sqrt(2 * log(2 * size)) + 3 * sqrt(8 * log(2 * n / delta))
        terms["estimation"] = 4 * each / sqrt(row.probe_rows)
    if row.distance == "unlabelled":
        each = 2 * sqrt(2 * log(2 * size**2)) + 3 * log(4 * n / delta) / sqrt(2)
        terms |= {"estimation": 4 * each / sqrt(row.probe_rows), "joint_error": 2 * row.joint_error}
    return terms


def check(row, terms, bound, prefix="term_", most=math.inf):
    """The saved terms are the recomputed ones, and the bound is their sum."""
    saved = {name.removeprefix(prefix): row[name] for name in row.dropna().index if name.startswith(prefix)}
    assert saved == pytest.approx(dict.fromkeys(saved, 0) | terms, rel=1e-7, abs=1e-12)
    assert bound == pytest.approx(min(most, sum(terms.values())), rel=1e-7)


def check_mixing(table):
    table = table.assign(bound=table["bound"].fillna(table.get("iid_bound", math.nan)))
    table = table[table["bound"] < math.inf]
    for _, row in table.iterrows():
        check(row, MIXING[row.method](row), row.bound)
    return len(table)


def check_processes(table):
    table = table.dropna(subset="bound")
    assert (table[table["bound_rows"] == 0]["bound"] == 1).all()
    table = table[table["bound_rows"] > 0]
    for _, row in table.iterrows():
        check(row, conditional(row), row.bound, most=1)
    return len(table)


def check_tasks(table):
    checked = 0
    for formula in (regret, lifelong, excess):
        name = formula.__name__
        for _, row in table.dropna(subset=f"{name}_bound").iterrows():
            check(row, formula(row), row[f"{name}_bound"], f"{name}_term_")
            checked += 1
    return checked


@pytest.mark.parametrize(
    ("name", "check_table", "least"),
    [
        ("mixing-bounds", check_mixing, 120),
        ("autoregression-bounds", check_mixing, 25),
        ("processes-bounds", check_processes, 16),
        ("processes-squared-bounds", check_processes, 5),
        ("mtlab", check_tasks, 23),
        ("mtlab-seeds", check_tasks, 123),
    ],
)
def test_the_published_bounds(root, name, check_table, least):
    assert check_table(pd.read_csv(root / "results/published" / name / "summary.csv")) >= least


def records(crm, tmp_path, config):
    """A run's summary, and its paths, steps or tasks with the settings that they all share."""
    (tmp_path / "own.yaml").write_text(config)
    assert crm("run", "own.yaml", "--jobs", 1).exit_code == 0
    results = load_results("results/own")
    steps = results.steps()
    keys = ["stream", "method", "params"]
    shared = results.summary[[*keys, *results.summary.columns.difference(steps.columns)]]
    return results.summary, steps.merge(shared.drop_duplicates(keys), on=keys)


def test_each_path_of_a_chain(crm, tmp_path):
    summary, paths = records(
        crm,
        tmp_path,
        "data: {source: mixing-chains, mixing_times: 3, sizes: 20011, paths: 5, points: 2}\n"
        "methods: [{theorem-1: {delta: 0.01}}, corollary-1, theorem-3, theorem-4, theorem-5,"
        " {lemma-10: {order: 1.9}}, lemma-11, {corollary-2: {blocks: [40, 41, 42], delta: 0.2}}]",
    )
    assert (check_mixing(summary), check_mixing(paths)) == (8, 40)
    medians = paths.groupby("method")["bound"].median()
    assert summary.set_index("method")["bound"].to_dict() == pytest.approx(medians.to_dict())


def test_each_checked_step_of_a_process(crm, tmp_path):
    summary, steps = records(
        crm,
        tmp_path,
        "data: {source: processes, processes: [polya, markov], steps: 300, seeds: 3, delta: 0.001}\n"
        "methods: [{werm: {distance: oracle, gamma: 30}}, {macro: {distance: oracle, thresholds: 0.05}},"
        " {macro: {distance: oracle, thresholds: 0.05, subroutine: lowest-score, warm_start: none}}]",
    )
    assert check_processes(summary) == 6
    assert check_processes(steps.assign(past_steps=steps["step"])) > 100


def test_each_task(crm, tmp_path):
    summary, tasks = records(
        crm,
        tmp_path,
        "data: {source: simulated-tasks, patterns: iid, tasks: 10, noise: 0}\n"
        "methods: [{mtlab: {family: finite, eta: 5}},"
        " {mtlab-ms: {family: finite, distance: unlabelled, hypotheses: 128}}]",
    )
    assert (check_tasks(summary), check_tasks(tasks)) == (4, 40)
