"""When each row happened and its label became known, the order that follows, and what to say of it."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Ints, Times
from crm.core.durations import SECONDS, duration
from crm.errors import CrmError
from crm.io.messages import counted
from crm.tables.cells.sheet import Column, Sheet, fold
from crm.tables.cells.time_parts import PART_NAMES, read_times
from crm.tables.cells.times import ParsedTimes
from crm.tables.cells.zones import Mask, on_nights_of_change, place_in, second_pass
from crm.tables.keys import TableKeys

SET_TIMEZONE = "Set `timezone` (--timezone) to where they are local, such as Europe/Berlin or UTC"
PERIOD = re.compile(r".*(period|interval|slot|halfhour)(id|no|number)?")  # as `fold` spells them
CLOCK = re.compile(r"(?i)\d\d?(:\d\d(:\d\d[.,\d]*)?|\.\d\d\.\d\d)( ?[ap]m)?( ?- ?[\d:]+)?")


class Timeline(NamedTuple):
    """Times are in the file's order."""

    times: Times | None
    known_at: Times | None
    order: Ints  # the rows from the earliest to the latest
    backwards: bool  # whether the newest row comes first
    notes: list[str]


def read_timeline(
    sheet: Sheet, keys: TableKeys, time: list[Column], known: list[Column], groups: Ints
) -> Timeline:
    """The rows' times from the columns `time` and their labels' from `known`. Either may be empty."""
    order = np.arange(sheet.rows)
    if not time:
        rows = counted(int(keys.step or 1), "row")
        return Timeline(
            None, None, order, False, [f"No `time`: the file's order counts, with {rows} per step."]
        )
    written = read_times(time, known[:1])
    for column in time[:-1]:
        column.refuse(np.isnat(written.times) & ~column.filled, "is no time. Give the row one, or remove it")
    time[-1].refuse(np.isnat(written.times), "is no time. Give the row one, or remove it")
    notes = []
    backwards = _newest_first(written.times, groups)
    if backwards:
        order = order[::-1]
        notes.append("The newest row comes first, so the file was read from the bottom up.")
    by_group = order[np.argsort(groups[order], kind="stable")]
    if keys.timezone:
        times = _placed(keys.timezone, written, by_group, groups, notes)
    else:
        times = written.times
        notes += _doubts_about_zones(time[0], written, by_group, groups)
    known_at = None if keys.known_at is None else np.full_like(times, "NaT")
    if keys.delay is not None:
        known_at = times + duration(keys.delay)
    elif known:
        known_at = _known_at(known, time[0], ParsedTimes(times, written.zoned), keys.timezone)
    order = order[np.argsort(times[order], kind="stable")]
    sorted_by_group = order[np.argsort(groups[order], kind="stable")]
    zone = " UTC" if keys.timezone or written.zoned.any() else ""
    moved = counted(int((by_group != sorted_by_group).sum()), "row")
    summary = _summary(times[sorted_by_group], groups[sorted_by_group], keys.step, zone)
    return Timeline(times, known_at, order, backwards, [f"{summary} Sorting by time moved {moved}.", *notes])


def _newest_first(times: Times, groups: Ints) -> bool:
    """Whether time goes back in over nine of ten of its changes from a row to its group's next."""
    order = np.argsort(groups, kind="stable")
    changes = np.diff(times[order])[np.diff(groups[order]) == 0]
    return bool((changes < np.timedelta64(0)).sum() > 9 * (changes > np.timedelta64(0)).sum())


def _placed(timezone: str, written: ParsedTimes, by_group: Ints, groups: Ints, notes: list[str]) -> Times:
    """The times in UTC. What stays in doubt is added to `notes`."""
    placed = place_in(timezone, *written)
    second, unclear = np.zeros((2, len(groups)), bool)
    repeated = placed.first != placed.second
    second[by_group], unclear[by_group] = second_pass(
        written.times[by_group], repeated[by_group], groups[by_group]
    )
    for rows, problem in (
        (unclear, "comes twice in {}, and the rows' order does not show which is meant. The first was taken"),
        (placed.skipped, "does not exist in {}, so check `timezone`. It was taken as an hour later"),
    ):
        if rows.any():
            first, count = _shown(written.times[rows][0]), counted(int(rows.sum()), "row")
            notes.append(f"Warning: {first} {problem.format(timezone)} ({count} like it).")
    return np.where(second, placed.second, placed.first)


def _doubts_about_zones(column: Column, written: ParsedTimes, by_group: Ints, groups: Ints) -> list[str]:
    notes, times, zoned = [], written.times[by_group], written.zoned[by_group]
    style = "stated" if zoned.any() else "none"
    if zoned.any() and not zoned.all():
        notes.append(f"Warning: only some times in {column.name!r} have a zone, and the others count as UTC.")
    elif column.sheet.habits.setdefault("zones", style) != style:
        notes.append(
            "Warning: of this file and the model's, only one gives zones. Times without count as UTC."
        )
    elif (second := second_pass(times, on_nights_of_change(times) & ~zoned, groups[by_group])[0]).any():
        hour = _shown(times[second][0].astype("M8[h]"))
        notes.append(f"Warning: the hour from {hour} is repeated, as when clocks go back, so its times mix.")
    return [f"{note} {SET_TIMEZONE}." for note in notes]


