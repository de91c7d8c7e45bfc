"""Features from a group's labels at the same point of two periods, such as a day and a week."""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, with_room
from crm.engine.assembly import Feature
from crm.engine.blocks import Block
from crm.engine.kernels import part
from crm.engine.lookup import Lookup, key_of
from crm.engine.stages import NONE, Work, stepping
from crm.engine.state import Scratch
from crm.features.calendar import Calendar
from crm.features.units import FARTHEST, Units, clipped, fade, vector_of

BACK = 4  # periods
# For each period: the label one period back, the median of BACK, two fading means, and the two slots beside.
LAST, MEDIAN, FAST, SLOW, BEFORE, AFTER, VALUES = range(7)
PERIODS = "short", "long"
NAMES = [
    f"{value} of the {period} season"
    for period in PERIODS
    for value in ("last label", "median label", "fast mean", "slow mean", "label before", "label after")
]
PROFILE_RATES = np.array([0.25, 0.05])
FOLLOWED = np.array([FAST, SLOW, VALUES + MEDIAN, VALUES + FAST])  # the values whose errors are features too
ERROR_RATES = np.array([1, 0.25, 0.04])
GROUP, TIME, HEAD = range(3)
NOTES = HEAD + len(FOLLOWED)
SLOT = 2  # as a kind of key, after the two periods


def features(units: Units) -> list[Feature]:
    """In the order in which they are written."""
    found = []
    for value, name in enumerate(NAMES):
        found += vector_of(Feature(name, f"same time a {PERIODS[value // VALUES]} period back"), units)
    if units.size == 1:
        names = [name for value in FOLLOWED for name in _departures(value)]
        found += [Feature(name, "recent departure from the season") for name in names]
    return found


def _departures(value: int) -> list[str]:
    return [*(f"{NAMES[value]}, error at rate {rate:g}" for rate in ERROR_RATES), f"{NAMES[value]}, scaled"]


def forecasts(first: int) -> dict[str, tuple[int, int]]:
    """The places of the pairs of features that forecast a number: a seasonal value, and its recent error."""
    found = {NAMES[at]: (first + at, NONE) for at in (LAST, MEDIAN, VALUES + LAST, VALUES + MEDIAN)}
    for at, value in enumerate(FOLLOWED.tolist()):
        errors = first + 2 * VALUES + at * (len(ERROR_RATES) + 1)
        for place, rate in enumerate(ERROR_RATES):
            found[f"{NAMES[value]} plus its error at rate {rate:g}"] = first + value, errors + place
        found[f"{NAMES[value]}, scaled"] = errors + len(ERROR_RATES), NONE
    return found


