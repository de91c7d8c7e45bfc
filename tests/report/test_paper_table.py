import io

import pandas as pd
import pytest

from crm.report.formats import latex, markdown
from crm.report.tables import Table

NAMES = ["<img src=x>", "$a_{b$", "../up", "=1+1"]


def test_csv_has_every_result_with_its_measures(crm, saved, regimes):
    saved(regimes(1200, NAMES))
    table = pd.read_csv(io.StringIO(crm("table", "results", "--format", "csv").stdout))
    summary = pd.read_csv("results/t/summary.csv")
    assert set(summary.stream) == {*NAMES[:3], "'=1+1"}
    assert set(table.stream) == {*summary.stream, "all (mean)"}
    for stream, expected in summary.groupby("stream"):
        rows = table[table.stream == stream].set_index("result")
        assert sorted(rows.error_rate) == pytest.approx(sorted(expected.error_rate))
        assert (rows.error_rate.between(rows.error_rate_low, rows.error_rate_high, "neither")).all()
        rate, ftl = rows.error_rate, rows.loc["sgd macro label-share ftl"]
        assert ftl.minus_single == pytest.approx(ftl.error_rate - rate["sgd single"])
        assert ftl.minus_no_change == pytest.approx(ftl.error_rate - rate["no-change"])
        assert ftl.kappa_temporal == pytest.approx(1 - ftl.error_rate / rate["no-change"])
        best = expected.query("method == 'macro'").error_rate.min()
        assert list(rate[rows.setting == "best in hindsight"]) == pytest.approx([best])


def test_the_paper_table_has_a_column_per_stream_and_leaves_failures_blank(crm, saved, regimes, without):
    without(saved(regimes(600, ["A", "B"])), lambda *result: result == ("B", "macro"))
    best = pd.read_csv("results/t/summary.csv").query("stream == 'A' and method == 'macro'").error_rate.min()
    lines = crm("table", "results/t").stdout.splitlines()
    assert lines[2:4] == ["| Result | A | B |", "|---|--:|--:|"]
    assert lines[-1].startswith(f"| sgd macro label-share best in hindsight | {100 * best:.2f} (")
    assert lines[-1].endswith(") |  |")
    assert rf"hindsight & {100 * best:.2f} {{\tiny (" in crm("table", "results/t", "--format", "latex").stdout


@pytest.mark.parametrize(
    ("name", "in_latex", "in_markdown"),
    [
        ("<img src=x>", r"\textless{}img src=x\textgreater{}", "&lt;img src=x>"),
        ("$a_{b$", r"\$a\_\{b\$", r"\$a\_{b\$"),
        ("[a|b]\n\\c 5%", r"{[}a\textbar{}b] \textbackslash{}c 5\%", r"\[a\|b\] \\c 5%"),
    ],
)
def test_names_stay_text(name, in_latex, in_markdown):
    table = Table.from_rows(name, [name], [[name]])
    assert latex(table).count(in_latex) == 3
    assert markdown(table).count(in_markdown) == 3
