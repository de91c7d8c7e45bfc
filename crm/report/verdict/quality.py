"""How good a method is, in counts and in the table's own words. Each kind of task has its own sentences."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, cast

from crm.experiment.decision import Costs
from crm.experiment.ladder import CONSTANTS, SIMPLE
from crm.experiment.measures import (
    AUC,
    AVERAGE_PRECISION,
    BRIER,
    COVERAGE,
    ERROR_RATE,
    LOG_LOSS,
    OF_NUMBERS,
    Measure,
)
from crm.experiment.profiles import TOPS, Curve, Reviewed
from crm.experiment.results import Experiment
from crm.io.messages import counted
from crm.report.tables import significant
from crm.report.verdict.ladder import Ladder
from crm.report.verdict.words import class_words, figure, in_unit, name_of, percent

RARE = 0.2  # a class of interest with a smaller share is judged by what the top scores catch
TOP = 0.05
FEW_HITS = 50


class Quality(ABC):
    """Of one of a ladder's methods."""

    measures: ClassVar[tuple[Measure, ...]]  # in the page's table of all methods ...
    brief_measures: ClassVar[tuple[Measure, ...]] = ()  # ... and in the terminal's, beside the loss

    def __init__(self, experiment: Experiment, ladder: Ladder, method: str) -> None:
        self.experiment = experiment
        self.ladder = ladder
        self.method = method
        self.subject = name_of(ladder, method).phrase

    @abstractmethod
    def sentences(self) -> str: ...

    def cautions(self) -> Iterator[str]:
        yield from ()

    def reviews(self) -> Iterator[str]:
        """The first screen's line on what the daily reviews catch, if the table has any."""
        yield from ()

    def as_dict(self) -> dict[str, object]:
        return {"positive": None, "costs": None, "reviews": None}


class Errors(Quality):
    """Of numbers."""

    measures = OF_NUMBERS

    def sentences(self) -> str:
        measure = self.ladder.measure
        error = in_unit(self.experiment, figure(measure, self.ladder.loss(self.method)))
        if measure.is_root:
            return f"{self.subject} had a {measure.name} of {error}."
        return f"on average, {self.subject} was off by {error}."

    def cautions(self) -> Iterator[str]:
        measure = self.ladder.measure
        profile = self.ladder.profiles[self.method]
        later = measure.from_mean(sum(profile.losses) / sum(profile.rows))
        if profile.blind and self.ladder.loss(self.method) > 1.1 * later:
            early = counted(profile.blind, "row")
            yield (
                f"The error includes {early} predicted before any label had come. Without those, "
                f"it is {figure(measure, later)}."
            )
        held = self.ladder.results[self.method].pooled(COVERAGE)
        by_chance = 2 * math.sqrt(0.9 * 0.1 / sum(profile.rows))  # two standard errors
        if abs(held - 0.9) > max(0.05, by_chance) and later > 0:
            yield f"The 90% intervals held {figure(COVERAGE, held)} of the labels."


class Mistakes(Quality):
    """Of classes, none of which is a rare one of interest."""

    measures = (LOG_LOSS, ERROR_RATE, BRIER, AUC, AVERAGE_PRECISION)
    brief_measures: ClassVar[tuple[Measure, ...]] = (ERROR_RATE,)

    @property
    def curve(self) -> Curve:
        return self._curve(self.method)

    def _curve(self, method: str) -> Curve:
        return cast(Curve, self.ladder.profiles[method].curve)

    def sentences(self) -> str:
        own = self._mistakes(self.method)
        label = self.experiment.table_keys["label"]
        said = f"{self.subject} got {label!r} wrong in {own:,} of {counted(self.curve.rows, 'row')}"
        said += f" ({self._rate(self.method)})."
        if self.method in SIMPLE:
            return said
        rival = min(self.ladder.simple, key=self._mistakes)
        return (
            f"{said} No simple answer got fewer than {self._mistakes(rival):,} wrong ({self._rate(rival)})."
        )

    def reviews(self) -> Iterator[str]:
        if (found := self._reviewed()) is None:
            return
        top, positives = (counted(found[key], "row") for key in ("per_day", "positives"))
        positive = class_words(self.experiment, cast(int, self.curve.positive))
        yield (
            f"Reviews: looking at the top {top} a day, {found['rows']:,} in all, "
            f"catches {found['caught']:,} of {positives} with {positive} ({found['share']:.0%}). The best "
            f"simple answer catches {found['simple_caught']:,} ({found['simple_share']:.0%})."
        )

    def _reviewed(self) -> dict[str, Any] | None:
        profiles = self.ladder.profiles
        if (own := profiles[self.method].reviewed) is None:
            return None
        simple = max(cast(Reviewed, profiles[method].reviewed).caught for method in self.ladder.simple)
        positives = self.curve.positives
        return {
            "per_day": self.experiment.table_keys["reviews"],
            "rows": own.rows,
            "positives": positives,
            "caught": round(own.caught),
            "share": round(own.caught) / max(positives, 1),
            "simple_caught": round(simple),
            "simple_share": round(simple) / max(positives, 1),
        }

    def _mistakes(self, method: str) -> int:
        return round(sum(result.errors or 0 for result in self.ladder.results[method].results.values()))

    def _rate(self, method: str) -> str:
        return figure(ERROR_RATE, self.ladder.results[method].pooled(ERROR_RATE))

    def as_dict(self) -> dict[str, object]:
        classes = self.experiment.manifest.streams[0].classes or []
        positive = self.curve.positive
        return {
            "positive": None if positive is None else classes[positive],
            "costs": flagging_costs(self.experiment, self.curve),
            "reviews": self._reviewed(),
        }


