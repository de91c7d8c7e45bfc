"""The tables that a run prints."""

import math
from collections.abc import Iterator

import rich.table

from crm.experiment.results import Experiment
from crm.report.formats import Table, decimals_for
from crm.report.streams.metrics import ERROR_RATE
from crm.report.streams.series import Comparison, Point, comparisons
from crm.report.tables import for_terminal, pages

PANELS_PER_TABLE = 4
MOST_PANELS = 12  # more are shown as their mean


def overview(experiment: Experiment) -> Iterator[rich.table.Table]:
    """Error rates or losses, with a star on the lowest of those that needed no hindsight."""
    for comparison in comparisons(experiment):
        title = f"{comparison.metric.heading.capitalize()}, {comparison.feedback} feedback"
        for columns in panel_groups(comparison):
            lines = list(headlines(comparison, columns))
            values = {
                name: [
                    p.percent(on) if p else math.nan for p, on in zip(points, columns.values(), strict=True)
                ]
                for name, _, points in lines
            }
            least = min((value for row in values.values() for value in row if value > 0), default=1)
            yield for_terminal(
                Table(title, ["", *columns], [[name, *row] for name, row in values.items()]),
                2 if comparison.metric == ERROR_RATE else decimals_for(least),
                "lowest without hindsight",
                {name for name, online, _ in lines if not online},
            )


def panel_groups(comparison: Comparison) -> list[dict[str, list[str]]]:
    """For each table, the streams of each of its columns."""
    if len(comparison.panels) > MOST_PANELS:
        return [{f"mean of {len(comparison.streams)}": comparison.streams}]
    return pages(comparison.panels, PANELS_PER_TABLE)


def headlines(
    comparison: Comparison, columns: dict[str, list[str]]
) -> Iterator[tuple[str, bool, list[Point | None]]]:
    """Each row's name, whether it needed no hindsight, and its result in each column. A grid is one row."""
    grids = {series.fixed[0]: series for series in comparison.series if len(series.fixed) > 1}
    hidden = {point for series in grids.values() for point in series.fixed}
    for point in comparison.points():
        if series := grids.get(point):
            yield f"{series.name} best in hindsight", False, [*map(series.best, columns.values())]
        elif point not in hidden:
            yield point.name, True, [point if point.on(streams) else None for streams in columns.values()]
