"""statsforecast's AutoETS on monthly series, with a process for each core.

    python auto_ets.py HISTORY HORIZON OUT

The CSV file HISTORY has the columns `time`, `group` and `target`. OUT gets the forecasts with 90% intervals.
"""

import os
import sys

import pandas as pd
from statsforecast import StatsForecast  # type: ignore[import-not-found, unused-ignore]
from statsforecast.models import AutoETS  # type: ignore[import-not-found, unused-ignore]


def main(history: str, horizon: str, out: str) -> None:
    table = pd.read_csv(history, parse_dates=["time"])
    spacing = pd.infer_freq(table.time.drop_duplicates().sort_values())
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    models = StatsForecast([AutoETS(season_length=12, alias="prediction")], freq=spacing, n_jobs=cores)
    names = {"id_col": "group", "time_col": "time", "target_col": "target"}
    models.forecast(df=table, h=int(horizon), level=[90], **names).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
