"""The bounds for an unbounded loss, against simulated autoregressions.

Errors are shares of a hypothesis's true error. A forecast's error is normal, so the moments of its loss are
then the same for all weights, and the largest gap over all weights is an eigenvalue.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crm.core.arrays import Floats
from crm.datasets.processes.forecasts import Forecasts, ForecastSource
from crm.experiment.jobs import Config, ExperimentKind, Job, Measured
from crm.experiment.kinds.bound_methods import UNBOUNDED, Unbounded
from crm.experiment.kinds.bounds import Bounds, PathResult, summarised
from crm.experiment.results import StreamRecord
from crm.methods.base import Cost, Variant
from crm.theory import Problem


def normal_moment(order: float) -> float:
    """E[(N²)^order] for a standard normal N."""
    return float(2**order * math.gamma(order + 0.5) / math.sqrt(math.pi))


def extreme_shares(moments: Floats, true: Floats) -> Floats:
    """The least and the largest ratio, over all weights, of the errors under two sets of second moments."""
    shares: Floats = np.sort(np.linalg.eigvals(np.linalg.solve(true, moments)).real)[[0, -1]]
    return shares


def _erm_excess(measured: Floats, true: Floats) -> float:
    """By what share the true error of least squares is above the best."""
    fits = (np.append(1, -np.linalg.solve(own[1:, 1:], own[0, 1:])) for own in (measured, true))
    erm, best = (v @ true @ v for v in fits)
    return float(erm / best - 1)


def _discrepancy(subject: Forecasts) -> float:
    """Between the first point and the one after the sample. Lemma 12 says that it is 0 if they are alike."""
    first = subject.second_moments(1)
    later = subject.second_moments(subject.samples + 1)
    return round(float(abs(extreme_shares(first, later) - 1).max()), 12)


@dataclass(frozen=True)
class ForecastJob(Job):
    """All theorems on the paths of one autoregression at one size, which are drawn once."""

    version = 2

    subject: Forecasts
    theorems: Sequence[Unbounded]
    feedback: None = None

    def variants(self) -> list[Variant]:
        return [theorem.variant for theorem in self.theorems]

    def cost(self) -> Cost:
        seconds = self.subject.paths * 4e-8 * self.subject.samples
        return Cost(seconds, "Fewer `paths` or smaller `sizes` are faster.")

    def compute(self, wanted: Sequence[int]) -> Mapping[int, Measured]:
        subject = self.subject
        true = subject.second_moments()
        moments = [np.einsum("ti,tj->ij", points, points) / len(points) for points in subject.realisations()]
        shares = [float(extreme_shares(measured, true)[0]) for measured in moments]
        excesses = [_erm_excess(measured, true) for measured in moments]
        settings = {
            "samples": subject.samples,
            "mixing_time": subject.mixing_time,
            "discrepancy": _discrepancy(subject),
            "vc_dimension": subject.hypotheses.dimension,
        }
        results = {}
        for at in wanted:
            theorem = self.theorems[at]
            problem = Problem(subject.samples, subject.mixing, subject.hypotheses, theorem.delta)
            bound = replace(theorem.bounds(problem, normal_moment)[0], ceiling=1.0)
            paths = [
                PathResult(bound, share, held=1 - share <= bound.gap(share), gap=1 - share, erm_excess=excess)
                for share, excess in zip(shares, excesses, strict=True)
            ]
            results[at] = summarised(theorem, paths, settings)
        return results


class ForecastBounds(ExperimentKind):
    name = Bounds.name  # its results have the same columns
    sources = {"autoregression": ForecastSource}  # noqa: RUF012
    methods = UNBOUNDED

    def describe(self, subject: Forecasts) -> tuple[list[StreamRecord], Mapping[str, Any]]:
        record = StreamRecord(
            name=subject.name,
            panel=subject.panel,
            classes=None,
            rows=subject.samples * subject.paths,
            steps=subject.samples,
            sha256=subject.digest,
        )
        return [record], {"second_moments": subject.second_moments()}

    def jobs(self, config: Config, subject: Forecasts) -> Iterator[Job]:
        yield ForecastJob(subject, config.methods)
