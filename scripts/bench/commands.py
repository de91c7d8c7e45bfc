"""The races between whole processes."""

import bz2
import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from .harness import CRM, ROOT, Race, Skipped, flights_csv, process, race

THRESHOLDS = [0.001 * 2**power for power in range(10)]

DELAY = "2h"


def _head(folder: Path, rows: int, groups: int = 0) -> Path:
    """The year's first flights. The groups are arbitrary."""
    table = pd.read_csv(flights_csv(folder), nrows=rows)
    if groups:
        table["group"] = table.index % groups
    table.to_csv(path := folder / f"head-{rows}-{groups}.csv", index=False)
    return path


def _river(folder: Path) -> int:
    return int(process(sys.executable, Path(__file__).with_name("river_pass.py"), flights_csv(folder))[0])


def _against_boosting(path: Path, ours: Callable[[], pd.DataFrame]) -> Race:
    """These are different learners, so our log loss must be no higher."""
    return race(
        lambda: ours().query("method == 'auto'").log_loss.item(),
        lambda: float(process(sys.executable, ROOT / "scripts" / "peers" / "boosted.py", path, DELAY)[0]),
        lambda loss, theirs: loss <= theirs,
    )


def evaluated(path: Path, *flags: str) -> tuple[pd.DataFrame, float]:
    """The summary and the peak memory. Every row is judged, as a peer's are."""
    with TemporaryDirectory() as out:
        _, peak = process(CRM, "evaluate", path, *flags, "--warm-up", 0, "--out", out, "--name", "table")
        return pd.read_csv(Path(out, "table", "summary.csv")), peak


def _evaluate(path: Path, *flags: str) -> tuple[pd.DataFrame, float]:
    return evaluated(path, "--label", "late", "--time", "time", "--delay", DELAY, *flags)


def auto_run(folder: Path) -> Race:
    path = _head(folder, 100_000)
    (config := folder / "auto.yaml").write_text(
        f"data: {{source: table, path: {path.name}, label: late, time: time, delay: {DELAY}}}\nmethods: auto"
    )

    def ours() -> pd.DataFrame:
        process(CRM, "run", config, "--out", folder, "--force")
        return pd.read_csv(folder / "auto" / "summary.csv")

    return replace(_against_boosting(path, ours), note=f"100,000 flights, labels {DELAY} late")


def evaluate(folder: Path) -> Race:
    path = _head(folder, 100_000)
    return _against_boosting(path, lambda: _evaluate(path)[0])


def tenfold(large: Callable[[], Any], usual: Callable[[], Any]) -> Race:
    """Each returns its summary and its peak memory."""
    peaks: list[float] = []

    def agree(ours: Any, theirs: Any) -> bool:
        peaks[:] = ours[1], theirs[1]
        many, few = (
            one[0].groupby(["method", "threshold"], dropna=False).rows.sum() for one in (ours, theirs)
        )
        return bool(many.equals(10 * few))

    found = race(large, usual, agree, turns=2)
    return replace(found, note=f"peak memory {peaks[0]:,.0f} against {peaks[1]:,.0f} MiB")


def more_rows(folder: Path) -> Race:
    return tenfold(*(partial(_evaluate, _head(folder, rows)) for rows in (300_000, 30_000)))


def more_groups(folder: Path) -> Race:
    tables = _head(folder, 300_000, 1000), _head(folder, 30_000, 100)
    return tenfold(*(partial(_evaluate, path, "--group", "group") for path in tables))


def demo(folder: Path) -> Race:
    def ours() -> int:
        with TemporaryDirectory() as out:
            process(CRM, "demo", "--out", out, "--data-dir", folder / "data")
            return int(pd.read_csv(next(Path(out).glob("*/summary.csv"))).groupby("stream").rows.max().sum())

    flights = len(pd.read_csv(flights_csv(folder)))
    return race(ours, lambda: _river(folder), lambda rows, _: rows == flights, turns=2)


def _run_grid(folder: Path, *more: str, copies: int = 1, **environment: str) -> tuple[pd.DataFrame, float]:
    (config := folder / "grid.yaml").write_text(
        f"data: {{source: table, path: {flights_csv(folder, copies).name}, label: late, "
        "time: time, step: 10min, scale: none}\n"
        f"methods: {{macro: {{distance: label-share, thresholds: {THRESHOLDS}, select: [ftl, ewa]}}}}"
    )
    _, peak = process(CRM, "run", config, "--out", folder, "--jobs", 1, "--force", *more, **environment)
    return pd.read_csv(folder / "grid" / "summary.csv"), peak


def whole_process(folder: Path) -> Race:
    one_model = _run_grid(folder, "--set", "methods.macro.thresholds=2")[0].errors[0]
    start = time.perf_counter()
    _run_grid(folder, NUMBA_CACHE_DIR=str(folder / "empty-cache"))
    first = time.perf_counter() - start
    found = race(
        lambda: _run_grid(folder),
        lambda: _river(folder),
        lambda _, theirs: theirs == one_model,
        turns=5,
    )
    return replace(found, note=f"{first:.1f} s on the first run, which compiles")


def growth(folder: Path) -> Race:
    cap = "--set", "methods.macro.max_models=32"
    return tenfold(*(partial(_run_grid, folder, *cap, copies=copies) for copies in (10, 1)))


def conversion(folder: Path) -> Race:
    if not (archive := os.environ.get("FLIGHTS")):
        raise Skipped("Set FLIGHTS to a DataExpo .csv.bz2.")
    with bz2.open(archive) as file:
        rows = sum(1 for _ in file) - 1
    peaks = []

    def convert() -> str:
        output, peak = process(
            CRM, "fetch-data", "airline", "--from", archive, "--data-dir", folder, "--force"
        )
        peaks.append(peak)
        return output

    found = race(
        convert,
        lambda: process("sh", "-c", 'bzcat "$0" > /dev/null', archive),
        lambda ours, _: (
            sum(int(n.replace(",", "")) for n in re.findall(r"(?:kept|Dropped) ([\d,]+)", ours)) == rows
        ),
    )
    return replace(found, note=f"{rows:,} rows, peak memory {max(peaks):,.0f} MiB")


def two_jobs(folder: Path) -> Race:
    def run(jobs: int) -> str:
        config = ROOT / "configs" / "nyc.yaml"
        process(CRM, "run", config, "--data-dir", ROOT / "data", "--out", folder, "--jobs", jobs, "--force")
        return pd.read_csv(folder / "nyc" / "summary.csv").drop(columns="seconds").to_csv()

    return replace(
        race(lambda: run(2), lambda: run(1), lambda a, b: a == b, turns=1), note="`configs/nyc.yaml`"
    )
