"""The back-test from rolling origins is what the saved model does, and sees no label early."""

import numpy as np
import pandas as pd
import pytest
from series import coverage, days, error, noise, shops, split, trained

import crm
from crm import CrmError, OnlineModel
from crm.datasets import TableSource
from crm.streams.groups import Groups
from crm.tables.horizon import leads_of

KEYS = {"label": "y", "time": "t", "group": "shop"}
SAID = ["prediction", "low", "high"]


def back_test(table, method="auto", **keys):
    return OnlineModel(method=method, target="number").update(table, **KEYS, **keys).predictions[SAID]


@pytest.mark.parametrize("method", ["auto", "single", "no-change", "seasonal"])
def test_a_window_of_the_back_test_is_the_forecast_of_a_model_trained_until_then(method):
    table = shops(3, 120)
    before, window = split(table, 10)
    model = OnlineModel(method=method, target="number")
    model.update(before, **KEYS, horizon=10)
    tested = back_test(table, method, horizon=10).loc[window.index]
    assert tested.to_numpy() == pytest.approx(model.forecast(window)[SAID].to_numpy(), rel=1e-9)


@pytest.mark.parametrize("delay", [1, 4])
def test_no_forecast_sees_a_label_or_a_past_column_that_is_not_due_at_its_origin(delay):
    table = shops(3, 120).assign(visits=noise(360))
    keys = {"horizon": 10, "delay": f"{delay}d", "past": ["visits"]}
    origin = days(120)[100]

    def said_if_changed_from(day):
        changed = table.copy()
        changed.loc[table.t >= day, ["y", "visits"]] += 50
        return back_test(changed, **keys)[table.t < origin + pd.Timedelta("10D")]

    honest, last_due = said_if_changed_from(days(121)[-1]), origin - pd.Timedelta(days=delay)
    assert said_if_changed_from(last_due + pd.Timedelta("1D")).equals(honest)
    assert not said_if_changed_from(last_due).equals(honest)


def test_forecasts_do_not_depend_on_the_other_rows_and_change_nothing(tmp_path):
    table, later = split(shops(3, 114), 14)
    model = trained(table, group="shop")
    together = model.forecast(later)
    pd.testing.assert_frame_equal(model.forecast(later[::-1]), together[::-1])
    alone = pd.concat(model.forecast(later.loc[[row]]) for row in later.index[::5])
    pd.testing.assert_frame_equal(alone, together[::5])
    model.save(tmp_path / "model.crm")
    pd.testing.assert_frame_equal(OnlineModel.load(tmp_path / "model.crm").forecast(later), together)


