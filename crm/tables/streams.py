"""A table's rows as streams."""

from dataclasses import replace
from typing import Any

import numpy as np

from crm.core.arrays import Ints, Times, edges_of, parts_of
from crm.core.durations import duration
from crm.features.columns import as_matrix, named
from crm.streams.groups import Groups
from crm.streams.labels import with_own_classes
from crm.streams.stream import Stream, steps_by_time
from crm.tables.formats.files import stem_of
from crm.tables.keys import TableKeys
from crm.tables.rows import LoadedTable, Observations


def whole_stream(table: LoadedTable, source: TableKeys) -> tuple[Stream, Observations]:
    """All groups as one stream, and the table's rows in its order."""
    rows, earliest = table.rows, None
    if isinstance(source.step, int) and source.step > 1 and source.group is not None:
        order, edges, earliest = _interleaved(rows.groups, source.step)
        rows = rows.take(order)
        starts = None if rows.times is None else rows.times[edges[:-1]]
    else:
        edges, starts = _steps(len(rows.y), rows.times, source.step)
    codes, firsts, groups = np.unique(rows.groups, return_index=True, return_inverse=True)
    stream = Stream(
        name=stem_of(source.path),
        x=as_matrix(rows.columns, table.kinds, len(rows.y)),
        y=rows.y,
        classes=rows.classes,
        edges=edges,
        starts=starts,
        known_at=rows.known_at,
        categories=len(named(table.kinds, "category")),
        scale=source.scale,
        loss=source.loss,
        times=None if source.step is None else rows.times,
        earliest=earliest,
    )
    if source.group is not None:
        names = [table.group_names[code] for code in codes[firsts.argsort()]]
        stream = replace(stream, groups=firsts.argsort().argsort()[groups], group_names=names)
    return stream, rows


def members_of(whole: Stream, step: int | str | None) -> dict[str, tuple[Stream, Ints]]:
    """Each group's own stream, with the classes of the whole, and its rows there."""
    groups = np.zeros(len(whole.y), np.int64) if whole.groups is None else whole.groups
    times = (
        whole.times
        if whole.times is not None or whole.starts is None
        else whole.starts[parts_of(whole.edges)]
    )
    parts, found = np.split(np.argsort(groups, kind="stable"), edges_of(np.bincount(groups))[1:-1]), {}
    for name, rows in zip(whole.group_names or [whole.name], parts, strict=True):
        edges, starts = _steps(len(rows), None if times is None else times[rows], step)
        arrays = {key: getattr(whole, key) for key in ("x", "y", "known_at", "times")}
        own: dict[str, Any] = {key: None if array is None else array[rows] for key, array in arrays.items()}
        own |= {"groups": None, "group_names": (), "earliest": None}
        found[name] = replace(whole, name=name, edges=edges, starts=starts, **own), rows
    return dict(sorted(found.items()))


def as_groups(whole: Stream, source: TableKeys) -> Groups:
    labelled = [
        (member, rows) for member, rows in members_of(whole, source.step).values() if member.labelled.any()
    ]
    members = [member if source.classes else with_own_classes(member) for member, _ in labelled]
    return Groups(whole, members, [rows for _, rows in labelled])


def _steps(rows: int, times: Times | None, step: int | str | None) -> tuple[Ints, Times | None]:
    if times is not None and not isinstance(step, int):
        return steps_by_time(times, None if step is None else duration(step))
    edges = np.append(np.arange(0, rows, min(rows, int(step or 1))), rows)
    return edges, None if times is None else times[edges[:-1]]


def _interleaved(groups: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    """Steps of so many rows of one group, by their first rows: the rows' order, the edges, and `earliest`.

    Such steps overlap, so a label is shown only to the steps that begin after the last row of its own.
    """
    by_group, ends = np.argsort(groups, kind="stable"), edges_of(np.bincount(groups))
    place = np.arange(len(groups)) - ends[groups[by_group]]
    first = np.empty_like(by_group)
    first[by_group] = by_group[np.arange(len(groups)) - place % size]
    order = np.argsort(first, kind="stable")
    firsts, sizes = np.unique(first, return_counts=True)
    edges = edges_of(sizes)
    return order, edges, np.repeat(np.searchsorted(firsts, order[edges[1:] - 1], "right"), sizes)
