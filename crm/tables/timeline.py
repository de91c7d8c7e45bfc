"""When each row happened and its label became known, and the order that follows."""

import re
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Ints, Times
from crm.core.durations import STEP, Duration, duration
from crm.errors import CrmError
from crm.io.messages import counted
from crm.tables.axis import TimeAxis
from crm.tables.cells.sheet import Column, Sheet
from crm.tables.cells.time_parts import read_known_at, read_times
from crm.tables.cells.times import ParsedTimes, settle_kind_of_time
from crm.tables.cells.zones import Mask, on_nights_of_change, place_in, second_pass
from crm.tables.keys import TableKeys

WITHOUT_ZONE = (
    "Write the times on the clock of the model's table, without a zone. If that clock is UTC, you can set "
    "`timezone` to UTC instead"
)
FAR_BELOW = 20  # times shorter than the rows' spacing, 12m may as well mean months
BEHIND = 1 / 3  # of the rows, which is more than those that come late
REPEATING = 0.6  # different times for each row, at or below which repeats are no accident


class Timeline(NamedTuple):
    """Times are in the file's order."""

    times: Times | None
    known_at: Times | None
    axis: TimeAxis
    order: Ints  # the rows from the earliest to the latest
    backwards: bool  # whether the newest row comes first
    notes: list[str]


def read_timeline(
    sheet: Sheet, keys: TableKeys, time: list[Column], known: list[Column], groups: Ints
) -> Timeline:
    """The rows' times from the columns `time` and their labels' from `known`. Either may be empty."""
    order = np.arange(sheet.rows)
    if not time:
        size = counted(int(keys.step or 1), "row")
        note = f"No `time` was given, so the rows are taken in the file's order, with {size} per step."
        return Timeline(None, None, TimeAxis(), order, False, [note])
    is_first = "spacing" not in sheet.habits
    settle_kind_of_time(time)
    sheet.habits.setdefault("zone", keys.timezone or _own_zone(time[0]))
    axis, written = TimeAxis.of(sheet.habits), read_times(time, known[:1])
    for column in time[:-1]:
        column.refuse(np.isnat(written.times) & ~column.filled, "is no time. Give the row one, or remove it")
    time[-1].refuse(np.isnat(written.times), "is no time. Give the row one, or remove it")
    notes = []
    backwards = newest_first(written.times, groups)
    if backwards:
        order = order[::-1]
        notes.append("The newest row comes first, so the file was read from the bottom up.")
    by_group = order[np.argsort(groups[order], kind="stable")]
    times, zone = written.times, keys.timezone or axis.zone
    if axis.whole_numbers:
        _check_steps(time[0], keys, times, groups, by_group, is_first)
    elif zone:
        _refuse_zone_after_training(sheet, zone)
        times = _placed(zone, written, by_group, groups, notes)
    else:
        _refuse_mixed_zones(time[0], written.zoned)
        notes += _warn_of_repeated_hour(times[by_group], written.zoned[by_group], groups[by_group])
    order = order[np.argsort(times[order], kind="stable")]
    rows = order[np.argsort(groups[order], kind="stable")]
    gap, _ = axis.usual_gap(times[rows], groups[rows])
    if is_first:
        axis = _with_spacing(sheet, keys, times[rows], groups[rows], gap)
    known_at = None if keys.known_at is None else np.full_like(times, "NaT")
    if keys.delay is not None:
        known_at = _resolved(axis, "delay", keys.delay).after(times, axis.zone)
    elif known:
        known_at = _known_at(known, time[0], ParsedTimes(times, written.zoned), zone)
    span = _span(times, axis, in_utc=bool(zone) or bool(written.zoned.any()))
    summary = (
        f"Time: {span}{_usually(gap)}. {_steps(times[rows], groups[rows], keys.step, axis)} "
        f"Sorting by time moved {counted(int((by_group != rows).sum()), 'row')}."
    )
    return Timeline(times, known_at, axis, order, backwards, [summary, *notes])


def _own_zone(column: Column) -> str | None:
    """That of a column of timestamps. UTC is how programs store an instant, and says nothing of the place."""
    zone: str | None = getattr(column.cells.type, "tz", None)
    return None if zone in ("UTC", "Etc/UTC", "+00:00") else zone


def _check_steps(
    column: Column, keys: TableKeys, times: Times, groups: Ints, by_group: Ints, is_first: bool
) -> None:
    """Refuse whole numbers that start over, as the hours of a day do: sorting would shuffle the rows."""
    if keys.timezone:
        raise CrmError(f"{column.name!r} holds whole numbers, which count steps. Leave `timezone` out.")
    if not is_first or keys.time_format:
        return
    steps = times.view(np.int64) // STEP
    places = (groups * (np.ptp(steps) + 1) + steps)[by_group]  # which rise, if each group's steps do
    behind = places < np.maximum.accumulate(places)
    if behind.mean() > BEHIND and len(np.unique(places)) <= REPEATING * len(places):
        column.refuse(
            np.isin(np.arange(len(times)), by_group[behind]),
            "goes back, and many of these numbers repeat. If they are part of a time, list all its parts in "
            "`time`, as in year,month. If each series counts its own, set `group`. If they are steps in no "
            "order, set `time_format` to steps",
        )


