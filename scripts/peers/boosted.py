"""LightGBM on lags and the calendar, refitted whenever the labels have grown by a tenth.

As a program it takes a CSV file with the columns `time` and `late`, and a delay, and prints its log loss.
"""

import sys
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

FIRST_FIT = 100
SETTINGS = {"learning_rate": 0.05, "num_leaves": 31, "lambda_l2": 1.0, "num_threads": 1, "verbose": -1}


@dataclass
class Problem:
    """Labelled rows in the order of time. A label is known from the step `due` on."""

    x: pd.DataFrame
    rows: pd.DataFrame  # y, step, due, group, and time, which may be all missing
    classes: int  # 0 for numbers


def lags(rows: pd.DataFrame) -> pd.DataFrame:
    revealed = rows.sort_values("due", kind="stable")
    means = {
        f"last {n}": revealed.groupby("group").y.rolling(n, 1).mean().droplevel(0)
        for n in (1, 3, 10, 50, 250)
    }
    known = revealed[["due", "group"]].assign(**means)
    found = pd.merge_asof(rows[["step", "group"]], known, left_on="step", right_on="due", by="group")[
        list(means)
    ]
    if rows.time.notna().any():
        found["hour"], found["weekday"] = (
            rows.time.dt.hour + rows.time.dt.minute / 60,
            rows.time.dt.day_of_week,
        )
        by_time = rows.groupby(["group", "time"]).agg({"y": "mean", "due": "max"})
        for days in (1, 7):
            then = by_time.reindex(
                pd.MultiIndex.from_arrays([rows.group, rows.time - pd.Timedelta(days=days)])
            )
            found[f"{days} days back"] = np.where(then.due.to_numpy() <= rows.step, then.y, np.nan)
    return found


def predictions(problem: Problem) -> Any:
    """Forecasts, or each class's probability. Until the first fit, the latest label or the class shares."""
    rows, classes = problem.rows, problem.classes
    x, order = problem.x.join(lags(rows)), np.argsort(rows.due.to_numpy(), kind="stable")
    y, known = rows.y.to_numpy(), np.searchsorted(rows.due.to_numpy()[order], rows.step, "right")
    found, goal = x["last 1"].fillna(0).to_numpy(copy=True), {"objective": "l2"}
    if classes:
        counts = np.vstack([np.full(classes, 1 / classes), np.eye(classes)[y[order]]]).cumsum(axis=0)[known]
        found = counts / counts.sum(axis=1, keepdims=True)
        goal = (
            {"objective": "binary"}
            if classes == 2
            else {"objective": "multiclass", "num_class": str(classes)}
        )
    start = np.searchsorted(known, FIRST_FIT)
    while start < len(y):
        seen = order[: known[start]]
        stop = np.searchsorted(known, len(seen) + max(len(seen) // 10, FIRST_FIT))
        model = lightgbm.train(SETTINGS | goal, lightgbm.Dataset(x.iloc[seen], y[seen]), num_boost_round=100)
        said: Any = model.predict(x.iloc[start:stop], num_threads=1)
        found[start:stop], start = np.column_stack([1 - said, said]) if classes == 2 else said, stop
    return found


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1], parse_dates=["time"])
    starts, step = np.unique(table.time, return_inverse=True)
    due = np.searchsorted(starts, table.time + pd.Timedelta(sys.argv[2]))
    features = table.drop(columns=["time", "late"])
    features = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    timing = pd.DataFrame({"y": table.late, "step": step, "due": due, "group": 0, "time": table.time})
    chances = predictions(Problem(features, timing, 2))[table.index, table.late]
    print(-np.log(np.maximum(chances, 1e-4)).mean())
