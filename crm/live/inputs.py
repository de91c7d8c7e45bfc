"""A step's rows as Python code has them, turned into the matrix that an engine takes."""

import math
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from numbers import Number, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.errors import CrmError, suggest
from crm.features.columns import LARGEST, ColumnKind, as_matrix, category, code_of, named
from crm.streams.stream import seconds
from crm.tables.cells.numbers import BOOLEANS
from crm.tables.cells.sheet import MISSING, fold

NUMERAL = re.compile(r"\s*[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*")


def is_blank(value: Any) -> bool:
    """Whether `value` is one of None, empty text, NaN and pandas' NA."""
    return value is None or (
        not value.strip() if isinstance(value, str) else str(value) in ("nan", "<NA>", "NaT")
    )


def is_time(value: Any) -> bool:
    """Whether `value` is a date or a time."""
    return isinstance(value, date | time | np.datetime64)


def is_list(value: Any) -> bool:
    """Whether `value` holds several values."""
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0
    )


def seconds_of(times: Any, rows: int) -> Any:
    """The `times` of so many `rows`, one or one each, in seconds since 1970. No zone counts as UTC."""
    if type(times) is datetime:
        return (times if times.tzinfo else times.replace(tzinfo=UTC)).timestamp()
    import pandas as pd

    listed = _per_row("time", times, rows)
    if any(isinstance(one, Number) and not is_blank(one) for one in listed):
        raise CrmError("`time` must be a date-time, and a number could be one in any unit.")
    try:
        return seconds(pd.to_datetime(listed, utc=True, format="ISO8601").tz_localize(None).to_numpy())
    except (ValueError, TypeError):
        raise CrmError(
            f"`time` must be date-times or text such as '2024-03-01 14:30', and is {listed[0]!r}."
        ) from None


def group_names(groups: Any, rows: int) -> str | list[str]:
    """The name of the `groups` of so many `rows`: one if they share it, or else one each."""
    listed = _per_row("group", groups, rows)
    if any(map(is_blank, listed)):
        raise CrmError("A row's `group` is blank.")
    names = [str(name).strip() for name in listed]
    return names if len(set(names)) > 1 else names[0]


def _per_row(name: str, values: Any, rows: int) -> list[Any]:
    listed = list(values) if is_list(values) else [values]
    if len(listed) not in (1, rows):
        raise CrmError(f"Give one `{name}` for all {rows} rows or one for each, and not {len(listed)}.")
    return listed


class ColumnMap:
    """Where each feature goes in the matrix.

    Args:
        features: As `OnlineModel` takes them.
        left_out: If the first step chose the features, the other keys that have been met. A new one is
            warned of.
    """

    def __init__(
        self, features: Sequence[str] | Mapping[str, ColumnKind] | None, left_out: list[str] | None = None
    ) -> None:
        self.left_out = left_out
        self.names = None if features is None else [str(name) for name in features]
        self.kinds = (
            {str(name): kind for name, kind in features.items()} if isinstance(features, Mapping) else None
        )
        if self.names is not None and (
            isinstance(features, str) or len(set(self.names)) < len(self.names) or features == []
        ):
            raise CrmError("`features` must be a list of different names, or a dict from names to kinds.")
        if not set((self.kinds or {}).values()) <= {"number", "category"}:
            raise CrmError("The kind of a feature is 'number' or 'category'.")
        self._numbers, self._categories = (
            named(self.kinds or {}, "number"),
            named(self.kinds or {}, "category"),
        )

        self._met = None if left_out is None else {*(self.names or ()), *left_out}
        self._width = len(self.kinds or {})

    @property
    def written(self) -> Any:
        """The features, as they would be given again."""
        return self.names if self.kinds is None else self.kinds

    def read(self, rows: Any, featureless: bool = False) -> tuple["ColumnMap", Any]:
        """The map as these `rows` leave it, and their matrix. With `featureless`, they may have no column."""
        if (
            type(rows) is dict
            and self._width
            and (len(rows) == self._width or self._met is None or rows.keys() <= self._met)
        ):
            try:
                values = [rows[name] for name in self._numbers]
                if math.hypot(*values) <= LARGEST:
                    if self._categories:
                        values += [_code(rows[name]) for name in self._categories]
                    return self, [values]
            except (KeyError, TypeError, ValueError, OverflowError):
                pass  # the long way takes blanks and text, or says what is wrong
        columns = columns_of(rows, self.names)
        kinds = kinds_of(columns, self.names) if self.kinds is None else self.kinds
        size = len(next(iter(columns.values()))) if columns else 1 if isinstance(rows, Mapping) else len(rows)
        if not size or not (kinds or featureless or self.kinds == {}):
            raise CrmError("A step needs at least one row and one feature.")
        raw, others = as_matrix(typed_columns(columns, kinds), kinds, size), sorted(columns.keys() - kinds)
        if self.kinds is None:
            return ColumnMap(kinds, others if self.names is None else None), raw
        if self._met is None or not (new := [name for name in others if name not in self._met]):
            return self, raw
        warnings.warn(
            f"The model ignores {', '.join(map(repr, new))}, since its first step fixed the features. "
            "List all that can occur in `features`.",
            stacklevel=3,
        )
        return ColumnMap(kinds, [*(self.left_out or ()), *new]), raw


