"""A table as one stream of tasks, split by the values of a column."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field, model_validator

from crm.core.arrays import Floats
from crm.datasets.source import Dataset
from crm.datasets.table import TableSource
from crm.datasets.tasks.split import Split, task_stream
from crm.errors import CrmError
from crm.features.columns import widths
from crm.streams.labels import typed
from crm.streams.stream import UNLABELLED, Label
from crm.streams.task import Sample, Task, TaskStream

if TYPE_CHECKING:
    from crm.tables.table import Table


class TableTasks(TableSource, Split):
    """A file with one row per observation. Tasks come in the order of their first rows."""

    task: str = Field(description="The column whose values are the tasks.")

    @model_validator(mode="after")
    def _only_tasks(self) -> Self:
        for key in ("group", "step", "known_at", "delay"):
            if getattr(self, key) is not None:
                raise ValueError(f"`{key}` does not apply to tasks")
        if self.task == self.label:
            raise ValueError("`task` and `label` must be different columns")
        return self

    def dataset(self, data_dir: Path, seed: int = 0) -> Dataset:
        from crm.tables.table import read_table

        table = read_table(self.path, self.model_copy(update={"group": self.task}))
        groups = table.by_group()
        small = sum(not self.sizes(int((group.y != UNLABELLED).sum())) for group in groups.values())
        notes = [f"Left out {small:,} of {len(groups):,} tasks: too few labelled rows."] if small else []
        load = cache(lambda: self._stream(table, groups, seed))
        return Dataset(f"{self.path.name}, a task per {self.task}", {table.name: load}, table.notes + notes)

    def _stream(self, table: "Table", groups: dict[str, "Table"], seed: int) -> TaskStream:
        from crm.features.encoding import Encoder, encoded

        encoder, units = Encoder.fresh(*widths(table.kinds), "none"), np.zeros((0, 0))
        tasks: list[Task] = []
        classes, codes = self._classes(list({c: 0 for group in groups.values() for c in group.classes or ()}))
        for title, group in sorted(groups.items(), key=lambda item: _arrival(item[1])):
            if parts := self.parts(np.flatnonzero(group.y != UNLABELLED), seed, title):
                y = np.array([codes[label] for label in group.classes or ()])[group.y]
                raw = group.x
                encoded(encoder, raw[parts[0]])  # gives its categories their slots
                units = units if tasks else encoder.moments.copy()
                train, probe, test = (
                    Sample.of(self._in_units(units, encoded(encoder.copy(), raw[part]), raw[part]), y[part])
                    for part in parts
                )
                tasks.append(Task(title, train, probe, probe.x, test))
        return task_stream(table.name, tasks, len(groups), classes)

    def _in_units(self, moments: Floats, x: Floats, raw: Floats) -> Floats:
        """Numbers by the first task's moments, since tasks can be compared only in the same units."""
        from crm.features.scaling import MEAN, deviation

        for column, own in enumerate(moments):
            values = np.nan_to_num(raw[:, column], nan=own[MEAN])
            x[:, column] = values if self.scale == "none" else (values - own[MEAN]) / deviation(own)
        return x

    def _classes(self, found: list[Label]) -> tuple[list[Label], dict[Label, int]]:
        """The sorted classes, and each label's position among them."""
        spelled = typed([*found, *(self.classes or found)])
        own, classes = spelled[: len(found)], sorted(set(spelled[len(found) :]))
        if unlisted := [label for label in own if label not in classes]:
            raise CrmError(f"{self.path} has the label {unlisted[0]!r}, which `classes` does not list.")
        return classes, dict(zip(found, map(classes.index, own), strict=True))


def _arrival(group: "Table") -> tuple[int, int]:
    return 0 if group.times is None else int(group.times[0].astype(np.int64)), int(group.positions.min())
