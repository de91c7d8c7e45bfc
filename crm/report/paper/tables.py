"""`crm table`: a row per result, and a column per panel and measure."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from crm.errors import CrmError
from crm.experiment.measures import Measure, measure_for
from crm.experiment.published import open_any
from crm.experiment.results import Experiment, experiment_folders
from crm.io.messages import Notify, quiet
from crm.report.comparison import Panels, Row, comparisons, complete_results, measures_of
from crm.report.formats import comma_separated, latex, markdown
from crm.report.labels import Labels
from crm.report.paper.choosing import MEAN, Renamer, chosen, chosen_panels, chosen_rows
from crm.report.paper.differences import Against, against
from crm.report.ranks import FEW, Ranking, ranking
from crm.report.streams.tables import each_stream, full_table, means
from crm.report.tables import (
    Cell,
    Column,
    Formatted,
    Table,
    decimals_of,
    fixed,
    limits,
    marking_the_best,
    pages,
    stacked,
)

WIDE_CELLS, NARROW_CELLS = 4, 6  # that fit across a page, with an interval each or without


@dataclass(frozen=True)
class TableOptions:
    """The options of `crm table`. An empty list leaves the choice to it."""

    format: str = "markdown"
    full: bool = False
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    measures: Sequence[str] = ()
    feedback: Sequence[str] = ()
    against: str | None = None
    rename: Sequence[str] = ()
    bold: bool = False
    ranks: bool | None = None  # by default, where there are several data sets
    intervals: bool = True
    decimals: int | None = None
    caption: str | None = None
    label: str | None = None


def tabulate(folder: Path, options: TableOptions, notify: Notify = quiet) -> Iterator[str]:
    """The text of each table of an experiment, or of a folder of them. One that fails stops no other."""
    if options.label is not None and not re.fullmatch(r"[\w:./-]+", options.label, re.ASCII):
        raise CrmError(f"--label {options.label}: use letters, digits and : . / - _ only.")
    rename = Renamer(options.rename)
    folders = experiment_folders(folder, summaries=True)
    tables: list[tuple[str, Table]] = []
    faults = []
    for inner in folders:
        try:
            own = _PaperTables(open_any(inner), options, rename)
            tables += [(inner.name, one) for one in own.tables()]
            if options.against and own.experiment.manifest.kind == "streams" and not own.has_steps:
                notify(f"{inner} holds a summary only, so its differences have no intervals.")
        except CrmError as error:
            faults.append(f"{inner}: {error}" if len(folders) > 1 else str(error))
    if options.format != "csv":
        yield from _captioned([table for _, table in tables], options)
    elif tables:
        yield comma_separated(stacked(dict(tables)) if len(folders) > 1 else tables[0][1])
    if faults:
        raise CrmError("\n".join(faults))
    rename.warn_of_unused(notify)


def _captioned(tables: Sequence[Table], options: TableOptions) -> Iterator[str]:
    for number, table in enumerate(tables, 1):
        table = replace(table, title=options.caption or table.title)
        label = f"{options.label}-{number}" if options.label and len(tables) > 1 else options.label
        text = latex(table, label) if options.format == "latex" else markdown(table)
        yield f"\n{text}" if number > 1 else text


class _PaperTables:
    """Of one experiment."""

    def __init__(self, experiment: Experiment, options: TableOptions, rename: Renamer) -> None:
        self.experiment = experiment
        self.options = options
        self.rename = rename
        self.offered = measures_of(experiment)
        if not self.offered:
            raise CrmError(f"{experiment.folder} has no results.")
        keys = chosen("measure", options.measures, {one.key: () for one in self.offered})
        self.measures = [measure_for(key) for key in keys] or self.offered[:1]
        self.panels = chosen_panels(experiment, options.columns)
        manifest = experiment.manifest
        self.seeds = len(manifest.seeds)
        # Intervals need the steps, which a summary lacks. Values over seeds have a deviation instead.
        self.has_steps = manifest.kind == "streams" and bool(manifest.results[0].file)
        self.offers_intervals = self.has_steps and (self.seeds < 2 or bool(options.against))
        self.against: dict[str, Against] = {}  # by feedback
        if options.against:
            main = self.offered[0]
            self.against = against(experiment, options.against, main if self._has_intervals(main) else None)
        self._labelled: dict[str, tuple[Labels, Row]] = {}
        for comparison in comparisons(experiment):
            labels = Labels(comparison, rename)
            self._labelled |= {row.name: (labels, row) for row in comparison.rows(fixed=True)}

    def tables(self) -> list[Table]:
        options = self.options
        if not options.full and options.format != "csv":
            return list(self._short_tables())
        narrowed = options.rows or options.columns or options.measures or options.feedback or options.against
        return [self._full_table() if self.offers_intervals and not narrowed else self._long_table()]

    def _short_tables(self) -> Iterator[Table]:
        """One for each feedback, or several where the default columns do not fit across a page."""
        paged = self._pages()
        for feedback, rows in self._rows().items():
            all_ranks = self._ranks(rows)
            reference = self.against.get(feedback)
            for page in paged:
                columns = [Column("Result", [self._name(row.name) for row in rows])]
                for name, streams in page.items():
                    columns += [
                        Column(self._heading(name, measure), self._cells(rows, streams, measure, reference))
                        for measure in self.measures
                    ]
                ranks = all_ranks if page is paged[-1] else None
                if ranks:
                    values = [ranks.ranks.get(row.name, math.nan) for row in rows]
                    cells = marking_the_best(values, 2, [self.options.bold] * len(rows))
                    columns.append(Column(self.rename("Mean rank"), cells))
                yield Table(self._caption(feedback, rows, ranks), columns)

    def _full_table(self) -> Table:
        """That of the page, for all streams and their means."""
        found = comparisons(self.experiment)
        table = full_table(
            found, means(found[0]) + each_stream(found[0]), self.experiment.manifest.description
        )
        return replace(table, columns=[self._renamed(column) for column in table.columns])

    def _name(self, name: str) -> str:
        """LaTeX has a result's name as a paper writes it, and the other formats as a config does."""
        if self.options.format != "latex":
            return self.rename(name)
        labels, row = self._labelled[name]
        return labels.full(row)

    def _renamed(self, column: Column) -> Column:
        rename = self._name if column.key == "result" else self.rename
        return (
            column
            if column.is_numeric
            else column._replace(cells=[rename(str(cell)) for cell in column.cells])
        )

    def _long_table(self) -> Table:
        """Unrounded: a row for each panel and result, with the chosen measures or else all."""
        measures = self.measures if self.options.measures else self.offered
        panels = self.panels if self.options.columns else {name: [name] for name in self.experiment.streams}
        statistics = {}
        for measure in measures:
            statistics[measure.key] = measure.mean
            if self.seeds > 1:
                statistics[f"{measure.key}_sd"] = measure.deviation
        lines: list[list[Cell]] = []
        for feedback, rows in self._rows(every=True).items():
            for (panel, streams), row in product(panels.items(), rows):
                names = [self.rename(panel), feedback, self._name(row.name)]
                if results := complete_results(row, streams):
                    lines.append([*names, *(statistic(results) for statistic in statistics.values())])
                    if reference := self.against.get(feedback):
                        lines[-1].append(reference.difference(row, streams, measures[0]))
        headings = ["stream", "feedback", "result", *statistics, *(["difference"] if self.against else [])]
        return Table.from_rows(self.experiment.manifest.description, headings, lines)

    def _pages(self) -> list[Panels]:
        if self.options.columns:
            return [self.panels]
        is_wide = self.seeds > 1 or any(map(self._has_intervals, self.measures))
        size = max(1, (WIDE_CELLS if is_wide else NARROW_CELLS) // len(self.measures))
        if self.experiment.manifest.kind != "bounds":
            return pages(self.panels, size)
        chains = self.experiment.panels.values()  # the sizes of one chain stay together
        return [page for streams in chains for page in pages({name: [name] for name in streams}, size)]

    def _rows(self, every: bool = False) -> dict[str, list[Row]]:
        found = chosen_rows(self.experiment, self.options.rows, every)
        wanted = chosen("feedback", self.options.feedback, dict.fromkeys(found, ())) or found
        if self.against:  # it comes first, and a feedback that lacks it has no table
            found = {
                feedback: {one.row.name: one.row} | found[feedback] for feedback, one in self.against.items()
            }
        return {feedback: list(found[feedback].values()) for feedback in wanted if found.get(feedback)}

    def _has_intervals(self, measure: Measure) -> bool:
        return self.options.intervals and self.offers_intervals and measure == self.offered[0]

    def _heading(self, panel: str, measure: Measure) -> str:
        if len(self.measures) == 1:
            return self.rename(panel)
        return self.rename(measure.short_label if len(self.panels) == 1 else f"{panel} {measure.short_label}")

    def _cells(
        self, rows: Sequence[Row], streams: list[str], measure: Measure, reference: Against | None
    ) -> list[Formatted]:
        """A column, with the same decimals throughout. Values that look equal are equally bold."""
        values = [measure.scale * measure.mean(complete_results(row, streams)) for row in rows]
        decimals = decimals_of(measure, values) if self.options.decimals is None else self.options.decimals
        competing = [self.options.bold and not row.hindsight for row in rows]
        cells = marking_the_best(
            [round(value, decimals) for value in values], decimals, competing, measure.badness
        )
        shown = []
        for cell, row in zip(cells, rows, strict=True):
            if reference and row.name != reference.row.name:
                text, aside = _difference(reference, row, streams, measure, decimals)
                shown.append(Formatted(text, aside, cell.is_best and bool(text)))
            else:
                shown.append(cell._replace(aside=self._spread(row, streams, measure, decimals)))
        return shown

    def _spread(self, row: Row, streams: list[str], measure: Measure, decimals: int) -> str:
        results = complete_results(row, streams)
        if (deviation := measure.deviation(results)) > 0 and not (
            self.against and self._has_intervals(measure)
        ):
            return f"± {fixed(measure.scale * deviation, decimals)}"
        if self._has_intervals(measure) and results and (candidate := row.pick(streams)):
            return limits(candidate.interval(streams), measure.scale, decimals)
        return ""

    def _ranks(self, rows: Sequence[Row]) -> Ranking | None:
        """By the first measure, over the panels, or over the streams of an only panel."""
        asked = self.options.ranks
        if asked is False or not (asked or self.experiment.datasets):
            return None
        panels = [own for name, own in self.panels.items() if name != MEAN] or [self.panels[MEAN]]
        if len(panels) == 1:
            panels = [[stream] for stream in panels[0]]
        ranks = ranking(rows, panels, self.measures[0])
        if asked and not ranks:
            raise CrmError(
                "--ranks needs two results, two streams, and a measure by which one can be better."
            )
        return ranks

    def _caption(self, feedback: str, rows: Sequence[Row], ranks: Ranking | None) -> str:
        phrases = []
        for measure in self.measures:
            percent = " in percent" if measure.is_rate else ""
            interval = " with its 95% interval" if self._has_intervals(measure) else ""
            phrases.append(f"{measure.short_name}{percent}{interval}")
        if feedback:
            phrases.append(f"{feedback} feedback")
        sentences = [f"{self.experiment.manifest.description}: {', '.join(phrases)}."]
        if reference := self.against.get(feedback):
            sentences.append("Each row below the first shows its paired difference from the first.")
            if reference.with_interval and any(row.hindsight for row in rows):
                sentences.append("Differences that involve hindsight have intervals widened for that choice.")
        if self.seeds > 1:
            has_deviations = not all(map(self._has_intervals, self.measures))
            deviations = ", ± the standard deviation where they differ" if has_deviations else ""
            sentences.append(f"Means of {self.seeds} seeds{deviations}.")
        if self.options.bold:
            hindsight = any(row.hindsight for row in rows)
            sentences.append(f"The best{' without hindsight' if hindsight else ''} is bold.")
        if ranks:
            what = "data sets" if self.panels.keys() & self.experiment.datasets else "streams"
            test = "" if math.isnan(ranks.p) else f"; Friedman's test gives p = {ranks.p:.2g}"
            rough = ", a rough guide for so few" if test and ranks.panels < FEW else ""
            measure = self.measures[0]
            sentences.append(f"Ranks are by {measure.short_name} over {ranks.panels} {what}{test}{rough}.")
        return " ".join(sentences)


def _difference(
    reference: Against, row: Row, streams: list[str], measure: Measure, decimals: int
) -> tuple[str, str]:
    """With its sign, and its interval or else its deviation over the seeds."""
    gap = reference.difference(row, streams, measure)
    sign = "+" if round(measure.scale * gap.value, decimals) > 0 else ""
    aside = limits(gap, measure.scale, decimals)
    if not aside and (deviation := reference.deviation(row, streams, measure)) > 0:
        aside = f"± {fixed(measure.scale * deviation, decimals)}"
    return sign + fixed(measure.scale * gap.value, decimals), aside
