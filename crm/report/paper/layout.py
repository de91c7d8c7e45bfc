"""The rows and columns that an experiment of any kind offers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from crm.experiment.results import Experiment, Result
from crm.report.names import by_name
from crm.report.paper.choosing import chosen
from crm.report.streams.series import Point, Series, comparisons

Columns = dict[str, list[str]]  # the streams that each averages

MOST_COLUMNS = 12  # more are shown as their mean, unless they are asked for
MEAN = "mean"


class Row(NamedTuple):
    """One result, or a grid's best fixed setting in each column."""

    source: Point | Series
    in_grid: bool = False  # whether a row for its grid's best stands for it by default

    @property
    def hindsight(self) -> bool:
        return isinstance(self.source, Series)

    def point(self, streams: Sequence[str]) -> Point | None:
        return self.source.best(streams) if isinstance(self.source, Series) else self.source

    def on(self, streams: Sequence[str]) -> list[Result]:
        """Nothing if a stream's result failed, since a mean over the others would not be comparable."""
        results = point.on(streams) if (point := self.point(streams)) else []
        return results if len(results) == len(streams) else []


def all_rows(experiment: Experiment) -> dict[str, dict[str, Row]]:
    """By feedback, which is empty for a kind that has none, and then by name."""
    if experiment.manifest.kind != "streams":
        lines = ((name, next(iter(own.values())).variant, own) for name, own in by_name(experiment).items())
        return {"": {name: Row(Point(variant, name, results=own)) for name, variant, own in lines}}
    found: dict[str, dict[str, Row]] = defaultdict(dict)
    for comparison in comparisons(experiment):
        rows = found[comparison.feedback]
        grids = {point: one for one in comparison.series if len(one.fixed) > 1 for point in one.fixed}
        for point in comparison.points():
            if point in grids:
                rows.setdefault(f"{grids[point].name} best in hindsight", Row(grids[point]))
            rows[point.name] = Row(point, point in grids)
    return dict(found)


def chosen_rows(
    experiment: Experiment, patterns: Sequence[str], every: bool = False
) -> dict[str, dict[str, Row]]:
    """With no patterns, a grid's fixed settings are one row, unless `every` result is wanted."""
    found = all_rows(experiment)
    rows = {name: row for own in found.values() for name, row in own.items()}
    names = [name for name, row in rows.items() if not (row.hindsight if every else row.in_grid)]
    if patterns:
        words = {n: [r.source.variant.method] if isinstance(r.source, Point) else [] for n, r in rows.items()}
        names = chosen("result", patterns, words)
    return {feedback: {name: own[name] for name in names if name in own} for feedback, own in found.items()}


def chosen_columns(experiment: Experiment, patterns: Sequence[str] = ()) -> Columns:
    """By default a column for each data set if there are several, or else for each panel or stream."""
    streams, averaged = experiment.manifest.streams, experiment.manifest.kind == "streams"
    panels, datasets = defaultdict(list), experiment.datasets
    for stream in streams:
        panels[stream.panel if averaged else stream.name].append(stream.name)
    everything = [stream.name for stream in streams]
    if patterns:
        offered = {MEAN: everything, **datasets, **panels, **{name: [name] for name in everything}}
        return {name: offered[name] for name in chosen("column", patterns, dict.fromkeys(offered, ()))}
    if averaged and datasets:
        return dict(datasets)
    too_many = len(panels) > MOST_COLUMNS and experiment.manifest.kind in ("streams", "tasks")
    return {f"mean of {len(everything)}": everything} if too_many else dict(panels)
