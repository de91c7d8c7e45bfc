"""`OnlineModel` as a River classifier."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from crm.features.encoding import ColumnKind
from crm.live.growing import GrowingModel
from crm.live.inputs import is_blank
from crm.live.model import PATIENCE, OnlineModel

try:
    from river import base
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "crm.river needs River. Install it with `pip install river`, or crm with its extra `river`.",
        name=error.name,
    ) from error

__all__ = ["Classifier"]


class _Asked(NamedTuple):
    x: Mapping[Any, Any]
    key: str
    probabilities: dict[Any, float]


class Classifier(base.Classifier):
    """Each row that it is asked about is a step, and `learn_one` hands in that step's label.

    River has no tickets, so a label goes to the oldest waiting step with an equal row. Where there is none,
    the row becomes a step of its own. The arguments are those of `OnlineModel`, but `classes` may be left to
    the labels that arrive.

    >>> model = Classifier()
    >>> for humidity in (20, 90, 25, 85, 30, 95):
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
        scale: Literal["running", "none"] = "running",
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
        self._waiting = _Waiting()
        self._latest: _Asked | None = None  # until a label comes

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Asking about the same dict again, with nothing in between, takes no second step."""
        key = _key(x)
        if self._latest is None or self._latest.x is not x or self._latest.key != key:
            self._latest = _Asked(x, key, self._model.predict(x))
            self._waiting.add(self._model.steps - 1, key)
            self._waiting.forget_before(self._model.steps - self.patience)
        return dict(self._latest.probabilities)

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        if is_blank(y):
            return
        self._model.admit(y)
        self._waiting.forget_before(self._model.first_step)
        key = _key(x)
        if key not in self._waiting:
            self.predict_proba_one(x)
        just_asked = self._latest is not None and self._latest.x is x
        self._model.learn(self._waiting.take(key, latest=just_asked), y)
        self._latest = None


class _Waiting:
    """The steps with no label yet, by their rows."""

    def __init__(self) -> None:
        self._keys: OrderedDict[int, str] = OrderedDict()
        self._steps: dict[str, list[int]] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._steps

    def add(self, step: int, key: str) -> None:
        self._keys[step] = key
        self._steps.setdefault(key, []).append(step)

    def take(self, key: str, latest: bool = False) -> int:
        step = self._steps[key].pop(-1 if latest else 0)
        del self._keys[step]
        if not self._steps[key]:
            del self._steps[key]
        return step

    def forget_before(self, step: int) -> None:
        while self._keys and (oldest := next(iter(self._keys))) < step:
            self.take(self._keys[oldest])


def _key(x: Mapping[Any, Any]) -> str:
    """Text, since NaN does not equal itself."""
    return repr(sorted((str(name), str(value)) for name, value in x.items()))
