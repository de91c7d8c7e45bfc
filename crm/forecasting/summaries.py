"""Running summaries of each series' labels, and the one loop that keeps and reads them.

The loop takes labels in their order, and *queries* between them. A query asks what is known of one series
and one later slot. Training and forecasting both go through it, so neither can see a label early.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, with_room
from crm.engine.buffers import copy_into
from crm.engine.kernels import Specialised, part, reference
from crm.engine.maths import fade
from crm.engine.state import Scratch
from crm.forecasting import lines, seasons, smoothing
from crm.forecasting.lines import Lines
from crm.forecasting.seasons import GUESSES, Seasons
from crm.forecasting.smoothing import MEAN_LEVEL, PROFILES, Smoothing, weight_of

# The forecasts of a slot: the guesses, their mean as weighted by their errors, and the smoothing's.
GUESSED, SMOOTHED, FORECASTS = range(len(GUESSES), len(GUESSES) + 3)
# Of a series. An adjusted label is one without its season, and an error is the smoothing's.
COUNT, SLOT, ROWS, ZEROS, ERROR, RECENT_ERROR, BIAS, SEASON, LABEL, ADJUSTED = range(10)
ADJUSTED_RATES = np.array([1.0, 0.5, 0.15, 0.03, 0.0005])
FACTS = ADJUSTED + len(ADJUSTED_RATES)
# Of a phase. There follow the forecasts that were made for it one season before.
ZERO_RUN, PHASE_ROWS, PHASE_ZEROS, LAST_ERROR, USUAL_ERROR, FORESEEN = range(6)
# Of a column: its latest value, and its means over about one season and over several.
VALUES, LATEST, MEAN, SLOW_MEAN = range(4)
# Of a query: the smoothing's parts, the last labels of the phases beside, and the level a long season ago.
TREND, SEASONAL, LINE_SHARE, BEFORE, AFTER, LEVEL_THEN, EXTRAS = range(7)
ERROR_RATE, RECENT_RATE, PHASE_RATE, ZERO_RATE = 0.03, 0.25, 0.15, 0.01


class Labels(NamedTuple):
    series: Ints
    slots: Ints
    y: Floats  # NaN where the series was closed, which counts as 0 and says nothing of its level
    x: Floats


class Queries(NamedTuple):
    series: Ints
    slots: Ints
    after: Ints  # how many of the labels come before it; this never falls


class Readings(NamedTuple):
    """The summaries as each query found them."""

    forecasts: Floats
    extras: Floats
    facts: Floats
    blend: Floats  # of the smoothing
    season_facts: Floats
    season_phase: Floats
    phase: Floats
    errors: Floats  # of the forecasts, one season ahead
    columns: Floats  # (queries, columns × 4)
    phase_columns: Floats


class Summaries(NamedTuple):
    smoothing: Smoothing
    lines: Lines
    seasons: Seasons
    facts: Floats  # (series, FACTS)
    phases: Floats  # (series, phases, FORESEEN + FORECASTS)
    errors: Floats  # (series, 2, FORECASTS): of each forecast one season ahead, the mean and the count
    columns: Floats  # (series, columns × 4)
    phase_columns: Floats  # (series, phases, columns × 4)
    seasonal: Scratch[Floats]
    forecasts: Scratch[Floats]

    @staticmethod
    def empty(short: int, long: int, columns: int) -> "Summaries":
        """For seasons of so many slots."""
        return Summaries(
            smoothing=Smoothing.empty(),
            lines=Lines.empty(short),
            seasons=Seasons.empty(short, long),
            facts=np.zeros((0, FACTS)),
            phases=np.zeros((0, short, FORESEEN + FORECASTS)),
            errors=np.zeros((0, 2, FORECASTS)),
            columns=np.zeros((0, 4 * columns)),
            phase_columns=np.zeros((0, short, 4 * columns)),
            seasonal=np.zeros(PROFILES),
            forecasts=np.zeros(FORECASTS),
        )


def some_of(readings: Readings, queries: Ints) -> Readings:
    return Readings._make(array.take(queries, axis=0) for array in readings)


def resized(summaries: Summaries, series: int) -> Summaries:
    """A copy for so many series."""

    def own(part: Any) -> Any:
        if isinstance(part, tuple):
            return type(part)(*map(own, part))
        return with_room(part, series)[:series].copy()

    *parts, seasonal, forecasts = summaries
    return Summaries._make([*map(own, parts), seasonal.copy(), forecasts.copy()])


def sweep(summaries: Summaries, labels: Labels, queries: Queries) -> Readings:
    """Learn the `labels`, and answer the `queries` on the way."""
    columns = summaries.columns.shape[1]
    widths = (FORECASTS, EXTRAS, FACTS, smoothing.BLEND, seasons.FACTS, seasons.PROFILE, FORESEEN, FORECASTS)
    readings = Readings._make(np.empty((len(queries.slots), width)) for width in (*widths, columns, columns))
    _SWEEP(summaries, labels, queries, readings)
    return readings


def _sweep(summaries: Summaries, labels: Labels, queries: Queries, readings: Readings) -> None:
    summaries, labels = reference(summaries), reference(labels)
    queries, readings = reference(queries), reference(readings)
    query = 0
    for row in range(len(labels.y) + 1):
        while query < len(queries.after) and queries.after[query] == row:
            _read(summaries, queries.series[query], queries.slots[query], readings, query)
            query += 1
        if row < len(labels.y):
            _learn(summaries, labels.series[row], labels.slots[row], labels.y[row], labels.x[row])


@part
def _learn(self: Summaries, series: int, slot: int, label: float, x: Floats) -> None:
    facts, period = self.facts[series], self.phases.shape[1]
    phase = self.phases[series, slot % period]
    if facts[COUNT] and slot <= facts[SLOT]:  # a late label waits for the next sweep from the start
        return
    is_zero = label == 0 or math.isnan(label)
    facts[ROWS] += 1
    facts[ZEROS] = fade(facts[ZEROS], 1.0 * is_zero, ZERO_RATE, facts[ROWS])
    phase[ZERO_RUN] = (phase[ZERO_RUN] + 1) * is_zero
    phase[PHASE_ROWS] += 1
    phase[PHASE_ZEROS] = fade(phase[PHASE_ZEROS], 1.0 * is_zero, ERROR_RATE, phase[PHASE_ROWS])
    if math.isnan(label):
        return
    gap, seen = slot - int(facts[SLOT]) if facts[COUNT] else 1, self.seasons.short[series, slot % period, 0]
    if seen:
        _follow_errors(self.errors[series], phase[FORESEEN:], label)
    smoothed = self.smoothing.blends[series, MEAN_LEVEL] + self.smoothing.trend_over(series, gap)
    level = self.lines.towards_line(series, slot, smoothed)
    self.seasons.fill_profiles(series, slot, level, self.seasonal)
    facts[SEASON] = self.smoothing.season_from(series, self.seasonal)
    if facts[COUNT]:
        error = phase[LAST_ERROR] = label - level - facts[SEASON]
        facts[ERROR] = fade(facts[ERROR], abs(error), ERROR_RATE, facts[COUNT])
        facts[RECENT_ERROR] = fade(facts[RECENT_ERROR], abs(error), RECENT_RATE, facts[COUNT])
        facts[BIAS] = fade(facts[BIAS], error, RECENT_RATE, facts[COUNT])
        phase[USUAL_ERROR] = fade(phase[USUAL_ERROR], abs(error), PHASE_RATE, seen + 1)
    facts[COUNT] += 1
    facts[SLOT] = slot
    facts[LABEL] = label
    for at in range(len(ADJUSTED_RATES)):
        facts[ADJUSTED + at] = fade(
            facts[ADJUSTED + at], label - facts[SEASON], ADJUSTED_RATES[at], facts[COUNT]
        )
    if facts[COUNT] > _warm_up(period) + lines.FEWEST_FITTED:
        self.lines.judge_line(series, label - facts[SEASON], slot, smoothed)
    self.lines.fit_label(series, label, slot)
    self.seasons.follow_label(series, label, slot, gap, facts[COUNT])
    _smooth(self, series, label, gap)
    _follow_columns(self.columns[series], x, 2 / (period + 2))
    _follow_columns(self.phase_columns[series, slot % period], x, 0.3)
    _forecast(self, series, slot + period, period, self.forecasts)
    copy_into(phase[FORESEEN:], self.forecasts)


@part
def _warm_up(period: int) -> int:
    """The labels that it takes for a season's pattern to show."""
    return period + period // 2


