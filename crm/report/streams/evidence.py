"""An experiment's 95% intervals, for one stream or for the mean over several."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.experiment.results import Experiment, Result
from crm.methods.base import Variant
from crm.report.bootstrap import (
    Amount,
    Interval,
    amount_interval,
    error_of_mean,
    gap_interval,
    merged,
    rate_interval,
    spread,
)
from crm.report.streams.metrics import ERROR_RATE, RMSE, metric_of
from crm.report.streams.series import Point, comparisons
from crm.report.streams.steps import Steps

MANY_STREAMS = 10  # from here on, the streams' own spread counts
CONSTANT = "the commonest class"

Term = Sequence[Result]  # a result, or a result and the one that is subtracted from it


class _Stream:
    """The losses of all results on a stream, summed over its labelled steps or over runs of them."""

    def __init__(self, steps: Steps, results: Sequence[Result]) -> None:
        labelled, columns = steps.rows > 0, {}
        for result in results:
            columns[result.file] = merged(steps.losses(result)[labelled])
            if metric_of(steps.experiment) == RMSE:  # a root moves by half the relative move of its square
                columns[result.file] /= 2 * RMSE.of(result) or 1
        if steps.record.classes is not None:
            self.constant_errors = int(steps.totals.sum() - steps.totals.max())
            columns[CONSTANT] = merged((steps.rows - steps.sums(steps.y == steps.totals.argmax()))[labelled])
        self.columns = {file: at for at, file in enumerate(columns)}
        self.losses, self.rows = np.column_stack(list(columns.values())), merged(steps.rows[labelled])
        self.times = None
        if steps.times is not None:
            self.times = steps.times[labelled][np.arange(len(self.rows)) * labelled.sum() // len(self.rows)]
        baselines = [self.columns[r.file] for r in results if r.variant.distance is None]
        self.spread = spread(self.losses, self.rows, baselines)

    def error(self, term: Term) -> float:
        weights = self._weights(term)
        return math.sqrt(abs(weights @ self.spread.covariance @ weights))

    def deviations(self, term: Term) -> Floats:
        """What each step adds to the term's value, beyond the share of its rows."""
        losses: Floats = self.losses @ self._weights(term) / self.rows.sum()
        return np.asarray(losses - losses.sum() * self.rows / self.rows.sum())

    def _weights(self, term: Term) -> Floats:
        weights = np.zeros(len(self.columns))
        for sign, result in zip((1, -1), term, strict=False):
            weights[self.columns[result.file]] += sign
        return weights


class _Estimate(NamedTuple):
    value: float
    error: float
    freedom: float


class Evidence:
    """Reads each stream once, when it is first asked about."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.metric = experiment, metric_of(experiment)
        self.comparisons = comparisons(experiment)
        self._results: dict[str, list[Result]] = defaultdict(list)
        for result in experiment.manifest.results:
            self._results[result.stream].append(result)
        self._streams: dict[str, _Stream] = {}

    def rate(self, point: Point, streams: Sequence[str]) -> Interval:
        """The error rate, or for numbers the loss, averaged over those of the streams that have it."""
        results = point.on(streams)
        estimate = self._mean([[result] for result in results])
        if self.metric != ERROR_RATE:
            value, low, high = amount_interval(*estimate)
            return Amount(value, max(low, 0.0), high)
        steps = sum(min(result.rows, self.experiment.streams[result.stream].steps) for result in results)
        return rate_interval(*estimate, steps)

    def gap(self, point: Point, other: Point | None, streams: Sequence[str], among: int = 1) -> Interval:
        """The same less the other's, on the same rows. `among` is how many it was picked from."""
        pairs = [[one, *other.on([one.stream])] for one in point.on(streams)] if other else []
        pairs = [pair for pair in pairs if len(pair) == 2 and other is not point]
        if self.metric != ERROR_RATE:
            return amount_interval(*self._mean(pairs), among)
        return gap_interval(*self._mean(pairs), sum(result.rows for result, _ in pairs), among)

    def constant(self, streams: Sequence[str]) -> Point:
        """Always predicting a stream's commonest class: what is left where there is no signal."""
        point = Point(Variant(CONSTANT, role="baseline"), CONSTANT)
        for stream in streams:
            own = {"variant": point.variant, "errors": self._stream(stream).constant_errors, "file": CONSTANT}
            point.results[stream] = self._results[stream][0].model_copy(update=own)
        return point

    def _mean(self, terms: Sequence[Term]) -> _Estimate:
        """The mean over streams of a term for each."""
        if not terms:
            return _Estimate(math.nan, math.nan, math.nan)
        values = [self.metric.of(first) - sum(map(self.metric.of, rest)) for first, *rest in terms]
        dated = all(self._stream(term[0].stream).times is not None for term in terms)
        if len(terms) >= MANY_STREAMS:
            between = _Estimate(fmean(values), error_of_mean(np.array(values)), len(terms) - 1)
            along = self._along_the_calendar(terms, between.value) if dated else between
            return along if along.error > between.error else between
        streams = [self._stream(term[0].stream) for term in terms]
        errors = np.array([stream.error(term) for stream, term in zip(streams, terms, strict=True)])
        freedoms = np.array([stream.spread.freedom for stream in streams])
        if dated or not errors.sum() > 0:
            # Streams on one calendar may share their bad days. This bound holds however much they do.
            return _Estimate(fmean(values), errors.mean(), freedoms.min())
        variance = errors @ errors  # with Satterthwaite's degrees of freedom
        freedom = variance**2 / (errors**4 / freedoms).sum()
        return _Estimate(fmean(values), math.sqrt(variance) / len(terms), freedom)

    def _along_the_calendar(self, terms: Sequence[Term], value: float) -> _Estimate:
        """All streams as one, so that the bad days that they share count once, and the others average out."""
        streams = [self._stream(term[0].stream) for term in terms]
        times = np.concatenate([stream.times for stream in streams if stream.times is not None])
        deviations = np.concatenate([one.deviations(term) for one, term in zip(streams, terms, strict=True)])
        sums = merged(np.bincount(np.unique(times, return_inverse=True)[1], deviations).astype(float))
        found = spread(sums[:, None] * len(sums) / len(terms), np.ones(len(sums)))
        return _Estimate(value, math.sqrt(found.covariance[0, 0]), found.freedom)

    def _stream(self, name: str) -> _Stream:
        if name not in self._streams:
            self._streams[name] = _Stream(Steps(self.experiment, name), self._results[name])
        return self._streams[name]
