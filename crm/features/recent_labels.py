"""Features from the latest labels: those of the row's group, and those of all groups."""

import math
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, with_room
from crm.engine.assembly import Assembly, Feature
from crm.engine.blocks import Block
from crm.engine.kernels import part
from crm.engine.maths import clipped, fade
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.features.labels import FARTHEST, LARGEST_FEATURE, LEVEL, SPREAD, Labels, vector_of

# A fading mean at the rate 2 / (n + 1) is about as old as the mean of the last n labels.
RATES = np.array([1, 1 / 2, 1 / 5, 1 / 25, 1 / 125, 0])
LATEST, LEVEL_MEAN, WHOLE_MEAN, SECOND_LATEST, THIRD_LATEST, MEANS = 0, 3, 5, 6, 7, 8
SHARED_RATES = np.array([1 / 5, 1 / 25, 1 / 125, 1 / 600])
SHARED_LIMIT = FARTHEST / 5  # on what one group's label counts as for the others
COUNT, NEWEST, RUN, DEVIATION, WHOLE_DEVIATION, RECENT_DEVIATION, LOWEST, HIGHEST, FACTS = range(9)
GROUP, STEP, ROW_LEVEL, ROW_SPREAD, NOTES = range(5)
ALL = 0  # the first row of the arrays, which the groups' rows follow
MANY = 100  # labels, above which a group's are not counted as a feature

DEVIATION_RATE, RECENT_DEVIATION_RATE = 0.01, 0.1
RANGE_RATE = 0.001  # at which the range of a group's labels closes in on their level
RANGE_KNOWN = 20  # labels. Until then, one is wild only if it is ...
WILD_FACTOR = 30  # ... so many times the largest so far outside their range

