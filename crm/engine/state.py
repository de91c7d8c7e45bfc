"""A state as named arrays: the arrays in a tree of named tuples, each named by its path.

Fields that are no arrays come from the config, and those marked `Scratch` carry nothing from one step to
the next. Neither kind is saved. A field marked `Inline` adds nothing to the path, so fields can be grouped
without renaming what was saved. An array that can grow starts with a length of 0.
"""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar, get_type_hints

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Ints

T = TypeVar("T")

Arrays = dict[str, NDArray[Any]]
Scratch = Annotated[T, "scratch"]
Inline = Annotated[T, "inline"]


@cache
def _saved_fields(cls: type) -> dict[str, str]:
    """Each with what it adds to the path."""
    kinds = get_type_hints(cls, include_extras=True) if issubclass(cls, tuple) else {}
    marks = {name: getattr(kind, "__metadata__", ()) for name, kind in kinds.items()}
    return {
        name: "" if "inline" in own else f"/{name}" for name, own in marks.items() if "scratch" not in own
    }


def arrays_of(state: Any, path: str) -> Arrays:
    """What is saved of a state. One that is no named tuple gives its own `arrays(path)`."""
    if isinstance(state, np.ndarray):
        return {path: state}
    if hasattr(state, "arrays"):
        return dict(state.arrays(path))
    if hasattr(state, "trimmed"):
        state = state.trimmed()
    arrays: Arrays = {}
    for name, suffix in _saved_fields(state.__class__).items():
        arrays |= arrays_of(getattr(state, name), path + suffix)
    return arrays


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
        return fresh
    fields = _saved_fields(fresh.__class__).items()
    parts = {name: restored(getattr(fresh, name), arrays, path + suffix) for name, suffix in fields}
    state = fresh._replace(**parts) if parts else fresh
    if hasattr(state, "is_consistent") and not state.is_consistent():
        raise ValueError(f"the arrays of {path} do not fit its settings")
    return state


def keep_open(state: Any, rows: Ints) -> None:
    """Let all parts of a state that note something of open rows drop all but these."""
    if hasattr(state, "keep_open"):
        state.keep_open(rows)
    elif isinstance(state, tuple):
        for part in state:
            keep_open(part, rows)
