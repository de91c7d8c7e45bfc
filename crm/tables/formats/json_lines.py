"""JSON Lines, or a JSON list: an object for each row."""

import json
from collections.abc import Iterator
from typing import Any

from crm.errors import Damaged
from crm.io.limits import CELL, check_size
from crm.tables.cells.sheet import ReadOptions, Sheet, array_of


def read_json(name: str, text: str, options: ReadOptions) -> Sheet:
    """The objects in `text`. One within another gives columns such as `wind.speed`."""
    if text.lstrip().startswith("["):
        objects = {f"item {n}": item for n, item in enumerate(_parsed(name, text, 1), 1)}
    else:
        lines = enumerate(text.split("\n"), 1)
        objects = {f"line {n}": _parsed(name, line, n) for n, line in lines if line.strip()}
    for place, item in objects.items():
        if not isinstance(item, dict):
            raise Damaged(f"{name}, {place}: a row must be an object of names and values.")
    rows, places = [dict(_flat(item)) for item in objects.values()], list(objects)
    names = list(dict.fromkeys(key for row in rows for key in row))
    check_size(name, len(text), CELL * len(rows) * len(names))
    return Sheet(
        name, names, [array_of([row.get(key) for row in rows]) for key in names], places.__getitem__, options
    )


def _parsed(name: str, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise Damaged(
            f"{name}, line {first_line + error.lineno - 1}: {error.msg}. "
            "JSON must have one object on each line, or be one list of objects."
        ) from None


def _flat(item: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in item.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
