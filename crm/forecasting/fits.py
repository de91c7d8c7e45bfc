"""One fit of the forecaster: its learners, how far they are trusted, and the widths of its intervals.

The last two come from a back-test. Each example is forecast by the fit that was in use at its origin.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.forecasting.calendar import Periods
from crm.forecasting.inputs import FARTHEST, Inputs, inputs_of
from crm.forecasting.learners import Learners
from crm.forecasting.summaries import Readings, some_of
from crm.forecasting.widths import COVERED, Widths

NEVER = np.iinfo(np.int64).max
MOST_TESTED = 12_000  # examples in the back-test
UNTESTED_WEIGHT = 0.02  # of an example from before the fits that are kept, whose error is the start's
HALF_TRUSTED_AT = 150  # independent labels
TRUST_PRIOR = 30.0
BLANKED = 300  # examples that show what a blank in a column costs


class Sample(NamedTuple):
    """Examples, as a sweep has read them."""

    readings: Readings
    origins: Ints  # the slots
    slots: Ints
    x: Floats  # with blanks for what was not known at the origin
    y: Floats
    periods: Periods

    def some(self, rows: Ints) -> "Sample":
        readings = some_of(self.readings, rows)
        return Sample(
            readings, self.origins[rows], self.slots[rows], self.x[rows], self.y[rows], self.periods
        )

    def inputs(self) -> Inputs:
        return inputs_of(self.readings, self.slots, self.x, self.periods)


class Fit(NamedTuple):
    until: Ints  # the latest slot whose label it has learned
    learners: Learners
    trust: Floats  # the share of the learners' correction that is made
    widths: Widths
    blank_widths: Floats  # what a blank in each column adds to the width, as an independent error

    @staticmethod
    def none() -> "Fit":
        return Fit(np.array([NEVER]), Learners.empty(), np.zeros(1), Widths.assumed(), np.zeros(0))

    def forecasts(self, inputs: Inputs, x: Floats) -> Floats:
        """A row for each query: the forecast, and the ends of its interval."""
        corrections = self.trust * self.learners.corrections(inputs)
        blanks = (np.isnan(x[:, : len(self.blank_widths)]) * self.blank_widths**2).sum(axis=1)
        sides = self.widths.of(inputs, corrections)[:, None] * self.widths.ends
        below, above = np.sqrt(sides**2 + blanks[:, None]).T
        gaps = np.column_stack([corrections, corrections - below, corrections + above])
        return np.asarray(inputs.start[:, None] + inputs.scale[:, None] * gaps)


def fit(sample: Sample, earlier: Sequence[Fit], squared: bool, random: np.random.Generator) -> Fit:
    """To a `sample` in the order of its slots. The `earlier` fits are given from the newest on."""
    inputs = sample.inputs()
    gaps = np.clip((sample.y - inputs.start) / inputs.scale, -FARTHEST, FARTHEST)
    labels = len(np.unique(np.column_stack([sample.slots, sample.y]).view(np.complex128)))
    learners = Learners.fitted(inputs, gaps, labels, squared)

    tested = np.sort(random.permutation(len(gaps))[:MOST_TESTED])
    own, gaps = _some(inputs, tested), gaps[tested]
    corrections, weights = np.zeros(len(tested)), np.full(len(tested), UNTESTED_WEIGHT)
    for one, rows in in_use(earlier, sample.origins[tested]):
        corrections[rows], weights[rows] = one.learners.corrections(_some(own, rows)), 1.0
    overlap = np.sqrt(inputs.leads.mean())  # forecasts of one label, and from one origin, err together
    weights *= min(labels / overlap / len(tested), 1.0)
    trust = _trust(corrections, gaps, weights, labels / overlap)
    widths = Widths.fitted(own, trust * corrections, gaps - trust * corrections, weights)
    blank_widths = trust * _blank_widths(sample.some(random.permutation(tested)[:BLANKED]), learners)
    return Fit(sample.slots[-1:].copy(), learners, np.array([trust]), widths, blank_widths)


def in_use(fits: Sequence[Fit], origins: Ints) -> Iterator[tuple[Fit, Ints]]:
    """Each of the `fits`, from the newest on, with the positions of the `origins` at which it was in use."""
    replaced = NEVER
    for one in fits:
        if len(rows := np.flatnonzero((origins >= one.until[0]) & (origins < replaced))):
            yield one, rows
        replaced = one.until[0]


def _some(inputs: Inputs, rows: Ints) -> Inputs:
    return Inputs._make(array.take(rows, axis=0) for array in inputs)


def _trust(corrections: Floats, gaps: Floats, weights: Floats, labels: float) -> float:
    """The multiple of the earlier fits' corrections that was best, or with little evidence what is usual."""
    usual = np.average(abs(gaps), weights=weights) + 1e-9
    weights = weights / usual / np.maximum(abs(gaps - corrections / 2), usual)
    prior = labels / (labels + HALF_TRUSTED_AT)
    gained, spent = (weights * corrections * gaps).sum(), (weights * corrections**2).sum()
    return float(np.clip((gained + TRUST_PRIOR * prior) / (spent + TRUST_PRIOR), 0, 1))


def _blank_widths(sample: Sample, learners: Learners) -> Floats:
    widths = np.zeros(sample.x.shape[1])
    varying = np.flatnonzero(np.fmax.reduce(sample.x) > np.fmin.reduce(sample.x))
    if not len(varying):
        return widths
    known = learners.corrections(sample.inputs())
    for column in varying:
        blanked = np.where(np.arange(len(widths)) == column, np.nan, sample.x)
        changes = learners.corrections(sample._replace(x=blanked).inputs()) - known
        widths[column] = np.quantile(abs(changes), COVERED)
    return widths
