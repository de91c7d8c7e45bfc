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

ESTIMATORS = {"classes": "classifier", "numbers": "regressor"}
LEAST_CHANCE = 1e-300  # in place of a probability of 0, which has no logarithm


class Plugin(Learner):
    needs_standard_numbers = False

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
        wanted = ESTIMATORS[target.kind]
        return f"{self.path} is neither a River {wanted} nor a {wanted} with `partial_fit`"

    def pool(self, shape: Shape, warm_start: WarmStart) -> Pool:
        model, target = self.fresh(), shape.target
        if target.outputs > 1 and not getattr(model, "_multiclass", True):
            raise CrmError(f"{self.path} tells two classes apart, and the stream has {target.classes}.")
        pools = _RIVER_POOLS if hasattr(model, "learn_one") else _SCIKIT_POOLS
        return pools[target.kind](self, shape, warm_start)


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

    def teach(self, estimator: Any, x: Floats, label: float) -> None:
        raise NotImplementedError

    def write(self, estimator: Any, x: Floats, scores: Floats) -> None:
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
                if model.taught:
                    self.write(model.estimator, block.x[row], scores[instance])
                else:
                    scores[instance] = 0

    def arrays(self, path: str) -> Arrays:
        return {f"{path}/pickle": pickled([(model.estimator, model.taught) for model in self.models])}

    def restore(self, arrays: Mapping[str, NDArray[Any]], path: str) -> None:
        self.models = [_Model(*model) for model in pickle.loads(arrays[f"{path}/pickle"].tobytes())]


def _write_chances(scores: Floats, chances: Any) -> None:
    scores[:] = np.log(np.fmax(chances, LEAST_CHANCE))


def _write_forecast(scores: Floats, forecast: float) -> None:
    if not math.isfinite(forecast):
        raise ValueError(f"it forecast {forecast}")
    scores[FORECAST] = forecast


class _RiverClassifiers(_PluginPool):
    def teach(self, estimator: Any, x: Floats, label: float) -> None:
        spelled = bool(label) if self.shape.target.scores <= 2 else int(label)
        estimator.learn_one(dict(enumerate(x.tolist())), spelled)

    def write(self, estimator: Any, x: Floats, scores: Floats) -> None:
        row = dict(enumerate(x.tolist()))
        try:
            chances = estimator.predict_proba_one(row)
        except NotImplementedError:
            chances = {estimator.predict_one(row): 1.0}
        _write_chances(scores, [chances.get(label) or 0.0 for label in range(len(scores))])


class _RiverRegressors(_PluginPool):
    def teach(self, estimator: Any, x: Floats, label: float) -> None:
        estimator.learn_one(dict(enumerate(x.tolist())), float(label))

    def write(self, estimator: Any, x: Floats, scores: Floats) -> None:
        _write_forecast(scores, float(estimator.predict_one(dict(enumerate(x.tolist()))) or 0))


class _ScikitClassifiers(_PluginPool):
    def teach(self, estimator: Any, x: Floats, label: float) -> None:
        classes = np.arange(max(2, self.shape.target.scores))
        estimator.partial_fit(x[None].copy(), np.array([int(label)]), classes=classes)

    def write(self, estimator: Any, x: Floats, scores: Floats) -> None:
        with np.errstate(all="ignore"):  # some have no answer but NaN after their first rows
            if hasattr(estimator, "predict_proba"):
                chances = estimator.predict_proba(x[None])[0, : len(scores)]
            else:
                chances = np.arange(len(scores)) == estimator.predict(x[None])[0]
        _write_chances(scores, chances)


class _ScikitRegressors(_PluginPool):
    def teach(self, estimator: Any, x: Floats, label: float) -> None:
        estimator.partial_fit(x[None].copy(), np.array([label]))

    def write(self, estimator: Any, x: Floats, scores: Floats) -> None:
        _write_forecast(scores, float(estimator.predict(x[None])[0]))


_RIVER_POOLS: dict[str, type[_PluginPool]] = {"classes": _RiverClassifiers, "numbers": _RiverRegressors}
_SCIKIT_POOLS: dict[str, type[_PluginPool]] = {"classes": _ScikitClassifiers, "numbers": _ScikitRegressors}
