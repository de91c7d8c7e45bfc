"""The experts of `auto` that look at the labels of the row's group alone."""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, with_room
from crm.engine.blocks import Block
from crm.engine.stages import Work, stepping
from crm.engine.state import Scratch
from crm.engine.targets import FORECAST
from crm.features.units import Units

GROUP_EXPERTS = "group shares", "recent group shares", "latest label"
PRIOR_ROWS = 20  # of all groups' shares, that a group starts with
KEPT = 0.95  # of the recent shares, at each label
RECORD_KEPT = 0.999


@stepping
class GroupShares(NamedTuple):
    """Three columns: a group's class shares, its recent ones, and its latest class at the odds so far."""

    counts: Floats  # (groups, 2, classes)
    latest: Ints  # of each group: 1 + its latest class, or 0
    totals: Floats  # of each class
    record: Floats  # how often the latest class was wrong, and how often right
    column: int

    @staticmethod
    def fresh(classes: int, column: int) -> "GroupShares":
        totals = np.full(classes, 1 / classes)
        return GroupShares(np.zeros((0, 2, classes)), np.zeros(0, np.int64), totals, np.zeros(2), column)

    def has_room(self, block: Block, step: int) -> bool:
        return block.groups_in(step) <= len(self.latest)

    def grown(self, block: Block, step: int) -> "GroupShares":
        groups = block.groups_in(step)
        return self._replace(counts=with_room(self.counts, groups), latest=with_room(self.latest, groups))

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        counts, label = self.counts[int(notes[0])], int(block.batch_y[row])
        for at in range(len(self.totals)):
            counts[0, at], counts[1, at] = counts[0, at] + (at == label), KEPT * counts[1, at] + (at == label)
        self.totals[label] += 1
        self.latest[int(notes[0])] = 1 + label
        for right in range(2 if notes[1] else 0):
            self.record[right] = RECORD_KEPT * self.record[right] + (right == (notes[1] == 1 + label))

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        group, scores, labels = block.groups[row], work.scores[row, self.column :], 0.0
        notes[0], notes[1] = group, self.latest[group]
        for total in self.totals:
            labels += total
        odds = (self.record[1] + 1) / (self.record[0] + 1) * max(len(self.totals) - 1, 1)
        odds = max(odds, 1.0)  # a mix trusts this from the start, so it must not bet on a change
        for at, total in enumerate(self.totals):
            scores[0, at] = math.log(self.counts[group, 0, at] + PRIOR_ROWS * total / labels)
            scores[1, at] = math.log(self.counts[group, 1, at] + 2 * total / labels)
            scores[2, at] = math.log(odds) if notes[1] == 1 + at else 0.0


@stepping
class Sums(NamedTuple):
    """Forecasts that are the sum of two features. Where the first is missing, the latest label stands in."""

    terms: Scratch[Ints]  # the features' places, or NONE; the very first is that of the latest label
    units: Units
    column: int

    def predict(self, block: Block, step: int, work: Work) -> None:
        for row in block.predicted(step):
            features, level, unit = (
                work.features[row],
                self.units.level(work, row),
                self.units.unit(work, row),
            )
            for at in range(len(self.terms)):
                first, second = self.terms[at, 0], self.terms[at, 1]
                value = features[first] + (features[second] if second >= 0 else 0.0)
                value = features[self.terms[0, 0]] if math.isnan(value) else value
                work.scores[row, self.column + at, FORECAST] = (
                    level if math.isnan(value) else level + unit * value
                )
