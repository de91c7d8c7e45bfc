"""The rules that decide the claims of the thesis's chapter 4. `claims` says which claim has which.

A case that the thesis has and the results lack stays open, so it can keep a claim undecided.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

from crm.report.bootstrap import Interval
from crm.report.tables import fixed
from crm.report.thesis.cases import VIDEOS, Case, Data, cases_of
from crm.report.thesis.evidence import (
    Judge,
    Verdict,
    at_least,
    below,
    every,
    most,
    over_half,
    some,
)
from crm.report.thesis.findings import NO_DATA, Finding, combined, each, gaps_below, in_points, tally
from crm.report.thesis.studies import Subject

CLOSE = 0.005  # of an error rate: half a point
SENSITIVE = 0.1  # of the single model's errors


def _gains_of(rule: str, judge: Judge, cases: Sequence[Case | None]) -> list[Interval | None]:
    return [case and judge.gap(case, case.rules[rule], case.single) for case in cases]


def wide_range(judge: Judge, data: Data) -> Finding:
    thresholds: list[Verdict] = []

    def wins_at_half(case: Case) -> Verdict:
        wins = [below(judge.gap(case, one, case.single)) for one in case.pooled]
        thresholds.extend(wins)
        return at_least(len(wins) / 2, wins) if wins else Verdict.UNTESTED

    verdicts = each(data.cases("flights"), wins_at_half)
    better, worse = (thresholds.count(one) for one in (Verdict.HOLDS, Verdict.FAILS))
    detail = f"Of their {len(thresholds)} thresholds, {better} are clearly better and {worse} clearly worse."
    return combined(every, verdicts, detail)


def vw_gains_most(judge: Judge, data: Data) -> Finding:
    def difference_of_gains(vw: Case, erm: Case) -> Interval:
        return judge.sum(vw, [(vw.rules["ftl"], 1), (vw.single, -1), (erm.rules["ftl"], -1), (erm.single, 1)])

    gaps = [pair and difference_of_gains(*pair) for pair in data.vw_and_erm("ftl")]
    return gaps_below(most, gaps, "MACRO's change to VW's error, less that to ERM's", "pairs")


def vw_is_behind(judge: Judge, data: Data) -> Finding:
    airports = {pair[0].panel: pair for pair in data.vw_and_erm() if pair}
    if not airports:
        return NO_DATA
    pairs = [airports.get(panel) for panel in data.studies["flights"].panels]
    gaps = [pair and judge.gap(pair[0], pair[1].single, pair[0].single) for pair in pairs]
    return gaps_below(most, gaps, "ERM less VW", "airports")


def vw_reaches_erm(judge: Judge, data: Data) -> Finding:
    pairs = data.vw_and_erm("ftl")
    gaps = [pair and judge.gap(pair[0], pair[0].rules["ftl"], pair[1].rules["ftl"]) for pair in pairs]
    return gaps_below(most, gaps, "MACRO with VW less MACRO with ERM", "pairs", CLOSE)


def rules_beat_single(judge: Judge, data: Data) -> Finding:
    cases = data.cases("flights", rules="ftl ewa")
    if not any(cases):
        return NO_DATA
    ftl, ewa = (each(_gains_of(rule, judge, cases), below) for rule in ("ftl", "ewa"))
    evidence = f"FTL in {tally(ftl)}. EWA in {tally(ewa)}."
    return Finding(every([most(ftl), most(ewa)]), evidence, not all(cases))


def _ftl_less_ewa(judge: Judge, cases: Sequence[Case | None]) -> list[Interval | None]:
    return [case and judge.gap(case, case.rules["ftl"], case.rules["ewa"]) for case in cases]


def ftl_usually_beats_ewa(judge: Judge, data: Data) -> Finding:
    return gaps_below(over_half, _ftl_less_ewa(judge, data.cases("flights", rules="ftl ewa")), "FTL less EWA")


def ftl_always_beats_ewa(judge: Judge, data: Data) -> Finding:
    cases = data.cases(*VIDEOS, distance="window", rules="ftl ewa")
    return gaps_below(every, _ftl_less_ewa(judge, cases), "FTL less EWA")


def _extreme(choose: Callable[[Sequence[float]], float], gaps: Sequence[Interval]) -> Interval:
    """The least or the greatest of some differences. Their intervals hold at once, so this one does too."""
    return Interval(*map(choose, zip(*gaps, strict=True)))


def is_close(rule: str, subjects: Sequence[Subject], judge: Judge, data: Data) -> Finding:
    def behind_the_best(case: Case) -> Interval:
        return _extreme(max, [judge.gap(case, case.rules[rule], one) for one in case.fixed])

    gaps = [case and behind_the_best(case) for case in data.cases(*subjects, rules=rule)]
    return gaps_below(every, gaps, f"{rule.upper()} less the best threshold", limit=CLOSE)


def _best_less(share: float, judge: Judge, case: Case) -> Interval:
    """The best threshold's error, less this share of the single model's."""
    return _extreme(
        min, [judge.sum(case, [(one, 1), (case.single, -share)]) for one in case.pooled or case.fixed]
    )


def some_threshold_wins(distance: str, subjects: Sequence[Subject], judge: Judge, data: Data) -> Finding:
    gaps = [case and _best_less(1, judge, case) for case in data.cases(*subjects, distance=distance)]
    return gaps_below(every, gaps, "The best threshold less the single model")


def over_70_percent(judge: Judge, data: Data) -> Finding:
    cases = data.cases(*VIDEOS, distance="window")
    gaps = [case and _best_less(0.3, judge, case) for case in cases]
    left = (
        min(map(case.error, case.fixed)) / case.error(case.single)
        for case in cases
        if case and case.error(case.single)
    )
    detail = f"The largest saving is {1 - min(left, default=1):.0%}. "
    detail += in_points(gaps, "The best threshold less 30% of the single model's error")
    return combined(some, each(gaps, below), detail)


def history_matters_little(judge: Judge, data: Data) -> Finding:
    changes = []

    def is_insensitive(usual: Case) -> Verdict:
        sides = []
        for other in cases_of(usual.study, usual.learner, usual.distance):
            if other.panel == usual.panel and other.history != usual.history and "ftl" in other.rules:
                own, theirs = usual.rules["ftl"], other.rules["ftl"]
                changes.append(usual.error(theirs) - usual.error(own))
                for sign in (1, -1):
                    sides.append(
                        below(judge.sum(usual, [(theirs, sign), (own, -sign), (usual.single, -SENSITIVE)]))
                    )
        return every(sides) if sides else Verdict.UNTESTED

    verdicts = each(data.cases("coarse", distance="window", rules="ftl"), is_insensitive)
    largest = fixed(max(map(abs, changes), default=0), 2)
    return combined(every, verdicts, f"Another length moves FTL's error by at most {largest} points.")


def fine_is_harder(judge: Judge, data: Data) -> Finding:
    coarse, fine = (
        {_performance(stream): (case, stream) for case in cases if case for stream in case.streams}
        for cases in (data.cases(subject, distance="window", rules="ftl") for subject in VIDEOS)
    )
    singles = defaultdict(list)  # each person's differences
    macros = defaultdict(list)
    for person, activity in sorted(coarse.keys() & fine.keys()):
        rates = []
        for case, stream in (coarse[person, activity], fine[person, activity]):
            judge.read(case.study, [stream])
            rates.append([one.results[stream].error_rate for one in (case.single, case.rules["ftl"])])
        singles[person].append(rates[0][0] - rates[1][0])
        macros[person].append(rates[0][1] - rates[1][1])
    if not singles:
        return NO_DATA
    single, macro = (judge.across([*map(fmean, own.values())]) for own in (singles, macros))
    evidence = (
        in_points([single], "Coarse less fine for the single model"),
        in_points([macro], "The same for FTL"),
    )
    return Finding(every([below(single), below(macro)]), " ".join(evidence))


def _performance(video: str) -> tuple[str, str]:
    """The person and the activity, which the two annotations may see through different cameras.

    >>> _performance("all/P03_cam01_P03_tea")
    ('P03', 'tea')
    """
    *_, person, activity = re.split("[_/]", video)
    return person, activity


def labels_are_steadier(judge: Judge, data: Data) -> Finding:
    """No rule decides it: a grid that is denser where the error is flat makes any distance look uniform."""
    ranges = []
    for distance in ("label-share", "window"):
        cases = [case for case in data.cases(*VIDEOS, distance=distance) if case and case.pooled]
        if not cases:
            return NO_DATA
        for case in cases:
            judge.read(case.study, case.streams)
        errors = ([*map(case.error, case.pooled)] for case in cases)
        ranges.append(fixed(fmean(max(own) - min(own) for own in errors), 2))
    return Finding(
        Verdict.UNDECIDED,
        f"On these grids the errors span {ranges[0]} points with label-share and {ranges[1]} with window. "
        "The two thresholds have no common scale, so other grids can reverse that.",
    )


def macro_wins_throughout(judge: Judge, data: Data) -> Finding:
    gaps = _gains_of("ftl", judge, data.cases("flights", *VIDEOS, rules="ftl"))
    return gaps_below(every, gaps, "FTL less the single model")
