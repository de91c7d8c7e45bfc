"""The periods in which a series has no row. The key `gaps` says whether their label is 0 or unknown."""

import numpy as np

from crm.core.arrays import Floats, Ints, Times
from crm.errors import CrmError
from crm.streams.grid import Grid
from crm.tables.keys import TableKeys

MOST_ABSENT = 20_000_000
NOTICEABLE = 0.05  # of the periods
SMALL_COUNT = 0.2  # of the median label, at or below which the least one suggests that 0 could occur


def shared_grid(times: Times, zone: str | None) -> Grid | None:
    """That of all groups together, which shows even where each has few rows."""
    distinct = np.unique(times)
    return Grid.of(distinct, np.zeros(len(distinct), np.int64), zone)


def absent_rows(times: Times, groups: Ints, grid: Grid, last: np.datetime64) -> tuple[Times, Ints]:
    """The times and groups of the steps that have no row, from each group's first row to the time `last`."""
    ages = grid.steps(np.array([last]))[0] - grid.steps(times)
    groups, ages = groups[ages >= 0], ages[ages >= 0]
    sizes = np.zeros(groups.max(initial=-1) + 1, np.int64)
    np.maximum.at(sizes, groups, ages + 1)
    if sizes.sum() - len(ages) > MOST_ABSENT:
        raise CrmError(
            f"`gaps: zero` would add {sizes.sum() - len(ages):,} rows, and the limit is {MOST_ABSENT:,}. "
            "Check for a mistyped date, or sum the rows over longer periods."
        )
    starts = np.cumsum(sizes) - sizes
    is_absent = np.ones(sizes.sum(), bool)
    is_absent[starts[groups] + ages] = False
    own = np.repeat(np.arange(len(sizes)), sizes)[is_absent]
    return grid.after(np.array([last]), starts[own] - np.flatnonzero(is_absent)), own


def notes_on_gaps(times: Times, groups: Ints, y: Floats, zone: str | None, keys: TableKeys) -> list[str]:
    """For rows in time order, whose absent periods count as unknown.

    Raises:
        CrmError: A horizon is wanted, which covers such periods too, and they may well stand for 0.
    """
    if (grid := Grid.of(times, groups, zone)) is None:
        return []
    order = np.argsort(groups, kind="stable")
    gaps = np.diff(grid.steps(times)[order])[np.diff(groups[order]) == 0]
    absent = int(np.maximum(gaps - 1, 0).sum())
    if (share := absent / (absent + len(order))) < NOTICEABLE:
        return []
    said = f"{share:.0%} of the periods have no row"
    may_be_zero = 0 < np.nanmin(y) <= max(1, SMALL_COUNT * np.nanmedian(y))
    if "gaps" in keys.model_fields_set:
        return [f"{said}, and their labels count as unknown."]
    if not may_be_zero:
        return [f"{said}, and their labels count as unknown. If they were 0, give --gaps zero."]
    if keys.horizon:
        raise CrmError(
            f"{said}, and no label is 0, so the table may leave out its zeros. The forecasts would then be "
            "too high. Set `gaps: zero` if a period without a row means 0, or else `gaps: unknown`."
        )
    return [
        f"Warning: {said}, and no label is 0. If the table leaves out its zeros, give --gaps zero. Otherwise "
        "each prediction is for a period that turns out to have a row."
    ]
