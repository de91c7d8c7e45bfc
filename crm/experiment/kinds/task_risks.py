"""Running one method over a stream of tasks: each task's risk, and the bounds where they are proved."""

from typing import Any

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.experiment.jobs import Measured, Totals
from crm.experiment.kinds.bound_columns import as_measures, term_columns
from crm.methods.base import Variant
from crm.multitask import Finite, Independent, Linear, Mtlab, MtlabMs, Network, Pooled, bounds, default_eta
from crm.multitask.discrepancy import Probe
from crm.multitask.family import Family
from crm.streams.task import Task, TaskStream

TaskLearner = Independent | Pooled | Mtlab | MtlabMs


def measure(stream: TaskStream, variant: Variant, seed: int) -> Measured:
    family = _family(stream, variant, seed)
    known = stream.simulated and isinstance(family, Finite)  # every hypothesis's true risk
    learner = _learner(stream, variant, family, lifelong=known)
    environment = stream.environment if known and isinstance(learner, Mtlab) else None
    risk, of_mean, of_average, lifelong = np.zeros((4, len(stream.tasks)))
    sequences = np.zeros(len(stream.tasks), np.int64)
    for at, task in enumerate(stream.tasks):
        if isinstance(learner, MtlabMs):
            predictor = learner.learn(task.train.x, task.train.y, _probe(task, variant))
            sequences[at] = learner.active
        else:
            predictor = learner.learn(task.train.x, task.train.y)
        risk[at] = predictor.risk(*task.test)
        of_mean[at] = task.test.weights @ (predictor.predict(task.test.x) != task.test.y)
        if known and isinstance(learner, Mtlab | MtlabMs):
            of_average[at] = learner.average().risk(*task.test)
            if environment:
                lifelong[at] = learner.average().risk(*environment)

    columns: dict[str, Any] = {"risk": risk, "deterministic_risk": of_mean}
    measures: dict[str, float | None] = {name: float(values.mean()) for name, values in columns.items()}
    if known and isinstance(family, Finite):
        risks = np.array([family.risks(task.test) for task in stream.tasks])
        columns |= {"best_risk": risks.min(axis=1), "regret": bounds.regret(risk, risks)}
        measures["regret"] = float(columns["regret"][-1])
        if isinstance(learner, Mtlab | MtlabMs):
            beside_bounds = {"average_excess": of_average - columns["best_risk"]}
            if environment:
                beside_bounds["lifelong_excess"] = lifelong - family.risks(environment).min()
            beside_bounds |= _bound_columns(stream, variant, learner.eta, risks, sequences)
            columns |= {"average_risk": of_average, **beside_bounds}
            measures |= as_measures({name: values[-1] for name, values in beside_bounds.items()})
    if isinstance(learner, MtlabMs):
        columns["sequence"] = sequences
    models = len(risk) if isinstance(learner, Independent) else int(sequences.max()) + 1
    return Measured(columns, [Totals(models=models, measures=measures)], {"eta": learner.eta})


def _family(stream: TaskStream, variant: Variant, seed: int) -> Family:
    options = variant.learner_params
    if variant.learner == "network":
        return Network(*stream.shape, options["hidden"], seed)
    if variant.learner == "linear":
        return Linear(stream.shape.features, seed=seed)
    if stream.simulated:
        return Finite.circle(options["hypotheses"])
    return Finite.random(options["hypotheses"], *stream.shape, seed)


def _learner(stream: TaskStream, variant: Variant, family: Family, lifelong: bool) -> TaskLearner:
    eta = variant.method_params.get("eta")
    if variant.method in ("independent", "pooled"):
        return Pooled(family, eta) if variant.method == "pooled" else Independent(family, eta)
    eta = eta or default_eta(stream.sizes)
    if variant.threshold is None:
        return Mtlab(family, eta, lifelong)
    distance = "unlabelled" if variant.distance == "unlabelled" else "labelled"
    return MtlabMs(family, eta, variant.threshold, distance, lifelong)


def _probe(task: Task, variant: Variant) -> Probe:
    """Only a simulated task gets as far as `discrepancy`, and its test is its distribution."""
    if variant.distance == "unlabelled":
        return task.unlabelled
    return task.test if variant.distance == "discrepancy" else task.probe


def _bound_columns(
    stream: TaskStream, variant: Variant, eta: float, risks: Floats, sequences: Ints
) -> dict[str, Floats]:
    """Each bound that applies, after each task, with its settings and terms."""
    tasks, hypotheses = risks.shape
    if variant.threshold is None:
        found = {
            "regret": bounds.regret_bound(stream.sizes, eta, hypotheses),
            "excess": bounds.drift_bound(risks, stream.sizes, eta),
        }
        if stream.environment:
            found["lifelong"] = bounds.lifelong_bound(tasks, eta, hypotheses)
    else:
        found = {
            "excess": _sequence_bound(stream, variant.distance, variant.threshold, eta, risks, sequences)
        }
    columns = {
        "tasks": np.arange(1.0, tasks + 1),
        "eta": np.full(tasks, float(eta)),
        "delta": np.full(tasks, bounds.DELTA),
        "hypotheses": np.full(tasks, float(hypotheses)),
    }
    for name, bound in found.items():
        columns[f"{name}_bound"] = bound.total
        columns |= bound.settings
        columns |= {f"{name}_{term}": values for term, values in term_columns(bound.terms).items()}
    return columns


def _sequence_bound(
    stream: TaskStream, distance: str | None, threshold: float, eta: float, risks: Floats, sequences: Ints
) -> bounds.TaskBound:
    """Theorem 5.6.3, 5.6.4 or 5.6.6, by the distance."""
    hypotheses = risks.shape[1]
    if distance == "discrepancy":
        return bounds.sequence_bound(sequences, stream.sizes, eta, threshold, hypotheses)
    delta = bounds.DELTA / 2  # the estimate of the distance can fail too
    if distance == "labelled":
        probes = np.array([len(task.probe.y) for task in stream.tasks])
        margin = bounds.labelled_margin(sequences, probes, hypotheses, delta)
    else:
        probes = np.array([len(task.unlabelled) for task in stream.tasks])
        margin = bounds.unlabelled_margin(sequences, probes, risks, delta)
    return bounds.sequence_bound(sequences, stream.sizes, eta, threshold, hypotheses, delta).plus(margin)
