"""The kind of experiment that measures true conditional risk on simulated processes (thesis chapter 3)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.core.plugins import code_digest
from crm.datasets.processes.base import Realisation
from crm.datasets.processes.source import ProcessSource, Simulation
from crm.engine.buffers import Ragged
from crm.engine.targets import Numbers, Target
from crm.experiment.jobs import Config, ExperimentKind, Job, Measured, Totals
from crm.experiment.kinds.process_bounds import (
    checked_steps,
    guaranteed_rows,
    is_covered,
    macro_guarantee,
    werm_guarantee,
)
from crm.experiment.kinds.process_methods import METHODS, METRICS, ProcessDistance, ProcessMacro, ProcessWerm
from crm.experiment.results import StreamRecord
from crm.learners import LEARNERS
from crm.learners.base import Learner
from crm.learners.constant import Constant
from crm.methods.base import Cost, Method, Setting, Size, Variant, seed_of
from crm.methods.engine import Outcome, histories_of, outcomes_of
from crm.methods.selection import Grid
from crm.streams.stream import Stream
from crm.theory.covering import MAX_POINTS, covering_number, covering_number_on_line


def as_stream(name: str, truth: Realisation, numbers: bool = False) -> Stream:
    steps, classes = truth.laws.shape
    features = np.zeros((steps, 1)) if truth.features is None else truth.features
    if numbers:
        return Stream(name, features, truth.labels.astype(float), None, np.arange(steps + 1), loss="squared")
    return Stream(name, features, truth.labels, range(classes), np.arange(steps + 1))


def _example(subject: Simulation) -> Stream:
    """A stream of the right shape."""
    return as_stream(subject.name, subject.process.sample(np.random.default_rng(0), 2), subject.numbers)


def covering_numbers(method: ProcessMacro, stream: Stream) -> list[dict[str, float]]:
    """For each threshold ε, Lemma 3.8.6's N(ε) ≤ pool ≤ N(ε/2), where it applies and they are exact."""
    if method.distance not in METRICS or method.max_models:
        return []
    distance = method.distance_for(stream.shape)
    points = np.unique(histories_of(distance, stream, "immediate").matrix(), axis=0)
    two_chances = points.shape[1] == 2 and np.allclose(points.sum(axis=1), 1)
    on_line = method.distance == "oracle" and (two_chances or points.shape[1] == 1)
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


def risks(subject: Simulation, truth: Realisation, predictions: Floats) -> tuple[Floats, Floats]:
    """At each step, the conditional risk of the prediction less the least possible, and that least."""
    if not subject.numbers:
        best = truth.laws.max(axis=1)  # a risk is 1 less a chance
        return best - truth.laws[np.arange(len(best)), predictions.astype(int)], 1 - best
    if subject.process.numbers:
        means, variances = truth.laws.T
    else:
        values = np.arange(truth.laws.shape[1])
        means = truth.laws @ values
        variances = truth.laws @ values**2 - means**2
    return (predictions - means) ** 2, variances


class Trial(NamedTuple):
    """One variant on one realisation."""

    columns: dict[str, Floats]  # with a value for each step
    measures: dict[str, float]


