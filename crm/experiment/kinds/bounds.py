"""The kind of experiment that holds the mixing bounds against simulated paths."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.datasets.processes.chains import ChainSample, ChainSource
from crm.experiment.jobs import Config, ExperimentKind, Job, Measured, Totals
from crm.experiment.kinds.bound_columns import as_measures, median_path, term_columns
from crm.experiment.kinds.bound_methods import THEOREMS, Theorem
from crm.experiment.results import StreamRecord
from crm.methods.base import Cost, Variant
from crm.theory import Bound, FiniteClass, MarkovChain, Problem
from crm.theory.quantiles import upper_quantile


class PathResult(NamedTuple):
    """One theorem on one simulated path."""

    bound: Bound
    measured_error: float  # at which the bound is read
    held: bool  # for all hypotheses
    gap: float  # the most by which a hypothesis's true error exceeds its measured one
    erm_excess: float

    @property
    def allowed_gap(self) -> float:
        return self.bound.gap(self.measured_error)

    def formula(self) -> dict[str, float]:
        """The bound's settings, and the terms that `allowed_gap` is the sum of."""
        bound = self.bound
        settings = {
            "block": bound.block or math.nan,
            "horizon": bound.horizon or math.nan,
            "delta_left": bound.delta_left,
            "measured_error": self.measured_error,
            "factor": bound.factor,
        }
        terms = {**bound.terms, "scaled_error": (bound.factor - 1) * self.measured_error}
        return {**settings, **bound.settings, **term_columns(terms)}


class _Trial:
    """One theorem's record over the paths."""

    def __init__(self, theorem: Theorem, subject: ChainSample, chain: MarkovChain) -> None:
        self._theorem = theorem
        self._subject = subject
        self._power = cache(chain.power)
        losses, samples = subject.losses, subject.samples
        self._laws: dict[str, Floats] = {"averaged": chain.law(samples + 1), "long-term": chain.laws[-1]}
        # Through Π, so that it holds at whichever horizon a theorem takes: these laws only approach Π.
        to_limit = chain.discrepancies(max(len(chain.laws), samples + 1), losses)
        drift = to_limit + to_limit[min(samples, len(to_limit) - 1)]
        problem = Problem(samples, chain.mixing, FiniteClass(len(losses)), theorem.delta, discrepancy=drift)
        self._bounds = theorem.prepare(problem, losses, chain.laws[-1])
        self._random = np.random.default_rng([subject.seed, *subject.digest.encode()])
        self._paths: list[PathResult] = []

    def add(self, path: Ints, measured: Floats) -> None:
        bounds = self._bounds(path, self._random)
        erm = int(measured.argmin())
        least = min(bounds, key=lambda bound: bound.gap(measured[erm]))
        true = self._subject.losses @ self._law(least, path)
        self._paths.append(
            PathResult(
                bound=least,
                measured_error=measured[erm],
                held=all((true - bound.factor * measured).max() <= bound.gap() for bound in bounds),
                gap=(true - measured).max(),
                erm_excess=true[erm] - true.min(),
            )
        )

    def _law(self, bound: Bound, path: Ints) -> Floats:
        """The law under which this bound's true error is taken."""
        if bound.target == "path-dependent":
            return np.asarray(self._power(bound.horizon or 1)[path[-1]])
        return self._laws[bound.target]

    def result(self) -> Measured:
        subject = self._subject
        settings = {
            "samples": subject.samples,
            "mixing_time": subject.mixing_time,
            "hypotheses": len(subject.losses),
        }
        return summarised(self._theorem, self._paths, settings)


def summarised(
    theorem: Theorem, paths: Sequence[PathResult], settings: Mapping[str, float | None]
) -> Measured:
    """A theorem's result. Its file has a row for each path, and its summary has the median path's bound."""
    columns = {
        "bound": np.array([path.allowed_gap for path in paths]),
        "held": np.array([path.held for path in paths], float),
        "gap": np.array([path.gap for path in paths]),
        "erm_excess": np.array([path.erm_excess for path in paths]),
    }
    median = paths[median_path([path.allowed_gap for path in paths])]
    exists = math.isfinite(median.allowed_gap)
    quantile = upper_quantile(columns["gap"], theorem.delta)
    measures = {
        **settings,
        f"{theorem.prefix}bound": float(median.allowed_gap) if exists else None,
        f"{theorem.prefix}coverage": float(columns["held"].mean()) if exists else None,
        "gap": float(columns["gap"].mean()),
        "gap_quantile": quantile.estimate,
        "gap_quantile_low": quantile.low,
        "gap_quantile_high": quantile.high,
        "erm_excess": float(columns["erm_excess"].mean()),
        "paths": len(paths),
        "delta": theorem.delta,
        "block": None,
        "horizon": median.bound.horizon,
    }
    notes: dict[str, Any] = {"status": median.bound.status, "target": median.bound.target, "terms": {}}
    if exists:
        formulas = [path.formula() for path in paths]
        columns |= {name: np.array([one[name] for one in formulas], float) for name in median.formula()}
        measures |= as_measures(median.formula())
        notes["terms"] = dict(median.bound.terms)
    return Measured(columns, [Totals(measures=measures)], notes)


@dataclass(frozen=True)
class BoundJob(Job):
    """All theorems on the paths of one chain at one size, which are drawn once."""

    version = 2

    subject: ChainSample
    theorems: Sequence[Theorem]
    feedback: None = None

    def variants(self) -> list[Variant]:
        return [theorem.variant for theorem in self.theorems]

    def cost(self) -> Cost:
        seconds = self.subject.paths * (3e-8 * self.subject.samples + 1e-3)
        return Cost(seconds, "Fewer `paths` or smaller `sizes` are faster.")

    def compute(self, wanted: Sequence[int]) -> Mapping[int, Measured]:
        chain, losses = self.subject.chain(), self.subject.losses
        trials = {at: _Trial(self.theorems[at], self.subject, chain) for at in wanted}
        for path in self.subject.realisations():
            measured = losses @ np.bincount(path, minlength=losses.shape[1]) / len(path)
            for trial in trials.values():
                trial.add(path, measured)
        return {at: trial.result() for at, trial in trials.items()}


class Bounds(ExperimentKind):
    name = "bounds"
    sources = {"mixing-chains": ChainSource}  # noqa: RUF012
    methods = THEOREMS

    def describe(self, subject: ChainSample) -> tuple[list[StreamRecord], Mapping[str, Any]]:
        record = StreamRecord(
            name=subject.name,
            panel=subject.panel,
            classes=[0, 1],
            rows=subject.samples * subject.paths,
            steps=subject.samples,
            sha256=subject.digest,
        )
        chain = subject.chain()
        return [record], {"start": chain.start, "transitions": chain.transitions}

    def jobs(self, config: Config, subject: ChainSample) -> Iterator[Job]:
        yield BoundJob(subject, config.methods)
