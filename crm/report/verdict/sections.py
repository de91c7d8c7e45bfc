"""The parts of the page that cover a whole table, and take no longer for more rows."""

from collections.abc import Iterator, Sequence

from crm.experiment.profiles import TOPS, Curve
from crm.experiment.results import Experiment
from crm.report.formats import Cell, Table, four_digits
from crm.report.page import Section
from crm.report.streams.metrics import ERROR_RATE, LOG_LOSS, metric_of
from crm.report.style import Drawing, legible
from crm.report.verdict import charts
from crm.report.verdict.advice import costs_of, describe, positive_of
from crm.report.verdict.ladder import SMALLEST_GAIN, Entry, Ladder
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


def ladder_section(ladder: Ladder) -> Section:
    steps: list[list[Cell]] = [
        [rung, step.verdict, step.gain, step.upper.point.name, step.lower.point.name]
        for rung, step in ladder.steps.items()
    ]
    remarks = [f"{rung.capitalize()}: {step.doubt}." for rung, step in ladder.steps.items() if step.doubt]
    if (tuned := ladder.entries.get("single-ftl")) and ladder.has_intervals:
        gain = describe(ladder.gain(ladder.entries["auto"], tuned))
        remarks.append(
            f"Beside one linear model whose rate is chosen online, auto's {ladder.metric.name} is {gain}."
        )
    rungs = Table("The rungs", ["Rung", "Verdict", "Gain (%)", "Result", "Against"], steps)
    return Section("How this was decided", [RUNGS, *remarks], tables=[rungs, methods_table(ladder)])


def groups_section(ladder: Ladder) -> Section:
    streams, entries = ladder.experiment.manifest.streams, ladder.entries.values()
    rows: list[list[Cell]] = [
        [
            name,
            ladder.trivial.point.results[name].rows,
            *(four_digits(ladder.metric.of(entry.point.results[name])) for entry in entries),
        ]
        for name in [stream.name for stream in streams[:MOST_GROUPS]]
    ]
    title = f"{ladder.metric.name.capitalize()} by group"
    if len(rows) < len(streams):
        title += f": the first {len(rows):,} of {len(streams):,}; summary.csv has all"
    table = Table(title, ["Group", "Rows", *(entry.point.name for entry in entries)], rows)
    return Section("Groups", tables=[table] if len(streams) > 1 else [])


def profile_sections(experiment: Experiment, shown: Entry, others: Sequence[Entry]) -> Iterator[Section]:
    """How one result did, with the others beside it over time."""
    profile, name = shown.profile, shown.point.name
    metric = LOG_LOSS if metric_of(experiment) == ERROR_RATE else metric_of(experiment)
    over_time = charts.losses_over_time(list(dict.fromkeys([shown, *others])), metric)
    if profile.excerpt:
        held = f"The 90% intervals of {name} held {shown.measure('interval_coverage'):.1%} of the labels."
        drawings = [charts.forecast_picture(profile.excerpt, name), *over_time]
        yield Section("Forecasts", [held], drawings)
    if profile.curve:
        drawings = [*_score_pictures(experiment, profile.curve, name), *over_time]
        tables = list(_score_tables(experiment, profile.curve, name))
        yield Section("Scores", [], drawings, tables)
    for entry in [one for one in (shown, *reversed(others)) if one.profile.importances][:1]:
        bars = charts.importance_pictures(entry.profile.importances, experiment.manifest.details["columns"])
        yield Section("What mattered", [IMPORTANCE], list(bars))


def _score_pictures(experiment: Experiment, curve: Curve, name: str) -> Iterator[Drawing]:
    if curve.positive is None:
        yield charts.calibration_picture(curve, "the predicted class", name)
    elif curve.hits[0]:
        positive = legible(repr(positive_of(experiment, curve)), 20)
        yield charts.calibration_picture(curve, positive, name)
        yield charts.threshold_picture(curve, positive, name)


def _score_tables(experiment: Experiment, curve: Curve, name: str) -> Iterator[Table]:
    if curve.positive is None or not curve.hits[0]:
        return
    positive, rows, positives = positive_of(experiment, curve), curve.flagged[0], curve.hits[0]
    tops: list[list[Cell]] = [
        [
            f"top {share:.0%}",
            *map(four_digits, (100 * hits / positives, 100 * hits / share / rows, hits / share / positives)),
        ]
        for share, hits in zip(TOPS, curve.tops, strict=True)
    ]
    title = f"What the highest scores of {name} catch of the {positives:,} rows of {positive!r}"
    yield Table(title, ["Scores", "Recall (%)", "Precision (%)", "Times chance"], tops)
    if costs := costs_of(experiment, curve):
        policies = {
            "at_threshold": f"from {100 * costs['threshold']:.3g}% on",
            "never": "never",
            "always": "always",
        }
        lines: list[list[Cell]] = [[words, four_digits(costs[key])] for key, words in policies.items()]
        yield Table(f"The cost of flagging {positive!r}", ["Flag", "Cost per row"], lines)
