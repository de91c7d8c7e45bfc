"""What the verdict says, and of which model."""

import html
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crm as package
from crm import OnlineModel


def alarms(rows=3000):
    random = np.random.default_rng(0)
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x, "alarm": np.where(x + random.normal(size=rows) / 2 > 2, "yes", "no")})


def test_the_page_gives_the_scores_of_the_saved_model_even_when_it_is_drawn_again(crm):
    (table := alarms()).to_csv("t.csv", index=False)
    flags = ["--label", "alarm", "--jobs", 1, "--method", "no-change", "--predictions", "p.csv"]
    crm("evaluate", "t.csv", *flags, "--save", "mine.crm")
    files = [Path("results/t", name) for name in ("verdict.json", "report.html")]
    verdict, page = (file.read_text() for file in files)
    files[1].unlink()
    assert crm("plot", "results/t").exit_code == 0
    assert [file.read_text() for file in files] == [verdict, page]

    verdict, page = json.loads(verdict), html.unescape(page)
    assert verdict["model"] == "no-change" != verdict["recommended"]
    assert "Saved: mine.crm holds the latest known label (no-change). Its log loss is" in page
    assert "scores and thresholds of “Latest known label (no-change)”" in page
    assert f"--save mine.crm --method {verdict['recommended']}".removesuffix(" --method auto") in page
    judged = pd.read_csv("p.csv").assign(hit=table.alarm == "yes")[verdict["warm_up"] :]
    caught = judged.nlargest(75, "p_yes").hit.sum()
    assert caught < judged.hit.sum() / 4
    assert f"caught {caught} of {judged.hit.sum()} rows with alarm = yes" in page


def test_the_gain_is_over_the_best_simple_answer_and_an_error_has_its_unit():
    random = np.random.default_rng(0)
    x = random.normal(size=1200)
    y = 500 + x + random.normal(size=1200).cumsum()
    table = pd.DataFrame({"x": x, "weight": [f"{value:.2f} kg" for value in y]})
    found = package.evaluate(table, label="weight", target="number")
    losses = found.summary.set_index("method").mae
    gain = 1 - losses[found.verdict["recommended"]] / losses["no-change"]
    assert f"is {gain:.1%} lower than the {losses['no-change']:.3f} of the best simple answer" in repr(found)
    assert f"the full model was off by {losses['auto']:#.4g} kg." in repr(found)
    assert "is thin" not in repr(found)


def test_the_seasonal_answer_is_named_after_the_period_that_it_chose():
    hours = pd.date_range("2024-01-01", periods=1000, freq="h")
    table = pd.DataFrame({"t": hours, "y": np.resize(np.random.default_rng(0).uniform(1, 9, 168), 1000)})
    verdict = package.evaluate(table, label="y", time="t", target="number").verdict
    assert (verdict["recommended"], verdict["losses"]["seasonal"]) == ("seasonal", 0)
    assert "Just use the latest known label of the same time of the week" in verdict["lines"][0]


def test_a_short_table_gets_a_best_bet_and_a_word_on_how_little_it_rests_on():
    table = pd.DataFrame({"day": pd.date_range("2024", periods=12), "y": np.arange(12.0) ** 2})
    text = repr(package.evaluate(table, label="y", time="day", target="number"))
    assert "The evidence is thin, but this is the best bet." in text
    assert "Judged: the last 6 rows, from 2024-01-07 to 2024-01-12. The first 6 rows served only" in text
    assert "With so few rows" in text


def test_intervals_are_not_doubted_for_what_chance_explains():
    table = pd.DataFrame({"day": pd.date_range("2024", periods=10), "y": np.resize([1.0, 2.0, 4.0], 10)})
    found = package.evaluate(table, label="y", time="day", target="number", method="no-change")
    assert found.summary.set_index("method").interval_coverage["no-change"] in (0.8, 1)
    assert "intervals held" not in repr(found)


@pytest.mark.parametrize("name", ["-t.csv", "~t.csv", "a [1] *.csv", "it's\n$x.csv", "東京.csv"])
def test_the_command_works_whatever_the_files_name(crm, monkeypatch, name):
    monkeypatch.setattr("crm.report.page.write_report", lambda *_: None)
    alarms(60).rename(columns={"x": "a, b", "alarm": "-y"}).to_csv(f"./{name}", index=False)
    verdict = package.evaluate(f"./{name}", label="-y", features=["a, b"]).verdict
    result = crm(*shlex.split(verdict["command"])[1:], "--jobs", 1)
    assert verdict["command"] in result.stdout
    assert OnlineModel.load("model.crm").status()["method"] == verdict["recommended"]