def _known_at(columns: list[Column], time: Column, rows: ParsedTimes, timezone: str | None) -> Times:
    known_at, zoned = read_times(columns, [time])
    if timezone:
        known_at = place_in(
            timezone, known_at, zoned
        ).second  # of two readings, the later reveals nothing early
    elif zoned.any() != rows.zoned.any():
        has, other_has = ("a", "none") if zoned.any() else ("no", "one")
        columns[0].refuse(
            ~np.isnat(known_at) & (zoned == zoned.any()),
            f"has {has} time zone, and {time.name!r} has {other_has}. Set `timezone` to where the times "
            "without one are local, such as Europe/Berlin or UTC",
        )
    columns[0].refuse(
        known_at < rows.times,
        f"is before that row's {time.name!r}. Mend it, check that both are in one time zone, or leave it "
        "blank if the label never came",
    )
    return known_at


def _step_starts(times: Times, groups: Ints, step: int | str | None) -> tuple[Times, Mask]:
    """For rows sorted by group and time: when each one's step starts, and which are the first of a step."""
    rows, new_group = np.arange(len(times)), np.append(True, np.diff(groups) != 0)
    if isinstance(step, int):
        position = (rows - np.maximum.accumulate(np.where(new_group, rows, 0))) % min(step, len(rows))
        return times[rows - position], position == 0
    starts = times if step is None else times - (times - np.datetime64(0, "D")) % duration(step)
    return starts, new_group | np.append(True, starts[1:] != starts[:-1])


def _summary(times: Times, groups: Ints, step: int | str | None, zone: str) -> str:
    gaps = np.diff(times).astype(np.int64)[np.diff(groups) == 0]
    gap = f", usually {_span(_median(gaps[gaps > 0]))} apart" if gaps.any() else ""
    sizes = np.diff(np.flatnonzero(np.append(_step_starts(times, groups, step)[1], True)))
    size = counted(_median(sizes), "row")
    size = size if sizes.min() == sizes.max() else f"usually {size}, and at most {sizes.max():,}"
    steps = counted(len(sizes), "step")
    return f"Time: {_shown(times.min())} to {_shown(times.max())}{zone}{gap}. {steps} of {size}."


def _median(values: Ints) -> int:
    return int(np.sort(values)[(len(values) - 1) // 2])


def _span(micros: int) -> str:
    units = [unit for unit, seconds in SECONDS.items() if micros % (seconds * 10**6) == 0]
    return f"{micros // (SECONDS[units[-1]] * 10**6)}{units[-1]}" if units else f"{micros / 1e6:g}s"


def _shown(time: np.datetime64) -> str:
    return str(time.astype("M8[s]")).replace("T", " ").removesuffix(":00")


def warn_of_coarse_time(
    sheet: Sheet, time: list[Column], times: Times, groups: Ints, others: Sequence[str]
) -> list[str]:
    """Rows share a time, such as a date, and some of the `others` among the columns would tell them apart."""
    finer = []
    for part, unit in (("month", "Y"), ("day", "M"), ("hour", "D"), ("minute", "h")):
        if all((some == some.astype(f"M8[{unit}]")).all() for some in (times[:100], times)):
            named = [name for name in others if name not in finer and PART_NAMES[part].fullmatch(fold(name))]
            clocks = [name for name in others if part == "hour" and _holds_clocks(sheet[name])]
            finer += (clocks or [name for name in named if _holds_counts(sheet[name])])[:1]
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


def warn_of_backward_dates(column: Column, groups: Ints) -> list[str]:
    """For a column of times in a table that has no `time`."""
    with suppress(CrmError):
        if _newest_first(read_times([column]).times, groups):
            return [f"Warning: {column.name!r} runs backwards, but file order is used. Set `time` to it."]
    return []


def warn_if_never_due(timeline: Timeline, labelled: Mask, groups: Ints, step: int | str | None) -> list[str]:
    """A label falls due at the first later step that starts once it is known."""
    rows = timeline.order[np.argsort(groups[timeline.order], kind="stable")]
    groups = groups[rows]
    if timeline.times is None:
        starts, firsts = _step_starts(np.zeros(len(rows), "M8[us]"), groups, int(step or 1))
    else:
        starts, firsts = _step_starts(timeline.times[rows], groups, step)
    last, steps = (np.cumsum(np.bincount(groups)) - 1)[groups], np.cumsum(firsts)
    due = labelled[rows] & (steps < steps[last])
    if not due.any():
        cause = "no step follows a labelled row. Check `time` and `step`"
    elif timeline.known_at is not None and not (due & (timeline.known_at[rows] <= starts[last])).any():
        cause = "none is known before the last step. Check `known_at` or `delay`"
    else:
        return []
    return [f"Warning: no label ever falls due, so nothing is learned: {cause}."]