def _with_spacing(
    sheet: Sheet, keys: TableKeys, times: Times, groups: Ints, gap: Duration | None
) -> TimeAxis:
    """Settle how long a step is, and check the durations among the `keys` against the times.

    The rows are sorted by group and time, and `gap` is the usual one between them.
    """
    axis = TimeAxis.of(sheet.habits)
    for key in ("step", "delay", "negative_after", "warm_up"):
        if isinstance(written := getattr(keys, key), str) and gap and not axis.whole_numbers:
            _refuse_minutes_for_months(key, written, gap)
    if isinstance(keys.step, str):
        spacing: Duration | None = _resolved(axis, "step", keys.step)
    else:
        spacing, even = axis.usual_gap(step_starts(times, groups, keys.step, axis)[0], groups)
        spacing = spacing if even else None
    sheet.habits["spacing"] = spacing and str(spacing)
    axis = TimeAxis.of(sheet.habits)
    if keys.negative_after is not None:
        _resolved(axis, "negative_after", keys.negative_after)
    if keys.delay is not None and (delay := _resolved(axis, "delay", keys.delay)) != duration(keys.delay):
        sheet.note(f"A step is {spacing}, so the `delay` of {keys.delay} is {delay}.")
    return axis


def _resolved(axis: TimeAxis, key: str, written: str) -> Duration:
    try:
        return axis.resolved(written)
    except ValueError as error:
        raise CrmError(f"`{key}` is {error}.") from None


def _refuse_minutes_for_months(key: str, written: str, gap: Duration) -> None:
    found = re.fullmatch(r"([\d.]+) ?m", written.strip())
    if found and np.timedelta64(0) < FAR_BELOW * duration(written).length <= gap.length:
        raise CrmError(
            f"`{key}` is {written}, and the rows are usually {gap} apart. Write {found[1]}mo for months, or "
            f"{found[1]}min for minutes."
        )


def newest_first(times: Times, groups: Ints) -> bool:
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


def _refuse_mixed_zones(column: Column, zoned: Mask) -> None:
    """Times with a zone and times without one lie an unknown number of hours apart."""
    style = column.sheet.habits.setdefault("zones", "stated" if zoned.any() else "none")
    if style == "stated":
        column.refuse(
            ~zoned,
            "has no time zone, and the table's other times have one. Set `timezone` to where such times are "
            "local, such as Europe/Berlin or UTC",
        )
    else:
        column.refuse(zoned, f"has a time zone, and the model's times have none. {WITHOUT_ZONE}")


def _refuse_zone_after_training(sheet: Sheet, zone: str) -> None:
    if sheet.habits.get("zones") == "none" and zone not in ("UTC", "Etc/UTC"):
        raise CrmError(
            f"The model's times have no zone, so {zone} would shift this file's against them. {WITHOUT_ZONE}."
        )


def _warn_of_repeated_hour(times: Times, zoned: Mask, groups: Ints) -> list[str]:
    """For rows in the file's order within each group."""
    second, _ = second_pass(times, on_nights_of_change(times) & ~zoned, groups)
    if not second.any() or (times == times.astype("M8[D]")).all():  # dates have no hour to repeat
        return []
    hour = _shown(times[second][0].astype("M8[h]"))
    return [
        f"Warning: the hour from {hour} is repeated, as when clocks go back, so the rows of two hours are "
        "mixed. Set `timezone` (--timezone) to where the times are local, such as Europe/Berlin or UTC."
    ]


def _known_at(columns: list[Column], time: Column, rows: ParsedTimes, zone: str | None) -> Times:
    known_at, zoned = read_known_at(columns, [time], zone)
    if not zone and zoned.any() != rows.zoned.any():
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


def step_starts(times: Times, groups: Ints, step: int | str | None, axis: TimeAxis) -> tuple[Times, Mask]:
    """For rows sorted by group and time: when each one's step starts, and which are the first of a step."""
    rows, new_group = np.arange(len(times)), np.append(True, np.diff(groups) != 0)
    if isinstance(step, int):
        position = (rows - np.maximum.accumulate(np.where(new_group, rows, 0))) % min(step, len(rows))
        return times[rows - position], position == 0
    starts = times if step is None else axis.slot_starts(times, step)
    return starts, new_group | np.append(True, starts[1:] != starts[:-1])


def _span(times: Times, axis: TimeAxis, in_utc: bool) -> str:
    first, last = axis.as_written(np.array([times.min(), times.max()]))
    if axis.whole_numbers:
        return f"whole numbers from {first} to {last}"
    span = f"{_shown(first)} to {_shown(last)}"
    if axis.zone:
        return f"{span} in {axis.zone}"
    return f"{span} UTC" if in_utc else span


def _usually(gap: Duration | None) -> str:
    if gap is None:
        return ""
    return f", usually {gap.count if gap.unit == 'steps' else gap} apart"


def _steps(times: Times, groups: Ints, step: int | str | None, axis: TimeAxis) -> str:
    sizes = np.sort(np.diff(np.flatnonzero(np.append(step_starts(times, groups, step, axis)[1], True))))
    size = counted(int(sizes[(len(sizes) - 1) // 2]), "row")
    size = size if sizes[0] == sizes[-1] else f"usually {size}, and at most {sizes[-1]:,}"
    return f"{counted(len(sizes), 'step')} of {size}."


def _shown(time: np.datetime64) -> str:
    return str(time.astype("M8[s]")).replace("T", " ").removesuffix(":00")