@part
def _smooth(self: Summaries, series: int, label: float, gap: int) -> None:
    """The steady trend is the mean change over a whole season, which the seasonal pattern cannot tilt."""
    count, period, facts = self.facts[series, COUNT], self.phases.shape[1], self.seasons.facts[series]
    self.smoothing.smooth(series, label, gap, count, self.seasonal)
    if facts[seasons.CHANGES]:
        self.smoothing.take_drift(series, facts[seasons.MEAN_DRIFT] / period, count)
    self.smoothing.weigh_settings(series, count, _warm_up(period))


@part
def _level_at(self: Summaries, series: int, slot: int, lead: int) -> float:
    """The forecast without its season."""
    smoothed = self.smoothing.blends[series, MEAN_LEVEL] + self.smoothing.trend_over(series, lead)
    return self.lines.towards_line(series, slot, smoothed)


@part
def _follow_errors(errors: Floats, foreseen: Floats, label: float) -> None:
    for at in range(FORECASTS):
        if not math.isnan(foreseen[at]):
            errors[1, at] += 1
            errors[0, at] = fade(errors[0, at], abs(label - foreseen[at]), 0.01, errors[1, at])


@part
def _follow_columns(columns: Floats, x: Floats, rate: float) -> None:
    for at in range(len(x)):
        own = columns[4 * at :]
        if not math.isnan(x[at]):
            own[VALUES] += 1
            own[LATEST] = x[at]
            own[MEAN] = fade(own[MEAN], x[at], rate, own[VALUES])
            own[SLOW_MEAN] = fade(own[SLOW_MEAN], x[at], rate / 4, own[VALUES])


