"""Measure time and error against stream length for WERM and MACRO, and draw docs/figures/werm-scaling.png.

The stream is the start of 2013 at Newark, with delayed feedback, `label-share` and the logistic learner.
It prints the table for the longest stream, and saves all in results/published/werm-scaling.csv.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from bench.harness import head
from matplotlib import rc_context
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from crm.datasets import Nyc
from crm.learners import Sgd
from crm.methods import Macro, Werm
from crm.methods.base import Method, Setting
from crm.methods.engine import outcomes_of
from crm.report.style import COLOURS, STYLE
from crm.report.tables import significant
from crm.streams.stream import Stream

ROOT = Path(__file__).parents[1]
LENGTHS = [500, 1000, 2000, 4000, 8000, 16000]
METHODS: dict[str, Method] = {
    "WERM, exact": Werm(distance="label-share", gamma=[32]),
    **{
        f"WERM, budget {size}": Werm(distance="label-share", gamma=[32], budget=size)
        for size in (1000, 300, 100)
    },
    "MACRO, threshold 0.01": Macro(distance="label-share", thresholds=[0.01]),
}


def measure(stream: Stream, method: Method) -> tuple[float, float]:
    """Processor seconds, and the error rate in percent."""
    start = time.process_time()
    (outcome,) = outcomes_of(method, Setting(stream.shape, [Sgd()]), stream, "delayed")
    return time.process_time() - start, 100 * float(np.mean(outcome.predictions != stream.y))


def draw(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(6.8, 2.9), layout="constrained")
    times, errors = figure.subplots(1, 2, sharex=True)
    for (name, part), colour, marker in zip(
        table.groupby("method", sort=False), COLOURS, "^v<>o", strict=False
    ):
        slope = np.polyfit(np.log(part.rows[-3:]), np.log(part.seconds[-3:]), 1)[0]
        style = {"color": colour, "marker": marker, "markersize": 4, "linewidth": 1}
        times.loglog(part.rows, part.seconds, label=f"{name} (slope {slope:.1f})", **style)
        errors.semilogx(part.rows, part.error, **style)
    times.set(xlabel="flights", ylabel="processor time (s)")
    errors.set(xlabel="flights", ylabel="error rate (%)")
    times.yaxis.set_major_formatter("{x:g}")
    for axes in (times, errors):
        axes.set_xticks([2000, 5000, 10000, 20000, 50000])
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
    figure.legend(loc="outside lower center", ncols=3)
    figure.suptitle("Newark from January 2013, delayed feedback, label-share, γ = 32", fontsize=9)
    return figure


def main() -> None:
    whole = Nyc(airports=["EWR"]).dataset(ROOT / "data").streams["EWR"]()
    rows = []
    for method in METHODS.values():  # loading and compiling are not timed
        measure(head(whole, 100), method)
    with threadpool_limits(1):
        for stream in (head(whole, steps) for steps in LENGTHS):
            rows += [(name, len(stream.y), *measure(stream, method)) for name, method in METHODS.items()]
    table = pd.DataFrame(rows, columns=["method", "rows", "seconds", "error"])
    table.round(4).to_csv(ROOT / "results" / "published" / "werm-scaling.csv", index=False)
    print("| Method | Processor time | Error |\n|---|--:|--:|")
    for name, _, seconds, error in rows[-len(METHODS) :]:
        print(f"| {name} | {significant(seconds, 2)} s | {error:.1f}% |")
    with rc_context(STYLE):
        draw(table).savefig(ROOT / "docs" / "figures" / "werm-scaling.png")


if __name__ == "__main__":
    main()
