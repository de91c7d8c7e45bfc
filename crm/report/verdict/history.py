"""The verdict on a config's own methods, by error rate as in the thesis. `docs/report.md` has the rule."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from crm.experiment.results import Experiment
from crm.report.bootstrap import FEWEST_STEPS, Amount, Interval
from crm.report.formats import significant
from crm.report.streams.evidence import MANY_STREAMS, Evidence
from crm.report.streams.metrics import ERROR_RATE
from crm.report.streams.series import Comparison, Point, realistic


def verdict(experiment: Experiment) -> list[str]:
    """Sentences for a practitioner. The first answers whether conditioning on history helps."""
    return judge(Evidence(experiment))


def judge(evidence: Evidence) -> list[str]:
    """The verdict, from intervals that the caller goes on to use."""
    if not evidence.comparisons:
        return ["There is no verdict: the experiment has no results."]
    main = _Trial(evidence, realistic(evidence.comparisons))
    if not main.streams:
        return ["There is no verdict: no stream has all the results that it would compare."]
    sentences = [*main.history(), *main.hybrids(), *main.winner()]
    for other in evidence.comparisons:
        if other is not main.comparison:
            sentences += main.describe_gain_from_immediate_feedback(other)
    return sentences + list(main.basis())


def _points(gap: Interval) -> str:
    """
    >>> _points(Interval(-0.02, -0.03, 0.001))
    '2.00 points fewer errors (95% interval -0.10 to 3.00)'
    """
    if gap.value == 0:
        return "just as many errors"
    if isinstance(gap, Amount):
        ends = (significant(end) for end in sorted(math.copysign(1, gap.value) * limit for limit in gap[1:]))
        limits = "" if math.isnan(gap.low) else " (95% interval {} to {})".format(*ends)
        return f"errors {significant(abs(gap.value))} {'smaller' if gap.value < 0 else 'larger'}{limits}"
    low, high = sorted(math.copysign(100, gap.value) * limit for limit in gap[1:])
    limits = "" if math.isnan(low) else f" (95% interval {low:.2f} to {high:.2f})"
    return f"{100 * abs(gap.value):.2f} points {'fewer' if gap.value < 0 else 'more'} errors{limits}"


def _only_routes(point: Point) -> bool:
    """Whether it differs from its learner's single model in nothing but the use of history."""
    variant = point.variant
    return variant.family == "macro" and variant.method_params.get("subroutine", "last") == "last"


