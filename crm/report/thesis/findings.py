"""What a rule finds: a verdict, and the evidence for it in words."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from crm.report.bootstrap import Interval
from crm.report.tables import parts
from crm.report.thesis.evidence import Verdict, below

T = TypeVar("T")
Combine = Callable[[Sequence[Verdict]], Verdict]  # such as `every` or `most`


class Finding(NamedTuple):
    verdict: Verdict
    evidence: str = ""
    lacks_cases: bool = False


NO_DATA = Finding(Verdict.UNTESTED, lacks_cases=True)


def each(items: Sequence[T | None], test: Callable[[T], Verdict]) -> list[Verdict]:
    return [Verdict.UNTESTED if item is None else test(item) for item in items]


def tally(verdicts: Sequence[Verdict], what: str = "cases") -> str:
    """
    >>> tally([Verdict.HOLDS, Verdict.HOLDS, Verdict.UNTESTED])
    '3 cases: 2 for, 1 without results'
    """
    words = {
        Verdict.HOLDS: "for",
        Verdict.FAILS: "against",
        Verdict.UNDECIDED: "unclear",
        Verdict.UNTESTED: "without results",
    }
    counts = (f"{verdicts.count(one)} {word}" for one, word in words.items() if one in verdicts)
    return f"{len(verdicts)} {what}: {', '.join(counts)}"


def combined(combine: Combine, verdicts: Sequence[Verdict], detail: str, what: str = "cases") -> Finding:
    if set(verdicts) == {Verdict.UNTESTED}:
        return NO_DATA
    return Finding(combine(verdicts), f"{tally(verdicts, what)}. {detail}", Verdict.UNTESTED in verdicts)


def in_points(gaps: Sequence[Interval | None], name: str) -> str:
    """A sentence with the differences whose intervals end lowest and highest. Claims want them low."""
    known = sorted((gap for gap in gaps if gap), key=lambda gap: gap.high)
    ends = [" ".join(parts(gap)).strip() for gap in known[:1] + known[1:][-1:]]
    if len(ends) < 2:
        return f"{name}, in points: {''.join(ends)}."
    return f"{name}, in points: {ends[0]} has the lowest upper limit, and {ends[1]} the highest."


def gaps_below(
    combine: Combine, gaps: Sequence[Interval | None], name: str, what: str = "cases", limit: float = 0
) -> Finding:
    """The finding of a rule that wants differences below a limit."""
    return combined(combine, each(gaps, lambda gap: below(gap, limit)), in_points(gaps, name), what)
