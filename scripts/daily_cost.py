"""What a day of `crm update` costs when labels are late or rare, on a synthetic table of payments.

python scripts/daily_cost.py [ROWS_A_DAY]
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from crm import OnlineModel

TRAINING_DAYS, DAYS = 45, 49


def payments(rows_a_day: int, share: float) -> pd.DataFrame:
    """That `share` of them ever get a label."""
    random, size = np.random.default_rng(0), DAYS * rows_a_day
    table = pd.DataFrame(random.normal(size=(size, 5)).round(3), columns=list("abcde"))
    fraud = (table.a + table.b * table.c + random.normal(size=size) > 2).astype(float)
    return table.assign(
        id=np.arange(size),
        time=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(size) * 86_400 // rows_a_day, "s"),
        fraud=fraud.where(random.random(size) < share),
    )


def last_update(rows_a_day: int, share: float, wait: int, folder: Path) -> list[str]:
    """The labels learned, the file's size, and the memory and time of an update, after a few of them."""
    table, model, today = payments(rows_a_day, share), folder / "model.crm", folder / "today.csv"
    history = table[: TRAINING_DAYS * rows_a_day]
    history = history.assign(fraud=history.fraud[: (TRAINING_DAYS - wait) * rows_a_day])
    trained = OnlineModel([0, 1])
    trained.update(history, label="fraud", id="id", time="time", delay=f"{wait}D")
    trained.save(model)
    for day in range(TRAINING_DAYS, DAYS):
        labels = table[(day - wait) * rows_a_day :][:rows_a_day][["id", "fraud"]].dropna()
        pd.concat([labels, table[day * rows_a_day :][:rows_a_day].drop(columns="fraud")]).to_csv(
            today, index=False
        )
        command: list[str | Path] = [
            Path(sys.executable).with_name("crm"),
            "update",
            model,
            today,
            "--out",
            folder / "scores.csv",
        ]
        started = time.perf_counter()
        # GNU time, since a child of this process would count the memory that it inherits
        done = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True, check=True)
        seconds, (counts, *_, memory) = time.perf_counter() - started, done.stderr.splitlines()
    learned = counts.split(". ")[1].rpartition(" ")[2]
    return [learned, f"{model.stat().st_size >> 20:,}", f"{int(memory) >> 10:,}", f"{seconds:.1f}"]


def main() -> None:
    rows_a_day = int(sys.argv[1]) if sys.argv[1:] else 12_000
    print("| Labels come after | For | Labels learned | File (MiB) | Memory (MiB) | Seconds |")
    print("|---|---|--:|--:|--:|--:|")
    for wait in (1, 20):
        for share in (1, 0.02):
            with TemporaryDirectory() as folder:
                cells = [f"{wait} day{'s' * (wait > 1)}", f"{share:.0%} of the rows"]
                print(
                    f"| {' | '.join(cells + last_update(rows_a_day, share, wait, Path(folder)))} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
