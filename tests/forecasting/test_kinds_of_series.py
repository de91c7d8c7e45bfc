"""Series that must be forecast well with no more than their time and label named."""

import numpy as np
import pandas as pd
import pytest
from series import WEEK, coverage, days, error, noise, split, trained, weekly

from crm import OnlineModel


def test_a_meter_goes_on_counting():
    table = weekly(400)
    table, later = split(table.assign(y=50_000 + table.y.cumsum()), 28)
    forecast = trained(table).forecast()
    assert forecast.time.tolist() == later.t.tolist()
    assert forecast.lead.tolist() == [*range(1, 29)]
    assert error(forecast, later.y) < 30  # it counts about 105 a day


def test_a_yearly_trend_goes_on():
    table = pd.DataFrame({"t": range(1980, 2025), "y": 100 + 3.0 * np.arange(45) + noise(45)})
    forecast = trained(table).forecast(horizon=5)
    assert error(forecast, 100 + 3.0 * np.arange(45, 50)) < 2
    assert np.diff(forecast.prediction) == pytest.approx(3, abs=0.6)


def test_a_sudden_drop_is_followed():
    table = weekly(400)
    table.loc[376:, "y"] -= 60
    table, later = split(table, 14)
    assert error(trained(table).forecast(later), later.y) < 6


def test_a_large_level_changes_neither_error_nor_interval():
    table, later = split(weekly(300), 28)
    small, large = (trained(table.assign(y=table.y + level)).forecast() for level in (0, 1e9))
    assert error(small, later.y) < 2
    assert error(large, later.y + 1e9) < 2
    assert (large.high - large.low).to_numpy() == pytest.approx((small.high - small.low).to_numpy(), rel=0.3)


def test_a_daily_pattern_follows_the_local_clock_across_summer_time():
    hours = pd.date_range("2024-02-20", "2024-04-01 23:00", freq="h", tz="Europe/Berlin")
    y = 20 + 60 * ((hours.hour >= 8) & (hours.hour < 17)) + noise(len(hours))
    table, later = split(pd.DataFrame({"t": hours.tz_localize(None), "y": y}), 47)
    forecast = trained(table, timezone="Europe/Berlin").forecast(horizon=47)
    assert forecast.time.dt.tz_localize(None).tolist() == later.t.tolist()
    assert error(forecast, later.y) < 1.5


def test_each_group_starts_from_its_own_end():
    table = pd.concat([weekly(200).assign(g="a"), weekly(260, seed=1).assign(g="b")])
    forecast = trained(table, group="g").forecast(horizon=1).set_index("group")
    assert forecast.time.tolist() == [days(201)[-1], days(261)[-1]]
    assert forecast.lead.tolist() == [1, 1]
    widths = forecast.high - forecast.low
    assert widths["a"] < 1.5 * widths["b"]


def test_whole_numbers_as_time_are_steps():
    table, later = split(weekly(228).assign(t=range(1, 229)), 28)
    forecast = trained(table).forecast()
    assert forecast.time.tolist() == [*range(201, 229)]
    assert error(forecast, later.y) < 2


def test_a_weekend_that_never_has_rows_is_not_forecast():
    table = pd.DataFrame({"t": pd.bdate_range("2024-01-01", periods=110), "y": noise(110)})
    table, later = split(table, 10)
    forecast = trained(table).forecast(horizon=10)
    assert forecast.time.tolist() == later.t.tolist()
    assert forecast.lead.tolist() == [*range(1, 11)]


@pytest.fixture(scope="module")
def slow_sellers():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"t": np.repeat(days(150), 8), "item": np.tile([*"abcdefgh"], 150)})
    table["y"] = (random.random(1200) < 0.2) * random.integers(1, 9, 1200)
    table.loc[(table.t == table.t.min()) | (table.item == "a"), "y"] += 1  # which shows where each begins
    return table