@stepping
class SeasonalLabels(NamedTuple):
    calendar: Calendar
    labels: Lookup  # of a slot or a point in a period: their number, and two fading means of their vectors
    errors: Floats  # (groups, followed values, rates + 2): ending with the fading label and the count
    values: Scratch[Floats]  # (2 · VALUES, label's vector)
    earlier: Scratch[Floats]
    units: Units
    first: int  # of its features

    @staticmethod
    def fresh(units: Units, first: int) -> "SeasonalLabels":
        errors = np.zeros((0, len(FOLLOWED), len(ERROR_RATES) + 2))
        scratch = np.zeros((2 * VALUES, units.size)), np.zeros(BACK)
        return SeasonalLabels(
            Calendar.fresh(), Lookup.empty(1 + 2 * units.size), errors, *scratch, units, first
        )

    def has_room(self, block: Block, step: int) -> bool:
        return self.labels.takes(3 * len(block.revealed(step))) and block.groups_in(step) <= len(self.errors)

    def grown(self, block: Block, step: int) -> "SeasonalLabels":
        labels = self.labels.with_keys(3 * len(block.revealed(step)), self.calendar.latest[0])
        return self._replace(labels=labels, errors=with_room(self.errors, block.groups_in(step)))

    def reveal(self, block: Block, step: int, work: Work) -> None:
        self.calendar.begin(block, step)

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        if math.isnan(notes[TIME]):
            return
        calendar, size, label = self.calendar, self.units.size, block.batch_y[row]
        slot, reach = calendar.slot(notes[TIME]), (BACK + 1) * calendar.period(True) * calendar.seconds()
        for kind in range(3):
            key = _key(self, kind, int(notes[GROUP]), slot)
            entry = self.labels.values[
                self.labels.enter(key, notes[TIME] + reach * (1 if kind == SLOT else 9))
            ]
            entry[0] += 1
            for at in range(2 * size):
                rate = 0.0 if kind == SLOT else PROFILE_RATES[at // size]
                entry[1 + at] = fade(entry[1 + at], self.units.entry(label, at % size), rate, entry[0])
        for at in range(len(FOLLOWED) if size == 1 else 0):
            errors, error = self.errors[int(notes[GROUP]), at], label - notes[HEAD + at]
            if not math.isnan(error):
                errors[-1] += 1
                errors[-2] = fade(errors[-2], label, ERROR_RATES[-1], errors[-1])
                for place, rate in enumerate(ERROR_RATES):
                    errors[place] = fade(errors[place], error, rate, errors[-1])

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        units, values, out = self.units, self.values, work.features[row, self.first :]
        notes[GROUP], notes[TIME] = block.groups[row], block.times[row]
        values[:] = math.nan
        for long in range(0 if math.isnan(notes[TIME]) else 2):
            _look_back(self, block.groups[row], self.calendar.slot(notes[TIME]), long)
        for value in range(len(values)):
            for at in range(units.size):
                out[value * units.size + at] = units.relative(work, row, values[value, at])
        for at in range(len(FOLLOWED) if units.size == 1 else 0):
            errors, own = self.errors[block.groups[row], at], out[len(values) + at * (len(ERROR_RATES) + 1) :]
            notes[HEAD + at] = usual = values[FOLLOWED[at], 0]
            for place in range(len(ERROR_RATES)):
                own[place] = clipped(errors[place] / units.unit(work, row), FARTHEST)
            # The season times the ratio of the recent labels to it, for seasons that grow with the level.
            expected = errors[-2] - errors[len(ERROR_RATES) - 1]
            ratio = min(max(errors[-2] / expected, 0.3), 3.0) if expected > 0 else 1.0
            own[len(ERROR_RATES)] = units.relative(work, row, usual * ratio)


@part
def _key(self: SeasonalLabels, kind: int, group: int, slot: int) -> int:
    place = slot if kind == SLOT else slot % self.calendar.period(kind == 1)
    return key_of(3 * self.calendar.kind[0] + kind, group, place)


@part
def _look_back(self: SeasonalLabels, group: int, slot: int, long: int) -> None:
    labels, size, earlier = self.labels, self.units.size, self.earlier
    period, values = self.calendar.period(long == 1), self.values[long * VALUES :]
    for at in range(size):
        for value in range(FAST, VALUES):
            kind, back = (long, 0) if value <= SLOW else (SLOT, period + (1 if value == BEFORE else -1))
            place = labels.find(_key(self, kind, group, slot - back))
            if place >= 0:
                values[value, at] = labels.values[place, 1 + size * (value == SLOW) + at]
        found, total = 0, 0.0
        for back in range(1, BACK + 1):
            place = labels.find(_key(self, SLOT, group, slot - back * period))
            if place >= 0:
                label, rank = labels.values[place, 1 + at], found
                values[LAST, at] = values[LAST, at] if found else label
                while rank and earlier[rank - 1] > label:
                    earlier[rank], rank = earlier[rank - 1], rank - 1
                earlier[rank], found, total = label, found + 1, total + label
        if found:
            median = (earlier[(found - 1) // 2] + earlier[found // 2]) / 2
            values[MEDIAN, at] = median if self.units.numbers else total / found
