"""How often `crm evaluate` finds a gain, on seeded streams whose truth is known.

    python scripts/verdict_study.py [--runs 40] [--rows 2000] [--real FILE LABEL] [STREAM]...

All streams are synthetic but `shuffled`: rows drawn at random from a real table, which leaves no history.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from crm.experiment.config import check_config
from crm.experiment.document import Document
from crm.experiment.ladder import ladder_methods
from crm.experiment.runner import Runner
from crm.report.verdict import verdict_of
from crm.report.verdict.ladder import HELPS, Ladder

Random = np.random.Generator
Columns = dict[str, Any]
RUNGS = ("features", "history", "regimes")


class Case(NamedTuple):
    make: Callable[[Random, int], Columns]
    useless: tuple[str, ...]  # the rungs that have nothing to gain
    keys: Mapping[str, str] = {}


def _features(random: Random, rows: int) -> Columns:
    return dict(zip("abc", random.normal(size=(3, rows)), strict=True))


def _chain(random: Random, rows: int, stay: int) -> Any:
    return (random.random(rows) < 1 / stay).cumsum() % 2


def noise(random: Random, rows: int) -> Columns:
    return _features(random, rows) | {"y": random.integers(2, size=rows)}


def rare(random: Random, rows: int) -> Columns:
    """Independent rows, of which about 4% are positive."""
    x = _features(random, rows)
    return x | {"y": 1 * (random.random(rows) < expit(1.5 * x["a"] - 4.2))}


def interaction(random: Random, rows: int) -> Columns:
    """Independent rows that no linear model fits."""
    x = _features(random, rows)
    return x | {"y": 1 * (random.random(rows) < expit(3 * x["a"] * x["b"]))}


def markov(random: Random, rows: int) -> Columns:
    """The label repeats nine times in ten, and the columns are noise."""
    return _features(random, rows) | {"y": _chain(random, rows, 10)}


def regimes(random: Random, rows: int) -> Columns:
    """The commoner label and a column's meaning flip together, every 60 rows on average."""
    x = _features(random, rows)
    return x | {"y": (random.random(rows) < expit(4 * x["a"] + 3)) ^ _chain(random, rows, 60)}


def short_groups(random: Random, rows: int) -> Columns:
    """Noise in groups of 40 days."""
    days = pd.Timestamp("2024") + pd.to_timedelta(np.arange(rows) % 40, "D")
    return noise(random, rows) | {"t": days, "g": np.arange(rows) // 40}


def skewed(random: Random, rows: int) -> Columns:
    """Noise as a number, whose median is far from its mean."""
    return _features(random, rows) | {"y": random.lognormal(size=rows)}


def regression(random: Random, rows: int) -> Columns:
    x = _features(random, rows)
    return x | {"y": x["a"] + np.abs(x["b"]) + random.normal(size=rows)}


CASES = {
    "noise": Case(noise, RUNGS),
    "short groups": Case(short_groups, RUNGS, {"time": "t", "group": "g"}),
    "skewed numbers": Case(skewed, RUNGS, {"target": "number"}),
    "rare class": Case(rare, RUNGS[1:]),
    "interaction": Case(interaction, RUNGS[1:]),
    "regression": Case(regression, RUNGS[1:], {"target": "number"}),
    "Markov label": Case(markov, ("features", "regimes")),
    "regimes": Case(regimes, ()),
}


def climb(case: Case, seed: int, rows: int) -> Ladder:
    """The ladder of `crm evaluate` on one draw."""
    with TemporaryDirectory() as folder:
        pd.DataFrame(case.make(np.random.default_rng(seed), rows)).to_csv(Path(folder, "t.csv"), index=False)
        data = {"source": "table", "path": "t.csv", "label": "y", "scale": "robust", **case.keys}
        methods, _ = ladder_methods(case.keys.get("target", "class"), "auto")
        config = check_config(Document("", {"name": "t", "data": data, "methods": methods}), Path(folder))
        experiment = Runner(Path(folder), jobs=1).run(config)
        experiment.check_complete()
        return verdict_of(experiment).ladder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", nargs="*")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--real", nargs=2, metavar=("FILE", "LABEL"))
    options = parser.parse_args()
    cases = dict(CASES)
    if options.real:
        table = pd.read_csv(options.real[0]).rename(columns={options.real[1]: "y"})
        cases["shuffled"] = Case(
            lambda random, rows: dict(table.sample(rows, random_state=random)), RUNGS[1:]
        )
    print("| Stream | Features | History | Regimes | Mostly recommended |\n|---|--:|--:|--:|---|")
    false = Counter[str]()
    for name in options.streams or cases:
        ladders = [climb(cases[name], seed, options.rows) for seed in range(options.runs)]
        gains = [{rung for rung in RUNGS if ladder.rungs[rung].finding == HELPS} for ladder in ladders]
        counts = Counter(rung for own in gains for rung in own)
        useless = cases[name].useless
        cells = (f"**{counts[rung]}**" if rung in useless else str(counts[rung]) for rung in RUNGS)
        ((method, times),) = Counter(ladder.recommended.variant.method for ladder in ladders).most_common(1)
        print(f"| {name} | {' | '.join(cells)} | `{method}` ({times}) |", flush=True)
        false.update(found=sum(counts[rung] for rung in useless), chances=len(useless) * options.runs)
    print(f"\nWhere there is no gain (bold), one was found {false['found']} times in {false['chances']}.")


if __name__ == "__main__":
    main()
