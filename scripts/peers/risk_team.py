"""A risk team's usual model: LightGBM on each entity's recent rows, amounts and labels, refitted weekly."""

from collections.abc import Sequence

import lightgbm
import numpy as np
import pandas as pd

SPANS = [pd.Timedelta(days=days) for days in (1, 7, 30)]
OPTIONS = {"objective": "binary", "learning_rate": 0.03, "num_leaves": 15, "lambda_l2": 5, "verbose": -1}
ROUNDS = 200


def _totals(entity: np.ndarray, events: pd.Series, values: pd.Series, ends: pd.Series) -> np.ndarray:
    """For each row, the count and the sum of the `values` of its entity's `events` up to its end."""
    event_keys, end_keys = (
        (entity << 34) + times.to_numpy("M8[s]").astype(np.int64) for times in (events, ends)
    )
    order = np.argsort(event_keys)
    counts = event_keys[order].searchsorted(end_keys, "right")
    return np.array([counts, np.append(0, values.to_numpy(float)[order].cumsum())[counts]])


def _inputs(table: pd.DataFrame, entities: Sequence[str], amount: str, with_rates: bool) -> pd.DataFrame:
    """Where positives come long before the other labels, their count takes the place of the rate."""
    x = table.drop(columns=["time", "known_at", "target", *entities])
    x = x.assign(hour=table.time.dt.hour, weekday=table.time.dt.day_of_week)
    for name in entities:
        entity = pd.factorize(table[name])[0].astype(np.int64)
        for span in SPANS:
            (rows, spent), (labels, positives) = (
                _totals(entity, events, values, table.time)
                - _totals(entity, events, values, table.time - span)
                for events, values in ((table.time, table[amount]), (table.known_at, table.target))
            )
            rate = positives / np.where(labels > 0, labels, np.nan)
            own = rows, spent / rows, table[amount] / (spent / rows + 1e-9)
            own += (labels, rate) if with_rates else (positives,)
            x = x.assign(**{f"{name}_{span.days}_{at}": values for at, values in enumerate(own)})
    return x


def second_half(
    table: pd.DataFrame, entities: Sequence[str], amount: str, days_to_mature: int, days_between_fits: int = 7
) -> np.ndarray:
    """The chance of 1 for each row of the second half, from the labels of rows that are so many days old."""
    x, times = _inputs(table, entities, amount, not days_to_mature), table.time[len(table) // 2 :]
    periods, chances = (times - times.iloc[0]).dt.days // days_between_fits, []
    for period in periods.unique():
        rows = periods.index[periods == period]
        now = times[rows[0]]
        usable = (table.known_at <= now) & (table.time <= now - pd.Timedelta(days=days_to_mature))
        data = lightgbm.Dataset(x[usable], table.target[usable])
        chances.append(lightgbm.train(OPTIONS | {"num_threads": 1}, data, ROUNDS).predict(x.loc[rows]))
    return np.concatenate(chances)
