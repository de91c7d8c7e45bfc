"""Features from the labels that went with each value of a category, a code or the hour."""

import math
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters
from crm.engine.assembly import Assembly, Feature
from crm.engine.blocks import Block, Shape
from crm.engine.lookup import Lookup, key_of
from crm.engine.maths import clipped, fade
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.features.calendar import DAY, HOUR, WEEK
from crm.features.labels import FARTHEST, Labels, vector_of
from crm.features.rows import FOLLOWED_COLUMNS

LARGEST_CODE = 400  # a whole number up to this may be a code, such as an hour or a shop
NO_CODE = math.inf  # in place of a value that is a quantity
PRIOR_ROWS = 5  # that pull a value's mean label towards the usual one
RATES = np.array([0, 0.05])  # of the mean of all labels, and of the recent ones
FORGOTTEN = 200_000  # labels after its last, a value may be forgotten
HOURS = "hour of the day", "hour of the week"
LEVELS, SPREADS, HEAD = 0, 2, 4  # of a row's notes: one of each for both means, and then the values


@stepping
class ValueMeans(NamedTuple):
    """For each value of a column: how its labels differ from the usual, in all and lately."""

    means: Lookup  # the number of a value's labels, and the two means of their vectors
    usual: Floats  # the mean of all labels' vectors
    labels: Ints
    quantities: Ints  # 1 for each column that has had a number which is no code
    columns: Scratch[Ints]
    numbers: int  # the columns before this hold numbers
    whole: Any  # what the mean of all labels is measured in ...
    recent: Any  # ... and the fading one
    first: int  # of its features

    def has_room(self, block: Block, step: int) -> bool:
        return self.means.takes(len(self.quantities) * len(block.revealed(step)))

    def grown(self, block: Block, step: int) -> "ValueMeans":
        keys = len(self.quantities) * len(block.revealed(step))
        return self._replace(means=self.means.with_keys(keys, self.labels[0]))

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        size, label = self.whole.size, block.batch_y[row]
        self.labels[0] += 1
        for at in range(size):
            self.usual[at] = fade(self.usual[at], self.whole.uncentred(label, at), 0.0, self.labels[0])
        for key, value in enumerate(notes[HEAD:]):
            self.quantities[key] |= value == NO_CODE
            if not (math.isfinite(value) and math.isfinite(notes[SPREADS])):
                continue
            entry = self.means.values[self.means.enter(key_of(key, 0, value), self.labels[0] + FORGOTTEN)]
            entry[0] += 1
            for mean, rate in enumerate(RATES):
                for at in range(size):
                    relative = (self.whole.entry(label, at) - notes[LEVELS + mean]) / notes[SPREADS + mean]
                    gap, place = clipped(relative - self.usual[at], FARTHEST), 1 + mean * size + at
                    entry[place] = fade(entry[place], gap, rate, entry[0] + PRIOR_ROWS)

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        width, values = len(RATES) * self.whole.size, notes[HEAD:]
        notes[LEVELS] = self.whole.level(work, row)
        notes[LEVELS + 1] = self.recent.level(work, row)
        notes[SPREADS] = self.whole.spread(work, row)
        notes[SPREADS + 1] = self.recent.spread(work, row)
        for key, column in enumerate(self.columns):
            values[key] = value = block.raw[row, column]
            if column < self.numbers and (self.quantities[key] or abs(value) > LARGEST_CODE or value % 1 > 0):
                values[key] = NO_CODE
        values[-2] = block.times[row] // HOUR % (DAY // HOUR)
        values[-1] = block.times[row] // HOUR % (WEEK // HOUR)
        for key, value in enumerate(values):
            place, unseen = -1, math.nan
            if math.isfinite(value):
                place, unseen = self.means.find(key_of(key, 0, value)), 0.0
            for at in range(width):
                known = self.means.values[place, 1 + at] if place >= 0 else unseen
                work.features[row, self.first + key * width + at] = known


def add_value_means(assembly: Assembly, shape: Shape, whole: Labels, recent: Labels) -> None:
    """For the columns of categories, those of numbers, which may hold codes, and the hours."""
    categories = range(shape.numbers, shape.numbers + min(shape.categories, FOLLOWED_COLUMNS))
    columns, means = [*categories, *range(min(shape.numbers, FOLLOWED_COLUMNS))], []
    for at in columns:
        means.append(Feature(f"column {at}, mean label for its value", "", at, history=False))
        means.append(Feature(f"column {at}, recent labels for its value", "recent labels of like rows", at))
    for hour in HOURS:
        means.append(Feature(f"mean label for the {hour}", "calendar", history=False))
        means.append(Feature(f"recent labels for the {hour}", "recent labels at like times"))
    state = ValueMeans(
        means=Lookup.empty(1 + len(RATES) * whole.size),
        usual=np.zeros(whole.size),
        labels=counters(),
        quantities=counters(len(columns) + len(HOURS)),
        columns=np.array(columns, np.int64),
        numbers=shape.numbers,
        whole=whole,
        recent=recent,
        first=assembly.new_features([feature for mean in means for feature in vector_of(mean, whole)]),
    )
    assembly.add("values", Stage(with_notes(state, HEAD + len(state.quantities))))
