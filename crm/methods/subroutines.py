"""The subroutines of the thesis's section 3.8.2, where a model predicts with other than its last iterate."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.stream import Block, Shape
from crm.learners.base import PythonPool, WarmStart
from crm.learners.compiled import CompiledLearner, Models, Samples


class Subroutine(ABC):
    """One model of a pool. Until it has learned a row, it predicts with the hypothesis it started from."""

    def __init__(
        self, learner: CompiledLearner, shape: Shape, options: dict[str, float], start: Models
    ) -> None:
        self.learner, self.shape, self.options = learner, shape, options
        self._output = start
        self._unread: list[tuple[Floats, int]] = []

    def learn(self, x: Floats, label: int) -> None:
        self._unread.append((x.copy(), label))

    def output(self) -> Models:
        """The hypothesis that predicts. Rows are taken in only now, since most models are rarely asked."""
        if self._unread:
            x, y = zip(*self._unread, strict=True)
            self._output, self._unread = self._update(np.array(x), np.array(y), self._output), []
        return self._output

    def scores(self, models: Models, x: Floats) -> Floats:
        everyone = np.arange(models.size).reshape(1, -1)
        return self.learner.scores(models, everyone, np.array([0, len(x)]), x, self.shape.classes)

    @abstractmethod
    def _update(self, x: Floats, y: Ints, output: Models) -> Models:
        """The output after these further rows."""


class Averaged(Subroutine):
    """The mean of the iterates h₁ … hₛ (Theorem 3.8.9)."""

    _last: Models | None = None
    _total: Any = 0.0
    _rows = 0

    def _update(self, x: Floats, y: Ints, output: Models) -> Models:
        iterates = self.learner.iterates(self._last or output, x, y)
        self._last, self._rows = iterates.part(-1), self._rows + len(y)
        for hypothesis in iterates.hypotheses:
            self._total = self._total + hypothesis
        return self._last._replace(hypotheses=self._total[None] / self._rows)


class LowestScore(Subroutine):
    """The iterate hᵢ with the lowest u(i) (equations 3.35 and 3.36).

    u(i) is hᵢ's error rate on the s − i rows after it, plus √(log(s³(s + 1) / δ) / (2(s − i + 1))).
    The last iterate has no such rows, so it competes only while it is alone. A tie goes to the earliest.
    """

    _iterates: Models | None = None
    _errors: Ints = np.zeros(0, np.int64)

    def _update(self, x: Floats, y: Ints, output: Models) -> Models:
        old = len(self._errors)
        new = self.learner.iterates(self._iterates.part(-1) if self._iterates else output, x, y)
        self._iterates = (
            self._iterates.apply(lambda a, b: np.concatenate([a, b]), new) if self._iterates else new
        )
        self._errors = np.append(self._errors, np.zeros_like(y))
        for row, label in enumerate(y):
            earlier = self._iterates.apply(lambda array, size=old + row: array[:size])
            self._errors[: earlier.size] += self.scores(earlier, x[row : row + 1])[0].argmax(axis=1) != label
        s = len(self._errors)
        later = np.arange(s - 1, 0, -1)
        scores = self._errors[:-1] / later + np.sqrt(
            np.log(s**3 * (s + 1) / self.options["delta"]) / (2 * (later + 1))
        )
        best = int(scores.argmin()) if s > 1 else 0
        return self._iterates.part(best, best + 1)


class Erm(Subroutine):
    """The minimiser of the mean loss on all the model's rows (equation 3.32)."""

    _rows: tuple[Floats, Ints] | None = None

    def _update(self, x: Floats, y: Ints, output: Models) -> Models:
        self._rows = (
            (np.concatenate([self._rows[0], x]), np.append(self._rows[1], y)) if self._rows else (x, y)
        )
        size = len(self._rows[1])
        samples = Samples(*self._rows, np.arange(size), np.ones(size), np.array([0, size]))
        return self.learner.minimise(samples, output, self.options["penalty"])


class SubroutinePool(PythonPool):
    def __init__(
        self, make: Callable[[Models], Subroutine], fresh: Models, shape: Shape, warm_start: WarmStart
    ) -> None:
        super().__init__(shape, warm_start)
        self._make, self._fresh = make, fresh
        self._models: list[Subroutine] = []

    def learn(self, models: Ints, block: Block, row: int) -> None:
        for model in models:
            self._models[model].learn(block.batch_x[row], block.batch_y[row])

    def score(self, models: Ints, block: Block, row: int, scores: Floats) -> None:
        subroutines = [self._models[model] for model in models]
        first, *others = (subroutine.output() for subroutine in subroutines)
        outputs = first.apply(lambda *arrays: np.concatenate(arrays), *others)
        scores[row] = subroutines[0].scores(outputs, block.x[row : row + 1])[0]

    def add_fresh(self) -> None:
        self._models.append(self._make(self._fresh))

    def add_copy(self, parent: int, forget: bool) -> None:
        if forget:
            output = self._models[parent].output()
            self._models.append(
                self._make(output._replace(memories=np.minimum(output.memories, output.memory_cap)))
            )
        else:
            self._models.append(copy.deepcopy(self._models[parent]))


SUBROUTINES: dict[str, type[Subroutine]] = {"averaged": Averaged, "lowest-score": LowestScore, "erm": Erm}
