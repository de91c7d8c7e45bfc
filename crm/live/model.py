"""`OnlineModel`: predict a step's rows now, and hand in their labels whenever they arrive."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.stream import Feedback, Scale, Stream
from crm.core.targets import HIGH, LOW, Loss
from crm.datasets.table.streams import members_of
from crm.errors import CrmError, suggest
from crm.features.columns import ColumnKind
from crm.live.inputs import ColumnMap, group_names, is_list, seconds_of
from crm.live.lane import Lane
from crm.live.recipe import Recipe, checked
from crm.live.storage import damaged, read_model, write_model
from crm.live.tickets import Tickets

PATIENCE = 200_000


class _Answer(NamedTuple):
    ticket: int
    labels: list[Any]
    probabilities: Floats


class Prediction(_Answer):
    """What a model says of a step's rows.

    Attributes:
        ticket: To hand in their labels against.
        labels: For each row, the likeliest class or the forecast.
        probabilities: (rows, classes), in the order of the model's `classes`. For numbers it has no columns.
        low, high: For numbers, the ends of each row's 90% interval. For classes, None.
    """

    low: Floats | None = None
    high: Floats | None = None


class OnlineModel:
    """One method on one stream, with the predictions that `crm run` gives.

    Args:
        classes: Every label that can occur. Leave it out for numbers.
        method: A method as a config writes it. It must come down to one result: a grid needs a single
            threshold, or a single rule in `select`.
        learner: A learner as a config writes it. `auto` has its own.
        target: "class", or "number" to forecast a quantity.
        loss: For numbers, "absolute" or "squared": the error to keep small.
        features: The features' names, or a dict from each to "number" or "category". By default the first
            step decides.
        scale: "running" standardises numbers by the rows so far, "robust" does so in a way that a wild value
            cannot upset, and "none" leaves them. `auto` always scales robustly.
        patience: A ticket expires once this many later rows have been predicted.
        name: The stream's name, for the rules that draw at random.
        seed: The config's seed, for the same.

    >>> model = OnlineModel(["dry", "wet"])
    >>> for humidity in (20, 90, 25, 85, 30, 95) * 5:
    ...     prediction = model.predict({"humidity": humidity})
    ...     _ = model.learn(prediction.ticket, ["wet" if humidity > 50 else "dry"])
    >>> model.predict([{"humidity": 22}, {"humidity": 88}]).labels
    ['dry', 'wet']
    """

    def __init__(
        self,
        classes: Iterable[Any] | None = None,
        method: str | Mapping[str, Any] = "auto",
        learner: str | Mapping[str, Any] = "sgd",
        *,
        target: Literal["class", "number"] = "class",
        loss: Loss = "absolute",
        features: Sequence[str] | Mapping[str, ColumnKind] | None = None,
        scale: Scale = "running",
        patience: int = PATIENCE,
        name: str = "",
        seed: int = 0,
    ) -> None:
        self._start(checked(classes, method, learner, target, loss, scale, patience, name, seed), features)

    def _start(self, recipe: Recipe, features: Any) -> None:
        self._recipe, self._columns, self._tickets = recipe, ColumnMap(features), Tickets(recipe.patience)
        self.classes: list[Any] = recipe.classes or []
        self._shares = recipe.method.shares_groups
        self._groups: dict[str, int] = {}  # each one's number, in the order of appearance
        self._lanes: list[Lane] = []
        self._group = ""  # of rows that name none
        self._table: dict[str, Any] | None = None  # how the table that it was trained on is read
        self._mid_step = False  # stays true if a plug-in or an interrupt cuts a step short

    @property
    def features(self) -> dict[str, ColumnKind] | None:
        """The kind of each feature, once that is known."""
        return None if self._columns.kinds is None else dict(self._columns.kinds)

    @property
    def expired(self) -> int:
        """How many tickets have expired with labels missing."""
        return self._tickets.expired

    def predict(self, rows: Any, time: Any = None, group: Any = None) -> Prediction:
        """Learn the labels handed in since the last call, and predict the next step.

        Args:
            rows: A data frame, a 2-D array or a list of dicts, or one row as a dict or a 1-D array.
            time: When the rows are: a date-time or its ISO text, or a list with one per row. `auto` and
                `seasonal` take the calendar from it.
            group: The rows' group, or a list with one per row. `auto` learns from all groups together, and
                other methods keep a model for each.

        Raises:
            CrmError: The rows do not fit the model, which is then unchanged.
        """
        if self._mid_step:
            self._check_whole()
        columns, raw = self._columns.read(rows, time is not None or not self.classes)
        size, first = len(raw), self._tickets.rows
        times = np.nan if time is None else seconds_of(time, size)
        names = self._default_group() if group is None else group_names(group, size)
        self._columns, self._mid_step = columns, True
        groups: Any = (
            self._number(names) if isinstance(names, str) else [self._number(name) for name in names]
        )
        if self._shares or isinstance(groups, int):
            lane, own = (0, groups) if self._shares else (groups, 0)
            ticket = self._tickets.issue([lane] * size)
            predictions, answers = self._step(lane, raw, range(first, first + size), times, own)
        else:
            ticket = self._tickets.issue(groups)
            predictions, answers = np.empty(size), np.empty((size, self._recipe.target.scores))
            for lane in dict.fromkeys(groups):
                at = np.flatnonzero(np.equal(groups, lane))
                own_times = np.broadcast_to(times, size)[at]
                predictions[at], answers[at] = self._step(lane, raw[at], first + at, own_times, 0)
        self._mid_step = False
        return self._prediction(ticket, predictions, answers)

    def learn(self, ticket: int, labels: Any) -> int:
        """Hand in labels of a predicted step. They take effect just before the next prediction.

        Args:
            ticket: That of the step's `Prediction`.
            labels: One per row, with None for each that is still to come, or a dict from rows' positions to
                their labels.

        Returns:
            How many were taken, which is 0 for a ticket that has expired.

        Raises:
            CrmError: A label is no class or came before. None of them is then taken.
        """
        waiting = self._tickets.find(ticket)
        if waiting is None:
            return 0
        size, given = len(waiting.lanes), {}
        if type(labels) is not list and isinstance(labels, Mapping):
            if outside := [row for row in labels if row not in range(size)]:
                raise CrmError(f"Ticket {ticket} has the rows 0 to {size - 1}, and no row {outside[0]!r}.")
            pairs: Iterable[tuple[Any, Any]] = labels.items()
        else:
            listed = labels if type(labels) is list else list(labels) if is_list(labels) else [labels]
            if len(listed) != size:
                raise CrmError(f"Ticket {ticket} has {size} rows, and got {len(listed)} labels.")
            pairs = enumerate(listed)
        for row, written in pairs:
            if (label := self._recipe.label(written)) is not None:
                given[int(row)] = label
        self._tickets.close(ticket, given)
        for row, label in given.items():
            self._lanes[waiting.lanes[row]].batch.append((waiting.first_row + row, label))
        return len(given)

    def save(self, path: str | PathLike[str]) -> None:
        """Write all of the model, open tickets and all groups included.

        Args:
            path: The file. An earlier one is replaced only by a whole one.
        """
        self._check_whole()
        header, arrays = self._recipe.saved()
        header |= {"features": self._columns.written, "groups": list(self._groups), "group": self._group}
        arrays |= self._tickets.arrays("tickets")
        for at, lane in enumerate(self._lanes):
            arrays |= lane.arrays(f"lane {at}")
        write_model(Path(path), {"model": header, "table": self._table}, arrays)

    @staticmethod
    def load(path: str | PathLike[str], group: str | None = None, *, plugins: bool = True) -> "OnlineModel":
        """Read a model that `save` or `crm evaluate --save` wrote.

        Args:
            path: The file.
            group: The group of the rows that `predict` is given without one.
            plugins: Whether to open a model that uses a plug-in. Only such a file can run code, so pass
                False for one that you do not trust.

        Raises:
            CrmError: The file is missing, damaged or of a newer format, or has no such group.
        """
        header, arrays = read_model(Path(path), plugins)
        with damaged(Path(path)):
            own = header["model"]
            model = OnlineModel._made(Recipe.restored(own, arrays, plugins), own["features"])
            model._table, model._group = header["table"], own["group"]
            model._tickets.restore(arrays, "tickets")
            for name in own["groups"]:
                model._number(name)
            for at, lane in enumerate(model._lanes):
                lane.restore(arrays, f"lane {at}")
        if group is not None and str(group) in model._groups:
            model._group = str(group)
        elif group not in (None, "", model._recipe.name):
            raise CrmError(f"Name one of the groups of {path}. {suggest(str(group), model._groups)}")
        return model

    @staticmethod
    def _made(recipe: Recipe, features: Any) -> "OnlineModel":
        model = object.__new__(OnlineModel)
        model._start(recipe, features)
        return model

    def _check_whole(self) -> None:
        if self._mid_step:
            raise CrmError("An earlier step failed halfway, so this model cannot go on. Load a saved one.")

    def _default_group(self) -> str:
        if self._group or "" in self._groups or not self._groups:
            return self._group
        if len(self._groups) > 1:
            raise CrmError(f"Name the rows' `group`. {suggest('', self._groups)}")
        return next(iter(self._groups))

    def _number(self, group: str) -> int:
        """A group's number. A new one gets a lane of its own, unless the method shares one."""
        if group not in self._groups:
            if not (self._shares and self._lanes):
                engine = self._recipe.engine(self._columns.kinds or {}, "" if self._shares else group)
                self._lanes.append(Lane(engine))
            self._groups[group] = len(self._groups)
        return self._groups[group]

    def _step(self, lane: int, raw: Any, rows: Any, times: Any, groups: Any) -> tuple[Floats, Floats]:
        own = self._lanes[lane]
        return own.engine.answer(own.next_block(raw, rows, times, groups, self._tickets.open_row))

    def _prediction(self, ticket: int, predictions: Floats, answers: Floats) -> Prediction:
        if classes := self.classes:
            return tuple.__new__(
                Prediction, (ticket, [classes[int(at)] for at in predictions.tolist()], answers)
            )
        prediction = Prediction(ticket, predictions.tolist(), answers[:, :0])
        prediction.low, prediction.high = answers[:, LOW], answers[:, HIGH]
        return prediction

    def _preview(self, rows: Any) -> Prediction:
        """What `predict` would say of each row, if it alone came next. It changes nothing."""
        self._check_whole()
        lane, (_, raw), first = deepcopy(self._lanes[0]), self._columns.read(rows), self._tickets.rows
        block = lane.next_block(raw, range(first, first + len(raw)), np.nan, 0, 0)
        return self._prediction(self._tickets.steps, *lane.engine.answer(block, alone=True))

    def _follow(
        self, stream: Stream, feedback: Feedback, step: int | str | None = None
    ) -> tuple[Floats, Floats]:
        """Take a whole stream as the next steps, and give its rows' predictions and `Outcome.answers`.

        Its labels are positions among this model's classes. `step` is the table's, for groups kept apart.
        """
        self._check_whole()
        names = stream.group_names or [self._default_group()]
        self._mid_step, numbers = True, self._tickets.rows + np.arange(len(stream.y))
        groups = np.array([self._number(name) for name in names])
        parts: list[tuple[int, Stream, Ints]] = [(groups[0], stream, np.arange(len(numbers)))]
        if self._shares:
            own = groups[0 * numbers if stream.groups is None else stream.groups]
            parts = [(0, replace(stream, groups=own), parts[0][2])]
        elif stream.group_names:
            parts = [(self._groups[name], *member) for name, member in members_of(stream, step).items()]
        predictions, answers = np.empty(len(numbers)), np.empty((len(numbers), self._recipe.target.scores))
        open_row = min(self._tickets.open_row, self._tickets.rows)
        self._tickets.skip(stream.steps, len(numbers))
        for lane, member, rows in parts:
            outcome = self._lanes[lane].follow(
                member, numbers[rows], feedback, self._tickets.open_row, open_row
            )
            predictions[rows], answers[rows] = outcome.predictions, outcome.answers
        self._mid_step = False
        return predictions, answers
