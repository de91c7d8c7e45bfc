"""The total of a series over several steps, with an interval of its own.

Errors at different leads partly cancel, so the interval is narrower than the sum of the single ones.
Exponential smoothing says by about how much, and the errors of earlier totals correct that.
"""

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.engine.targets import FORECAST, HIGH, LOW
from crm.forecasting.closures import is_closed
from crm.forecasting.fits import in_use
from crm.forecasting.forecaster import Forecaster
from crm.forecasting.history import Panel
from crm.forecasting.inputs import FEWEST_LABELS
from crm.forecasting.quantiles import means_of
from crm.forecasting.rare_sales import MOSTLY, rare_total
from crm.forecasting.smoothing import MEAN_RATE
from crm.forecasting.summaries import ADJUSTED, COUNT, ZEROS, Labels, resized
from crm.forecasting.widths import COVERED, SHORTEST_SIDE

USUAL = ADJUSTED + 3  # among a series' facts, its mean over some dozens of labels
MOST_EXAMPLES = 40_000
PRIOR_PATHS = 10  # independent totals that say that the smoothing's interval is right
OFF_CENTRE = 0.3  # half-widths by which earlier totals must have missed, for this one to be moved
WILD = 10.0  # half-widths, the most that an earlier miss counts as; a label that never moved had no width


def totals_of(forecaster: Forecaster | None, answers: Floats, series: Ints, x: Floats, slots: int) -> Floats:
    """For each series, in their order: the forecast of its rows' sum, and the ends of its interval.

    The rows have the columns `x`, and reach so many `slots` ahead. Without a forecaster the ends are summed,
    which is too wide. So they are for a series with hardly a label, whose errors all have the same sign.
    """
    own, paths = np.unique(series, return_inverse=True)
    sums = np.column_stack([np.bincount(paths, answers[:, at]) for at in (FORECAST, LOW, HIGH)])
    if forecaster is None or forecaster.grid is None or len(own) == len(series):
        return sums.astype(np.float64)
    summaries, panel = resized(forecaster.summaries, int(own[-1]) + 1), forecaster.panel()
    facts, rates = summaries.facts[own], summaries.smoothing.blends[own, MEAN_RATE]
    half_widths = _half_widths(answers, paths, rates, facts[:, COUNT])
    centres = np.bincount(paths, _terms(answers, facts[paths, USUAL], forecaster.task.squared))
    totals = centres[:, None] + half_widths[:, None] * _misses(forecaster, panel, slots)
    if forecaster.least_label == 0:
        is_open = ~is_closed(forecaster.closures, x.astype(np.float32))
        _fill_in_rare(totals, panel.labels, own, answers[is_open, FORECAST], series[is_open])
    totals = np.where(facts[:, [COUNT]] < FEWEST_LABELS, sums, totals)
    return np.asarray(np.maximum(totals, np.where(sums[:, [LOW]] < 0, -np.inf, 0.0)))


def _fill_in_rare(totals: Floats, labels: Labels, own: Ints, forecasts: Floats, series: Ints) -> None:
    """Replace the `totals` of those of the series `own` that rarely sell. Each forecast has a `series`."""
    if not (labels.y == 0).any():
        return
    sales, is_open = labels.y[labels.y > 0], ~np.isnan(labels.y)
    usual_size = float(np.median(sales)) if len(sales) else 0.0
    pasts = _by_series(labels.y[is_open], labels.series[is_open], own)
    for total, past, ahead in zip(totals, pasts, _by_series(forecasts, series, own), strict=True):
        if len(past) and (found := rare_total(past, ahead, usual_size)) is not None:
            total[:] = found


def _by_series(values: Floats, series: Ints, own: Ints) -> list[Floats]:
    """The `values` of each of the series `own`, in their order."""
    order = np.argsort(series, kind="stable")
    starts, stops = (series[order].searchsorted(own, side) for side in ("left", "right"))
    return [values[order[start:stop]] for start, stop in zip(starts, stops, strict=True)]


