"""The kind of experiment that holds the mixing bounds against simulated paths."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.datasets.processes.chains import ChainSample, ChainSource
from crm.experiment.jobs import Config, ExperimentKind, Job, Measured, Totals
from crm.experiment.kinds.bound_methods import THEOREMS, Theorem
from crm.experiment.results import StreamRecord
from crm.methods.base import Cost, Variant
from crm.theory import Bound, FiniteClass, MarkovChain, Problem


class _Trial:
    """One theorem's record over the paths."""

    def __init__(self, theorem: Theorem, subject: ChainSample, chain: MarkovChain) -> None:
        self._theorem, self._subject, self._power = theorem, subject, cache(chain.power)
        losses, samples = subject.losses, subject.samples
        self._laws = {"averaged": chain.law(samples + 1), "long-term": chain.laws[-1]}
        # Through Π, so that it holds at whichever horizon a theorem takes: these laws only approach Π.
        to_limit = chain.discrepancies(max(len(chain.laws), samples + 1), losses)
        drift = to_limit + to_limit[min(samples, len(to_limit) - 1)]
        problem = Problem(samples, chain.mixing, FiniteClass(len(losses)), theorem.delta, discrepancy=drift)
        self._bounds = theorem.prepare(problem, losses, chain.laws[-1])
        self._random = np.random.default_rng([subject.seed, *subject.digest.encode()])
        self._rows: list[dict[str, float]] = []
        self._least: list[Bound] = []

    def add(self, path: Ints, measured: Floats) -> None:
        bounds, erm = self._bounds(path, self._random), int(measured.argmin())
        least = min(bounds, key=lambda bound: bound.gap(measured[erm]))
        law = (
            self._laws[least.target]
            if least.target in self._laws
            else self._power(least.horizon or 1)[path[-1]]
        )
        true = self._subject.losses @ law
        self._least.append(least)
        self._rows.append(
            {
                "bound": least.gap(measured[erm]),
                "held": all((true - bound.factor * measured).max() <= bound.gap() for bound in bounds),
                "gap": (true - measured).max(),
                "erm_excess": true[erm] - true.min(),
            }
        )

    def result(self) -> Measured:
        sizes = {"samples": self._subject.samples, "mixing_time": self._subject.mixing_time}
        return summarised(self._theorem, self._rows, self._least, sizes)


def summarised(
    theorem: Theorem,
    rows: Sequence[Mapping[str, float]],
    bounds: Sequence[Bound],
    first_measures: Mapping[str, float | None],
) -> Measured:
    """A theorem's result, from each path's `bound`, `held`, `gap` and `erm_excess`."""
    columns = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    first, prefix = bounds[0], theorem.prefix
    exists = math.isfinite(first.gap())
    terms = {name: float(np.mean([bound.terms[name] for bound in bounds])) for name in first.terms}
    measures = {
        **first_measures,
        f"{prefix}bound": float(columns["bound"].mean()) if exists else None,
        f"{prefix}coverage": float(columns["held"].mean()) if exists else None,
        "gap": float(columns["gap"].mean()),
        "gap_quantile": float(np.quantile(columns["gap"], 1 - theorem.delta)),
        "erm_excess": float(columns["erm_excess"].mean()),
        "block": first.block if exists else None,
        "horizon": first.horizon,
    }
    notes = {"status": first.status, "target": first.target, "terms": terms if exists else {}}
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
