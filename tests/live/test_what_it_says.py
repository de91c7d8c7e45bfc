"""Verdicts, advice and warnings that would mislead on some kinds of table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from days import bookings, started

import crm as library
from crm import CrmError, OnlineModel


def test_no_verdict_comes_from_rows_that_all_precede_the_first_label():
    """An export by the day of arrival, where the large orders are booked earlier than the small ones."""
    random = np.random.default_rng(0)
    y = (random.random(600) < 0.3).astype(int)
    arrival = pd.Timestamp("2024-07-01") + pd.to_timedelta(random.integers(60, size=600), "D")
    booked = arrival - pd.to_timedelta(random.integers(1, np.where(y, 300, 200)), "D")
    table = pd.DataFrame({"booked": booked, "arrival": arrival, "x": random.normal(size=600), "y": y})
    table["y"] = table.y.astype("Int64").where(arrival < "2024-08-15")
    with pytest.raises(CrmError, match="first label became known at 2024-07-01"):
        library.evaluate(table, label="y", time="booked", known_at="arrival", target="number")


def test_a_forecaster_s_decline_is_measured_against_its_errors_of_one_step():
    """Thirty steps ahead, a random walk's errors are so large that they would hide the decline."""
    steps = np.random.default_rng(0).normal(size=900) * np.where(np.arange(900) < 700, 1, 2.5)
    table = pd.DataFrame({"day": pd.date_range("2020", periods=900), "y": steps.cumsum()})
    model = OnlineModel(method="no-change", target="number")
    model.update(table[:700], label="y", time="day", horizon=30)
    model.update(table[700:])
    status = model.status()
    assert status["trained"]["horizon"] == "30" and status["trained"]["mae"] > status["since"]["mae"]
    assert [warning["kind"] for warning in status["warnings"]] == ["worse"]


def test_an_old_file_that_comes_again_leaves_its_scores_in_place(crm):
    table = bookings(300)
    started(table[:200]).save("model.crm")
    for day in range(12):  # more than the model remembers
        table[200 + 5 * day : 205 + 5 * day].to_csv(f"{day}.csv", index=False)
        crm("update", "model.crm", f"{day}.csv", "--out", f"scores-{day}.csv")
    scores = Path("scores-0.csv").read_text()
    assert "stays as it is" in crm("update", "model.crm", "0.csv", "--out", "scores-0.csv").stderr
    assert Path("scores-0.csv").read_text() == scores and scores.count("\n") == 6
    table[:5][["id", "y"]].to_csv("labels.csv", index=False)  # which must not pass for that day's scores
    crm("update", "model.crm", "labels.csv", "--out", "scores-0.csv")
    assert Path("scores-0.csv").read_text().count("\n") == 1


def test_an_update_says_when_it_fills_whole_days_with_zeros():
    days = pd.date_range("2024", periods=45).repeat(2)
    table = pd.DataFrame({"day": days, "shop": ["a", "b"] * 45, "y": 1 + np.arange(90) % 5})
    model = OnlineModel(method="no-change", target="number")
    model.update(table[:80], label="y", time="day", group="shop", gaps="zero")
    assert model.update(table[80:81]).notes == ["Added a label of 0 for 1 period without a row."]
    assert "no group has a row in 3 periods from 2024-02-11" in model.update(table[88:]).notes[1]


def test_rows_that_share_dates_get_no_advice_that_they_cannot_follow(crm):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2024-03-01") + pd.to_timedelta(random.integers(300, size=900), "D")
    table = pd.DataFrame({"day": days, "lead_time": random.integers(300, size=900)})
    table.assign(y=random.normal(size=900)).to_csv("rooms.csv", index=False)
    said = crm("evaluate", "rooms.csv", "--label", "y", "--time", "day", "--target", "number", "--jobs", 1)
    assert said.exit_code == 0 and "Labels were taken as known at once" in said.output
    for advice in ("rest of their time", "--horizon", "clocks go back"):
        assert advice not in said.output
