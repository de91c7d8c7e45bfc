"""The parts of the page that cover a whole table, and take no longer for more rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from crm.experiment.measures import COVERAGE
from crm.experiment.profiles import TOPS, Curve, Profile
from crm.experiment.results import Experiment
from crm.report.comparison import Candidate
from crm.report.marks import own_marks
from crm.report.page import Section
from crm.report.style import Drawing, legible
from crm.report.tables import Cell, Column, Table, four_digits
from crm.report.verdict import charts
from crm.report.verdict.advice import Verdict, costs_of, describe, positive_of
from crm.report.verdict.ladder import SMALLEST_GAIN, Ladder
from crm.report.verdict.terminal import methods_table

MOST_GROUPS = 5000  # on the page

RUNGS = (
    "Every row was predicted before its label was known. Each rung knows one thing more than the one below: "
    "features are the row's own columns and the calendar, history adds the recent labels and rows, and "
    "regimes adds MACRO, which keeps a model for each kind of history that recurs. A gain is the share of "
    "the lower rung's loss that is saved. It is clear if its 95% interval lies above 0 and it is at least "
    f"{SMALLEST_GAIN:.1%}. The one to deploy is the simplest method that no other clearly beats."
)
IMPORTANCE = (
    "Each input's share of what the splits of auto's latest trees gained. Inputs that say the same thing "
    "share their credit, and none of this shows a cause."
)


def verdict_sections(verdict: Verdict) -> list[Section]:
    ladder = verdict.ladder
    rungs = [ladder.trivial, *(rung.upper for rung in ladder.rungs.values())]
    return [
        _ladder_section(verdict),
        *profile_sections(ladder.profiles, ladder.recommended, rungs),
        _groups_section(ladder, list(verdict.experiment.streams)),
    ]


def _ladder_section(verdict: Verdict) -> Section:
    ladder = verdict.ladder
    remarks = [f"{name.capitalize()}: {rung.doubt}." for name, rung in ladder.rungs.items() if rung.doubt]
    if (tuned := ladder.candidates.get("single-ftl")) and ladder.has_intervals:
        gain = describe(ladder.gain(ladder.candidates["auto"], tuned))
        remarks.append(
            f"Beside one linear model whose rate is chosen online, auto's {ladder.measure.name} is {gain}."
        )
    rungs = Table.from_rows(
        "The rungs",
        ["Rung", "Verdict", "Gain (%)", "Result", "Against"],
        (
            [name, rung.finding, rung.gain, rung.upper.name, rung.lower.name]
            for name, rung in ladder.rungs.items()
        ),
    )
    gains = Column("Gain over the first (%)", [ladder.gain(one, ladder.trivial) for one in ladder.profiles])
    methods = methods_table(verdict, verdict.measures)
    methods = replace(methods, columns=[*methods.columns, gains])
    return Section("How this was decided", [RUNGS, *remarks], tables=[rungs, methods])


def _groups_section(ladder: Ladder, groups: Sequence[str]) -> Section:
    shown = groups[:MOST_GROUPS]
    title = f"{ladder.measure.name.capitalize()} by group"
    if len(shown) < len(groups):
        title += f": the first {len(shown):,} of {len(groups):,}; summary.csv has all"
    columns = [Column("Group", shown), Column("Rows", [result.rows for result in ladder.trivial.on(shown)])]
    for candidate in ladder.profiles:
        losses = map(ladder.measure.of, candidate.on(shown))
        columns.append(Column(candidate.name, [four_digits(loss) for loss in losses]))
    return Section("Groups", tables=[Table(title, columns)] if len(groups) > 1 else [])


def profile_sections(
    profiles: Mapping[Candidate, Profile], shown: Candidate, others: Sequence[Candidate]
) -> Iterator[Section]:
    """How one candidate did, with the others beside it over time."""
    experiment = shown.comparison.experiment
    profile = profiles[shown]
    name = shown.name
    lines = {candidate.name: profiles[candidate] for candidate in [shown, *others]}
    plugins = own_marks(one for one in shown.comparison.candidates() if one.variant.family != "auto")
    marks = {one.name: mark for one, mark in plugins.items()}
    over_time = charts.losses_over_time(lines, shown.comparison.target.loss, marks)
    if profile.excerpt:
        held = f"The 90% intervals of {name} held {shown.pooled(COVERAGE):.1%} of the labels."
        yield Section("Forecasts", [held], [charts.forecast_picture(profile.excerpt, name), *over_time])
    if profile.curve:
        drawings = [*_score_pictures(experiment, profile.curve, name), *over_time]
        yield Section("Scores", [], drawings, list(_score_tables(experiment, profile.curve, name)))
    all_importances = (profiles[candidate].importances for candidate in [shown, *reversed(others)])
    if importances := next(filter(None, all_importances), None):
        bars = charts.importance_pictures(importances, experiment.manifest.details["columns"])
        yield Section("What mattered", [IMPORTANCE], list(bars))


def _score_pictures(experiment: Experiment, curve: Curve, name: str) -> Iterator[Drawing]:
    if curve.positive is None:
        yield charts.calibration_picture(curve, "the predicted class", name)
    elif curve.positives:
        positive = legible(repr(positive_of(experiment, curve)), 20)
        yield charts.calibration_picture(curve, positive, name)
        yield charts.threshold_picture(curve, positive, name)


def _score_tables(experiment: Experiment, curve: Curve, name: str) -> Iterator[Table]:
    if curve.positive is None or not curve.positives:
        return
    positive = positive_of(experiment, curve)
    tops: list[list[Cell]] = []
    for share, hits in zip(TOPS, curve.tops, strict=True):
        recall = 100 * hits / curve.positives
        precision = 100 * hits / share / curve.rows
        lift = hits / share / curve.positives
        tops.append([f"top {share:.0%}", *map(four_digits, (recall, precision, lift))])
    title = f"What the highest scores of {name} catch of the {curve.positives:,} rows of {positive!r}"
    yield Table.from_rows(title, ["Scores", "Recall (%)", "Precision (%)", "Times chance"], tops)
    if costs := costs_of(experiment, curve):
        policies = {
            "at_threshold": f"from {100 * costs['threshold']:.3g}% on",
            "never": "never",
            "always": "always",
        }
        lines: list[list[Cell]] = [[words, four_digits(costs[key])] for key, words in policies.items()]
        yield Table.from_rows(f"The cost of flagging {positive!r}", ["Flag", "Cost per row"], lines)
