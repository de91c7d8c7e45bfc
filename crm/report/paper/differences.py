"""`crm table --against`: each result less one other, on the same rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import stdev

from crm.errors import CrmError
from crm.experiment.measures import Measure
from crm.experiment.results import Experiment
from crm.io.messages import listing
from crm.report.bootstrap import Amount, Interval
from crm.report.comparison import Grid, Row, complete_results
from crm.report.paper.choosing import chosen_rows


@dataclass(frozen=True)
class Against:
    """The result that the others are measured from, under one feedback."""

    row: Row
    with_interval: Measure | None  # the measure of which the results' steps give intervals

    def difference(self, row: Row, streams: Sequence[str], measure: Measure) -> Interval:
        """Where a grid's best setting stands on a side, the interval holds for all its settings at once."""
        own, theirs = (complete_results(one, streams) for one in (row, self.row))
        candidate = row.pick(streams)
        kind = Interval if measure.is_rate else Amount
        if not (own and theirs and candidate) or row.name == self.row.name:
            return kind(math.nan)
        if measure != self.with_interval:
            return kind(measure.mean(own) - measure.mean(theirs))
        settings = math.prod(len(one.fixed) for one in (row, self.row) if isinstance(one, Grid))
        return candidate.minus(self.row.pick(streams), streams, among=settings)

    def deviation(self, row: Row, streams: Sequence[str], measure: Measure) -> float:
        """The standard deviation of the difference over the seeds."""
        own, theirs = (measure.by_seed(complete_results(one, streams)) for one in (row, self.row))
        if len(own) != len(theirs) or len(own) < 2 or not all(map(math.isfinite, own + theirs)):
            return math.nan
        return stdev(a - b for a, b in zip(own, theirs, strict=True))


def against(experiment: Experiment, name: str, with_interval: Measure | None) -> dict[str, Against]:
    """The one result that answers to this name, under each feedback that has it."""
    found = {}
    for feedback, rows in chosen_rows(experiment, [name]).items():
        if len(rows) > 1:
            choices = listing([repr(one) for one in rows], 8)
            raise CrmError(f"--against takes one result, and {name!r} matches {len(rows)}: {choices}.")
        for row in rows.values():
            found[feedback] = Against(row, with_interval)
    return found
