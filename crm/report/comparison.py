"""The results of any kind of experiment, arranged for showing: by feedback, by name, and in their grids."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from crm.experiment.measures import (
    BOUND,
    ERROR_RATE,
    ERRORS,
    EXCESS_RISK,
    MODELS,
    RISK,
    SECONDS,
    Measure,
    measure_for,
)
from crm.experiment.results import Experiment, Result
from crm.methods.base import Variant
from crm.report.bootstrap import Interval
from crm.report.intervals import CONSTANT, Intervals
from crm.report.names import Name, names, theory_names
from crm.report.targets import Target, target_of

Panels = dict[str, list[str]]  # under each name, the streams that are averaged in a figure or a column

MOST_PANELS = 12  # in a table; more are shown as their mean


@dataclass(eq=False)
class Candidate:
    """One method with all its settings, under one feedback, and its result on each stream."""

    variant: Variant
    words: Name
    comparison: "Comparison" = field(repr=False)
    results: dict[str, Result]  # by stream; one that failed is missing
    single: "Candidate | None" = None  # the single model of its learner

    hindsight = False

    @property
    def name(self) -> str:
        return str(self.words)

    @property
    def setting(self) -> str:
        """Its place in a grid, or its rule."""
        return self.words.setting

    def pick(self, streams: Sequence[str]) -> "Candidate":
        """Itself, where a `Grid` gives its best setting."""
        return self

    def on(self, streams: Iterable[str]) -> list[Result]:
        return [self.results[stream] for stream in streams if stream in self.results]

    def value(self, stream: str, *keys: str) -> float:
        """The first of these measures that it has on a stream, or NaN."""
        return self.results[stream].value(*keys) if stream in self.results else math.nan

    def pooled(self, measure: Measure) -> float:
        """Over all rows of a table, whatever their groups."""
        return measure.pooled(list(self.results.values()))

    def error(self, streams: Iterable[str]) -> float:
        """The error rate in percent, or a number's loss, averaged over those of the streams that have it."""
        measure = self.comparison.target.error
        return measure.scale * measure.mean(self.on(streams))

    def interval(self, streams: Iterable[str]) -> Interval:
        """The same with its 95% interval, and a rate as a fraction."""
        return self.comparison.intervals.of_mean(self.on(streams))

    def minus(self, other: "Candidate | None", streams: Iterable[str], among: int = 1) -> Interval:
        """The same less another's, on the same rows. `among` is how many it was picked from."""
        theirs = {} if other is None or other is self else other.results
        pairs = [(result, theirs[result.stream]) for result in self.on(streams) if result.stream in theirs]
        return self.comparison.intervals.of_difference(pairs, among)

    @property
    def place(self) -> float:
        """Of a fixed setting, along its grid."""
        return float(self.variant.method_params.get("gamma", self.variant.threshold or 0))

    @property
    def online(self) -> bool:
        """Whether it chooses its use of history along the stream, which a verdict may rest on."""
        return self.variant.role == "online"


@dataclass(eq=False)
class Grid:
    """The fixed settings of one method, learner and distance, and the rules that choose among them."""

    learner: str  # with the options that tell it from other learners of its name
    family: str
    distance: str
    options: str  # those that tell it from other grids of its family and distance
    fixed: list[Candidate] = field(default_factory=list)
    selected: list[Candidate] = field(default_factory=list)

    hindsight = True

    @property
    def words(self) -> Name:
        return Name(self.learner, self.family, self.distance, self.options, "")

    @property
    def title(self) -> str:
        return str(self.words)

    @property
    def name(self) -> str:
        """Of its row in a table."""
        return f"{self.title} best in hindsight"

    def pick(self, streams: Sequence[str]) -> Candidate | None:
        """The best fixed setting, which only hindsight can name, of those that lack the fewest streams."""
        return min(
            (candidate for candidate in self.fixed if candidate.on(streams)),
            key=lambda candidate: (-len(candidate.on(streams)), candidate.error(streams)),
            default=None,
        )


Row = Candidate | Grid  # of a table


def complete_results(row: Row, streams: Sequence[str]) -> list[Result]:
    """Nothing if a stream's result failed, since a mean over the others would not be comparable."""
    candidate = row.pick(streams)
    results = candidate.on(streams) if candidate else []
    return results if len(results) == len(streams) else []


