"""The one format in which a table's predictions are handed out."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats
from crm.engine.targets import HIGH, LOW
from crm.experiment.summary import as_text
from crm.tables.rows import Observations

Cells = dict[str, NDArray[Any]]


def prediction_columns(
    rows: Observations,
    groups: Sequence[str],
    classes: Sequence[Any] | None,
    predictions: Floats,
    answers: Floats,
) -> Cells:
    """The columns of the output, in the order of the file.

    Args:
        rows: Those that were predicted.
        groups: The names of the table's groups, if it has any.
        classes: The model's, or None for numbers.
        predictions: For each row, a position among the classes or a number.
        answers: For each row, its probabilities or its interval.
    """
    columns: Cells = {"row": rows.positions + 1}
    if rows.ids is not None:
        columns["id"] = rows.ids
    if groups:
        columns["group"] = np.array(groups, object)[rows.groups]
    if classes is None:
        columns |= {"prediction": predictions, "low": answers[:, LOW], "high": answers[:, HIGH]}
    else:
        columns["prediction"] = np.array(classes, object)[predictions.astype(np.int64)]
        columns |= {f"p_{label}": answers[:, at] for at, label in enumerate(classes)}
    order = rows.positions.argsort()
    return {name: values[order] for name, values in columns.items()}


def as_csv(columns: Mapping[str, NDArray[Any]]) -> str:
    """The `columns` with nine digits, and with no text that a spreadsheet would run as a formula."""
    lines = zip(*map(_written, columns.values()), strict=True)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([list(columns), *lines])
    return text.getvalue()


def _written(values: NDArray[Any]) -> list[Any]:
    if values.dtype.kind == "f":
        return [f"{value:.9g}" for value in values.tolist()]
    return [as_text(value) if isinstance(value, str) else value for value in values.tolist()]
