import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import rc_context

from crm.experiment.results import Experiment
from crm.report.comparison import comparisons
from crm.report.streams.error_panels import drawn as drawing_of
from crm.report.streams.error_rates import error_charts
from crm.report.streams.tables import overview
from crm.report.style import STYLE

CONFIG = """\
data: {source: table, path: t.csv, label: state, time: time, known_at: known_at, step: 10min, group: site}
feedback: [immediate, delayed]
learners: [sgd, nearest-mean]
methods:
  - single
  - majority
  - no-change
  - macro: {distance: label-share, thresholds: [0.3, 0.03], select: [ftl, ewa]}
"""


@pytest.fixture
def experiment(crm, root):
    pd.read_csv(root / "configs" / "toy.csv").assign(site=["A", "B"] * 750).to_csv("t.csv", index=False)
    Path("t.yaml").write_text(CONFIG)

    def run(*assignments):
        assert crm("run", "t.yaml", "--jobs", 1, *(f"--set={text}" for text in assignments)).exit_code == 0
        return Experiment.open(Path("results/t"))

    return run


def figures(experiment):
    with rc_context(STYLE):
        return {chart.name: drawing_of(chart).figure for chart in error_charts(comparisons(experiment))}


def ticks(figure):
    return {tick.get_position()[0]: tick.get_text() for tick in figure.axes[-1].get_xticklabels()}


def test_each_mark_is_its_result_under_the_thesis_label(experiment):
    figure = figures(experiment())["errors-label-share-delayed"]
    table = pd.read_csv("results/t/summary.csv").query("feedback == 'delayed'")
    assert [axes.get_title("left") for axes in figure.axes] == ["A", "B"]
    for axes, (_, rows) in zip(figure.axes, table.groupby("stream"), strict=True):
        names = rows.method.map({"single": "SR", "macro-ftl": "FTL", "macro-ewa": "EWA"})
        names = rows.learner.map({"sgd": "ERM-", "nearest-mean": "G-NB-"}) + names.fillna(
            rows.threshold.map(str)
        )
        expected = dict(zip(names.fillna(rows.method), 100 * rows.error_rate, strict=True))
        references, marks = axes.lines[-2:], axes.lines[:-2]
        drawn = {ticks(figure)[x]: y for line in marks for x, y in line.get_xydata()}
        drawn |= {
            name: line.get_ydata()[0]
            for name, line in zip(["majority", "no-change"], references, strict=True)
        }
        assert drawn == pytest.approx(expected)
        ringed = [line.get_ydata()[0] for line in marks if line.get_markerfacecolor() == "none"]
        best = rows[rows.method == "macro"].groupby("learner", sort=False).error_rate.min()
        assert ringed == pytest.approx(list(100 * best))


def test_grids_and_learners_that_differ_in_an_option_are_told_apart(experiment):
    grid = "{macro: {distance: window, thresholds: 1, history: %d}}"
    saved = experiment("learners=[sgd, {sgd: {rate: 0.5}}]", f"methods=[{grid % 1}, {grid % 2}]")
    figure = figures(saved)["errors-window-delayed"]
    assert list(ticks(figure).values()) == [
        f"ERM-1 rate={rate} history={history}" for rate in (0.05, 0.5) for history in (1, 2)
    ]


def test_a_whisker_is_the_interval_of_the_difference_from_the_single_model(experiment):
    saved = experiment("learners=sgd", "feedback=delayed")
    found, axes = comparisons(saved), figures(saved)["errors-label-share-delayed"].axes[0]
    fixed = found[0].grids[0].fixed[0]
    gap, single = fixed.minus(fixed.single, ["A"]), fixed.single.error(["A"])
    (_, low), (_, high) = axes.collections[1].get_segments()[0]
    assert (low, high) == pytest.approx((single + 100 * gap.low, single + 100 * gap.high))


def test_the_star_goes_to_the_best_result_without_hindsight(experiment):
    immediate, _ = overview(experiment())
    rows = pd.read_csv("results/t/summary.csv").query(
        "feedback == 'immediate' and stream == 'A' and method != 'macro'"
    )
    starred = {cell.plain for cell in immediate.columns[1].cells if "*" in cell.plain}
    assert starred == {f"*{100 * rows.error_rate.min():.2f}"}


def test_plot_needs_only_the_saved_results_and_drops_stale_figures(crm, experiment):
    experiment("methods=[majority]", "feedback=immediate")
    assert crm("plot", "results").exit_code == 0
    experiment("methods=[single, majority]", "feedback=delayed")
    Path("t.csv").unlink()
    shutil.move("results/t", "moved")
    assert crm("plot", "moved").exit_code == 0
    assert {path.name: path.read_bytes()[:4] for path in Path("moved/figures").glob("errors-*")} == {
        "errors-baselines-delayed.png": b"\x89PNG",
        "errors-baselines-delayed.pdf": b"%PDF",
    }


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (None, "holds no results"),
        ("{", "is damaged"),
        ("[]", "is damaged"),
        (json.dumps({"format": 99}), "Upgrade crm"),
    ],
)
def test_a_folder_that_cannot_be_plotted_gets_a_message(crm, manifest, message):
    if manifest:
        Path("manifest.json").write_text(manifest)
    result = crm("plot", ".")
    assert result.exit_code == 1
    assert message in result.output


def test_a_damaged_experiment_does_not_stop_the_others(crm, experiment):
    saved = experiment("methods=[majority]", "feedback=delayed")
    shutil.copytree("results/t", "results/b")
    Path("results/b", saved.manifest.results[0].file).write_text("")
    Path("results/a").mkdir()
    Path("results/a/manifest.json").write_text("{")
    result = crm("plot", "results")
    assert result.exit_code == 1
    assert result.output.count("damaged") == 2
    assert Path("results/t/report.html").is_file()


def test_the_overview_imports_no_heavy_library():
    code = "import sys, crm.report.kinds, crm.report.streams.tables; "
    code += "print({'scipy.special', 'matplotlib', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
