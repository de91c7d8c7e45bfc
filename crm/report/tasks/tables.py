"""The tables of an experiment on tasks, which a run prints and the page shows."""

from collections.abc import Iterator
from statistics import fmean

import rich.table

from crm.experiment.measures import RISK, Measure
from crm.experiment.results import Experiment
from crm.report.comparison import at_most, candidates_of
from crm.report.formats import for_terminal
from crm.report.tables import Column, Table, marking_the_best

COLUMNS = 5  # of streams in one table
MOST_STREAMS = 15  # more are shown as their mean
MAJORITY = "commonest label"


def simulated(experiment: Experiment) -> bool:
    return all(stream.details["simulated"] for stream in experiment.manifest.streams)


def risk_name(experiment: Experiment) -> str:
    return "True risk" if simulated(experiment) else "Held-out risk"


def risks(experiment: Experiment, measure: Measure = RISK) -> dict[str, dict[str, float]]:
    """By panel and then by name, ending with the commonest label so far. A failed result is NaN."""
    candidates = candidates_of(experiment)
    found = {}
    for panel, streams in at_most({name: [name] for name in experiment.streams}, MOST_STREAMS).items():
        values = {one.name: [one.value(stream, measure.key) for stream in streams] for one in candidates}
        values[MAJORITY] = [experiment.streams[stream].details["majority_risk"] for stream in streams]
        found[panel] = {name: fmean(own) for name, own in values.items()}
    return found


def risk_tables(experiment: Experiment, measure: Measure = RISK) -> Iterator[Table]:
    by_panel = risks(experiment, measure)
    names = list(next(iter(by_panel.values())))
    columns = [Column("Method", names)]
    for panel, own in by_panel.items():
        columns.append(Column(panel, marking_the_best(list(own.values()), 3, [True] * len(names))))
    which = ", mean over tasks" if measure == RISK else " of the deterministic predictor"
    return Table(risk_name(experiment) + which, columns).split(COLUMNS)


def overview(experiment: Experiment) -> Iterator[rich.table.Table]:
    """For the terminal."""
    return (for_terminal(table, star="lowest, in hindsight") for table in risk_tables(experiment))
