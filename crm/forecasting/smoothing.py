"""Exponential smoothing (Holt, 1957; Winters, 1960) of each series, with many settings side by side.

A setting is a rate for the level, a kind of trend and a seasonal profile. Each counts by its recent errors.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.engine.kernels import compiled, part
from crm.engine.maths import squared

LEVEL_RATES = (0.02, 0.1, 0.25, 0.5, 0.9)
NO_TREND, STEADY, DAMPED = range(3)
TREND_RATES = np.array([0.0, 0.0, 0.1])  # a steady trend is the mean of all changes, until there is a drift
DAMPING = 0.9
PROFILES = 4  # see `seasons.py`; the first is none
SETTINGS = np.array(list(product(LEVEL_RATES, (NO_TREND, STEADY, DAMPED), range(PROFILES))))
ERROR_RATE = 0.02
FULL_TRUST = 14  # labels, from which on an error that is 10% higher halves a forecast's weight
DOUBLE_TRUST = 20  # labels, from which on 5% halves a setting's

LEVEL, TREND, ERROR, LAST_ERROR = range(4)  # of a setting
# Of a series, as weighted sums over its settings. There follow a value for each kind of trend and profile.
MEAN_LEVEL, MEAN_RATE, TRENDING, TRENDS = range(4)
SHARES = TRENDS + 3
BLEND = SHARES + PROFILES


@compiled
class Smoothing(NamedTuple):
    settings: Floats  # (series, settings, 4)
    blends: Floats  # (series, BLEND)

    @staticmethod
    def empty() -> "Smoothing":
        return Smoothing(np.zeros((0, len(SETTINGS), 4)), np.zeros((0, BLEND)))

    def smooth(self, series: int, label: float, gap: int, count: float, seasonal: Floats) -> None:
        """Take the `count`-th label, `gap` slots after the last. `seasonal` is what each profile adds."""
        damping = DAMPING ** float(gap)
        settings = self.settings[series]
        for at in range(len(SETTINGS)):
            own, kind = settings[at], int(SETTINGS[at, 1])
            if count == 1:
                own[LEVEL] = label
            if kind == DAMPED:
                own[LEVEL] += own[TREND] * _damped_steps(damping)
                own[TREND] *= damping
            else:
                own[LEVEL] += own[TREND] * gap
            error = label - own[LEVEL] - seasonal[int(SETTINGS[at, 2])]
            change = max(SETTINGS[at, 0], 1 / count) * error
            own[LEVEL] += change
            if kind != NO_TREND:
                own[TREND] += max(TREND_RATES[kind], 1 / (count + 1)) * change / gap
            own[LAST_ERROR] = abs(error)

    def take_drift(self, series: int, drift: float, count: float) -> None:
        """Make this the steady trend, and move each level to where it would be had that always been so."""
        settings = self.settings[series]
        for at in range(len(SETTINGS)):
            if SETTINGS[at, 1] == STEADY:
                lag = min(1 / SETTINGS[at, 0], count) - 1
                settings[at, LEVEL] += (drift - settings[at, TREND]) * lag
                settings[at, TREND] = drift

    def weigh_settings(self, series: int, count: float, warm_up: int) -> None:
        """Blend them by their errors, of which later ones count more.

        Those of the first `warm_up` labels are dropped afterwards, since no setting could know the pattern.
        """
        settings, least = self.settings[series], np.inf
        judged = count - warm_up if count > warm_up else count
        rate = max(ERROR_RATE, 2 / (judged + 1))
        for at in range(len(SETTINGS)):
            settings[at, ERROR] += rate * (settings[at, LAST_ERROR] - settings[at, ERROR])
            least = min(least, settings[at, ERROR])
        _blend(settings, least, count, self.blends[series])

    def trend_over(self, series: int, lead: int) -> float:
        """What the trends add over so many slots."""
        trends = self.blends[series, TRENDS:]
        return float(trends[STEADY] * lead + trends[DAMPED] * _damped_steps(DAMPING ** float(lead)))

    def season_from(self, series: int, seasonal: Floats) -> float:
        """What the profiles add, if each adds this."""
        total = 0.0
        for profile in range(PROFILES):
            total += self.blends[series, SHARES + profile] * seasonal[profile]
        return total


@part
def _damped_steps(damping: float) -> float:
    """The slots' worth of a damped trend, by the time that it has shrunk to this share."""
    return DAMPING * (1 - damping) / (1 - DAMPING)


@part
def weight_of(error: float, least: float, count: float) -> float:
    """Of a forecast with this usual error, beside the best one. Few errors say less."""
    ratio = least / error if error > least else 1.0
    weight = squared(squared(ratio))
    return squared(weight) if count >= FULL_TRUST else weight


@part
def _blend(settings: Floats, least: float, count: float, blend: Floats) -> None:
    total = 0.0
    for at in range(BLEND):
        blend[at] = 0
    for at in range(len(SETTINGS)):
        kind, weight = int(SETTINGS[at, 1]), weight_of(settings[at, ERROR], least, count)
        if count >= DOUBLE_TRUST:
            weight = squared(weight)
        total += weight
        blend[MEAN_LEVEL] += weight * settings[at, LEVEL]
        blend[MEAN_RATE] += weight * SETTINGS[at, 0]
        blend[TRENDING] += weight * (kind != NO_TREND)
        blend[TRENDS + kind] += weight * settings[at, TREND]
        blend[SHARES + int(SETTINGS[at, 2])] += weight
    for at in range(BLEND):
        blend[at] /= total
