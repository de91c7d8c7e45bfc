"""A table's horizon, and the origins from which it is back-tested.

An *origin* is a step before which all rows up to the next origin are forecast. A row's *lead* is the number
of steps from its group's last known label to the row.
"""

from dataclasses import replace

import numpy as np

from crm.core.arrays import Ints, Times, parts_of
from crm.core.durations import duration
from crm.errors import CrmError
from crm.features.columns import named
from crm.streams.grid import Grid
from crm.streams.outlook import Outlook
from crm.streams.stream import Feedback, Stream, times_of
from crm.tables.axis import TimeAxis
from crm.tables.keys import TableKeys
from crm.tables.negatives import reported_class
from crm.tables.table import Table
from crm.tables.warm_up import AUTO

LONGEST_HORIZON = 10_000  # steps
MOST_ORIGINS, MOST_PATHS = 100, 5000  # that `evaluate` chooses, and the same over all groups
NO_SERIES = (
    "a series: rows that are evenly spaced in `time`, with one to a time in each `group`. Periods without a "
    "row do no harm"
)


def outlook_of(table: Table, keys: TableKeys) -> Outlook:
    """`keys` include the implied ones."""
    columns = named(table.kinds, "number") + named(table.kinds, "category")
    past = tuple(at for at, name in enumerate(columns) if name in keys.past)
    entities = tuple(at for at, name in enumerate(columns) if name in table.entities and at not in past)
    outlook = Outlook(None, past, table.axis.zone, entities, reported_class(keys, table.classes or ()))
    if keys.horizon is None:
        return outlook
    assert table.times is not None
    if (grid := Grid.of(table.times, table.groups, table.axis.zone)) is None:
        raise CrmError(f"`horizon` needs {NO_SERIES}.")
    return outlook._replace(horizon=steps_in(keys.horizon, grid, table.times.max(), table.axis))


def steps_in(horizon: str, grid: Grid, last: np.datetime64, axis: TimeAxis) -> int:
    """How many steps lie within a `horizon`, as it was written, after the time `last`."""
    written = duration(horizon)
    if written.unit == "steps":
        steps = written.count
    elif axis.whole_numbers:
        raise CrmError(f"`horizon` is {horizon}, and the times are whole numbers. Give a number of steps.")
    else:
        steps = grid.steps_within(written, last, axis.zone)
    if steps < 1:
        raise CrmError(
            f"`horizon` is {horizon}, which is less than the {grid.spacing} between two rows. Give a number "
            "of steps, or a longer duration. Months are written 12mo."
        )
    if steps > LONGEST_HORIZON:
        raise CrmError(f"`horizon` is {steps:,} steps, and the limit is {LONGEST_HORIZON:,}.")
    return steps


def with_origins(stream: Stream, warm_up: float | str | None) -> Stream:
    """A whole table's stream, with an origin at the end of its warm-up and then one after each horizon.

    A warm-up that is `auto` grows until whole horizons follow it, and not too many.
    """
    horizon = stream.outlook.horizon
    if horizon is None:
        return stream
    places = _places(stream)
    first, end = int(places[stream.warm_up]), int(places[stream.labelled].max()) + 1
    if warm_up == AUTO and horizon > 1:
        most = min(MOST_ORIGINS, max(MOST_PATHS // max(len(stream.group_names), 1), 1))
        first = end - horizon * min((end - first) // horizon, most) if end - first >= horizon else first
    starts = np.maximum.accumulate(places[stream.edges[:-1]])
    origins = np.unique(starts.searchsorted([*range(first, end, horizon), end]))
    origins = origins[origins < stream.steps]
    if warm_up == AUTO and horizon > 1 and len(origins):
        stream = replace(stream, warm_up=int(stream.edges[origins[0]]))
    return replace(stream, origins=origins if horizon > 1 else origins[:0])


def steps_of_predicting(steps: Ints, origins: Ints) -> Ints:
    """For rows of these `steps`: the latest of the `origins`, or before the first their own step."""
    latest = np.append(-1, origins)[origins.searchsorted(steps, "right")]
    return np.where(latest < 0, steps, latest)


def leads_of(stream: Stream, feedback: Feedback) -> Ints:
    """The lead at which each row of a whole table is forecast, or 0 if its group has had no label by then."""
    assert stream.origins is not None
    places, steps = _places(stream), parts_of(stream.edges)
    groups = np.zeros_like(places) if stream.groups is None else stream.groups
    asked = groups * (stream.steps + 1) + steps_of_predicting(steps, stream.origins)
    due = groups * (stream.steps + 1) + stream.due(feedback)
    order = np.argsort(due, kind="stable")
    places = places - places.min() + groups * (np.ptp(places) + 1)  # which now rise with the group
    known = due[order].searchsorted(asked, "right") - 1
    latest = np.maximum.accumulate(places[order])[known]
    return np.where((known >= 0) & (groups[order][known] == groups), places - latest, 0)


def _places(stream: Stream) -> Ints:
    """Each row's step on the grid."""
    times: Times | None = times_of(stream)
    assert times is not None
    groups = np.zeros(len(times), np.int64) if stream.groups is None else stream.groups
    grid = Grid.of(times, groups, stream.outlook.zone)
    assert grid is not None
    return grid.steps(times)
