"""A straight line through all labels of each series, and how far it is believed.

Smoothing follows the latest labels, noise and all. Where a series is a line, a season and noise, least
squares does better. The line is fitted within each phase, so the seasonal pattern cannot tilt it.
"""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.engine.kernels import compiled
from crm.engine.maths import sigmoid

FEWEST_FITTED = 2  # labels beyond the warm-up, before a line is judged
MEMORY = 50  # labels, by which a line is judged
PRIOR_LOG_ODDS = -1.5  # that a series is a line

LABELS, MEAN_SLOT, MEAN_LABEL = range(3)  # of a phase
# Of a series: sums over the phases that have labels, and then the errors of the line and of the smoothing.
PHASES, MEAN_SLOTS, MEAN_LABELS, SQUARES, PRODUCTS, JUDGED, ERROR, SMOOTHING_ERROR, SHARE, FACTS = range(10)


@compiled
class Lines(NamedTuple):
    phases: Floats  # (series, phases, 3)
    facts: Floats  # (series, FACTS)

    @staticmethod
    def empty(period: int) -> "Lines":
        return Lines(np.zeros((0, period, 3)), np.zeros((0, FACTS)))

    def fit_label(self, series: int, label: float, slot: int) -> None:
        """Update the means and the sums of products (Welford, 1962)."""
        phase, facts = self.phases[series, slot % self.phases.shape[1]], self.facts[series]
        facts[PHASES] += phase[LABELS] == 0
        phase[LABELS] += 1
        later, higher = slot - phase[MEAN_SLOT], label - phase[MEAN_LABEL]
        phase[MEAN_SLOT] += later / phase[LABELS]
        phase[MEAN_LABEL] += higher / phase[LABELS]
        facts[MEAN_SLOTS] += later / phase[LABELS]
        facts[MEAN_LABELS] += higher / phase[LABELS]
        facts[SQUARES] += later * (slot - phase[MEAN_SLOT])
        facts[PRODUCTS] += later * (label - phase[MEAN_LABEL])

    def line_at(self, series: int, slot: int) -> float:
        """Without the season. Some phase must have had two labels."""
        facts = self.facts[series]
        slope = facts[PRODUCTS] / facts[SQUARES]
        return float(facts[MEAN_LABELS] / facts[PHASES] + slope * (slot - facts[MEAN_SLOTS] / facts[PHASES]))

    def judge_line(self, series: int, adjusted: float, slot: int, smoothed: float) -> None:
        """By a label without its season, which is not yet fitted, and the smoothing's forecast of it.

        The line's share is its posterior probability, if the errors of both have Laplace distributions.
        """
        facts = self.facts[series]
        if not facts[SQUARES]:
            return
        facts[JUDGED] += 1
        rate = max(2 / (facts[JUDGED] + 1), 1 / MEMORY)  # later errors count more
        facts[ERROR] += rate * (abs(adjusted - self.line_at(series, slot)) - facts[ERROR])
        facts[SMOOTHING_ERROR] += rate * (abs(adjusted - smoothed) - facts[SMOOTHING_ERROR])
        advantage = math.log(facts[SMOOTHING_ERROR] + 1e-300) - math.log(facts[ERROR] + 1e-300)
        facts[SHARE] = sigmoid(PRIOR_LOG_ODDS + min(facts[JUDGED], MEMORY) * advantage)

    def towards_line(self, series: int, slot: int, smoothed: float) -> float:
        """The smoothing's level for a slot, moved by the line's share."""
        share = self.facts[series, SHARE]
        if not share:
            return smoothed
        return float(smoothed + share * (self.line_at(series, slot) - smoothed))
