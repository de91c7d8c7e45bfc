"""Nixtla's statsforecast, fitted anew for each of a sample of rows. It sees the labels alone.

Hourly series get MSTL with a daily and a weekly season, and others AutoETS with a week or a year as theirs.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd

ROWS = 250
WINDOW = 6 * 168  # the most labels that one fit sees


def sample_of(rows: pd.DataFrame) -> Any:
    """Rows from the last four fifths of the stream, so that every season has been seen."""
    later = np.arange(len(rows) // 5, len(rows))
    return np.sort(np.random.default_rng(0).permutation(later)[:ROWS])


def predictions(rows: pd.DataFrame, sample: Any) -> Any:
    from statsforecast.models import MSTL, AutoETS

    steps = rows.groupby("step").time.first()
    gap, found = steps.diff().median(), []
    hourly = gap == pd.Timedelta(hours=1)
    season = 7 if gap == pd.Timedelta(days=1) else round(pd.Timedelta(days=365) / gap)
    # Gaps in an hourly series are filled, so that the seasons stay in place.
    places = (rows.time - steps.iloc[0]) // gap if hourly else rows.step
    for row in sample:
        known = rows.y[(rows.group == rows.group[row]) & (rows.due <= rows.step[row])].groupby(places).mean()
        if len(known) < 10:
            found.append(known.iloc[-1] if len(known) else 0.0)
            continue
        series = known.reindex(range(known.index[0], known.index[-1] + 1)).ffill().to_numpy()[-WINDOW:]
        seasons = [length for length in ([24, 168] if hourly else [season]) if 2 * length < len(series)]
        model = MSTL(seasons) if hourly and seasons else AutoETS(max(seasons, default=1))
        with warnings.catch_warnings(action="ignore"):
            found.append(model.forecast(series, int(places[row] - known.index[-1]))["mean"][-1])
    return np.array(found)
