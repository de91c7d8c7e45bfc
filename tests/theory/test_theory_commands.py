"""The two configs and `crm bound`, as a user runs them."""

import csv
from pathlib import Path

import numpy as np
import pytest

from crm.theory.conditional import theorem_3_8_4, theorem_3_8_8


def summary(name):
    with Path("results", name, "summary.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def run(crm, config, *assignments):
    return crm("run", config, "--jobs", 1, *(word for one in assignments for word in ("--set", one)))


def test_processes_run_resume_and_plot(crm, root):
    small = ["data.steps=120", "data.seeds=2", "data.processes=[drift, {periodic: {pattern: [0, 1, 1]}}]"]
    result = run(crm, root / "configs/processes.yaml", *small)
    assert result.exit_code == 0, result.output
    assert "macro oracle ε=0.05" in result.output
    rows = summary("processes")
    assert all(float(row["excess_risk"]) >= 0 and row["error_rate"] == "" for row in rows)
    periodic = {
        (r["method"], r["distance"]): float(r["excess_risk"]) for r in rows if r["stream"] == "periodic"
    }
    assert (periodic["single", ""], periodic["werm", "oracle"]) == (pytest.approx(1 / 3), 0)

    again = run(crm, "results/processes/resolved-config.yaml")
    assert "24 of 24 results are saved already" in again.output
    assert crm("plot", "results").exit_code == 0
    figures = {path.stem for path in Path("results/processes/figures").glob("*.png")}
    assert figures == {"excess-risk-oracle", "excess-risk-practical"}
    assert "Lemma 3.8.6" in Path("results/processes/report.html").read_text()

    grown = run(
        crm,
        "results/processes/resolved-config.yaml",
        "methods=[{macro: {distance: oracle, thresholds: [0.3, 0.2]}}]",
    )
    assert "2 of 4 results are saved already" in grown.output
    assert [row["threshold"] for row in summary("processes")] == ["0.3", "0.2"] * 2


def test_bounds_cover_and_ignoring_the_dependence_does_not(crm, root):
    small = ["data.sizes=[30, 50000]", "data.mixing_times=[1, 32]", "data.paths=20"]
    result = run(crm, root / "configs/mixing-bounds.yaml", *small)
    assert result.exit_code == 0, result.output
    rows = {(row["stream"], row["method"]): row for row in summary("mixing-bounds")}
    assert {row["coverage"] for row in rows.values() if row["bound"]} == {"1.0"}
    quick = [
        row for (stream, _), row in rows.items() if stream == "mixing time 1, T = 50000" and row["bound"]
    ]
    assert len(quick) == 7
    assert all(0 < float(row["gap_quantile"]) < float(row["bound"]) < 0.3 for row in quick)
    assert float(rows["mixing time 32, T = 50000", "as-if-iid"]["iid_coverage"]) < 0.6
    frozen = rows["Theorem 2's process, T = 50000", "theorem-1"]
    assert (frozen["bound"], frozen["gap"], frozen["erm_excess"]) == ("", "0.5", "0.5")

    assert "48 of 48" in run(crm, "results/mixing-bounds/resolved-config.yaml").output
    assert crm("plot", "results").exit_code == 0
    figures = {path.stem for path in Path("results/mixing-bounds/figures").glob("*.pdf")}
    assert figures == {"bounds-by-samples", "bounds-by-mixing-time"}


def test_too_few_paths_give_no_quantile(crm, root):
    small = ["data.sizes=1000", "data.mixing_times=2", "data.theorem_2=false", "data.paths=100"]
    output = run(
        crm, root / "configs/mixing-bounds.yaml", *small, "methods=[{theorem-4: {delta: 0.001}}]"
    ).output
    assert "too few paths" in output
    (row,) = summary("mixing-bounds")
    assert (row["gap_quantile"], row["gap_quantile_high"], row["paths"]) == ("", "", "100.0")
    assert crm("plot", "results").exit_code == 0

    run(crm, root / "configs/mixing-bounds.yaml", *small, "methods=theorem-4")
    (row,) = summary("mixing-bounds")
    assert float(row["gap_quantile_low"]) < float(row["gap_quantile"]) < float(row["gap_quantile_high"])


def test_the_thesis_bounds_stand_beside_the_risk(crm, root):
    small = ["data.steps=400", "data.seeds=2", "data.processes=[iid, markov, hidden-regimes]"]
    assert "Promised" in run(crm, root / "configs/processes-bounds.yaml", *small).output
    rows = {(row["stream"], row["method"]): row for row in summary("processes-bounds")[::-1]}
    terms = {
        "werm": theorem_3_8_4(3, 1, 399, 0, 0.05 / 399),
        "macro": theorem_3_8_8(3, 1, 399, 0.02, 0.05 / 798),
    }
    for method, own in terms.items():
        assert float(rows["iid", method]["bound"]) == pytest.approx(sum(own.values()))
    assert rows["hidden-regimes", "werm"]["bound"] == rows["iid", "single"]["bound"] == ""
    assert (
        0 < float(rows["markov", "macro"]["guaranteed_rows"]) < float(rows["markov", "macro"]["fewest_rows"])
    )
    assert crm("plot", "results").exit_code == 0
    assert Path("results/processes-bounds/figures/excess-risk-bounds.png").exists()


def test_linear_forecasts_have_no_discrepancy_unless_the_start_is_fixed(crm, root):
    small = [root / "configs/autoregression-bounds.yaml", "data.sizes=100000", "data.paths=3"]
    assert run(crm, *small, "data.coefficients=0.3").exit_code == 0
    rows = summary("autoregression-bounds")
    assert {(row["discrepancy"], row["coverage"]) for row in rows} == {("0.0", "1.0")}
    assert 0 < float(rows[1]["gap"]) < 0.05 < float(rows[1]["bound"]) < 1
    assert crm("plot", "results").exit_code == 0
    run(crm, *small, "data.coefficients=0.3", "data.start=fixed")
    assert float(summary("autoregression-bounds")[0]["discrepancy"]) == pytest.approx(1)


class Zero:
    def __init__(self, **given):
        pass

    def learn(self, x, y):
        pass

    def predict(self, x):
        return np.zeros(len(x))


def test_learners_and_plug_ins_run_on_models_with_features(crm, root):
    flat = "data.processes=[{drifting-linear: {coefficients: [[0, 3], [0, 3]]}}]"
    methods = f"methods=[single, {__name__}.Zero]"
    result = run(crm, root / "configs/processes-linear.yaml", flat, methods, "data.steps=500", "data.seeds=1")
    assert result.exit_code == 0, result.output
    risks = {row["learner"]: float(row["excess_risk"]) for row in summary("processes-linear")}
    assert risks[""] == pytest.approx(9)
    assert risks["ridge"] < 0.03
    assert risks["sgd"] < 0.1


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("data.processes=markow", "Did you mean 'markov'?"),
        ("data.processes=[{iid: {lw: 1}}]", "Did you mean 'law'?"),
        ("data.processes=[{iid: {law: [0.5, 0.6]}}]", "iid.law: probabilities must sum to 1"),
        ("data.processes=[iid, iid]", "listed twice"),
        ("data.processes=[iid, autoregressive]", "autoregressive has numbers, not classes"),
        ("data.processes=autoregressive", "last-labels is for classes"),
        ("feedback=delayed", "delayed feedback needs"),
        ("data.steps=1000000", "100000"),
        ("methods=[{macro: {distance: oracel, thresholds: 1}}]", "Did you mean 'oracle'?"),
        ("methods=[{macro: {distance: oracle, thresholds: 1, subroutine: averaged}}]", "convex"),
    ],
)
def test_faults_in_a_config(crm, root, assignment, message):
    result = run(crm, root / "configs/processes.yaml", assignment)
    assert result.exit_code == 1
    assert message in result.output


