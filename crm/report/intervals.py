"""The 95% intervals of saved results, for one stream or for the mean over several."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from crm.experiment.results import Experiment, Result
from crm.methods.base import Variant
from crm.report.bootstrap import Amount, Interval, Losses, Term, mean_over_streams, merged
from crm.report.targets import Steps, Target

CONSTANT = Variant("the commonest class", role="baseline")


class Intervals:
    """Of the target's `error`. Each stream is read once, when it is first asked about."""

    def __init__(self, experiment: Experiment, target: Target) -> None:
        self._experiment = experiment
        self._target = target
        self._measure = target.error
        self._results: dict[str, list[Result]] = defaultdict(list)
        for result in experiment.manifest.results:
            self._results[result.stream].append(result)
        self._losses: dict[str, Losses] = {}

    def of_mean(self, results: Sequence[Result]) -> Interval:
        """Of one result on each stream."""
        estimate = mean_over_streams([self._term(result) for result in results])
        if self._measure.is_rate:
            streams = self._experiment.streams
            return estimate.rate_interval(sum(min(one.rows, streams[one.stream].steps) for one in results))
        value, low, high = estimate.interval()
        return Amount(value, max(low, 0.0), high)

    def of_difference(self, pairs: Sequence[tuple[Result, Result]], among: int = 1) -> Interval:
        """Of the first less the second of a pair on each stream. `among` is how many it was picked from."""
        estimate = mean_over_streams([self._term(*pair) for pair in pairs])
        if self._measure.is_rate:
            return estimate.rate_difference_interval(sum(result.rows for result, _ in pairs), among)
        return estimate.interval(among)

    def of_sum(self, weighted: Sequence[tuple[Result, float]], among: int = 1) -> Interval:
        """Of error rates on one stream, each times its weight: a difference of two differences, say."""
        first, _ = weighted[0]
        estimate = self._losses_on(first.stream).estimate_sum(
            [(one.file, weight) for one, weight in weighted]
        )
        return estimate.rate_difference_interval(first.rows, among)

    def constant(self, stream: str) -> Result:
        """Always predicting the stream's commonest class: what is left where there is no signal."""
        errors = int(self._losses_on(stream).total(CONSTANT.method))
        own = {"variant": CONSTANT, "errors": errors, "file": CONSTANT.method}
        return self._results[stream][0].model_copy(update=own)

    def _term(self, result: Result, against: Result | None = None) -> Term:
        value = self._measure.of(result)
        losses = self._losses_on(result.stream)
        if against is None:
            return Term(value, losses, result.file, None)
        return Term(value - self._measure.of(against), losses, result.file, against.file)

    def _losses_on(self, stream: str) -> Losses:
        if stream not in self._losses:
            self._losses[stream] = self._read(stream)
        return self._losses[stream]

    def _read(self, stream: str) -> Losses:
        """The errors of all results, summed over the steps that have rows, or over runs of them."""
        steps = Steps(self._experiment, self._target, stream)
        filled = steps.rows > 0
        sums = {}
        for result in self._results[stream]:
            sums[result.file] = merged(steps.errors(result)[filled])
            if self._measure.is_root:  # which moves by half the relative move of its square
                sums[result.file] /= 2 * self._measure.of(result) or 1
        if (constant := self._target.constant_errors(steps)) is not None:
            sums[CONSTANT.method] = merged(constant[filled])
        rows = merged(steps.rows[filled])
        firsts = np.arange(len(rows)) * filled.sum() // len(rows)
        baselines = [result.file for result in self._results[stream] if result.variant.distance is None]
        return Losses(sums, rows, baselines, None if steps.times is None else steps.times[filled][firsts])
