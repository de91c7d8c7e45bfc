"""The tables of an experiment on tasks, which a run prints and the page shows."""

import math
from collections.abc import Iterator

import rich.table

from crm.experiment.results import Experiment, Result
from crm.report.names import by_name
from crm.report.tables import for_terminal, side_by_side

COLUMNS = 5  # of streams in one table
MOST_STREAMS = 15  # more are shown as their mean
MAJORITY = "commonest label"


def simulated(experiment: Experiment) -> bool:
    return all(stream.details["simulated"] for stream in experiment.manifest.streams)


def risk_name(experiment: Experiment) -> str:
    return "True risk" if simulated(experiment) else "Held-out risk"


def risks(experiment: Experiment, measure: str = "risk") -> dict[str, dict[str, float]]:
    """By stream and then by name, ending with the commonest label so far. A failed result is NaN."""
    lines = by_name(experiment)
    table = {
        stream.name: {name: _value(own.get(stream.name), measure) for name, own in lines.items()}
        | {MAJORITY: stream.details["majority_risk"]}
        for stream in experiment.manifest.streams
    }
    if len(table) <= MOST_STREAMS:
        return table
    means = {name: sum(own[name] for own in table.values()) / len(table) for name in [*lines, MAJORITY]}
    return {f"mean of {len(table)}": means}


def _value(result: Result | None, measure: str) -> float:
    value = result.measures.get(measure) if result else None
    return math.nan if value is None else value


def lowest(column: dict[str, float]) -> str:
    return min((name for name in column if not math.isnan(column[name])), key=column.__getitem__)


def overview(experiment: Experiment) -> Iterator[rich.table.Table]:
    """For the terminal."""
    for table in side_by_side(f"{risk_name(experiment)}, mean over tasks", risks(experiment), COLUMNS):
        yield for_terminal(table, star="lowest, in hindsight")
