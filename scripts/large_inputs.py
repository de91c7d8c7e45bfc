"""Time and peak memory at ten times the usual size, one dimension at a time, on synthetic tables."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from bench.harness import CRM, process

USUAL = {"rows": 20_000, "classes": 10, "features": 64, "thresholds": 8, "models": 500}


def measure(folder: Path, rows: int, classes: int, features: int, thresholds: int, models: int) -> str:
    random = np.random.default_rng(0)
    y = (random.random(rows) < 0.05).cumsum() % classes
    x = random.normal(size=(classes, features))[y] + 3 * random.normal(size=(rows, features))
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_parquet(folder / "t.parquet")
    config = {
        "data": {"source": "table", "path": "t.parquet", "label": "y"},
        "methods": [
            "single",
            {
                "macro": {
                    "distance": "label-share",
                    "thresholds": np.geomspace(0.3, 2, thresholds).tolist(),
                    "select": "ftl",
                }
            },
            {"macro": {"distance": "window", "thresholds": 0, "max_models": models}},
        ],
    }
    (folder / "t.yaml").write_text(yaml.safe_dump(config))
    start = time.perf_counter()
    _, peak = process(CRM, "run", folder / "t.yaml", "--out", folder, "--jobs", 1, "--force")
    return f"{time.perf_counter() - start:.0f} s | {peak:,.0f} MiB"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        usual = ", ".join(f"{value:,} {key}" for key, value in USUAL.items())
        print("| Size | Wall time | Memory |\n|---|--:|--:|")
        print(f"| {usual} | {measure(Path(scratch), **USUAL)} |", flush=True)
        for key, value in USUAL.items():
            print(
                f"| {10 * value:,} {key} | {measure(Path(scratch), **USUAL | {key: 10 * value})} |",
                flush=True,
            )
