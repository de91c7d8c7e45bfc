"""`OnlineModel` as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from crm.core.arrays import Floats
from crm.core.stream import Stream
from crm.errors import CrmError
from crm.live.model import OnlineModel, Prediction

__all__ = ["Classifier"]

_NUMBERS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class _BadValue(CrmError, ValueError):
    """scikit-learn's callers expect a `ValueError`."""


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns rows in time order, each as a step whose label is known before the next.

    `predict` answers for each row as if it alone came next, and changes nothing. The arguments are those of
    `OnlineModel`.

    >>> model = Classifier().fit([[20], [90], [25], [85], [30], [95]], ["dry", "wet"] * 3)
    >>> model.predict([[22], [88]]).tolist()
    ['dry', 'wet']
    """

    classes_: NDArray[Any]
    model_: OnlineModel

    def __init__(
        self,
        method: str | Mapping[str, Any] = "auto",
        learner: str | Mapping[str, Any] = "sgd",
        *,
        scale: Literal["running", "none"] = "running",
        seed: int = 0,
    ) -> None:
        self.method = method
        self.learner = learner
        self.scale = scale
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Start a new stream with these rows."""
        if self.__sklearn_is_fitted__():
            del self.model_
        return self._learn(X, y, None)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Go on with these rows. The first call needs `classes`: every label that can occur."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise _BadValue("The first call of partial_fit needs `classes`.")
        return self._learn(X, y, classes)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        positions = self._preview(X).probabilities.argmax(axis=1)
        labels: NDArray[Any] = self.classes_[positions]
        return labels

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._preview(X).probabilities

    def _learn(self, rows: ArrayLike, labels: ArrayLike, classes: ArrayLike | None) -> Self:
        first = not self.__sklearn_is_fitted__()
        x, y = validate_data(self, rows, labels, reset=first, **_NUMBERS)
        check_classification_targets(y)
        known = np.unique(y if classes is None else classes) if first else self.classes_
        if classes is not None and not np.array_equal(np.unique(classes), known):
            raise _BadValue(f"`classes` must stay {known.tolist()}.")
        if unknown := set(y.tolist()) - set(known.tolist()):
            raise _BadValue(f"The label {min(unknown)!r} is not among the classes {known.tolist()}.")
        model = (
            OnlineModel(known, self.method, self.learner, scale=self.scale, seed=self.seed)
            if first
            else self.model_
        )
        model._columns, raw = model._columns.read(x)
        model._follow(
            Stream("", raw, np.searchsorted(known, y), model.classes, np.arange(len(y) + 1)), "immediate"
        )
        self.classes_, self.model_ = known, model
        return self

    def _preview(self, rows: ArrayLike) -> Prediction:
        check_is_fitted(self)
        return self.model_._preview(validate_data(self, rows, reset=False, **_NUMBERS))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
