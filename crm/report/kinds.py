"""Which function reports on which kind of experiment."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any, NamedTuple

from rich.table import Table

from crm.errors import CrmError
from crm.experiment.results import Experiment


class Reporter(NamedTuple):
    """Functions of an `Experiment`. They are imported on use, so that a run does not load Matplotlib."""

    overview: str  # gives the tables that a run prints
    page: str  # gives the `Page`


REPORTERS = {
    "streams": Reporter("streams.tables:overview", "streams.report:report_streams"),
    "processes": Reporter("theory.tables:overview", "theory.processes:report_processes"),
    "bounds": Reporter("theory.tables:overview", "theory.bounds:report_bounds"),
    "tasks": Reporter("tasks.tables:overview", "tasks.report:report_tasks"),
}


def overview(experiment: Experiment) -> Iterator[Table]:
    """The tables that a run prints."""
    yield from reporter("overview", experiment)(experiment)


def reporter(role: str, experiment: Experiment) -> Any:
    kind = experiment.manifest.kind
    if kind not in REPORTERS:
        raise CrmError(f"{experiment.folder} holds results of the kind {kind!r}, which this crm cannot draw.")
    return resolve_name(f"crm.report.{getattr(REPORTERS[kind], role)}")
