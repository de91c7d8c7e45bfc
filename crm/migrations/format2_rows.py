"""The rows that a model of format 2 knows of, gathered from its tickets, its ledger and its engines."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from crm.core.arrays import Ints, Times
from crm.core.durations import duration
from crm.engine.state import Arrays
from crm.live.rows import EXAMPLE, NOT_DUE, SINCE, TABLE, TICKET, Rows
from crm.migrations.format2_cells import Cells
from crm.tables.axis import TimeAxis

NO_STEP = -NOT_DUE


def held_rows(header: Mapping[str, Any], arrays: Arrays, engines: Sequence[Arrays], blank: Rows) -> Rows:
    """With the cells of the open ones, and before them `auto`'s latest labelled rows as examples.

    Args:
        header: The file's.
        arrays: All but those of its engines.
        engines: The arrays of each lane.
        blank: One open row of the model's shape.
    """
    pending = [engine["labels"].reshape(-1, 3) for engine in engines]  # number, label and when it is due
    tickets, firsts, sizes = arrays["tickets/open"].T
    of_tickets = np.concatenate([firsts[:0], *map(np.arange, firsts, firsts + sizes)])
    of_table = arrays.get("journal/ledger/number", firsts[:0])
    numbers = np.unique(
        np.concatenate([of_tickets, of_table, *(own[:, 0].astype(np.int64) for own in pending)])
    )

    rows, steps = blank[np.zeros(len(numbers), np.int64)], int(arrays["tickets/counts"][0])
    rows.number[:], rows.step[:], rows.has_cells[:], rows.origin[:] = numbers, NO_STEP, False, EXAMPLE
    rows.due[:] = NO_STEP  # as for a row that has been learned, until its step is known

    own = numbers.searchsorted(of_tickets)
    rows.origin[own], rows.step[own], rows.group[own] = (
        TICKET,
        np.repeat(tickets, sizes),
        arrays["tickets/lanes"],
    )
    missing = arrays["tickets/missing"] > 0
    rows.due[own[missing]], rows.y[own[~missing]] = NOT_DUE, 0  # which label it was no longer matters
    if len(of_table):
        _from_journal(rows, header, arrays)

    shared = len(engines) < len(header["model"]["groups"])
    for lane, labels in enumerate(pending):
        own = numbers.searchsorted(labels[:, 0])
        rows.y[own], rows.due[own] = labels[:, 1], np.where(rows.origin[own] == TABLE, NOT_DUE, steps)
        rows.group[own] = rows.group[own] if shared else lane
    _fill_in_steps(rows, steps, _keys(header))
    noted = np.concatenate([numbers[:0], *(engine["inputs/open/entries"][:, 0] for engine in engines)])
    rows.noted[:] = np.isin(numbers, noted) & (rows.due >= steps)
    return _with_cells(rows, header, engines, shared, blank)


def _from_journal(rows: Rows, header: Mapping[str, Any], arrays: Arrays) -> None:
    ledger = {name.rpartition("/")[2]: a for name, a in arrays.items() if name.startswith("journal/ledger/")}
    own, keys = rows.number.searchsorted(ledger["number"]), header["table"]["keys"]
    rows.origin[own], rows.arrival[own] = TABLE, np.arange(len(own))
    rows.key[own], rows.content[own], rows.group[own] = ledger["key"], ledger["content"], ledger["group"]
    labelled = ~np.isnan(ledger["label"])
    rows.y[own[labelled]], rows.due[own[~labelled]] = ledger["label"][labelled], NOT_DUE
    if "time" in keys:
        rows.time[own] = ledger["time"]
    if "known_at" in keys:
        rows.known_at[own[labelled]] = ledger["due"][labelled]
    made = rows.number.searchsorted(arrays["journal/made/number"])
    rows.prediction[made], rows.answers[made] = (
        arrays["journal/made/prediction"],
        arrays["journal/made/answers"],
    )
    rows.baseline[made], rows.period[made] = arrays["journal/made/trivial"], SINCE


def _keys(header: Mapping[str, Any]) -> Mapping[str, Any]:
    """Those of the model's table, if it has one."""
    return dict(header["table"]["keys"]) if header["table"] else {}


