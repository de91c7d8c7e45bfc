"""The empirical claims of the thesis's chapter 4, and judging each on the results that suit it best."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from crm.report.thesis import rules
from crm.report.thesis.cases import VIDEOS, Data
from crm.report.thesis.cost import werm_cannot_cope
from crm.report.thesis.evidence import Judge, Verdict, judged
from crm.report.thesis.findings import Finding
from crm.report.thesis.studies import CONFIGS, Study, Subject

FLIGHTS: tuple[Subject, ...] = ("flights",)
COARSE: tuple[Subject, ...] = ("coarse",)
FINE: tuple[Subject, ...] = ("fine",)
DATA_SETS = {"flights": "flights", "coarse": "videos with coarse labels", "fine": "videos with fine labels"}


class Claim(NamedTuple):
    text: str
    rule: Callable[[Judge, Data], Finding]
    subjects: Sequence[Subject]  # that it speaks of
    own_config: str = ""  # where the usual config of its data set does not test it

    def config_for(self, subject: Subject, by_timetable: bool) -> str:
        if self.own_config:
            return self.own_config
        return "airline-timetable" if subject == "flights" and by_timetable else CONFIGS[subject]


CLAIMS = {
    1: Claim(
        "MACRO beats the single model at every airport, for a wide range of thresholds",
        rules.wide_range,
        FLIGHTS,
    ),
    2: Claim("MACRO's effect is largest with VW", rules.vw_gains_most, FLIGHTS),
    3: Claim("VW alone does worse than ERM alone", rules.vw_is_behind, FLIGHTS),
    4: Claim("MACRO with VW reaches the level of MACRO with ERM", rules.vw_reaches_erm, FLIGHTS),
    5: Claim("On flights, FTL and EWA generally beat the single model", rules.rules_beat_single, FLIGHTS),
    6: Claim("On flights, FTL usually beats EWA", rules.ftl_usually_beats_ewa, FLIGHTS),
    7: Claim(
        "On flights, FTL is always close to the best threshold",
        partial(rules.is_close, "ftl", FLIGHTS),
        FLIGHTS,
    ),
    8: Claim(
        "On videos, the history's length matters little",
        rules.history_matters_little,
        COARSE,
        "breakfast-history",
    ),
    9: Claim("Fine labels are harder than coarse ones", rules.fine_is_harder, VIDEOS),
    10: Claim(
        "With the feature-based distance and coarse labels, some threshold always wins",
        partial(rules.some_threshold_wins, "window", COARSE),
        COARSE,
    ),
    11: Claim(
        "With the feature-based distance and fine labels, some threshold always wins",
        partial(rules.some_threshold_wins, "window", FINE),
        FINE,
    ),
    12: Claim("On videos, MACRO sometimes saves over 70% of the errors", rules.over_70_percent, VIDEOS),
    13: Claim(
        "On videos, FTL is close to the best threshold", partial(rules.is_close, "ftl", VIDEOS), VIDEOS
    ),
    14: Claim(
        "On videos, EWA is close to the best threshold", partial(rules.is_close, "ewa", VIDEOS), VIDEOS
    ),
    15: Claim("On videos, FTL consistently beats EWA", rules.ftl_always_beats_ewa, VIDEOS),
    16: Claim("The label-based distance is more uniform over thresholds", rules.labels_are_steadier, VIDEOS),
    17: Claim(
        "With the label-based distance too, some threshold always wins",
        partial(rules.some_threshold_wins, "label-share", VIDEOS),
        VIDEOS,
    ),
    18: Claim(
        "MACRO consistently beats the online learners on both data sets",
        rules.macro_wins_throughout,
        FLIGHTS + VIDEOS,
    ),
    19: Claim(
        "MACRO copes with large data sets that WERM cannot handle",
        werm_cannot_cope,
        FLIGHTS,
        "airline-cost",
    ),
}


class Judgement(NamedTuple):
    verdict: Verdict
    evidence: str
    lacks_cases: bool
    streams: dict[Study, set[str]]  # that it rests on
    comparisons: int  # that its intervals were widened for

    @property
    def data(self) -> str:
        sizes = (study.size(streams) for study, streams in self.streams.items())
        return "; ".join(sizes)


def judge_claim(claim: Claim, studies: Sequence[Study]) -> Judgement:
    """Where several studies could stand for a data set, the choice never looks at the verdict.

    It goes to those that test the claim on the most data sets, then to the thesis's own data, to US flights,
    to the most rows, and to the most comparisons.
    """
    offered = ([study for study in studies if study.subject == subject] for subject in claim.subjects)
    found = []
    for chosen in product(*filter(None, offered)):
        finding, judge = judged(claim.rule, Data({study.subject: study for study in chosen}))
        streams = judge.streams
        if finding.verdict == Verdict.UNTESTED:
            streams = {}
            finding = finding._replace(evidence=finding.evidence or _why_untested(claim, studies))
        found.append(Judgement(*finding, streams, judge.comparisons))
    return max(found, key=_standing)


def _why_untested(claim: Claim, studies: Sequence[Study]) -> str:
    """For a claim of which these studies have no case."""
    if absent := [DATA_SETS[one] for one in claim.subjects if all(one != own.subject for own in studies)]:
        return f"There are no results with immediate feedback on {' or on '.join(absent)}."
    offered = [study.comparison for study in studies if study.subject in claim.subjects]
    grids = [grid for comparison in offered for grid in comparison.grids if grid.family == "macro"]
    if grids and not any(grid.fixed for grid in grids):
        return (
            "MACRO found its thresholds by itself in these results (thresholds: auto). The thesis speaks of "
            "a fixed list of thresholds, so the config must give one."
        )
    return "The results lack a learner, distance or setting of the thesis that this claim compares."


def _standing(judgement: Judgement) -> tuple[int, ...]:
    used = judgement.streams
    return (
        len(used),
        sum(study.has_thesis_data for study in used),
        sum(study.keys["source"] == "airline" for study in used),
        sum(study.rows(streams) for study, streams in used.items()),
        judgement.comparisons,
    )
