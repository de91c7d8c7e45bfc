"""How often the report's 95% intervals hold the truth, on synthetic errors that depend on each other.

A hidden chain switches between calm and storm, and stays in each for `stay` steps on average. A step has
1 + Poisson(4) rows. One predictor errs on 10% of the rows in calm and 50% in a storm, and the other on 12%
and 38%. So the first one's error rate is 0.3, and the second makes 0.05 fewer.

    python scripts/interval_coverage.py [RUNS]
"""

import sys

import numpy as np

from crm.core.arrays import Floats
from crm.report.bootstrap import Estimate, Losses, Term, mean_over_streams

RATES = np.array([[0.1, 0.12], [0.5, 0.38]])  # by weather and predictor
RATE = 0.3
GAP = -0.05


def simulate(random: np.random.Generator, steps: int, stay: int) -> tuple[Floats, Floats]:
    """Each step's errors of the two predictors, and its rows."""
    storm = (random.integers(2) + (random.random(steps) < 1 / stay).cumsum()) % 2
    rows = 1 + random.poisson(4, steps)
    return random.binomial(rows[:, None], RATES[storm]).astype(float), rows.astype(float)


def _mean(streams: list[Losses], result: str, against: str | None = None) -> Estimate:
    return mean_over_streams(
        [Term(one.estimate(result, against).value, one, result, against) for one in streams]
    )


def coverage(runs: int, steps: int, stay: int, streams: int = 1) -> list[float]:
    """The share of intervals that hold the rate, that hold the gap, and of i.i.d. ones that hold the rate."""
    random = np.random.default_rng([steps, stay, streams])
    held = []
    for _ in range(runs):
        samples = [simulate(random, steps, stay) for _ in range(streams)]
        losses = [Losses({"first": own[:, 0], "second": own[:, 1]}, rows, ["first"]) for own, rows in samples]
        total = int(sum(rows.sum() for _, rows in samples))
        rate = _mean(losses, "first").rate_interval(steps)
        gap = _mean(losses, "second", "first").rate_difference_interval(total)
        first = rate.value
        naive = 1.96 * np.sqrt(first * (1 - first) / total)
        held.append([rate.low <= RATE <= rate.high, gap.low <= GAP <= gap.high, abs(first - RATE) <= naive])
    return list(np.mean(held, axis=0))


def main() -> None:
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print("| Streams | Steps | Mean stay | Error rate | Difference | Error rate, i.i.d. interval |")
    print("|--:" * 6 + "|")
    cases = [(1, 2000, 2), (1, 2000, 20), (1, 13000, 100), (1, 2000, 100), (1, 200, 20), (10, 500, 100)]
    for streams, steps, stay in cases:
        shares = " | ".join(f"{share:.1%}" for share in coverage(runs, steps, stay, streams))
        print(f"| {streams} | {steps:,} | {stay} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
