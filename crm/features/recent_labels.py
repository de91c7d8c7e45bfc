"""Features from the latest labels: those of the row's group, and those of all groups."""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, with_room
from crm.engine.assembly import Feature
from crm.engine.blocks import Block
from crm.engine.kernels import part
from crm.engine.stages import NONE, Work, stepping
from crm.features.units import FARTHEST, LEVEL, UNIT, Units, clipped, fade, vector_of

# A fading mean at the rate 2 / (n + 1) is about as old as the mean of the last n labels.
RATES = np.array([1, 1 / 2, 1 / 5, 1 / 25, 1 / 125, 0])
LEVEL_MEAN, WHOLE_MEAN, SECOND_LATEST, THIRD_LATEST, MEANS = 3, 5, 6, 7, 8
SHARED_RATES = np.array([1 / 5, 1 / 25, 1 / 125, 1 / 600])
COUNT, NEWEST, RUN, DEVIATION, WHOLE_DEVIATION, RECENT_DEVIATION, LOWEST, HIGHEST, FACTS = range(9)
GROUP, STEP, NOTES = 0, 1, 4  # the notes end with the row's level and unit
ALL = 0  # the first row of the arrays, which the groups' rows follow


def features(units: Units) -> list[Feature]:
    """In the order in which they are written."""
    means = [
        Feature("latest label", "latest label"),
        *(Feature(f"mean label at rate {rate:g}", "recent labels") for rate in RATES[1:WHOLE_MEAN]),
        Feature("mean of all labels", "all labels so far"),
        Feature("second latest label", "latest label"),
        Feature("third latest label", "latest label"),
        *(
            Feature(f"mean label of all groups at rate {rate:.3g}", "other groups' recent labels")
            for rate in SHARED_RATES
        ),
    ]
    facts = ["number of labels", "age of the latest label", "length of the current run"]
    found = [one for mean in means for one in vector_of(mean, units)] + [
        Feature(fact, fact) for fact in facts
    ]
    if units.numbers:
        found += [
            Feature("latest label as it is", "recent labels"),
            Feature("recent level", "recent labels"),
            Feature("recent variation", "recent variation"),
        ]
    return found


def forecasts(first: int) -> dict[str, tuple[int, int]]:
    """The places of the features that forecast a number, each with no second one to add."""
    return {name: (first + at, NONE) for at, name in enumerate(["latest label", "mean of 3", "mean of 10"])}


