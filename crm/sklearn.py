"""`OnlineModel` as a scikit-learn classifier and regressor."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from crm.core.arrays import Floats
from crm.engine.targets import HIGH, LOW, Loss
from crm.errors import CrmError
from crm.features.columns import LARGEST
from crm.live.model import PATIENCE, OnlineModel, model_of
from crm.live.recipe import checked
from crm.live.state import ModelState
from crm.streams.stream import Scale
from crm.tables.python_rows import RowReader

__all__ = ["Classifier", "Regressor"]

_NUMBERS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class _BadValue(CrmError, ValueError):
    """scikit-learn's callers expect a `ValueError`."""


class _Estimator(BaseEstimator):  # type: ignore[misc]
    model_: OnlineModel
    _state: ModelState

    def _forget(self) -> None:
        if self.__sklearn_is_fitted__():
            del self.model_, self._state

    def _follow(self, x: Floats, y: NDArray[Any], classes: Any = None, loss: Loss = "absolute") -> Self:
        if self.__sklearn_is_fitted__():
            state = self._state
        else:
            target = "number" if classes is None else "class"
            recipe = checked(
                classes, self.method, self.learner, target, loss, self.scale, PATIENCE, "", self.seed
            )
            state = ModelState(recipe, RowReader())
        state.reader, raw = state.reader.read(x)
        state.learn_in_order(raw, y)
        self._state, self.model_ = state, model_of(state)
        return self

    def _preview(self, rows: ArrayLike) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        x = validate_data(self, rows, reset=False, **_NUMBERS)
        return self._state.preview(self._state.reader.read(x)[1])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Learns rows in time order, each as a step whose label is known before the next.

    Args:
        method: A method as a config writes it.
        learner: A learner as a config writes it. `auto` has its own.
        scale: "running", "robust" or "none": how numbers are standardised.
        seed: For the rules that draw at random.

    >>> model = Classifier().fit([[20], [90], [25], [85], [30], [95]] * 5, ["dry", "wet"] * 15)
    >>> model.predict([[22], [88]]).tolist()
    ['dry', 'wet']
    """

    classes_: NDArray[Any]

    def __init__(
        self,
        method: str | Mapping[str, Any] = "auto",
        learner: str | Mapping[str, Any] = "sgd",
        *,
        scale: Scale = "running",
        seed: int = 0,
    ) -> None:
        self.method = method
        self.learner = learner
        self.scale = scale
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Start a new stream with the rows `X`, which may hold NaN, and their labels `y`."""
        self._forget()
        return self._learn(X, y, None)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Go on with the rows `X` and their labels `y`. The first call needs all `classes`."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise _BadValue("The first call of partial_fit needs `classes`.")
        return self._learn(X, y, classes)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each row of `X`, if it alone came next. It changes nothing."""
        positions = self._preview(X)[0].astype(np.int64)
        return self.classes_[positions]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each of `classes_` for each row of `X`, if it alone came next."""
        return self._preview(X)[1]

    def _learn(self, rows: ArrayLike, labels: ArrayLike, classes: ArrayLike | None) -> Self:
        first = not self.__sklearn_is_fitted__()
        x, y = validate_data(self, rows, labels, reset=first, **_NUMBERS)
        check_classification_targets(y)
        known = np.unique(y if classes is None else classes) if first else self.classes_
        if classes is not None and not np.array_equal(np.unique(classes), known):
            raise _BadValue(f"`classes` must stay {known.tolist()}.")
        if unknown := set(y.tolist()) - set(known.tolist()):
            raise _BadValue(f"The label {min(unknown)!r} is not among the classes {known.tolist()}.")
        self._follow(x, np.searchsorted(known, y), known).classes_ = known
        return self


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Learns rows in time order, each as a step whose number is known before the next.

    Args:
        method: A method as a config writes it.
        learner: A learner as a config writes it. `auto` has its own.
        loss: "absolute" or "squared": the error to keep small.
        scale: "running", "robust" or "none": how numbers are standardised.
        seed: For the rules that draw at random.

    >>> x = np.arange(300.0)[:, None] * 3 % 7
    >>> Regressor("single", "ridge").fit(x, 2 * x[:, 0] + 1).predict([[1], [5]]).round().tolist()
    [3.0, 11.0]
    """

    def __init__(
        self,
        method: str | Mapping[str, Any] = "auto",
        learner: str | Mapping[str, Any] = "sgd",
        *,
        loss: Loss = "absolute",
        scale: Scale = "running",
        seed: int = 0,
    ) -> None:
        self.method = method
        self.learner = learner
        self.loss = loss
        self.scale = scale
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Start a new stream with the rows `X`, which may hold NaN, and their numbers `y`."""
        self._forget()
        return self.partial_fit(X, y)

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Go on with the rows `X` and their numbers `y`."""
        x, labels = validate_data(
            self, X, y, reset=not self.__sklearn_is_fitted__(), y_numeric=True, **_NUMBERS
        )
        if not (abs(labels := labels.astype(np.float64)) <= LARGEST).all():
            raise _BadValue(f"A label is missing or beyond {LARGEST}.")
        return self._follow(x, labels, loss=self.loss)

    def predict(self, X: ArrayLike) -> Floats:
        """The forecast for each row of `X`, if it alone came next. It changes nothing."""
        return self._preview(X)[0]

    def predict_interval(self, X: ArrayLike) -> Floats:
        """The two ends of the 90% interval for each row of `X`, if it alone came next."""
        return self._preview(X)[1][:, [LOW, HIGH]]