@dataclass(eq=False)
class Comparison:
    """All results of an experiment under one feedback, which is empty for a kind that has none."""

    experiment: Experiment
    target: Target
    intervals: Intervals
    feedback: str
    references: dict[str, Candidate] = field(default_factory=dict)  # all but the two kinds below, by name
    singles: dict[str, Candidate] = field(default_factory=dict)  # at the learner's own rate, by learner
    grids: list[Grid] = field(default_factory=list)

    @property
    def learners(self) -> list[str]:
        others = (one.words.learner for one in self.references.values() if one.online and one.words.learner)
        return list(dict.fromkeys([*self.singles, *(grid.learner for grid in self.grids), *others]))

    @property
    def panels(self) -> Panels:
        return self.experiment.panels

    @property
    def streams(self) -> list[str]:
        return [stream for streams in self.panels.values() for stream in streams]

    def reference(self, method: str) -> Candidate | None:
        """The first of the references that the summary calls so, whatever its options."""
        return next((one for one in self.references.values() if one.variant.method == method), None)

    def candidates(self, fixed: bool = True) -> Iterator[Candidate]:
        """In the order of showing, with or without those at a fixed place of a grid."""
        yield from self.references.values()
        for learner in self.learners:
            if learner in self.singles:
                yield self.singles[learner]
            for grid in self.grids:
                if grid.learner == learner:
                    yield from grid.selected + grid.fixed if fixed else grid.selected

    def rows(self, fixed: bool = False) -> Iterator[Row]:
        """The same, with one row for a grid's fixed settings. With `fixed`, they follow that row."""
        grid_of = {one: grid for grid in self.grids if len(grid.fixed) > 1 for one in grid.fixed}
        for candidate in self.candidates():
            grid = grid_of.get(candidate)
            if grid and candidate is grid.fixed[0]:
                yield grid
            if fixed or not grid:
                yield candidate

    def commonest_class(self, streams: Sequence[str]) -> Candidate:
        """A baseline that needs no run."""
        results = {stream: self.intervals.constant(stream) for stream in streams}
        return Candidate(CONSTANT, names([CONSTANT])[0], self, results)


def comparisons(experiment: Experiment) -> list[Comparison]:
    """One for each feedback that has results."""
    by_feedback: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in experiment.manifest.results:
        by_feedback[result.feedback][repr(result.variant)].append(result)
    target = target_of(experiment)
    intervals = Intervals(experiment, target)
    found = []
    for feedback, by_variant in by_feedback.items():
        found.append(Comparison(experiment, target, intervals, feedback))
        _arrange(found[-1], list(by_variant.values()))
    return found


def _arrange(comparison: Comparison, by_variant: Sequence[Sequence[Result]]) -> None:
    """Only results on streams are put into grids. Those of the theory's kinds keep the config's order."""
    on_streams = comparison.experiment.manifest.kind == "streams"
    variants = [results[0].variant for results in by_variant]
    all_names = names(variants) if on_streams else theory_names(variants)
    grids: dict[Name, Grid] = {}
    for variant, name, results in zip(variants, all_names, by_variant, strict=True):
        candidate = Candidate(variant, name, comparison, {one.stream: one for one in results})
        if on_streams and variant.distance is not None:
            grid = grids.setdefault(name.grid, Grid(name.learner, name.method, name.distance, name.options))
            (grid.selected if variant.rule else grid.fixed).append(candidate)
        elif on_streams and variant.role == "single" and name.learner and not variant.rule:
            comparison.singles[name.learner] = candidate
        else:
            comparison.references[candidate.name] = candidate
    for grid in grids.values():
        grid.fixed.sort(key=lambda candidate: candidate.place)
    comparison.grids = list(grids.values())
    for candidate in comparison.candidates():
        if candidate.variant.role != "single":
            candidate.single = comparison.singles.get(candidate.words.learner)


def realistic(found: Sequence[Comparison]) -> Comparison:
    """The comparison under the feedback that a deployed model would get, if that ran."""
    return min(found, key=lambda comparison: comparison.feedback != "delayed")


def candidates_of(experiment: Experiment) -> list[Candidate]:
    """For a kind of experiment that has no feedback."""
    return [candidate for comparison in comparisons(experiment) for candidate in comparison.candidates()]


def at_most(panels: Panels, most: int = MOST_PANELS) -> Panels:
    """The panels, or their mean if there are more."""
    streams = [stream for own in panels.values() for stream in own]
    return panels if len(panels) <= most else {f"mean of {len(streams)}": streams}


def measures_of(experiment: Experiment) -> list[Measure]:
    """Those that some result has, the main one first."""
    results = experiment.manifest.results
    main = [EXCESS_RISK, RISK, BOUND, measure_for(BOUND.stand_in)]
    if experiment.manifest.kind == "streams":
        main = [target_of(experiment).error]
    saved = map(measure_for, dict.fromkeys(key for result in results for key in result.measures))
    measures = dict.fromkeys([*main, *saved, ERROR_RATE, ERRORS, MODELS, SECONDS])
    return [one for one in measures if any(not math.isnan(one.of(result)) for result in results)]
