"""Features from a group's labels at the same point of two periods, such as a day and a week."""

import math
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Singles, with_room
from crm.engine.assembly import Assembly, Feature
from crm.engine.blocks import Block
from crm.engine.kernels import part
from crm.engine.lookup import Lookup, key_of
from crm.engine.maths import clipped, fade
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.features.calendar import LONG, SHORT, Calendar
from crm.features.labels import FARTHEST, Labels, vector_of

PERIODS = {SHORT: "short", LONG: "long"}
SLOT, KINDS = 2, 3  # a key is that of a point in one of the two periods, or of one slot of time
BACK = 4  # periods
PROFILE_LIFE = 9  # a point in a period is remembered so many times longer than a slot
PROFILE_RATES = np.array([0.25, 0.05])

# For each period: the label one period back, the median of BACK, two fading means, and the two slots beside.
LAST, MEDIAN, FAST, SLOW, BEFORE, AFTER, VALUES = range(7)
NAMES = [
    f"{value} of the {period} season"
    for period in PERIODS.values()
    for value in ("last label", "median label", "fast mean", "slow mean", "label before", "label after")
]

FOLLOWED = np.array([FAST, SLOW, VALUES + MEDIAN, VALUES + FAST])  # the values whose errors are features too
ERROR_RATES = np.array([1, 0.25, 0.04])
SLOW_ERROR, MEAN_LABEL, COUNT, ERROR_FACTS = range(2, 6)  # of a followed value, after its errors
LEAST_RATIO, MOST_RATIO = 0.3, 3.0

GROUP, TIME, HEAD = range(3)  # of a row's notes, which end with the followed values


