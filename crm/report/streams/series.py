"""Results arranged for showing: averaged within each panel, and grouped into series."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from crm.experiment.results import Experiment, Result
from crm.methods.base import Variant
from crm.report.names import Name, names
from crm.report.streams.metrics import ERROR_RATE, Metric, metric_of


@dataclass(eq=False)
class Point:
    """One variant under one feedback."""

    variant: Variant
    name: str = ""
    metric: Metric = ERROR_RATE
    results: dict[str, Result] = field(default_factory=dict)  # by stream; a failed unit leaves a gap
    setting: str = ""  # its place in a grid, or its rule
    single: "Point | None" = None  # the single model of its learner

    def on(self, streams: Iterable[str]) -> list[Result]:
        return [self.results[stream] for stream in streams if stream in self.results]

    def percent(self, streams: Iterable[str]) -> float:
        """The error rate, or for numbers the plain loss, averaged over those of the streams that have it."""
        return self.metric.scale * fmean([self.metric.of(one) for one in self.on(streams)] or [math.nan])

    @property
    def value(self) -> float:
        """A fixed instance's place in its grid."""
        return float(self.variant.method_params.get("gamma", self.variant.threshold or 0))

    @property
    def rule(self) -> str:
        """The selection rule, or "" for a variant with fixed settings."""
        return self.variant.rule or ""

    @property
    def online(self) -> bool:
        """Whether it chooses its use of history along the stream, which a verdict may rest on."""
        return self.variant.role == "online"


@dataclass
class Series:
    """A grid of one method, learner and distance: fixed instances, and rules that choose among them."""

    learner: str  # with the options that tell it from other learners of its name
    family: str
    distance: str
    options: str  # those that tell it from other series of its family and distance
    fixed: list[Point] = field(default_factory=list)
    selected: list[Point] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(Name(self.learner, self.family, self.distance, self.options, ""))

    def best(self, streams: Sequence[str]) -> Point | None:
        """The best fixed instance, which only hindsight can name, of those that lack the fewest streams."""
        return min(
            (point for point in self.fixed if point.on(streams)),
            key=lambda point: (-len(point.on(streams)), point.percent(streams)),
            default=None,
        )


@dataclass
class Comparison:
    """All results of an experiment under one feedback."""

    feedback: str
    metric: Metric
    panels: dict[str, list[str]]  # the streams of each
    references: dict[str, Point] = field(default_factory=dict)  # all but the two kinds below, by name
    singles: dict[str, Point] = field(default_factory=dict)  # at the learner's own rate, by learner
    series: list[Series] = field(default_factory=list)

    @property
    def learners(self) -> list[str]:
        return list(dict.fromkeys([*self.singles, *(series.learner for series in self.series)]))

    @property
    def streams(self) -> list[str]:
        return [stream for streams in self.panels.values() for stream in streams]

    def reference(self, method: str) -> Point | None:
        """The first of the references that the summary calls so, whatever its options."""
        return next((point for point in self.references.values() if point.variant.method == method), None)

    def points(self, fixed: bool = True) -> Iterator[Point]:
        """All results in the order of showing, with or without those at a fixed place of a grid."""
        yield from self.references.values()
        for learner in self.learners:
            if learner in self.singles:
                yield self.singles[learner]
            for series in self.series:
                if series.learner == learner:
                    yield from series.selected + series.fixed if fixed else series.selected


def comparisons(experiment: Experiment) -> list[Comparison]:
    panels: dict[str, list[str]] = defaultdict(list)
    for stream in experiment.manifest.streams:
        panels[stream.panel].append(stream.name)
    points: dict[str, dict[str, Point]] = defaultdict(dict)
    metric = metric_of(experiment)
    for result in experiment.manifest.results:
        point = points[result.feedback].setdefault(repr(result.variant), Point(result.variant, "", metric))
        point.results[result.stream] = result
    return [
        _arranged(Comparison(feedback, metric, dict(panels)), list(found.values()))
        for feedback, found in points.items()
    ]


def _arranged(comparison: Comparison, points: list[Point]) -> Comparison:
    grids: dict[Name, Series] = {}
    for point, name in zip(points, names([point.variant for point in points]), strict=True):
        point.name, point.setting = str(name), name.setting
        if point.variant.distance is not None:
            series = grids.setdefault(name.grid, Series(*name[:4]))
            (series.selected if point.rule else series.fixed).append(point)
        elif point.variant.role == "single" and name.learner and not point.rule:
            comparison.singles[name.learner] = point
        else:
            comparison.references[point.name] = point
    for series in grids.values():
        series.fixed.sort(key=lambda point: point.value)
        for point in series.fixed + series.selected:
            point.single = comparison.singles.get(series.learner)
    comparison.series = list(grids.values())
    return comparison


def realistic(found: Sequence[Comparison]) -> Comparison:
    """The comparison under the feedback that a deployed model would get, if that ran."""
    return min(found, key=lambda comparison: comparison.feedback != "delayed")
