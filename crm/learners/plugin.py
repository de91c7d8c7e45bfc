"""A River classifier or a scikit-learn estimator with `partial_fit`, named by its import path."""

import copy
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from pydantic import field_validator, model_validator

from crm.core.arrays import Floats, Ints
from crm.core.options import typed
from crm.core.plugins import blaming, built, code_digest
from crm.core.stream import Block, Shape
from crm.errors import CrmError
from crm.learners.base import Learner, Pool, PythonPool, Routes, WarmStart

LEAST = 1e-300  # in place of a probability of 0, which has no logarithm


class Plugin(Learner):
    path: str
    options: dict[str, Any] = {}  # noqa: RUF012

    _typed = field_validator("options", mode="before")(typed)

    @model_validator(mode="after")
    def _can_learn(self) -> Self:
        if not _is_classifier(self.fresh()):
            raise ValueError(f"{self.path} is neither a River classifier nor a classifier with `partial_fit`")
        return self

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.path

    @property
    def params(self) -> dict[str, Any]:
        return self.options

    @property
    def library(self) -> str | None:
        return code_digest({self.path: self.options})

    def fresh(self) -> Any:
        return built({self.path: copy.deepcopy(self.options)})

    def model_bytes(self, shape: Shape) -> int:
        return 100_000 + super().model_bytes(shape)

    def pool(self, shape: Shape, warm_start: WarmStart) -> Pool:
        model = self.fresh()
        if shape.classes > 2 and not getattr(model, "_multiclass", True):
            raise CrmError(f"{self.path} tells two classes apart, and the stream has {shape.classes}.")
        return (_RiverPool if hasattr(model, "learn_one") else _ScikitPool)(self, shape, warm_start)


def _is_classifier(model: Any) -> bool:
    if hasattr(model, "learn_one"):
        return hasattr(model, "predict_proba_one")
    if hasattr(model, "__sklearn_tags__") and model.__sklearn_tags__().estimator_type not in (
        "classifier",
        None,
    ):
        return False
    return hasattr(model, "partial_fit") and (hasattr(model, "predict_proba") or hasattr(model, "predict"))


class _PluginPool(PythonPool):
    """Nothing is known of a model's step-size state, so both warm starts are an exact copy."""

    def __init__(self, plugin: Plugin, shape: Shape, warm_start: WarmStart) -> None:
        super().__init__(shape, warm_start)
        self.plugin = plugin
        self.models: list[Any] = []
        self.taught: list[bool] = []

    def add_fresh(self) -> None:
        self.models.append(self.plugin.fresh())
        self.taught.append(False)

    def add_copy(self, parent: int, forget: bool) -> None:
        self.models.append(copy.deepcopy(self.models[parent]))
        self.taught.append(self.taught[parent])

    def pupils(self, models: Ints) -> Iterator[Any]:
        for model in models:
            self.taught[model] = True
            yield self.models[model]

    def replay(self, block: Block, routes: Routes) -> Floats:
        with blaming(self.plugin.path):
            return super().replay(block, routes)


class _RiverPool(_PluginPool):
    def learn(self, models: Ints, block: Block, row: int) -> None:
        x, label = dict(enumerate(block.batch_x[row].tolist())), int(block.batch_y[row])
        for model in self.pupils(models):
            model.learn_one(x, bool(label) if self.shape.classes <= 2 else label)

    def score(self, models: Ints, block: Block, row: int, scores: Floats) -> None:
        x = dict(enumerate(block.x[row].tolist()))
        for instance, model in enumerate(models):
            if self.taught[model]:
                try:
                    chances = self.models[model].predict_proba_one(x)
                except NotImplementedError:
                    chances = {self.models[model].predict_one(x): 1.0}
                scores[row, instance] = [math.log(chances.get(c) or LEAST) for c in range(self.shape.classes)]


class _ScikitPool(_PluginPool):
    def learn(self, models: Ints, block: Block, row: int) -> None:
        classes = np.arange(max(2, self.shape.classes))
        for model in self.pupils(models):
            model.partial_fit(block.batch_x[row : row + 1], block.batch_y[row : row + 1], classes=classes)

    def score(self, models: Ints, block: Block, row: int, scores: Floats) -> None:
        x, classes = block.x[row : row + 1], self.shape.classes
        for instance, model in enumerate(models):
            if self.taught[model]:
                estimator = self.models[model]
                with np.errstate(all="ignore"):  # some have no answer but NaN after their first rows
                    if hasattr(estimator, "predict_proba"):
                        chances = estimator.predict_proba(x)[0, :classes]
                    else:
                        chances = np.arange(classes) == estimator.predict(x)[0]
                scores[row, instance] = np.log(np.fmax(chances, LEAST))
