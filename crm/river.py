"""`OnlineModel` as a River classifier and regressor."""

import inspect
import traceback
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from crm.engine.targets import Loss
from crm.features.columns import ColumnKind
from crm.live.growing import GrowingModel
from crm.live.model import PATIENCE, OnlineModel, Prediction
from crm.live.questions import Questions, key_of
from crm.streams.stream import Scale
from crm.tables.python_rows import is_blank

try:
    from river import base, compose
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "crm.river needs River. Install it with `pip install river`, or crm with its extra `river`.",
        name=error.name,
    ) from error

__all__ = ["Classifier", "Regressor"]


class _Asked(NamedTuple):
    x: Mapping[Any, Any]
    key: str
    prediction: Prediction


def _in_pipeline() -> bool:
    """River does not tell a model that it is part of a pipeline, so only the call stack can."""
    return any(
        frame.f_code is compose.Pipeline.learn_one.__code__
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    )


class _Steps:
    """Each row that is asked about is a step. So is a row that gets a label without having been."""

    def __init__(self, model: GrowingModel, patience: int) -> None:
        self.model, self._patience, self._questions = model, patience, Questions()
        self._latest: _Asked | None = None  # until a label comes

    def ask(self, x: Mapping[Any, Any]) -> Prediction:
        key, latest = key_of(x), self._latest
        if latest is None or latest.key != key or not (latest.x is x or self._questions.rows_move):
            latest = self._latest = _Asked(x, key, self.model.predict(x))
            self._questions.add(self.model.steps - 1, x)
            self._questions.forget_before(self.model.steps - self._patience)
        return latest.prediction

    def learn(self, x: Mapping[Any, Any], y: Any) -> None:
        if is_blank(y):
            return
        self.model.admit(y)
        self._questions.forget_before(self.model.first_step)
        step = self._questions.answer(x, self._latest and self._latest.x, _in_pipeline)
        if step is None:
            self.model.predict(x)
        self.model.learn(self.model.steps - 1 if step is None else step, y)
        self._latest = None


class Classifier(base.Classifier):
    """Each row that it is asked about is a step, and `learn_one` hands in that step's label.

    Args:
        classes: Every label that can occur. By default, those that have come.
        method: A method as a config writes it.
        learner: A learner as a config writes it. `auto` has its own.
        features: Their names, or a dict from each to "number" or "category". By default, those that come.
        scale: "running", "robust" or "none": how numbers are standardised.
        patience: How many later rows a label may take to come.
        seed: For the rules that draw at random.

    >>> model = Classifier()
    >>> for humidity in (20, 90, 25, 85, 30, 95) * 5:
    ...     model.learn_one({"humidity": humidity}, "wet" if humidity > 50 else "dry")
    >>> model.predict_one({"humidity": 22})
    'dry'
    """

    def __init__(
        self,
        classes: Sequence[Any] | None = None,
        method: str | Mapping[str, Any] = "auto",
        learner: str | Mapping[str, Any] = "sgd",
        features: Sequence[str] | Mapping[str, ColumnKind] | None = None,
        scale: Scale = "running",
        patience: int = PATIENCE,
        seed: int = 0,
    ) -> None:
        self.classes = classes
        self.method = method
        self.learner = learner
        self.features = features
        self.scale = scale
        self.patience = patience
        self.seed = seed
        make = partial(OnlineModel, method=method, learner=learner, scale=scale, patience=patience, seed=seed)
        self._model = GrowingModel(make, classes, features)
        self._steps = _Steps(self._model, patience)

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Each class's probability for the row `x`. Asking about the same dict again takes no second step."""
        probabilities = self._steps.ask(x).probabilities[0].tolist()
        return dict(zip(self._model.classes, probabilities, strict=False))

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        """Give the label `y` to the step whose row is `x`, or else to a new one. A blank is ignored."""
        self._steps.learn(x, y)


class Regressor(base.Regressor):
    """Each row that it is asked about is a step, and `learn_one` hands in that step's number.

    Args:
        method: A method as a config writes it.
        learner: A learner as a config writes it. `auto` has its own.
        loss: "absolute" or "squared": the error to keep small.
        features: Their names, or a dict from each to "number" or "category". By default, those that come.
        scale: "running", "robust" or "none": how numbers are standardised.
        patience: How many later rows a label may take to come.
        seed: For the rules that draw at random.

    >>> model = Regressor("single", "ridge")
    >>> for hours in (1, 5, 2, 4, 3) * 60:
    ...     model.learn_one({"hours": hours}, 2 * hours + 1)
    >>> round(model.predict_one({"hours": 4}))
    9
    """

    def __init__(
        self,
        method: str | Mapping[str, Any] = "auto",
        learner: str | Mapping[str, Any] = "sgd",
        loss: Loss = "absolute",
        features: Sequence[str] | Mapping[str, ColumnKind] | None = None,
        scale: Scale = "running",
        patience: int = PATIENCE,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.learner = learner
        self.loss = loss
        self.features = features
        self.scale = scale
        self.patience = patience
        self.seed = seed
        make = partial(OnlineModel, method=method, learner=learner, scale=scale, patience=patience, seed=seed)
        self._model = GrowingModel(partial(make, target="number", loss=loss), None, features, numbers=True)
        self._steps = _Steps(self._model, patience)

    def predict_one(self, x: dict[Any, Any]) -> float:
        """The forecast for the row `x`. Asking about the same dict again takes no second step."""
        return float(self._steps.ask(x).labels[0])

    def predict_interval_one(self, x: dict[Any, Any]) -> tuple[float, float]:
        """The two ends of the 90% interval for the row `x`, from the same step as its forecast."""
        prediction = self._steps.ask(x)
        assert prediction.low is not None and prediction.high is not None
        return float(prediction.low[0]), float(prediction.high[0])

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        """Give the number `y` to the step whose row is `x`, or else to a new one. A blank is ignored."""
        self._steps.learn(x, y)
