"""Running one method over a stream of tasks: each task's risk, and the bounds where they are proved."""

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.experiment.jobs import Measured, Totals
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

    columns = {"risk": risk, "deterministic_risk": of_mean}
    measures = {name: float(values.mean()) for name, values in columns.items()}
    if known and isinstance(family, Finite):
        risks = np.array([family.risks(task.test) for task in stream.tasks])
        columns |= {"best_risk": risks.min(axis=1), "regret": bounds.regret(risk, risks)}
        measures["regret"] = float(columns["regret"][-1])
        if isinstance(learner, Mtlab | MtlabMs):
            columns |= {"average_risk": of_average, **_bounds(stream, variant, learner.eta, risks, sequences)}
            if environment:
                columns["lifelong_excess"] = lifelong - family.risks(environment).min()
                columns["lifelong_bound"] = bounds.lifelong_bound(len(risk), learner.eta, risks.shape[1])
    several = isinstance(learner, MtlabMs)
    models = len(risk) if isinstance(learner, Independent) else int(sequences.max()) + 1
    return Measured(
        {**columns, "sequence": sequences if several else None},
        [Totals(models=models, measures=measures)],
        {"eta": learner.eta},
    )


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


def _bounds(
    stream: TaskStream, variant: Variant, eta: float, risks: Floats, sequences: Ints
) -> dict[str, Floats]:
    """`excess_bound` is on `average_risk` minus `best_risk`."""
    sizes, hypotheses = stream.sizes, risks.shape[1]
    if variant.threshold is None:
        return {
            "regret_bound": bounds.regret_bound(sizes, eta, hypotheses),
            "excess_bound": bounds.drift_bound(risks, sizes, eta),
        }
    delta = bounds.DELTA / (
        1 if variant.distance == "discrepancy" else 2
    )  # an estimated distance can fail too
    bound = bounds.sequence_bound(sequences, sizes, eta, variant.threshold, hypotheses, delta)
    if variant.distance == "labelled":
        probes = np.array([len(task.probe.y) for task in stream.tasks])
        bound += bounds.labelled_margin(sequences, probes, hypotheses, delta)
    elif variant.distance == "unlabelled":
        probes = np.array([len(task.unlabelled) for task in stream.tasks])
        bound += bounds.unlabelled_margin(sequences, probes, risks, delta)
    return {"excess_bound": bound}