def test_absent_days_are_noticed(slow_sellers):
    done = OnlineModel(target="number").update(slow_sellers.query("y > 0"), label="y", time="t", group="item")
    assert any(note.startswith("Warning") and "--gaps zero" in note for note in done.notes)


def test_absent_days_can_count_as_zero(slow_sellers):
    whole = trained(slow_sellers, group="item").forecast().set_index(["group", "time"]).sort_index()
    sparse = trained(slow_sellers.query("y > 0"), group="item", gaps="zero").forecast()
    sparse = sparse.set_index(["group", "time"]).sort_index()
    assert sparse.index.equals(whole.index)
    assert sparse.prediction["b":].max() < 0.5
    assert sparse.prediction.to_numpy() == pytest.approx(whole.prediction.to_numpy(), abs=0.5)


def test_a_label_that_was_never_negative_is_not_forecast_so():
    falling = pd.DataFrame({"t": days(100), "y": 205 - 2.0 * np.arange(100) + noise(100)})
    forecast = trained(falling).forecast(quantiles=[0.01])
    assert forecast[["prediction", "low", "q_0.01"]].min(axis=None) == 0
    assert trained(falling.assign(y=falling.y - 50)).forecast().prediction.iloc[-1] < -80


def test_a_closed_shop_gets_zero_and_its_other_days_are_unharmed():
    table = weekly(328).assign(open=1 * (np.random.default_rng(1).random(328) > 0.15))
    table, later = split(table.assign(y=table.y * table.open), 28)
    forecast = trained(table).forecast(later)
    assert (
        forecast[later.open == 0][["prediction", "low", "high"]].to_numpy().ravel().tolist()
        == [0] * 3 * (later.open == 0).sum()
    )
    assert error(forecast[later.open == 1], later.y[later.open == 1]) < 2.5


def test_one_short_monthly_series_is_forecast_far_better_than_by_last_year():
    months, errors = pd.date_range("2018", periods=72, freq="MS"), []
    truth = (100 + np.arange(72)) * (1 + 0.2 * np.sin(2 * np.pi * np.arange(72) / 12))
    for seed in range(5):
        table, later = split(pd.DataFrame({"t": months, "y": truth + 3 * noise(72, seed)}), 12)
        errors.append(error(trained(table).forecast(), later.y))
    assert np.mean(errors) < 4.3  # last year's label is off by 12, and the noise by 2.4


@pytest.mark.parametrize("months", [36, 48, 60])
def test_a_short_seasonal_series_gets_all_of_a_straight_trend(months):
    steps, shortfalls = np.arange(months + 12), []
    for seed in range(4):
        truth = 100 + steps + 20 * np.sin(2 * np.pi * (steps + 3 * seed) / 12)
        times = pd.date_range("2018", periods=months, freq="MS")
        table = pd.DataFrame({"t": times, "y": truth[:months] + 3 * noise(months, seed)})
        shortfalls.append(truth[months:] - trained(table).forecast(horizon=12).prediction)
    assert abs(np.mean(shortfalls)) < 1.3  # half of the trend would be 3.25
    assert np.abs(shortfalls).mean() < 2


def test_a_line_is_given_up_when_the_series_leaves_it():
    steps = np.arange(66)
    y = 100 + 2 * np.minimum(steps, 45) + noise(66)
    table, later = split(pd.DataFrame({"t": 1950 + steps, "y": y}), 6)
    assert error(trained(table).forecast(horizon=6), later.y) < 3  # the line would be off by 18


def test_short_yearly_series_alone_get_intervals_that_hold_nine_in_ten():
    """Their growth changes over the years, as that of real ones does."""
    held = []
    for seed in range(40):
        growth = 2 + 0.4 * noise(24, (seed, 0)).cumsum()
        y = 100 + (growth + noise(24, (seed, 1))).cumsum()
        table, later = split(pd.DataFrame({"t": range(2000, 2024), "y": y}), 6)
        held.append(coverage(trained(table).forecast(horizon=6), later.y))
    assert np.mean(held) == pytest.approx(0.9, abs=0.05)