def _steps_from_end(times: Times, keys: Mapping[str, Any]) -> Ints:
    """For each of some rows in order, how many steps lie after its own."""
    step = str(keys.get("step") or "")
    if step.isdecimal():
        return np.arange(len(times))[::-1] // int(step)
    if step and len(times) and not np.isnat(times).any():
        times = TimeAxis().slot_starts(times, step)
    ends_step = np.append(times[1:] != times[:-1], False)[: len(times)]
    return np.cumsum(ends_step[::-1])[::-1]


def _fill_in_steps(rows: Rows, steps: int, keys: Mapping[str, Any]) -> None:
    """Format 2 kept the steps of tickets only. Those of other rows are counted from the end."""
    known = rows.step != NO_STEP
    guess = steps - 1 - _steps_from_end(rows.time, keys)
    after = np.maximum.accumulate(np.where(known, rows.step, NO_STEP))
    before = np.minimum.accumulate(np.where(known, rows.step, steps - 1)[::-1])[::-1]
    rows.step[:] = np.clip(guess, after, before)
    learned = rows.due == NO_STEP
    rows.due[learned] = np.minimum(rows.step[learned] + 1, steps - 1)


def _with_cells(
    rows: Rows, header: Mapping[str, Any], engines: Sequence[Arrays], shared: bool, blank: Rows
) -> Rows:
    model = header["model"]
    scaled = model["scale"] != "none" or ([*model["method"]] == ["auto"] and not model["from_format_1"])
    lanes = np.zeros_like(rows.group) if shared or len(engines) == 1 else rows.group.copy()
    found = rows
    for lane, engine in enumerate(engines):
        cells, own = Cells(engine, scaled), np.flatnonzero(rows.noted & (lanes == lane))
        rows.x[own], groups, times = cells.of_open_rows(rows.number[own])
        rows.has_cells[own] = True
        if len(engines) == 1:
            rows.group[own] = np.where(rows.origin[own] == TABLE, rows.group[own], groups)
        rows.time[own] = np.where(rows.origin[own] == TABLE, rows.time[own], times)
    for lane, engine in enumerate(engines):
        x, groups, times, y = Cells(engine, scaled).of_labelled_rows()
        examples = blank[np.zeros(len(y), np.int64)]
        examples.x[:], examples.time[:], examples.y[:] = x, times, y
        examples.group[:] = groups if len(engines) == 1 else lane
        examples = _before(examples[np.argsort(times, kind="stable")], found, _keys(header))
        examples.due[:] = _due(examples, rows[lanes == lane], _keys(header))
        found = examples + found
    return found


def _lag(rows: Rows) -> int:
    """How many steps a label takes, going by the latest steps in a row of which none has been learned."""
    last = rows.step.max(initial=0)
    unlearned = np.setdiff1d(rows.step, rows.step[rows.due <= last])
    return max(1, int((unlearned[::-1] == last - np.arange(len(unlearned))).sum()))


def _usual_wait(rows: Rows, keys: Mapping[str, Any]) -> np.timedelta64 | None:
    """For a label, as far as a table's keys and its latest `rows` tell."""
    if keys.get("delay"):
        return duration(keys["delay"]).length
    waits = np.sort(rows.known_at - rows.time)
    waits = waits[~np.isnat(waits)]
    return waits[len(waits) // 2] if len(waits) else None


def _due(examples: Rows, rows: Rows, keys: Mapping[str, Any]) -> Ints:
    """The step that learned each one's label. That is at the latest the one after their last."""
    following, wait = examples.step + 1, _usual_wait(rows, keys)
    if not len(examples) or (keys and not keys.get("delay") and not keys.get("known_at")):
        return following
    if wait is None or np.isnat(examples.time).any():
        due = examples.step + _lag(rows)
    else:
        steps, firsts = np.unique(examples.step, return_index=True)
        due = steps[0] + examples.time[firsts].searchsorted(examples.time + wait)
    return np.asarray(np.maximum(following, np.minimum(due, examples.step[-1])))


def _before(examples: Rows, rows: Rows, keys: Mapping[str, Any]) -> Rows:
    """The `examples` with numbers and steps below those of `rows`. Their own are not known."""
    examples.step[:] = int(rows.step.min(initial=0)) - 1 - _steps_from_end(examples.time, keys)
    examples.number[:] = rows.number.min(initial=-1) - len(examples) + np.arange(len(examples))
    examples.origin[:], examples.noted[:] = EXAMPLE, False
    return examples
