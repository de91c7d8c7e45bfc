"""`crm claims`, on made-up results in which each claim is known to be true, false, or too close to call."""

import io
from dataclasses import replace
from itertools import product
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import pytest
from made_up import as_the_thesis_says, flights, videos
from scipy import stats

from crm.experiment.workers import DIED
from crm.methods.base import Variant
from crm.report.comparison import comparisons
from crm.report.thesis.cases import Data
from crm.report.thesis.evidence import Judge, Verdict, at_least
from crm.report.thesis.studies import studies_in

HOLDS, FAILS, UNDECIDED, UNTESTED = "holds", "does not hold", "undecided", "not tested"
SMALL = {"grids": {"bottleneck": [1, 2], "label-share": [0.1, 0.3]}, "airports": ["ATL", "ORD"]}
FEW = {"grids": {"window": [10, 20], "label-share": [0.1, 0.3]}}
WERM = Variant("werm", "sgd", "label-share", None, {"gamma": 32.0}, {"rate": 0.05})


@pytest.fixture
def judged(crm):
    def run(clock="actual"):
        done = crm("claims", "results", "--format", "csv")
        assert done.exit_code == 0, done.output
        table = pd.read_csv(io.StringIO(done.stdout), keep_default_na=False)
        return table[table.clock.isin([clock, ""] if clock == "actual" else [clock])].set_index("claim")

    return run


def all_videos(rate, harder):
    size = {"persons": 12, "rows": 250, "noise": 0.0002, **FEW}
    videos("results/coarse", rate, **size, histories=[1, 5])
    videos("results/fine", lambda *result: harder * rate(*result), "fine", **size)


def test_every_claim_can_hold_but_the_one_that_no_rule_decides(judged):
    def rate(variant, stream):
        is_video = "_" in stream
        return 0.0525 if is_video and variant.rule == "ewa" else as_the_thesis_says(variant, stream)

    flights("results/a", rate, **SMALL, failures=[f"ATL immediate werm label-share sgd: {DIED}"])
    all_videos(rate, harder=1.1)
    verdicts = judged().verdict
    assert list(verdicts[verdicts != HOLDS].items()) == [(16, UNDECIDED)]


def test_every_claim_can_fail_but_that_one(judged):
    def rate(variant, stream):
        if variant.role == "single":
            return 0.1 if variant.learner == "vw" else 0.2
        worse = 0.1 * (variant.learner == "vw") + 0.1 * (variant.method_params.get("history") == 1)
        return worse + {"ftl": 0.5, "ewa": 0.4, None: 0.3}[variant.rule]

    flights("results/a", rate, **SMALL)
    flights(
        "results/b", rate, more=[WERM], grids={"window": [1]}, airports=["ATL"], learners=["sgd"], rows=1500
    )
    all_videos(rate, harder=0.9)
    verdicts = judged().verdict
    assert list(verdicts[verdicts != FAILS].items()) == [(16, UNDECIDED)]


def test_a_gain_of_a_few_flights_decides_nothing(judged):
    def rate(variant, stream):
        return 0.2 if variant.role == "single" else 0.1998

    experiment = flights("results/a", rate, more=[WERM], **SMALL, noise=0)
    (comparison,) = comparisons(experiment)
    assert sum(one.error(["ATL"]) < one.single.error(["ATL"]) for one in comparison.grids[0].selected) == 2
    found = judged()
    assert set(found.verdict[[1, 2, 3, 5, 6, 18, 19]]) == {UNDECIDED}
    assert found.comparisons[1] == 2 * 2 * 2 * 2 and found.data[1] == "40,000 flights at 2 airports"
    assert "Exact WERM finished 20,000 flights in 2.0 s" in found.evidence[19]


def test_one_activity_can_refute_a_claim_on_all_and_prove_only_a_claim_on_some(judged):
    def rate(variant, stream):
        return 0.3 if variant.rule == "ewa" else as_the_thesis_says(variant, stream)

    videos("results/v", rate, activities=["coffee"], **FEW)
    found = judged()
    assert found.verdict[[10, 11, 12, 14]].tolist() == [UNDECIDED, UNTESTED, HOLDS, FAILS]
    assert found.evidence[10].startswith("10 cases: 1 for, 9 without results.")
    assert found.data[10] == "6 videos with coarse labels (6,000 frames), of 1 of the 10 activities"


