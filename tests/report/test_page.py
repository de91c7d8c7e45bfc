import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crm.report.comparison import comparisons
from crm.report.streams import error_rates, report, timeline
from crm.report.verdict.runs import run_verdict

NAMES = ["<img src=x>", "$a_{b$", "../up", "=1+1", "東京</script>"]


@pytest.fixture(autouse=True)
def one_timeline(monkeypatch):
    monkeypatch.setattr(timeline, "MOST_STREAMS", 1)


def page(crm):
    result = crm("plot", "results")
    assert result.exit_code == 0, result.output
    return Path("results/t/report.html").read_text("utf-8")


@pytest.mark.filterwarnings("error:Glyph")
def test_the_page_has_the_verdict_failures_and_provenance_with_names_as_text(crm, saved, regimes, without):
    experiment = without(
        saved(regimes(1000, NAMES)),
        lambda stream, method: stream == "../up" or (stream, method) == ("=1+1", "single"),
    )
    text = page(crm)
    manifest = experiment.manifest
    for part in [
        *run_verdict(comparisons(experiment)),
        *manifest.failures,
        manifest.command,
        manifest.data_sha256,
        "label: y",
    ]:
        assert part in html.unescape(text)
    assert "&lt;img src=x&gt;" in text
    assert text.count("</script>") == 1
    assert {source[:22] for source in re.findall(r'<\w+ [^>]*(?:src|href)="([^#"][^"]*)', text)} == {
        "data:image/png;base64,"
    }
    assert {path.stem for path in Path().rglob("*.png")} == {
        "errors-label-share-immediate",
        "stream-1",
        "thresholds",
    }


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_streams_of_one_row_and_one_class(crm, saved):
    table = {"x": np.sin(range(41)), "y": [0] * 41, "site": ["A"] + ["B"] * 40}
    table["t"] = pd.date_range("2024", periods=41, freq="min")
    saved(table, data={"classes": [0, 1], "time": "t"})
    text = page(crm)
    assert "<td>majority<td>B<td>baseline<td>0.00 <small>(0.00, 9.10)</small>" in text
    assert "<td>majority<td>A<td>baseline<td>0.00<td>" in text
    assert "<td>nan" not in text


def test_very_many_streams_are_averaged_and_the_page_says_what_it_leaves_out(
    crm, saved, regimes, monkeypatch
):
    monkeypatch.setattr(error_rates, "MOST_PANELS", 5)
    monkeypatch.setattr(report, "MOST_ROWS", 8)
    saved(regimes(360, [f"s{at}" for at in range(12)]), ["single", "majority"])
    assert "The first 4 of 12 streams" in page(crm)
    assert [path.name for path in Path().rglob("errors*.png")] == ["errors-baselines-immediate.png"]
