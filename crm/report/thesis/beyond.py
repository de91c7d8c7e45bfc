"""What the thesis did not test on flights: late labels, other airports, and stronger baselines."""

from collections.abc import Sequence

from crm.report.comparison import Candidate
from crm.report.tables import Table
from crm.report.thesis.cases import Case, Data
from crm.report.thesis.claims import CLAIMS, FLIGHTS, judge_claim
from crm.report.thesis.evidence import Judge, Verdict, below, judged
from crm.report.thesis.studies import Study

Pairs = Sequence[tuple[Case, Candidate | None]]  # each case with its baseline

TITLE = (
    "Beyond the thesis: every run on flights. The counts are the cases in which MACRO with FTL is clearly "
    "ahead of a baseline, clearly behind it, and neither. The tuned model is one sgd model whose rate is "
    "chosen online, and it meets MACRO with sgd only."
)
HEADINGS = (
    "Flights",
    "Against its single model",
    "Against the tuned model",
    "Against no-change",
    "Claims that hold",
    "Claims that do not",
)
NUMBERS = [number for number, claim in CLAIMS.items() if claim.subjects == FLIGHTS and not claim.own_config]


def beyond_the_thesis(studies: Sequence[Study]) -> Table:
    rows = []
    for study in (study for study in studies if study.subject == "flights"):
        comparison = study.comparison
        if not (cases := list(filter(None, Data({"flights": study}).cases("flights", rules="ftl")))):
            continue
        tuned = next((one for one in comparison.references.values() if one.name == "sgd single ftl"), None)
        races: list[Pairs] = [
            [(case, case.single) for case in cases],
            [(case, tuned) for case in cases if case.learner == "sgd"],
            [(case, comparison.reference("no-change")) for case in cases],
        ]
        verdicts = {number: judge_claim(CLAIMS[number], [study]).verdict for number in NUMBERS}
        rows.append(
            [
                f"{study.description.partition(' (')[0]}, {comparison.feedback} feedback",
                *(judged(_race, pairs)[0] for pairs in races),
                *(_those(verdict, verdicts) for verdict in (Verdict.HOLDS, Verdict.FAILS)),
            ]
        )
    return Table.from_rows(TITLE, HEADINGS, rows)


def _race(judge: Judge, pairs: Pairs) -> str:
    verdicts = [
        below(judge.gap(case, case.rules["ftl"], baseline))
        for case, baseline in pairs
        if baseline and baseline.on(case.streams)
    ]
    words = {Verdict.HOLDS: "ahead", Verdict.FAILS: "behind", Verdict.UNDECIDED: "neither"}
    return (
        ", ".join(f"{verdicts.count(one)} {word}" for one, word in words.items()) if verdicts else "not run"
    )


def _those(verdict: Verdict, verdicts: dict[int, Verdict]) -> str:
    return ", ".join(str(number) for number, own in verdicts.items() if own == verdict) or "none"
