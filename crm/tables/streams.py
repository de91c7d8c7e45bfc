"""A table's rows as steps, and those as streams."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Ints, Times, edges_of
from crm.features.columns import named
from crm.streams.groups import Groups
from crm.streams.labels import with_classes, with_own_classes
from crm.streams.maturity import Maturity
from crm.streams.stream import Stream, steps_by_time, times_of
from crm.tables.axis import TimeAxis
from crm.tables.horizon import outlook_of, with_origins
from crm.tables.keys import TableKeys
from crm.tables.table import Table
from crm.tables.warm_up import warm_up_rows


class Steps(NamedTuple):
    """How rows in time order are cut into steps."""

    order: Ints  # of the rows in the steps
    edges: Ints
    starts: Times | None
    earliest: Ints | None  # the first step that may see each row's label, unless that is always the next


def cut_into_steps(times: Times | None, groups: Ints, keys: TableKeys, axis: TimeAxis) -> Steps:
    """For rows in time order, with these `times` and `groups`."""
    if isinstance(keys.step, int) and keys.step > 1 and keys.group is not None:
        order, edges, earliest = _interleaved(groups, keys.step)
        return Steps(order, edges, None if times is None else times[order[edges[:-1]]], earliest)
    return Steps(np.arange(len(groups)), *_steps(len(groups), times, keys.step, axis), None)


def stream_of(table: Table, keys: TableKeys) -> Stream | Groups:
    """The table's stream, or with `group` the stream of each group and of all together."""
    keys = keys.model_copy(update=table.implied)
    whole = with_classes(whole_stream(table, keys), keys.classes)
    return whole if keys.group is None else _split(whole, keys, table.axis)


def whole_stream(table: Table, keys: TableKeys) -> Stream:
    """All the table's rows as one stream, with the classes that occur. `keys` include the implied ones."""
    axis = table.axis
    steps = cut_into_steps(table.times, table.groups, keys, axis)
    table = table.take(steps.order)
    whole = Stream(
        name=table.name,
        x=table.x,
        y=table.y,
        classes=table.classes,
        edges=steps.edges,
        starts=steps.starts,
        known_at=table.known_at,
        categories=len(named(table.kinds, "category")),
        scale=keys.scale,
        loss=keys.loss,
        times=None if keys.step is None else table.times,
        earliest=steps.earliest,
        whole_numbers=axis.whole_numbers,
        outlook=outlook_of(table, keys),
    )
    if keys.group is not None:
        codes, firsts, groups = np.unique(table.groups, return_index=True, return_inverse=True)
        names = [table.group_names[code] for code in codes[firsts.argsort()]]
        whole = replace(whole, groups=firsts.argsort().argsort()[groups], group_names=names)
    blind = 0
    if keys.warm_up is not None and keys.horizon is None:
        whole, blind = _with_maturity(whole)
    return with_origins(replace(whole, warm_up=warm_up_rows(whole, keys.warm_up, axis, blind)), keys.warm_up)


def _with_maturity(whole: Stream) -> tuple[Stream, int]:
    """The stream with its immature rows, and how many of its rows come before the first has matured."""
    times = times_of(whole)
    if times is None or whole.known_at is None:
        return whole, 0
    wait, immature = Maturity.of(times, whole.known_at, whole.y, times.max())
    marked = replace(whole, immature=int(immature.sum()))
    if not marked.judged.any():
        return whole, 0
    return marked, int((times < times.min() + wait).sum())


def _split(whole: Stream, keys: TableKeys, axis: TimeAxis) -> Groups:
    """A group that has no label to judge is no stream of its own."""
    assert whole.groups is not None
    times = times_of(whole)
    parts = np.split(np.argsort(whole.groups, kind="stable"), edges_of(np.bincount(whole.groups))[1:-1])
    members, their_rows = [], []
    for name, rows in sorted(zip(whole.group_names, parts, strict=True), key=lambda pair: pair[0]):
        edges, starts = _steps(len(rows), None if times is None else times[rows], keys.step, axis)
        arrays = {key: getattr(whole, key) for key in ("x", "y", "known_at", "times")}
        own: dict[str, Any] = {key: None if array is None else array[rows] for key, array in arrays.items()}
        own["warm_up"] = int(rows.searchsorted(whole.warm_up))
        own["immature"] = int((rows >= len(whole.y) - whole.immature).sum())
        if whole.origins is not None:
            firsts = np.unique(rows[edges[:-1]].searchsorted(whole.edges[whole.origins]))
            own["origins"] = firsts[firsts < len(edges) - 1]
        member = replace(
            whole, name=name, edges=edges, starts=starts, groups=None, group_names=(), earliest=None, **own
        )
        if member.judged.any():
            members.append(member if keys.classes else with_own_classes(member))
            their_rows.append(rows)
    return Groups(whole, members, their_rows)


def _steps(
    rows: int, times: Times | None, step: int | str | None, axis: TimeAxis
) -> tuple[Ints, Times | None]:
    if times is not None and not isinstance(step, int):
        return steps_by_time(times if step is None else axis.slot_starts(times, step))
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
