"""The parts of the page that cover a whole table, and take no longer for more rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from crm.experiment.measures import COST, COVERAGE
from crm.experiment.profiles import TOPS, Curve, Profile
from crm.experiment.results import Experiment
from crm.methods.auto.method import ADAPTIVE
from crm.report.comparison import Candidate
from crm.report.marks import own_marks
from crm.report.page import Section
from crm.report.style import Drawing, legible
from crm.report.tables import Cell, Column, Formatted, Table
from crm.report.verdict import charts
from crm.report.verdict.advice import Verdict
from crm.report.verdict.horizon import horizon_section
from crm.report.verdict.ladder import SMALLEST_GAIN
from crm.report.verdict.quality import flagging_costs
from crm.report.verdict.recommendation import FULL, MARGIN_OF_A_MODEL, MARGIN_OF_NO_MODEL
from crm.report.verdict.terminal import methods_table
from crm.report.verdict.words import class_words, figure, percent

MOST_GROUPS = 5000  # on the page

CHOICE = (
    "Every row was predicted before its label was known. The one to deploy has the lowest {measure} on the "
    f"judged rows. A simpler model takes its place if it is within {MARGIN_OF_A_MODEL:.0%} and not clearly "
    f"worse, and an answer that needs no model may be {MARGIN_OF_NO_MODEL:.0%} behind."
)
PASSED_OVER = (
    "The full model learns slowly, so another method's lead over it may not last. Unless that lead is clear, "
    "the method is passed over if it has lately fallen behind, or if it uses no history and the lead is very "
    "uncertain."
)
QUESTIONS = {
    "features": "Do the columns and the calendar help?",
    "history": "Does the recent history help?",
    "regimes": "Does a model for each recurring situation help?",
}
RUNGS = (
    "Each question compares two methods, of which the first knows one thing more. The gain is the share of "
    "the second one's {measure} that the first saves, with its 95% interval in brackets. The answer is "
    f"“helps” only if that interval lies above 0 and the gain is at least {SMALLEST_GAIN:.1%}. So on few "
    "rows, “no clear gain” is no proof that there is none."
)
IMPORTANCE = (
    "A bar shows how much the latest decision trees gained from one input, as a share of their whole gain. "
    "Inputs that say the same thing share their credit, and none of this shows a cause."
)
TOP_SCORES = (
    "A score is the chance that a method gives to {positive}. The table shows what you would have caught by "
    "looking at the rows with the highest scores. The thresholds in its last column were found in "
    "hindsight, so on new rows they will flag only roughly the same share."
)


def verdict_sections(verdict: Verdict) -> list[Section]:
    ladder = verdict.ladder
    profiles = {ladder.results[method]: profile for method, profile in ladder.profiles.items()}
    names = {one: f"{verdict.name(method).label} ({method})" for method, one in ladder.results.items()}
    beside = (verdict.best_simple, "auto-features", verdict.recommended, FULL)
    others = [ladder.results[method] for method in beside]
    return [
        _methods_section(verdict),
        horizon_section(verdict),
        *profile_sections(profiles, ladder.results[verdict.shown], others, names),
        _rungs_section(verdict),
        _groups_section(verdict, list(verdict.experiment.streams)),
    ]


def _methods_section(verdict: Verdict) -> Section:
    ranking = verdict.ranking
    measure = ranking.measure
    table = methods_table(verdict, ranking.candidates, verdict.quality.measures)
    gains = [ranking.gain(method, verdict.best_simple) for method in ranking.candidates]
    heading = f"Gain over “{verdict.name(verdict.best_simple).label}” (%)"
    names, typed, loss, *others = table.columns
    table = replace(table, columns=[names, typed, loss, Column(heading, gains), *others])
    rule = CHOICE.format(measure=measure.name)
    paragraphs = [rule if measure == COST else f"{rule} {PASSED_OVER}"]
    if len(verdict.experiment.streams) > 1:
        paragraphs.append("Each figure is the mean over the groups, weighted by their judged rows.")
    return Section("All methods", paragraphs, tables=[table])


def _rungs_section(verdict: Verdict) -> Section:
    ladder = verdict.ladder
    paragraphs = [RUNGS.format(measure=ladder.measure.name)]
    rows: list[list[Cell]] = []
    for name, rung in ladder.rungs.items():
        upper, lower = verdict.name(rung.upper), verdict.name(rung.lower)
        rows.append([QUESTIONS[name], rung.finding, rung.gain, upper.label, lower.label])
        if rung.doubt:
            paragraphs.append(f"Against {lower.phrase}, {upper.phrase} gains, but {rung.doubt}.")
    if ADAPTIVE in ladder.profiles:
        paragraphs.append(
            "History must also clearly beat a model of the columns that has more kinds of learner and adapts "
            f"after every row ({ADAPTIVE}). Its {ladder.measure.name} is "
            f"{figure(ladder.measure, ladder.loss(ADAPTIVE))}."
        )
    table = Table.from_rows(
        "Three questions", ["Question", "Answer", "Gain (%)", "Method", "Compared with"], rows
    )
    return Section("What helps", paragraphs, tables=[table])


def _groups_section(verdict: Verdict, groups: Sequence[str]) -> Section:
    ranking = verdict.ranking
    measure = ranking.measure
    shown = groups[:MOST_GROUPS]
    title = f"{measure.name.capitalize()} by group"
    if len(shown) < len(groups):
        title += f": the first {len(shown):,} of {len(groups):,}; summary.csv has all"
    rows = [result.rows for result in ranking.results[FULL].on(shown)]
    columns = [Column("Group", shown), Column("Judged rows", rows)]
    for method in ranking.candidates:
        cells = [
            Formatted(figure(measure, measure.of(result))) for result in ranking.results[method].on(shown)
        ]
        columns.append(Column(f"{verdict.name(method).label} ({method})", cells))
    return Section("Groups", tables=[Table(title, columns)] if len(groups) > 1 else [])


def profile_sections(
    profiles: Mapping[Candidate, Profile],
    shown: Candidate,
    others: Sequence[Candidate],
    names: Mapping[Candidate, str] | None = None,
) -> Iterator[Section]:
    """How one candidate did, with the others beside it over time. `names` replace their own."""
    experiment = shown.comparison.experiment
    profile = profiles[shown]
    names = names or {candidate: candidate.name for candidate in profiles}
    name = f"“{names[shown]}”"
    lines = {names[candidate]: profiles[candidate] for candidate in [shown, *others]}
    plugins = own_marks(one for one in shown.comparison.candidates() if one.variant.family != "auto")
    marks = {names.get(one, one.name): mark for one, mark in plugins.items()}
    over_time = charts.losses_over_time(lines, shown.comparison.target.loss, marks)
    if profile.excerpt:
        held = figure(COVERAGE, shown.pooled(COVERAGE))
        paragraph = f"These are the forecasts of {name}. Its 90% intervals held {held} of the labels."
        yield Section("Forecasts", [paragraph], [charts.forecast_picture(profile.excerpt), *over_time])
    if profile.curve:
        yield _scores_section(experiment, profile.curve, name, list(over_time))
    for candidate in [shown, *reversed(others)]:
        if importances := profiles[candidate].importances:
            bars = charts.importance_pictures(importances, experiment.manifest.details["columns"])
            yield Section(
                "What mattered",
                [f"These charts show what “{names[candidate]}” relied on. {IMPORTANCE}"],
                list(bars),
            )
            break


def _scores_section(experiment: Experiment, curve: Curve, name: str, over_time: list[Drawing]) -> Section:
    whose = f"These are the scores and thresholds of {name}."
    if curve.positive is None:
        return Section(
            "Scores", [whose], [charts.calibration_picture(curve, "the predicted class"), *over_time]
        )
    positive = class_words(experiment, curve.positive)
    if not curve.positives:
        return Section("Scores", [f"No judged row has {positive}."], over_time)
    short = legible(positive, 24)
    drawings = [charts.calibration_picture(curve, short), charts.threshold_picture(curve, short), *over_time]
    tables = [_tops_table(curve, positive), *_costs_tables(experiment, curve, positive)]
    return Section("Scores", [f"{whose} {TOP_SCORES.format(positive=positive)}"], drawings, tables)


def _tops_table(curve: Curve, positive: str) -> Table:
    flagged = [share * curve.rows for share in TOPS]
    columns = [
        Column("Scores", [f"top {share:.0%}" for share in TOPS]),
        Column("Rows flagged", [_count(rows) for rows in flagged]),
        Column("Caught", [_share_of(hits, curve.positives) for hits in curve.tops]),
        Column("Flags that were right", list(map(_share_of, curve.tops, flagged))),
    ]
    if curve.top_scores:
        columns.append(
            Column("Lowest score among them", [Formatted(percent(score)) for score in curve.top_scores])
        )
    return Table(f"What the highest scores catch of the rows with {positive}", columns)


def _costs_tables(experiment: Experiment, curve: Curve, positive: str) -> Iterator[Table]:
    if (costs := flagging_costs(experiment, curve)) and curve.chosen is not None:
        policies = {
            "at_threshold": (f"from a chance of {percent(costs['threshold'])}", curve.chosen),
            "never": ("never", -1),
            "always": ("always", 0),
        }
        flagged, hits = [*curve.flagged, 0], [*curve.hits, 0]  # at a last threshold that no score reaches
        rows: list[list[Cell]] = [
            [
                words,
                Formatted(figure(COST, costs[key])),
                _share_of(hits[cut], curve.positives),
                _count(flagged[cut] - hits[cut]),
            ]
            for key, (words, cut) in policies.items()
        ]
        headings = ["Flag a row", "Cost per row", "Caught", "False alarms"]
        yield Table.from_rows(f"The cost of flagging {positive}", headings, rows)


def _count(rows: float) -> Formatted:
    return Formatted(f"{rows:,.0f}")


def _share_of(part: float, whole: float) -> Formatted:
    """Rows that tie at a threshold count in proportion, so neither need be a whole number."""
    return Formatted(f"{round(part) / max(round(whole), 1):.0%}", f"{part:,.0f} of {whole:,.0f}")
