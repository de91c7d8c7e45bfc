"""What each series has done at each *phase* of its two seasons, such as the hours of a day and of a week.

From that come the seasonal profiles that the smoothing uses, and simple seasonal forecasts, the *guesses*.
"""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.engine.kernels import compiled, part
from crm.engine.maths import fade, squared
from crm.forecasting.smoothing import PROFILES

GUESSES = (
    "last season",
    "recent seasons",
    "many seasons",
    "last season and drift",
    "last season and its change",
    "profile on the recent mean",
    "last long season",
    "last long season and departure",
    "recent long seasons",
    "recent long seasons and departure",
)
FAST_RATE, SLOW_RATE, CHANGE_RATE = 0.35, 0.1, 0.4
SLOW_PROFILE, FAST_PROFILE, RATIO_PROFILE = range(1, PROFILES)  # the last one grows with the level
PROFILE_RATES = np.array([0.0, 0.08, 0.25, 0.12])
NOISE_RATE = 0.01
LARGEST_RATIO = 5.0

# Of a phase of the short season. The profiles follow.
SEEN, SLOT, LAST, SECOND, THIRD, FAST, SLOW, CHANGE, PROFILED, PROFILE = range(10)
# Of a phase of the long season.
LONG_SEEN, LONG_LAST, LONG_MEAN, LONG_LEVEL = range(4)
# Of a series. A departure is how far its recent labels lie above LONG_LAST or LONG_MEAN.
FIRST_SLOT, MEAN, CHANGES, MOVEMENT, DRIFT, SLOW_DRIFT, WHOLE_DRIFT, NOISES, LEVEL_THEN = range(9)
MEAN_DRIFT, DEPARTURES = range(9, 11)
FACTS = DEPARTURES + 2
CENTRE, NOISE, TRUST = range(3)  # of a profile


