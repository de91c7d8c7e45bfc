"""Features from the labels that went with each value of a category, a code or the hour."""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters
from crm.engine.assembly import Feature
from crm.engine.blocks import Block, Shape
from crm.engine.lookup import Lookup, key_of
from crm.engine.stages import Work, stepping
from crm.engine.state import Scratch
from crm.features.calendar import HOUR
from crm.features.rows import FOLLOWED
from crm.features.units import FARTHEST, Units, clipped, fade, vector_of

LARGEST_CODE = 400  # a whole number up to this may be a code, such as an hour or a shop
PRIOR_ROWS = 5  # that pull a value's mean label towards the usual one
VALUE_RATE = 0.05
FORGOTTEN = 200_000  # labels after its last, a value may be forgotten
HEAD = 4  # of a row's notes: two levels and their units, before the keys


def coded_columns(shape: Shape) -> list[int]:
    """The columns of categories, and those of numbers, which may hold codes."""
    categories = range(shape.numbers, shape.numbers + min(shape.categories, FOLLOWED))
    return [*categories, *range(min(shape.numbers, FOLLOWED))]


def features(shape: Shape, units: Units) -> list[Feature]:
    """After the columns come the hour of the day and the hour of the week."""
    means = []
    for at in coded_columns(shape):
        means.append(Feature(f"column {at}, mean label for its value", "", at, history=False))
        means.append(Feature(f"column {at}, recent labels for its value", "recent labels for its value", at))
    for hour in ("hour of the day", "hour of the week"):
        means.append(Feature(f"mean label for the {hour}", "calendar", history=False))
        means.append(Feature(f"recent labels for the {hour}", "recent labels for the hour"))
    return [feature for mean in means for feature in vector_of(mean, units)]


@stepping
class ValueMeans(NamedTuple):
    """For each value of a column: how its labels differ from the usual, in all and lately."""

    means: Lookup
    usual: Floats  # the mean of all labels' vectors
    labels: Ints
    quantities: Ints  # 1 for each column that has had a number which is no code
    columns: Scratch[Ints]
    numbers: int  # the columns before this hold numbers
    whole: Units  # what the mean of all labels is measured in ...
    units: Units  # ... and the fading one
    first: int

    @staticmethod
    def fresh(shape: Shape, whole: Units, units: Units, first: int) -> "ValueMeans":
        means, columns = Lookup.empty(1 + 2 * units.size), np.array(coded_columns(shape), np.int64)
        counts = counters(), counters(len(columns) + 2)
        return ValueMeans(means, np.zeros(units.size), *counts, columns, shape.numbers, whole, units, first)

    def has_room(self, block: Block, step: int) -> bool:
        return self.means.takes(len(self.quantities) * len(block.revealed(step)))

    def grown(self, block: Block, step: int) -> "ValueMeans":
        keys = len(self.quantities) * len(block.revealed(step))
        return self._replace(means=self.means.with_keys(keys, self.labels[0]))

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        size, label = self.units.size, block.batch_y[row]
        self.labels[0] += 1
        for at in range(0 if self.units.numbers else size):
            self.usual[at] = fade(self.usual[at], self.units.entry(label, at), 0.0, self.labels[0])
        for key, value in enumerate(notes[HEAD:]):
            self.quantities[key] |= math.isinf(value)
            if math.isfinite(value + notes[2]):
                entry = self.means.values[self.means.enter(key_of(key, 0, value), self.labels[0] + FORGOTTEN)]
                entry[0] += 1
                for at in range(2 * size):
                    recent, own = at // size, at % size
                    gap = (self.units.entry(label, own) - notes[recent]) / notes[2 + recent] - self.usual[own]
                    entry[1 + at] = fade(
                        entry[1 + at], clipped(gap, FARTHEST), VALUE_RATE * recent, entry[0] + PRIOR_ROWS
                    )

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        width, keys = 2 * self.units.size, notes[HEAD:]
        notes[0], notes[1] = self.whole.level(work, row), self.units.level(work, row)
        notes[2], notes[3] = self.whole.unit(work, row), self.units.unit(work, row)
        for key, column in enumerate(self.columns):
            keys[key] = value = block.raw[row, column]
            if column < self.numbers and (self.quantities[key] or abs(value) > LARGEST_CODE or value % 1 > 0):
                keys[key] = math.inf
        keys[-2], keys[-1] = block.times[row] // HOUR % 24, block.times[row] // HOUR % 168
        for key, value in enumerate(keys):
            place = self.means.find(key_of(key, 0, value)) if math.isfinite(value) else -1
            for at in range(width):
                known = self.means.values[place, 1 + at] if place >= 0 else 0 * value
                work.features[row, self.first + key * width + at] = known
