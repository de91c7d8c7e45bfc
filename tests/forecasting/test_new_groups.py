"""A group that has no label yet is forecast from the other groups."""

import numpy as np
import pandas as pd
import pytest
from series import coverage, error, noise, shops, split, trained

from crm import OnlineModel

SAID = ["prediction", "low", "high"]
NEW = ["shop 2", "shop 5"]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def opening():
    """The past of six shops, and the future of those and two new ones."""
    table, later = split(shops(8, 100), 14)
    return table[~table.shop.isin(NEW)], later


@pytest.mark.parametrize("method", ["auto", {"auto": {"share": False}}, "no-change", "seasonal", "single"])
def test_a_new_group_lies_among_the_others_with_a_wider_interval(method, opening):
    table, later = opening
    model = OnlineModel(method=method, target="number")
    model.update(table, label="y", time="t", group="shop")
    forecast, is_new = model.forecast(later), later.shop.isin(NEW)
    new, others = forecast[is_new], forecast[~is_new]
    assert new.prediction.between(others.prediction.min(), others.prediction.max()).all()
    assert coverage(new, later.y[is_new]) >= 0.9
    assert (new.high - new.low).mean() > 1.5 * (others.high - others.low).mean()
    alone = model.forecast(later[is_new][-1:])
    assert alone[SAID].to_numpy().tolist() == new[SAID][-1:].to_numpy().tolist()


def test_a_new_group_has_the_others_week_and_promotions_and_a_total_that_is_as_unsure(opening):
    table, later = opening
    model, own = trained(table, group="shop"), later[later.shop == NEW[0]]
    forecast = model.forecast(own)
    assert (forecast.prediction - own.y).std() < 0.4 * own.y.std()
    assert model.totals(own)[SAID].to_numpy()[0] == pytest.approx(forecast[SAID].sum().to_numpy())


def test_a_new_group_is_like_those_with_similar_fixed_columns():
    table = shops(40, 60)
    size = table.shop.map(dict(zip(table.shop.unique(), np.exp(noise(40)), strict=True)))
    table, later = split(
        table.assign(size=size, y=size * table.y / table.groupby("shop").y.transform("mean")), 7
    )
    new = table.shop.unique()[1::4]
    later = later[later.shop.isin(new)]
    forecast = trained(table[~table.shop.isin(new)], group="shop").forecast(later)
    assert forecast.prediction.min() > 0
    assert error(forecast, later.y) < 0.5 * abs(later.y - table.y.median()).mean()


def test_the_back_test_forecasts_a_new_group_as_the_model_does(opening):
    table, later = opening
    model = OnlineModel(target="number")
    tested = model.update(
        pd.concat([table, later]), label="y", time="t", group="shop", horizon=14
    ).predictions
    forecast = trained(table, group="shop", horizon=14).forecast(later)
    assert tested.loc[later.index, SAID].to_numpy() == pytest.approx(forecast[SAID].to_numpy(), rel=1e-9)


def test_a_new_group_gets_the_classes_of_the_others(opening):
    table, later = opening
    model = OnlineModel(["closed", "open"], method="majority")
    model.update(table.assign(y="open"), label="y", time="t", group="shop")
    assert set(model.forecast(later.drop(columns="y")).prediction) == {"open"}


def test_groups_that_open_later_get_the_same_day_by_day_as_at_once(opening):
    table, later = opening
    at_once = OnlineModel(target="number").update(
        pd.concat([table, later]), label="y", time="t", group="shop"
    )
    model = trained(table, group="shop")
    daily = pd.concat(model.update(day).predictions for _, day in later.groupby("t"))
    assert daily[SAID].to_numpy() == pytest.approx(at_once.predictions.loc[later.index, SAID].to_numpy())
