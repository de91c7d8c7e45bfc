"""The examples in the docs run, and so does the comparison that they quote."""

import re
import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest


def examples(root, page):
    return re.findall(r"```(python|yaml)\n(.*?)```", (root / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def toy(crm, root):
    """The start of the toy table, in the folder where commands run."""
    pd.read_csv(root / "configs" / "toy.csv").head(150).to_csv("toy.csv", index=False)


@pytest.mark.parametrize("position", range(3))
def test_the_live_examples_meet_their_own_assertions(root, position, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = examples(root, "live.md")
    assert len(found) == 3
    exec(found[position][1], {})


def test_the_daily_example_meets_its_own_assertions(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ((_, code),) = examples(root, "daily.md")
    exec(code, {})


def test_the_comparison_agrees_with_crm_run(crm, root, toy, monkeypatch, capsys):
    ((_, text),) = examples(root, "auto.md")
    Path("auto.yaml").write_text(text)
    crm("run", "auto.yaml", "--jobs", 1)
    summary = pd.read_csv("results/auto/summary.csv").set_index("method")
    monkeypatch.setattr(sys, "argv", ["compare_peers.py", "auto.yaml", "--feedback", "delayed"])
    runpy.run_path(str(root / "scripts" / "compare_peers.py"), run_name="__main__")
    header, _, row = (line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines())
    cells = dict(zip(header, row, strict=True))
    for column, method in {"single `sgd`": "single", "`no-change`": "no-change", "`auto`": "auto"}.items():
        assert cells[column] == f"{summary['errors'][method] / 1.5:.2f}"
    assert 0 < float(cells["ARF"]) < 60
