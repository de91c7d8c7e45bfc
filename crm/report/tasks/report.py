"""The page of an experiment on tasks."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from crm.experiment.measures import DETERMINISTIC_RISK
from crm.experiment.results import Experiment
from crm.report.comparison import Candidate, candidates_of
from crm.report.page import Page, Section
from crm.report.tables import Cell, Column, Table
from crm.report.tasks.figures import task_figures
from crm.report.tasks.tables import COLUMNS, MAJORITY, risk_name, risk_tables, risks

MEANING = (
    "A task's predictor is random, and its risk is its expected error rate. The deterministic one uses the "
    "mean parameters, or a finite class's weighted vote. Every method has seen the task's training rows."
)


def report_tasks(experiment: Experiment) -> Page:
    candidates = candidates_of(experiment)
    tables = [*risk_tables(experiment), *risk_tables(experiment, DETERMINISTIC_RISK)]
    several = [candidate for candidate in candidates if candidate.variant.family == "mtlab-ms"]
    if several and len(experiment.streams) <= COLUMNS:
        columns = [
            Column(stream, [_sequences(one, stream) for one in several]) for stream in experiment.streams
        ]
        tables.append(Table("Sequences", [Column("Method", [one.name for one in several]), *columns]))
    figures = list(task_figures(experiment, candidates))
    sections = [Section("Risk", [MEANING], tables=tables), Section("Task by task", figures=figures)]
    return Page(list(_verdict(experiment, candidates)), sections)


def _sequences(candidate: Candidate, stream: str) -> Cell:
    result = candidate.results.get(stream)
    return result.models if result and result.models else ""


def _describe_uneven_tuning(candidates: Sequence[Candidate]) -> Iterator[str]:
    rates = defaultdict(set)
    for variant in (candidate.variant for candidate in candidates):
        rates[variant.family].add(variant.method_params.get("eta"))
    tuned = [family for family, own in rates.items() if len(own) > 1]
    if untuned := [family for family in rates if tuned and family not in tuned]:
        yield (
            f"Only {', '.join(tuned)} ran at more than one rate η, which favours it over "
            f"{', '.join(untuned)}."
        )


def _lowest(risks: dict[str, float]) -> str:
    return min((name for name, risk in risks.items() if not math.isnan(risk)), key=risks.__getitem__)


def _verdict(experiment: Experiment, candidates: Sequence[Candidate]) -> Iterator[str]:
    families = {candidate.name: candidate.variant.family for candidate in candidates}
    for stream, own in risks(experiment).items():
        first = _lowest(own)
        sentence = f"{stream}: {first} has the lowest {risk_name(experiment).lower()}, {own[first]:.3f}"
        others = {name: risk for name, risk in own.items() if families.get(name) != families.get(first)}
        if first != MAJORITY:
            sentence += f"; the next method is {_lowest(others)}, at {others[_lowest(others)]:.3f}"
        yield sentence + "."
    yield "These are chosen in hindsight among the settings that were run."
    yield from _describe_uneven_tuning(candidates)
    if left_out := sum(stream.details["left_out"] for stream in experiment.manifest.streams):
        yield f"Tasks that had too few rows to split, and were left out: {left_out:,}."
