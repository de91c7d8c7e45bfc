"""One day's work: match a file with the remembered rows, take its labels, and predict its new rows."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Ints, Times
from crm.core.durations import duration
from crm.core.stream import Stream, seconds
from crm.datasets.table.rows import Observations, read_rows
from crm.datasets.table.source import TableSource
from crm.datasets.table.streams import whole_stream
from crm.errors import CrmError, NoRows
from crm.io.messages import listing
from crm.io.sheet import Sheet
from crm.live.daily.arrivals import Arrivals, read_arrivals
from crm.live.daily.journal import Journal, Progress, Receipt
from crm.live.daily.ledger import ABSENT, Ledger, Mask, occurrences, positions, stacked, taken
from crm.live.daily.status import warnings_of
from crm.live.daily.training import TICK, clock_of, id_notes, memory_of, naming_for, note_ends, start_journal
from crm.live.inputs import ColumnMap
from crm.live.lane import AT_ONCE
from crm.live.predictions import Cells, prediction_columns
from crm.live.reading import (
    FRAME,
    NO_COLUMN,
    absent_note,
    as_labels,
    model_times,
    novelties,
    sheet_for,
    shown,
    source_for,
    with_labels,
)
from crm.live.state import ModelState, TableMemory

ROLES = ("id", "time", "step", "known_at", "delay", "group")  # the keys that a journal depends on
SAME_TABLE = 0.99  # of the remembered rows must be in their places, for a file to be the table once more
YEAR = np.timedelta64(366, "D")
FEW = 50  # rows, which may be the same by chance


class Updated(NamedTuple):
    columns: Cells  # the predictions for the file's new rows
    counts: dict[str, int]  # new_rows, learned, open and expired
    notes: list[str]
    changed: bool = True  # whether the model has


def update(state: ModelState, rows: Any, keys: Mapping[str, Any]) -> Updated:
    """Take one file. If it is refused, the model is as it was.

    Args:
        state: The model's. One that has seen no rows is trained on these.
        rows: A `Path` or a data frame.
        keys: Table keys in place of the model's. A model that has none yet keeps them.
    """
    state.check_whole()
    path, frame = (rows, None) if isinstance(rows, Path) else (FRAME, rows)
    source = _checked_source(state, path, keys)
    try:
        sheet = sheet_for(state, source, frame)
    except NoRows:
        sheet = None
    if sheet is None or not sheet.rows:
        open_rows = int(state.journal.ledger.open.sum()) if state.journal else 0
        return Updated(
            _no_predictions(state, source), _counts(0, 0, open_rows, 0), [f"{path} has no rows."], False
        )
    if not state.tickets.rows:
        return _train(state, source, sheet)
    journal = state.journal or Journal.fresh(state.recipe.target, Progress(naming_for(source)))
    return _Day(state, source, journal, read_arrivals(state, source, sheet, journal.progress.naming)).run()


def _checked_source(state: ModelState, path: Path, keys: Mapping[str, Any]) -> TableSource:
    source = source_for(state, path, keys)
    if source.label == NO_COLUMN:
        raise CrmError(
            "The model has not been given a table before. Set `label` to the column of the labels."
        )
    own = source_for(state, path, {})
    if state.journal and (changed := [key for key in ROLES if getattr(source, key) != getattr(own, key)]):
        raise CrmError(
            f"The model's rows go by the `{changed[0]}` that it was trained with, which cannot change."
        )
    if (source.target == "number") != (state.recipe.classes is None):
        raise CrmError("`target` is the model's own, and cannot change.")
    return source


def _train(state: ModelState, source: TableSource, sheet: Sheet) -> Updated:
    columns = state.columns
    listed = source.model_copy(update={"features": columns.names or source.features})
    if source.id:
        sheet[source.id]  # which says so if the column is absent
    table = read_rows(listed, columns.kinds, sheet=sheet)
    stream, rows = whole_stream(table, source)
    labels = as_labels(rows.y, rows.classes, state)
    if rows.classes and (new := rows.y[np.isnan(labels) & rows.labelled]).size:
        raise CrmError(f"The label {rows.classes[new[0]]!r} is not among the classes {state.recipe.classes}.")
    state.columns, stream = ColumnMap(table.kinds), with_labels(stream, labels, state)
    outcome = state.follow(stream, source.step)
    start_journal(state, source, table, (stream, rows), outcome)
    assert state.journal is not None
    learned = int(state.journal.record.trained[0])
    counts = _counts(len(labels), learned, int(state.journal.ledger.open.sum()), 0)
    groups = table.group_names if source.group else ()
    return Updated(
        prediction_columns(rows, groups, stream.classes, *outcome), counts, table.notes + id_notes(rows)
    )


def _counts(new_rows: int, learned: int, open_rows: int, expired: int) -> dict[str, int]:
    return {"new_rows": new_rows, "learned": learned, "open": open_rows, "expired": expired}


def _no_predictions(state: ModelState, source: TableSource) -> Cells:
    none = np.zeros(0, np.int64)
    rows = Observations({}, none, None, None, None, none, none.astype(object) if source.id else None, none)
    answers = np.zeros((0, state.recipe.target.scores))
    return prediction_columns(rows, [""] if source.group else [], state.recipe.classes, np.zeros(0), answers)


class _Day:
    """Masks and other arrays here have an entry for each row of the file."""

    def __init__(self, state: ModelState, source: TableSource, journal: Journal, file: Arrivals) -> None:
        self.state, self.source, self.journal, self.file = state, source, journal, file
        self.progress, self.digest = journal.progress, file.digest
        self.notes = [note for note in (file.table.notes if file.table else ()) if note.startswith("Warning")]
        self.notes += [note for note in file.sheet.notes if note not in self.notes]
        self.before = np.datetime64(journal.now, "us")
        self.whole = ~file.bare & (not file.absent)
        self.key = file.key + np.uint64(self._first_place())

    def run(self) -> Updated:
        journal, file = self.journal, self.file
        entries, receipt = self._find(), journal.receipts.get(self.digest)
        old = (entries == ABSENT) & self._forgotten(entries)
        new = self._new((entries == ABSENT) & ~old & (receipt is None))
        ordered = self._in_order(new) if file.table and new.any() else None

        state = self.state  # nothing was changed so far, and nothing is refused from here on
        state.table = state.table or memory_of(self.source, file.sheet.habits)
        if state.journal is None:
            state.journal, state.table.keys = journal, memory_of(self.source, {}).keys
        first = len(journal.ledger.number)
        if ordered:
            entries[ordered[1].positions] = first + np.arange(new.sum())
            self._enter(*ordered)
            entries = np.where(entries == ABSENT, self._find(), entries)
        self._note_unmatched(entries, old, again=receipt is not None)
        labelled, known = self._take_labels(entries, first)
        if ordered:
            journal.keep_receipt(self.digest, receipt := self._predict(state.table, *ordered, known[first:]))
        elif receipt:
            self.notes.append("The model has had this file before, and gives the same predictions again.")
        if changed := bool(ordered or len(labelled)):
            self._note_progress(labelled)
        expired = journal.settle(state.tickets.rows - state.recipe.patience)
        counts = _counts(int(new.sum()), len(labelled), int(journal.ledger.open.sum()), expired)
        self.notes += [f"Warning: {warning['message']}" for warning in warnings_of(state)]
        return Updated(self._output(receipt), counts, self.notes, changed or expired > 0)

    def _say(self, rows: Mask, what: str) -> None:
        if rows.any():
            self.notes.append(f"{what}: {self.file.describe(rows)}.")

    def _find(self) -> Ints:
        return self.journal.ledger.find(self.key, self.file.content, self.whole, self.progress.naming)

    def _first_place(self) -> int:
        """With neither ids nor times, a file is the whole table once more, or else all its rows are new."""
        ledger, file = self.journal.ledger, self.file
        if self.progress.naming != "order":
            return 0
        known = taken(ledger, ledger.key < len(file.key))
        if len(known.key) and len(file.key) >= max(self.progress.trained_rows, min(self.progress.rows, FEW)):
            labels = file.labels[known.key]
            same = (file.content[known.key] == known.content) & (known.open | (labels == known.label))
            if same.mean() >= SAME_TABLE:
                return 0
        return self.progress.rows

    def _times(self) -> Times:
        times = np.full(len(self.key), "NaT", "M8[us]")
        if self.file.table and self.file.table.rows.times is not None:
            times[self.file.table.rows.positions] = self.file.table.rows.times
        return times

    def _forgotten(self, entries: Ints) -> Mask:
        """The rows that lie further back than the ledger."""
        if self.progress.naming == "order":
            return np.asarray(self.key < self.progress.rows)
        if self.progress.forgotten is None:
            return np.zeros(len(entries), bool)
        if self.source.time:
            return np.asarray(self._times() <= np.datetime64(self.progress.forgotten, "us"))
        whole = np.flatnonzero((entries != ABSENT) & ~self.file.bare)  # as in an export, they come before
        oldest = whole[entries[whole] == 0]  # the oldest row that is remembered
        return np.asarray(np.arange(len(entries)) < oldest.max(initial=0))

    def _new(self, unknown: Mask) -> Mask:
        """Those of the `unknown` rows that are to be predicted."""
        file, naming, new = self.file, self.progress.naming, np.zeros(len(unknown), bool)
        if file.table:
            new[file.table.rows.positions] = True
        has_label = ~np.isnan(file.labels) | np.not_equal(file.new_class, np.array(None))
        featureless = bool(file.absent) and len(file.absent) == len(self.state.columns.kinds or {})
        if featureless and self.state.recipe.classes:
            if (unknown & ~has_label).any() and not has_label.any():
                file.sheet[file.absent[0]]  # which says that the column is absent
            return np.zeros_like(new)
        if naming != "order":  # a label with nothing else is a row only if it moves the model's time on
            new &= ~(file.bare & has_label & ~(self._times() > self.before))
        if naming in ("time", "features"):
            new &= self.whole | ~np.isin(self.key, self.journal.ledger.key)
        new &= unknown
        new &= ~(file.bare & has_label & np.isin(self.key, self.key[new & ~file.bare]))
        if naming == "id":
            new[new] = occurrences(self.key[new]) == 0
        return new

    def _in_order(self, new: Mask) -> tuple[Stream, Observations]:
        """The `new` rows as steps, with notes on how they follow the model's last."""
        state, table = self.state, self.file.table
        assert table is not None
        rows = table.rows.take(np.flatnonzero(new[table.rows.positions]))
        stream, rows = whole_stream(replace(table, rows=rows), self.source)
        if not stream.group_names:
            state.default_group()  # which refuses a model of several groups
        self.notes += novelties(state, stream)
        if stream.starts is not None:
            starts, ends = clock_of(stream, rows, rows.positions)[0], model_times(state, stream)
            late, split = np.zeros((2, len(new)), bool)
            late[rows.positions], split[rows.positions] = starts < ends, starts == ends
            if state.journal is None and (late | split).sum() >= state.tickets.rows:
                raise CrmError(
                    "The model was saved without a memory of its rows, and the file seems to repeat them. "
                    "Give it only the later rows, or save it anew with `crm evaluate --save`."
                )
            self._check_leaps(starts, rows.positions)
            if late.any():
                reached = shown(ends[starts < ends][0])
                self._say(late, f"Warning: new rows from before {reached} were predicted late")
            if not isinstance(self.source.step, int):
                self._say(
                    split, "New rows that belong to the model's last step, and were scaled apart from it"
                )
        return stream, rows

    def _check_leaps(self, starts: Times, places: Ints) -> None:
        """A mistyped year would make every held label due, and every later row late."""
        reach = max(YEAR, np.ptp(np.append(self.journal.ledger.time, self.before)))
        leaps = np.flatnonzero(np.diff(np.maximum(starts, self.before), prepend=self.before) > reach)
        if not len(leaps) or not self.progress.rows:
            return
        leap = f"time leaps to {shown(starts[leaps[-1]])} in {self.file.sheet.place(places[leaps[-1]])}"
        if leaps[-1]:
            raise CrmError(
                f"The {leap}. Mend it, or if it is right, give the rows from there on in a later file."
            )
        self.notes.append(f"Warning: {leap}, from {shown(self.before)}.")

    def _enter(self, stream: Stream, rows: Observations) -> None:
        """Put the new rows into the ledger, as open ones."""
        journal, progress, size = self.journal, self.progress, len(rows.y)
        numbers, key = self.state.tickets.rows + np.arange(size), self.key[rows.positions]
        content = np.zeros(size, np.uint32) if progress.naming == "id" else self.file.content[rows.positions]
        times = clock_of(stream, rows, numbers)[1]
        if not progress.rows and self.source.time:  # of the rows before, nothing is remembered
            progress.forgotten = int(times.min().astype(np.int64)) - 1
            progress.heard = progress.forgotten
        blank = np.full(size, np.nan), np.full(size, "NaT", "M8[us]")
        entries = Ledger(numbers, key, content, self.state.groups_of(stream), times, *blank)
        journal.ledger = stacked(journal.ledger, entries)
        if progress.naming == "time" and occurrences(journal.ledger.key).any():
            progress.naming = "features"
            self.notes.append(
                "Warning: rows now share a time and group, so from here on their features tell them apart. "
                "Train with `id` to be safe."
            )

    def _note_unmatched(self, entries: Ints, old: Mask, again: bool) -> None:
        file, naming = self.file, self.progress.naming
        self._say(old, "Rows that lie further back than the model remembers, and were skipped")
        lost = (entries == ABSENT) & ~old & (not again or naming != "order")
        shared = lost & np.isin(self.key, self.journal.ledger.key)
        self._say(shared, "Warning: rows skipped because several rows have their time, and there is no id")
        what = "id" if naming == "id" else "time"
        self._say(lost & ~shared, f"Warning: rows skipped because their {what} is unknown or has expired")
        whole = np.where(file.bare, ABSENT, entries)
        repeated = (whole != ABSENT) & (occurrences(whole) > 0)
        self._say(repeated, "Warning: rows whose id is in the file twice, of which only a label counts")
        if not file.sheet.find(self.source.label):
            self.notes.append(f"The file has no column {self.source.label!r}, so it brings no labels.")

    def _take_labels(self, entries: Ints, first: int) -> tuple[Ints, Times]:
        """Write the file's labels into the ledger, whose new entries start at `first`.

        Returns:
            The entries that got a label, and for all entries when that is due, or NaT.
        """
        file, ledger, found = self.file, self.journal.ledger, entries != ABSENT
        strange = found & np.not_equal(file.new_class, np.array(None))
        names = listing([repr(label) for label in dict.fromkeys(file.new_class[strange])], 5)
        self._say(strange, f"Warning: labels not learned, since `classes` did not list {names} in training")
        given = found & ~np.isnan(file.labels)
        if file.known_at is not None:
            undated = given & np.isnat(file.known_at)
            waits = undated & np.append(ledger.open, False)[entries]
            self._say(waits, "Labels that are not learned until they have a `known_at`")
            given &= ~undated
        rows = np.flatnonzero(given)
        rows = rows[ledger.open[entries[rows]] & (occurrences(entries[rows]) == 0)]
        own, known = entries[rows], np.full(len(ledger.due), "NaT", "M8[us]")
        known[own], ledger.label[own] = self._known(rows, own), file.labels[rows]
        by_rows = isinstance(self.source.step, int)  # the baseline goes by times alone, and must not peek
        ledger.due[own] = np.maximum(known[own], ledger.time[own] + TICK) if by_rows else known[own]
        changed = given & (file.labels != np.append(ledger.label, np.nan)[entries])
        self._say(changed, "Warning: labels that have changed, of which the first one stands")

        earlier = own[own < first]
        due = seconds(known[earlier]) if self.source.time else np.full(len(earlier), AT_ONCE)
        self.state.hold(ledger.group[earlier], ledger.number[earlier], ledger.label[earlier], due)
        return own, known

    def _known(self, rows: Ints, own: Ints) -> Times:
        """The earliest step start that may see the label in each of the file's `rows`, with `own` entries."""
        source, times = self.source, self.journal.ledger.time
        known = times[own]
        if isinstance(source.step, str):
            known = known - (known - np.datetime64(0, "D")) % duration(source.step)
        known = known if isinstance(source.step, int) else known + TICK
        if source.delay is not None:
            return np.maximum(known, times[own] + duration(source.delay))
        if source.known_at is None:
            return known
        if self.file.known_at is None:  # all that is sure is that it was known once the file was written
            return np.full_like(known, np.datetime64(self.journal.now, "us") + TICK)
        return np.maximum(known, self.file.known_at[rows])

    def _predict(self, table: TableMemory, stream: Stream, rows: Observations, known: Times) -> Receipt:
        ledger, size = self.journal.ledger, len(rows.y)
        stream = with_labels(stream, ledger.label[-size:], self.state)
        stream = replace(stream, known_at=known if self.source.knows_delays else None)
        outcome = self.state.follow(stream, self.source.step)
        self.journal.add_predictions(stream.x, clock_of(stream, rows, ledger.number[-size:])[0], *outcome)
        note_ends(table, stream)
        self.progress.absent = self.file.absent
        if self.file.absent:
            self.notes.append(absent_note(self.file.absent))
        return Receipt(rows.positions, *outcome)

    def _note_progress(self, labelled: Ints) -> None:
        progress, ledger = self.progress, self.journal.ledger
        progress.updates += 1
        if not len(labelled):
            progress.silent_updates += 1
            return
        before, now = int(self.before.astype(np.int64)), ledger.time.max()
        progress.last_silence = [before - progress.heard, progress.silent_updates]
        progress.heard = max(before, int(min(ledger.due[labelled].max(), now).astype(np.int64)))
        progress.silent_updates = 0
        if self.source.knows_delays and (waiting := int((ledger.due[labelled] > now).sum())):
            self.notes.append(f"Of these labels, {waiting:,} wait for a row from after they are known.")

    def _output(self, receipt: Receipt | None) -> Cells:
        table = self.file.table
        if receipt is None or table is None:
            return _no_predictions(self.state, self.source)
        rows = table.rows.take(positions(table.rows.positions, receipt.positions))
        groups = table.group_names if self.source.group else ()
        return prediction_columns(
            rows, groups, self.state.recipe.classes, receipt.predictions, receipt.answers
        )
