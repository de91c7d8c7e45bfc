"""Warnings of a `time` that is not what the user meant."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from crm.core.arrays import Ints, Times
from crm.errors import CrmError
from crm.tables.cells.sheet import Column, Sheet, fold
from crm.tables.cells.time_parts import PART_NAMES, QUARTER_NAME, read_times
from crm.tables.cells.weeks import WEEK_NAME
from crm.tables.cells.zones import Mask
from crm.tables.timeline import Timeline, newest_first, step_starts

PERIOD = re.compile(r".*(period|interval|slot|halfhour)(id|no|number)?")  # as `fold` spells them
LARGEST = {"month": 12, "day": 366, "minute": 60}
CLOCK = re.compile(r"(?i)\d\d?(:\d\d(:\d\d[.,\d]*)?|\.\d\d\.\d\d)( ?[ap]m)?( ?- ?[\d:]+)?")


def is_part_of_time(column: Column) -> bool:
    """Whether a column holds a part of each row's time, such as its hour."""
    names = (*PART_NAMES.values(), WEEK_NAME, QUARTER_NAME, PERIOD)
    return _holds_clocks(column) or any(name.fullmatch(fold(column.name)) for name in names)


def warn_of_coarse_time(
    sheet: Sheet, time: list[Column], times: Times, groups: Ints, others: Sequence[str]
) -> list[str]:
    """Rows share a time, such as a date, and some of the `others` among the columns would tell them apart."""
    finer = []
    for part, unit in (("month", "Y"), ("day", "M"), ("hour", "D"), ("minute", "h")):
        if all((some == some.astype(f"M8[{unit}]")).all() for some in (times[:100], times)):
            named = [name for name in others if name not in finer and PART_NAMES[part].fullmatch(fold(name))]
            clocks = [name for name in others if part == "hour" and _holds_clocks(sheet[name])]
            finer += (clocks or [name for name in named if _can_be(part, sheet[name])])[:1]
    if not finer and (times == times.astype("M8[Y]")).all():
        parts = [
            name for name in others if WEEK_NAME.fullmatch(fold(name)) or QUARTER_NAME.fullmatch(fold(name))
        ]
        finer += parts[:1]
    periods = [name for name in others if PERIOD.fullmatch(fold(name)) and _holds_counts(sheet[name])]
    if not finer and not (periods and (times == times.astype("M8[D]")).all()):
        return []
    hours = times.astype("M8[h]").view(np.int64)
    if len(np.unique(hours * (groups.max() + 1) + groups)) == len(times):
        return []
    if not finer:
        return [
            f"Warning: the rows of a day are one step, and {periods[0]!r} looks like a part of the day. "
            "Make a column of date-times, or set `step` to 1 (--step 1) to take the rows one by one."
        ]
    names = [*(column.name for column in time), *finer]
    return [
        f"Warning: rows share one time, so they are one step, and {finer[0]!r} looks like the rest of their "
        f"time. Set `time` to [{', '.join(names)}] (--time {shlex.quote(','.join(names))})."
    ]


def _holds_clocks(column: Column) -> bool:
    if not column.is_text and "time" not in str(column.cells.type):
        return False
    texts = [text for text in column.text[:100].to_pylist() if text]
    return 2 * sum(bool(CLOCK.fullmatch(text)) for text in texts) > len(texts)


def _holds_counts(column: Column) -> bool:
    return all(
        re.fullmatch(r"\d{1,6}(\.[0-5]\d?|h)?|\d\d? ?[AaPp][Mm]|[A-Za-z]{3,9}|", t)
        for t in column.distinct[1]
    )


def _can_be(part: str, column: Column) -> bool:
    """Whether its values suit that part of a time. An hour may come with its minutes, as in 1430."""
    wholes = [int(text) for text in column.distinct[1] if text.isdecimal() and len(text) <= 6]
    if part == "hour":
        return _holds_counts(column) and all(whole % 100 < 60 for whole in wholes)
    return _holds_counts(column) and max(wholes, default=0) <= LARGEST[part]


def warn_of_backward_dates(column: Column, groups: Ints) -> list[str]:
    """For a column of times in a table that has no `time`."""
    with suppress(CrmError):
        if newest_first(read_times([column]).times, groups):
            return [f"Warning: {column.name!r} runs backwards, but file order is used. Set `time` to it."]
    return []


def warn_if_never_due(timeline: Timeline, labelled: Mask, groups: Ints, step: int | str | None) -> list[str]:
    """A label falls due at the first later step that starts once it is known."""
    rows = timeline.order[np.argsort(groups[timeline.order], kind="stable")]
    groups = groups[rows]
    if timeline.times is None:
        starts, firsts = step_starts(np.zeros(len(rows), "M8[us]"), groups, int(step or 1), timeline.axis)
    else:
        starts, firsts = step_starts(timeline.times[rows], groups, step, timeline.axis)
    last, steps = (np.cumsum(np.bincount(groups)) - 1)[groups], np.cumsum(firsts)
    due = labelled[rows] & (steps < steps[last])
    if not due.any():
        cause = "no step follows a labelled row. Check `time` and `step`"
    elif timeline.known_at is not None and not (due & (timeline.known_at[rows] <= starts[last])).any():
        cause = "none is known before the last step. Check `known_at` or `delay`"
    else:
        return []
    return [f"Warning: no label ever falls due, so nothing is learned: {cause}."]
