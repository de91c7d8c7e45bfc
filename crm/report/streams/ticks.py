"""The x-axis of the error-rate figures: where each result stands, and its label."""

from dataclasses import dataclass, field
from itertools import cycle

from crm.report.names import thesis_label
from crm.report.streams.series import Comparison, Point, Series
from crm.report.style import COLOURS, legible


@dataclass
class Group:
    """One learner's stretch of the axis."""

    colour: str
    single: Point | None
    series: list[Series]
    places: dict[Point, float] = field(default_factory=dict)


@dataclass
class Axis:
    groups: list[Group] = field(default_factory=list)
    labels: dict[float, str] = field(default_factory=dict)  # by place

    @property
    def span(self) -> float:
        return max(self.labels, default=0)


def arrange(comparison: Comparison, distance: str) -> Axis:
    """Each learner's single model, then for each of its grids the fixed settings and the online rules."""
    axis, place = Axis(), 0.0
    for learner, colour in zip(comparison.learners, cycle(COLOURS)):
        grids = [one for one in comparison.series if (one.learner, one.distance) == (learner, distance)]
        group = Group(colour, comparison.singles.get(learner), grids)
        runs = [[group.single]] if group.single else []
        runs += [run for series in grids for run in (series.fixed, series.selected) if run]
        for run in runs:
            for point in run:
                name, label = legible(point.name, 90), thesis_label(point.variant)
                group.places[point], axis.labels[place] = place, f"{name} ({label})" if label else name
                place += 1
            place += 0.25
        if runs:
            axis.groups.append(group)
            place += 0.6
    return axis
