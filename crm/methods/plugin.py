"""The user's own method and selection rule, named by their import paths."""

import pickle
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints
from crm.core.plugins import Imported, blaming
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows
from crm.engine.stages import Stage, Work
from crm.engine.state import Arrays
from crm.engine.targets import FORECAST, Classes, Target
from crm.errors import CrmError
from crm.learners.base import Learner
from crm.learners.plugin import pickled
from crm.methods.base import Assembly, Method, Setting, Variant
from crm.methods.intervals import add_intervals


class PluginMethod(Imported, Method):  # type: ignore[override]
    """An object with `learn(x, y)` and `predict(x)`."""

    given = ("features", "classes")
    needs = ("learn", "predict")

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        return [Variant(self.path, method_params=self.options, role="online", code=self.code)]

    def draws(self, variant: Variant) -> bool:
        return self.takes_seed

    def assemble(self, setting: Setting, assembly: Assembly) -> list[int]:
        target, column = setting.shape.target, assembly.new_columns(self.path)
        classes = target.size if isinstance(target, Classes) else None
        own = self.made(setting.seed[0], features=setting.shape.features, classes=classes)
        assembly.add("plug-in", _Predicting(self.path, own, target, column))
        add_intervals(setting, assembly, [self.path])
        return [column]


class PluginRule(Imported):
    """An object with `learn(losses)` and `choose()`."""

    given = ("instances",)
    needs = ("learn", "choose")

    @property
    def name(self) -> str:
        """With its options, since one grid may list it with several."""
        return " ".join([self.path, *(f"{key}={value}" for key, value in self.options.items())])

    def stage(self, setting: Setting, instances: int, column: int, own_column: int) -> Stage:
        own = self.made(setting.seed[0], instances=instances)
        return _Choosing(self.path, own, setting.shape.target, slice(column, column + instances), own_column)


class _PluginStage(Stage):
    """Its state is the user's object, which is saved by pickling."""

    def __init__(self, path: str, own: Any, target: Target, column: int) -> None:
        super().__init__(own, in_python=True)
        self.path, self.target, self.column = path, target, column

    def keep_open(self, rows: Ints) -> None:
        pass

    def arrays(self, path: str) -> Arrays:
        return {f"{path}/pickle": pickled(self.state)}

    def restore(self, arrays: Mapping[str, NDArray[Any]], path: str) -> None:
        self.state = pickle.loads(arrays[f"{path}/pickle"].tobytes())


class _Predicting(_PluginStage):
    """It hands over copies: a view would show later steps, and a live model fills its arrays again."""

    def run(self, block: Block, work: Work) -> Work:
        kind = np.int64 if isinstance(self.target, Classes) else np.float64
        for step in range(block.steps):
            batch, rows = (slice(*edges[step : step + 2]) for edges in (block.batch_edges, block.edges))
            with blaming(self.path):
                if batch.stop > batch.start:
                    self.state.learn(block.batch_x[batch].copy(), block.batch_y[batch].astype(kind))
                answer = self.state.predict(block.x[rows].copy())
            self._write(answer, work.scores[rows, self.column])
        return work

    def _write(self, answer: Any, scores: Floats) -> None:
        rows, classes = scores.shape
        try:
            values = np.asarray(answer, np.float64)
        except (TypeError, ValueError):
            values = np.zeros(0)
        if not isinstance(self.target, Classes):
            if values.shape != (rows,) or not np.isfinite(values).all():
                raise self._refusal(f"a finite number for each of its {rows} rows", answer)
            scores[:, FORECAST] = values
            return
        chances = values[:, None] == np.arange(classes) if values.ndim == 1 else values
        if chances.shape != scores.shape or not (chances.min() >= 0 and abs(chances.sum(1) - 1).max() < 1e-3):
            wanted = f"a class from 0 to {classes - 1}, or {classes} probabilities that sum to 1,"
            raise self._refusal(f"{wanted} for each of its {rows} rows", answer)
        with np.errstate(divide="ignore"):
            scores[:] = np.log(chances, dtype=np.float64)

    def _refusal(self, wanted: str, answer: Any) -> CrmError:
        shown = reprlib.repr(answer.tolist() if isinstance(answer, np.ndarray) else answer)
        return CrmError(f"{self.path}: `predict` must return {wanted}, and returned {shown}.")


class _Choosing(_PluginStage):
    def __init__(self, path: str, own: Any, target: Target, instances: slice, column: int) -> None:
        super().__init__(path, own, target, column)
        self.instances, self.size, self.choice = instances, instances.stop - instances.start, 0
        self.open = Stage(OpenRows.empty(), in_python=True)  # each instance's prediction of the open rows

    def run(self, block: Block, work: Work) -> Work:
        for step in range(block.steps):
            store = self.open.state = self.open.state.room_for_each(block, step, self.size)
            losses = [
                self.target.loss(store.values[slice(*store.take(block.batch_rows[row]))], block.batch_y[row])
                for row in block.revealed(step)
            ]
            store.tidy()
            if block.begins(step):
                self.choice = self._chosen(np.array(losses))
            chosen = self.instances.start + self.choice
            work.choice[step, self.column] = self.choice
            work.model[step, self.column] = work.model[step, chosen]
            for row in block.predicted(step):
                scores = work.scores[row]
                store.put(block.rows[row], np.array([*map(self.target.decide, scores[self.instances])]))
                scores[self.column] = scores[chosen]
        return work

    def _chosen(self, losses: Floats) -> int:
        with blaming(self.path):
            if len(losses):
                self.state.learn(losses)
            choice = self.state.choose()
        if not isinstance(choice, int | np.integer) or not 0 <= choice < self.size:
            raise CrmError(
                f"{self.path}: `choose` must return a whole number from 0 to {self.size - 1}, "
                f"and returned {reprlib.repr(choice)}."
            )
        return int(choice)

    def keep_open(self, rows: Ints) -> None:
        self.open.keep_open(rows)

    def arrays(self, path: str) -> Arrays:
        return super().arrays(path) | self.open.arrays(f"{path}/predictions")

    def restore(self, arrays: Mapping[str, NDArray[Any]], path: str) -> None:
        super().restore(arrays, path)
        self.open.restore(arrays, f"{path}/predictions")
