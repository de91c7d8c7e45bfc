"""`OnlineModel`: predict a step's rows now, and hand in their labels whenever they arrive."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.kernels import kernel
from crm.core.stream import Block, Feedback, Shape, Stream
from crm.errors import CrmError, suggest
from crm.experiment.config import check_method
from crm.features.encoding import ColumnKind, Encoder
from crm.learners.base import Learner
from crm.live.inputs import columns_of, is_blank, kinds_of, typed_columns
from crm.live.storage import read_models, write_models
from crm.live.tickets import Tickets
from crm.methods.base import Engine, Method, Outcome, Setting, seed_of

PATIENCE = 200_000


class Prediction(NamedTuple):
    ticket: int  # to hand in the labels against
    labels: list[Any]  # one per row
    probabilities: Floats  # (rows, classes), in the order of the model's `classes`


class OnlineModel:
    """One method on one stream, with the predictions that `crm run` gives.

    Args:
        classes: Every label that can occur.
        method: A method as a config writes it. It must come down to one result: a grid needs a single
            threshold, or a single rule in `select`.
        learner: A learner as a config writes it. `auto` has its own.
        features: The features' names, or a dict from each to "number" or "category". By default the first
            step decides.
        scale: "running" standardises numbers by the rows so far, and "none" leaves them.
        patience: A ticket expires once this many later rows have been predicted.
        name, seed: The stream's name and the config's seed, for the rules that draw at random.

    >>> model = OnlineModel(["dry", "wet"])
    >>> for humidity in (20, 90, 25, 85, 30, 95):
    ...     prediction = model.predict({"humidity": humidity})
    ...     _ = model.learn(prediction.ticket, ["wet" if humidity > 50 else "dry"])
    >>> model.predict([{"humidity": 22}, {"humidity": 88}]).labels
    ['dry', 'wet']
    """

    def __init__(
        self,
        classes: Iterable[Any],
        method: str | Mapping[str, Any] = "auto",
        learner: str | Mapping[str, Any] = "sgd",
        *,
        features: Sequence[str] | Mapping[str, ColumnKind] | None = None,
        scale: Literal["running", "none"] = "running",
        patience: int = PATIENCE,
        name: str = "",
        seed: int = 0,
    ) -> None:
        self.classes = _sorted_classes(classes)
        self._method, self._learner = check_method(method, learner)
        _check_one_result(self._method, self._learner)
        if scale not in ("running", "none"):
            raise CrmError(f"There is no scale {scale!r}. {suggest(str(scale), ['running', 'none'])}")
        for key, value, least in (("patience", patience, 1), ("seed", seed, 0)):
            if not isinstance(value, int | np.integer) or value < least:
                raise CrmError(f"`{key}` must be a whole number of at least {least}, and is {value!r}.")
        if features is not None and (
            isinstance(features, str) or not 0 < len(features) == len(set(map(str, features)))
        ):
            raise CrmError("`features` must be a list of different names, or a dict from names to kinds.")
        if isinstance(features, Mapping) and not set(features.values()) <= {"number", "category"}:
            raise CrmError("The kind of a feature is 'number' or 'category'.")
        self._names = None if features is None else [str(feature) for feature in features]
        self._kinds = (
            {str(name): kind for name, kind in features.items()} if isinstance(features, Mapping) else None
        )
        self._scale, self._seed = scale, seed_of(seed, name)
        self._tickets = Tickets(patience)
        self._running: tuple[Encoder, Engine] | None = None  # from the first step, which can set the features
        self._mid_step = False  # stays true if a plug-in or an interrupt cuts a step short

    @property
    def features(self) -> dict[str, ColumnKind] | None:
        """The kind of each feature, once that is known."""
        return None if self._kinds is None else dict(self._kinds)

    @property
    def expired(self) -> int:
        """How many tickets have expired with labels missing."""
        return self._tickets.expired

    def predict(self, rows: Any) -> Prediction:
        """Learn the labels handed in since the last call, and predict the next step.

        `rows` is a data frame, a 2-D array or a list of dicts, or one row as a dict or a 1-D array.
        """
        encoder, columns, size = self._read(rows)
        return self._step(encoder, encoder.encode(columns, np.array([0, size])))

    def learn(self, ticket: int, labels: Any) -> int:
        """Hand in labels of a predicted step. They take effect just before the next prediction.

        `labels` has one per row, with None for each that is still to come, or is a dict from rows' positions
        to their labels. Returns how many were taken, which is 0 for a ticket that has expired.
        """
        size = self._tickets.size(ticket)
        if size is None:
            return 0
        if not isinstance(labels, Mapping):
            labels = dict(enumerate(labels if _is_list(labels) else [labels]))
            if len(labels) != size:
                raise CrmError(f"Ticket {ticket} has {size} rows, and got {len(labels)} labels.")
        given = {}
        for row, label in labels.items():
            if row not in range(size):
                raise CrmError(f"Ticket {ticket} has the rows 0 to {size - 1}, and no row {row!r}.")
            if not is_blank(label):
                if isinstance(label, bool | np.bool_) and isinstance(self.classes[0], str):
                    label = str(label).lower()  # as a table's reader spells it
                if _is_list(label) or label not in self.classes:
                    raise CrmError(f"The label {label!r} is not among the classes {self.classes}.")
                given[int(row)] = self.classes.index(label)
        self._tickets.hand_in(ticket, given)
        return len(given)

    def save(self, path: str | PathLike[str]) -> None:
        """Write all of the model, open tickets included. An earlier file is replaced only by a whole one."""
        self._check_whole()
        write_models(Path(path), {"": self})

    @staticmethod
    def load(path: str | PathLike[str], group: str | None = None) -> "OnlineModel":
        """Read a model that `save` or `crm evaluate --save` wrote; `group` picks one of several.

        The file holds a pickle, which can run code: load only files that you trust.
        """
        models, _ = read_models(Path(path))
        group = next(iter(models)) if group is None and len(models) == 1 else group
        if group not in models:
            raise CrmError(f"Name one of the groups of {path}. {suggest(str(group or ''), models)}")
        model: OnlineModel = models[group]
        return model

    def _check_whole(self) -> None:
        if self._mid_step:
            raise CrmError("An earlier step failed halfway, so this model cannot go on. Load a saved one.")

    def _read(self, rows: Any) -> tuple[Encoder, dict[str, Any], int]:
        """The encoder, the columns for it, and the number of rows. It changes nothing."""
        self._check_whole()
        columns = columns_of(rows, self._names)
        size, kinds = len(next(iter(columns.values()), ())), self._kinds or kinds_of(columns, self._names)
        if not size or not kinds:
            raise CrmError("A step needs at least one row and one feature.")
        return self._encoder(kinds), typed_columns(columns, kinds), size

    def _step(self, encoder: Encoder, x: Floats) -> Prediction:
        block = self._tickets.next_block(x)
        outcome = self._advance(encoder, block)
        labels = [self.classes[position] for position in outcome.predictions.tolist()]
        return Prediction(block.first_step, labels, self._probabilities(outcome))

    def _advance(self, encoder: Encoder, block: Block) -> Outcome:
        self._mid_step = True
        if self._running is None:
            setting = Setting(
                Shape(encoder.width, len(self.classes)), [self._learner], self._seed, endless=True
            )
            self._running = encoder, self._method.start(setting)
            self._kinds, self._names = encoder.kinds, list(encoder.kinds)
        outcomes = self._running[1].advance(block)
        self._mid_step = False
        choice = outcomes[-1].choice
        return outcomes[-1 if choice is None else choice[-1]]

    def _probabilities(self, outcome: Outcome) -> Floats:
        if outcome.scores is None or (self._method.name != "auto" and not self._learner.logits):
            return np.equal.outer(outcome.predictions, range(len(self.classes))).astype(float)
        return _softmax(np.ascontiguousarray(outcome.scores), np.ascontiguousarray(outcome.predictions))

    def _learn_rows(self, rows: Any, y: Ints) -> None:
        """`predict` and then `learn` each row in turn, in blocks. `y` holds positions in `classes`."""
        encoder, columns, size = self._read(rows)
        self._follow(
            encoder,
            columns,
            Stream("", np.zeros((size, 0)), y, self.classes, np.arange(size + 1)),
            "immediate",
        )

    def _preview(self, rows: Any) -> Prediction:
        """What `predict` would say of each row of numbers, if it alone came next. It changes nothing.

        A step's hypothesis depends only on the past, so one step of a copy serves all the rows.
        """
        twin = deepcopy(self)
        encoder, columns, size = twin._read(rows)
        x, moments, edges = np.empty((size, encoder.width)), encoder.moments.copy(), np.arange(2)
        for row in range(size):
            x[row] = encoder.encode({name: values[row : row + 1] for name, values in columns.items()}, edges)
            encoder.moments[:] = moments
        return twin._step(encoder, x)

    def _follow(
        self, encoder: Encoder, columns: Mapping[str, Any], stream: Stream, feedback: Feedback
    ) -> list[Outcome]:
        """Take a whole stream as the next steps, in blocks. Its features are made from `columns`."""
        stream = replace(stream, x=encoder.encode(columns, stream.edges))
        blocks = self._tickets.blocks(stream, feedback, self._method.outputs([self._learner]))
        return [self._advance(encoder, block) for block in blocks]

    def _encoder(self, kinds: Mapping[str, ColumnKind]) -> Encoder:
        return self._running[0] if self._running else Encoder(kinds, self._scale)


@kernel
def _softmax(scores: Floats, predictions: Ints) -> Floats:
    probabilities = np.empty_like(scores)
    for row, (own, label) in enumerate(zip(probabilities, predictions)):  # noqa: B905
        for other in range(len(own)):
            own[other] = np.exp(scores[row, other] - scores[row, label])
        own /= own.sum()
        if own.argmax() != label:  # scores too close for their exponentials to differ
            own[label] += np.finfo(np.float64).eps
    return probabilities


def _is_list(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0
    )


def _sorted_classes(classes: Iterable[Any]) -> list[Any]:
    try:
        found = sorted({label.item() if isinstance(label, np.generic) else label for label in classes})
    except TypeError:
        raise CrmError("`classes` must be a list of labels that are all numbers or all text.") from None
    if not found or isinstance(classes, str) or any(map(is_blank, found)):
        raise CrmError("`classes` must list the labels that can occur, and no blank.")
    return found


def _check_one_result(method: Method, learner: Learner) -> None:
    rules = getattr(method, "select", [])
    if len(method.variants([learner])) > 1 and len(rules) != 1:
        raise CrmError(
            f"A live {method.name} needs one threshold, or one rule in `select` to choose among them."
        )
