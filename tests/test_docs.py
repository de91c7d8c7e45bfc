"""The manual says what the product does: its tutorials run, its reference is current, its pages render."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# By these shares, a printed number may differ from the one shown. A count of rare rows moves in large steps.
TOLERANCES = {
    "tutorial-table": 0.01,
    "tutorial-forecast": 0.01,
    "tutorial-risk": 0.2,
    "tutorial-paper": 0.01,
    "engine": 0.01,
}


def check_shown(text, printed, tolerance):
    """The words must be the same, and the numbers close, since those of `auto` differ between processors."""
    number = r"\d+(?:\.\d+)?"
    found = re.search(f"({number})".join(map(re.escape, re.split(number, text))), printed)
    assert found, printed
    for shown, own in zip(re.findall(number, text), found.groups(), strict=True):
        last_digit = 10 ** -len(shown.partition(".")[2]) if "." in shown else 0
        assert float(own) == pytest.approx(float(shown), rel=tolerance, abs=1.5 * last_digit), text


@pytest.mark.parametrize("name", TOLERANCES)
def test_a_tutorial_prints_what_it_shows(name, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed, shown = "", 0
    for kind, text in re.findall(
        r"```(\w+)\n(.*?)```", (ROOT / "docs" / f"{name}.md").read_text(), re.DOTALL
    ):
        if kind == "sh":
            done = subprocess.run(
                ["bash", "-ec", text],
                cwd=tmp_path,
                env=os.environ | {"PATH": path, "COLUMNS": "200"},
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stderr
            printed = done.stdout
        elif kind == "text":
            check_shown(text, printed, TOLERANCES[name])
            shown += 1
        else:
            (tmp_path / text.split()[1]).write_text(text)
    assert shown


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run `python scripts/reference.py`"


def prose(page):
    """Without its blocks of code, in which a comment would look like a heading."""
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_row_of_a_table_has_the_cells_of_its_header(page):
    """GitHub ends a cell at every bar that has no backslash, even in code, and drops the cells left over."""
    for table in re.findall(r"^\|.*(?:\n.+)*", prose(page), re.MULTILINE):
        header, rule, *rows = table.splitlines()
        assert re.fullmatch(r"[|: -]+", rule), header
        bars = {row: len(re.findall(r"(?<!\\)\|", row)) for row in (header, rule, *rows)}
        assert not [row for row, count in bars.items() if count != bars[header]]
