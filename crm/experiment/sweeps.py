"""Lists of options: an item of a config that stands for one item per combination."""

from collections.abc import Iterator
from itertools import product
from typing import Any, get_args, get_origin

from crm.core.options import Options

EACH = "each"


def takes_one_value(kind: type[Options], key: str) -> bool:
    """Whether a list can only mean several settings of this key."""
    return key in kind.model_fields and _is_single(kind.model_fields[key].annotation)


def _is_single(annotation: Any) -> bool:
    if annotation is Any or (get_origin(annotation) or annotation) in (list, tuple, dict):
        return False
    return all(map(_is_single, get_args(annotation)))


def combinations(kind: type[Options], values: Any, most: int) -> list[Any]:
    """The options with each list resolved, or more than `most` of them if there are more.

    `{each: [...]}` marks a list anywhere. Under a key that takes one value, a plain list does too.

    >>> class Grid(Options):
    ...     history: int
    ...     thresholds: list[float]
    >>> combinations(Grid, {"history": [1, 5], "thresholds": [0.1, 0.3]}, 9)
    [{'history': 1, 'thresholds': [0.1, 0.3]}, {'history': 5, 'thresholds': [0.1, 0.3]}]
    >>> combinations(Grid, {"thresholds": {"each": [[1], [2, 3]]}}, 9)
    [{'thresholds': [1]}, {'thresholds': [2, 3]}]
    """
    if isinstance(values, dict):
        values = {
            key: {EACH: value} if value and isinstance(value, list) and takes_one_value(kind, key) else value
            for key, value in values.items()
        }
    return _first(values, most + 1)


def _first(value: Any, count: int) -> list[Any]:
    return [one for one, _ in zip(_expanded(value, count), range(count), strict=False)]


def _expanded(value: Any, count: int) -> Iterator[Any]:
    if not isinstance(value, dict):
        yield value
    elif list(value) == [EACH] and isinstance(value[EACH], list) and value[EACH]:
        for item in value[EACH]:
            yield from _expanded(item, count)
    else:
        for items in product(*(_first(item, count) for item in value.values())):
            yield dict(zip(value, items, strict=True))
