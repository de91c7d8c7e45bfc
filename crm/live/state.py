"""All that a live model is. `OnlineModel`, the adapters and the commands for tables each drive one."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.engine.state import Arrays
from crm.errors import CrmError, suggest
from crm.live.daily.journal import Journal
from crm.live.inputs import ColumnMap
from crm.live.lane import Lane, Step
from crm.live.recipe import Recipe
from crm.live.storage import damaged, read_model, write_model
from crm.live.tickets import Tickets
from crm.migrations.format2_arrays import upgraded
from crm.streams.stream import Stream
from crm.tables.streams import members_of


@dataclass
class TableMemory:
    """How the model's table is read, and how far the model has come in it."""

    keys: dict[str, Any]  # of `source: table`
    habits: dict[str, str]  # how it spells numbers and times
    ends: dict[str, str]  # the start of each group's last step
    path: str | None = None  # of the file that it was trained on


class ModelState:
    """Rows are numbered in the order in which they were predicted, and groups as they appeared."""

    def __init__(self, recipe: Recipe, columns: ColumnMap) -> None:
        self.recipe, self.columns, self.tickets = recipe, columns, Tickets(recipe.patience)
        self.shares = recipe.method.shares_groups
        self.groups: dict[str, int] = {}
        self.lanes: list[Lane] = []
        self.group = ""  # of rows that name none
        self.table: TableMemory | None = None
        self.journal: Journal | None = None  # of the table's rows
        self.mid_step = False  # stays true if a plug-in or an interrupt cuts a step short
        self._next_sweep = 1  # the `tickets.open_row` at which the engines next drop the expired rows

    def check_whole(self) -> None:
        """Refuse to go on from the middle of a step."""
        if self.mid_step:
            raise CrmError("An earlier step failed halfway, so this model cannot go on. Load a saved one.")

    def default_group(self) -> str:
        """The group of rows that name none."""
        if self.group or "" in self.groups or not self.groups:
            return self.group
        if len(self.groups) > 1:
            raise CrmError(f"Name the rows' `group`. {suggest('', self.groups)}")
        return next(iter(self.groups))

    def number(self, group: str) -> int:
        """The number of `group`. A new one gets a lane of its own, unless the method shares one."""
        if group not in self.groups:
            if not (self.shares and self.lanes):
                engine = self.recipe.engine(self.columns.kinds or {}, "" if self.shares else group)
                self.lanes.append(Lane(engine))
            self.groups[group] = len(self.groups)
        return self.groups[group]

    def groups_of(self, stream: Stream) -> Ints:
        """The number of the group of each row of `stream`."""
        numbers = np.array([self.number(name) for name in stream.group_names or [self.default_group()]])
        return numbers[np.zeros(len(stream.y), np.int64) if stream.groups is None else stream.groups]

    def step(self, raw: Any, times: Any, names: str | Sequence[str]) -> tuple[int, Floats, Floats]:
        """Predict the rows `raw` as the next step. They have one of `times` and of `names`, or one each.

        Returns:
            Their ticket, their predictions and their `Outcome.answers`.
        """
        tickets, size, self.mid_step = self.tickets, len(raw), True
        groups: Any = self.number(names) if isinstance(names, str) else [self.number(name) for name in names]
        first = tickets.rows
        if self.shares or isinstance(groups, int):
            at, own = (0, groups) if self.shares else (groups, 0)
            ticket, lane = tickets.issue([at] * size), self.lanes[at]
            block = lane.next_block(raw, range(first, first + size), times, own)
            predictions, answers = lane.engine.answer(block)
        else:
            ticket, times = tickets.issue(groups), np.broadcast_to(times, size)
            predictions, answers = np.empty(size), np.empty((size, self.recipe.target.scores))
            for at in dict.fromkeys(groups):
                rows, lane = np.flatnonzero(np.equal(groups, at)), self.lanes[at]
                block = lane.next_block(raw[rows], (first + rows).tolist(), times[rows], 0)
                predictions[rows], answers[rows] = lane.engine.answer(block)
        if tickets.open_row >= self._next_sweep:
            self._drop_expired()
        self.mid_step = False
        return ticket, self.recipe.interest.decide(predictions, answers), answers

    def preview(self, raw: Floats) -> tuple[Floats, Floats]:
        """The prediction and answers for each row of `raw`, if it alone came next. It changes nothing."""
        self.check_whole()
        lane, first = deepcopy(self.lanes[0]), self.tickets.rows
        block = lane.next_block(raw, range(first, first + len(raw)), np.nan, 0)
        predictions, answers = lane.engine.answer(block, alone=True)
        return self.recipe.interest.decide(predictions, answers), answers

    def follow(self, stream: Stream, step: Step = None) -> tuple[Floats, Floats]:
        """Take a whole stream as the next steps, and give its rows' predictions and answers.

        Args:
            stream: With this model's classes. A label is due by its `known_at`, or else a step later.
            step: The key by which its steps were cut.
        """
        self.check_whole()
        groups, numbers = self.groups_of(stream), self.tickets.rows + np.arange(len(stream.y))
        parts: list[tuple[int, Stream, Ints]] = [(groups[0], stream, np.arange(len(numbers)))]
        if self.shares:
            parts = [(0, replace(stream, groups=groups), parts[0][2])]
        elif stream.group_names:
            parts = [(self.groups[name], *member) for name, member in members_of(stream, step).items()]
        predictions, answers = np.empty(len(numbers)), np.empty((len(numbers), self.recipe.target.scores))
        self.mid_step = True
        self.tickets.skip(stream.steps, len(numbers))
        for lane, member, rows in parts:
            outcome = self.lanes[lane].follow(member, numbers[rows], step, self.tickets.open_row)
            predictions[rows], answers[rows] = outcome.predictions, outcome.answers
        self._drop_expired()
        self.mid_step = False
        return self.recipe.interest.decide(predictions, answers), answers

    def hold(self, groups: Ints, rows: Ints, labels: Floats, due: Floats) -> None:
        """Take the `labels` of earlier `rows` of these `groups`, each for when it is `due`."""
        lanes = np.zeros_like(groups) if self.shares else groups
        for lane in np.unique(lanes):
            own = lanes == lane
            self.lanes[lane].hold(rows[own], labels[own], due[own])

    def _drop_expired(self) -> None:
        """It costs as much as there are open rows, so steps wait until a share of those have expired."""
        tickets = self.tickets
        self._next_sweep = tickets.open_row + max(tickets.patience // 8, 32)
        if tickets.open_row:
            labelled = [lane.labelled_rows() for lane in self.lanes]
            rows = np.sort(np.concatenate([np.arange(tickets.open_row, tickets.rows), *labelled]))
            for lane in self.lanes:
                lane.engine.keep_open(rows)

    def save(self, path: Path) -> None:
        """Write all of it to `path`."""
        self.check_whole()
        self._drop_expired()
        model, arrays = self.recipe.saved()
        model |= {"features": self.columns.written, "groups": list(self.groups), "group": self.group}
        model["left_out"] = self.columns.left_out
        arrays |= self.tickets.arrays("tickets")
        for at, lane in enumerate(self.lanes):
            arrays |= lane.arrays(f"lane {at}")
        header = {"model": model, "table": self.table and vars(self.table)}
        if self.journal:
            header["journal"], own = self.journal.saved()
            arrays |= own
        write_model(path, header, arrays)

    @staticmethod
    def load(path: Path, plugins: bool = True) -> "ModelState":
        """Read the model at `path`. Without `plugins`, one that would run a plug-in is refused."""
        header, arrays = read_model(path, plugins)
        with damaged(path):
            model = header["model"]
            columns = ColumnMap(model["features"], model.get("left_out"))
            state = ModelState(Recipe.restored(model, arrays, plugins), columns)
            state.table, state.group = header["table"] and TableMemory(**header["table"]), model["group"]
            state.tickets.restore(arrays, "tickets")
            for name in model["groups"]:
                state.number(name)
            parts = defaultdict[str, Arrays](dict)
            for name, array in arrays.items():
                part, _, rest = name.partition("/")
                parts[part][rest] = array
            for at, lane in enumerate(state.lanes):
                lane.restore(upgraded(parts[f"lane {at}"], model["method"], model["learner"]))
            if "journal" in header:
                state.journal = Journal.restored(header["journal"], arrays, state.recipe.target)
        return state
