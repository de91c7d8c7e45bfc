"""The figures, the page and the verdict of an experiment that predicts the rows of streams."""

import json
from collections.abc import Iterator

from crm.experiment.results import Experiment
from crm.report.page import Page, Section
from crm.report.streams.error_rates import error_rate_figures
from crm.report.streams.evidence import MANY_STREAMS, Evidence
from crm.report.streams.metrics import ERROR_RATE
from crm.report.streams.series import realistic
from crm.report.streams.tables import each_stream, for_page, full_table, means, rank_tables
from crm.report.streams.thresholds import threshold_figures
from crm.report.streams.timeline import timeline_figures
from crm.report.verdict.advice import Verdict, first_screen
from crm.report.verdict.charts import ladder_picture
from crm.report.verdict.history import judge
from crm.report.verdict.ladder import Ladder, entries_of
from crm.report.verdict.sections import groups_section, ladder_section, profile_sections

MOST_ROWS = 20_000  # of single streams on the page, which keeps it small enough to mail

ERRORS = (
    "In brackets are the thesis's labels. A whisker that misses the line of its learner's single model shows "
    "a difference that chance is unlikely to explain. A ring marks the best fixed setting, which only "
    "hindsight can name; the verdict rests on results that chose online."
)
POOL = (
    "MACRO starts a model whenever the recent history is further than the threshold from those at which its "
    "models began, and predicts with the nearest. It can gain only where the active model follows the state "
    "of the stream. A small threshold gives many models with few rows each, and a large one the single model."
)
MEASURES = (
    "Click a heading to sort. Differences are on the same rows, and below 0 is better. The 95% intervals in "
    f"brackets allow for dependence between steps and, for a mean of {MANY_STREAMS} or more, for how streams "
    "differ. Each holds for its own row: unlike the verdict's, they are not widened for picking the best."
)


def report_streams(experiment: Experiment) -> Page:
    evidence = Evidence(experiment)
    if not evidence.comparisons:
        return Page(judge(evidence), [])
    comparison = realistic(evidence.comparisons)
    entries = entries_of(experiment, comparison)
    if ladder := Ladder.of(experiment, entries):
        rungs = [ladder.trivial, *(step.upper for step in ladder.steps.values())]
        sections = [
            ladder_section(ladder),
            *profile_sections(experiment, ladder.recommended, rungs),
            groups_section(ladder),
        ]
        if len(ladder.entries) < sum(len(list(one.points())) for one in evidence.comparisons):
            sections += _every_result(evidence)
        text = json.dumps(Verdict(ladder).as_dict(), indent=1, ensure_ascii=False, allow_nan=False) + "\n"
        return Page(first_screen(ladder), sections, [ladder_picture(ladder)], text)
    sections = list(_every_result(evidence))
    entries.sort(key=lambda entry: sum(entry.profile.losses))
    if entries:  # a rule that gives no probabilities has a log loss that would flatten the others'
        others = [e for e in entries if evidence.metric != ERROR_RATE or e.point.variant.role != "baseline"]
        sections[1:1] = profile_sections(experiment, entries[0], others[:4])
    return Page(judge(evidence), sections)


def _every_result(evidence: Evidence) -> Iterator[Section]:
    """As the thesis shows them."""
    experiment, first = evidence.experiment, evidence.comparisons[0]
    errors = list(error_rate_figures(evidence))
    yield Section(evidence.metric.name.capitalize(), [ERRORS], errors)
    pool = [*timeline_figures(evidence), *threshold_figures(evidence)]
    yield Section("MACRO's pool", [POOL] if pool else [], pool)

    streams, title = each_stream(first), "Each stream"
    shown = streams[: max(1, MOST_ROWS * len(streams) // len(experiment.manifest.results))]
    if len(shown) < len(streams):
        title = f"The first {len(shown)} of {len(streams)} streams; crm table --format csv gives all"
    tables = [full_table(evidence, means(first), "Means over streams"), full_table(evidence, shown, title)]
    yield Section("All results", [MEASURES], tables=[for_page(table) for table in tables if table.rows])
    yield Section("Ranks", tables=list(rank_tables(evidence)))
