"""A daily job whose model a release saved goes on in every later one, corrections and forecasts included.

`tests/stored/jobs-<format>/` is never changed once it is released. To add one for a new format, run this file
with the name of a new folder.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stored_models import is_an_earlier_auto

from crm import OnlineModel

STORED = Path(__file__).parent / "stored"
RISK = {"label": "fraud", "time": "time", "known_at": "reported", "id": "id", "negative_after": "3d"}
SALES = {"label": "sales", "time": "day", "group": "shop", "horizon": 7, "quantiles": [0.1, 0.9]}

pytestmark = pytest.mark.parametrize("folder", sorted(STORED.glob("jobs-*/")), ids=lambda path: path.name)


def payments(start, stop):
    """One an hour. Only frauds are reported, within the hour, and they are the large amounts of two cards."""
    ids = np.arange(start, stop)
    times, amounts = pd.Timestamp("2024-01-01") + pd.to_timedelta(ids, "h"), ids * 37 % 100
    is_fraud = (ids % 13 < 2) & (amounts > 30)
    table = pd.DataFrame({"id": ids, "time": times, "card_id": 500 + ids % 13, "amount": amounts})
    table["reported"] = (table.time + pd.Timedelta("30min")).where(is_fraud)
    return table.assign(fraud=pd.Series(1, table.index, "Int64").where(is_fraud))


def sales(start, stop):
    days = np.arange(start, stop).repeat(2)
    shops = np.tile([1, 3], stop - start)
    amounts = shops * (20 + 5 * (days % 7 > 4)) + np.sin(days * days).round(1)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    return pd.DataFrame({"day": times, "shop": np.where(shops == 1, "small", "large"), "sales": amounts})


def after_a_correction(model):
    """The scores of the next payments, in a file that also corrects the amount of an old one."""
    file = pd.concat([payments(450, 451).assign(amount=999), payments(600, 660)], ignore_index=True)
    return model.update(file).predictions.p_1.tail(60).tolist()


def forecasts(model):
    model.update(sales(90, 93))
    return model.forecast()[["prediction", "q_0.1", "q_0.9"]].to_numpy().tolist()


def expected(folder, name):
    return json.loads((folder / "expected.json").read_text())[name]


@pytest.mark.parametrize("name", ["risk", "sales"])
def test_it_knows_its_rows_and_its_record(folder, name):
    status, then = OnlineModel.load(folder / f"{name}.crm").status(), expected(folder, f"{name} status")
    for key, value in then.items():
        if isinstance(value, dict):  # to which a later release may add
            assert {name: status[key][name] for name in value} == pytest.approx(value)
        else:
            assert status[key] == value


def test_a_risk_score_takes_a_correction_and_goes_on(folder):
    now, then = after_a_correction(OnlineModel.load(folder / "risk.crm")), expected(folder, "risk")
    if is_an_earlier_auto(folder / "risk.crm"):
        true = payments(600, 660).fraud.notna()
        assert np.square(now - true).mean() < 1.05 * np.square(then - true).mean()
    else:
        np.testing.assert_allclose(now, then, atol=1e-3)


def test_a_forecaster_goes_on_with_its_horizon(folder):
    now, then = (
        np.array(forecasts(OnlineModel.load(folder / "sales.crm"))),
        np.array(expected(folder, "sales")),
    )
    if is_an_earlier_auto(folder / "sales.crm"):
        true = sales(93, 100).sort_values("shop", ascending=False, kind="stable").sales.to_numpy()
        assert abs(now[:, 0] - true).mean() < 1.05 * abs(then[:, 0] - true).mean()
    else:
        np.testing.assert_allclose(now, then, rtol=1e-3)


def store(folder):
    folder.mkdir(parents=True)
    risk, shops = OnlineModel([0, 1]), OnlineModel(target="number")
    risk.update(payments(0, 400), **RISK)
    for start in range(400, 600, 50):
        risk.update(payments(start, start + 50))
    shops.update(sales(0, 80), **SALES)
    shops.update(sales(80, 90))
    found = {}
    for name, model, go_on in (("risk", risk, after_a_correction), ("sales", shops, forecasts)):
        model.save(folder / f"{name}.crm")
        found[f"{name} status"] = model.status()
        found[name] = np.round(go_on(model), 6).tolist()
    (folder / "expected.json").write_text(json.dumps(found))


if __name__ == "__main__":
    store(STORED / sys.argv[1])
