"""The subroutines of the thesis's section 3.8.2, where a model predicts with other than its last iterate.

A model is a dict of arrays. `hypothesis` and `memory` are what it predicts with, which until it has learned a
row is what it started from. Rows wait in `x` and `y` until it is asked, since most models rarely are.
"""

from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, counters, with_room
from crm.engine.blocks import Block, Shape
from crm.engine.buffers import copy_into
from crm.engine.kernels import Specialised, reference
from crm.engine.state import Arrays, restored
from crm.engine.targets import Classes
from crm.learners.base import PythonPool, WarmStart
from crm.learners.compiled import CompiledLearner, Sample

HELD, LEARNED, ALL = range(3)  # a model's rows in `x`, those of them that it has learned, and all it has had
MOST_WAITING = 1024  # rows


def _iterate(rule: Any, hypotheses: Floats, memories: Floats, x: Floats, y: Floats) -> None:
    """Make model i + 1 what model i is after row i."""
    rule = reference(rule)
    for row in range(len(y)):
        for output in range(hypotheses.shape[1]):
            copy_into(hypotheses[row + 1, output], hypotheses[row, output])
            copy_into(memories[row + 1, output], memories[row, output])
        rule.update(hypotheses[row + 1], memories[row + 1], x[row], y[row])


def _evaluate(rule: Any, hypotheses: Floats, memories: Floats, x: Floats, scores: Floats) -> None:
    rule = reference(rule)
    for model in range(len(scores)):
        rule.evaluate(hypotheses[model], memories[model], x, scores[model])


class SubroutinePool(PythonPool):
    keeps_rows = False  # after it has learned them

    def __init__(
        self, learner: CompiledLearner, shape: Shape, warm_start: WarmStart, options: dict[str, float]
    ) -> None:
        super().__init__(shape, warm_start)
        self.learner, self.rule, self.options = learner, learner.rule(shape), options
        self._iterate, self.evaluate = Specialised(_iterate, self.rule), Specialised(_evaluate, self.rule)

    @abstractmethod
    def catch_up(self, model: Arrays, x: Floats, y: Floats) -> None:
        """Update what the model predicts with, for these further rows."""

    def iterate(self, model: Arrays, x: Floats, y: Floats) -> None:
        """Add an iterate for each row to `hypotheses` and `memories`, which begin with the model's start."""
        for one, many in (("hypothesis", "hypotheses"), ("memory", "memories")):
            earlier = model[many] if len(model[many]) else model[one][None]
            model[many] = np.concatenate([earlier, np.zeros((len(y), *earlier.shape[1:]))])
        self._iterate(self.rule, model["hypotheses"][-len(y) - 1 :], model["memories"][-len(y) - 1 :], x, y)

    def fresh(self) -> Arrays:
        outputs, width, memory = self.learner.sizes(self.shape)
        return {
            "hypothesis": np.zeros((outputs, width)),
            "memory": np.zeros((outputs, memory)),
            "hypotheses": np.zeros((0, outputs, width)),
            "memories": np.zeros((0, outputs, memory)),
            "total": np.zeros((outputs, width)),  # of the iterates
            "errors": np.zeros(0),  # of each iterate
            "x": np.zeros((0, self.shape.features)),
            "y": np.zeros(0),
            "counts": counters(3),
        }

    def copy(self, parent: Arrays, forget: bool) -> Arrays:
        if not forget:
            return deepcopy(parent)
        model = self.fresh() | {name: self._current(parent)[name].copy() for name in ("hypothesis", "memory")}
        self.rule.forget(model["memory"])
        return model

    def learn(self, models: Ints, block: Block, row: int, label: float) -> None:
        for model in (self.models[number] for number in models):
            size = model["counts"][HELD]
            model["x"] = with_room(model["x"], size + 1)
            model["y"] = with_room(model["y"], size + 1)
            model["x"][size] = block.batch_x[row]
            model["y"][size] = label
            model["counts"][HELD] += 1
            if size >= MOST_WAITING and not self.keeps_rows:
                self._current(model)

    def score(self, models: Ints, block: Block, row: int, scores: Floats) -> None:
        current = [self._current(self.models[number]) for number in models]
        hypotheses, memories = (
            np.array([model[name] for model in current]) for name in ("hypothesis", "memory")
        )
        self.evaluate(self.rule, hypotheses, memories, block.x[row], scores)

    def arrays(self, path: str) -> Arrays:
        return {f"{path}/{at}/{name}": a for at, model in enumerate(self.models) for name, a in model.items()}

    def restore(self, arrays: Mapping[str, NDArray[Any]], path: str) -> None:
        while f"{path}/{self.size()}/counts" in arrays:
            own = f"{path}/{self.size()}"
            self.models.append(
                {name: restored(a, arrays, f"{own}/{name}") for name, a in self.fresh().items()}
            )

    def _current(self, model: Arrays) -> Arrays:
        counts = model["counts"]
        held, learned = counts[HELD], counts[LEARNED]
        if held > learned:
            counts[ALL] += held - learned
            self.catch_up(model, model["x"][learned:held], model["y"][learned:held])
            counts[HELD] = counts[LEARNED] = held if self.keeps_rows else 0
        return model


class Averaged(SubroutinePool):
    """The mean of the iterates h₁ … hₛ (Theorem 3.8.9)."""

    def catch_up(self, model: Arrays, x: Floats, y: Floats) -> None:
        self.iterate(model, x, y)
        for hypothesis in model["hypotheses"][1:]:
            model["total"] += hypothesis
        model["hypotheses"] = model["hypotheses"][-1:].copy()
        model["memories"] = model["memories"][-1:].copy()
        model["hypothesis"] = model["total"] / model["counts"][ALL]
        model["memory"] = model["memories"][0].copy()


class LowestScore(SubroutinePool):
    """The iterate hᵢ with the lowest u(i) (equations 3.35 and 3.36).

    u(i) is hᵢ's error rate on the s − i rows after it, plus √(log(s³(s + 1) / δ) / (2(s − i + 1))).
    The last iterate has no such rows, so it competes only while it is alone. A tie goes to the earliest.
    """

    def catch_up(self, model: Arrays, x: Floats, y: Floats) -> None:
        self.iterate(model, x, y)
        old, target = len(model["errors"]), Classes(self.shape.target.scores)
        hypotheses, memories = model["hypotheses"][1:], model["memories"][1:]
        errors = model["errors"] = np.append(model["errors"], np.zeros(len(y)))
        for row, label in enumerate(y):
            scores = np.zeros((old + row, target.size))
            self.evaluate(self.rule, hypotheses, memories, x[row], scores)
            errors[: old + row] += target.loss(scores.argmax(axis=1), label)
        s = len(errors)
        later = np.arange(s - 1, 0, -1)
        bonus = np.sqrt(np.log(s**3 * (s + 1) / self.options["delta"]) / (2 * (later + 1)))
        best = int((errors[:-1] / later + bonus).argmin()) if s > 1 else 0
        model["hypothesis"] = hypotheses[best].copy()
        model["memory"] = memories[best].copy()


class Erm(SubroutinePool):
    """The minimiser of the mean loss on all the model's rows (equation 3.32)."""

    keeps_rows = True

    def catch_up(self, model: Arrays, x: Floats, y: Floats) -> None:
        size = model["counts"][HELD]
        sample = Sample(model["x"], model["y"], np.arange(size), np.ones(size))
        self.learner.minimise(
            self.shape.target, model["hypothesis"], model["memory"], sample, self.options["penalty"]
        )


SUBROUTINES: dict[str, type[SubroutinePool]] = {"averaged": Averaged, "lowest-score": LowestScore, "erm": Erm}
