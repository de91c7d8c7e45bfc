"""Error rate against learner and threshold, a panel per airport or activity, as in the thesis's chapter 4.

This module says what such a chart shows, and `error_panels` draws it at a given size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from crm.report.comparison import Candidate, Comparison, Grid, Panels
from crm.report.marks import Mark, own_marks
from crm.report.tables import pages

PANELS_PER_PAGE = 10
MOST_PANELS = 20  # more are shown as their mean
GAP = 0.5  # between two learners along the axis, where neighbouring results are 1 apart


@dataclass(frozen=True)
class Stretch:
    """One learner's stretch of the axis."""

    learner: str
    single: Candidate | None
    grids: Sequence[Grid]
    across: Sequence[Candidate]  # the rules that choose across all distances

    @property
    def candidates(self) -> list[Candidate]:
        in_grids = [candidate for grid in self.grids for candidate in grid.fixed + grid.selected]
        return [*filter(None, [self.single]), *in_grids, *self.across]


@dataclass(frozen=True)
class ErrorChart:
    name: str  # of its files
    title: Sequence[str]
    caption: str
    comparison: Comparison
    panels: Panels
    grids: Sequence[Grid]
    baselines: Sequence[Candidate]  # each is a level line

    @cached_property
    def own(self) -> dict[Candidate, Mark]:
        return own_marks(self.comparison.candidates())

    @cached_property
    def stretches(self) -> list[Stretch]:
        comparison = self.comparison
        found = []
        for learner in comparison.learners:
            grids = [grid for grid in self.grids if grid.learner == learner]
            across = [one for one in across_distances(comparison) if one.words.learner == learner]
            found.append(Stretch(learner, comparison.singles.get(learner), grids, across))
        return [stretch for stretch in found if stretch.candidates]

    @cached_property
    def places(self) -> dict[Candidate, float]:
        """Along the x-axis: each learner's results, and then the user's own methods."""
        places: dict[Candidate, float] = {}
        for number, run in enumerate([*(stretch.candidates for stretch in self.stretches), list(self.own)]):
            for candidate in run:
                places[candidate] = len(places) + GAP * number
        return places


def across_distances(comparison: Comparison) -> list[Candidate]:
    return [one for one in comparison.references.values() if one.words.method == "macro-all"]


def error_charts(found: Sequence[Comparison]) -> Iterator[ErrorChart]:
    """A chart per distance and feedback, in pages where there are many panels."""
    for comparison in sorted(found, key=lambda one: one.feedback):  # delayed first
        panels = comparison.panels if len(comparison.panels) <= MOST_PANELS else {"All": comparison.streams}
        paged = pages(panels, PANELS_PER_PAGE)
        marked = {*own_marks(comparison.candidates()), *across_distances(comparison)}
        baselines = [one for one in comparison.references.values() if one not in marked]
        for distance in dict.fromkeys(grid.distance for grid in comparison.grids) or [""]:
            what = f"{comparison.feedback} feedback"
            what = f"{distance} distance, {what}" if distance else what
            stem = "".join(c for c in distance if c not in "/\\:") or "baselines"
            description = comparison.experiment.manifest.description
            for number, page in enumerate(paged, 1):
                yield ErrorChart(
                    name=f"errors-{stem}-{comparison.feedback}" + (f"-{number}" if len(paged) > 1 else ""),
                    title=[description, what],
                    caption=f"{description}: {comparison.target.error.name}, {what}.",
                    comparison=comparison,
                    panels=page,
                    grids=[grid for grid in comparison.grids if grid.distance == distance],
                    baselines=baselines,
                )
