"""Tasks through the command line: sources, results, figures and the manual."""

import csv
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from crm.datasets.tasks.flights import _days
from crm.datasets.tasks.simulated import SimulatedTasks
from crm.datasets.tasks.split import Split
from crm.datasets.tasks.table import TableTasks
from crm.experiment.config import load_config
from crm.experiment.kinds.task_risks import measure
from crm.methods.base import Variant
from crm.streams.stream import Stream, steps_by_time


def summary(name):
    with Path(f"results/{name}/summary.csv").open() as file:
        return list(csv.DictReader(file))


def write_table(path, change=lambda row, value: value, labels=("no", "yes")):
    """Twelve shops in an order that is not their names', and a last one with one row."""
    random, lines = np.random.default_rng(0), ["shop,size,kind,sold"]
    for row in range(481):
        size, shop = random.normal(50, 10), 12 - row // 40
        sold = labels[int(size > 50) ^ shop % 2 if len(labels) == 2 else row % 3]
        lines.append(f"s{shop},{change(row, size):.4f},{'ab'[row % 2]},{sold}")
    path.write_text("\n".join(lines))
    return path


def test_the_shipped_config_runs_resumes_and_plots(crm, root):
    command = ["run", root / "configs/mtlab.yaml", "--jobs", 1, "--set", "data.tasks=60"]
    command += ["--set", "data.patterns=[identical, alternating]"]
    assert "True risk, mean over tasks" in crm(*command).output
    rows = [row for row in summary("mtlab") if row["stream"] == "alternating"]
    risk = {(row["method"], row["distance"]): float(row["risk"]) for row in rows}
    assert risk["mtlab", ""] == pytest.approx(0.5, abs=0.01)
    assert risk["mtlab-ms", "discrepancy"] == risk["mtlab-ms", "labelled"] < risk["mtlab", ""] - 0.25
    assert [row["models"] for row in rows[:5]] == ["60", "1", "1", "2", "2"]
    assert {row["error_rate"] for row in rows} == {""}
    assert "saved already" in crm("run", "results/mtlab/resolved-config.yaml", "--jobs", 1).output
    assert crm("plot", "results/mtlab").exit_code == 0
    drawn = {path.stem for path in Path("results/mtlab/figures").glob("*.png")}
    assert drawn == {"task-risk", "task-regret", "task-lifelong", "task-bounds"}
    assert "has the lowest true risk" in Path("results/mtlab/report.html").read_text()
    assert len(load_config(root / "configs/mtlab-airline.yaml").methods) > 3


def test_a_table_is_split_by_a_column(crm, tmp_path):
    write_table(tmp_path / "shops.csv")
    Path("shops.yaml").write_text(
        "data: {source: table-tasks, path: shops.csv, label: sold, task: shop, probe: 0.4}\n"
        "methods: [{mtlab: {eta: 30}}, {mtlab-ms: {eta: 30, thresholds: 0.6}}]"
    )
    assert "Left out 1 of 13 tasks" in crm("run", "shops.yaml", "--jobs", 1).output
    one, several = summary("shops")
    assert several["models"] == "2"
    assert float(several["risk"]) < 0.25 < 0.35 < float(one["risk"])

    for change, message in [
        ("methods={mtlab-ms: {distance: discrepancy}}", "only simulated tasks"),
        ("data.probe=0", "Raise `probe`"),
        ("data.probe=0.7", "less than 1"),
        ("data.group=kind", "does not apply"),
        ("data.classes=[no]", "does not list"),
        ("data.task=size", "enough labelled rows"),
        ("methods={mtlab: {family: lineal}}", "Did you mean 'linear'"),
    ]:
        result = crm("run", "shops.yaml", "--set", change)
        assert (result.exit_code, message in result.output) == (1, True), result.output
    write_table(tmp_path / "shops.csv", labels="abc")
    assert "Set `family: network`" in crm("run", "shops.yaml").output
    several = "methods={pooled: {family: [finite, network], hidden: 2}}"
    assert crm("run", "shops.yaml", "--jobs", 1, "--set", several).exit_code == 0