def test_a_model_that_was_updated_day_by_day_forecasts_as_one_trained_at_once():
    table, later = split(shops(3, 100), 7)
    first, rest = split(table, 25)
    model = trained(first, group="shop", horizon=7)
    for _, day in rest.groupby("t"):
        model.update(day)
    at_once = trained(table, group="shop", horizon=7).forecast(later)
    assert model.forecast(later)[SAID].to_numpy() == pytest.approx(at_once[SAID].to_numpy(), rel=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_leads_are_those_of_a_plain_count(seed, tmp_path):
    random, delay = np.random.default_rng(seed), 1 + seed
    table = shops(3, 60, seed)
    table[random.random(180) < 0.9].to_csv(tmp_path / "t.csv", index=False)
    source = TableSource(path=tmp_path / "t.csv", **KEYS, target="number", horizon=5, delay=f"{delay}d")
    (load,) = source.dataset(tmp_path).streams.values()
    stream = Groups.of(load()).whole
    day = (stream.starts - stream.starts[0]) // np.timedelta64(1, "D")
    rows = np.repeat(day, np.diff(stream.edges))
    expected = []
    for own, group in zip(rows, stream.groups, strict=True):
        origin = max((one for one in day[stream.origins] if one <= own), default=own)
        known = rows[(stream.groups == group) & (rows + delay <= origin)]
        expected.append(own - known.max() if len(known) else 0)
    assert leads_of(stream, "delayed").tolist() == expected
    assert max(expected) >= 4 + delay


@pytest.fixture(scope="module")
def chain():
    """The verdict on many shops, and their next 14 days."""
    table, later = split(shops(60, 134), 14)
    found = crm.evaluate(table, **KEYS, target="number", horizon=14, quantiles=[0.1, 0.25, 0.5, 0.75, 0.99])
    return found, later


def test_the_stated_error_is_the_one_that_comes(chain):
    found, later = chain
    assert error(found.model.forecast(later), later.y) == pytest.approx(
        found.verdict["losses"]["auto"], rel=0.2
    )
    assert found.model.status()["trained"]["mae"] == pytest.approx(found.verdict["losses"]["auto"])
    assert (
        "Horizon: the rows were forecast 1 to 14 steps after the last known label, on 4 occasions."
        in (found.verdict["lines"])
    )


def test_intervals_widen_and_hold_nine_in_ten_at_short_and_long_leads(chain):
    found, later = chain
    forecast = found.model.forecast(later)
    near, far = forecast.lead <= 4, forecast.lead > 10
    for own in (near, far):
        assert coverage(forecast[own], later.y[own]) == pytest.approx(0.9, abs=0.06)
    widths = forecast.high - forecast.low
    assert widths[far].mean() > 1.2 * widths[near].mean()


def test_quantiles_are_in_order_and_calibrated(chain):
    found, later = chain
    forecast = found.model.forecast(later)
    ordered = forecast[["low", "q_0.1", "q_0.25", "q_0.5", "q_0.75", "high", "q_0.99"]]
    assert (np.diff(ordered) > 0).all()
    below = ordered.ge(later.y, axis=0).mean()
    assert below.to_numpy() == pytest.approx([0.05, 0.1, 0.25, 0.5, 0.75, 0.95, 0.99], abs=0.09)


def test_a_total_has_its_own_interval(chain):
    found, later = chain
    totals = found.model.totals(later).set_index("group")
    sums = found.model.forecast(later).groupby("group")[SAID].sum().loc[totals.index]
    assert totals.prediction.to_numpy() == pytest.approx(sums.prediction.to_numpy(), rel=0.01)
    shares = (totals.high - totals.low) / (sums.high - sums.low)
    assert shares.mean() < 0.8
    assert shares.max() < 1
    assert coverage(totals, later.groupby("shop").y.sum().loc[totals.index]) == pytest.approx(0.9, abs=0.09)
    assert totals.steps.tolist() == [14] * 60


def test_classes_are_forecast_over_a_horizon():
    table = pd.DataFrame({"t": days(200), "y": np.where(days(200).day_of_week > 4, "shut", "open")})
    model = OnlineModel(classes=["open", "shut"])
    model.update(table, label="y", time="t", features=[], horizon=7)
    forecast = model.forecast()
    assert forecast.columns.tolist() == ["prediction", "p_open", "p_shut", "time", "lead"]
    assert forecast.prediction.tolist() == np.where(forecast.time.dt.day_of_week > 4, "shut", "open").tolist()
    with pytest.raises(CrmError, match="Totals are for a model of numbers"):
        model.totals()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"horizon": "12m"}, "Months are written 12mo"),
        ({"horizon": 20_000}, "the limit is 10,000"),
        ({"horizon": 0}, "horizon"),
        ({"quantiles": [0.5, 1]}, "quantiles"),
        ({"past": ["promotoin"]}, "promotion"),
        ({"gaps": "none"}, "zero"),
    ],
)
def test_bad_keys_are_refused(keys, message):
    with pytest.raises(CrmError, match=message):
        trained(shops(2, 30), group="shop", **keys)


def test_a_horizon_needs_a_series():
    times = pd.Timestamp("2024") + pd.to_timedelta(np.exp(3 * noise(100)).cumsum(), "min")
    with pytest.raises(CrmError, match="evenly spaced"):
        trained(pd.DataFrame({"t": times, "y": noise(100)}), horizon=5)
