"""The contents of tables: all measures of every result, and the short table for a paper."""

import math
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from crm.report.formats import Cell, Table, parts
from crm.report.names import thesis_label
from crm.report.streams.evidence import Evidence
from crm.report.streams.metrics import ERROR_RATE, Metric
from crm.report.streams.scores import all_measures, ranking
from crm.report.streams.series import Comparison, Point

Scope = tuple[str, list[str]]  # a name, and the streams that are averaged under it

NAMING = {"stream": "Stream", "feedback": "Feedback", "result": "Result", "setting": "Setting"}
GAPS = {"minus_single": "Minus single", "minus_no_change": "Minus no-change"}
OF_CLASSES = {
    "balanced_accuracy": "Balanced accuracy",
    "kappa": "Kappa",
    "kappa_temporal": "Kappa-temporal",
    "log_loss": "Log loss",
    "brier": "Brier",
    "auc": "AUC",
    "average_precision": "Average precision",
}
OF_NUMBERS = {"mae": "MAE", "rmse": "RMSE", "interval_coverage": "Within the 90% interval"}
SIZES = {"models": "Models", "streams": "Streams", "thesis_label": "In the thesis"}


def means(comparison: Comparison) -> list[Scope]:
    """All streams together, and each panel that is some of them."""
    scopes = list(comparison.panels.items())
    if len(scopes) > 1:
        scopes.insert(0, ("all", comparison.streams))
    return [(f"{name} (mean)", streams) for name, streams in scopes if len(streams) > 1]


def each_stream(comparison: Comparison) -> list[Scope]:
    return [(stream, [stream]) for stream in comparison.streams]


def full_table(evidence: Evidence, scopes: Sequence[Scope], title: str) -> Table:
    rows = [
        row for scope in scopes for found in evidence.comparisons for row in _rows(evidence, found, scope)
    ]
    metric = evidence.metric
    columns = {**NAMING, metric.column: metric.heading.capitalize(), **GAPS, **_measures(metric), **SIZES}
    return Table(title, list(columns.values()), rows, list(columns))


def _measures(metric: Metric) -> dict[str, str]:
    measures = OF_CLASSES if metric == ERROR_RATE else OF_NUMBERS
    return {key: heading for key, heading in measures.items() if key != metric.column}


def for_page(table: Table) -> Table:
    """With the result's name first, where it stays in view, and without the columns that say nothing."""
    columns = dict(zip(table.keys, zip(table.headings, *table.rows, strict=True), strict=True))
    kept = [
        columns[key]
        for key in dict.fromkeys(["result", "stream", *columns])
        if any(parts(cell)[0] for cell in columns[key][1:])
        and not (key in ("stream", "feedback", "streams") and len(set(columns[key][1:])) == 1)
    ]
    headings, *rows = zip(*kept, strict=True)
    return Table(table.title, headings, rows)


def whole_table(evidence: Evidence) -> Table:
    first = evidence.comparisons[0]
    return full_table(evidence, means(first) + each_stream(first), evidence.experiment.manifest.description)


def _rows(evidence: Evidence, comparison: Comparison, scope: Scope) -> Iterator[list[Cell]]:
    name, streams = scope
    no_change = comparison.reference("no-change")
    settings: dict[Point | None, str] = {
        point: "fixed" for series in comparison.series for point in series.fixed
    }
    settings |= {s.best(streams): "best in hindsight" for s in comparison.series if len(s.fixed) > 1}
    for point in comparison.points():
        if not (results := point.on(streams)):
            continue
        measures = [all_measures(evidence.experiment, result, no_change) for result in results]
        models = [result.models for result in results if result.models]
        yield [
            name,
            comparison.feedback,
            point.name,
            settings.get(point, "online" if point.online or point.rule else "baseline"),
            evidence.rate(point, streams),
            evidence.gap(point, point.single, streams),
            evidence.gap(point, no_change, streams),
            *(_mean(own.get(key) for own in measures) for key in _measures(comparison.metric)),
            round(fmean(models)) if models else math.nan,
            len(results),
            thesis_label(point.variant),
        ]


def _mean(values: Iterable[float | None]) -> float:
    """Over the streams on which the measure is defined."""
    return fmean([value for value in values if value is not None and not math.isnan(value)] or [math.nan])


def rank_tables(evidence: Evidence) -> Iterator[Table]:
    """Mean ranks of the results that needed no hindsight."""
    datasets = list(evidence.experiment.datasets.values())
    units = "data sets" if datasets else "streams"
    for comparison in evidence.comparisons:
        if found := ranking(list(comparison.points(fixed=False)), comparison.streams, datasets):
            title = f"Mean ranks over {found.streams} {units}, {comparison.feedback} feedback; 1 is the best."
            if not math.isnan(found.p):
                p = "p < 0.001" if found.p < 0.001 else f"p = {found.p:.3f}"
                rough = ", which is only a rough guide for so few" if found.streams < 10 else ""
                title += f" Friedman's test of no difference among them gives {p}{rough}."
            yield Table(title, ["Result", "Mean rank"], [[name, rank] for name, rank in found.ranks.items()])