def test_held_out_rows_and_later_tasks_do_not_reach_the_scaler(tmp_path):
    source = TableTasks(path=write_table(tmp_path / "t.csv"), label="sold", task="shop")
    before = source.dataset(tmp_path).streams["t"]()
    assert [task.name for task in before.tasks] == [f"s{shop}" for shop in range(12, 0, -1)]
    train, probe, test = source.parts(np.arange(40), 0, "s12")
    assert sorted([*train, *probe, *test]) == list(range(40))
    changed = {probe[0], test[0], *range(80, 481)}
    write_table(tmp_path / "t.csv", lambda row, value: value + 1000 * (row in changed))
    after = source.dataset(tmp_path).streams["t"]()
    for old, new in zip(before.tasks[:2], after.tasks, strict=False):
        np.testing.assert_array_equal(old.train.x, new.train.x)
        np.testing.assert_array_equal(old.test.x[1:], new.test.x[1:])
    assert after.tasks[0].test.x[0, 0] > 50


def test_flights_are_split_by_day_into_disjoint_parts():
    times = np.datetime64("2013-01-01T00:00") + np.arange(49) * np.timedelta64(1, "h")
    stream = Stream("EWR", np.arange(49.0)[:, None], np.arange(49) % 2, [0, 1], *steps_by_time(times))
    days = _days(lambda: stream, Split(), 0)
    assert ([task.name for task in days.tasks], days.left_out) == (["2013-01-01", "2013-01-02"], 1)
    parts = [part.x[:, 0].tolist() for part in (days.tasks[1].train, days.tasks[1].probe, days.tasks[1].test)]
    assert [*map(len, parts)] == [13, 4, 7]
    assert sorted(value for part in parts for value in part) == list(range(24, 48))
    fewer = _days(lambda: stream, Split(probe=0, rows=5), 0).tasks[1]
    assert (len(fewer.train.y), fewer.test.x[:, 0].tolist()) == (5, parts[2])


@pytest.mark.parametrize("method", ["independent", "pooled", "mtlab", "mtlab-ms"])
def test_nothing_learns_from_the_test_the_probe_or_a_later_task(method):
    def flipped(part):
        return [
            t._replace(**{part: getattr(t, part)._replace(y=1 - getattr(t, part).y)}) for t in whole.tasks
        ]

    def risk(tasks):
        return measure(replace(whole, tasks=tasks), variant, 0).columns["risk"]

    whole = SimulatedTasks(tasks=12).stream("clustered", 0)
    routing = ("labelled", 0.41) if method == "mtlab-ms" else (None, None)
    variant = Variant(method, "linear", *routing, {"eta": 3})
    expected = risk(whole.tasks)
    np.testing.assert_allclose(risk(flipped("test")), 1 - expected)
    np.testing.assert_allclose(risk(flipped("probe")), expected)  # which leaves the distances as they are
    np.testing.assert_array_equal(risk(SimulatedTasks(tasks=7).stream("clustered", 0).tasks), expected[:7])


def test_simulated_rows_follow_their_distribution():
    task = SimulatedTasks(tasks=1, rows=50_000, noise=0.2, shift=1).stream("identical", 0).tasks[0]
    for sample in (task.train, task.test):
        assert sample.weights @ ((sample.x[:, 0] > 0) != sample.y) == pytest.approx(0.2, abs=0.005)
        assert sample.weights @ sample.x[:, 0] ** 2 == pytest.approx(0.7232, abs=0.005)  # (1 + I₁/I₀) / 2


def test_the_manuals_example_prints_what_it_says(root, capsys):
    code = re.search(r"```python\n(.*?)```", (root / "docs/multitask.md").read_text(), re.DOTALL)[1]
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", code)


def test_other_experiments_do_not_import_the_library():
    code = "import sys, crm.experiment.kinds.tasks, crm.report.tasks.tables; "
    code += "print('crm.multitask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_equal_values_are_equal_features_in_every_task(tmp_path):
    path = write_table(tmp_path / "t.csv", lambda row, value: 10 * (row // 40 % 2) + row % 2)
    tasks = TableTasks(path=path, label="sold", task="shop").dataset(tmp_path).streams["t"]().tasks
    values = [{*task.train.x[:, 0], *task.test.x[:, 0]} for task in tasks]
    assert values[0::2] == [values[0]] * 6
    assert values[1::2] == [values[1]] * 6
    assert min(values[1]) > max(values[0])