def test_bound_answers_both_questions(crm):
    forward = crm("bound", "--samples", 100_000, "--geometric", 1, 0.5, "--hypotheses", 100).output
    assert "Theorem 1    0.09917 (averaged error)" in forward
    assert "Theorem 3    does not apply. It needs a rate for φ" in forward
    reverse = crm("bound", "--gap", 0.01, "--independent", "--hypotheses", 1).output
    assert "Theorem 4    14,979 samples" in reverse  # Hoeffding's log(20) / (2 × 0.01²)
    few = crm("bound", "--samples", 300, "--chain", "0.9 0.1; 0.1 0.9", "--vc", 5).output
    assert "vacuous" in few
    assert "VC dimension does not bound" in few
    never = crm("bound", "--samples", 1000, "--chain", "0 1; 1 0", "--linear", 1, 1).output
    assert "delta is too small for this mixing rate" in never


def test_an_estimated_rate_is_called_one(crm):
    states = np.cumsum(np.random.default_rng(0).random(2000) < 0.3) % 2
    Path("states.csv").write_text("day,state\n" + "".join(f"{day},{s}\n" for day, s in enumerate(states)))
    asked = ["bound", "--samples", 10**5, "--hypotheses", 5, "--estimate", "states.csv"]
    assert "Choose from: day, state" in crm(*asked).output
    answer = crm(*asked, "--column", "state").output
    assert "(averaged error, an estimate)" in answer
    assert "not guarantees" in answer


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--independent --vc 2", "exactly one of --samples, --gap"),
        ("--samples 9 --vc 2", "exactly one of --geometric"),
        ("--samples 0 --independent --vc 2", "number of samples"),
        ("--samples 9 --geometric 1 0 --vc 2", "exponent"),
        ("--samples 9 --chain x --vc 2", "transitions"),
        ("--samples 9 --independent --vc 2 --error 2", "measured error"),
        ("--gap nan --independent --vc 2", "gap"),
    ],
)
def test_faults_in_a_question(crm, arguments, message):
    result = crm("bound", *arguments.split())
    assert result.exit_code == 1
    assert message in result.output
