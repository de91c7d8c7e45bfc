"""What a claim is judged by: paired intervals that hold all at once, and a logic with a third value."""

import math
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import TypeVar

from crm.report.bootstrap import Estimate, Interval
from crm.report.comparison import Candidate
from crm.report.thesis.cases import Case
from crm.report.thesis.studies import Study

T = TypeVar("T")
Given = TypeVar("Given")


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    UNDECIDED = "undecided"
    UNTESTED = "not tested"


def at_least(needed: float, verdicts: Sequence[Verdict]) -> Verdict:
    """Whether so many hold. It is decided only if no way of deciding the open ones would change the answer.

    >>> [str(at_least(n, [Verdict.HOLDS, Verdict.UNTESTED, Verdict.FAILS])) for n in (1, 2, 3)]
    ['holds', 'undecided', 'does not hold']
    """
    if verdicts.count(Verdict.HOLDS) >= needed:
        return Verdict.HOLDS
    return Verdict.FAILS if len(verdicts) - verdicts.count(Verdict.FAILS) < needed else Verdict.UNDECIDED


def every(verdicts: Sequence[Verdict]) -> Verdict:
    return at_least(len(verdicts), verdicts)


def some(verdicts: Sequence[Verdict]) -> Verdict:
    return at_least(1, verdicts)


def most(verdicts: Sequence[Verdict]) -> Verdict:
    return at_least(0.75 * len(verdicts), verdicts)


def over_half(verdicts: Sequence[Verdict]) -> Verdict:
    return at_least(len(verdicts) // 2 + 1, verdicts)


def below(gap: Interval, limit: float = 0) -> Verdict:
    """Whether a difference is below a limit, by its interval."""
    if gap.high < limit:
        return Verdict.HOLDS
    return Verdict.FAILS if gap.low >= limit else Verdict.UNDECIDED


class Judge:
    """Gives intervals that hold at once for `among` comparisons, and notes what it was asked about."""

    def __init__(self, among: int = 1) -> None:
        self.among = among
        self.comparisons = 0
        self.streams: dict[Study, set[str]] = {}

    def read(self, study: Study, streams: Iterable[str]) -> None:
        self.streams.setdefault(study, set()).update(streams)

    def gap(self, case: Case, first: Candidate, second: Candidate) -> Interval:
        """The first's error rate less the second's."""
        return self.sum(case, [(first, 1), (second, -1)])

    def sum(self, case: Case, weighted: Sequence[tuple[Candidate, float]]) -> Interval:
        """Of error rates with these weights.

        An airport is one long stream, whose steps are resampled in blocks. A claim on an activity is about
        the persons who might perform it, so each video is one observation, however many frames it has.
        """
        self.read(case.study, case.streams)
        by_stream = [[(one.results[stream], weight) for one, weight in weighted] for stream in case.streams]
        if case.study.subject != "flights":
            return self.across([sum(weight * one.error_rate for one, weight in own) for own in by_stream])
        self.comparisons += 1
        return case.study.comparison.intervals.of_sum(by_stream[0], self.among)

    def across(self, differences: Sequence[float]) -> Interval:
        """Student's interval for the mean of one difference per person."""
        self.comparisons += 1
        if len(differences) < 2:
            return Interval(differences[0] if differences else math.nan)
        return Interval(*Estimate.across(differences).interval(self.among))


def judged(rule: Callable[[Judge, Given], T], given: Given) -> tuple[T, Judge]:
    """A first pass counts the rule's comparisons, and the second widens every interval for that many."""
    counting = Judge()
    rule(counting, given)
    judge = Judge(max(1, counting.comparisons))
    return rule(judge, given), judge
