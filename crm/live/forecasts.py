"""Forecasts from a model's last labels. They change nothing, and none depends on the others."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.engine.targets import FORECAST
from crm.errors import CrmError
from crm.features.columns import named
from crm.forecasting.calendar import usual_horizon
from crm.forecasting.forecaster import Forecaster
from crm.forecasting.peers import Peers, pooled
from crm.forecasting.summaries import Labels
from crm.forecasting.totals import totals_of
from crm.io.messages import counted, listing
from crm.live.daily.classes import by_classes_of
from crm.live.daily.files import File, keys_for, later_file, sheet_for
from crm.live.daily.identity import Hashes, mixed
from crm.live.daily.reach import Reach
from crm.live.daily.replay import Replay
from crm.live.predictions import Cells, handed_out, prediction_columns
from crm.live.rows import TABLE, Mask, Rows
from crm.live.state import ModelState
from crm.methods.auto.direct import forecaster_of
from crm.methods.baselines import Baseline
from crm.streams.grid import Grid
from crm.tables.axis import TimeAxis
from crm.tables.horizon import NO_SERIES, steps_in

MOST_ROWS = 5_000_000  # of a horizon over all groups
AS_HISTORY = "If they are not known ahead, train the model with them in `past` (--past)."


class ColumnsNeeded(CrmError):
    """The horizon cannot be forecast until the user has filled in its `template`."""

    def __init__(self, names: list[str], template: Cells) -> None:
        self.names, self.template = listing([*map(repr, names)], 20), template
        super().__init__(
            f"The model needs these columns for the steps ahead: {self.names}. Fill them in on the rows that "
            f"`future_rows()` gives, and pass those. {AS_HISTORY}"
        )


@dataclass(frozen=True)
class Future:
    """Rows to forecast, in the order of their file."""

    rows: Rows
    groups: list[str]  # the names of the rows' numbers
    file: File | None = None


class Origin:
    """A model at its last label.

    Args:
        state: The model's, which stays as it is.
        given: Table keys in place of the model's.
    """

    def __init__(self, state: ModelState, given: Mapping[str, Any]) -> None:
        state.check_whole()
        self.state, self.keys = state, keys_for(state, given)
        self.axis = TimeAxis.of(state.reader.habits)
        rows = state.rows
        usable = ~np.isnat(rows.time)
        usable &= ~_repeated_without_cells(rows)
        if state.table and self.keys.time:  # a mistyped date is no origin
            usable &= state.table.moments(rows) <= state.table.now(rows)
        self.known, self.planned = rows[usable & rows.labelled], rows[usable & ~rows.labelled]
        self.grid = (
            Grid.of(rows.time[usable], rows.group[usable], self.axis.zone) if len(self.known) else None
        )

    # The rows to forecast

    def future(self, data: Any = None) -> Future:
        """The rows of a path or a data frame, or without one the horizon of every group."""
        if data is None:
            future = self.horizon()
            if self.lacks_columns(future.rows):
                raise ColumnsNeeded(self._needed(), self.template())
            return future
        if self.keys.time is None or not len(self.known):
            raise CrmError("A forecast needs a model that has learned from rows with a `time`.")
        sheet, keys = sheet_for(self.state, data, self.keys)
        return self.future_in(later_file(self.state, sheet, keys, "order"))

    def future_in(self, file: File) -> Future:
        """The lines of a `file`. A column that it lacks is filled in if it never changes within a group.

        A blank cell gets the value that the model's table has planned for it, if any.
        """
        if not file.placed.all():
            raise CrmError(
                f"In {file.place(int(file.placed.argmin()))}, the row lacks its time or its group."
            )
        rows = by_classes_of(self.state.recipe, file.recipe, file.lines[np.arange(len(file.lines))])
        self._fill_in(rows, np.isin(self._names, file.absent) & self._is_constant)
        self._fill_in_plans(rows)
        self.check_columns(rows)
        return Future(rows, file.groups, file)

    def check_columns(self, rows: Rows) -> None:
        """Only the direct forecaster can do without a column that it was trained with."""
        if (lacking := self._lacking(rows)) and not (self._forecaster and self._forecaster.grid):
            raise CrmError(f"The rows lack these columns: {lacking}. {AS_HISTORY}")

    def template(self) -> Cells:
        """The horizon of every group, with a blank column for each that must be known ahead."""
        rows, names = self.horizon().rows, self.keys.time or "time"
        cells: Cells = {_one_name(names): handed_out(rows.time, self.state.reader.habits)}
        if self.keys.group:
            cells[_one_name(self.keys.group)] = np.array(list(self.state.groups), object)[rows.group]
        return cells | {name: np.full(len(rows), None, object) for name in self._needed()}

    def lacks_columns(self, rows: Rows) -> bool:
        """Whether the model needs some for these rows of its horizon, which its table has not planned."""
        return bool(self._needed()) and not np.isin(self._keys_of(rows), self._keys_of(self.planned)).all()

    def horizon(self, groups: Sequence[int] | None = None) -> Future:
        """The steps after each group's last label, with the cells that the table has for them."""
        if self.grid is None:
            raise CrmError(f"To forecast a horizon, the model must have learned from {NO_SERIES}.")
        lasts, horizon = self._last_rows, self._steps_ahead(self.grid)
        lasts = lasts if groups is None else lasts[np.isin(lasts.group, groups)]
        if len(lasts) * horizon > MOST_ROWS:
            raise CrmError(f"That is {len(lasts) * horizon:,} forecasts, and the limit is {MOST_ROWS:,}.")
        rows = self.state.blank_rows(len(lasts) * horizon)
        rows.group[:] = np.repeat(lasts.group, horizon)
        rows.time[:] = self.grid.after(lasts.time[:, None], np.arange(1, horizon + 1)).ravel()
        self._fill_in(rows, self._is_constant)
        self._fill_in_plans(rows)
        return Future(rows, list(self.state.groups))

    def _fill_in_plans(self, rows: Rows) -> None:
        if self.grid is None or not len(self.planned):
            return
        keys, planned = self._keys_of(rows), self._keys_of(self.planned)
        order = np.argsort(planned)
        found = order[np.minimum(planned[order].searchsorted(keys), len(order) - 1)]
        is_planned = (planned[found] == keys)[:, None] & np.isnan(rows.x)
        rows.x[is_planned] = self.planned.x[found][is_planned]

    def _steps_ahead(self, grid: Grid) -> int:
        """Unless it was asked for, the usual horizon for the spacing, or a third of the longest series."""
        if self.keys.horizon is not None:
            return steps_in(self.keys.horizon, grid, self.known.time.max(), self.axis)
        usual = round(usual_horizon(grid.seconds) / grid.slots_per_step)
        return max(min(usual, int(np.bincount(self.known.group).max()) // 3), 1)

    def _keys_of(self, rows: Rows) -> Hashes:
        assert self.grid is not None
        return mixed(rows.group.astype(np.uint64), self.grid.slots(rows.time))

    def _fill_in(self, rows: Rows, columns: Mask) -> None:
        usual = np.full((max(len(self.state.groups), rows.group.max() + 1), rows.x.shape[1]), np.nan)
        usual[self._last_rows.group] = self._last_rows.x
        rows.x[:, columns] = usual[rows.group][:, columns]

    def _needed(self) -> list[str]:
        """The columns that change, and that the method reads in the row that it forecasts."""
        if isinstance(self.state.recipe.method, Baseline):
            return []
        changing = (name for name, fixed in zip(self._names, self._is_constant, strict=True) if not fixed)
        return [name for name in changing if name not in self.keys.past]

    @cached_property
    def _names(self) -> list[str]:
        """Of the columns of `x`. A table with no features has one of zeros."""
        kinds = self.state.reader.kinds or {}
        return named(kinds, "number") + named(kinds, "category") or [""]

    @cached_property
    def _last_rows(self) -> Rows:
        """Each group's latest labelled row, in the order of the groups."""
        order = np.lexsort((self.known.time, self.known.group))
        return self.known[order[np.append(np.diff(self.known.group[order]) != 0, True)]]

    @cached_property
    def _is_constant(self) -> Mask:
        """Which columns have one value in each group, as a shop's size has."""
        known = self.known[self.known.has_cells]
        lasts = self._last_rows.x[self._last_rows.group.searchsorted(known.group)]
        return np.asarray(((known.x == lasts) | (np.isnan(known.x) & np.isnan(lasts))).all(axis=0))

    # Their forecasts

    def leads(self, rows: Rows) -> Floats:
        """The steps from each row's group's last label, or NaN where there is none or no series."""
        lasts = np.full(max(len(self.state.groups), rows.group.max() + 1), np.nan)
        if self.grid is None:
            return lasts[rows.group]
        lasts[self._last_rows.group] = self.grid.steps(self._last_rows.time)
        return np.asarray(self.grid.steps(rows.time) - lasts[rows.group])

    def answers(self, future: Future) -> tuple[Floats, Floats]:
        """Each row's prediction, and its probabilities or interval. Every label that the model has counts."""
        state = self._rewound
        *_, outcome = state.look_ahead(future.rows, future.groups, self._revealed)
        predictions, answers = outcome.predictions, outcome.answers
        if not state.shares and (is_new := self._is_new(future.rows)).any() and self._peers.each:
            predictions[is_new], answers[is_new] = self._answers_of_peers(future.rows[is_new], future.groups)
        return state.recipe.interest.decide(predictions, answers), answers

    def _is_new(self, rows: Rows) -> Mask:
        """Which rows' groups have had no label. Once rows are forgotten, only an unseen one is sure to."""
        state = self._rewound
        if len(state.rows) < state.count:
            return np.asarray(rows.group >= len(state.groups))
        return ~np.isin(rows.group, state.rows.group[self._revealed])

    def _answers_of_peers(self, rows: Rows, groups: list[str]) -> tuple[Floats, Floats]:
        """Where each group has a model of its own, those of other groups answer for one that has no label."""
        state, peers = self._rewound, self._peers.nearest(rows.x)
        put = rows[np.repeat(np.arange(len(rows)), self._peers.each)]
        put.group[:] = peers.ravel()
        *_, outcome = state.look_ahead(put, groups, self._revealed)
        theirs = outcome.answers.reshape(*peers.shape, -1)
        if state.recipe.classes:
            probabilities = theirs.mean(axis=1)
            return probabilities.argmax(axis=1), probabilities
        answers = pooled(theirs, squared=state.recipe.loss == "squared")
        answers = np.maximum(answers, -np.inf if (self.known.y < 0).any() else 0.0)
        return answers[:, FORECAST], answers

    @cached_property
    def _peers(self) -> Peers:
        known = self.known[np.lexsort((self.known.time, self.known.group))]
        return Peers.of(Labels(known.group, known.time.view(np.int64), known.y.astype(np.float64), known.x))

    @cached_property
    def _revealed(self) -> Mask:
        rows, table = self._rewound.rows, self._rewound.table
        return rows.labelled & ((rows.origin != TABLE) | ~table.is_open(rows)) if table else rows.labelled

    def warnings(self, future: Future) -> list[str]:
        """What the user should know of these rows' forecasts."""
        said = []
        if early := int((self.leads(future.rows) < 1).sum()):
            said.append(
                "Warning: the file starts before the end of the labels that the model has, so what it says "
                f"of {counted(early, 'row')} is no forecast."
            )
        if lacking := self._lacking(future.rows):
            said.append(
                f"Warning: these columns are absent or blank, so only their past values are used: {lacking}. "
                f"The stated error assumed that they are known. {AS_HISTORY}"
            )
        return said

    def _lacking(self, rows: Rows) -> str:
        """The needed columns that all these rows leave blank, though most labelled rows have a value."""
        if not len(known := self.known[self.known.has_cells]):
            return ""
        is_lacking = np.isnan(rows.x).all(axis=0) & (np.isnan(known.x).mean(axis=0) < 0.5)
        lacking = [name for name, lacks in zip(self._names, is_lacking, strict=True) if lacks]
        return listing([repr(name) for name in self._needed() if name in lacking], 20)

    def columns(self, future: Future, predictions: Floats, answers: Floats) -> Cells:
        """The forecasts as they are handed out."""
        rows, leads = future.rows, self.leads(future.rows)
        if not np.isnan(leads).any():
            leads = leads.astype(np.int64)
        lines = np.arange(len(rows))
        if future.file:
            file = replace(future.file, recipe=self.state.recipe)
            explainer = file.explainer(self._rewound)
            reasons = explainer.reasons_ahead(rows, future.groups, self._revealed) if explainer else None
            return file.output(lines, predictions, answers, reasons, leads)
        named = {"group": self._groups(future, rows.group)} if self._has_groups else {}
        placed = {"time": handed_out(rows.time, self.state.reader.habits), "lead": leads}
        return prediction_columns(
            named, self.state.recipe.classes, predictions, answers, placed, self.keys.quantiles
        )

    def totals(self, future: Future) -> Cells:
        """For each group, the sum over its rows and that sum's interval."""
        if self.state.recipe.classes:
            raise CrmError("Totals are for a model of numbers, and this one predicts classes.")
        rows, (_, answers) = future.rows, self.answers(future)
        groups, sizes = np.unique(rows.group, return_counts=True)
        slots = round(np.median(sizes) * (self.grid.slots_per_step if self.grid else 1))
        totals = totals_of(self._forecaster, answers, rows.group, rows.x, slots)
        times, ends = (
            handed_out(rows.time, self.state.reader.habits)[np.lexsort((rows.time, rows.group))],
            sizes.cumsum(),
        )
        named = {"group": self._groups(future, groups)} if self._has_groups else {}
        placed = {"first": times[ends - sizes], "last": times[ends - 1], "steps": sizes}
        return prediction_columns(named, None, totals[:, FORECAST], totals, placed, self.keys.quantiles)

    @staticmethod
    def _groups(future: Future, numbers: Ints) -> Any:
        return np.array(future.groups, object)[numbers]

    @property
    def _has_groups(self) -> bool:
        return bool(self.keys.group or any(self.state.groups))

    @property
    def _forecaster(self) -> Forecaster | None:
        state = self.state
        return forecaster_of(state.lanes[0].engine.assembly) if len(state.lanes) == 1 else None

    @cached_property
    def _rewound(self) -> ModelState:
        """The model, or a copy that has not been through the table's rows from the future.

        Rows that wait for their labels are part of their entities' histories, so those stay.
        """
        state, rows = self.state, self.state.rows
        if state.recipe.outlook.entities and self.grid is None:
            return state
        stop = rows.position_of(int(self.known.step[-1]) + 1)
        if stop == len(rows) or not state.table or stop < Reach(state, state.table).first_movable:
            return state
        state = deepcopy(state)
        for _ in Replay(state, rows[np.arange(stop)], list(state.groups), stop).run():
            pass
        return state


def _repeated_without_cells(rows: Rows) -> Mask:
    """A model of format 2 has some rows twice: as its table's, and with the cells that its experts kept."""
    if rows.has_cells.all():
        return np.zeros(len(rows), bool)
    keys = mixed(rows.group.astype(np.uint64), rows.time.view(np.int64))
    return np.asarray(~rows.has_cells & np.isin(keys, keys[rows.has_cells]))


def _one_name(key: str | list[str]) -> str:
    """A time or a group that several columns make is written as one."""
    return key if isinstance(key, str) else ",".join(key)