def test_long_videos_of_persons_who_differ_are_still_few_observations(tmp_path):
    def rate(variant, stream):
        return 0.9 if variant.role == "single" and "P00" in stream else 0.1

    experiment = videos(tmp_path, rate, activities=["tea"], persons=5, rows=1000, **FEW)
    (study,) = studies_in(comparisons(experiment))
    case = Data({"coarse": study}).cases("coarse")[0]
    ftl, single = case.rules["ftl"], case.single
    rates = [[one.results[stream].error_rate for stream in case.streams] for one in (ftl, single)]
    expected = stats.ttest_rel(*rates).confidence_interval(1 - 0.05 / 3)
    assert Judge(among=3).gap(case, ftl, single)[1:] == pytest.approx(tuple(expected))
    assert ftl.minus(single, case.streams).high < 0 < expected.high


def test_an_airport_s_interval_is_the_report_s_and_a_sum_of_four_is_paired_too(tmp_path):
    (study,) = studies_in(comparisons(flights(tmp_path, **SMALL)))
    vw, erm = Data({"flights": study}).vw_and_erm()[0]
    judge = Judge(among=7)
    expected = vw.rules["ftl"].minus(vw.single, vw.streams, among=7)
    assert judge.gap(vw, vw.rules["ftl"], vw.single) == pytest.approx(expected)
    detour = [(vw.rules["ftl"], 1), (erm.single, -1), (erm.single, 1), (vw.single, -1)]
    assert judge.sum(vw, detour) == pytest.approx(expected)


def test_a_verdict_is_one_that_every_way_of_settling_the_open_cases_gives():
    for verdicts, needed in product(product(Verdict, repeat=3), (1, 1.5, 3)):
        ways = product(*({Verdict.HOLDS: [1], Verdict.FAILS: [0]}.get(one, [0, 1]) for one in verdicts))
        outcomes = tuple(np.unique([sum(way) >= needed for way in ways]).tolist())
        assert at_least(needed, verdicts) == {(True,): HOLDS, (False,): FAILS}.get(outcomes, UNDECIDED)


def test_each_clock_has_its_own_verdicts_and_the_thesis_s_year_goes_first(crm, judged):
    def no_gain(variant, stream):
        return 0.2 if variant.role == "single" else 0.3

    flights("results/a", no_gain, **SMALL, rows=200)
    assert set(judged("scheduled").verdict) == {UNTESTED}
    assert "crm run configs/airline-timetable.yaml --set data.year=2008\n" in crm("claims", "results").stdout
    flights("results/b", **SMALL, year=2007)
    flights("results/c", no_gain, **SMALL, year=2007, clock="scheduled")
    assert judged().loc[1, ["verdict", "results"]].tolist() == [HOLDS, "results/b"]
    assert judged("scheduled").loc[1, ["verdict", "results"]].tolist() == [FAILS, "results/c"]
    text = crm("claims", "results").stdout
    assert "airline.yaml" not in text and "\n  crm run configs/airline-cost.yaml\n" in text
    assert "In the timetable's order" in crm("claims", "results", "--brief", "--format", "markdown").stdout


def test_results_off_the_thesis_s_protocol_are_no_evidence(crm, judged):
    flights("results/late", **SMALL, feedback="delayed")
    tuned = [replace(one, learner_params={"rate": 0.5}) for one in made_up.variants(["sgd"], SMALL["grids"])]
    flights("results/tuned", learners=[], more=tuned[2:], **SMALL)
    assert set(judged().verdict) == {UNTESTED}
    assert "Against its single model: 8 ahead, 0 behind, 0 neither" in crm("claims", "results").stdout

    flights("results/half", learners=["sgd"], **SMALL)
    assert judged().verdict[[1, 2]].tolist() == [UNDECIDED, UNTESTED]
    assert judged().evidence[1].startswith("8 cases: 4 for, 4 without results.")


def test_a_folder_without_results_gets_the_commands_and_a_damaged_one_an_error(crm, root):
    Path("results").mkdir()
    text = crm("claims", "results").stdout
    assert "19 are not tested" in text
    configs = {word for word in text.split() if word.startswith("configs/")}
    assert len(configs) == 6 and all((root / config).is_file() for config in configs)
    assert "a summary only" in crm("claims", root / "results/published/airline").output
    Path("results/a").mkdir()
    Path("results/a/manifest.json").write_text("{")
    assert crm("claims", "results").exit_code == 1


def test_a_claim_that_is_not_tested_says_why(judged):
    single, *_, ftl, _ = list(made_up.variants(["sgd"], {"label-share": [0.1]}))[2:]
    found = replace(ftl, method_params=ftl.method_params | {"thresholds": "auto"})
    flights("results/a", learners=[], more=[single, found], **SMALL)
    evidence = judged().evidence
    assert "thresholds: auto" in evidence[1]
    assert "no results with immediate feedback on videos with fine labels" in evidence[11]
    flights("results/b", learners=["sgd"], **SMALL)
    assert "lack a learner" in judged().evidence[2]
