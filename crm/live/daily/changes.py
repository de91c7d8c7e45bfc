"""The held rows as a file leaves them. The latest word on a row wins, be it a label, a feature or a time."""

from collections import Counter

import numpy as np

from crm.core.arrays import Ints
from crm.errors import CrmError
from crm.features.columns import named
from crm.live.daily.files import File
from crm.live.daily.identity import ABSENT, content_hashes, counts_among, find, occurrences, positions
from crm.live.daily.memory import TICK, TableMemory
from crm.live.daily.replay import first_movable, oldest_step
from crm.live.rows import NOT_DUE, SINCE, TABLE, UNJUDGED, Mask, Rows
from crm.live.state import ModelState

SAME_TABLE = 0.9  # of the held rows must be in their places, for a file to be the table once more
FEW = 50  # rows, which may be the same by chance
ROUNDING, SINGLE_ROUNDING = 1e-12, 1e-6  # by which a number can differ when another program writes it


class Changes:
    """Working them out leaves the model as it is. Masks have an entry for each of the file's lines.

    Attributes:
        rows: The held rows, changed, and followed by the new ones. Those to predict have a NaN `prediction`.
        entries: Each line's position in `rows`, or ABSENT.
        counts: How many rows had each kind of change.
        new: The lines that are new rows.
        too_old: Those that may be known rows or new ones, but lie further back than the model remembers.
        out_of_reach: Those with a change that lies further back than the model can go.
    """

    def __init__(self, state: ModelState, table: TableMemory, file: File, held: Rows) -> None:
        self.state, self.table, self.file, self.naming = state, table, file, table.progress.naming
        self.rows, self.counts, self.held = held, Counter[str](), len(held)
        self.retry = file.digest in table.receipts
        self.now, self.movable = table.now(held), first_movable(state)
        self.lines = file.lines[np.arange(len(file.lines))]
        self.lines.arrival += table.progress.arrivals
        if self.naming == "order":
            self.lines.key += np.uint64(self._first_place())
        self._whole = ~file.bare & (not file.absent)
        self.entries = self._find()
        self.too_old = (self.entries == ABSENT) & self._forgotten()
        self.out_of_reach = np.zeros(len(self.lines), bool)
        self.new = self._new_rows()
        self._refuse_unknown_past()
        self._add_rows()
        if not self.retry:
            self._take_cells()
        self._take_labels()

    @property
    def any(self) -> bool:
        return bool(self.new.any() or self.counts.total())

    def lines_of(self, arrivals: Ints) -> Ints:
        """The last line with the cells of each of the rows that have these `arrivals`."""
        own = np.flatnonzero(self.file.placed & (self.entries != ABSENT))
        own = own[np.argsort(~self.file.bare[own], kind="stable")]
        return own[positions(self.rows.arrival[self.entries[own]], arrivals)]

    # Which rows the lines are

    def _find(self) -> Ints:
        own = np.flatnonzero(self.rows.origin == TABLE)
        own = own[np.argsort(self.rows.arrival[own], kind="stable")]
        lines = np.argsort(self.lines.arrival)
        found = np.empty(len(lines), np.int64)
        found[lines] = find(self.rows[own], self.lines[lines], self._whole[lines], self.naming)
        return np.append(own, ABSENT)[found]

    def _first_place(self) -> int:
        """With neither ids nor times, a file is the whole table once more, or else all its rows are new."""
        lines, progress = self.lines, self.table.progress
        known = self.rows[(self.rows.origin == TABLE) & (self.rows.key < len(lines))]
        if len(known) and len(lines) >= max(progress.trained_rows, min(progress.rows, FEW)):
            same = lines.content[known.key] == known.content
            if 2 * len(np.unique(known.content)) <= len(known):  # the features alone say too little
                same &= ~known.labelled | (lines.y[known.key] == known.y)
            if same.mean() >= SAME_TABLE:
                return 0
        return progress.rows

    def _forgotten(self) -> Mask:
        lines, progress = self.lines, self.table.progress
        if self.naming == "order":
            return np.asarray(lines.key < progress.rows)
        if progress.forgotten is None:
            return np.zeros(len(lines), bool)
        if self.table.keys.time:
            return np.asarray(lines.time <= np.datetime64(progress.forgotten, "us"))
        # In an export, the forgotten rows come before the oldest that is within reach.
        oldest = np.flatnonzero((self.entries == self.movable) & ~self.file.bare)
        return np.asarray(np.arange(len(lines)) < oldest.max(initial=0))

    def _has_no_place(self) -> Mask:
        """Which lines have a time before the steps that can still be rearranged."""
        fixed = self.rows[: self.movable]
        if not self.table.keys.time or not (fixed.origin == TABLE).any():
            return self._forgotten() & bool(self.table.keys.time)
        last = self.table.step_starts(np.array([self.table.now(fixed)], "M8[us]"))
        return np.asarray((self.lines.time < last) | self._forgotten())

    def _new_rows(self) -> Mask:
        file, lines = self.file, self.lines
        new = file.placed & (self.entries == ABSENT) & ~self.too_old & (not self.retry)
        if file.recipe.classes and file.absent and file.bare.all():  # it is a file of labels
            if new.any() and not lines.labelled.any():
                raise CrmError(
                    f"The file has new rows, and no column {file.absent[0]!r} or any other feature."
                )
            return np.zeros(len(lines), bool)
        lone_label = file.bare & lines.labelled
        if self.naming != "order":  # such a line is a row only if it moves the model's time on
            new &= ~lone_label | (lines.time > np.datetime64(self.now, "us"))
        if self.naming in ("time", "features"):
            new &= self._whole | ~np.isin(lines.key, self.rows.key[self.rows.origin == TABLE])
        new &= ~(lone_label & np.isin(lines.key, lines.key[new & ~lone_label]))
        if self.naming == "id":
            new[new] = occurrences(lines.key[new]) == 0
        self.out_of_reach |= new & self._has_no_place()
        return np.asarray(new & ~self.out_of_reach)

    def _refuse_unknown_past(self) -> None:
        progress = self.table.progress
        early = self.new & (self.lines.time <= np.datetime64(progress.heard, "us"))
        if not progress.rows and early.sum() >= self.state.count:
            raise CrmError(
                "The model was saved without a memory of its rows, and the file seems to repeat them. "
                "Give it only the later rows, or save it anew with `crm evaluate --save`."
            )

    def _add_rows(self) -> None:
        """They come without labels, which any line of the file may hold."""
        new, progress = self.lines[self.new], self.table.progress
        blank = Rows.blank(len(new), 0, len(self.file.recipe.classes or ()) or None)
        new.y, new.known_at, new.period[:] = blank.y, blank.known_at, SINCE
        if self.table.keys.time and progress.trained_rows:
            self.counts["earlier rows"] = int((new.time < np.datetime64(self.now, "us")).sum())
            new.period[new.time < np.datetime64(progress.trained_span[1], "us")] = UNJUDGED
        self.rows = self.rows + new
        if self.naming == "time" and self.new.any():
            shared = occurrences(self.rows.key[self.rows.origin == TABLE]).any()
            self.naming = "features" if shared else "time"
        self.entries[self.new] = self.held + np.arange(len(new))
        if (self.entries == ABSENT).any() and self.new.any():
            self.entries = np.where(self.entries == ABSENT, self._find(), self.entries)
        self._order_rows_of_one_time()

    def _order_rows_of_one_time(self) -> None:
        """A new row comes after the others of its time, unless the file has all of those in some order."""
        rows, lines = self.rows, self.lines
        if not self.table.keys.time:
            return
        own = self._last_lines(self.file.placed & (self.entries >= self.movable) & ~self.file.bare)
        times, all_times = lines.time[own], rows.time[self.movable :]
        whole = np.isin(times, lines.time[self.new]) & (
            counts_among(times, times) == counts_among(all_times, times)
        )
        rows.arrival[self.entries[own[whole]]] = lines.arrival[own[whole]]

    def _last_lines(self, lines: Mask) -> Ints:
        """Of these lines, the last for each row."""
        backwards = np.flatnonzero(lines & (self.entries != ABSENT))[::-1]
        return np.sort(backwards[occurrences(self.entries[backwards]) == 0])

    # What the lines say of their rows

    def _take_cells(self) -> None:
        """A line with no features, or a file without some column, says nothing of those."""
        file, rows, kinds = self.file, self.rows, self.state.reader.kinds or {}
        own = self._last_lines(file.placed & ~file.bare)
        lines, entries = self.lines[own], self.entries[own]
        absent = np.isin(named(kinds, "number") + named(kinds, "category") or [""], file.absent)
        lines.x[:, absent] = rows.x[entries][:, absent]

        replayable = (entries >= self.held) | (rows.step[entries] >= oldest_step(self.state))
        rounding = np.where(replayable, ROUNDING, SINGLE_ROUNDING)[:, None]
        same = np.isclose(lines.x, rows.x[entries], rtol=rounding, atol=0, equal_nan=True).all(axis=1)
        mended = ~same & rows.has_cells[entries]
        moved = lines.time.view(np.int64) != rows.time[entries].view(np.int64)
        moved |= lines.group != rows.group[entries]
        refused = (mended & ~replayable) | (moved & ((entries < self.movable) | self._has_no_place()[own]))
        self.out_of_reach[own[refused]] = True

        taken = (mended | moved) & ~refused
        lines, entries = lines[taken], entries[taken]
        rows.x[entries], rows.time[entries], rows.group[entries] = lines.x, lines.time, lines.group
        rows.content[entries] = content_hashes(lines.x)
        unknown = ~rows.labelled[entries] & ~rows.withdrawn[entries] & ~lines.labelled
        rows.prediction[entries[unknown]] = np.nan
        earlier = self.entries[own] < self.held
        self.counts["features"] = int((mended & taken & earlier).sum())
        self.counts["times"] = int((moved & taken & earlier).sum())

    def _take_labels(self) -> None:
        """Within one file, a label wins over a blank."""
        file, rows = self.file, self.rows
        if not file.has_labels:
            return
        given = self.lines.labelled
        blank = ~np.isin(self.entries, self.entries[given | file.unread])
        own = self._last_lines(~self.out_of_reach & (given | blank))
        lines, entries = self.lines[own], self.entries[own]
        before = rows[entries]
        if self.table.keys.known_at is not None and not file.has_known_at:
            written = (
                np.datetime64(self.table.now(rows), "us") + TICK
            )  # all that is sure is that it was known
            lines.known_at[:] = np.where(self.table.is_open(before), written, before.known_at)
        lines.known_at[~lines.labelled] = np.datetime64("NaT")

        other = before.labelled & ~np.isclose(lines.y, before.y, rtol=ROUNDING, atol=0)
        redated = lines.labelled & (lines.known_at.view(np.int64) != before.known_at.view(np.int64))
        fixed = (entries < self.held) & (before.step < oldest_step(self.state))
        learned = fixed & (before.due < oldest_step(self.state))
        changed = other | (lines.labelled & ~before.labelled) | (redated & ~learned)
        if self.retry:  # it may be an old file, whose word is not the latest
            changed &= ~before.labelled & ~before.withdrawn
        noted = self.state.checkpoints[0].noted if self.state.checkpoints else before.number[before.noted]
        refused = changed & (learned | (fixed & ~np.isin(before.number, noted)))
        self.out_of_reach[own[refused]] = True

        taken = changed & ~refused
        was_open, lines, entries = self.table.is_open(before)[taken], lines[taken], entries[taken]
        rows.y[entries], rows.known_at[entries], rows.withdrawn[entries] = (
            lines.y,
            lines.known_at,
            ~lines.labelled,
        )
        rows.due[entries] = NOT_DUE
        is_open = self.table.is_open(rows[entries])
        self.counts["new labels"] = int((was_open & ~is_open).sum())
        self.counts["labels"] = int((~was_open & ~is_open).sum())
        self.counts["withdrawn"] = int((~lines.labelled).sum())
        self.counts["undated"] = int((is_open & lines.labelled).sum())
