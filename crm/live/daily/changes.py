"""The held rows as a file leaves them. The latest word on a row wins, be it a label, a feature or a time."""

from collections import Counter

import numpy as np

from crm.core.arrays import Ints, Times
from crm.errors import CrmError
from crm.features.columns import named
from crm.live.daily.files import File
from crm.live.daily.identity import ABSENT, content_hashes, counts_among, occurrences, positions
from crm.live.daily.matching import find, first_place, match
from crm.live.daily.memory import TICK, TableMemory
from crm.live.daily.reach import Reach
from crm.live.rows import NOT_DUE, SINCE, TABLE, UNJUDGED, Mask, Rows
from crm.live.state import ModelState
from crm.streams.labels import position_among

ROUNDING = 1e-12  # by which a number can differ when another program writes it
MANY_WITHDRAWN = 10  # labels, which is more than people take back by hand
MANY_REPEATED = 20  # rows, from which on a file is an export rather than a list of corrections


class Changes:
    """Working them out leaves the model as it is. Masks have an entry for each of the file's lines.

    Attributes:
        rows: The held rows, changed, and followed by the new ones. Those to predict have a NaN `prediction`.
        lines: The file's, with the keys that they have among those rows.
        entries: Each line's position in `rows`, or ABSENT.
        counts: How many rows had each kind of change.
        new: The lines that are new rows.
        forgotten: Those from further back than the model remembers, which may or may not be changes.
        left_out: Those that are changes, and lie further back than the model can go.
        outdated: Those whose blank label withdraws nothing, since the file is an older copy of the table.
    """

    def __init__(self, state: ModelState, table: TableMemory, file: File, held: Rows) -> None:
        self.state, self.table, self.file, self.naming = state, table, file, table.progress.naming
        self.rows, self.counts, self.reach = held, Counter[str](), Reach(state, table)
        self.retry = file.digest in table.receipts
        self.lines = file.lines[np.arange(len(file.lines))]
        self.lines.arrival += table.progress.arrivals
        if self.naming == "order":
            self.lines.key += np.uint64(
                table.progress.rows if self.retry else first_place(self.lines, held, table)
            )

        self.entries, unknown, self.forgotten = match(file, self.lines, held, table, self.reach)
        self.left_out = unknown & ~self.reach.has_place_for(self.lines.time)
        self.new = unknown & ~self.left_out
        self.outdated = np.zeros(len(self.lines), bool)
        self._refuse_unknown_past()
        self._add_rows()
        self._take_cells()
        self._take_labels()
        if table.keys.negative_after:
            self._write_off()

    @property
    def any(self) -> bool:
        return bool(self.new.any() or self.counts.total())

    def lines_of(self, arrivals: Ints) -> Ints:
        """The last line with the cells of each of the rows that have these `arrivals`."""
        own = np.flatnonzero(self.file.placed & (self.entries != ABSENT))
        own = own[np.argsort(~self.file.bare[own], kind="stable")]
        return own[positions(self.rows.arrival[self.entries[own]], arrivals)]

    def _last_lines(self, lines: Mask) -> Ints:
        """Of these lines, the last for each row."""
        backwards = np.flatnonzero(lines & (self.entries != ABSENT))[::-1]
        return np.sort(backwards[occurrences(self.entries[backwards]) == 0])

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
        if not self.new.any():
            return
        new, table = self.lines[self.new], self.table
        blank = Rows.blank(len(new), 0, len(self.file.recipe.classes or ()) or None)
        new.y, new.known_at, new.period[:] = blank.y, blank.known_at, SINCE
        if table.keys.time and table.progress.trained_rows:
            self.counts["earlier rows"] = int((new.time < np.datetime64(table.clock(self.rows), "us")).sum())
            new.period[new.time < np.datetime64(table.progress.trained_span[1], "us")] = UNJUDGED
        self.entries[self.new] = len(self.rows) + np.arange(len(new))
        self.rows = self.rows + new
        if self.naming == "time" and occurrences(self.rows.key[self.rows.origin == TABLE]).any():
            self.naming = "features"
        if (absent := self.entries == ABSENT).any():
            self.entries[absent] = find(self.file, self.lines, self.rows, self.naming)[absent]
        if table.keys.time:
            self._order_rows_of_one_time()

    def _order_rows_of_one_time(self) -> None:
        """A new row comes after the others of its time, unless the file has all of those in some order."""
        own = self._last_lines(self.file.placed & self.reach.can_move(self.entries) & ~self.file.bare)
        times, all_times = self.lines.time[own], self.rows.time[self.reach.first_movable :]
        listed = counts_among(times, times) == counts_among(all_times, times)
        own = own[listed & np.isin(times, self.lines.time[self.new])]
        self.rows.arrival[self.entries[own]] = self.lines.arrival[own]

    def _take_cells(self) -> None:
        """A line with no features, or a file without some column, says nothing of those."""
        file, rows, reach, kinds = self.file, self.rows, self.reach, self.state.reader.kinds or {}
        has_whole_line = np.isin(self.entries, self.entries[file.placed & ~file.bare])
        own = self._last_lines(file.placed & (~file.bare | ~has_whole_line))
        lines, entries = self.lines[own], self.entries[own]
        before = rows[entries]
        absent = np.isin(named(kinds, "number") + named(kinds, "category") or [""], file.absent)
        lines.x = np.where(absent | file.bare[own, None], before.x, lines.x)
        lines.content = content_hashes(lines.x)

        mended = ~np.isclose(lines.x, before.x, rtol=ROUNDING, atol=0, equal_nan=True).all(axis=1)
        # Of a row from an earlier format, only the hash is exact, and with ids there was none.
        differs = (lines.content != before.content) & (before.content != 0) & file.whole[own]
        mended = np.where(reach.can_change_cells(entries), mended, differs)
        moved = (lines.time.view(np.int64) != before.time.view(np.int64)) | (lines.group != before.group)
        refused = mended & ~reach.can_change_cells(entries)
        refused |= moved & ~(reach.can_move(entries) & reach.has_place_for(lines.time))
        self.left_out[own[refused]] = True

        taken = (mended | moved) & ~refused
        earlier = entries < len(reach.rows)
        self.counts["features"] = int((mended & taken & earlier).sum())
        self.counts["times"] = int((moved & taken & earlier).sum())
        unseen = ~before.labelled & ~before.withdrawn & ~lines.labelled  # so a new score takes no hindsight
        rows.prediction[entries[taken & unseen]] = np.nan
        lines, entries = lines[taken], entries[taken]
        rows.x[entries], rows.content[entries] = lines.x, lines.content
        rows.time[entries], rows.group[entries] = lines.time, lines.group

    def _take_labels(self) -> None:
        """Within one file a label wins over a blank, and a repeated or older file withdraws no label."""
        file, rows, table = self.file, self.rows, self.table
        if not file.has_labels:
            return
        given = self.lines.labelled | file.unknown_class
        blank = ~np.isin(self.entries, self.entries[given]) & (not self.retry)
        if table.keys.negative_after:  # a feed of positives says nothing by a blank for another row
            blank &= np.append(rows.y != self._negative, True)[self.entries]
        withdrawing = blank & ~file.bare & np.append(rows.labelled, False)[self.entries]
        if withdrawing.any() and self._is_older_copy(int(withdrawing.sum())):
            self.outdated = withdrawing
        own = self._last_lines(~self.left_out & ~self.outdated & (given | blank))
        lines, entries = self.lines[own], self.entries[own]
        before, unknown_class = rows[entries], np.broadcast_to(file.unknown_class, len(given))[own]
        if table.keys.known_at is not None and not file.has_known_at:
            lines.known_at[:] = np.where(table.is_open(before), self._guessed_times(before), before.known_at)
        elif table.keys.negative_after and not file.has_known_at:
            lines.known_at[:] = np.where(lines.y == before.y, before.known_at, lines.known_at)
        lines.known_at[~lines.labelled] = np.datetime64("NaT")
        self._refuse_early_labels(own, lines.known_at < before.time)

        changeable = self.reach.can_change_label(entries)
        other = before.labelled & ~np.isclose(lines.y, before.y, rtol=ROUNDING, atol=0)
        redated = lines.labelled & (lines.known_at.view(np.int64) != before.known_at.view(np.int64))
        changed = other | (lines.labelled & ~before.labelled) | (unknown_class != before.unknown_class)
        self.left_out[own[changed & ~changeable]] = True

        taken = (changed | redated) & changeable
        lines, entries, before = lines[taken], entries[taken], before[taken]
        rows.y[entries], rows.known_at[entries], rows.due[entries] = lines.y, lines.known_at, NOT_DUE
        rows.withdrawn[entries], rows.unknown_class[entries] = ~lines.labelled, unknown_class[taken]
        was_open, is_open = table.is_open(before), table.is_open(rows[entries])
        self.counts["new labels"] = int((was_open & ~is_open).sum())
        self.counts["labels"] = int((~was_open & ~is_open).sum())
        self.counts["withdrawn"] = int((before.labelled & ~lines.labelled).sum())
        self.counts["not to be learned"] = int(is_open.sum())

    def _is_older_copy(self, blanks: int) -> bool:
        """Whether the file was written before the labels came that so many of its rows leave blank."""
        table, own = self.table, self.entries[self.entries != ABSENT]
        if table.keys.time:
            end, model_end = table.now(self.rows[own]), table.now(self.reach.rows)
        else:
            end, model_end = int(own.max()), int(np.flatnonzero(self.reach.rows.origin == TABLE).max())
        if end > model_end:
            return False
        if table.keys.negative_after or blanks >= MANY_WITHDRAWN:
            return True
        return end < model_end and len(own) >= MANY_REPEATED

    @property
    def _negative(self) -> int:
        """The position of the class that rows are written off as."""
        recipe = self.file.recipe
        first = [position_among(recipe.classes, label) for label in recipe.first_classes or ()]
        return next(at for at in first if at != position_among(recipe.classes, self.table.keys.positive))

    def _write_off(self) -> None:
        rows, table = self.rows, self.table
        assert table.keys.negative_after is not None
        ends = table.axis.after(rows.time, table.keys.negative_after)
        old = (rows.origin == TABLE) & ~rows.labelled & ~rows.unknown_class
        old &= ends <= np.datetime64(table.now(rows), "us")
        old &= self.reach.can_change_label(np.arange(len(rows)))
        rows.y[old], rows.known_at[old], rows.due[old] = self._negative, ends[old], NOT_DUE
        self.counts["written off"] = int(old.sum())

    def _guessed_times(self, rows: Rows) -> Times:
        """When the labels of `rows` were known, for a file that does not say: just after the latest row.

        That row may lie in the future, so a label waits no longer than usual, or than for the latest label.
        """
        table, labelled = self.table, self.entries[self.lines.labelled & (self.entries != ABSENT)]
        latest_label = max(table.clock(self.rows), table.now(self.rows[labelled]))
        at_most = np.maximum(rows.time + table.usual_wait(self.rows), np.datetime64(latest_label + 1, "us"))
        latest_row = np.maximum(rows.time, np.datetime64(table.now(self.rows), "us"))
        return np.asarray(np.minimum(latest_row + TICK, at_most))

    def _refuse_early_labels(self, lines: Ints, early: Mask) -> None:
        if self.file.has_known_at and early.any():
            place = self.file.place(int(lines[early][0]))
            raise CrmError(
                f"In {place}, the `known_at` is before the time of that row. Mend it, or leave it blank."
            )
