"""Totals of series whose labels are nearly all 0."""

import numpy as np
import pandas as pd
import pytest
from series import coverage, days, split, trained

from crm.forecasting.rare_sales import rare_total


def sales(chance, shape, random):
    return 1.0 * (random.random(shape) < chance) * random.integers(1, 9, shape)


@pytest.mark.parametrize("chance", [0.005, 0.02, 0.05, 0.1])
def test_the_interval_holds_nine_totals_in_ten_and_is_not_much_wider_than_it_must_be(chance):
    labels = sales(chance, (1000, 328), np.random.default_rng(0))
    mean, low, high = np.array([rare_total(own[:300], np.zeros(28), 4.5) for own in labels]).T
    totals = labels[:, 300:].sum(axis=1)
    assert np.mean((low <= totals) & (totals <= high)) > 0.88
    assert high.mean() < 1.3 * np.quantile(totals, 0.95)
    assert mean.mean() == pytest.approx(28 * chance * 4.5, rel=0.15)


def test_a_model_gives_such_totals():
    y = sales(np.tile([0.005, 0.02, 0.05], 20), (148, 60), np.random.default_rng(0))
    table = pd.DataFrame({"t": days(148).repeat(60), "item": np.tile(range(60), 148), "y": y.ravel()})
    totals = trained(split(table, 28)[0], group="item").totals(horizon=28)
    assert coverage(totals, y[-28:].sum(axis=0)[totals.group.astype(int)]) >= 0.85
    assert 0 < totals.high.min() <= totals.high.max() < 50


def test_a_product_that_stopped_selling_gets_next_to_nothing():
    labels = np.append(np.full(100, 5.0), np.zeros(200))
    mean, low, high = rare_total(labels, np.zeros(28), 5.0)
    assert mean == low == 0
    assert high < 6


def test_sales_on_one_day_of_the_week_are_no_matter_of_chance():
    times = days(140)
    y = (times.day_of_week == 5) * np.random.default_rng(0).normal(50, 2, 140).clip(0)
    totals = trained(pd.DataFrame({"t": times, "y": y})).totals(horizon=28)
    assert 150 < totals.low.item() < 200 < totals.high.item() < 250


def test_nothing_is_sold_while_the_shop_is_closed():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"t": days(414), "open": 1 * (random.random(414) < 0.5)})
    y = np.where(np.arange(414) < 250, 5.0, sales(0.1, 414, random))
    table, later = split(table.assign(y=y * table.open), 14)
    model = trained(table)
    assert model.totals(later.assign(open=0)).high.item() == 0
    assert model.totals(later.assign(open=1)).high.item() > 5
