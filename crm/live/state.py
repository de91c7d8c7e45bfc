"""All that a live model is: its engines, the rows that it holds, and the checkpoints between them."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from crm.core.arrays import Floats, Ints, edges_of
from crm.errors import CrmError, suggest
from crm.features.columns import widths
from crm.live.checkpoints import Checkpoint
from crm.live.daily.memory import TableMemory
from crm.live.lane import UNSTARTED, Lane
from crm.live.recipe import Recipe
from crm.live.rows import EXAMPLE, NOT_DUE, TABLE, TICKET, Mask, Rows
from crm.live.tickets import expired_tickets, open_tickets
from crm.methods import Auto
from crm.methods.engine import Outcome, joined, said_ahead
from crm.streams.stream import seconds
from crm.tables.python_rows import RowReader

HELD_CELLS = 1 << 24  # of the rows that are held only in case they are wanted again
SPARE_ROWS = 1024  # at least so many come between two sweeps of the held rows

Piece = tuple[Ints, list[Outcome]]  # some positions among the held rows, and each variant's outcome there


class ModelState:
    """`OnlineModel`, the adapters and the daily job each drive one."""

    def __init__(self, recipe: Recipe, reader: RowReader) -> None:
        self.recipe, self.shares = recipe, recipe.method.shares_groups
        self.start_again(reader)

    def start_again(self, reader: RowReader) -> None:
        """Become a model that has seen no rows, and reads them with this `reader`."""
        self.reader = reader
        self.groups: dict[str, int] = {}  # numbered as they appear
        self.group = ""  # of rows that name none
        self.lanes: list[Lane] = []
        self.steps = self.count = 0  # the steps and rows that it has predicted
        self.checkpoints: list[Checkpoint] = []  # oldest first; the engines themselves are the newest
        self._from_file: Checkpoint | None = None  # that the engines were last read from
        self.table: TableMemory | None = None
        self.expired, self.last_expired = 0, -1  # of the tickets that have been swept
        self.mid_step = False  # stays true if a plug-in or an interrupt cuts a step short
        self.hold(self.blank_rows(0))

    # The held rows

    @property
    def rows(self) -> Rows:
        return self._store[: self._size]

    def blank_rows(self, size: int) -> Rows:
        classes = self.recipe.classes
        return Rows.blank(size, sum(widths(self.reader.kinds or {})), (classes and len(classes)) or None)

    def hold(self, rows: Rows, spare: int = 0) -> None:
        """Hold these rows in place of the earlier ones, with room for so many more."""
        self._store, self._size = rows + self.blank_rows(spare) if spare else rows, len(rows)
        self._latest_ticket = (-1, 0, 0)  # and where its rows start and stop
        self._indexed = False  # whether the lanes' batches and `_not_due` follow from these rows

    def lanes_of(self, rows: Rows) -> Ints:
        return np.zeros_like(rows.group) if self.shares else rows.group

    def learned(self, rows: Rows) -> Mask:
        """Which of these rows' labels the engines have learned."""
        last_steps = np.array([lane.last_step for lane in self.lanes], np.int64)
        return np.asarray(rows.due <= last_steps[self.lanes_of(rows)])

    def sweep(self) -> int:
        """Let tickets expire, and drop the rows that are out of reach. Returns the table's open ones."""
        rows = self.rows
        if len(expired := expired_tickets(rows, self.count, self.recipe.patience)):
            self.expired, self.last_expired = self.expired + len(expired), int(expired[-1])
            own = (rows.origin == TICKET) & np.isin(rows.step, expired)
            rows.origin[own] = EXAMPLE
            rows.noted[own & ~rows.labelled] = False
        self._drop_notes()
        first_step = self.first_step_to_hold(rows)
        older = [one for one in self.checkpoints if one.step <= first_step]
        if not (rows.origin[rows.position_of(first_step) :] == TABLE).any():
            self.checkpoints = []
        elif older:
            self.checkpoints, first_step = self.checkpoints[len(older) - 1 :], older[-1].step
        kept = (rows.step >= first_step) | rows.noted | np.isin(rows.step, open_tickets(rows))
        if self.checkpoints:
            kept |= self.checkpoints[0].can_learn(rows)
        if kept.all():
            return 0
        self.hold(rows[kept])
        return self.table.forget(rows[~kept], self.recipe.target) if self.table else 0

    def first_step_to_hold(self, rows: Rows) -> int:
        """Closed rows serve a table's corrections, and `auto` when a later release changes it."""
        most = min(self.recipe.patience, HELD_CELLS // (rows.x.shape[1] + rows.answers.shape[1]))
        if self.table:
            first = self.table.first_within_reach(rows, most)
        else:
            first = max(0, len(rows) - most) if isinstance(self.recipe.method, Auto) else len(rows)
        return int(rows.step[first]) if first < len(rows) else self.steps

    def _drop_notes(self) -> None:
        rows = self.rows
        rows.noted &= ~self.learned(rows)
        noted = np.flatnonzero(rows.noted[: rows.position_of(self.steps)])
        for lane, own in zip(self.lanes, self._by_lane(noted), strict=True):
            lane.engine.keep_open(rows.number[own])

    def _by_lane(self, positions: Ints) -> list[Ints]:
        if not self.lanes:
            return []
        lanes = np.zeros_like(positions) if self.shares else self._store.group[positions]
        edges = edges_of(np.bincount(lanes, minlength=len(self.lanes)))
        return np.split(positions[np.argsort(lanes, kind="stable")], edges[1:-1])

    # Groups and engines

    def default_group(self) -> str:
        """The group of rows that name none."""
        if self.group or "" in self.groups or not self.groups:
            return self.group
        if len(self.groups) > 1:
            raise CrmError(
                f"The model has several groups, so give the rows' `group`. {suggest('', self.groups)}"
            )
        return next(iter(self.groups))

    def number(self, group: str) -> int:
        """The number of `group`. A new one gets a lane of its own, unless the method shares one."""
        if group not in self.groups:
            if not (self.shares and self.lanes):
                engine = self.recipe.engine(self.reader, "" if self.shares else group)
                self.lanes.append(Lane(engine))
            self.groups[group] = len(self.groups)
        return self.groups[group]

    def checkpoint(self, copy: bool = True) -> Checkpoint:
        """The engines as they stand. Without `copy`, it holds only until their next step."""
        if self._from_file and self._from_file.step == self.steps:  # which spares packing them again
            return self._from_file
        self._drop_notes()
        rows = self.rows[: self.rows.position_of(self.steps)]
        arrays = {
            f"{at}/{name}": np.array(array) if copy else array
            for at, lane in enumerate(self.lanes)
            if lane.last_step != UNSTARTED
            for name, array in lane.engine.arrays().items()
        }
        groups = len(self.groups)
        if len(rows) < self._size:  # in mid-replay, some groups may be still to come
            groups = max(self.checkpoints[0].groups, int(rows.group.max(initial=-1)) + 1)
        last_steps = np.array([lane.last_step for lane in self.lanes], np.int64)
        return Checkpoint(self.steps, groups, last_steps, rows.number[rows.noted], arrays)

    def go_back(self, checkpoint: Checkpoint, groups: Sequence[str]) -> None:
        """Make the engines what they were at a `checkpoint`. Its own groups are the first of these."""
        self.groups, self.lanes, self.steps = {}, [], checkpoint.step
        self._from_file = checkpoint if isinstance(checkpoint.content, bytes) else None
        for name in groups:
            self.number(name)
        for at, arrays in checkpoint.engines().items():
            self.lanes[at].engine.restore(arrays)
            self.lanes[at].last_step = int(checkpoint.last_steps[at])
        self.rows.noted[:] = np.isin(self.rows.number, checkpoint.noted)

    def check_whole(self) -> None:
        """Refuse to go on from the middle of a step."""
        if self.mid_step:
            raise CrmError(
                "An earlier step failed halfway, so this model cannot go on. Load a saved copy of it."
            )

    # Many steps at once

    def advance(self, stop: int, waiting: Mask) -> Iterator[Piece]:
        """Take the held rows up to the step `stop`, and each label when it is due.

        Args:
            stop: The first step that is not taken.
            waiting: For each held row, whether the engines are to keep its notes though its label is not due.
        """
        rows, self._indexed = self.rows, False
        new = np.arange(rows.position_of(self.steps), rows.position_of(stop))
        rows.noted[new] = True
        rows.noted &= waiting | (rows.due != NOT_DUE)
        due = np.flatnonzero((rows.due < stop) & ~self.learned(rows))
        for lane, own, labelled in zip(self.lanes, self._by_lane(new), self._by_lane(due), strict=True):
            if len(own):
                labelled = labelled[rows.due[labelled] <= rows.step[own[-1]]]
                groups = rows.group[own] if self.shares else None
                for outcomes in lane.follow(rows[own], groups, rows[labelled]):
                    size = len(outcomes[0].predictions)
                    yield own[:size], outcomes
                    own = own[size:]
        self.steps = stop

    def look_ahead(self, rows: Rows, groups: Sequence[str], revealed: Mask) -> list[Outcome]:
        """Each variant's outcome for each of the `rows`, if that alone came next. It changes nothing.

        Args:
            rows: Any, in any order.
            groups: The names of their numbers, which begin with the model's own.
            revealed: The held rows whose labels are known by then.
        """
        held, lanes = self.rows, self.lanes_of(rows)
        batches = self._by_lane(np.flatnonzero(revealed & held.noted & ~self.learned(held)))
        order = np.argsort(lanes, kind="stable")
        pieces = []
        for own in np.split(order, np.flatnonzero(np.diff(lanes[order])) + 1):
            if (at := lanes[own[0]]) < len(self.lanes):
                lane, labelled = self.lanes[at], held[batches[at]]
            else:
                lane, labelled = Lane(self.recipe.engine(self.reader, groups[at])), held[:0]
            pieces.append(lane.look_ahead(rows[own], rows.group[own] if self.shares else None, labelled))
        outcomes = joined(pieces)
        return said_ahead(outcomes, outcomes, order.argsort())

    def learn_in_order(self, x: Floats, y: Any) -> None:
        """Take each row of `x` as a step, whose label is known before the next."""
        self.check_whole()
        self.mid_step, group = True, self.number(self.default_group())
        own = self._add_rows(len(x))
        store, steps = self._store, self.steps + np.arange(len(x))
        store.x[own], store.y[own], store.group[own], store.origin[own] = x, y, group, EXAMPLE
        store.number[own], store.step[own], store.due[own] = self.count + np.arange(len(x)), steps, steps + 1
        self.count += len(x)
        for _ in self.advance(self.steps + len(x), self.rows.noted.copy()):
            pass
        self._index()
        self.mid_step = False

    def _add_rows(self, size: int) -> slice:
        if self._size + size > len(self._store):
            self.sweep()
            rows = self.rows if self._size else self.blank_rows(0)  # the first step may set the features
            self.hold(rows, size + max(self._size // 2, min(SPARE_ROWS, self.recipe.patience)))
        self._size += size
        return slice(self._size - size, self._size)

    # One step at a time

    def step(self, x: Any, times: Any, names: str | Sequence[str]) -> tuple[int, Floats, Floats]:
        """Predict the rows `x` as the next step. They have one of `times` and of `names`, or one each.

        Returns:
            Their ticket, their predictions and their `Outcome.answers`.
        """
        size, ticket, first, self.mid_step = len(x), self.steps, self.count, True
        groups: Any = self.number(names) if isinstance(names, str) else [self.number(name) for name in names]
        own = self._add_rows(size)
        if not self._indexed:
            self._index()
        if len(self._not_due):
            self._release(np.min(times))
        numbers, store = range(first, first + size), self._store
        if type(x) is list and type(times) is float:  # one row, for which slices would cost too much
            at = own.start
            store.number[at], store.step[at], store.x[at], store.group[at] = first, ticket, x[0], groups
            if times == times:
                store.time[at] = round(times * 1e6)
        else:
            store.number[own], store.step[own], store.x[own], store.group[own] = numbers, ticket, x, groups
            store.time[own] = np.round(np.multiply(times, 1e6)).astype("M8[us]")
        self.steps, self.count, self._latest_ticket = ticket + 1, first + size, (ticket, own.start, own.stop)
        if self.shares or isinstance(groups, int):
            lane, in_engine = (self.lanes[0], groups) if self.shares else (self.lanes[groups], 0)
            predictions, answers = lane.engine.answer(lane.next_block(ticket, x, numbers, times, in_engine))
        else:
            predictions, answers = self._step_of_each_group(self._store[own])
        self.mid_step = False
        return ticket, self.recipe.interest.decide(predictions, answers), answers

    def _step_of_each_group(self, rows: Rows) -> tuple[Floats, Floats]:
        predictions, answers = np.empty(len(rows)), np.empty(rows.answers.shape)
        for group in np.unique(rows.group):
            own, lane = rows.group == group, self.lanes[group]
            block = lane.next_block(
                int(rows.step[0]), rows.x[own], rows.number[own].tolist(), seconds(rows.time[own]), 0
            )
            predictions[own], answers[own] = lane.engine.answer(block)
        return predictions, answers

    def preview(self, x: Floats) -> tuple[Floats, Floats]:
        """The prediction and answers for each row of `x`, if it alone came next. It changes nothing."""
        self.check_whole()
        if not self._indexed:
            self._index()
        lane = deepcopy(self.lanes[0])
        block = lane.next_block(self.steps, x, range(self.count, self.count + len(x)), np.nan, 0)
        predictions, answers = lane.engine.answer(block, alone=True)
        return self.recipe.interest.decide(predictions, answers), answers

    def rows_of_ticket(self, ticket: int) -> range | None:
        """Their positions, or None if the ticket has expired."""
        if not isinstance(ticket, (int, np.integer)) or not 0 <= ticket < self.steps:
            raise CrmError(f"This model gave out no ticket {ticket!r}.")
        latest, start, stop = self._latest_ticket
        store = self._store
        if ticket != latest:
            start, stop = store.step[: self._size].searchsorted((ticket, ticket + 1)).tolist()
            while start < stop and store.origin[start] != TICKET:
                start += 1
            while start < stop and store.origin[stop - 1] != TICKET:
                stop -= 1
        if NOT_DUE in store.due[start:stop].tolist():
            has_expired = self.count - store.number.item(stop - 1) > self.recipe.patience
            return None if has_expired else range(start, stop)
        rows = self.rows
        gone = [expired_tickets(rows, self.count, self.recipe.patience), rows.step[rows.origin == TABLE]]
        if ticket <= np.concatenate(gone).max(initial=self.last_expired):
            return None
        raise CrmError(f"All labels of ticket {ticket} were handed in before.")

    def take_labels(self, ticket: int, positions: range, labels: Mapping[int, float]) -> None:
        """Take the `labels` of some rows of a `ticket`, for the next step: all, or after an error none."""
        store = self._store
        for row in labels:
            if store.due.item(positions[row]) != NOT_DUE:
                raise CrmError(f"Row {row} of ticket {ticket} got its label before.")
        for row, label in labels.items():
            at = positions[row]
            store.y[at], store.due[at] = label, self.steps
            if self._indexed:
                self.lanes[0 if self.shares else store.group[at]].batch.append((store.number.item(at), label))

    def _index(self) -> None:
        """Find the labels that wait to be learned, so that a single step need not look through all rows."""
        rows = self.rows
        waiting = rows.noted & rows.labelled & ~self.learned(rows)
        due = np.flatnonzero(waiting & (rows.due != NOT_DUE))
        for lane, own in zip(self.lanes, self._by_lane(due), strict=True):
            lane.batch = list(zip(rows.number[own].tolist(), rows.y[own].tolist(), strict=True))
        self._not_due = np.flatnonzero(waiting & (rows.due == NOT_DUE))  # a table's, which go by the time
        self._not_due_until = np.zeros(0)
        if self.table:
            self._not_due = self._not_due[~self.table.is_open(rows[self._not_due])]
            self._not_due_until = seconds(self.table.label_times(rows[self._not_due]))
        self._indexed = True

    def _release(self, time: float) -> None:
        """Make a table's labels due that are known by this `time`. Without a time, all are."""
        if (now := self._not_due[~(self._not_due_until > time)]).size:
            self._store.due[now] = self.steps
            self._index()
