"""The cases that the thesis's claims speak of, as far as the results have them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import final

from crm.datasets.breakfast.videos import ACTIVITIES
from crm.report.comparison import Candidate, Grid
from crm.report.thesis.studies import Study, Subject

VIDEOS: tuple[Subject, ...] = ("coarse", "fine")
LEARNERS = {"flights": ("sgd", "vw"), "coarse": ("nearest-mean",), "fine": ("nearest-mean",)}
DISTANCES = {
    "flights": ("bottleneck", "label-share"),
    "coarse": ("window", "label-share"),
    "fine": ("window", "label-share"),
}
# The thesis's settings. Results with others are not evidence on its claims.
LEARNER_OPTIONS = {"sgd": {"rate": 0.05}}
MACRO_OPTIONS = {"warm_start": "parameters"}
HISTORIES = {"bottleneck": 1, "label-share": 5, "window": 5}  # which are preferred where several ran


@final
@dataclass(frozen=True, eq=False)
class Case:
    """One airport or activity, with one learner and one distance. All its results are complete."""

    study: Study
    panel: str
    single: Candidate
    fixed: Sequence[Candidate]
    rules: dict[str, Candidate]  # that choose among `fixed`

    @property
    def streams(self) -> list[str]:
        return self.study.panels[self.panel]

    @property
    def learner(self) -> str:
        return self.single.variant.learner or ""

    @property
    def distance(self) -> str:
        return self.fixed[0].variant.distance or ""

    @property
    def history(self) -> int:
        return int(self.fixed[0].variant.method_params["history"])

    @property
    def pooled(self) -> list[Candidate]:
        """The thresholds that give several models. Any other is the single model over again."""
        return [one for one in self.fixed if any((result.models or 0) > 1 for result in one.on(self.streams))]

    def error(self, candidate: Candidate) -> float:
        """In percent."""
        return candidate.error(self.streams)


def cases_of(study: Study, learner: str, distance: str) -> list[Case]:
    """For each panel, the grids that have the thesis's settings. That of the usual history comes first."""
    grids = [grid for grid in study.comparison.grids if _is_as_in_thesis(grid, learner, distance)]
    found = []
    for panel, streams in study.panels.items():
        for grid in grids:
            single = grid.fixed[0].single
            if single and _is_complete([single, *grid.fixed], streams):
                rules = {
                    str(one.variant.rule): one
                    for one in grid.selected
                    if one.variant.method_params["thresholds"] != "auto" and _is_complete([one], streams)
                }
                found.append(Case(study, panel, single, grid.fixed, rules))
    return sorted(found, key=lambda case: case.history != HISTORIES[distance])


def _is_as_in_thesis(grid: Grid, learner: str, distance: str) -> bool:
    if not grid.fixed:
        return False
    variant = grid.fixed[0].variant
    options = {key: value for key, value in variant.method_params.items() if key != "history"}
    return (
        (grid.family, variant.learner, grid.distance) == ("macro", learner, distance)
        and variant.learner_params == LEARNER_OPTIONS.get(learner, {})
        and options == MACRO_OPTIONS
    )


def _is_complete(candidates: Iterable[Candidate], streams: Sequence[str]) -> bool:
    return all(len(candidate.on(streams)) == len(streams) for candidate in candidates)


@dataclass(frozen=True)
class Data:
    """The study that stands for each of the thesis's data sets, where there is one."""

    studies: Mapping[Subject, Study]

    def cases(
        self, *subjects: Subject, learner: str = "", distance: str = "", rules: str = ""
    ) -> list[Case | None]:
        """The thesis's cases, with `None` for each that has no results, or lacks one of these `rules`."""
        found: list[Case | None] = []
        for subject in subjects:
            for own in product(
                [learner] if learner else LEARNERS[subject], [distance] if distance else DISTANCES[subject]
            ):
                found += self._panels(subject, *own, rules.split())
        return found

    def _panels(
        self, subject: Subject, learner: str, distance: str, rules: Sequence[str]
    ) -> Iterator[Case | None]:
        if (study := self.studies.get(subject)) is None:
            yield from [None] * (1 if subject == "flights" else len(ACTIVITIES))
            return
        cases = [case for case in cases_of(study, learner, distance) if case.rules.keys() >= set(rules)]
        for panel in study.panels:
            yield next((case for case in cases if case.panel == panel), None)
        yield from [None] * study.missing_panels

    def vw_and_erm(self, rules: str = "") -> list[tuple[Case, Case] | None]:
        vw, erm = (self.cases("flights", learner=learner, rules=rules) for learner in ("vw", "sgd"))
        return [(a, b) if a and b else None for a, b in zip(vw, erm, strict=True)]