@stepping
class SeasonalLabels(NamedTuple):
    calendar: Calendar
    labels: Lookup  # of a slot or a point in a period: their number, and two fading means of their vectors
    errors: Floats  # (groups, followed values, ERROR_FACTS)
    values: Scratch[Floats]  # (2 · VALUES, label's vector)
    earlier: Scratch[Floats]  # the labels of the last BACK periods, sorted
    vectors: Any
    first: int  # of its features

    def has_room(self, block: Block, step: int) -> bool:
        keys = KINDS * len(block.revealed(step))
        return self.labels.takes(keys) and block.groups_in(step) <= len(self.errors)

    def grown(self, block: Block, step: int) -> "SeasonalLabels":
        labels = self.labels.with_keys(KINDS * len(block.revealed(step)), self.calendar.latest[0])
        return self._replace(labels=labels, errors=with_room(self.errors, block.groups_in(step)))

    def reveal(self, block: Block, step: int, work: Work) -> None:
        self.calendar.begin(block, step)

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        if math.isnan(notes[TIME]):
            return
        calendar, size, label, group = self.calendar, self.vectors.size, block.batch_y[row], int(notes[GROUP])
        slot, reach = calendar.slot(notes[TIME]), (BACK + 1) * calendar.period(LONG) * calendar.seconds()
        for kind in range(KINDS):
            expiry = notes[TIME] + (reach if kind == SLOT else reach * PROFILE_LIFE)
            entry = self.labels.values[self.labels.enter(_key(self, kind, group, slot), expiry)]
            entry[0] += 1
            for at in range(2 * size):
                rate = 0.0 if kind == SLOT else PROFILE_RATES[at // size]
                entry[1 + at] = fade(entry[1 + at], self.vectors.entry(label, at % size), rate, entry[0])
        if size == 1:
            for at in range(len(FOLLOWED)):
                _follow_errors(self.errors[group, at], label, label - notes[HEAD + at])

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        vectors, values, out = self.vectors, self.values, work.features[row, self.first :]
        notes[GROUP] = group = block.groups[row]
        notes[TIME] = block.times[row]
        values[:] = math.nan
        if not math.isnan(notes[TIME]):
            for period in (SHORT, LONG):
                _look_back(self, group, self.calendar.slot(notes[TIME]), period)
        for value in range(len(values)):
            for at in range(vectors.size):
                out[value * vectors.size + at] = vectors.relative(work, row, values[value, at])
        for at in range(len(FOLLOWED)):
            notes[HEAD + at] = usual = values[FOLLOWED[at], 0]
            if vectors.size == 1:
                own = out[len(values) + at * (len(ERROR_RATES) + 1) :]
                _write_departures(own, self.errors[group, at], usual, vectors, work, row)


@part
def _key(self: SeasonalLabels, kind: int, group: int, slot: int) -> int:
    place = slot if kind == SLOT else slot % self.calendar.period(kind)
    return key_of(KINDS * self.calendar.kind[0] + kind, group, place)


@part
def _follow_errors(errors: Floats, label: float, error: float) -> None:
    if not math.isnan(error):
        errors[COUNT] += 1
        errors[MEAN_LABEL] = fade(errors[MEAN_LABEL], label, ERROR_RATES[SLOW_ERROR], errors[COUNT])
        for place, rate in enumerate(ERROR_RATES):
            errors[place] = fade(errors[place], error, rate, errors[COUNT])


@part
def _write_departures(
    out: Singles, errors: Floats, usual: float, vectors: Labels, work: Work, row: int
) -> None:
    for place in range(len(ERROR_RATES)):
        out[place] = clipped(errors[place] / vectors.spread(work, row), FARTHEST)
    # The season times the ratio of the recent labels to it, for seasons that grow with the level.
    expected, ratio = errors[MEAN_LABEL] - errors[SLOW_ERROR], 1.0
    if expected > 0:
        ratio = min(max(errors[MEAN_LABEL] / expected, LEAST_RATIO), MOST_RATIO)
    out[len(ERROR_RATES)] = vectors.relative(work, row, usual * ratio)


@part
def _look_back(self: SeasonalLabels, group: int, slot: int, period: int) -> None:
    """Fill in one period's `values`."""
    labels, size = self.labels, self.vectors.size
    slots, values = self.calendar.period(period), self.values[period * VALUES :]
    profile = labels.find(_key(self, period, group, slot))
    before = labels.find(_key(self, SLOT, group, slot - slots - 1))
    after = labels.find(_key(self, SLOT, group, slot - slots + 1))
    for at in range(size):
        if profile >= 0:
            values[FAST, at] = labels.values[profile, 1 + at]
            values[SLOW, at] = labels.values[profile, 1 + size + at]
        if before >= 0:
            values[BEFORE, at] = labels.values[before, 1 + at]
        if after >= 0:
            values[AFTER, at] = labels.values[after, 1 + at]
        found, total = 0, 0.0
        for back in range(1, BACK + 1):
            place = labels.find(_key(self, SLOT, group, slot - back * slots))
            if place >= 0:
                label = labels.values[place, 1 + at]
                if not found:
                    values[LAST, at] = label
                _insert_in_order(self.earlier, found, label)
                found += 1
                total += label
        if found:
            values[MEDIAN, at] = self.vectors.typical(self.earlier[:found], total)


@part
def _insert_in_order(values: Floats, count: int, value: float) -> None:
    rank = count
    while rank and values[rank - 1] > value:
        values[rank] = values[rank - 1]
        rank -= 1
    values[rank] = value


def add_seasons(assembly: Assembly, labels: Labels) -> None:
    features = []
    for value, name in enumerate(NAMES):
        features += vector_of(Feature(name, f"same time a {PERIODS[value // VALUES]} period back"), labels)
    if labels.size == 1:
        for name in (NAMES[value] for value in FOLLOWED):
            departures = [*(f"{name}, error at rate {rate:g}" for rate in ERROR_RATES), f"{name}, scaled"]
            features += [Feature(departure, "recent departure from the season") for departure in departures]
    state = SeasonalLabels(
        calendar=Calendar.fresh(),
        labels=Lookup.empty(1 + 2 * labels.size),
        errors=np.zeros((0, len(FOLLOWED), ERROR_FACTS)),
        values=np.zeros((len(NAMES), labels.size)),
        earlier=np.zeros(BACK),
        vectors=labels,
        first=assembly.new_features(features),
    )
    assembly.add("seasons", Stage(with_notes(state, HEAD + len(FOLLOWED))))


def forecasts() -> dict[str, list[str]]:
    """Simple forecasts of a number, each with the features whose sum it is."""
    found = {NAMES[value]: [NAMES[value]] for value in (LAST, MEDIAN, VALUES + LAST, VALUES + MEDIAN)}
    for name in (NAMES[value] for value in FOLLOWED):
        for rate in ERROR_RATES:
            found[f"{name} plus its error at rate {rate:g}"] = [name, f"{name}, error at rate {rate:g}"]
        found[f"{name}, scaled"] = [f"{name}, scaled"]
    return found
