"""A step's rows as Python code has them, turned into the columns that an encoder takes."""

from collections.abc import Mapping, Sequence
from datetime import date, time
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.errors import CrmError, suggest
from crm.features.encoding import ColumnKind, category
from crm.io.numbers import BOOLEANS
from crm.io.sheet import fold


def is_blank(value: Any) -> bool:
    """None, empty text, NaN and pandas' NA."""
    return value is None or (
        not value.strip() if isinstance(value, str) else str(value) in ("nan", "<NA>", "NaT")
    )


def is_time(value: Any) -> bool:
    return isinstance(value, date | time | np.datetime64)


def columns_of(rows: Any, names: Sequence[str] | None) -> dict[str, Any]:
    """The rows by column. A dict may lack a feature, and the columns of an array are `names` in order."""
    if hasattr(rows, "columns"):
        if len(set(map(str, rows.columns))) < len(rows.columns):
            raise CrmError("Two columns of the data frame have the same name.")
        return {str(name): rows[name].to_numpy() for name in rows.columns}
    if hasattr(rows, "keys"):
        rows = [rows]
    if isinstance(rows, list | tuple) and rows and all(hasattr(row, "keys") for row in rows):
        rows = [{str(name): value for name, value in row.items()} for row in rows]
        given = dict.fromkeys(name for row in rows for name in row)
        if names and given and given.keys().isdisjoint(names):
            raise CrmError(f"The rows have none of the model's features. {suggest(next(iter(given)), names)}")
        for name in (name for name in names or () if name not in given):
            if near := [key for key in given if fold(key) == fold(name) and key not in (names or ())]:
                raise CrmError(f"The model has no feature {near[0]!r}. Did you mean {name!r}?")
        return {name: [row.get(name) for row in rows] for name in names or given}
    array = np.asarray(rows) if isinstance(rows, np.ndarray) else np.array(rows, object)
    if not array.ndim:
        raise CrmError(f"Expected a data frame, an array, a dict or a list, and got {type(rows).__name__}.")
    array = np.atleast_2d(array)
    names = names or [str(position) for position in range(array.shape[-1])]
    if array.shape[1:] != (len(names),):
        raise CrmError(f"Expected rows of {len(names)} features, and got an array of shape {array.shape}.")
    return dict(zip(names, array.T, strict=True))


def kinds_of(columns: Mapping[str, Any], names: Sequence[str] | None = None) -> dict[str, ColumnKind]:
    """Numbers and booleans are numbers, and anything else is a category. Times count only if named."""
    kinds: dict[str, ColumnKind] = {}
    for name in names or columns:
        given = [value for value in columns.get(name, ()) if not is_blank(value)]
        if not names and any(map(is_time, given)):
            continue
        kinds[name] = "number" if all(isinstance(value, Number | np.bool_) for value in given) else "category"
    return kinds


def typed_columns(columns: Mapping[str, Any], kinds: Mapping[str, ColumnKind]) -> dict[str, NDArray[Any]]:
    typed = {}
    for name, kind in kinds.items():
        if name not in columns:
            raise CrmError(f"The rows have no column {name!r}. {suggest(name, columns)}")
        typed[name] = (_numbers if kind == "number" else _categories)(name, columns[name])
    return typed


def _numbers(name: str, values: Any) -> Any:
    try:
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            return values
        return [_number(value) for value in values]
    except (TypeError, ValueError, OverflowError) as error:
        raise CrmError(f"The feature {name!r} is a number: {error}.") from None


def _number(value: Any) -> float:
    if isinstance(value, float):
        return value
    return np.nan if is_blank(value) else float(BOOLEANS.get(str(value).lower(), value))


def _categories(name: str, values: Any) -> NDArray[Any]:
    if any(isinstance(value, list | tuple | set | Mapping | np.ndarray) for value in values):
        raise CrmError(
            f"The feature {name!r} has several values in one row. "
            "Give several rows as a list of dicts, or of lists of one length."
        )
    return np.array([None if is_blank(value) else category(str(value).strip()) for value in values], object)
