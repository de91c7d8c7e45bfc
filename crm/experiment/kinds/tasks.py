"""The kind of experiment in which methods learn one task after another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crm.datasets.tasks import SOURCES
from crm.errors import CrmError
from crm.experiment.jobs import Config, ExperimentKind, Job, Measured
from crm.experiment.kinds.task_methods import METHODS
from crm.experiment.results import StreamRecord
from crm.methods.base import Cost, Variant
from crm.streams.stream import Feedback
from crm.streams.task import TaskStream


@dataclass(frozen=True)
class TaskJob(Job):
    """One result on one stream of tasks."""

    version = 3

    subject: TaskStream
    variant: Variant
    seed: int
    feedback: Feedback | None = None

    def variants(self) -> list[Variant]:
        return [self.variant]

    def influences(self, variant: Variant) -> Any:
        return self.seed

    def cost(self) -> Cost | None:
        if self.variant.method != "pooled" or self.variant.learner == "finite":
            return None
        per_row = 1e-7 * (5 + self.subject.shape.features) * self.variant.learner_params.get("hidden", 1)
        advice = "`pooled` fits all rows again after every task: lower `rows`, or leave it out."
        return Cost(per_row * float(self.subject.sizes.cumsum().sum()), advice)

    def compute(self, wanted: Sequence[int]) -> Mapping[int, Measured]:
        from crm.experiment.kinds.task_risks import measure  # which imports SciPy

        return {0: measure(self.subject, self.variant, self.seed)}


class Tasks(ExperimentKind):
    name = "tasks"
    sources = SOURCES
    methods = METHODS

    def describe(self, subject: TaskStream) -> tuple[list[StreamRecord], Mapping[str, Any]]:
        tasks = subject.tasks
        counts = np.array([np.bincount(task.train.y, minlength=subject.shape.classes) for task in tasks])
        commonest = counts.cumsum(axis=0).argmax(axis=1)
        majority = [t.test.weights @ (t.test.y != label) for t, label in zip(tasks, commonest, strict=True)]
        record = StreamRecord(
            name=subject.name,
            panel=subject.name,
            classes=list(subject.classes),
            rows=int(counts.sum()),
            steps=len(tasks),
            sha256=subject.digest,
            details={
                "simulated": subject.simulated,
                "left_out": subject.left_out,
                "majority_risk": float(np.mean(majority)),
            },
        )
        return [record], {
            "task": [task.name for task in tasks],
            "counts": counts,
            "majority": np.array(majority),
        }

    def jobs(self, config: Config, subject: TaskStream) -> Iterator[Job]:
        for variant in (variant for method in config.methods for variant in method.variants()):
            if objection := _objection(variant, subject):
                raise CrmError(f"{variant.method} cannot run on {subject.name}: {objection}.")
            yield TaskJob(subject, variant, config.seed)


def _objection(variant: Variant, stream: TaskStream) -> str | None:
    first = stream.tasks[0]
    if variant.learner == "linear" and len(stream.classes) > 2:
        return f"the family `linear` takes two classes, not {len(stream.classes)}. Set `family: network`"
    if variant.distance == "discrepancy" and not stream.simulated:
        return "only simulated tasks have a known `discrepancy`. Set `distance` to labelled or unlabelled"
    if variant.distance == "labelled" and not len(first.probe.y):
        return "the labelled distance needs rows. Raise `probe` in `data`"
    if variant.distance == "unlabelled" and not len(first.unlabelled):
        key = "unlabelled" if stream.simulated else "probe"
        return f"the unlabelled distance needs rows. Raise `{key}` in `data`"
    return None