@dataclass(frozen=True)
class ProcessJob(Job):
    """One method, with one learner if it takes any, on all realisations of one process."""

    version = 1

    subject: Simulation
    method: Method
    learners: Sequence[Learner]
    feedback: None = None

    def variants(self) -> list[Variant]:
        return self.method.variants(self.learners)

    def influences(self, variant: Variant) -> Any:
        return self.method.version, [one.library for one in self.learners], code_digest(variant.distance)

    def cost(self) -> Cost | None:
        steps = self.subject.steps
        cost = self.method.cost(Size(_example(self.subject).shape, steps, steps), self.learners)
        return cost and cost._replace(seconds=cost.seconds * self.subject.seeds)

    def compute(self, wanted: Sequence[int]) -> Mapping[int, Measured]:
        method, positions = self.method, list(range(len(self.variants())))
        if isinstance(method, Grid) and max(wanted) < len(positions) - len(method.select):
            method, positions = method.only(wanted), list(wanted)
        curves: list[dict[str, Floats]] = [{} for _ in positions]
        seen: list[list[dict[str, float]]] = [[] for _ in positions]
        for number, truth in enumerate(self.subject.realisations()):
            for at, trial in enumerate(self._trials(method, number, truth)):
                for name, values in trial.columns.items():
                    curves[at][name] = curves[at].get(name, 0) + values / self.subject.seeds
                seen[at].append(trial.measures)
        return {
            position: Measured(curves[at], [Totals(measures=self._summarised(method, at, seen[at]))])
            for at, position in enumerate(positions)
            if position in wanted
        }

    def _trials(self, method: Method, number: int, truth: Realisation) -> Iterator[Trial]:
        subject = self.subject
        stream = as_stream(f"{subject.name} {number}", truth, subject.numbers)
        if isinstance(method, ProcessDistance):
            method = method.knowing(truth)
        covers = covering_numbers(method, stream) if isinstance(method, ProcessMacro) else []
        setting = Setting(stream.shape, self.learners, seed_of(subject.seed, stream.name))
        outcomes = outcomes_of(method, setting, stream, "immediate")
        for at, (variant, outcome) in enumerate(zip(method.variants(self.learners), outcomes, strict=True)):
            excess, best = risks(subject, truth, outcome.predictions)
            means = {"excess_risk": excess[subject.end].mean(), "best_risk": best[subject.end].mean()}
            trial = Trial({"excess_risk": excess}, means)
            if isinstance(method, ProcessMacro) and not variant.rule:
                trial.measures.update(pool=float(outcome.model.max() + 1), **(covers[at] if covers else {}))
            if isinstance(method, ProcessMacro | ProcessWerm) and not variant.rule:
                self._add_bounds(trial, method, at, outcome, truth)
            yield trial

    def _add_bounds(
        self, trial: Trial, method: ProcessMacro | ProcessWerm, at: int, outcome: Outcome, truth: Realisation
    ) -> None:
        subject, steps = self.subject, checked_steps(self.subject.steps)
        if subject.delta is None or not is_covered(method, self.learners[0], subject, truth):
            return
        guarantee = (
            partial(macro_guarantee, method, at, outcome.model)
            if isinstance(method, ProcessMacro)
            else partial(werm_guarantee, method, at, subject.process)
        )
        rows, bounds = np.array([guarantee(truth, step, subject.delta) for step in steps.tolist()]).T
        if not np.isnan(bounds[-1]):
            trial.columns["bound"] = np.full(subject.steps, np.nan)
            trial.columns["bound"][steps] = bounds
            held = (trial.columns["excess_risk"][steps] <= bounds).all()
            trial.measures.update(bound=bounds[-1], coverage=float(held))
        trial.measures["fewest_rows"] = rows[-1]

    def _summarised(self, method: Method, at: int, seen: Sequence[Mapping[str, float]]) -> dict[str, Any]:
        """The means of the measures that every seed has, and the standard error of the first."""
        values = {name: [one[name] for one in seen] for name in seen[0] if all(name in one for one in seen)}
        excess, subject = values["excess_risk"], self.subject
        error = float(np.std(excess, ddof=1) / np.sqrt(len(seen))) if len(seen) > 1 else None
        measures = {"excess_risk": None, "excess_risk_se": error}
        measures |= {name: float(np.mean(own)) for name, own in values.items()}
        if "fewest_rows" in values and subject.delta and isinstance(method, ProcessMacro | ProcessWerm):
            promised = guaranteed_rows(method, at, subject.process, subject.steps - 1, subject.delta)
            measures |= {"fewest_rows": float(min(values["fewest_rows"])), "guaranteed_rows": promised}
        return measures


class Processes(ExperimentKind):
    name = "processes"
    sources = {"processes": ProcessSource}  # noqa: RUF012
    methods = METHODS
    takes_learners = True
    learners = LEARNERS | {Constant.name: Constant}

    def default_learner(self, target: Target | None) -> str:
        """The exact minimiser."""
        return "ridge" if isinstance(target, Numbers) else Constant.name

    def describe(self, subject: Simulation) -> tuple[list[StreamRecord], Mapping[str, Any]]:
        record = StreamRecord(
            name=subject.name,
            panel=subject.name,
            classes=None if subject.numbers else list(_example(subject).classes or ()),
            rows=subject.steps * subject.seeds,
            steps=subject.steps,
            sha256=subject.digest,
            details=subject.process.model_dump() | {"seeds": subject.seeds},
        )
        return [record], {"step": np.arange(1, subject.steps + 1)}

    def jobs(self, config: Config, subject: Simulation) -> Iterator[Job]:
        for method in config.methods:
            if method.takes_learners:
                usable = method.usable(config.learners, config.data.predicts)
                yield from (ProcessJob(subject, method, [learner]) for learner in usable)
            else:
                yield ProcessJob(subject, method, [])