@dataclass
class _Trial:
    """The results of one feedback that needed no hindsight, on the streams that have them all."""

    evidence: Evidence
    comparison: Comparison

    def __post_init__(self) -> None:
        self.points = list(self.comparison.points(fixed=False))
        self.streams = [s for s in self.comparison.streams if all(s in p.results for p in self.points)]
        self.points.sort(key=lambda point: point.percent(self.streams))  # stable: a tie goes to a baseline
        self.online = [point for point in self.points if point.online]
        self.singles = [point for point in self.points if point.variant.role == "single"]
        self.tuned = next((point for point in self.singles if point.rule), None)
        self.no_change = self.comparison.reference("no-change")

    @cached_property
    def blind(self) -> list[Point]:
        """What ignores history, the best first. A gain must be clear against all of these."""
        trivial = self.comparison.reference("majority") or self.comparison.reference("mean")
        if trivial is None and self.evidence.metric == ERROR_RATE:
            trivial = self.evidence.constant(self.streams)
        return sorted(filter(None, [*self.singles, trivial]), key=lambda point: point.percent(self.streams))

    def gap(self, point: Point, other: Point | None, streams: list[str] | None = None) -> Interval:
        return self.evidence.gap(point, other, streams or self.streams, max(1, len(self.online)))

    def named(self, point: Point) -> str:
        return f"{point.name} ({point.metric.text(point.percent(self.streams) / point.metric.scale)})"

    def versus(self, point: Point, other: Point) -> str:
        gap = self.gap(point, other)
        return f"{_points(gap)} {'than' if gap.value else 'as'} {self.named(other)}"

    def against(self, point: Point, other: Point) -> str:
        return f"{self.named(point)} makes {self.versus(point, other)}"

    def unbeaten(self, point: Point) -> Point | None:
        return next((other for other in self.blind if not self.gap(point, other).high < 0), None)

    def history(self) -> Iterator[str]:
        pairs = [(point, point.single) for point in self.online if point.single and _only_routes(point)]
        if not pairs:
            yield (
                "There is no verdict on conditioning on history: that takes `single` and a `macro` grid with "
                "`select: ftl` and the default subroutine."
            )
            return
        point, single = next((pair for pair in pairs if not self.unbeaten(pair[0])), pairs[0])
        gap, rival, facts = self.gap(point, single), self.unbeaten(point), self.against(point, single)
        if math.isnan(gap.high):
            yield f"There is too little data for a verdict: a stream needs {FEWEST_STEPS} labelled steps."
        elif rival is None:
            yield from self.credit(point, facts)
            if len(self.streams) >= MANY_STREAMS:
                wins = sum(point.percent([s]) < single.percent([s]) for s in self.streams)
                yield f"It makes fewer errors on {wins} of the {len(self.streams)} streams."
            elif len(self.streams) > 1:
                wins = sum(self.gap(point, single, [s]).high < 0 for s in self.streams)
                yield f"Taken one by one, {wins} of the {len(self.streams)} streams show that gain clearly."
        elif gap.high < 0:
            yield (
                f"Conditioning on history shows no clear gain: {facts}, but it is not clearly better than "
                f"{self.named(rival)}, which ignores history."
            )
        else:
            yield f"Conditioning on history {'does harm' if gap.low > 0 else 'shows no clear gain'}: {facts}."

    def credit(self, point: Point, facts: str) -> Iterator[str]:
        """For a result that clearly beats all that ignores history."""
        if self.no_change and self.no_change.percent(self.streams) < point.percent(self.streams):
            yield f"MACRO improves on its single model, but is behind {self.named(self.no_change)}: {facts}."
        elif self.is_untuned(point):
            yield f"MACRO beats a single model whose rate was not tuned: {facts}."
        else:
            yield f"Conditioning on history helps: {facts}."
        yield from self.beside_tuned(point)

    def is_untuned(self, point: Point) -> bool:
        """Whether its learner has a rate, and no single model that chose one online ran."""
        variant = point.variant
        return not self.tuned and ("rate" in variant.learner_params or variant.learner == "vw")

    def beside_tuned(self, point: Point) -> Iterator[str]:
        if self.tuned:
            yield f"It makes {self.versus(point, self.tuned)}, one model whose rate is chosen online."
        elif self.is_untuned(point):
            yield "A better rate may gain as much. To find out, add `single: {rates: auto}` to the methods."

    def hybrids(self) -> Iterator[str]:
        """`auto`, and the best other result that changes more than which model is used."""
        refitting = [point for point in self.online if point.single and not _only_routes(point)]
        auto = self.comparison.reference("auto") if self.singles else None
        for point in filter(None, [auto, *refitting[:1]]):
            single = point.single or self.singles[0]
            whose = "its" if point.single else "the best"
            facts = f"Against {whose} single model, {self.against(point, single)}"
            if not self.gap(point, single).high < 0:
                yield f"{facts}, which is no clear gain."
            elif rival := self.unbeaten(point):
                yield f"{facts}, but it is not clearly better than {self.named(rival)}."
            else:
                also = "has nonlinear experts" if point is auto else "fits its models differently"
                yield f"{facts}. It also {also}, so that gain need not come from history."
                yield from self.beside_tuned(point) if point.single else ()

    def winner(self) -> Iterator[str]:
        if len(self.points) < 2:
            return
        best, no_change = self.points[0], self.no_change
        if best not in self.online:
            yield f"A baseline wins: nothing that needed no hindsight errs less than {self.named(best)}."
            for point in self.online[:1]:
                yield f"The best online result, {self.named(point)}, makes {self.versus(point, best)}."
            return
        yield f"The lowest error is that of {self.named(best)}."
        simple = [point for point in self.points if point not in self.online]
        for rival in dict.fromkeys(filter(None, [*simple[:1], no_change])):
            doubt = "" if self.gap(best, rival).high < 0 else ", which may be chance"
            yield f"It makes {self.versus(best, rival)}{doubt}."

    def describe_gain_from_immediate_feedback(self, immediate: Comparison) -> Iterator[str]:
        twins = {point.name: point for point in immediate.points(fixed=False)}
        shown = [*self.online[:1], self.no_change]
        parts = [
            f"{point.name} makes {_points(gap)}"
            for point in list(filter(None, shown)) or self.points[:1]
            if point.name in twins
            and not math.isnan((gap := self.evidence.gap(twins[point.name], point, self.streams)).value)
        ]
        if parts:
            yield (
                "These figures are for delayed feedback, which a deployed model gets. With immediate "
                f"feedback, which reveals labels before they exist, {' and '.join(parts)}."
            )

    def basis(self) -> Iterator[str]:
        used, total = len(self.streams), len(self.comparison.streams)
        if total > 1:
            which = (
                f"the {used} of {total} streams that have all results" if used < total else f"{used} streams"
            )
            yield f"The figures are means over {which}."
        if (among := len(self.online)) > 1:
            yield f"The intervals of gains are widened for picking the best of {among} online results."
