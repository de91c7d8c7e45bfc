"""`crm table`: a row per result, and a column per stream and measure."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from crm.errors import CrmError
from crm.experiment.results import Experiment
from crm.report.formats import Cell, Shown, Table, decimals_for, fixed
from crm.report.paper.choosing import Renamer, chosen
from crm.report.paper.layout import MEAN, Columns, Row, chosen_columns, chosen_rows
from crm.report.paper.measures import Measure, measures_of
from crm.report.streams.evidence import Evidence
from crm.report.streams.scores import Ranking, ranks_of
from crm.report.tables import pages

WIDE_CELLS, NARROW_CELLS = 4, 6  # that fit across a page, with an interval each or without


@dataclass(frozen=True)
class Choices:
    """The options of `crm table`. An empty list leaves the choice to it."""

    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    measures: Sequence[str] = ()
    feedback: Sequence[str] = ()
    rename: Renamer = field(default_factory=Renamer)
    bold: bool = False
    ranks: bool | None = None  # by default, where there are several data sets
    intervals: bool = True
    decimals: int | None = None


class Tabulator:
    def __init__(self, experiment: Experiment, choices: Choices) -> None:
        self.experiment, self.choices, self.offered = experiment, choices, measures_of(experiment)
        if not self.offered:
            raise CrmError(f"{experiment.folder} has no results.")
        keys = chosen("measure", choices.measures, {one.key: () for one in self.offered})
        self.measures = [*map(Measure, keys)] or self.offered[:1]
        self.columns = chosen_columns(experiment, choices.columns)
        self.seeds = len(experiment.manifest.seeds)

    @property
    def has_steps(self) -> bool:
        """Whether intervals can be computed."""
        return self.experiment.manifest.kind == "streams" and bool(self.experiment.manifest.results[0].file)

    def short_tables(self) -> Iterator[Table]:
        """One for each feedback, or several where the default columns do not fit across a page."""
        for feedback, rows in self._rows().items():
            ranks, parts = self._ranks(rows), self._pages()
            for page in parts:
                own = ranks if page is parts[-1] else None
                columns = [
                    (self._heading(name, measure), self._cells(rows, streams, measure))
                    for name, streams in page.items()
                    for measure in self.measures
                ]
                columns += [("Mean rank", self._rank_cells(rows, own))] if own else []
                headings = ["Result", *(self.choices.rename(heading) for heading, _ in columns)]
                cells = zip(map(self.choices.rename, rows), *(cells for _, cells in columns), strict=True)
                yield Table(self._caption(feedback, rows, own), headings, list(cells))

    def long_table(self) -> Table:
        """Unrounded: a row for each column and result, with the chosen measures or else all."""
        measures = self.measures if self.choices.measures else self.offered
        columns = self.columns if self.choices.columns else {name: [name] for name in self.experiment.streams}
        endings = ["", "_sd"] if self.seeds > 1 else [""]
        lines: list[list[Cell]] = []
        for feedback, rows in self._rows(every=True).items():
            for column, streams in columns.items():
                for name, results in ((name, row.on(streams)) for name, row in rows.items()):
                    values = ([one.mean(results), one.deviation(results)][: len(endings)] for one in measures)
                    names = [self.choices.rename(column), feedback, self.choices.rename(name)]
                    lines += [[*names, *(value for own in values for value in own)]] if results else []
        keys = ["stream", "feedback", "result", *(one.key + ending for one in measures for ending in endings)]
        return Table(self.experiment.manifest.description, keys, lines)

    def _pages(self) -> list[Columns]:
        if self.choices.columns:
            return [self.columns]
        across = (
            WIDE_CELLS if self.seeds > 1 or any(map(self._has_intervals, self.measures)) else NARROW_CELLS
        )
        parts: dict[str, Columns] = defaultdict(dict)
        for name, streams in self.columns.items():  # the sizes of one chain stay together
            chain = (
                self.experiment.streams[streams[0]].panel if self.experiment.manifest.kind == "bounds" else ""
            )
            parts[chain][name] = streams
        return [page for part in parts.values() for page in pages(part, max(1, across // len(self.measures)))]

    def _rows(self, every: bool = False) -> dict[str, dict[str, Row]]:
        found = chosen_rows(self.experiment, self.choices.rows, every)
        wanted = chosen("feedback", self.choices.feedback, dict.fromkeys(found, ())) or found
        return {feedback: found[feedback] for feedback in wanted if found[feedback]}

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self.experiment)

    def _has_intervals(self, measure: Measure) -> bool:
        return self.choices.intervals and self.has_steps and self.seeds < 2 and measure == self.offered[0]

    def _heading(self, column: str, measure: Measure) -> str:
        if len(self.measures) == 1:
            return column
        return measure.heading if len(self.columns) == 1 else f"{column} {measure.heading}"

    def _cells(self, rows: dict[str, Row], streams: list[str], measure: Measure) -> list[Shown]:
        """A column, with the same decimals throughout. Values that look equal are equally bold."""
        values = [measure.scale * measure.mean(row.on(streams)) for row in rows.values()]
        decimals = self._decimals(measure, values)
        shown = [round(value, decimals) for value in values]
        competing = [
            v for v, row in zip(shown, rows.values(), strict=True) if not (row.hindsight or math.isnan(v))
        ]
        best = (
            min(competing, key=measure.badness, default=None)
            if self.choices.bold and measure.badness
            else None
        )
        return [
            Shown(
                fixed(value, decimals),
                self._spread(row, streams, measure, decimals),
                value == best and not row.hindsight,
            )
            for value, row in zip(shown, rows.values(), strict=True)
        ]

    def _decimals(self, measure: Measure, values: list[float]) -> int:
        if self.choices.decimals is not None:
            return self.choices.decimals
        if measure.key in ("mae", "rmse"):  # in the label's own unit
            return decimals_for(min((value for value in values if value > 0), default=1))
        if measure.key in ("errors", "models") and all(math.isnan(v) or v.is_integer() for v in values):
            return 0
        return 2 if measure.scale > 1 else 3

    def _spread(self, row: Row, streams: list[str], measure: Measure, decimals: int) -> str:
        if (deviation := measure.deviation(row.on(streams))) > 0:
            return f"± {fixed(measure.scale * deviation, decimals)}"
        if not (self._has_intervals(measure) and row.on(streams) and (point := row.point(streams))):
            return ""
        _, low, high = (fixed(measure.scale * v, decimals) for v in self._evidence.rate(point, streams))
        return low and f"({low}, {high})"

    def _ranks(self, rows: dict[str, Row]) -> Ranking | None:
        """By the first measure, over the columns, or over the streams of an only column."""
        if not (self.experiment.datasets if self.choices.ranks is None else self.choices.ranks):
            return None
        measure, units = self.measures[0], self._ranked_columns().values()
        ranks, badness = None, measure.badness
        if badness:
            competing = {name: row for name, row in rows.items() if not row.hindsight}
            ranks = ranks_of(
                {n: [badness(measure.mean(r.on(own))) for own in units] for n, r in competing.items()}
            )
        if self.choices.ranks and not ranks:
            raise CrmError(
                "--ranks needs two results, two streams, and a measure by which one can be better."
            )
        return ranks

    def _ranked_columns(self) -> Columns:
        columns = {name: own for name, own in self.columns.items() if name != MEAN} or self.columns
        return columns if len(columns) > 1 else {name: [name] for own in columns.values() for name in own}

    def _rank_cells(self, rows: dict[str, Row], ranks: Ranking) -> list[Shown]:
        best = min(ranks.ranks.values()) if self.choices.bold else None
        return [
            Shown(fixed(rank, 2), "", rank == best) for rank in (ranks.ranks.get(n, math.nan) for n in rows)
        ]

    def _caption(self, feedback: str, rows: dict[str, Row], ranks: Ranking | None) -> str:
        measures = (
            one.name
            + (" in percent" if one.scale > 1 else "")
            + (" with its 95% interval" if self._has_intervals(one) else "")
            for one in self.measures
        )
        what = ", ".join([*measures, *([f"{feedback} feedback"] if feedback else [])])
        sentences = [f"{self.experiment.manifest.description}: {what}."]
        if self.seeds > 1:
            sentences.append(f"Means of {self.seeds} seeds, ± the standard deviation where they differ.")
        if self.choices.bold:
            hindsight = any(row.hindsight for row in rows.values())
            sentences.append(f"The best{' without hindsight' if hindsight else ''} is bold.")
        if ranks:
            units = "data sets" if self.columns.keys() & self.experiment.datasets else "streams"
            test = "" if math.isnan(ranks.p) else f"; Friedman's test gives p = {ranks.p:.2g}"
            rough = ", a rough guide for so few" if test and ranks.streams < 10 else ""
            sentences.append(
                f"Ranks are by {self.measures[0].name} over {ranks.streams} {units}{test}{rough}."
            )
        return " ".join(sentences)
