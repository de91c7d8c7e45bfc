"""The warm-up: a table's first rows, which are learned from and not judged."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from crm.core.arrays import Ints, Times
from crm.core.durations import duration
from crm.errors import CrmError
from crm.io.messages import counted, listing
from crm.streams.groups import Groups
from crm.streams.stream import Stream, times_of
from crm.tables.axis import TimeAxis

AUTO = "auto"
SHARE = 0.5  # of the labelled rows that follow the first label's arrival
LONGEST = 0.75  # of the rows, when the warm-up waits for every group's first label
FEWEST_RARE = 20  # rows of the rarer of two classes that are left to judge, or else half of them


def check_warm_up(given: Any) -> float | str:
    """The key's value as a share, or else as the text of a duration, a date or `auto`.

    >>> [check_warm_up(given) for given in ("25%", 0.1, "90d", "2024-03-01")]
    [0.25, 0.1, '90d', '2024-03-01']
    """
    text = str(given).strip()
    with suppress(ValueError):
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= share < 1:
            return share
    if text == AUTO or _date(text):
        return text
    with suppress(ValueError):
        if duration(text).count and text != "1":  # which could be all the rows, or one step
            return text
    raise ValueError(
        f"{text!r} is not a share below 1 such as 0.25 or 25%, a duration such as 90d, a number of "
        "steps, a date such as 2024-03-01, or auto"
    )


def warm_up_rows(stream: Stream, warm_up: float | str | None, axis: TimeAxis, blind: int = 0) -> int:
    """How many of a whole table's first rows the key `warm_up` stands for.

    The first `blind` rows come before any has matured, so they have no fair sample of labels to go by.
    """
    if not warm_up:
        return 0
    if warm_up == AUTO:
        return _chosen(stream, blind)
    if isinstance(warm_up, float):
        rows = round(warm_up * len(stream.y))
    elif not _date(warm_up) and duration(warm_up).unit == "steps":
        rows = int(stream.edges[min(duration(warm_up).count, stream.steps)])
    else:
        rows = _rows_before(warm_up, times_of(stream), axis)
    if not stream.judged[rows:].any():
        times = times_of(stream)
        which = "label of a matured row" if stream.immature else "label"
        last = "" if times is None else f" The last {which} is of {axis.shown(times[stream.judged].max())}."
        raise CrmError(f"`warm_up` is {warm_up}, which leaves no labelled row to judge. Shorten it.{last}")
    return rows


def judged_period(stream: Stream, axis: TimeAxis) -> dict[str, Any]:
    """For a report: the rows of the warm-up, and in words when the first and the last judged rows were."""
    period: dict[str, Any] = {"warm_up": stream.warm_up}
    if stream.immature:
        period["immature"] = stream.immature
    if (times := times_of(stream)) is not None:
        judged = times[stream.judged]
        ends = axis.as_written(np.array([judged.min(), judged.max()]))
        period["first"], period["last"] = (
            [f"step {end}" for end in ends] if axis.whole_numbers else _dates(ends)
        )
    return period


def _dates(ends: Times) -> list[str]:
    """The time of day matters only in a period of a few days."""
    days = ends.astype("M8[D]")
    is_enough = (ends == days).all() or days[1] - days[0] >= np.timedelta64(7, "D")
    return [str(end).replace("T", " ") for end in (days if is_enough else ends.astype("M8[m]"))]


def warm_up_notes(groups: Groups) -> list[str]:
    """What a run says of the rows and the groups that it does not judge."""
    whole = groups.whole
    if not whole.warm_up:
        return []
    first = f"the first {counted(whole.warm_up, 'row')} of {len(whole.y):,}"
    notes = [f"Warm-up: the methods learn from {first}, and are judged on later rows."]
    if whole.groups is not None:
        ended = np.setdiff1d(whole.groups[whole.labelled], whole.groups[whole.judged])
        if names := sorted(repr(whole.group_names[group]) for group in ended):
            notes.append(f"These groups end within the warm-up, and have no results: {listing(names, 10)}.")
    return notes


def _date(text: str) -> datetime | None:
    """A number is none, though ISO 8601 would read some as dates."""
    with suppress(ValueError):
        return None if text.isdecimal() else datetime.fromisoformat(text)
    return None


def _rows_before(warm_up: str, times: Times | None, axis: TimeAxis) -> int:
    """For a warm-up that is a duration or a date. A date is local, as the table's times are."""
    if times is None or axis.whole_numbers:
        raise CrmError(
            f"`warm_up` is {warm_up}, which needs dates in `time`. Give a share or a number of steps."
        )
    if date := _date(warm_up):
        zoned = date if date.tzinfo else date.replace(tzinfo=ZoneInfo(axis.zone) if axis.zone else UTC)
        end = np.datetime64(date.replace(tzinfo=None), "us") - np.timedelta64(zoned.utcoffset())
    else:
        (end,) = axis.after(times.min(keepdims=True), warm_up)
    return int(np.flatnonzero(times < end).max(initial=-1)) + 1


def _chosen(stream: Stream, blind: int) -> int:
    """The rows before any label has come, and half of the others. It ends where a step begins."""
    # For each label, the first row that is predicted with its help.
    arrivals = stream.edges[stream.due("immediate" if stream.known_at is None else "delayed")]
    labelled = np.flatnonzero(stream.judged)
    informed = labelled[labelled >= max(arrivals.min(), blind if blind <= labelled[-1] else 0)]
    if not len(informed):
        return 0
    end = int(informed[int(SHARE * len(informed))])
    if stream.classes is None and stream.groups is not None:
        end = _waiting_for_groups(end, labelled, stream.groups[labelled], arrivals[labelled])
    elif len(stream.classes or ()) == 2:
        end = _leaving_rare_rows(end, informed, stream.y[informed])
    return int(stream.edges[stream.edges.searchsorted(end, "right") - 1])


def _waiting_for_groups(end: int, rows: Ints, groups: Ints, arrivals: Ints) -> int:
    """A later end, by which more groups have had a label. A forecast before that can be off by any amount.

    It never waits so long that a group which would have been judged has no rows left.
    """
    first_arrivals = np.full(groups.max() + 1, arrivals.max())
    np.minimum.at(first_arrivals, groups, arrivals)
    last_rows = np.zeros_like(first_arrivals)
    np.maximum.at(last_rows, groups, rows)
    limit = min(rows[int(LONGEST * len(rows))], last_rows[last_rows >= end].min())
    return int(first_arrivals[first_arrivals <= limit].max(initial=end))


def _leaving_rare_rows(end: int, rows: Ints, y: Ints) -> int:
    """An earlier end, if too few rows of the rarer class would follow."""
    rare = rows[y == np.bincount(y, minlength=2).argmin()]
    if not len(rare):
        return end
    wanted = min(FEWEST_RARE, (len(rare) + 1) // 2)
    return min(end, int(rare[-wanted]))
