"""The `.tsf` files of the Monash forecasting archive: a line for each series, with its values at the end."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crm.core.arrays import Ints, Times, edges_of, parts_of
from crm.core.durations import Duration, duration
from crm.errors import Damaged
from crm.io.limits import check_size
from crm.tables.cells.sheet import ReadOptions, Sheet
from crm.tables.cells.times import parse_by

TIME, VALUE = "time", "series_value"
FREQUENCIES = {"yearly": "1y", "quarterly": "1q", "monthly": "1mo", "weekly": "1w", "daily": "1d"}
FREQUENCIES |= {"hourly": "1h", "half_hourly": "30min", "minutely": "1min", "seconds": "1s"}


def without_comments(data: bytes) -> bytes:
    """The archive's comments are not in UTF-8. Their lines stay, blank."""
    return re.sub(rb"(?m)^#[^\r\n]*", b"", data)


def read_tsf(name: str, text: str, options: ReadOptions) -> Sheet:
    """A row for each value in `text`. The times count from 1 unless there is a start and a frequency."""
    kinds: dict[str, str] = {}  # of the attributes
    series: dict[int, list[str]] = {}  # by line
    frequency, in_data = None, False
    for line, content in enumerate(re.split(r"\r\n?|\n", text), 1):
        words = content.split(maxsplit=3)
        if in_data and words:
            series[line] = content.strip().split(":")
            if len(series[line]) != len(kinds) + 1:
                raise Damaged(
                    f"{name}, line {line}: a series needs its {len(kinds)} attributes and then its "
                    "values, with a colon after each attribute."
                )
        elif words[:1] == ["@attribute"] and len(words) == 3:
            kinds[words[1]] = words[2]
        elif words[:1] == ["@frequency"] and len(words) == 2:
            frequency = _frequency(name, line, words[1])
        elif words and (words[0] == "@attribute" or not words[0].startswith("@")):
            raise Damaged(
                f"{name}, line {line}: above @data, a .tsf file has lines such as `@attribute id string`."
            )
        in_data = in_data or words[:1] == ["@data"]

    lines, values = (
        list(series),
        pc.split_pattern(pa.array([s[-1] for s in series.values()], pa.string()), ","),
    )
    edges = edges_of(np.array(values.value_lengths(), np.int64))
    origins = parts_of(edges)
    places = np.arange(len(origins)) - edges[origins]
    attributes = {title: [cells[n] for cells in series.values()] for n, title in enumerate(kinds)}
    widths = np.array([sum(map(len, cells[:-1])) for cells in series.values()], np.int64)
    check_size(name, len(text), int(widths @ np.diff(edges)))
    start = next((title for title, kind in kinds.items() if kind == "date"), None)
    times: NDArray[Any] = places + 1
    if start and frequency:
        times = _times(name, lines, attributes[start], frequency, origins, places)
    columns = {
        title: pa.array(own, pa.string()).take(origins) for title, own in attributes.items() if title != start
    }
    return Sheet(
        name,
        [*columns, TIME, VALUE],
        [*columns.values(), pa.array(times), values.flatten()],
        lambda row: f"line {lines[origins[row]]}, value {places[row] + 1}",
        options,
        implied={"time": TIME, **({"group": next(iter(columns))} if columns else {})},
        origins=origins,
    )


def _frequency(name: str, line: int, word: str) -> Duration:
    with suppress(ValueError):
        if (found := duration(FREQUENCIES.get(word, word.replace("_", " ")))).count and found.unit != "steps":
            return found
    raise Damaged(f"{name}, line {line}: {word!r} is no frequency such as monthly or 10_minutes.")


def _times(
    name: str, lines: list[int], written: list[str], frequency: Duration, origins: Ints, places: Ints
) -> Times:
    starts = parse_by("%Y-%m-%d %H-%M-%S", written)
    if np.isnat(starts).any():
        at = int(np.isnat(starts).argmax())
        raise Damaged(f"{name}, line {lines[at]}: {written[at]!r} is no start such as 2020-01-06 00-00-00.")
    return frequency.after(starts[origins], repeats=places)
