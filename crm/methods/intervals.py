"""90% intervals around any forecast, from its errors as they were made.

A half-width is the group's recent absolute error times exp(θ). Each revealed label moves θ up if it lay
outside and down if not, so the share outside tends to 10% whatever the dependence: this is quantile tracking
(Angelopoulos, Candès and Tibshirani, 2023). A second parameter balances the misses above and below.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters, with_room
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows
from crm.engine.kernels import part
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.engine.targets import FORECAST, HIGH, LOW, Numbers
from crm.methods.base import Assembly, Setting

MISSED = 0.1
START = 0.75  # θ for normal errors
FADING = 0.03  # the weight of the latest error
WILD = 10.0  # times the usual error, which is the most that one counts as

# A moment and an age are two numbers each: in steps, and in seconds if the rows have times.
LABELS, LEVEL, SPREAD, NEWEST = range(4)  # of a group; the last is the moment of its newest labelled row
ERRORS, ERROR = range(2)  # of a group and column
WIDTH, SKEW = range(2)  # of a column
GROUP, NUMBER, MOMENT, AGE, HEAD = 0, 1, 2, 4, 6  # of an open row, followed by four values for each column
FACTOR = 3  # after the three scores: how much the row's level widened its interval


@stepping
class Intervals(NamedTuple):
    groups: Floats  # (groups, 5)
    whole: Floats  # the labels, level and spread of all groups together
    errors: Floats  # (groups, columns, 2)
    shapes: Floats  # (columns, 2)
    usual_age: Floats  # the most that has lately lain between a row and its group's newest label
    counts: Ints  # the rows so far, and the negative labels
    open: OpenRows
    columns: Scratch[Ints]

    def has_room(self, block: Block, step: int) -> bool:
        size = HEAD + 4 * len(self.columns)
        return block.groups_in(step) <= len(self.groups) and self.open.fits_each(block, step, size)

    def grown(self, block: Block, step: int) -> "Intervals":
        groups, errors = (with_room(array, block.groups_in(step)) for array in (self.groups, self.errors))
        size = HEAD + 4 * len(self.columns)
        return self._replace(groups=groups, errors=errors, open=self.open.room_for_each(block, step, size))

    def reveal(self, block: Block, step: int, work: Work) -> None:
        for row in block.revealed(step):
            (start, stop), label = self.open.take(block.batch_rows[row]), block.batch_y[row]
            kept = self.open.values[start:stop]
            self.counts[1] += label < 0
            if not math.isnan(kept[AGE]):  # a forecast from no labels says nothing of the later ones
                _learn_errors(self, kept, label)
            group = self.groups[int(kept[GROUP])]
            for unit in range(2):
                if not math.isnan(kept[AGE + unit]):
                    self.usual_age[unit] = max(self.usual_age[unit] * 0.999, kept[AGE + unit])
                if not (group[LABELS] and group[NEWEST + unit] >= kept[MOMENT + unit]):
                    group[NEWEST + unit] = kept[MOMENT + unit]
            _follow_level(group, label)
            _follow_level(self.whole, label)
        self.open.tidy()

    def predict(self, block: Block, step: int, work: Work) -> None:
        size, least = HEAD + 4 * len(self.columns), -math.inf if self.counts[1] else 0.0
        for row in block.predicted(step):
            start, group = self.open.claim(size), self.groups[block.groups[row]]
            kept = self.open.values[start : start + size]
            kept[GROUP], kept[NUMBER], overdue = block.groups[row], self.counts[0], 0.0
            kept[MOMENT], kept[MOMENT + 1] = block.first_step + step, block.times[row]
            for unit in range(2):
                age = kept[MOMENT + unit] - group[NEWEST + unit] if group[LABELS] else math.nan
                kept[AGE + unit] = age
                if age > self.usual_age[unit] > 0:
                    overdue = max(overdue, age / self.usual_age[unit] - 1)
            for at, column in enumerate(self.columns):
                scores, errors = work.scores[row, column], self.errors[block.groups[row], at]
                forecast = max(scores[FORECAST] if math.isfinite(scores[FORECAST]) else group[LEVEL], least)
                factor = 1.0
                if least == 0 and group[LEVEL] > 0:  # as with counts, larger values vary more
                    factor = math.sqrt(min(0.2 + 0.8 * forecast / group[LEVEL], 9.0))
                error = errors[ERROR] if errors[ERRORS] else group[SPREAD]
                if not group[LABELS] and self.whole[LABELS]:  # a new group may be like any other
                    error = self.whole[SPREAD] + abs(forecast - self.whole[LEVEL])
                if overdue > 0:
                    error = _widened(error, group[SPREAD], overdue)
                half, skew = (
                    factor * error * math.exp(self.shapes[at, WIDTH]),
                    math.exp(self.shapes[at, SKEW]),
                )
                scores[FORECAST], scores[HIGH] = forecast, forecast + half * skew
                scores[LOW] = max(forecast - half / skew, least)
                for j in range(4):
                    kept[HEAD + 4 * at + j] = factor if j == FACTOR else scores[j]
            self.open.keep(block.rows[row], start, start + size)
            self.counts[0] += 1


@part
def _follow_level(own: Floats, label: float) -> None:
    own[LABELS] += 1
    gap, rate = label - own[LEVEL], max(1 / own[LABELS], FADING / 3)
    if own[LABELS] > 2 and own[SPREAD]:
        gap = min(max(gap, -WILD * own[SPREAD]), WILD * own[SPREAD])
    own[LEVEL] += rate * gap
    own[SPREAD] += rate * (abs(gap) - own[SPREAD]) if own[LABELS] > 1 else 0.3 * abs(label)


@part
def _learn_errors(self: Intervals, kept: Floats, label: float) -> None:
    """With late labels θ moves more slowly, since it would overshoot before the first effects are seen."""
    rate = min(0.05, 1 / (self.counts[0] - kept[NUMBER]))
    for at in range(len(self.columns)):
        own, shape, errors = kept[HEAD + 4 * at :], self.shapes[at], self.errors[int(kept[GROUP]), at]
        above, below = int(label > own[HIGH]), int(label < own[LOW])
        shape[WIDTH] = min(max(shape[WIDTH] + rate * (above + below - MISSED), -3.0), 5.0)
        shape[SKEW] = min(max(shape[SKEW] + rate * (above - below) / 2, -0.7), 0.7)
        error = abs(label - own[FORECAST]) / own[FACTOR]
        if errors[ERRORS] > 2 and errors[ERROR]:
            error = min(error, WILD * max(errors[ERROR], self.groups[int(kept[GROUP]), SPREAD]))
        errors[ERRORS] += 1
        errors[ERROR] += max(1 / errors[ERRORS], FADING) * (error - errors[ERROR])


@part
def _widened(error: float, spread: float, overdue: float) -> float:
    """Beyond the usual horizon, errors grow like a random walk's, and then slowly past the labels' spread."""
    most = max(spread, 1.5 * error)
    if not most:
        return 0.0
    share = 1 - math.exp(-overdue * max((error / most) ** 2, 0.01))
    return math.sqrt(error**2 + (most**2 - error**2) * share) * (1 + 0.05 * math.log1p(overdue))


def add_intervals(setting: Setting, assembly: Assembly, experts: Sequence[str]) -> None:
    """Give these experts' forecasts their intervals. Until a label is negative, neither goes below 0."""
    if isinstance(setting.shape.target, Numbers):
        size, columns = len(experts), [assembly.columns[name] for name in experts]
        arrays = np.zeros((0, 5)), np.zeros(3), np.zeros((0, size, 2)), np.tile([START, 0.0], (size, 1))
        state = Intervals(*arrays, np.zeros(2), counters(2), OpenRows.empty(), np.array(columns, np.int64))
        assembly.add("intervals", Stage(state), experts=experts)