@pytest.fixture(scope="module")
def visits():
    """A column that gives the label away, and is known only with it."""
    table = weekly(428).assign(visits=lambda own: own.y / 2 + 0.1 * noise(428, 1))
    return split(table, 28)


def test_a_column_that_the_future_lacks_does_little_harm(visits):
    table, later = visits
    without = error(trained(table.drop(columns="visits")).forecast(), later.y)
    with pytest.warns(UserWarning, match="only their past values are used: 'visits'"):
        forecast = trained(table).forecast(later[["t"]])
    assert error(forecast, later.y) < 1.25 * without
    assert coverage(forecast, later.y) > 0.8


def test_a_past_column_is_never_read_in_its_own_row(visits):
    table, later = visits
    model = trained(table, past=["visits"])
    pd.testing.assert_frame_equal(model.forecast(later), model.forecast(later.assign(visits=0.0)))
    assert model.status()["trained"]["mae"] > 1.4  # with its own row's, that would be 0.2
    assert error(model.forecast(), 100 + np.resize(WEEK, 428)[400:]) < 1


def test_a_year_and_a_bit_of_weekly_sales_does_not_blow_up():
    """The inputs of a season then vary at short leads only, and must get no weight at the long ones."""
    weeks, random = pd.date_range("2020-01-03", periods=78, freq="7D"), np.random.default_rng(0)
    pattern = 1 + 0.5 * (weeks.month == 12) + 0.3 * (weeks.isocalendar().week.to_numpy(int) == 47)
    table = pd.concat(
        pd.DataFrame({"t": weeks, "g": g, "y": 100 * (g + 3) * pattern * (1 + 0.04 * random.normal(size=78))})
        for g in range(45)
    ).reset_index(drop=True)
    table, later = split(table, 13)
    forecast = trained(table, group="g").forecast(later)
    assert (abs(forecast.prediction / later.y - 1) < 0.3).all()


def test_the_total_of_rare_sales_is_not_the_sum_of_their_medians(slow_sellers):
    model = trained(slow_sellers, group="item")
    totals = model.totals(horizon=28).set_index("group")["b":]
    assert totals.prediction.mean() == pytest.approx(28 * 0.2 * 4.5, rel=0.3)


@pytest.mark.parametrize("spacing", ["D", "MS"])
def test_days_and_months_with_a_zone_go_on_at_midnight(spacing):
    times = pd.date_range("2020-08-01", periods=100, freq=spacing, tz="Europe/Berlin")
    model = trained(pd.DataFrame({"t": times[:80], "y": noise(80)}))
    assert model.forecast(horizon=20).time.tolist() == times[80:].tz_localize(None).tolist()


def test_times_with_offsets_stay_the_same_instants():
    times = pd.date_range("2024-06-01", periods=62, tz="Europe/Berlin")
    model = trained(pd.DataFrame({"t": times[:60].astype(str), "y": noise(60)}))
    assert model.forecast(horizon=2).time.tolist() == times[60:].tolist()
    assert model.forecast(model.future_rows(horizon=2)).lead.tolist() == [1, 2]


@pytest.mark.parametrize("rows", [150, 152])
def test_on_working_days_a_duration_is_the_same_from_any_weekday_and_one_saturday_does_no_harm(rows):
    times = pd.bdate_range("2024-01-01", periods=rows).union([pd.Timestamp("2024-02-03")])
    model = trained(pd.DataFrame({"t": times, "y": noise(rows + 1)}))
    assert [len(model.forecast(horizon=one)) for one in ("1d", "3d", "2w")] == [1, 3, 10]
    assert model.forecast(horizon="2w").time.dt.day_of_week.max() == 4


def test_a_blank_column_is_treated_as_an_absent_one(visits):
    table, later = visits
    with pytest.warns(UserWarning, match="absent or blank.*'visits'"):
        trained(table).forecast(later.assign(visits=np.nan), quantiles=np.array([0.1, 0.9]))