@stepping
class RecentLabels(NamedTuple):
    """For numbers it also tames wild labels for all later stages, and writes two columns of scores.

    The first has the group's recent level and unit, and the second those of all its labels.
    """

    means: Floats  # (1 + groups, MEANS, label's vector)
    facts: Floats  # (1 + groups, FACTS)
    shared: Floats  # fading means over all groups, of labels relative to their group's level
    units: Units
    first: int  # of its features

    @staticmethod
    def fresh(units: Units, first: int) -> "RecentLabels":
        shared = np.zeros((len(SHARED_RATES), units.size))
        return RecentLabels(np.zeros((0, MEANS, units.size)), np.zeros((0, FACTS)), shared, units, first)

    def has_room(self, block: Block, step: int) -> bool:
        return block.groups_in(step) < len(self.means)

    def grown(self, block: Block, step: int) -> "RecentLabels":
        rows = block.groups_in(step) + 1
        return self._replace(means=with_room(self.means, rows), facts=with_room(self.facts, rows))

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        group, units = int(notes[GROUP]), self.units
        if units.numbers:
            block.batch_y[row] = _tamed(
                self.facts[group], self.means[group, LEVEL_MEAN, 0], block.batch_y[row]
            )
        label = block.batch_y[row]
        for owner in (ALL, group):
            _add(self.means[owner], self.facts[owner], units, label)
            self.facts[owner, NEWEST] = max(self.facts[owner, NEWEST], notes[STEP])
        for at in range(units.size):
            value = clipped((units.entry(label, at) - notes[2 + LEVEL]) / notes[2 + UNIT], FARTHEST / 5)
            for mean, rate in enumerate(SHARED_RATES):
                self.shared[mean, at] = fade(self.shared[mean, at], value, rate, self.facts[ALL, COUNT])

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        group, units, out = block.groups[row] + 1, self.units, work.features[row, self.first :]
        means, facts = self.means[group], self.facts[group]
        if units.numbers:
            owner = group if facts[COUNT] else ALL  # a new group starts from all the others
            for column, mean, deviation in ((0, LEVEL_MEAN, DEVIATION), (1, WHOLE_MEAN, WHOLE_DEVIATION)):
                scores, level = work.scores[row, units.column + column], self.means[owner, mean, 0]
                unit = max(self.facts[owner, deviation], 1e-9 * abs(level), 1e-100)
                scores[LEVEL], scores[UNIT] = level, unit if self.facts[owner, COUNT] else math.nan
        notes[GROUP], notes[STEP] = group, block.first_step + step
        notes[2 + LEVEL], notes[2 + UNIT] = units.level(work, row), units.unit(work, row)
        known, others = 1.0 if facts[COUNT] else math.nan, facts[COUNT] < self.facts[ALL, COUNT]
        for at in range(units.size):
            for mean in range(MEANS):
                out[mean * units.size + at] = known * units.relative(work, row, means[mean, at])
            for mean in range(len(SHARED_RATES)):
                out[(MEANS + mean) * units.size + at] = self.shared[mean, at] if others else math.nan
        out = out[(MEANS + len(SHARED_RATES)) * units.size :]
        out[0], out[1], out[2] = min(facts[COUNT], 100), known * (notes[STEP] - facts[NEWEST]), facts[RUN]
        if units.numbers:
            out[3], out[4] = clipped(known * means[0, 0], 1e30), clipped(notes[2 + LEVEL], 1e30)
            out[5] = facts[RECENT_DEVIATION] / notes[2 + UNIT]


@part
def _tamed(facts: Floats, level: float, label: float) -> float:
    """Limit a label to two ranges, or the level, outside the recent range. A lasting jump takes a few."""
    low, high = facts[LOWEST], facts[HIGHEST]
    reach = max(2 * (high - low), abs(level)) if facts[COUNT] >= 20 else 30 * max(abs(low), abs(high))
    if reach:
        label = min(max(label, low - reach), high + reach)
    if facts[COUNT]:
        facts[LOWEST], facts[HIGHEST] = low + 0.001 * (level - low), high + 0.001 * (level - high)
    else:
        facts[LOWEST] = facts[HIGHEST] = label
    facts[LOWEST], facts[HIGHEST] = min(facts[LOWEST], label), max(facts[HIGHEST], label)
    return label


@part
def _add(means: Floats, facts: Floats, units: Units, label: float) -> None:
    facts[COUNT] += 1
    count, same = facts[COUNT], True
    if units.numbers:  # one label has no deviation yet, so a fifth of its size stands in
        gaps = abs(label - means[LEVEL_MEAN, 0]), abs(label - means[WHOLE_MEAN, 0]), abs(label - means[0, 0])
        for at, rate in enumerate((0.01, 0.0, 0.1)):
            gap = gaps[at] if count > 1 else abs(label) / 5
            facts[DEVIATION + at] = fade(facts[DEVIATION + at], gap, rate, max(count - 1, min(count, 2.0)))
    for at in range(units.size):
        value = units.entry(label, at)
        same &= value == means[0, at]
        means[THIRD_LATEST, at] = means[SECOND_LATEST, at] if count > 2 else value
        means[SECOND_LATEST, at] = means[0, at] if count > 1 else value
        for mean, rate in enumerate(RATES):
            means[mean, at] = value if rate == 1 else fade(means[mean, at], value, rate, count)
    facts[RUN] = facts[RUN] + 1 if same else 0
