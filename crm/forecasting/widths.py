"""How wide a forecast's 90% interval must be, as learned from the errors of earlier forecasts.

The logarithm of the width is linear in the series' recent errors and in the lead, with which it never falls.
"""

from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.forecasting.inputs import Inputs
from crm.forecasting.regression import combination, least_squares, quantile_weights, weighted_quantiles

COVERED = 0.9
KNOTS = np.log([1, 2, 4, 8, 16, 32, 64, 128])  # between which the width grows by a power of the lead
GROWTHS = 1 + len(KNOTS)  # the first terms, whose coefficients must not be negative
# What is assumed until the errors say otherwise: those of exponential smoothing, with a normal distribution.
# The terms are those of `_terms`.
PRIOR = np.array([1.0, *[0.04] * len(KNOTS), 0.4, 0.4, 0.05, 0.05, 1.0, 0.3, 0.65])
PRIOR_WEIGHT = 10.0
TREND_DOUBT = 2.0  # how wrong a trend may be, as a multiple of itself, where the level follows each label
UNTESTED = 0.5  # the share by which an interval is wider, if no error has yet shown how wide it must be
ENDS_PRIOR = 100  # independent errors that say that the interval is symmetric, and as wide as it seems
SMALLEST_ERROR, ROUNDED_OFF, REWEIGHTINGS = 0.02, 0.1, 12
SHORTEST_SIDE = 0.3
LEAST_GROWTH = 0.1  # the power of the lead, beyond the leads that were learned


class Widths(NamedTuple):
    coefficients: Floats
    ends: Floats  # how many widths lie below the forecast, and how many above
    reach: Floats  # the longest lead that was learned

    @staticmethod
    def assumed() -> "Widths":
        return Widths(PRIOR.copy(), np.full(2, 1 + UNTESTED), np.full(1, np.inf))

    @staticmethod
    def fitted(inputs: Inputs, corrections: Floats, errors: Floats, weights: Floats) -> "Widths":
        """To some forecasts' `errors`, in scales. The `weights` sum to their worth as independent ones."""
        reach = np.array([float(inputs.leads.max())])
        terms = _terms(inputs, corrections, reach)
        sizes = np.log(np.maximum(abs(errors), SMALLEST_ERROR))
        coefficients, penalties = PRIOR, np.full(len(PRIOR), PRIOR_WEIGHT)
        penalties[-1] /= 10
        prior, is_growth = PRIOR.copy(), np.arange(len(PRIOR)) < GROWTHS
        for _ in range(REWEIGHTINGS):
            own = weights * quantile_weights(sizes - terms @ coefficients, COVERED, ROUNDED_OFF)
            coefficients = prior + least_squares(terms, sizes - terms @ prior, own, penalties)
            falling = is_growth & (coefficients < 0)
            prior[falling], penalties[falling], coefficients[falling] = 0.0, 1e9, 0.0
        tails = np.array([1 - COVERED, 1 + COVERED]) / 2
        ends = weighted_quantiles(errors / np.exp(terms @ coefficients), weights, tails) * [-1, 1]
        ends = 1 + (ends - 1) * weights.sum() / (weights.sum() + ENDS_PRIOR)
        ends *= 1 + UNTESTED / np.sqrt(1 + weights.sum())
        return Widths(coefficients, np.maximum(ends, SHORTEST_SIDE), reach)

    def of(self, inputs: Inputs, corrections: Floats) -> Floats:
        """In scales, from a forecast to the ends of its interval, before `ends` makes those differ."""
        overreach = np.maximum(inputs.leads / self.reach, 1.0)
        learned = np.exp(combination(_terms(inputs, corrections, self.reach), self.coefficients))
        return np.asarray(learned * overreach**LEAST_GROWTH)


def _terms(inputs: Inputs, corrections: Floats, reach: Floats) -> Floats:
    spans = np.diff(KNOTS, append=np.inf)
    growths = np.clip(np.log(np.minimum(inputs.leads, reach))[:, None] - KNOTS, 0, spans)
    size = (abs(inputs.start / inputs.scale + corrections) + 1) / (abs(inputs.level / inputs.scale) + 1)
    return np.column_stack(
        [_assumed_growth(inputs), growths, inputs.doubts, np.log(size), np.ones(len(size))]
    )


def _assumed_growth(inputs: Inputs) -> Floats:
    """The logarithm of the error over that at lead 1. The level wanders, and the trend may not last."""
    of_level = (inputs.leads - 1) * inputs.level_rate**2
    of_trend = (TREND_DOUBT * inputs.level_rate * inputs.trend) ** 2 * (1 - 1 / inputs.leads**2)
    return np.asarray(np.log1p(of_level + (1 - inputs.line_share) * of_trend) / 2)