@lru_cache(maxsize=4096, typed=True)
def _code(value: str) -> float:
    return code_of(category(str.strip(value)) or None)


def columns_of(rows: Any, names: Sequence[str] | None) -> dict[str, Any]:
    """The `rows` by column. A dict may lack a feature, and the columns of an array are `names` in order."""
    if hasattr(rows, "columns"):
        if len(set(map(str, rows.columns))) < len(rows.columns):
            raise CrmError("Two columns of the data frame have the same name.")
        return {str(name): _values(rows[name]) for name in rows.columns}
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
        return {name: [row.get(name) for row in rows] for name in (*(names or ()), *given)}
    array = np.asarray(rows) if isinstance(rows, np.ndarray) else np.array(rows, object)
    if not array.ndim:
        raise CrmError(f"Expected a data frame, an array, a dict or a list, and got {type(rows).__name__}.")
    array = np.atleast_2d(array)
    names = names or [str(position) for position in range(array.shape[-1])]
    if array.shape[1:] != (len(names),):
        raise CrmError(f"Expected rows of {len(names)} features, and got an array of shape {array.shape}.")
    return dict(zip(names, array.T, strict=True))


def kinds_of(columns: Mapping[str, Any], names: Sequence[str] | None = None) -> dict[str, ColumnKind]:
    """The kind of each of the `columns`, or of those with these `names`. Times count only if named.

    Booleans are numbers, and so is text that spells a number, unless it has leading zeros as codes do.

    >>> kinds_of({"a": ["1.5", "NA"], "b": ["007"], "c": ["NA"], "d": [True, None]})
    {'a': 'number', 'b': 'category', 'c': 'category', 'd': 'number'}
    """
    kinds: dict[str, ColumnKind] = {}
    for name in names or columns:
        given = [value for value in columns.get(name, ()) if not is_blank(value)]
        if not names and any(map(is_time, given)):
            continue
        values = [value for value in given if not _is_marker(value)] or given
        numeric = all(isinstance(value, Number | np.bool_) or _is_numeral(value) for value in values)
        kinds[name] = "number" if numeric else "category"
    return kinds


def as_number(label: Any) -> float:
    """A `label` that is a finite number, or text that spells one."""
    if not (isinstance(label, Real | Decimal) or _is_numeral(label)) or not abs(float(label)) <= LARGEST:
        raise CrmError(f"The label {label!r} is not a finite number.")
    return float(label)


def _is_numeral(value: Any) -> bool:
    return isinstance(value, str) and not isinstance(value, _Category) and bool(NUMERAL.fullmatch(value))


def _is_marker(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() in MISSING


class _Category(str):
    """Text from a column that a data frame declares to hold categories."""


def _values(column: Any) -> Any:
    values = column.to_numpy()
    if str(column.dtype).lower().startswith("categor"):
        return [_Category(value) if isinstance(value, str) else value for value in values]
    return values


def typed_columns(columns: Mapping[str, Any], kinds: Mapping[str, ColumnKind]) -> dict[str, NDArray[Any]]:
    """Those of the `columns` that `kinds` names, as floats or as text."""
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
        raise CrmError(
            f"The feature {name!r} is a number: {error}. If it is not, say so in `features`."
        ) from None


def _number(value: Any) -> float:
    if isinstance(value, float):
        return value
    return np.nan if is_blank(value) or _is_marker(value) else float(BOOLEANS.get(str(value).lower(), value))


def _categories(name: str, values: Any) -> NDArray[Any]:
    if any(isinstance(value, list | tuple | set | Mapping | np.ndarray) for value in values):
        raise CrmError(
            f"The feature {name!r} has several values in one row. "
            "Give several rows as a list of dicts, or of lists of one length."
        )
    return np.array([None if is_blank(value) else category(str(value).strip()) for value in values], object)
