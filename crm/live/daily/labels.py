"""Taking a file's labels: which count, and when each is due."""

import numpy as np

from crm.core.arrays import Ints, Times
from crm.core.durations import duration
from crm.io.messages import listing
from crm.live.daily.arrivals import Arrivals
from crm.live.daily.journal import Journal
from crm.live.daily.ledger import ABSENT, TICK, occurrences


def take_labels(file: Arrivals, entries: Ints, journal: Journal) -> Times:
    """Write the labels of a `file`, whose rows have these `entries`, into the `journal`'s open ones.

    Returns:
        For each entry that got its label, the earliest start of a step that may see it. Otherwise NaT.
    """
    ledger, found = journal.ledger, entries != ABSENT
    if not file.sheet.find(file.source.label):
        file.notes.append(f"The file has no column {file.source.label!r}, so it brings no labels.")
    given = found & ~np.isnan(file.labels)
    strange = found & file.has_label & ~given
    names = listing([repr(label) for label in dict.fromkeys(file.new_class[strange])], 5)
    file.say(strange, f"Warning: labels not learned, since `classes` did not list {names} in training")
    waiting = np.append(ledger.open, False)[entries]
    if file.known_at is not None:
        undated = given & np.isnat(file.known_at)
        file.say(undated & waiting, "Labels that are not learned until they have a `known_at`")
        given &= ~undated
    rows = np.flatnonzero(given & waiting)
    rows = rows[occurrences(entries[rows]) == 0]
    own, due = entries[rows], np.full(len(ledger.due), "NaT", "M8[us]")
    due[own], ledger.label[own] = _due(file, rows, ledger.time[own], journal.now), file.labels[rows]
    by_rows = isinstance(file.source.step, int)  # the baseline goes by times alone, and must not peek
    ledger.due[own] = np.maximum(due[own], ledger.time[own] + TICK) if by_rows else due[own]
    changed = given & (file.labels != np.append(ledger.label, np.nan)[entries])
    file.say(changed, "Warning: labels that have changed, of which the first one stands")
    return due


def _due(file: Arrivals, rows: Ints, times: Times, now: int) -> Times:
    source, after = file.source, times
    if isinstance(source.step, str):
        after = times - (times - np.datetime64(0, "D")) % duration(source.step)
    if not isinstance(source.step, int):  # a later file may go on with the row's own step
        after = after + TICK
    if source.delay is not None:
        return np.maximum(after, times + duration(source.delay))
    if source.known_at is None:
        return after
    if file.known_at is None:  # all that is sure is that it was known once the file was written
        return np.full_like(after, np.datetime64(now, "us") + TICK)
    return np.maximum(after, file.known_at[rows])
