"""`scripts/reproduce.py`, on a project of two experiments, one of which lacks its data."""

import runpy
import shutil

import pandas as pd

COMMAND = "<!-- crm table results/small --no-intervals -->\n\n"


def test_it_publishes_what_it_can_rewrites_the_tables_and_says_what_it_skipped(root, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(root / "scripts")
    script = runpy.run_path(str(root / "scripts" / "reproduce.py"))
    for folder in ("configs", "docs"):
        (tmp_path / folder).mkdir()
    for name in ("toy.csv", "airline.yaml"):
        shutil.copy(root / "configs" / name, tmp_path / "configs")
    (tmp_path / "configs" / "small.yaml").write_text(
        "data: {source: table, path: toy.csv, label: state}\nmethods: majority"
    )
    (page := tmp_path / "docs" / "page.md").write_text(f"Before.\n\n{COMMAND}| stale |\n\nAfter.\n")

    claims = "<!-- crm claims results --brief -->\n\n%s\n\n<!-- end -->\n\nAfter.\n"
    (readme := tmp_path / "README.md").write_text(claims % "All hold.\n\n| stale |")

    skipped = script["reproduce"](script["Project"](tmp_path, jobs=1))

    assert list(skipped) == ["airline"] and "crm fetch-data airline" in skipped["airline"]
    rate = pd.read_csv(tmp_path / "results/published/small/summary.csv").error_rate.item()
    text = page.read_text()
    assert text.startswith(f"Before.\n\n{COMMAND}| Result") and text.endswith("|\n\nAfter.\n")
    assert f"| majority | {100 * rate:.2f} |" in text and "stale" not in text
    assert readme.read_text() == claims % "Of the 19 claims in the thesis's chapter 4, 19 are not tested."

    (tmp_path / "results/published/airline").mkdir()  # the docs would lose what they say of it
    assert "not here: airline" in script["reproduce"](script["Project"](tmp_path), ["claims"])["claims"]