def _terms(answers: Floats, usual: Floats, squared: bool) -> Floats:
    """What each row adds to a total, given the `usual` label of its series.

    Where labels pile up at 0 their medians do not add up: those of a rare sale are all 0. A mean does.
    """
    means = np.maximum(np.minimum(means_of(answers), usual), answers[:, FORECAST])
    return np.where((answers[:, LOW] == 0) & (not squared), means, answers[:, FORECAST])


def _half_widths(answers: Floats, paths: Ints, rates: Floats, labels: Floats) -> Floats:
    """As simple exponential smoothing with these `rates` has them (Snyder, Koehler and Ord, 1999).

    A level that rests on so many `labels` has an error of its own, which all steps share.
    """
    counts = np.bincount(paths, minlength=len(rates))[:, None]
    steps, shared = np.arange(counts.max()), 1 / np.maximum(labels, 1)[:, None]
    total = np.sqrt((((1 + rates[:, None] * steps) ** 2 + shared * counts) * (steps < counts)).sum(axis=1))
    singles = (np.sqrt(1 + rates[:, None] ** 2 * steps + shared) * (steps < counts)).sum(axis=1)
    widths = np.bincount(paths, answers[:, HIGH] - answers[:, LOW], len(rates))
    return np.asarray(widths / 2 * total / singles)


def _misses(forecaster: Forecaster, panel: Panel, slots: int) -> Floats:
    """In half-widths from the sum over the rows: the total's own forecast, and its interval's ends."""
    errors, independent = _earlier_errors(forecaster, panel, slots)
    assumed = np.array([0.0, -1.0, 1.0])
    if not len(errors):
        return assumed
    found = np.quantile(errors, [0.5, (1 - COVERED) / 2, (1 + COVERED) / 2])
    centre, low, high = assumed + (found - assumed) * independent / (independent + PRIOR_PATHS)
    centre = centre if abs(centre) > OFF_CENTRE * (high - low) / 2 else 0.0
    return np.array([centre, min(low, centre - SHORTEST_SIDE), max(high, centre + SHORTEST_SIDE)])


def _earlier_errors(forecaster: Forecaster, panel: Panel, slots: int) -> tuple[Floats, float]:
    """Those of the fits that were then in use, in half-widths, and their worth as independent ones."""
    labels, since = panel.labels, min(one.until[0] for one in forecaster.fits)
    last_slots = labels.slots[labels.series.searchsorted(labels.series, "right") - 1]
    origins = np.flatnonzero((labels.slots >= since) & (labels.slots + slots <= last_slots))
    if not len(origins):
        return np.zeros(0), 0.0
    chosen = np.sort(np.random.default_rng(0).permutation(origins)[: 1 + MOST_EXAMPLES // slots])
    examples, paths = panel.paths(chosen, slots)
    sample, _ = forecaster.sampled(panel, examples, forecaster.periods)
    answers = np.full((len(paths), 3), np.nan)
    for fit, rows in in_use(forecaster.fits, sample.origins):
        own = sample.some(rows)
        answers[rows] = fit.forecasts(own.inputs(), own.x)
    answers = np.maximum(answers, forecaster.least_label)
    usable = ~np.isnan(answers[:, FORECAST] + sample.y)
    if not usable.any():
        return np.zeros(0), 0.0
    _, firsts, paths = np.unique(paths[usable], return_index=True, return_inverse=True)
    answers, facts, rates = (
        answers[usable],
        sample.readings.facts[usable],
        sample.readings.blend[usable, MEAN_RATE],
    )
    half_widths = _half_widths(answers, paths, rates[firsts], facts[firsts, COUNT])
    errors = np.bincount(paths, sample.y[usable] - _terms(answers, facts[:, USUAL], forecaster.task.squared))
    telling = (half_widths > 0) & (facts[firsts, ZEROS] < MOSTLY)  # rare sales have a rule of their own
    errors = np.clip(errors[telling] / half_widths[telling], -WILD, WILD)
    return errors, min(len(origins) / slots * telling.mean(), len(errors))
