"""Print the table of docs/performance.md. Arguments name the races to run; by default, all."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from . import commands, library, risk, series, waits
from .harness import Skipped

# Each race, its two contestants, and the ratio that it aims for.
RACES = [
    (waits.first_evaluate, "The first `crm evaluate`, on 600 rows | another installation", "time", 0.5),
    (waits.later_evaluate, "Each later one | the same", "time", 0.5),
    (commands.auto_run, "`crm run` with `auto` | LightGBM on lags, refitted", "time", 0.4),
    (commands.evaluate, "`crm evaluate`, with its report | the same", "time", 0.6),
    (series.m3_monthly, "Fitting and forecasting M3's monthly series | statsforecast's AutoETS", "time", 0.5),
    (risk.fraud, "`auto` on card payments | LightGBM on the entities' histories, refitted daily", "time", 1),
    (commands.demo, "`crm demo` | one pass of River's logistic regression", "time", 5),
    (commands.whole_process, "`crm run`, ten thresholds | the same", "time", 0.35),
    (library.one_instance, "One MACRO instance with `sgd` | that pass, in process", "speed", 50),
    (library.bottleneck_routes, "`bottleneck` routes, ten thresholds | NumPy per pair", "speed", 100),
    (library.window_routes, "`window` routes, five thresholds | NumPy per pair", "speed", 20),
    (library.vw_grid, "Five thresholds with `vw` | bare `learn` and `predict`", "time", 1.5),
    (library.auto, "`auto` | River's `ARFClassifier`", "speed", 1),
    (
        library.live_row,
        "One live row, MACRO with `sgd` | River's `StandardScaler` and `LogisticRegression`",
        "time",
        1,
    ),
    (library.live_auto, "The median live row of `auto` | that of `ARFClassifier`", "time", 0.7),
    (commands.conversion, "`fetch-data` from a `.bz2` | `bzcat`", "time", 1.5),
    (commands.two_jobs, "`--jobs 2` | `--jobs 1`", "speed", 1.7),
    (commands.growth, "Ten thresholds on ten times the rows | the usual size", "time", 12),
    (commands.more_rows, "`crm evaluate` on ten times the rows | 30,000 flights", "time", 12),
    (commands.more_groups, "The same, in ten times the groups | those flights in 100 groups", "time", 12),
    (risk.more_entities, "The same, with ten times the entities | 30,000 synthetic payments", "time", 12),
    (series.longer_horizon, "Forecasting 280 days | 28 days, for 100 synthetic shops", "time", 12),
]


def main(names: list[str]) -> None:
    if unknown := set(names) - {run.__name__ for run, *_ in RACES}:
        raise SystemExit(
            f"No race {unknown.pop()}. Choose from: {', '.join(run.__name__ for run, *_ in RACES)}."
        )
    print("| Work | Against | Seconds | Ratio | Aim | Note |\n|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder, threadpool_limits(1):
        for run, what, measure, aim in RACES:
            if names and run.__name__ not in names:
                continue
            try:
                race = run(Path(folder))
            except Skipped as reason:
                print(f"| {what} | | | | Skipped. {reason} |", flush=True)
                continue
            ratio = race.ours / race.theirs if measure == "time" else race.theirs / race.ours
            met = ratio <= aim if measure == "time" else ratio >= aim
            goal = f"{'≤' if measure == 'time' else '≥'} {aim:g}, {'met' if met else '**missed**'}"
            seconds = f"{race.ours:.3g} / {race.theirs:.3g}"
            print(f"| {what} | {seconds} | {ratio:.3g}× the {measure} | {goal} | {race.note} |", flush=True)


main(sys.argv[1:])