@compiled
class Seasons(NamedTuple):
    short: Floats  # (series, phases, PROFILE + PROFILES)
    long: Floats  # (series, phases, 4), where one phase stands for no long season
    facts: Floats  # (series, FACTS)
    profiles: Floats  # (series, PROFILES, 3)

    @staticmethod
    def empty(short: int, long: int) -> "Seasons":
        return Seasons(
            short=np.zeros((0, short, PROFILE + PROFILES)),
            long=np.zeros((0, long, 4)),
            facts=np.zeros((0, FACTS)),
            profiles=np.zeros((0, PROFILES, 3)),
        )

    def follow_label(self, series: int, label: float, slot: int, gap: int, count: float) -> None:
        """Take the `count`-th label, `gap` slots after the last."""
        phases, facts = self.short[series], self.facts[series]
        period = len(phases)
        if count == 1:
            facts[FIRST_SLOT] = slot
        _follow_phase(phases[slot % period], facts, label, slot, period)
        total = seen = 0.0
        for phase in range(period):
            total += phases[phase, LAST]
            seen += phases[phase, SEEN] > 0
        facts[MEAN] = total / seen
        if self.long.shape[1] > 1:
            _follow_long_phase(self.long[series, slot % self.long.shape[1]], facts, label, period)
        if period > 1 and slot - facts[FIRST_SLOT] >= period - 1:
            for end in range(slot + 1 - min(gap, period), slot + 1):
                middle = phases[(end - period // 2) % period]
                if middle[SEEN] and middle[SLOT] == end - period // 2:
                    _follow_profiles(middle, facts, self.profiles[series])
            _weigh_profiles(phases, self.profiles[series])

    def fill_profiles(self, series: int, slot: int, level: float, out: Floats) -> None:
        """Fill in what each profile adds to this `level`."""
        phase, profiles = self.short[series, slot % self.short.shape[1]], self.profiles[series]
        for at in range(PROFILES):
            out[at] = (
                profiles[at, TRUST] * (phase[PROFILE + at] - profiles[at, CENTRE]) * (phase[PROFILED] > 0)
            )
        out[RATIO_PROFILE] *= max(level, 0.0)

    def fill_guesses(self, series: int, slot: int, lead: int, out: Floats) -> None:
        """Fill in the GUESSES. Those of a phase that has had no label are NaN."""
        period, facts = self.short.shape[1], self.facts[series]
        phase, long = self.short[series, slot % period], self.long[series, slot % self.long.shape[1]]
        unseen, cycles = 0.0 if phase[SEEN] else math.nan, (lead + period - 1) // period
        out[0] = unseen + phase[LAST]
        out[1] = unseen + phase[FAST]
        out[2] = unseen + phase[SLOW]
        out[3] = unseen + phase[LAST] + cycles * facts[DRIFT]
        out[4] = unseen + phase[LAST] + cycles * phase[CHANGE]
        out[5] = unseen + facts[MEAN] + phase[PROFILE + FAST_PROFILE]
        unseen = 0.0 if long[LONG_SEEN] else math.nan
        for at in range(2):
            out[6 + 2 * at] = unseen + long[LONG_LAST + at]
            out[7 + 2 * at] = unseen + long[LONG_LAST + at] + facts[DEPARTURES + at]


@part
def _follow_phase(phase: Floats, facts: Floats, label: float, slot: int, period: int) -> None:
    if phase[SEEN]:
        change = (label - phase[LAST]) / max((slot - phase[SLOT]) / period, 1.0)
        facts[CHANGES] += 1
        facts[MOVEMENT] = fade(facts[MOVEMENT], abs(change), 0.36 / (12 + period), facts[CHANGES])
        facts[DRIFT] = fade(facts[DRIFT], change, 0.7 / (period + 1), facts[CHANGES])
        facts[SLOW_DRIFT] = fade(facts[SLOW_DRIFT], change, 0.25 / (period + 1), facts[CHANGES])
        facts[WHOLE_DRIFT] = fade(facts[WHOLE_DRIFT], change, 0.002, facts[CHANGES])
        facts[MEAN_DRIFT] = fade(facts[MEAN_DRIFT], change, 0.0, facts[CHANGES])
        phase[CHANGE] = fade(phase[CHANGE], change, CHANGE_RATE, phase[SEEN])
    phase[SEEN] += 1
    phase[SLOT] = slot
    phase[THIRD] = phase[SECOND]
    phase[SECOND] = phase[LAST]
    phase[LAST] = label
    phase[FAST] = fade(phase[FAST], label, FAST_RATE, phase[SEEN])
    phase[SLOW] = fade(phase[SLOW], label, SLOW_RATE, phase[SEEN])


@part
def _follow_long_phase(phase: Floats, facts: Floats, label: float, period: int) -> None:
    facts[LEVEL_THEN] = phase[LONG_LEVEL] if phase[LONG_SEEN] else math.nan
    if phase[LONG_SEEN]:
        for at in range(2):
            facts[DEPARTURES + at] += (
                (label - phase[LONG_LAST + at] - facts[DEPARTURES + at]) * 2 / (period + 7)
            )
    phase[LONG_SEEN] += 1
    phase[LONG_LAST] = label
    phase[LONG_MEAN] = fade(phase[LONG_MEAN], label, FAST_RATE, phase[LONG_SEEN])
    phase[LONG_LEVEL] = facts[MEAN]


@part
def _follow_profiles(phase: Floats, facts: Floats, profiles: Floats) -> None:
    """As in the classical decomposition, a label is held against the mean of the season around it."""
    facts[NOISES] += phase[PROFILED] > 0
    phase[PROFILED] += 1
    for at in range(1, PROFILES):
        gap = phase[LAST] - facts[MEAN]
        if at == RATIO_PROFILE:
            gap = min(max(gap / facts[MEAN], -1.0), LARGEST_RATIO) if facts[MEAN] > 0 else 0.0
        if phase[PROFILED] > 1:
            noise = squared(gap - phase[PROFILE + at]) / (1 + _uncertainty(at, phase[PROFILED] - 1))
            profiles[at, NOISE] = fade(profiles[at, NOISE], noise, NOISE_RATE, facts[NOISES])
        phase[PROFILE + at] = fade(phase[PROFILE + at], gap, PROFILE_RATES[at], phase[PROFILED])


@part
def _uncertainty(profile: int, count: float) -> float:
    """The variance of a profile's fading mean, as a share of one label's."""
    return float(max(PROFILE_RATES[profile] / 2, 1 / count))


@part
def _weigh_profiles(phases: Floats, profiles: Floats) -> None:
    """A profile is shrunk by the share of its variance that noise explains (James and Stein, 1961)."""
    for at in range(1, PROFILES):
        seen = counts = total = squares = 0.0
        for phase in range(len(phases)):
            seen += phases[phase, PROFILED] > 0
            counts += phases[phase, PROFILED]
            total += phases[phase, PROFILE + at]
            squares += squared(phases[phase, PROFILE + at])
        if seen:
            profiles[at, CENTRE] = total / seen
            variance = squares / seen - squared(total / seen)
            noise = profiles[at, NOISE] * _uncertainty(at, counts / seen)
            profiles[at, TRUST] = 1 - noise / variance if variance > noise else 0.0
