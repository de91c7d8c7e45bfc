"""Several seeds, data sets and options in one config, each held against separate runs."""

from pathlib import Path

import numpy as np
import pandas as pd
import parts
import pytest

from crm import CrmError, OnlineModel, load_results
from crm.experiment.results import Experiment

TOY = "{source: table, path: toy.csv, label: state, time: time, step: 10min, known_at: known_at}"
MACRO = "macro: {distance: label-share, thresholds: [0.03, 0.3], select: [ewa, ftl, hedge]}"
ORDER = ["stream", "method", "learner", "threshold", "params"]


def ordered(summary):
    return (
        summary.drop(columns="seconds", errors="ignore")
        .sort_values(ORDER, kind="stable")
        .reset_index(drop=True)
    )


@pytest.mark.parametrize(
    "config",
    [
        f"data: {TOY}\nlearners: [sgd, parts.SeededLearner]\nmethods: [single, parts.Guess, {MACRO}]",
        "data: {source: parts.noise, label: y}\nmethods: [single, no-change]",
        "data: {source: processes, processes: markov, steps: 50, seeds: 2}\nmethods: [single, no-change]",
        "data: {source: simulated-tasks, patterns: iid, tasks: 6}\nmethods: {mtlab: {family: finite}}",
    ],
    ids=["streams", "source", "processes", "tasks"],
)
def test_a_list_of_seeds_gives_what_each_gives_alone(experiment, config):
    together, steps = experiment(f"seed: [3, 0]\n{config}"), []
    for seed in (3, 0):
        alone = experiment(f"seed: {seed}\n{config}", name=f"seed-{seed}")
        own = together.summary[together.summary.seed == seed].drop(columns="seed")
        pd.testing.assert_frame_equal(ordered(own), ordered(alone.summary))
        steps.append(ordered(alone.steps()))
        pd.testing.assert_frame_equal(ordered(together.steps(seed=seed).drop(columns="seed")), steps[-1])
    assert not steps[0].equals(steps[1])

    saved = Experiment.open(together.folder)
    result = next(result for result in saved.manifest.results if result.is_random)
    column = next(name for name in ("errors", "excess_risk", "risk") if name in steps[0])
    each = [saved.of_seed(run.seed).steps(run)[column].to_numpy() for run in result.repeats]
    np.testing.assert_allclose(saved.steps(result)[column], np.mean(each, axis=0))
    assert result.errors == np.mean([run.errors for run in result.repeats])


def test_seeds_share_the_work_that_is_not_random(experiment):
    (taught := parts.CALLS).clear()
    config = f"data: {TOY}\nlearners: parts.OldLearner\nmethods: [single, {MACRO}]"
    experiment(config, name="one")
    once = len(taught)
    assert len(experiment(f"seed: [0, 1, 2]\n{config}").summary) == 3 * 6
    assert len(taught) == 2 * once
    experiment(f"seed: 2\n{config}")
    assert len(taught) == 2 * once


def test_seeds_that_give_streams_of_different_lengths_are_refused(experiment):
    config = "seed: [0, 1]\ndata: {source: parts.noise, label: y, options: {growing: true}}\nmethods: single"
    experiment(config, fails="cannot be averaged")


def test_lists_of_options_are_their_combinations(experiment):
    config = f"data: {TOY}\nlearners: %s\nmethods: [%s]"
    macro = "macro: {distance: label-share, history: %s, thresholds: [0.03, 0.3]}"
    short = experiment(config % ("{sgd: {rate: [0.05, 0.5]}}", macro % "[1, 5]")).summary
    long = experiment(config % ("[sgd, sgd: {rate: 0.5}]", f"{macro % 1}, {macro % 5}"), name="long").summary
    assert len(short) == 8
    assert short.drop(columns="seconds").equals(long.drop(columns="seconds"))
    experiment(config % ("sgd", macro % "[1, 0]"), fails="history: should be greater than or equal to 1")
    many = str(list(range(1, 201)))
    experiment(config % ("sgd", macro % f"{many}, max_models: {many}"), fails="list at most 200")
    with pytest.raises(CrmError, match="one value for each option"):
        OnlineModel([0, 1], method="single", learner={"sgd": {"rate": [0.05, 0.5]}})


def test_several_data_sets_give_what_each_gives_alone(experiment):
    pd.read_csv("toy.csv").assign(site=["A", "B"] * 150).to_csv("sites.csv", index=False)
    sites = "{source: table, path: sites.csv, label: state, features: load, group: site}"
    noise = "{source: parts.noise, label: y, options: {rows: %s}}"
    methods = f"methods: [single, {MACRO}]"
    together = experiment(f"data: [{TOY}, {sites}, {noise % '{each: [40, 50]}'}]\n{methods}").summary
    assert list(together.stream.unique()) == ["toy", "sites/A", "sites/B", "noise rows=40", "noise rows=50"]
    assert "sites does not say when its labels are known" in experiment.output
    assert set(together.feedback) == {"delayed"}
    each = [TOY, sites, noise % 40, noise % 50]
    alone = [experiment(f"data: {data}\n{methods}", name="alone").summary.errors for data in each]
    assert together.errors.tolist() == pd.concat(alone).tolist()
    again = experiment(Path("results/run/resolved-config.yaml").read_text()).summary
    assert "30 of 30 results are saved" in experiment.output
    assert again.equals(together)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (TOY, "two data sets are the same"),
        (TOY.replace("state", "load, target: number"), "the same `target` and `loss`"),
        ("{source: processes}", "data[1].source: this is for another kind of experiment"),
        ("{source: table, path: a.csv}", "data[1]: the key 'label' is missing"),
    ],
)
def test_data_sets_that_do_not_go_together_are_refused(experiment, second, message):
    experiment(f"data: [{TOY}, {second}]\nmethods: single", fails=message)


def test_the_frames_agree_with_the_data_and_keep_names_as_text(experiment):
    names = ["007", "=1+1", "NA x"]
    table = pd.read_csv("toy.csv").assign(site=names * 100)
    table.to_csv("toy.csv", index=False)
    results = experiment(f"data: {TOY[:-1]}, group: site}}\nmethods: [single, majority]")
    assert list(results.summary.stream.unique()) == names
    rows = results.predictions(stream="007", method="single")
    assert rows.label.tolist() == table.state[table.site == "007"].tolist()
    assert (rows.label != rows.prediction).sum() == results.summary.errors[0]
    totals = results.steps().groupby(["stream", "method"], sort=False)[["rows", "errors"]].sum()
    assert totals.to_numpy().tolist() == results.summary[["rows", "errors"]].to_numpy().tolist()
    with pytest.raises(CrmError, match="Did you mean 'single'"):
        results.steps(method="singel")

    (results.folder / "manifest.json").unlink()
    pd.testing.assert_frame_equal(load_results("results").summary, results.summary)
    with pytest.raises(CrmError, match="a summary only"):
        load_results("results").steps()


def test_results_of_format_1_load(root):
    results = load_results(root / "tests" / "stored" / "format-1" / "results" / "run")
    assert results.summary.errors.tolist() == pd.read_csv(results.folder / "summary.csv").errors.tolist()
    assert results.steps().errors.sum() == results.summary.errors.sum()
    assert len(results.predictions()) == results.summary.rows.sum()