MEAN_FEATURES = [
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
FACT_FEATURES = [
    Feature(fact, fact)
    for fact in ("number of labels", "age of the latest label", "length of the current run")
]
NUMBER_FEATURES = [
    Feature("latest label as it is", "recent labels"),
    Feature("recent level", "recent labels"),
    Feature("recent variation", "recent variation"),
]
# Simple forecasts of a number, each with the features whose sum it is.
FORECASTS = {
    "latest label": ["latest label"],
    "mean of 3": ["mean label at rate 0.5"],
    "mean of 10": ["mean label at rate 0.2"],
}


@stepping
class RecentLabels(NamedTuple):
    means: Floats  # (1 + groups, MEANS, label's vector)
    facts: Floats  # (1 + groups, FACTS)
    shared: Floats  # fading means over all groups, of labels relative to their group's level
    labels: Any
    first: int  # of its features

    def has_room(self, block: Block, step: int) -> bool:
        return block.groups_in(step) < len(self.means)

    def grown(self, block: Block, step: int) -> "RecentLabels":
        rows = block.groups_in(step) + 1
        return self._replace(means=with_room(self.means, rows), facts=with_room(self.facts, rows))

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        _learn(self, block.batch_y[row], notes)

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        _describe(self, block, step, row, work, notes)


@stepping
class RecentNumbers(RecentLabels):
    """It also tames wild labels for all later stages, and writes the scores of two experts.

    The first has the group's recent level and spread, and the second those of all its labels.
    """

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        group = int(notes[GROUP])
        label = _tamed(self.facts[group], self.means[group, LEVEL_MEAN, 0], block.batch_y[row])
        block.batch_y[row] = label
        for owner in (ALL, group):
            _follow_deviations(self.means[owner], self.facts[owner], label)
        _learn(self, label, notes)

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        group = block.groups[row] + 1
        known = self.facts[group, COUNT] > 0
        owner = group if known else ALL  # a new group starts from all the others
        means, facts, expert = self.means[owner], self.facts[owner], self.labels.expert
        _write_level(work.scores[row, expert], means[LEVEL_MEAN, 0], facts[DEVIATION], facts[COUNT])
        _write_level(work.scores[row, expert + 1], means[WHOLE_MEAN, 0], facts[WHOLE_DEVIATION], facts[COUNT])
        out = work.features[row, _describe(self, block, step, row, work, notes) :]
        out[0] = clipped(means[LATEST, 0], LARGEST_FEATURE) if known else math.nan
        out[1] = clipped(notes[ROW_LEVEL], LARGEST_FEATURE)
        out[2] = self.facts[group, RECENT_DEVIATION] / notes[ROW_SPREAD]


@part
def _learn(self: RecentLabels, label: float, notes: Floats) -> None:
    for owner in (ALL, int(notes[GROUP])):
        _follow_means(self.means[owner], self.facts[owner], self.labels, label)
        self.facts[owner, NEWEST] = max(self.facts[owner, NEWEST], notes[STEP])
    for at in range(self.labels.size):
        value = clipped((self.labels.entry(label, at) - notes[ROW_LEVEL]) / notes[ROW_SPREAD], SHARED_LIMIT)
        for mean, rate in enumerate(SHARED_RATES):
            self.shared[mean, at] = fade(self.shared[mean, at], value, rate, self.facts[ALL, COUNT])


@part
def _describe(self: RecentLabels, block: Block, step: int, row: int, work: Work, notes: Floats) -> int:
    """Write the row's notes, and its features of means and facts. Returns the position of the next one."""
    group, labels, size = block.groups[row] + 1, self.labels, self.labels.size
    means, facts, out = self.means[group], self.facts[group], work.features[row, self.first :]
    notes[GROUP] = group
    notes[STEP] = block.first_step + step
    notes[ROW_LEVEL] = labels.level(work, row)
    notes[ROW_SPREAD] = labels.spread(work, row)
    known, has_others = facts[COUNT] > 0, facts[COUNT] < self.facts[ALL, COUNT]
    for at in range(size):
        for mean in range(MEANS):
            out[mean * size + at] = labels.relative(work, row, means[mean, at]) if known else math.nan
        for mean in range(len(SHARED_RATES)):
            out[(MEANS + mean) * size + at] = self.shared[mean, at] if has_others else math.nan
    end = (MEANS + len(SHARED_RATES)) * size
    out[end] = min(facts[COUNT], MANY)
    out[end + 1] = notes[STEP] - facts[NEWEST] if known else math.nan
    out[end + 2] = facts[RUN]
    return int(self.first + end + 3)


@part
def _follow_means(means: Floats, facts: Floats, labels: Labels, label: float) -> None:
    facts[COUNT] += 1
    count, same = facts[COUNT], True
    for at in range(labels.size):
        value = labels.entry(label, at)
        same &= value == means[LATEST, at]
        means[THIRD_LATEST, at] = means[SECOND_LATEST, at] if count > 2 else value
        means[SECOND_LATEST, at] = means[LATEST, at] if count > 1 else value
        means[LATEST, at] = value
        for mean in range(LATEST + 1, len(RATES)):
            means[mean, at] = fade(means[mean, at], value, RATES[mean], count)
    facts[RUN] = facts[RUN] + 1 if same else 0


@part
def _follow_deviations(means: Floats, facts: Floats, label: float) -> None:
    """Before the label joins the means."""
    if not facts[COUNT]:  # one label has no deviation yet, so a fifth of its size stands in
        facts[DEVIATION] = facts[WHOLE_DEVIATION] = facts[RECENT_DEVIATION] = abs(label) / 5
        return
    count = max(facts[COUNT], 2.0)
    facts[DEVIATION] = fade(facts[DEVIATION], abs(label - means[LEVEL_MEAN, 0]), DEVIATION_RATE, count)
    facts[WHOLE_DEVIATION] = fade(facts[WHOLE_DEVIATION], abs(label - means[WHOLE_MEAN, 0]), 0.0, count)
    change = abs(label - means[LATEST, 0])
    facts[RECENT_DEVIATION] = fade(facts[RECENT_DEVIATION], change, RECENT_DEVIATION_RATE, count)


@part
def _write_level(scores: Floats, level: float, deviation: float, labels: float) -> None:
    """Even a constant has a tiny spread, so that one can divide by it."""
    scores[LEVEL] = level
    scores[SPREAD] = max(deviation, 1e-9 * abs(level), 1e-100) if labels else math.nan


@part
def _tamed(facts: Floats, level: float, label: float) -> float:
    """Limit a label to two ranges, or the level, outside the recent range. A lasting jump takes a few."""
    low, high = facts[LOWEST], facts[HIGHEST]
    if facts[COUNT] >= RANGE_KNOWN:
        reach = max(2 * (high - low), abs(level))
    else:
        reach = WILD_FACTOR * max(abs(low), abs(high))
    if reach:
        label = min(max(label, low - reach), high + reach)
    if facts[COUNT]:
        facts[LOWEST] = min(low + RANGE_RATE * (level - low), label)
        facts[HIGHEST] = max(high + RANGE_RATE * (level - high), label)
    else:
        facts[LOWEST] = facts[HIGHEST] = label
    return label


def add_recent_classes(assembly: Assembly, labels: Labels) -> None:
    _add(assembly, RecentLabels, labels, FACT_FEATURES)


def add_recent_numbers(assembly: Assembly, labels: Labels) -> None:
    _add(assembly, RecentNumbers, labels, FACT_FEATURES + NUMBER_FEATURES)


def _add(assembly: Assembly, kind: type[RecentLabels], labels: Labels, facts: list[Feature]) -> None:
    means = [feature for mean in MEAN_FEATURES for feature in vector_of(mean, labels)]
    state = kind(
        means=np.zeros((0, MEANS, labels.size)),
        facts=np.zeros((0, FACTS)),
        shared=np.zeros((len(SHARED_RATES), labels.size)),
        labels=labels,
        first=assembly.new_features(means + facts),
    )
    assembly.add("recent labels", Stage(with_notes(state, NOTES)))
