"""An `OnlineModel` for a stream that does not announce its classes and features."""

import warnings
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from crm.errors import CrmError
from crm.features.columns import ColumnKind
from crm.live.model import OnlineModel, Prediction
from crm.tables.python_rows import RowReader, is_blank, is_time, kinds_of

REMEMBERED = 2048


class _Step(NamedTuple):
    row: dict[str, Any]
    labels: list[tuple[int, Any]]  # those that came in after this step, each with its own step's number


class GrowingModel:
    """Steps of one row. An engine has a fixed shape, so a new class or feature starts a new model.

    That replays the last `REMEMBERED` steps. Up to so many, it is therefore the model that knew its shape
    from the start. New features are looked for only that long, whenever the number of steps has doubled.

    Args:
        make: Gives a model for some classes and `features`.
        classes, features: As `OnlineModel` takes them, or None to go by those that come.
        numbers: Whether the labels are numbers, and so have no classes.
    """

    def __init__(
        self,
        make: Callable[..., OnlineModel],
        classes: Sequence[Any] | None,
        features: Sequence[str] | Mapping[str, ColumnKind] | None,
        numbers: bool = False,
    ) -> None:
        self._make, self._numbers = make, numbers
        self._fixed_classes, self._fixed_features = classes is not None, features is not None
        self._recent: deque[_Step] = deque(maxlen=REMEMBERED)
        # Stand-ins for what is not known yet let the model check its options and the first rows.
        self._stand_in = None if numbers else [0]
        self._model = make(
            self._stand_in if classes is None else classes, features=[""] if features is None else features
        )
        self._features: Any = {} if features is None else features
        self._ignored = False  # whether a feature has come too late
        self.classes = self._model.classes if self._fixed_classes else []
        self.steps = 0
        self.first_step = 0  # the model's: it knows of none before

    def predict(self, x: Mapping[Any, Any]) -> Prediction:
        """Take the row `x` as the next step."""
        row = self._checked(x)
        if not self._fixed_features and self.steps <= REMEMBERED and self.steps.bit_count() <= 1:
            self._reshape(self.classes, row)
        late = not (self._fixed_features or self._ignored) and self.steps > REMEMBERED
        if late and (new := row.keys() - self._features.keys()):
            self._ignored = True
            warnings.warn(
                f"The model ignores {min(new)!r}, and any other feature that first comes after step "
                f"{REMEMBERED:,}. List all that can occur in `features`.",
                stacklevel=4,
            )
        prediction = self._model.predict(_filled(row, self._features))
        self._recent.append(_Step(row, []))
        self.steps += 1
        return prediction

    def admit(self, label: Any) -> None:
        """Make sure that the model can learn `label`."""
        if self._numbers:
            RowReader().number(label)
            return
        if label in self.classes:
            return
        if self._fixed_classes:
            raise CrmError(f"The label {label!r} is not among the classes {self.classes}.")
        self._reshape(
            [*self.classes, *([False, True] if isinstance(label, bool | np.bool_) else [label])], {}
        )

    def learn(self, step: int, label: Any) -> None:
        """Hand in the `label` of `step`."""
        self._model.learn(step - self.first_step, [label])
        self._recent[-1].labels.append((step, label))

    def _checked(self, x: Mapping[Any, Any]) -> dict[str, Any]:
        """A copy of the row, refused now if a later model with more features could not replay it."""
        row = {str(name): value for name, value in x.items() if not is_blank(value) and not is_time(value)}
        if not self._fixed_features and (new := row.keys() - self._features.keys()):
            RowReader().read({name: row[name] for name in new})
        return row

    def _reshape(self, classes: list[Any], coming: dict[str, Any]) -> None:
        features = self._features
        if not self._fixed_features:
            columns: dict[str, list[Any]] = {}
            for row in (*(step.row for step in self._recent), coming):
                for name in row.keys() - features.keys():
                    columns.setdefault(name, []).append(row[name])
            features = dict(sorted((features | kinds_of(columns)).items()))
        if len(classes) == len(self.classes) and len(features) == len(self._features):
            return
        model, first = (
            self._make(classes or self._stand_in, features=features or [""]),
            self.steps - len(self._recent),
        )
        for row, labels in self._recent:
            model.predict(_filled(row, features))
            for step, label in labels:
                if step >= first:
                    model.learn(step - first, [label])
        self._model, self._features, self.first_step = model, features, first
        self.classes = model.classes if classes else []


def _filled(row: dict[str, Any], features: Any) -> dict[str, Any]:
    """Unlike `OnlineModel`, this takes a row that has none of the features."""
    return {str(name): row.get(str(name)) for name in features}
