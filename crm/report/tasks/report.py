"""The page of an experiment on tasks."""

from collections import defaultdict
from collections.abc import Iterator

from crm.experiment.results import Experiment
from crm.report.formats import Cell, Table
from crm.report.names import Lines, by_name
from crm.report.page import Page, Section
from crm.report.tables import side_by_side
from crm.report.tasks.figures import task_figures
from crm.report.tasks.tables import COLUMNS, MAJORITY, lowest, risk_name, risks

MEANING = (
    "A task's predictor is random, and its risk is its expected error rate. The deterministic one uses the "
    "mean parameters, or a finite class's weighted vote. Every method has seen the task's training rows."
)


def report_tasks(experiment: Experiment) -> Page:
    figures = list(task_figures(experiment))
    name = risk_name(experiment)
    tables = [
        *side_by_side(f"{name}, mean over tasks", risks(experiment), COLUMNS),
        *side_by_side(
            f"{name} of the deterministic predictor", risks(experiment, "deterministic_risk"), COLUMNS
        ),
    ]
    sequences: list[list[Cell]] = [
        [name, *(own[stream].models or "" if stream in own else "" for stream in experiment.streams)]
        for name, own in by_name(experiment).items()
        if any(result.variant.family == "mtlab-ms" for result in own.values())
    ]
    if sequences and len(experiment.streams) <= COLUMNS:
        tables.append(Table("Sequences", ["Method", *experiment.streams], sequences))
    sections = [Section("Risk", [MEANING], tables=tables), Section("Task by task", figures=figures)]
    return Page(list(_verdict(experiment)), sections)


def _describe_uneven_tuning(lines: Lines) -> Iterator[str]:
    rates = defaultdict(set)
    for variant in (result.variant for own in lines.values() for result in own.values()):
        rates[variant.family].add(variant.method_params.get("eta"))
    tuned = [family for family, own in rates.items() if len(own) > 1]
    if untuned := [family for family in rates if tuned and family not in tuned]:
        yield (
            f"Only {', '.join(tuned)} ran at more than one rate η, which favours it over "
            f"{', '.join(untuned)}."
        )


def _verdict(experiment: Experiment) -> Iterator[str]:
    lines = by_name(experiment)
    families = {name: result.variant.family for name, own in lines.items() for result in own.values()}
    for stream, column in risks(experiment).items():
        first = lowest(column)
        sentence = f"{stream}: {first} has the lowest {risk_name(experiment).lower()}, {column[first]:.3f}"
        others = {name: risk for name, risk in column.items() if families.get(name) != families.get(first)}
        if first != MAJORITY:
            sentence += f"; the next method is {lowest(others)}, at {others[lowest(others)]:.3f}"
        yield sentence + "."
    yield "These are chosen in hindsight among the settings that were run."
    yield from _describe_uneven_tuning(lines)
    if left_out := sum(stream.details["left_out"] for stream in experiment.manifest.streams):
        yield f"Tasks that had too few rows to split, and were left out: {left_out:,}."
