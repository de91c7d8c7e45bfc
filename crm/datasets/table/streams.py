"""A table as a data set: its rows, encoded."""

from functools import partial

import numpy as np

from crm.core.arrays import Ints, Times
from crm.core.stream import Stream, steps_by_time
from crm.datasets.source import Dataset
from crm.datasets.table.keys import TableKeys, duration
from crm.datasets.table.rows import read_rows
from crm.features.encoding import Encoder


def open_table(source: TableKeys) -> Dataset:
    table = read_rows(source)

    def stream(name: str) -> Stream:
        rows = table.groups[name]
        edges, starts = steps_of(len(rows.y), rows.times, source.step)
        x = Encoder(table.kinds, source.scale).encode(rows.columns, edges)
        return Stream(name, x, rows.y, rows.classes or [], edges, starts, rows.known_at)

    names = [name for name, rows in table.groups.items() if rows.labelled.any()]
    return Dataset(source.path.name, {name: partial(stream, name) for name in names}, table.notes)


def steps_of(rows: int, times: Times | None, step: int | str | None) -> tuple[Ints, Times | None]:
    if times is not None and not isinstance(step, int):
        return steps_by_time(times, None if step is None else duration(step))
    edges = np.append(np.arange(0, rows, min(rows, int(step or 1))), rows)
    return edges, None if times is None else times[edges[:-1]]
