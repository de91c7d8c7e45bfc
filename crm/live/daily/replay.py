"""The one rule of the daily job: go back to the last checkpoint before the first change, and replay.

The held rows get the steps and due steps that `crm evaluate` would give them. Where those differ from what
the engines have been through, the engines are taken back. A new day at the end is the case where none do.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from crm.core.arrays import Ints, Times, parts_of
from crm.live.checkpoints import Checkpoint, thinned
from crm.live.reasons import Explainer, no_reasons
from crm.live.rows import NOT_DUE, TABLE, TICKET, Mask, Rows
from crm.live.state import ModelState, Piece
from crm.methods.engine import Outcome, said_ahead
from crm.tables.streams import cut_into_steps

COMMON = 0.25  # of the rows must get labels, for the notes of waiting rows to be worth their room
WEEK, SOME_STEPS = np.timedelta64(7, "D"), 8  # before the latest label, training leaves a checkpoint
MOST_PARTS = 100  # in which rows are explained, since each takes a copy of the engines
FAR_OFF = np.timedelta64(366, "D")  # a label that is due only after this has no notes kept for it


class Replay:
    """Brings a model's engines in line with `rows`, which are to take the place of its held ones.

    Args:
        state: The model's.
        rows: Those before the position `movable` are where they were. The others may be in any order.
        groups: The names of the numbers in `rows.group`.
        movable: See `rows`.
        afresh: Whether no checkpoint holds any more, as after a change of the classes.
    """

    def __init__(
        self, state: ModelState, rows: Rows, groups: Sequence[str], movable: int, afresh: bool = False
    ) -> None:
        assert state.table is not None
        self.state, self.table, self.afresh = state, state.table, afresh
        if not state.checkpoints:
            state.checkpoints = [state.checkpoint()]
        self.rows = self._in_steps(rows, movable)
        self.groups, renumbered = self._groups_as_they_appear(groups)
        self.end = int(self.rows.step[-1]) + 1
        self._set_due(movable)
        earlier = replace(state.rows, group=renumbered[state.rows.group])
        self.first_change = state.checkpoints[0].step if afresh else _first_change(earlier, self.rows)
        self.start = self.end  # the step from which `run` has replayed
        self.reasons = np.empty((len(rows), 0), object)  # of each row, if `run` has had an explainer
        self.step_by_step = self.rows  # with what `run` said at each row's own step, and not at an origin
        self._ahead: list[Outcome] | None = None  # what was said at the latest origin, of the rows from ...
        self._window_start = 0  # ... this position on

    def run(self, origins: Sequence[int] = (), explainer: Explainer | None = None) -> Iterator[Piece]:
        """Replay, and give each row whose `prediction` is NaN the one that it gets.

        A row after some of the `origins` gets it at the last of those steps. With an `explainer`, those rows
        get `reasons` too.
        """
        state, rows = self.state, self.rows
        state.mid_step = True
        wanted = self._checkpoints_wanted()
        self._go_back()
        self.start = state.steps
        if origins:
            self.step_by_step = replace(rows, prediction=rows.prediction.copy(), answers=rows.answers.copy())
        window_ends = dict(pairwise([*origins, self.end]))
        to_explain = self._rows_to_explain() if explainer else {}
        self.reasons = no_reasons(len(rows)) if explainer else self.reasons
        checkpoints = (step for step in wanted if state.steps <= step < self.end)
        for stop in sorted({*checkpoints, *origins, *to_explain, self.end}):
            if explainer and (own := to_explain.pop(state.steps, None)) is not None:
                self.reasons[own] = explainer.reasons_ahead(rows[own], self.groups, rows.due <= state.steps)
            if state.steps < stop and state.steps in window_ends:
                self._forecast_window(window_ends[state.steps])
            for positions, outcomes in state.advance(stop, self._waiting(stop)):
                if origins:
                    self.step_by_step.prediction[positions] = outcomes[-1].predictions
                    self.step_by_step.answers[positions] = outcomes[-1].answers
                outcomes = self._as_forecast(positions, outcomes)
                new = np.isnan(rows.prediction[positions])
                rows.prediction[positions[new]] = outcomes[-1].predictions[new]
                rows.answers[positions[new]] = outcomes[-1].answers[new]
                yield positions, outcomes
            if stop in wanted and state.checkpoints[-1].step < stop < self.end:
                state.checkpoints.append(state.checkpoint())
        state.checkpoints = thinned(state.checkpoints, self.end)
        state.count, state.mid_step = int(rows.number[-1]) + 1, False

    def _rows_to_explain(self) -> dict[int, Ints]:
        """The positions of the rows to predict, in parts, by the step at which each part is explained."""
        own = np.flatnonzero(np.isnan(self.rows.prediction) & (self.rows.step >= self.state.steps))
        steps = np.unique(self.rows.step[own])
        firsts = steps[:: len(steps) // MOST_PARTS + 1]
        return dict(
            zip(firsts.tolist(), np.split(own, self.rows.step[own].searchsorted(firsts[1:])), strict=False)
        )

    def _forecast_window(self, stop: int) -> None:
        """Forecast all rows from the next step to the step `stop`."""
        state, rows = self.state, self.rows
        self._window_start = rows.position_of(state.steps)
        window = rows[self._window_start : rows.position_of(stop)]
        self._ahead = state.look_ahead(window, self.groups, rows.due <= state.steps)

    def _as_forecast(self, positions: Ints, outcomes: list[Outcome]) -> list[Outcome]:
        return (
            outcomes
            if self._ahead is None
            else said_ahead(outcomes, self._ahead, positions - self._window_start)
        )

    def _in_steps(self, rows: Rows, movable: int) -> Rows:
        state, keys = self.state, self.table.keys
        if movable == len(rows):
            return rows
        own, earlier = np.arange(movable, len(rows)), state.rows
        own = own[np.lexsort((rows.arrival[own], rows.time[own]))]
        self._steps = cut_into_steps(
            rows.time[own] if keys.time else None, rows.group[own], keys, self.table.axis
        )
        rows = rows[np.append(np.arange(movable), own[self._steps.order])]
        first_step, first_number = state.steps, state.count
        if movable < len(earlier):
            first_step, first_number = earlier.step[movable], earlier.number[movable]
        rows.step[movable:] = first_step + parts_of(self._steps.edges)
        rows.number[movable:] = first_number + np.arange(len(own))
        return rows

    def _groups_as_they_appear(self, names: Sequence[str]) -> tuple[list[str], Ints]:
        """Renumber the rows' groups. Returns the names in their new order, and each old number's new one."""
        met = np.arange(self.state.checkpoints[0].groups)
        numbers, firsts = np.unique(np.append(met, self.rows.group), return_index=True)
        order = numbers[firsts.argsort()]
        renumbered = np.full(len(names), -1)
        renumbered[order] = np.arange(len(order))
        self.rows.group[:] = renumbered[self.rows.group]
        return [names[number] for number in order], renumbered

    def _set_due(self, movable: int) -> None:
        """A label is due at the first later step that starts once it is known."""
        rows, table, oldest = self.rows, self.table, self.state.checkpoints[0]
        due = np.maximum(rows.step + 1, oldest.step)
        if movable < len(rows) and self._steps.earliest is not None:
            due[movable:] = rows.step[movable] + self._steps.earliest
        if table.keys.time:
            known = table.label_times(rows)
            due[:movable] = np.maximum(due[:movable], self._first_steps(oldest.step, known[:movable]))
            if movable < len(rows):
                due[movable:] = np.maximum(
                    due[movable:], self._first_steps(rows.step[movable], known[movable:])
                )
        due[~rows.labelled | (due >= self.end) | ~oldest.can_learn(rows)] = NOT_DUE
        scheduled = (rows.origin == TABLE) & ((rows.due >= oldest.step) | (rows.step >= oldest.step))
        rows.due[scheduled] = due[scheduled]
        handed_in = (rows.origin != TABLE) & (rows.due != NOT_DUE)
        rows.due[handed_in] = np.minimum(rows.due[handed_in], self.end)

    def _first_steps(self, first: int, times: Times) -> Ints:
        """For each of the `times`, the first step from `first` on that starts no earlier, or else the end."""
        rows = self.rows[self.rows.position_of(first) :]
        steps, firsts = np.unique(rows.step, return_index=True)
        starts = np.maximum.accumulate(self.table.step_starts(rows.time[firsts]).view(np.int64))
        found = np.append(steps, self.end)[starts.searchsorted(times.view(np.int64))]
        return np.where(np.isnat(times), self.end, found)

    def _go_back(self) -> None:
        """To the newest engines that nothing has changed for, which may be those that the model has now."""
        state, rows = self.state, self.rows
        lanes, earlier = state.lanes_of(rows), state.rows
        last_steps = np.array([lane.last_step for lane in state.lanes], np.int64)
        now = Checkpoint(state.steps, len(state.groups), last_steps, earlier.number[earlier.noted])
        oldest, *later = state.checkpoints
        valid = [one for one in later if one.step <= self.first_change and one.can_follow(rows, lanes)]
        state.checkpoints = [oldest] if self.afresh else [oldest, *valid]
        state.hold(rows)
        if not self.afresh and now.step <= self.first_change and now.can_follow(rows, lanes):
            rows.noted[:] = np.isin(rows.number, now.noted)
            for name in self.groups:
                state.number(name)
        else:
            state.go_back(state.checkpoints[-1], self.groups)

    def _checkpoints_wanted(self) -> list[int]:
        """The steps that later updates are likely to go back to, and the edge of the reach."""
        state = self.state
        from_nothing = self.first_change <= state.checkpoints[0].step and not len(
            state.checkpoints[0].last_steps
        )
        likely = self._recent_steps() if from_nothing else [self._step_needed()]
        return sorted({*likely, min(*likely, state.first_step_to_hold(self.rows))})

    def _step_needed(self) -> int:
        """How far back this update has to go. Tomorrow's is likely to need about as much."""
        earlier, rows = self.state.rows, self.rows
        without_notes = earlier.number[(earlier.due == NOT_DUE) & ~earlier.noted]
        coming = np.isin(rows.number, without_notes) & (rows.due != NOT_DUE)
        return int(rows.step[coming].min(initial=self.first_change))

    def _recent_steps(self) -> list[int]:
        """That of the latest label, or of the first row that may get one and has no notes; and one before."""
        rows, table = self.rows, self.table
        regular = table.moments(rows) <= table.now(rows)
        without_notes = self._expected(self.end) & ~self._waiting(self.end)
        latest = int(rows.step[without_notes].min(initial=rows.step[rows.labelled & regular].max(initial=0)))
        recent = rows.time >= rows.time[rows.position_of(latest)] - WEEK
        return [latest, int(rows.step[recent].min(initial=latest - SOME_STEPS))]

    def _expected(self, stop: int) -> Mask:
        """The table's rows whose labels have not come, and usually would not have by the step `stop`."""
        rows, table = self.rows, self.table
        last = rows[max(0, rows.position_of(stop) - 1) :][:1]
        recent = rows.step == last.step
        if table.keys.time:
            recent |= rows.time + table.usual_wait(rows) >= table.step_starts(last.time)
        return np.asarray((rows.origin == TABLE) & table.is_open(rows) & recent)

    def _waiting(self, stop: int) -> Mask:
        """The rows whose notes are worth keeping at the step `stop`, though no label of theirs is due.

        Any other row is predicted again if its label comes. So where few rows ever get one, the model keeps
        only their cells.
        """
        rows, table = self.rows, self.table
        own, expected = rows.origin == TABLE, self._expected(stop)
        waiting = (rows.origin == TICKET) | (own & ~table.is_open(rows))
        waiting &= ~(table.label_times(rows) > rows.time + FAR_OFF + table.usual_wait(rows))
        matured = own & ~expected & (rows.step < stop)
        if not matured.any() or rows.labelled[matured].mean() >= COMMON:
            return np.asarray(waiting | expected)
        return np.asarray(waiting)


def _first_change(old: Rows, new: Rows) -> int:
    """The first step whose rows or whose batch of labels differ, or NOT_DUE if none does."""
    common = min(len(old), len(new))
    a, b = old[:common], new[:common]
    moved = (a.step != b.step) | (a.group != b.group) | (a.time.view(np.int64) != b.time.view(np.int64))
    moved |= ((a.x != b.x) & ~(np.isnan(a.x) & np.isnan(b.x))).any(axis=1)
    same = int(moved.argmax()) if moved.any() else common
    relabelled = ((a.due != b.due) | ((a.y != b.y) & a.labelled))[:same]
    steps = [old.step[same : same + 1], new.step[same : same + 1]]
    steps += [a.due[:same][relabelled], b.due[:same][relabelled]]
    return int(np.concatenate(steps).min(initial=NOT_DUE))
