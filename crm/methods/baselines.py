"""The baselines: `single`, `majority`, `mean` and `no-change`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat

from crm.core.arrays import Floats
from crm.core.options import SomeOf
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows
from crm.engine.kernels import part
from crm.engine.stages import Stage, Work, stepping
from crm.engine.targets import FORECAST, Classes, Numbers, Target, first_highest, make_certain
from crm.learners.base import Learner
from crm.methods.base import Assembly, Method, Setting, Variant
from crm.methods.intervals import add_intervals
from crm.methods.selection import Selector

RATES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0]


class Single(Method):
    """One model of each learner, trained on everything: the thesis's "SR".

    With `rates` there is one at each rate, and the one with the least loss so far predicts. That is what a
    grid with a rule has to beat, since it may otherwise gain merely by undoing a poor rate.
    """

    name = "single"
    takes_learners = True

    rates: Annotated[
        Annotated[SomeOf[PositiveFloat], Field(max_length=200)] | None,
        BeforeValidator(lambda rates: RATES if rates == "auto" else rates, json_schema_input_type=Any),
    ] = Field(default=None, description="Learning rates to choose among online; `auto` is 0.001 to 10.")

    def learner_objection(self, learner: Learner, target: Target) -> str | None:
        if self.rates and "rate" not in type(learner).model_fields:
            return "`rates` needs a learner with a rate; use sgd or adagrad"
        return learner.objection(target)

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        if not self.rates:
            return [
                Variant(self.name, one.name, learner_params=one.params, role="single") for one in learners
            ]
        tuned = Variant("single-ftl", None, None, None, {"rates": self.rates}, {}, "single", self.name, "ftl")
        return [
            replace(tuned, learner=one.name, learner_params=one.model_dump(exclude={"rate"}))
            for one in learners
        ]

    def assemble(self, setting: Setting, assembly: Assembly) -> list[int]:
        shape, learners = setting.shape, setting.named_learners
        models = {name: self._models(name, learner) for name, learner in learners.items()}
        for own in models.values():
            for name, learner in own.items():
                stage = learner.stage(shape, learner.pool(shape, "none"), assembly.new_columns(name))
                assembly.add(f"learner {name}", stage)
        add_intervals(setting, assembly, list(assembly.columns))
        if not self.rates:
            return list(assembly.columns.values())
        leaders = []
        for name, own in models.items():
            leaders.append(assembly.new_columns(f"ftl for {name}"))
            selector = Selector(setting, ["ftl"], len(own), assembly.columns[next(iter(own))], leaders[-1])
            assembly.add(f"selector ftl for {name}", selector, experts=own)
        return leaders

    def _models(self, name: str, learner: Learner) -> dict[str, Learner]:
        if not self.rates:
            return {name: learner}
        return {f"{name} at rate {rate}": learner.model_copy(update={"rate": rate}) for rate in self.rates}


class Baseline(Method):
    """A method that looks at the labels alone."""

    def state(self, target: Target, column: int) -> Any:
        raise NotImplementedError

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        return [Variant(self.name, method_params=self.model_dump(exclude_defaults=True), role="baseline")]

    def assemble(self, setting: Setting, assembly: Assembly) -> list[int]:
        column = assembly.new_columns(self.name)
        assembly.add("labels", Stage(self.state(setting.shape.target, column)))
        add_intervals(setting, assembly, [self.name])
        return [column]


class Majority(Baseline):
    """The commonest label revealed so far."""

    name = "majority"
    targets = (Classes,)

    calibrated: bool = Field(default=False, description="Give the class shares as probabilities, not 0 or 1.")

    def state(self, target: Target, column: int) -> Any:
        return ClassCounts(np.zeros(target.scores), column, not self.calibrated)


class Mean(Baseline):
    """The mean of the labels revealed so far."""

    name = "mean"
    targets = (Numbers,)

    def state(self, target: Target, column: int) -> Any:
        return LabelSum(np.zeros(2), column, False)


class NoChange(Baseline):
    """The commonest label of the latest non-empty batch, or for numbers its mean."""

    name = "no-change"

    calibrated: bool = Field(
        default=False, description="Give that class the probability with which this has been right, not 1."
    )

    def state(self, target: Target, column: int) -> Any:
        if isinstance(target, Numbers):
            return LabelSum(np.zeros(2), column, True)
        counts, record = np.zeros((2, target.size))
        return LatestClass(counts, record, np.zeros(2), OpenRows.empty(), column, not self.calibrated)


@part
def log_shares(counts: Floats, scores: Floats) -> None:
    """One more row is spread over the classes, so that none is impossible."""
    for label in range(len(counts)):
        scores[label] = math.log(counts[label] + 1 / len(counts))


@stepping
class ClassCounts(NamedTuple):
    counts: Floats
    column: int
    certain: bool

    def reveal(self, block: Block, step: int, work: Work) -> None:
        for row in block.revealed(step):
            self.counts[int(block.batch_y[row])] += 1

    def predict(self, block: Block, step: int, work: Work) -> None:
        for row in block.predicted(step):
            log_shares(self.counts, work.scores[row, self.column])
            if self.certain:
                make_certain(work.scores[row, self.column])


@stepping
class LatestClass(NamedTuple):
    counts: Floats  # in the latest batch
    misses: Floats  # for each class, how often it came when another was predicted
    record: Floats  # the predictions that were right, and all that were judged
    predictions: OpenRows
    column: int
    certain: bool

    def has_room(self, block: Block, step: int) -> bool:
        return self.predictions.fits(len(block.predicted(step)), 1)

    def grown(self, block: Block, step: int) -> "LatestClass":
        return self._replace(predictions=self.predictions.room_for(len(block.predicted(step)), 1))

    def reveal(self, block: Block, step: int, work: Work) -> None:
        if len(block.revealed(step)):
            self.counts[:] = 0
        for row in block.revealed(step):
            label, (start, stop) = int(block.batch_y[row]), self.predictions.take(block.batch_rows[row])
            self.counts[label] += 1
            if stop > start:
                right = self.predictions.values[start] == label
                self.record[0], self.record[1] = self.record[0] + right, self.record[1] + 1
                self.misses[label] += not right
        self.predictions.tidy()

    def predict(self, block: Block, step: int, work: Work) -> None:
        latest, classes, start = first_highest(self.counts), len(self.counts), self.predictions.claim(1)
        self.predictions.values[start] = latest
        others, most = self.misses.sum() - self.misses[latest] + (classes - 1) / classes, 0.0
        for row in block.predicted(step):
            scores = work.scores[row, self.column]
            for label in range(classes):
                share = (self.misses[label] + 1 / classes) / others if label != latest else 0.0
                weight = share * (self.record[1] - self.record[0] + 1)
                scores[label], most = (
                    math.log(weight) if weight and not self.certain else -math.inf,
                    max(most, weight),
                )
            scores[latest] = math.log(max(self.record[0] + 1, most)) + 1e-9  # it stays the likeliest
            if not self.certain:
                self.predictions.keep(block.rows[row], start, start + 1)


@stepping
class LabelSum(NamedTuple):
    mean: Floats  # and the number of its labels
    column: int
    latest_only: bool

    def reveal(self, block: Block, step: int, work: Work) -> None:
        if self.latest_only and len(block.revealed(step)):
            self.mean[:] = 0
        for row in block.revealed(step):
            self.mean[1] += 1
            self.mean[0] += (block.batch_y[row] - self.mean[0]) / self.mean[1]

    def predict(self, block: Block, step: int, work: Work) -> None:
        for row in block.predicted(step):
            work.scores[row, self.column, FORECAST] = self.mean[0]
