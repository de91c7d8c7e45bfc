"""The tables of results on streams: the overview that a run prints, all measures, and the ranks."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

import rich.table

from crm.experiment.measures import KAPPA, KAPPA_TEMPORAL, MODELS, Measure, agreement
from crm.experiment.results import Experiment, Result
from crm.report.comparison import Candidate, Comparison, Row, at_most, comparisons, complete_results
from crm.report.formats import for_terminal
from crm.report.names import thesis_label
from crm.report.ranks import FEW, ranking
from crm.report.tables import Cell, Column, Table, decimals_of, marking_the_best, pages, parts

Panel = tuple[str, list[str]]  # a name, and the streams that are averaged under it

PANELS_PER_TABLE = 4  # of the overview

NAMING = {"stream": "Stream", "feedback": "Feedback", "result": "Result", "setting": "Setting"}
DIFFERENCES = {"minus_single": "Minus single", "minus_no_change": "Minus no-change"}
SIZES = {MODELS.key: MODELS.heading, "streams": "Streams", "thesis_label": "In the thesis"}


def overview(experiment: Experiment) -> Iterator[rich.table.Table]:
    """Error rates or losses, with a star on the lowest of those that needed no hindsight."""
    for comparison in comparisons(experiment):
        measure = comparison.target.error
        title = f"{measure.label.capitalize()}, {comparison.feedback} feedback"
        rows = list(comparison.rows())
        competing = [not row.hindsight for row in rows]
        for panels in pages(at_most(comparison.panels), PANELS_PER_TABLE):
            errors = {name: [_error(row, streams) for row in rows] for name, streams in panels.items()}
            decimals = decimals_of(measure, [error for own in errors.values() for error in own])
            columns = [Column("", [row.name for row in rows])]
            columns += [
                Column(name, marking_the_best(own, decimals, competing)) for name, own in errors.items()
            ]
            table = Table(title, columns, hindsight=[row.name for row in rows if row.hindsight])
            yield for_terminal(table, star="lowest without hindsight")


def _error(row: Row, streams: Sequence[str]) -> float:
    candidate = row.pick(streams)
    return candidate.error(streams) if candidate else math.nan


def means(comparison: Comparison) -> list[Panel]:
    """All streams together, and each panel that is some of them."""
    panels = list(comparison.panels.items())
    if len(panels) > 1:
        panels.insert(0, ("all", comparison.streams))
    return [(f"{name} (mean)", streams) for name, streams in panels if len(streams) > 1]


def each_stream(comparison: Comparison) -> list[Panel]:
    return [(stream, [stream]) for stream in comparison.streams]


def full_table(found: Sequence[Comparison], panels: Sequence[Panel], title: str) -> Table:
    """Every measure of every result, with intervals, and with its differences from two baselines."""
    target = found[0].target
    others = [measure for measure in target.measures if measure != target.error]
    headings = {
        **NAMING,
        target.error.key: target.error.label.capitalize(),
        **DIFFERENCES,
        **{measure.key: measure.heading for measure in others},
        **SIZES,
    }
    rows = (row for panel in panels for comparison in found for row in _rows(comparison, panel, others))
    return Table.from_rows(title, list(headings.values()), rows, list(headings))


def _rows(comparison: Comparison, panel: Panel, measures: Sequence[Measure]) -> Iterator[list[Cell]]:
    name, streams = panel
    no_change = comparison.reference("no-change")
    settings: dict[Candidate | None, str] = {one: "fixed" for grid in comparison.grids for one in grid.fixed}
    settings |= {grid.pick(streams): "best in hindsight" for grid in comparison.grids if len(grid.fixed) > 1}
    for candidate in comparison.candidates():
        if not (results := candidate.on(streams)):
            continue
        completed = [_with_kappas(comparison.experiment, result, no_change) for result in results]
        models = [result.models for result in results if result.models]
        yield [
            name,
            comparison.feedback,
            candidate.name,
            settings.get(candidate, "online" if candidate.online or candidate.variant.rule else "baseline"),
            candidate.interval(streams),
            candidate.minus(candidate.single, streams),
            candidate.minus(no_change, streams),
            *(measure.mean(completed) for measure in measures),
            round(fmean(models)) if models else math.nan,
            len(results),
            thesis_label(candidate.variant),
        ]


def _with_kappas(experiment: Experiment, result: Result, no_change: Candidate | None) -> Result:
    """With the measures that are not saved, and follow from its errors."""
    if result.errors is None:
        return result
    measures = dict(result.measures)
    if KAPPA.key not in measures:  # as in format 1
        confusion = experiment.confusion(result)
        measures |= agreement(confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal())
    if no_change and (theirs := no_change.value(result.stream, "errors")) > 0:
        measures[KAPPA_TEMPORAL.key] = 1 - result.errors / theirs
    return result.model_copy(update={"measures": measures})


def for_page(table: Table) -> Table:
    """With the result's name first, where it stays in view, and without the columns that say nothing."""

    def says_something(column: Column) -> bool:
        if column.key in ("stream", "feedback", "streams") and len(set(column.cells)) == 1:
            return False
        return any(parts(cell)[0] for cell in column.cells)

    columns = sorted(table.columns, key=lambda column: column.key != "result")
    return Table(table.title, list(filter(says_something, columns)))


def rank_table(comparison: Comparison) -> Table | None:
    """Of the results that needed no hindsight, over the data sets or the streams that have them all."""
    candidates = list(comparison.candidates(fixed=False))
    datasets = comparison.experiment.datasets
    panels = datasets or dict(each_stream(comparison))
    whole = [own for own in panels.values() if all(complete_results(one, own) for one in candidates)]
    if not (found := ranking(candidates, whole, comparison.target.error)):
        return None
    what = "data sets" if datasets else "streams"
    title = f"Mean ranks over {found.panels} {what}, {comparison.feedback} feedback; 1 is the best."
    if not math.isnan(found.p):
        p = "p < 0.001" if found.p < 0.001 else f"p = {found.p:.3f}"
        rough = ", which is only a rough guide for so few" if found.panels < FEW else ""
        title += f" Friedman's test of no difference among them gives {p}{rough}."
    return Table.from_rows(title, ["Result", "Mean rank"], found.ranks.items())
