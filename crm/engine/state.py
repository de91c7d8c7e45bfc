"""A state as named arrays: the arrays in a tree of named tuples, each named by its path.

Fields that are no arrays come from the config, and those marked `Scratch` carry nothing from one step to
the next. Neither kind is saved. An array that can grow starts with a length of 0.
"""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Ints

T = TypeVar("T")

Arrays = dict[str, NDArray[Any]]
Scratch = Annotated[T, "scratch"]


def _saved_fields(state: Any) -> list[str]:
    kinds = type(state).__annotations__ if isinstance(state, tuple) else {}
    return [name for name, kind in kinds.items() if "scratch" not in getattr(kind, "__metadata__", ())]


def arrays_of(state: Any, path: str) -> Arrays:
    """What is saved of a state. One that is no named tuple gives its own `arrays(path)`."""
    if isinstance(state, np.ndarray):
        return {path: state}
    if hasattr(state, "arrays"):
        return dict(state.arrays(path))
    state = state.trimmed() if hasattr(state, "trimmed") else state
    parts = (arrays_of(getattr(state, name), f"{path}/{name}") for name in _saved_fields(state))
    return {name: array for part in parts for name, array in part.items()}


def restored(fresh: Any, arrays: Mapping[str, NDArray[Any]], path: str) -> Any:
    """A fresh state with its saved arrays. Raises `KeyError` or `ValueError` where they do not fit it."""
    if isinstance(fresh, np.ndarray):
        array = arrays[path]
        fits = all(size in (0, saved) for size, saved in zip(fresh.shape, array.shape, strict=True))
        if not fits or array.dtype != fresh.dtype:
            raise ValueError(f"{path} is {array.dtype} of shape {array.shape}")
        return np.array(array, order="C")
    if hasattr(fresh, "restore"):
        fresh.restore(arrays, path)
    elif fields := _saved_fields(fresh):
        parts = {name: restored(getattr(fresh, name), arrays, f"{path}/{name}") for name in fields}
        return fresh._replace(**parts)
    return fresh


def keep_open(state: Any, rows: Ints) -> None:
    """Let all parts of a state that note something of open rows drop all but these."""
    if hasattr(state, "keep_open"):
        state.keep_open(rows)
    elif isinstance(state, tuple):
        for part in state:
            keep_open(part, rows)
