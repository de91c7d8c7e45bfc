"""Under `gaps: zero`, the lines that a later file leaves unsaid."""

from dataclasses import replace

import numpy as np

from crm.core.arrays import Times
from crm.io.messages import counted
from crm.live.daily.files import File
from crm.live.daily.identity import content_hashes, mixed, text_hashes
from crm.live.rows import TABLE
from crm.live.state import ModelState
from crm.tables.axis import TimeAxis
from crm.tables.gaps import absent_rows, shared_grid


def with_zero_lines(state: ModelState, file: File) -> File:
    """With a label of 0 for each period up to the file's last label that neither it nor the model has.

    A row for such a period that comes later is a correction like any other.
    """
    if state.table is None or file.keys.gaps != "zero" or not file.lines.labelled.any():
        return file
    held = state.rows
    both = held[held.origin == TABLE] + file.lines
    first, last = state.table.usual_span(both)  # a mistyped date must not bring years of zeros
    both = both[(first <= both.time.view(np.int64)) & (both.time.view(np.int64) <= last)]
    grid = shared_grid(both.time, TimeAxis.of(file.habits).zone)
    if grid is None or not both.labelled.any():
        return file
    times, groups = absent_rows(both.time, both.group, grid, both.time[both.labelled].max())
    size, notes = len(file.lines), _notes(times, both.time, len(file.groups), state.table.axis)
    lines = state.blank_rows(len(times))
    lines.origin[:], lines.prediction[:], lines.y[:] = TABLE, np.nan, 0
    lines.time[:], lines.group[:], lines.arrival[:] = times, groups, size + np.arange(len(times))
    if not state.reader.kinds:
        lines.x[:] = 0
    lines.content[:] = content_hashes(lines.x)
    lines.key[:] = mixed(text_hashes(file.groups if file.keys.group else [""])[groups], times.view(np.int64))
    return replace(
        file,
        lines=file.lines + lines,
        placed=np.append(file.placed, np.ones(len(times), bool)),
        bare=np.append(file.bare, np.zeros(len(times), bool)),
        added=len(times),
        notes=file.notes + notes,
        place=lambda line: file.place(line) if line < size else "a period without a row",
    )


def _notes(added: Times, present: Times, groups: int, axis: TimeAxis) -> list[str]:
    if not len(added):
        return []
    notes = [f"Added a label of 0 for {counted(len(added), 'period')} without a row."]
    if groups > 1 and len(empty := np.setdiff1d(added, present)):
        notes.append(
            f"Warning: no group has a row in {counted(len(empty), 'period')} from {axis.shown(empty[0])} on. "
            "If a file is missing, send it, and its labels will replace those zeros."
        )
    return notes
