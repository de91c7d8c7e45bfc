"""An experiment's 95% intervals, for one stream or for the mean over several."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from crm.core.arrays import Ints
from crm.experiment.results import Experiment, Result
from crm.methods.base import Variant
from crm.report.bootstrap import DRAWS, Interval, Spread, error_of_mean, gap_interval, rate_interval, spread
from crm.report.streams.series import Point, comparisons

MANY_STREAMS = 10  # from here on, whole streams are resampled
CONSTANT = "the commonest class"


@dataclass
class _Stream:
    columns: dict[str, int]  # by a result's file
    spread: Spread
    confusions: dict[str, Ints]
    dated: bool

    def error(self, result: Result, less: Result | None = None) -> float:
        """The standard error of an error rate, or of the difference between two."""
        covariance, a = self.spread.covariance, self.columns[result.file]
        if less is None:
            return math.sqrt(covariance[a, a])
        b = self.columns[less.file]
        return math.sqrt(abs(covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]))


class Evidence:
    """Reads and resamples each stream once, when it is first asked about."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.comparisons = comparisons(experiment)
        self._results: dict[str, list[Result]] = defaultdict(list)
        for result in experiment.manifest.results:
            self._results[result.stream].append(result)
        self._streams: dict[str, _Stream] = {}

    def rate(self, point: Point, streams: Sequence[str]) -> Interval:
        """The error rate, averaged over those of the streams that have it."""
        results = point.on(streams)
        if not results:
            return Interval(math.nan)
        steps = sum(min(result.rows, self.experiment.streams[result.stream].steps) for result in results)
        return rate_interval(*self._mean([[result] for result in results]), steps)

    def gap(self, point: Point, other: Point | None, streams: Sequence[str], among: int = 1) -> Interval:
        """The error rate less the other's on the same rows. `among` is how many it was picked from."""
        pairs = [[one, *other.on([one.stream])] for one in point.on(streams)] if other else []
        pairs = [pair for pair in pairs if len(pair) == 2]
        if not pairs or other is point:
            return Interval(math.nan)
        return gap_interval(*self._mean(pairs), sum(result.rows for result, _ in pairs), among)

    def confusion(self, result: Result) -> Ints:
        return self._stream(result.stream).confusions[result.file]

    def counts(self, stream: str) -> Ints:
        """Labelled rows by step and class."""
        return self.experiment.counts(stream)

    def constant(self, streams: Sequence[str]) -> Point:
        """Always predicting a stream's commonest class: what is left where there is no signal."""
        point = Point(Variant(CONSTANT), name=CONSTANT)
        for stream in streams:
            totals = self.counts(stream).sum(axis=0)
            own = {"variant": point.variant, "errors": int(totals.sum() - totals.max()), "file": CONSTANT}
            point.results[stream] = self._results[stream][0].model_copy(update=own)
        return point

    def _mean(self, terms: Sequence[Sequence[Result]]) -> tuple[float, float, float]:
        """The mean over streams of a rate or of a pair's difference, its standard error, and the freedom."""
        values = [first.error_rate - sum(other.error_rate for other in rest) for first, *rest in terms]
        many, dated = len(terms) >= MANY_STREAMS, self._stream(terms[0][0].stream).dated
        between = error_of_mean(np.array(values)) if many else 0.0
        if many and not dated:
            return fmean(values), between, len(terms) - 1
        streams = [self._stream(term[0].stream) for term in terms]
        errors = np.array([stream.error(*term) for stream, term in zip(streams, terms, strict=True)])
        freedoms = np.array([stream.spread.freedom for stream in streams])
        if dated or not errors.sum() > 0:
            # Streams on one calendar may share their bad days. This bound holds however much they do.
            if many:  # of which some may be too short to have an error of their own
                known = np.isfinite(errors) & (freedoms > 0)
                if not known.any() or between >= errors[known].mean():
                    return fmean(values), between, len(terms) - 1
                errors, freedoms = errors[known], freedoms[known]
            return fmean(values), errors.mean(), freedoms.min()
        variance = errors @ errors  # with Satterthwaite's degrees of freedom
        return fmean(values), math.sqrt(variance) / len(terms), variance**2 / (errors**4 / freedoms).sum()

    def _stream(self, name: str) -> _Stream:
        if name not in self._streams:
            counts, results = self.counts(name), self._results[name]
            rows, errors, confusions = counts.sum(axis=1), [], {}
            for result in results:
                table = self.experiment.steps(result)
                errors.append(table["errors"].to_numpy())
                confusions[result.file] = self.experiment.confusion(result)
            errors.append(rows - counts[:, counts.sum(axis=0).argmax()])
            columns = {file: at for at, file in enumerate([*(result.file for result in results), CONSTANT])}
            baselines = [at for at, result in enumerate(results) if result.variant.distance is None]
            draws = DRAWS if len(self._results) <= 100 else DRAWS // 4  # or they take minutes
            found = spread(
                np.array(errors, float).T[rows > 0], rows[rows > 0].astype(float), baselines, draws
            )
            dated = "time" in self.experiment.steps(self.experiment.streams[name]).column_names
            self._streams[name] = _Stream(columns, found, confusions, dated)
        return self._streams[name]
