"""The direct forecaster of a table's series.

It holds the rows that it has been shown, and running summaries of each series. A forecast starts from
exponential smoothing, and learners that all series share correct it for the lead at hand. Whenever the labels
have grown by a share, it *reviews* them: it finds their grid and seasons, and fits the learners anew.

A forecast depends on the labels so far and on the row's own time and columns, and on no other row.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, counters
from crm.core.durations import Duration, Unit
from crm.engine.buffers import NEVER
from crm.engine.state import Scratch
from crm.engine.targets import FORECAST, HIGH, LOW
from crm.forecasting import closures, summaries
from crm.forecasting.calendar import Periods, periods_of, usual_horizon
from crm.forecasting.fits import Fit, Sample, fit
from crm.forecasting.history import Examples, Held, History, Panel
from crm.forecasting.inputs import FEWEST_LABELS, Inputs, inputs_of
from crm.forecasting.peers import Peers, pooled
from crm.forecasting.summaries import Labels, Queries, Summaries, resized, sweep
from crm.streams.grid import Grid

GROWTH, LONGEST_WAIT = 0.25, 100_000  # of the labels between two reviews
MOST_ROWS, MOST_CELLS = 1_000_000, 8_000_000  # that are held
ROWS_WITHOUT_GRID = 2000  # likewise, while they are no series
EXAMPLES_OF_A_LABEL, MOST_EXAMPLES = 8, 50_000
RARELY = 0.02  # of the rows
COSTLY_BLANK = 0.25  # scales by which a blank in a column widens the interval
LABELS, REVIEWED, NEGATIVES = range(3)
UNITS: tuple[Unit, ...] = ("us", "d", "mo")
_LIMITING = Lock()


class Task(NamedTuple):
    """What is settled before the first row."""

    past: NDArray[np.bool_]  # for each column, whether it is known only with its row's label
    horizon: int | None  # in steps
    squared: bool


class Answers(NamedTuple):
    """A row for each that was asked about."""

    forecasts: Floats  # with the ends of the interval, or NaN where the forecaster cannot say
    is_unusual: NDArray[np.bool_]  # by its lead, by a blank, or by being new or closed


class Forecaster(NamedTuple):
    history: History
    counts: Ints
    spacing: Ints  # the grid's count, unit and offset, or nothing while the rows are no series
    usual_leads: Ints  # the shortest and the longest at which labelled rows were predicted, in slots
    needed: Ints  # the columns that matter, and are rarely blank
    closures: Floats
    peers: Peers
    summaries: Summaries
    latest: Fit
    earlier: Fit
    earliest: Fit
    task: Scratch[Task]

    @staticmethod
    def fresh(task: Task) -> "Forecaster":
        return Forecaster(
            history=History.of(Held.empty(len(task.past))),
            counts=counters(3),
            spacing=counters(0),
            usual_leads=counters(2),
            needed=counters(0),
            closures=np.zeros((0, 2)),
            peers=Peers.none(),
            summaries=Summaries.empty(0, 0, len(task.past)),
            latest=Fit.none(),
            earlier=Fit.none(),
            earliest=Fit.none(),
            task=task,
        )

    @property
    def grid(self) -> Grid | None:
        if not len(self.spacing):
            return None
        count, unit, offset = self.spacing.tolist()
        return Grid(Duration(count, UNITS[unit]), offset)

    @property
    def periods(self) -> Periods:
        return Periods(self.summaries.seasons.short.shape[1], self.summaries.seasons.long.shape[1])

    @property
    def fits(self) -> tuple[Fit, ...]:
        return self.latest, self.earlier, self.earliest

    @property
    def least_label(self) -> float:
        """That is thought possible."""
        return -np.inf if self.counts[NEGATIVES] else 0.0

    def labels_until_review(self) -> int:
        labels, reviewed, _ = self.counts.tolist()
        return int(reviewed + min(max(GROWTH * reviewed, FEWEST_LABELS), LONGEST_WAIT) - labels)

    def holding(self, rows: Held) -> "Forecaster":
        """With these rows among those that wait for their labels."""
        return self._replace(history=self.history.added(rows.some(rows.numbers != NEVER)))

    def follow(self, numbers: Ints, y: Floats, asked: Held, after: Ints) -> tuple["Forecaster", Answers]:
        """Learn the labels `y` of the rows with these `numbers`. Forecast each `asked` row after so many."""
        history, positions = self.history, self.history.positions(numbers)
        history.buffers.y[positions] = y
        negatives = self.counts[NEGATIVES] + np.append(0, np.cumsum(y < 0))
        self.counts[LABELS] += len(y)
        self.counts[NEGATIVES] = negatives[-1]
        if (grid := self.grid) is None:
            return self, Answers(np.full((len(after), 3), np.nan), np.zeros(len(after), bool))
        revealed = history.buffers.some(positions)
        self = self._with_series(int(max(revealed.series.max(initial=0), asked.series.max(initial=0))) + 1)
        labels = self._labels(revealed, grid)
        queries = Queries(asked.series, grid.slots(asked.times.view("M8[us]")), after)
        x = np.where(self.task.past, np.nan, asked.x.astype(np.float64))
        is_new = self._is_new(labels, queries)
        if is_new.any():
            forecasts, leads = self._forecasts_with_peers(labels, queries, x, is_new)
        else:
            forecasts, leads = self._forecasts(labels, queries, x)
        is_closed = closures.is_closed(self.closures, x)
        forecasts[is_closed] = 0
        forecasts = np.maximum(forecasts, np.where(negatives[after], -np.inf, 0.0)[:, None])
        history.note_leads(asked.numbers, leads)
        shortest, longest = self.usual_leads
        is_unusual = (leads < shortest) | (leads > longest) | is_closed
        is_unusual |= np.isnan(x[:, self.needed]).any(axis=1)
        return self, Answers(forecasts, is_unusual & ~np.isnan(forecasts[:, FORECAST]))

    def _forecasts(self, labels: Labels, queries: Queries, x: Floats) -> tuple[Floats, Ints]:
        """Learn the `labels`, and give each query's forecast and lead. That is 0 without enough labels."""
        inputs = inputs_of(sweep(self.summaries, labels, queries), queries.slots, x, self.periods)
        forecasts = self.latest.forecasts(inputs, x)
        if not self.task.squared:
            forecasts[_is_mostly_zero(inputs, forecasts[:, FORECAST]), FORECAST] = 0
            forecasts[:, LOW] = forecasts.min(axis=1)
            forecasts[:, HIGH] = forecasts.max(axis=1)
        forecasts[inputs.is_idle & ~closures.is_open(self.closures, x)] = 0
        return forecasts, np.where(np.isnan(inputs.start), 0, inputs.leads)

    def _is_new(self, labels: Labels, queries: Queries) -> NDArray[np.bool_]:
        """Which queries come before the first label of their series, and have peers to go by."""
        is_new = (self.summaries.facts[queries.series, summaries.COUNT] == 0) & (len(self.peers.series) > 0)
        if is_new.any():
            counting = np.flatnonzero(~np.isnan(labels.y))
            firsts = np.full(len(self.summaries.facts), len(labels.y))
            np.minimum.at(firsts, labels.series[counting], counting)
            is_new &= queries.after <= firsts[queries.series]
        return np.asarray(is_new)

    def _forecasts_with_peers(
        self, labels: Labels, queries: Queries, x: Floats, is_new: NDArray[np.bool_]
    ) -> tuple[Floats, Ints]:
        """As `_forecasts`, but a query of a new series is put to each of its peers."""
        copies = np.where(is_new, self.peers.each, 1)
        rows = np.repeat(np.arange(len(x)), copies)
        put = Queries._make(array[rows] for array in queries)
        put.series[is_new[rows]] = self.peers.nearest(x[is_new]).ravel()
        answers, leads = self._forecasts(labels, put, x[rows])
        firsts = np.cumsum(copies) - copies
        forecasts = answers[firsts]
        forecasts[is_new] = pooled(answers[is_new[rows]].reshape(-1, self.peers.each, 3), self.task.squared)
        return forecasts, np.where(is_new, 0, leads[firsts])

    def _with_series(self, series: int) -> "Forecaster":
        if series <= len(self.summaries.facts):
            return self
        return self._replace(summaries=resized(self.summaries, series))

    def reviewed(self) -> "Forecaster":
        rows = self.history.rows
        labelled = np.flatnonzero(~np.isnan(rows.y))[-min(MOST_ROWS, MOST_CELLS // (4 + rows.x.shape[1])) :]
        held = rows.some(labelled)
        grid = Grid.of(held.times.view("M8[us]"), held.series)
        kept = np.isnan(rows.y)
        kept[labelled if grid else labelled[-ROWS_WITHOUT_GRID:]] = True
        fresh = Forecaster.fresh(self.task)._replace(
            history=History.of(rows.some(kept)), counts=self.counts[[LABELS, LABELS, NEGATIVES]]
        )
        if grid is None:
            return fresh
        ahead = np.where(self.task.past, np.nan, held.x.astype(np.float64))
        fresh = fresh._replace(
            spacing=np.array([grid.spacing.count, UNITS.index(grid.spacing.unit), grid.offset]),
            usual_leads=_usual_leads(held.leads),
            closures=closures.closures_of(ahead, held.y),
        )
        with _one_thread():
            fresh = fresh._fitted(held, self, grid)
        matters = np.flatnonzero(fresh.latest.blank_widths > COSTLY_BLANK)
        return fresh._replace(needed=matters[np.isnan(ahead[:, matters]).mean(axis=0) < RARELY])

    def panel(self) -> Panel:
        rows = self.history.rows
        assert self.grid is not None
        return Panel.of(self._labels(rows.some(~np.isnan(rows.y)), self.grid))

    def sampled(self, panel: Panel, examples: Examples, periods: Periods) -> tuple[Sample, Summaries]:
        """The `examples`, which are in the order of their origins, and the summaries after all labels."""
        labels, (origins, targets) = panel.labels, examples
        state = resized(Summaries.empty(*periods, len(self.task.past)), int(labels.series[-1]) + 1)
        readings = sweep(state, labels, Queries(labels.series[targets], labels.slots[targets], origins + 1))
        x = np.where(self.task.past, np.nan, labels.x[targets])
        return Sample(
            readings, labels.slots[origins], labels.slots[targets], x, labels.y[targets], periods
        ), state

    def _fitted(self, held: Held, before: "Forecaster", grid: Grid) -> "Forecaster":
        panel = Panel.of(self._labels(held, grid))
        if not len(panel.by_age):
            return self._replace(spacing=counters(0))
        self = self._replace(peers=Peers.of(panel.labels))
        series, slots, y, _ = panel.labels
        periods = periods_of(grid.seconds, series, slots, np.nan_to_num(y))
        random = np.random.default_rng(self.counts[LABELS])
        count = min(EXAMPLES_OF_A_LABEL * len(panel.by_age), MOST_EXAMPLES)
        horizon = (self.task.horizon or usual_horizon(grid.seconds)) * grid.slots_per_step
        longest = max(int(np.ceil(horizon)), int(self.usual_leads[1]))
        sample, state = self.sampled(panel, panel.examples(count, longest, random), periods)
        usable = np.flatnonzero(sample.readings.facts[:, summaries.COUNT] >= FEWEST_LABELS)
        if not len(usable):
            return self._replace(summaries=state)
        sample = sample.some(usable[np.argsort(sample.slots[usable], kind="stable")])
        is_alike = (
            np.array_equal(self.spacing[:2], before.spacing[:2]) and periods.short == before.periods.short
        )
        earlier = before.fits if is_alike else self.fits
        latest = fit(sample, earlier, self.task.squared, random)
        return self._replace(summaries=state, latest=latest, earlier=earlier[0], earliest=earlier[1])

    def _labels(self, rows: Held, grid: Grid) -> Labels:
        x = rows.x.astype(np.float64)
        y = np.where(closures.is_closed(self.closures, x), np.nan, rows.y)
        return Labels(rows.series, grid.slots(rows.times.view("M8[us]")), y, x)


def _is_mostly_zero(inputs: Inputs, forecasts: Floats) -> NDArray[np.bool_]:
    """Where most labels are 0 the median is, unless the learners expect something like the other labels."""
    nearer_to_zero = abs(forecasts) * (1 - inputs.zeros) < inputs.level / 2
    return np.asarray((inputs.zeros > 0.5) & nearer_to_zero)


def _usual_leads(leads: Ints) -> Ints:
    """The shortest and the longest of the recent ones, but for a few."""
    recent = leads[leads > 0][-10_000:]
    if not len(recent):
        return np.ones(2, np.int64)
    return np.quantile(recent, [RARELY, 1 - RARELY], method="nearest").astype(np.int64)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The digits of a matrix product can depend on the number of threads, which all models share."""
    with _LIMITING, _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
