"""Forecasts of numbers: the learners and baselines against plain versions, and `auto` on awkward series."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plain
import pytest
from generated import FEEDBACKS, numbers, outcomes
from sklearn.linear_model import Ridge as PeerRidge

from crm import OnlineModel
from crm.engine.targets import HIGH, LOW
from crm.learners import Ridge
from crm.methods import Auto, Mean, Median, NoChange, Seasonal, Single
from crm.streams.stream import Stream

RANDOM, ROWS = np.random.default_rng(0), 3000
HOURS = np.datetime64("2024-01-01", "us") + np.arange(ROWS) * np.timedelta64(1, "h")
DAILY = 100 + 30 * np.sin(np.arange(ROWS) * 2 * np.pi / 24) + RANDOM.normal(0, 3, ROWS)


def forecasts(y, method=None, hours=1, times=HOURS):
    known_at = times + np.timedelta64(hours, "h")
    data = Stream("s", np.zeros((len(y), 1)), 1.0 * y, None, np.arange(len(y) + 1), times, known_at)
    (found,) = outcomes(method or Auto(), data, "delayed")
    return np.array(found.predictions), np.array(found.answers)


@pytest.fixture(scope="module")
def usual_error():
    return abs(forecasts(DAILY)[0] - DAILY)[2000:].mean()


def known_rows(data, feedback):
    """For each row, those whose labels it may use."""
    known = []
    for rows, batch in zip(plain.step_rows(data), plain.batches(data, feedback), strict=True):
        known = [*known, *batch]
        yield from ((row, known) for row in rows if known)


@pytest.mark.parametrize("feedback", FEEDBACKS)
@pytest.mark.parametrize("penalty", [0.01, 5.0])
def test_ridge_is_scikit_learns(feedback, penalty):
    data = numbers(0, steps=30)
    (found,) = outcomes(Single(), data, feedback, [Ridge(penalty=penalty)])
    for row, known in known_rows(data, feedback):
        expected = PeerRidge(penalty).fit(data.x[known], data.y[known]).predict(data.x[[row]])[0]
        assert found.predictions[row] == pytest.approx(max(expected, 0))


@pytest.mark.parametrize("feedback", FEEDBACKS)
def test_mean_is_that_of_the_known_labels(feedback):
    data = numbers(1)
    (found,) = outcomes(Mean(), data, feedback)
    for row, known in known_rows(data, feedback):
        assert found.predictions[row] == pytest.approx(data.y[known].mean())


@pytest.mark.parametrize("feedback", FEEDBACKS)
def test_median_is_that_of_the_known_labels(feedback):
    data = numbers(1)
    (found,) = outcomes(Median(), data, feedback)
    for row, known in known_rows(data, feedback):
        assert found.predictions[row] == pytest.approx(np.median(data.y[known]))


def test_the_median_of_many_labels_favours_neither_early_nor_late_ones():
    found, _ = forecasts(np.arange(ROWS), Median())
    assert found[-1] == pytest.approx(ROWS / 2, rel=0.08)


@pytest.mark.parametrize("period", [12, 24, 168])
def test_seasonal_finds_its_period_online(period):
    random = np.random.default_rng(0)
    y = np.resize(random.uniform(50, 150, period), ROWS) + random.normal(size=ROWS).cumsum()
    found, _ = forecasts(y, Seasonal(periods=[12, "1d", "7d", "1y"]))
    assert found[1000:] == pytest.approx(y[1000 - period : -period])


@pytest.mark.parametrize(("spacing", "back"), [("D", 364), ("W", 52), ("MS", 12), ("QS", 4)])
def test_a_year_suits_the_spacing(spacing, back):
    times = pd.date_range("1990", periods=400, freq=spacing).to_numpy("M8[us]")
    found, _ = forecasts(DAILY[:400], Seasonal(periods="1y"), times=times)
    assert found[370:] == pytest.approx(DAILY[370 - back : 400 - back])


@pytest.mark.parametrize(
    ("period", "hours", "back"), [(None, 1, 24), (None, 30, 48), ("7d", 1, 168), (5, 7, 10)]
)
def test_seasonal_repeats_the_latest_known_label_whole_periods_back(period, hours, back):
    found, _ = forecasts(DAILY, Seasonal(period=period), hours)
    assert found[200:] == pytest.approx(DAILY[200 - back : -back])


@pytest.mark.parametrize("hours", [1, 24])
@pytest.mark.parametrize(
    "y",
    [DAILY, RANDOM.normal(size=ROWS).cumsum(), RANDOM.standard_t(3, ROWS) * (1 + np.arange(ROWS) // 500 % 2)],
    ids=["season", "walk", "bursts"],
)
def test_nine_labels_in_ten_lie_in_their_intervals(y, hours):
    _, answers = forecasts(y, hours=hours)
    assert 0.88 < np.mean((answers[:, LOW] <= y) & (y <= answers[:, HIGH])) < 0.92


def test_leaving_runs_out_of_the_features_rung_changes_no_other_result():
    rungs = ["features", "history", "regimes"]
    usual = outcomes(Auto(rungs=rungs), numbers(0), "delayed")
    _, without_runs, *others = outcomes(Auto(rungs=rungs, follow_runs=False), numbers(0), "delayed")
    assert [one.answers for one in others] == [one.answers for one in usual[1:]]
    assert without_runs.answers != usual[0].answers


def test_a_season_is_forecast_almost_to_the_noise():
    found, _ = forecasts(DAILY, hours=24)
    assert abs(found - DAILY)[1000:].mean() < 1.07 * 3 * np.sqrt(2 / np.pi)


def test_counts_with_many_zeros_are_never_forecast_below_zero():
    y = np.random.default_rng(0).poisson(0.1, ROWS)
    found, answers = forecasts(y)
    assert answers.min() == 0
    assert abs(found - y).mean() < 1.15 * y.mean()


def test_a_constant_is_forecast_exactly():
    assert forecasts(np.full(ROWS, 7.5))[0][1:] == pytest.approx(7.5)


@pytest.mark.parametrize(
    ("y", "factor"),
    [
        (np.where(np.arange(ROWS) < 1500, 1, 10) * DAILY, 10),
        (np.where(np.arange(ROWS) == 1500, 1e9, DAILY), 1),
        (np.where(np.arange(ROWS) < 1500, 100, DAILY), 1),
    ],
    ids=["tenfold", "wild", "constant"],
)
def test_it_recovers_from_an_upset(y, factor, usual_error):
    found, answers = forecasts(y)
    assert np.isfinite(answers).all()
    assert abs(found - y)[2000:].mean() < 1.1 * factor * usual_error


def test_gaps_in_time_do_not_shift_the_season():
    kept = pd.Series(HOURS).dt.day.to_numpy() % 9 != 0
    kept &= np.random.default_rng(0).random(ROWS) < 0.8
    found, _ = forecasts(DAILY[kept], hours=12, times=HOURS[kept])
    assert abs(found - DAILY[kept])[1000:].mean() < 2.6


def test_the_unit_of_the_label_does_not_matter():
    data = numbers(3, steps=300)
    small, large = (outcomes(Auto(), replace(data, y=data.y * 2.0**k), "delayed")[0] for k in (-20, 30))
    assert np.array(large.predictions) / 2.0**50 == pytest.approx(small.predictions, rel=1e-3)


def test_on_a_random_walk_it_is_close_to_the_latest_label():
    y = np.random.default_rng(1).normal(size=ROWS).cumsum()
    ours, latest = (abs(forecasts(y, method)[0] - y).mean() for method in (Auto(), NoChange()))
    assert ours < 1.01 * latest


def test_intervals_are_wide_for_a_new_group_and_after_a_gap_in_time():
    def width(hour, group):
        model, random = OnlineModel(target="number"), np.random.default_rng(0)
        times = pd.date_range("2024", periods=hour + 1, freq="h")
        for time, y in zip(times, 100 + random.normal(size=300).cumsum(), strict=False):
            model.learn(model.predict({"x": 0}, time, "old").ticket, [y])
        forecast = model.predict({"x": 0}, times[-1], group)
        return forecast.high[0] - forecast.low[0]

    usual = width(300, "old")
    assert 7 * usual < width(400, "old") < 12 * usual  # a random walk's is 10 times as wide after 100 steps
    assert 150 < width(300, "new") < 200  # one other group says little, so it may be 0 or twice that one
