"""From the summaries of a series to what the learners see.

The learners correct the smoothing's forecast, the *start*. Every amount is measured from there, in a *scale*
that is the series' own usual variation. So large and small series teach each other.
"""

from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, Singles
from crm.forecasting import seasons, smoothing
from crm.forecasting import summaries as own
from crm.forecasting.calendar import Periods
from crm.forecasting.summaries import Readings

FEWEST_LABELS = 3  # of a series that can be forecast
FARTHEST = 30.0  # scales from the start
FLOOR = 0.05  # of the scale, which keeps the logarithm of a usual error finite
CHANCE = 1e-4  # of a run of zeros at one phase, below which the series counts as closed there


class Inputs(NamedTuple):
    """A row for each query."""

    start: Floats  # NaN where the series has too few labels
    scale: Floats
    leads: Ints  # in slots
    amounts: Singles  # for the regression and the trees
    context: Singles  # for the trees alone
    doubts: Floats  # logarithms of recent errors and the like, which say how wide the interval must be
    level: Floats
    level_rate: Floats  # of the smoothing
    trend: Floats  # what the trend adds to the start, in scales
    line_share: Floats  # of the start, which a straight line has
    is_idle: np.ndarray  # whether this phase has had nothing but zeros for too long to be chance
    zeros: Floats  # the share of recent labels that were 0: the lesser of the series' and the phase's


def inputs_of(readings: Readings, slots: Ints, x: Floats, periods: Periods) -> Inputs:
    """For queries of these `slots`, whose rows have the columns `x`."""
    facts, season_facts = readings.facts, readings.season_facts
    start = np.where(facts[:, own.COUNT] >= FEWEST_LABELS, readings.forecasts[:, own.SMOOTHED], np.nan)
    error = facts[:, own.ERROR]
    movement = np.where(season_facts[:, seasons.CHANGES] > 0, season_facts[:, seasons.MOVEMENT], error)
    scale = (error + movement) / 2 + 1e-12 * abs(start) + 1e-100
    leads = np.maximum(slots - facts[:, own.SLOT].astype(np.int64), 1)
    level = readings.blend[:, smoothing.MEAN_LEVEL]

    amounts = np.hstack([_forecasts(readings) - start[:, None], _moves(readings, leads, periods)])
    usual_errors = [error, facts[:, own.RECENT_ERROR], readings.phase[:, own.USUAL_ERROR]]
    errors = np.column_stack([*usual_errors, readings.errors[:, own.GUESSED]]) / scale[:, None]
    errors[errors == 0] = 1.0  # none has been measured yet
    context = [
        leads,
        leads % periods.short,
        np.minimum(facts[:, own.COUNT], 500),
        facts[:, own.ZEROS],
        level,
        start / scale,
        readings.blend[:, [smoothing.MEAN_RATE, smoothing.TRENDING, smoothing.SHARES]],
        errors,
        readings.errors[:, own.SMOOTHED] / scale,
        *_calendar(slots, periods),
    ]
    amounts = np.clip(amounts / scale[:, None], -FARTHEST, FARTHEST)
    return Inputs(
        start=start,
        scale=scale,
        leads=leads,
        amounts=_singles(np.hstack([amounts, _columns(readings, x)])),
        context=_singles(np.column_stack(context)),
        doubts=np.column_stack([np.log(errors + FLOOR), np.maximum(facts[:, own.COUNT], 1) ** -0.5]),
        level=level,
        zeros=np.minimum(facts[:, own.ZEROS], readings.phase[:, own.PHASE_ZEROS]),
        level_rate=readings.blend[:, smoothing.MEAN_RATE],
        trend=readings.extras[:, own.TREND] / scale,
        line_share=readings.extras[:, own.LINE_SHARE],
        is_idle=np.maximum(facts[:, own.ZEROS], 1 / periods.short) ** readings.phase[:, own.ZERO_RUN]
        < CHANCE,
    )


def _singles(values: Floats) -> Singles:
    return np.clip(values, -1e30, 1e30, out=np.empty(values.shape, np.float32))


def _forecasts(readings: Readings) -> Floats:
    """Simple ones, in the label's units."""
    facts, phase, extras = readings.facts, readings.season_phase, readings.extras
    levels = np.column_stack([facts[:, own.ADJUSTED :], readings.season_facts[:, seasons.MEAN]])
    earlier = np.where(phase[:, [seasons.SEEN]] > [1, 2], phase[:, [seasons.SECOND, seasons.THIRD]], np.nan)
    return np.column_stack(
        [
            readings.forecasts[:, : own.SMOOTHED],
            levels + extras[:, [own.SEASONAL]],
            facts[:, own.LABEL],
            earlier,
            extras[:, [own.BEFORE, own.AFTER]],
        ]
    )


def _moves(readings: Readings, leads: Ints, periods: Periods) -> Floats:
    """Differences between labels, in the label's units."""
    facts, season_facts, extras = readings.facts, readings.season_facts, readings.extras
    drifts = season_facts[:, [seasons.DRIFT, seasons.SLOW_DRIFT, seasons.WHOLE_DRIFT]]
    return np.column_stack(
        [
            extras[:, [own.TREND, own.SEASONAL]],
            facts[:, [own.SEASON, own.BIAS]],
            readings.phase[:, own.LAST_ERROR],
            drifts * (leads / periods.short)[:, None],
            extras[:, own.LEVEL_THEN] - season_facts[:, seasons.LEVEL_THEN],
        ]
    )


def _calendar(slots: Ints, periods: Periods) -> list[Ints]:
    """The phases, and for days the day of the month."""
    days = slots.astype("M8[D]") if periods.short == 7 else np.zeros(len(slots), "M8[D]")
    day_of_month = (days - days.astype("M8[M]")).astype(np.int64)
    return [slots % periods.short, slots % periods.long // periods.short, day_of_month]


def _columns(readings: Readings, x: Floats) -> Floats:
    """Each column, and its change from its recent values. A blank is taken to be usual for its phase."""
    whole, phase = (one.reshape(*x.shape, 4) for one in (readings.columns, readings.phase_columns))
    whole, phase = (np.where(one[..., [own.VALUES]] > 0, one, np.nan) for one in (whole, phase))
    usual = np.where(
        np.isnan(phase[..., own.SLOW_MEAN]), whole[..., own.SLOW_MEAN], phase[..., own.SLOW_MEAN]
    )
    x = np.where(np.isnan(x), usual, x)
    recent = [whole[..., own.LATEST], whole[..., own.MEAN], phase[..., own.LATEST], phase[..., own.SLOW_MEAN]]
    return np.hstack([x, *(x - values for values in recent)])
