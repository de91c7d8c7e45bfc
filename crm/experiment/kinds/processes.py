"""The kind of experiment that measures true conditional risk on simulated processes (thesis chapter 3)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crm.core.arrays import Floats
from crm.core.buffers import Ragged
from crm.core.stream import Stream
from crm.datasets.processes.base import Realisation
from crm.datasets.processes.source import ProcessSource, Simulation
from crm.experiment.jobs import Config, ExperimentKind, Job, Measured, Totals
from crm.experiment.kinds.process_methods import METHODS, METRICS, ProcessDistance, ProcessMacro
from crm.experiment.results import StreamRecord
from crm.learners.constant import Constant
from crm.methods.base import Cost, Method, Setting, Size, Variant, seed_of
from crm.methods.engine import histories_of, outcomes_of
from crm.methods.selection import Grid
from crm.theory.covering import MAX_POINTS, covering_number, covering_number_on_line

LEARNERS = [Constant()]


def as_stream(name: str, truth: Realisation) -> Stream:
    steps, classes = truth.laws.shape
    features = np.zeros((steps, 1)) if truth.features is None else truth.features
    return Stream(name, features, truth.labels, range(classes), np.arange(steps + 1))


def _example(subject: Simulation) -> Stream:
    """A stream of the right shape."""
    return as_stream(subject.name, subject.process.sample(np.random.default_rng(0), 2))


def covering_numbers(method: ProcessMacro, stream: Stream) -> list[dict[str, float]]:
    """For each threshold ε, Lemma 3.8.6's N(ε) ≤ pool ≤ N(ε/2), where it applies and they are exact."""
    if method.distance not in METRICS or method.max_models:
        return []
    distance = method.distance_for(stream.shape)
    points = np.unique(histories_of(distance, stream, "immediate").matrix(), axis=0)
    on_line = method.distance == "oracle" and stream.shape.target.scores == 2
    if not on_line and len(points) > MAX_POINTS:
        return []
    count, space = (
        (covering_number_on_line, points[:, 0])
        if on_line
        else (covering_number, distance.estimate(Ragged.of(*points), Ragged.of(*points)).values)
    )
    return [
        {"pool_at_least": count(space, t), "pool_at_most": count(space, t / 2)} for t in method.thresholds
    ]


@dataclass(frozen=True)
class ProcessJob(Job):
    """One method on all realisations of one process."""

    version = 1

    subject: Simulation
    method: Method
    feedback: None = None

    def variants(self) -> list[Variant]:
        return self.method.variants(LEARNERS)

    def cost(self) -> Cost | None:
        steps = self.subject.steps
        cost = self.method.cost(Size(_example(self.subject).shape, steps, steps), LEARNERS)
        return cost and cost._replace(seconds=cost.seconds * self.subject.seeds)

    def compute(self, wanted: Sequence[int]) -> Mapping[int, Measured]:
        method, positions = self.method, list(range(len(self.variants())))
        if isinstance(method, Grid) and max(wanted) < len(positions) - len(method.select):
            method, positions = method.only(wanted), list(wanted)
        curves = np.zeros((len(positions), self.subject.steps))
        seen: list[list[dict[str, float]]] = [[] for _ in positions]
        for number, truth in enumerate(self.subject.realisations()):
            for at, (excess, measures) in enumerate(self._realisation(method, number, truth)):
                curves[at] += excess / self.subject.seeds
                seen[at].append(measures)
        return {
            position: Measured({"excess_risk": curves[at]}, [Totals(measures=_averaged(seen[at]))])
            for at, position in enumerate(positions)
            if position in wanted
        }

    def _realisation(
        self, method: Method, number: int, truth: Realisation
    ) -> Iterator[tuple[Floats, dict[str, float]]]:
        """For each variant, R(hₙ, Dₙ₊₁) − inf R(h, Dₙ₊₁) at each step, and the measures."""
        stream = as_stream(f"{self.subject.name} {number}", truth)
        if isinstance(method, ProcessDistance):
            method = method.knowing(truth)
        covers = covering_numbers(method, stream) if isinstance(method, ProcessMacro) else []
        best, steps = truth.laws.max(axis=1), np.arange(stream.steps)
        setting = Setting(stream.shape, LEARNERS, seed_of(self.subject.seed, stream.name))
        for at, outcome in enumerate(outcomes_of(method, setting, stream, "immediate")):
            excess = best - truth.laws[steps, outcome.predictions.astype(int)]  # a risk is 1 less a chance
            measures = {
                "excess_risk": float(excess[self.subject.end].mean()),
                "best_risk": float(1 - best[self.subject.end].mean()),
            }
            if isinstance(method, ProcessMacro) and at < len(method.thresholds):
                measures |= {"pool": float(outcome.model.max() + 1), **(covers[at] if covers else {})}
            yield excess, measures


def _averaged(seen: Sequence[Mapping[str, float]]) -> dict[str, float | None]:
    """The means of the measures that every seed has, and the standard error of the first."""
    means = {
        name: float(np.mean([one[name] for one in seen]))
        for name in seen[0]
        if all(name in one for one in seen)
    }
    excess = np.array([one["excess_risk"] for one in seen])
    error = float(excess.std(ddof=1) / np.sqrt(len(seen))) if len(seen) > 1 else None
    return {"excess_risk": None, "excess_risk_se": error, **means}


class Processes(ExperimentKind):
    name = "processes"
    sources = {"processes": ProcessSource}  # noqa: RUF012
    methods = METHODS

    def describe(self, subject: Simulation) -> tuple[list[StreamRecord], Mapping[str, Any]]:
        record = StreamRecord(
            name=subject.name,
            panel=subject.name,
            classes=list(_example(subject).classes or ()),
            rows=subject.steps * subject.seeds,
            steps=subject.steps,
            sha256=subject.digest,
            details=subject.process.model_dump() | {"seeds": subject.seeds},
        )
        return [record], {"step": np.arange(1, subject.steps + 1)}

    def jobs(self, config: Config, subject: Simulation) -> Iterator[Job]:
        return (ProcessJob(subject, method) for method in config.methods)