@part
def _forecast(self: Summaries, series: int, slot: int, lead: int, out: Floats) -> float:
    """Fill in the forecasts. Returns what the season adds to the smoothing's."""
    level, errors = _level_at(self, series, slot, lead), self.errors[series]
    self.seasons.fill_profiles(series, slot, level, self.seasonal)
    season = self.smoothing.season_from(series, self.seasonal)
    out[SMOOTHED] = level + season
    self.seasons.fill_guesses(series, slot, lead, out)
    least, total, weights = math.inf, 0.0, 0.0
    for at in range(GUESSED):
        if errors[1, at] >= errors[1, 0] / 4 and errors[1, at] and not math.isnan(out[at]):
            least = min(least, errors[0, at])
    for at in range(GUESSED):
        if errors[1, at] >= errors[1, 0] / 4 and errors[1, at] and not math.isnan(out[at]):
            weight = weight_of(errors[0, at], least, errors[1, at])
            total += weight * out[at]
            weights += weight
    out[GUESSED] = total / weights if weights else math.nan
    return season


@part
def _read(self: Summaries, series: int, slot: int, out: Readings, at: int) -> None:
    own, period, extras = self.seasons, self.phases.shape[1], out.extras[at]
    lead = max(slot - int(self.facts[series, SLOT]), 1)
    extras[SEASONAL] = _forecast(self, series, slot, lead, out.forecasts[at])
    extras[TREND] = _level_at(self, series, slot, lead) - self.smoothing.blends[series, MEAN_LEVEL]
    extras[LINE_SHARE] = self.lines.facts[series, lines.SHARE]
    for side in range(2):
        beside = own.short[series, (slot - 1 + 2 * side) % period]
        extras[BEFORE + side] = beside[seasons.LAST] if beside[seasons.SEEN] else math.nan
    then = own.long[series, (slot + period // 2) % own.long.shape[1]]
    extras[LEVEL_THEN] = then[seasons.LONG_LEVEL] if then[seasons.LONG_SEEN] else math.nan
    copy_into(out.facts[at], self.facts[series])
    copy_into(out.blend[at], self.smoothing.blends[series])
    copy_into(out.season_facts[at], own.facts[series])
    copy_into(out.season_phase[at], own.short[series, slot % period, : seasons.PROFILE])
    copy_into(out.phase[at], self.phases[series, slot % period, :FORESEEN])
    copy_into(out.errors[at], self.errors[series, 0])
    copy_into(out.columns[at], self.columns[series])
    copy_into(out.phase_columns[at], self.phase_columns[series, slot % period])


_SWEEP = Specialised(_sweep, Summaries.empty(1, 1, 0))