class Catches(Mistakes):
    """Of a rare class, on which error rates say little."""

    brief_measures = ()

    @property
    def positive(self) -> str:
        return class_words(self.experiment, cast(int, self.curve.positive))

    def sentences(self) -> str:
        curve = self.curve
        if not curve.positives:
            return f"no judged row had {self.positive}, so there was nothing to catch."
        if self.method in CONSTANTS:
            share = percent(curve.positives / curve.rows)
            return (
                f"{curve.positives:,} of {counted(curve.rows, 'row')} had {self.positive} ({share}), and "
                f"{self.subject} cannot tell which."
            )
        top = max(1, round(TOP * curve.rows))
        caught = self._caught(self.method)
        said = (
            f"{self.subject} caught {caught:,} of {counted(curve.positives, 'row')} with {self.positive} "
            f"({self._share(caught)}) in its top {TOP:.0%} of scores. That is {counted(top, 'row')} to "
            f"look at, and {caught / top:.0%} of them had that label."
        )
        if self.method in SIMPLE:
            return said
        return f"{said} The best simple answer caught {max(map(self._caught, self.ladder.simple)):,}."

    def _caught(self, method: str) -> int:
        return round(self._curve(method).tops[TOPS.index(TOP)])

    def _share(self, caught: int) -> str:
        return f"{caught / max(self.curve.positives, 1):.0%}"

    def cautions(self) -> Iterator[str]:
        if 0 < self.curve.positives < FEW_HITS:
            yield f"These figures rest on only {counted(self.curve.positives, 'row')} with {self.positive}."


class Flags(Catches):
    """Of a class that is flagged from the threshold that its costs give."""

    @property
    def costs(self) -> dict[str, float]:
        return cast(dict[str, float], flagging_costs(self.experiment, self.curve))

    def sentences(self) -> str:
        curve = self.curve
        cut = cast(int, curve.chosen)
        caught = curve.hits[cut]
        false_alarms = counted(curve.flagged[cut] - caught, "false alarm")
        own, never, always = (significant(self.costs[key], 4) for key in ("at_threshold", "never", "always"))
        return (
            f"flag a row when the chance of {self.positive} is at least {percent(self.costs['threshold'])}. "
            f"That way {self.subject} caught {caught:,} of {curve.positives:,} ({self._share(caught)}), with "
            f"{false_alarms}. It cost {own} per row, against {never} for never flagging and {always} for "
            "always flagging."
        )

    def cautions(self) -> Iterator[str]:
        yield from super().cautions()
        if self.costs["at_threshold"] >= min(self.costs["never"], self.costs["always"]):
            yield "At these costs, the scores do no better than never or always flagging."


def quality_of(experiment: Experiment, ladder: Ladder, method: str) -> Quality:
    curve = ladder.profiles[method].curve
    if curve is None:
        return Errors(experiment, ladder, method)
    if curve.chosen is not None:
        return Flags(experiment, ladder, method)
    if curve.positive is not None and curve.positives < RARE * curve.rows:
        return Catches(experiment, ladder, method)
    return Mistakes(experiment, ladder, method)


def flagging_costs(experiment: Experiment, curve: Curve) -> dict[str, float] | None:
    """The threshold, and the mean cost of a row: with it, if none is flagged, and if all are."""
    if curve.chosen is None:
        return None
    costs = Costs(experiment.table_keys["miss_cost"], experiment.table_keys["false_alarm_cost"])

    def cost(flagged: int, hits: int) -> float:
        return (costs.miss * (curve.positives - hits) + costs.false_alarm * (flagged - hits)) / curve.rows

    return {
        "threshold": curve.thresholds[curve.chosen],
        "at_threshold": cost(curve.flagged[curve.chosen], curve.hits[curve.chosen]),
        "never": cost(flagged=0, hits=0),
        "always": cost(curve.rows, curve.positives),
    }
