"""A River model or a scikit-learn estimator with `partial_fit`, named by its import path."""

import copy
import math
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import field_validator, model_validator

from crm.core.arrays import Floats, Ints
from crm.core.options import typed
from crm.core.plugins import blaming, built, code_digest, needs_seed, with_seed
from crm.engine.blocks import Block, Shape
from crm.engine.state import Arrays
from crm.engine.targets import FORECAST, Classes, Numbers, Target
from crm.errors import CrmError
from crm.learners.base import Learner, Pool, PythonPool, WarmStart

LEAST = 1e-300  # in place of a probability of 0, which has no logarithm


class Plugin(Learner):
    needs_unit_labels = False

    path: str
    options: dict[str, Any] = {}  # noqa: RUF012

    _typed = field_validator("options", mode="before")(typed)

    @model_validator(mode="after")
    def _can_learn(self) -> Self:
        if not _targets(self.fresh()):
            raise ValueError(
                f"{self.path} is neither a River classifier nor a classifier with `partial_fit`, "
                "nor such a regressor"
            )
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
        """Until it is `seeded`, as when a config is checked, its seed is 0."""
        return built(with_seed({self.path: copy.deepcopy(self.options)}, 0))

    def model_bytes(self, shape: Shape) -> int:
        return 100_000 + super().model_bytes(shape)

    def objection(self, target: Target) -> str | None:
        if isinstance(target, _targets(self.fresh())):
            return None
        wanted = "classifier" if isinstance(target, Classes) else "regressor"
        return f"{self.path} is neither a River {wanted} nor a {wanted} with `partial_fit`"

    def pool(self, shape: Shape, warm_start: WarmStart) -> Pool:
        model, target = self.fresh(), shape.target
        if isinstance(target, Classes) and target.size > 2 and not getattr(model, "_multiclass", True):
            raise CrmError(f"{self.path} tells two classes apart, and the stream has {target.size}.")
        return (_RiverPool if hasattr(model, "learn_one") else _ScikitPool)(self, shape, warm_start)


def seeded(learner: Learner, seed: int) -> Learner:
    """The learner, with this seed if it is a plug-in that takes one and has none among its options."""
    if not isinstance(learner, Plugin):
        return learner
    options = with_seed({learner.path: learner.options}, seed)[learner.path]
    return learner.model_copy(update={"options": options})


def is_random(learner: Learner) -> bool:
    return isinstance(learner, Plugin) and needs_seed({learner.path: learner.options})


def pickled(value: Any) -> NDArray[np.uint8]:
    """What belongs to a plug-in, as an array for a saved model."""
    try:
        return np.frombuffer(pickle.dumps(value, protocol=5), np.uint8)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise CrmError(f"Cannot save the model, since a plug-in cannot be pickled: {error}.") from None


def _targets(model: Any) -> tuple[type, ...]:
    """What the model can learn."""
    if hasattr(model, "learn_one"):
        last = getattr(model, "_last_step", model)  # a River pipeline has every method, whatever it ends in
        if hasattr(last, "predict_proba_one"):
            return (Classes,)
        return (Numbers,) if hasattr(last, "predict_one") else ()
    if not (hasattr(model, "partial_fit") and (hasattr(model, "predict_proba") or hasattr(model, "predict"))):
        return ()
    kind = model.__sklearn_tags__().estimator_type if hasattr(model, "__sklearn_tags__") else None
    return {"classifier": (Classes,), "regressor": (Numbers,), None: (Classes, Numbers)}.get(kind, ())


@dataclass
class _Model:
    estimator: Any
    taught: bool = False


class _PluginPool(PythonPool):
    """Nothing is known of a model's step-size state, so both warm starts are an exact copy."""

    def __init__(self, plugin: Plugin, shape: Shape, warm_start: WarmStart) -> None:
        super().__init__(shape, warm_start)
        self.plugin = plugin
        self.classes = shape.target.size if isinstance(shape.target, Classes) else 0

    def teach(self, estimator: Any, x: Floats, label: float) -> None:
        raise NotImplementedError

    def forecast(self, estimator: Any, x: Floats) -> float:
        raise NotImplementedError

    def chances(self, estimator: Any, x: Floats) -> Any:
        raise NotImplementedError

    def fresh(self) -> _Model:
        return _Model(self.plugin.fresh())

    def copy(self, parent: _Model, forget: bool) -> _Model:
        with blaming(self.plugin.path):
            return copy.deepcopy(parent)

    def learn(self, models: Ints, block: Block, row: int, label: float) -> None:
        with blaming(self.plugin.path):
            for model in models:
                self.teach(self.models[model].estimator, block.batch_x[row], label)
                self.models[model].taught = True

    def score(self, models: Ints, block: Block, row: int, scores: Floats) -> None:
        with blaming(self.plugin.path):
            for instance, model in enumerate(self.models[number] for number in models):
                if not model.taught:
                    scores[instance] = 0
                elif self.classes:
                    scores[instance] = np.log(np.fmax(self.chances(model.estimator, block.x[row]), LEAST))
                elif math.isfinite(forecast := self.forecast(model.estimator, block.x[row])):
                    scores[instance, FORECAST] = forecast
                else:
                    raise ValueError(f"it forecast {forecast}")

    def arrays(self, path: str) -> Arrays:
        return {f"{path}/pickle": pickled([(model.estimator, model.taught) for model in self.models])}

    def restore(self, arrays: Mapping[str, NDArray[Any]], path: str) -> None:
        self.models = [_Model(*model) for model in pickle.loads(arrays[f"{path}/pickle"].tobytes())]


class _RiverPool(_PluginPool):
    def teach(self, estimator: Any, x: Floats, label: float) -> None:
        spelled = float if not self.classes else bool if self.classes <= 2 else int
        estimator.learn_one(dict(enumerate(x.tolist())), spelled(label))

    def forecast(self, estimator: Any, x: Floats) -> float:
        return float(estimator.predict_one(dict(enumerate(x.tolist()))) or 0)

    def chances(self, estimator: Any, x: Floats) -> list[float]:
        row = dict(enumerate(x.tolist()))
        try:
            chances = estimator.predict_proba_one(row)
        except NotImplementedError:
            chances = {estimator.predict_one(row): 1.0}
        return [chances.get(label) or 0.0 for label in range(self.classes)]


class _ScikitPool(_PluginPool):
    def teach(self, estimator: Any, x: Floats, label: float) -> None:
        if self.classes:
            estimator.partial_fit(
                x[None].copy(), np.array([int(label)]), classes=np.arange(max(2, self.classes))
            )
        else:
            estimator.partial_fit(x[None].copy(), np.array([label]))

    def forecast(self, estimator: Any, x: Floats) -> float:
        return float(estimator.predict(x[None])[0])

    def chances(self, estimator: Any, x: Floats) -> Any:
        with np.errstate(all="ignore"):  # some have no answer but NaN after their first rows
            if hasattr(estimator, "predict_proba"):
                return estimator.predict_proba(x[None])[0, : self.classes]
            return np.arange(self.classes) == estimator.predict(x[None])[0]
