"""Features from a row's own columns: as they are, and how they have changed."""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, Singles, with_room
from crm.engine.assembly import Assembly, Feature
from crm.engine.blocks import Block, Shape
from crm.engine.kernels import part
from crm.engine.maths import clipped, fade
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.features.calendar import DAY, HOUR, YEAR, month_and_day
from crm.features.labels import FARTHEST, LARGEST_FEATURE

CALENDAR = "hour", "weekday", "month", "day of the month", "sine of the year", "cosine of the year"
THURSDAY = 3  # the weekday of 1 January 1970

FOLLOWED_COLUMNS = 32  # the first so many of each kind get a history
CHANGES = "change since the step before", "change since the latest label", "gap to its recent mean"
BEFORE, CURRENT, LABELLED, SLOW, KEPT_ROWS = range(5)  # of a group
STEP, LABELS, COUNTS = range(3)  # of a group: the number of its current step from 1, and its labels
SLOW_RATE = 0.04


@stepping
class PlainColumns(NamedTuple):
    first: int  # of its features

    def predict(self, block: Block, step: int, work: Work) -> None:
        columns = block.raw.shape[1]
        for row in block.predicted(step):
            out = work.features[row, self.first :]
            for column in range(columns):
                out[column] = clipped(block.raw[row, column], LARGEST_FEATURE)
            out[columns] = block.groups[row]
            _write_calendar(out[columns + 1 : columns + 1 + len(CALENDAR)], block.times[row])


@part
def _write_calendar(out: Singles, time: float) -> None:
    if math.isnan(time):
        out[:] = math.nan
        return
    month, day = month_and_day(time)
    angle = 2 * math.pi * time / YEAR
    out[0] = time % DAY / HOUR
    out[1] = (time // DAY + THURSDAY) % 7
    out[2] = month % 12
    out[3] = day
    out[4] = math.sin(angle)
    out[5] = math.cos(angle)


def add_plain_columns(assembly: Assembly, shape: Shape) -> None:
    """The row's columns, its group and the calendar."""
    features = [
        Feature(f"column {column}", "", column, history=False, ordered=column < shape.numbers)
        for column in range(shape.numbers + shape.categories)
    ]
    features.append(Feature("group", "group", history=False, ordered=False))
    features += [Feature(name, "calendar", history=False, ordered=False) for name in CALENDAR]
    assembly.add("columns", Stage(PlainColumns(assembly.new_features(features))))


@stepping
class Changes(NamedTuple):
    """A row is compared with its group's earlier steps only, never with the other rows of its own."""

    rows: Floats  # (groups, KEPT_ROWS, followed columns + 1), scaled, and then the time
    counts: Ints  # (groups, COUNTS)
    first: int  # of its features

    def has_room(self, block: Block, step: int) -> bool:
        return block.groups_in(step) <= len(self.rows)

    def grown(self, block: Block, step: int) -> "Changes":
        groups = block.groups_in(step)
        return self._replace(rows=with_room(self.rows, groups), counts=with_room(self.counts, groups))

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        group = int(notes[0])
        rows, counts = self.rows[group], self.counts[group]
        counts[LABELS] += 1
        for column in range(rows.shape[1] - 1):
            value = block.batch_x[row, column]
            rows[LABELLED, column] = value
            rows[SLOW, column] = fade(rows[SLOW, column], value, SLOW_RATE, counts[LABELS])

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        notes[0] = group = block.groups[row]
        rows, counts, out = self.rows[group], self.counts[group], work.features[row, self.first :]
        columns, number = rows.shape[1] - 1, block.first_step + step + 1
        if counts[STEP] != number:
            for at in range(columns + 1):
                rows[BEFORE, at] = rows[CURRENT, at] if counts[STEP] else math.nan
            counts[STEP] = number
        for column in range(columns):
            value = math.nan if math.isnan(block.raw[row, column]) else block.x[row, column]
            at = len(CHANGES) * column
            rows[CURRENT, column] = value
            out[at] = clipped(value - rows[BEFORE, column], FARTHEST)
            out[at + 1] = clipped(value - rows[LABELLED, column], FARTHEST) if counts[LABELS] else math.nan
            out[at + 2] = clipped(value - rows[SLOW, column], FARTHEST) if counts[LABELS] else math.nan
        rows[CURRENT, columns] = block.times[row]
        out[len(CHANGES) * columns] = math.log1p(abs(block.times[row] - rows[BEFORE, columns]))


def add_changes(assembly: Assembly, shape: Shape) -> None:
    columns = min(shape.numbers, FOLLOWED_COLUMNS)
    features = [Feature(f"column {at}, {change}", change, at) for at in range(columns) for change in CHANGES]
    features.append(Feature("time since the step before", "time since the step before"))
    state = Changes(
        rows=np.zeros((0, KEPT_ROWS, columns + 1)),
        counts=np.zeros((0, COUNTS), np.int64),
        first=assembly.new_features(features),
    )
    assembly.add("changes", Stage(with_notes(state, size=1)))
