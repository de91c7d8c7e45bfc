"""Features from a row's own columns: as they are, and how they have changed."""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, with_room
from crm.engine.assembly import Feature
from crm.engine.blocks import Block, Shape
from crm.engine.stages import Work, stepping
from crm.features.calendar import DAY, HOUR, month_and_day
from crm.features.units import FARTHEST, clipped, fade

FOLLOWED = 32  # the first so many columns of each kind get a history
CALENDAR = "hour", "weekday", "month", "day of the month", "sine of the year", "cosine of the year"
BEFORE, CURRENT, LABELLED, SLOW = range(4)  # a group's rows
SLOW_RATE = 0.04


def plain_features(shape: Shape) -> list[Feature]:
    columns = [
        Feature(f"column {column}", "", column, history=False, ordered=column < shape.numbers)
        for column in range(shape.numbers + shape.categories)
    ]
    calendar = [Feature(name, "calendar", history=False, ordered=False) for name in CALENDAR]
    return [*columns, Feature("group", "group", history=False, ordered=False), *calendar]


@stepping
class PlainColumns(NamedTuple):
    first: int  # of its features

    def predict(self, block: Block, step: int, work: Work) -> None:
        width = block.raw.shape[1]
        for row in block.predicted(step):
            out, time = work.features[row, self.first :], block.times[row]
            for column in range(width):
                out[column] = clipped(block.raw[row, column], 1e30)
            out[width], out = block.groups[row], out[width + 1 :]
            month, day = (0, 0) if math.isnan(time) else month_and_day(time)
            angle = 2 * math.pi * time / (365.2425 * DAY)
            out[0], out[1], out[2] = time % DAY / HOUR, (time // DAY + 3) % 7, month % 12 + 0 * time
            out[3], out[4], out[5] = day + 0 * time, math.sin(angle), math.cos(angle)


def change_features(shape: Shape) -> list[Feature]:
    parts = ["change since the step before", "change since the latest label", "gap to its recent mean"]
    columns = range(min(shape.numbers, FOLLOWED))
    found = [Feature(f"column {column}, {part}", part, column) for column in columns for part in parts]
    return [*found, Feature("time since the step before", "time since the step before")]


@stepping
class Changes(NamedTuple):
    """A row is compared with its group's earlier steps only, never with the other rows of its own."""

    rows: Floats  # (groups, 4, followed columns + 1), scaled, and then the time
    counts: Ints  # (groups, 2): the number of its current step from 1, and its labels
    first: int

    @staticmethod
    def fresh(shape: Shape, first: int) -> "Changes":
        return Changes(np.zeros((0, 4, min(shape.numbers, FOLLOWED) + 1)), np.zeros((0, 2), np.int64), first)

    def has_room(self, block: Block, step: int) -> bool:
        return block.groups_in(step) <= len(self.rows)

    def grown(self, block: Block, step: int) -> "Changes":
        groups = block.groups_in(step)
        return self._replace(rows=with_room(self.rows, groups), counts=with_room(self.counts, groups))

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        rows, counts = self.rows[int(notes[0])], self.counts[int(notes[0])]
        counts[1] += 1
        for column in range(rows.shape[1] - 1):
            rows[LABELLED, column] = value = block.batch_x[row, column]
            rows[SLOW, column] = fade(rows[SLOW, column], value, SLOW_RATE, counts[1])

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        notes[0] = group = block.groups[row]
        rows, counts, out = self.rows[group], self.counts[group], work.features[row, self.first :]
        last, number = rows.shape[1] - 1, block.first_step + step + 1
        for column in range(last + 1 if counts[0] != number else 0):
            rows[BEFORE, column] = rows[CURRENT, column] if counts[0] else math.nan
        counts[0], labelled = number, 1.0 if counts[1] else math.nan
        for column in range(last):
            rows[CURRENT, column] = value = block.x[row, column] + 0 * block.raw[row, column]  # NaN stays
            out[3 * column] = clipped(value - rows[BEFORE, column], FARTHEST)
            out[3 * column + 1] = clipped(value - rows[LABELLED, column], FARTHEST) * labelled
            out[3 * column + 2] = clipped(value - rows[SLOW, column], FARTHEST) * labelled
        rows[CURRENT, last] = block.times[row]
        out[3 * last] = math.log1p(abs(block.times[row] - rows[BEFORE, last]))
