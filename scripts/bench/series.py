"""The races of forecasts over a horizon. Each contestant is a whole process, from a CSV file to another."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from .harness import ROOT, Race, Skipped, process, race

OURS = Path(__file__).with_name("series_pass.py")
AUTO_ETS = ROOT / "scripts" / "peers" / "auto_ets.py"
M3_HORIZON, M3_SEASON = 18, 12
SHOPS, DAYS, USUAL_HORIZON = 100, 1000, 28


def _forecast(python: str, script: Path, history: Path, horizon: int) -> tuple[pd.DataFrame, float]:
    """The forecasts, and the peak memory."""
    out = history.with_name("forecasts.csv")
    _, peak = process(python, script, history, horizon, out)
    return pd.read_csv(out, parse_dates=["time"], dtype={"group": str}), peak


def _python_with_statsforecast() -> str:
    python = os.environ.get("STATSFORECAST_PYTHON") or sys.executable
    try:
        subprocess.run([python, "-c", "import statsforecast"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        raise Skipped("Set STATSFORECAST_PYTHON to a Python that has statsforecast.") from None
    return python


def _scaled_error(forecasts: pd.DataFrame, history: pd.DataFrame, later: pd.DataFrame) -> float:
    """The mean absolute scaled error, or NaN if some row of `later` has no forecast."""
    changes = history.groupby("group").target.diff(M3_SEASON).abs()
    scales = changes.groupby(history.group).mean()
    rows = later.merge(forecasts, on=["group", "time"], how="left")
    return float(((rows.target - rows.prediction).abs() / rows.group.map(scales)).mean(skipna=False))


def m3_monthly(folder: Path) -> Race:
    """These are different methods, so our error must be no higher."""
    if not (path := os.environ.get("M3_MONTHLY")) or not Path(path).is_file():
        raise Skipped("Set M3_MONTHLY to a CSV file of M3's monthly series, with time, group and target.")
    python = _python_with_statsforecast()
    table = pd.read_csv(path, parse_dates=["time"], dtype={"group": str}).sort_values("time", kind="stable")
    is_later = table.time >= np.unique(table.time)[-M3_HORIZON]
    table[~is_later].to_csv(history := folder / "m3-history.csv", index=False)
    errors: list[float] = []

    def no_worse(ours: tuple[pd.DataFrame, float], theirs: tuple[pd.DataFrame, float]) -> bool:
        errors[:] = (_scaled_error(one[0], table[~is_later], table[is_later]) for one in (ours, theirs))
        return errors[0] <= errors[1]

    found = race(
        partial(_forecast, sys.executable, OURS, history, M3_HORIZON),
        partial(_forecast, python, AUTO_ETS, history, M3_HORIZON),
        no_worse,
        turns=2,
    )
    note = f"{table.group.nunique():,} series, MASE {errors[0]:.3f} against {errors[1]:.3f}"
    return replace(found, note=note)


def _shops(folder: Path) -> Path:
    """Made-up daily sales, each with a level that wanders and the pattern of a week."""
    random, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=DAYS)
    levels = 200 + random.normal(size=(DAYS, SHOPS)).cumsum(axis=0)
    patterns = random.normal(scale=20, size=(7, SHOPS))[days.day_of_week]
    sales = levels + patterns + random.normal(scale=5, size=(DAYS, SHOPS))
    columns = {"time": days.repeat(SHOPS), "group": np.tile(range(SHOPS), DAYS), "target": sales.ravel()}
    pd.DataFrame(columns).round({"target": 1}).to_csv(path := folder / "shops.csv", index=False)
    return path


def longer_horizon(folder: Path) -> Race:
    forecast = partial(_forecast, sys.executable, OURS, _shops(folder))
    peaks: list[float] = []

    def agree(long: tuple[pd.DataFrame, float], usual: tuple[pd.DataFrame, float]) -> bool:
        peaks[:] = long[1], usual[1]
        return bool(long[0].prediction.count() == 10 * usual[0].prediction.count() > 0)

    found = race(partial(forecast, 10 * USUAL_HORIZON), partial(forecast, USUAL_HORIZON), agree, turns=2)
    return replace(found, note=f"peak memory {peaks[0]:,.0f} against {peaks[1]:,.0f} MiB")
