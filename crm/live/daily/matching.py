"""Which of a file's rows the model has had before, and which are new."""

import numpy as np

from crm.core.arrays import Ints
from crm.live.daily.arrivals import Arrivals
from crm.live.daily.journal import Journal
from crm.live.daily.ledger import ABSENT, Mask, occurrences, taken

SAME_TABLE = 0.99  # of the remembered rows must be in their places, for a file to be the table once more
FEW = 50  # rows, which may be the same by chance


class Match:
    """A `file` against a `journal`, which this leaves as it is. Its arrays follow the file's rows.

    Attributes:
        key: What each row has, or would get, as its key in the ledger.
        entries: Its position in the ledger, or ABSENT.
        old: It lies further back than the ledger.
        new: It is to be predicted.
    """

    def __init__(self, file: Arrivals, journal: Journal) -> None:
        self.file, self.journal, self.naming = file, journal, journal.progress.naming
        self._whole, self._again = ~file.bare & (not file.absent), file.digest in journal.receipts
        self.key = file.key + np.uint64(self._first_place() if self.naming == "order" else 0)
        self.entries = self._find()
        self.old = (self.entries == ABSENT) & self._forgotten()
        self.new = self._predictable((self.entries == ABSENT) & ~self.old & (not self._again))

    def entered(self, rows: Ints) -> None:
        """The file's `rows` are now the ledger's last. Another line of the file may hold their labels."""
        self.entries[rows] = len(self.journal.ledger.key) - len(rows) + np.arange(len(rows))
        self.entries = np.where(self.entries == ABSENT, self._find(), self.entries)

    def report(self) -> None:
        """Add to the file's notes what became of each row that was not predicted."""
        file, ledger, entries = self.file, self.journal.ledger, self.entries
        whole = np.where(file.bare, ABSENT, entries)
        found, first = whole != ABSENT, occurrences(whole) == 0
        if not self._again:
            file.say(found & first & ~self.new, "Rows that the model has predicted before")
        file.say(found & ~first, "Warning: rows whose id is in the file twice, of which only a label counts")
        moved = found & first & ~np.isnat(file.times)
        moved[moved] = file.times[moved] != ledger.time[entries[moved]]
        file.say(moved, "Warning: rows whose id is known with another time, and were not predicted again")
        file.say(self.old, "Rows that lie further back than the model remembers, and were skipped")
        lost = (entries == ABSENT) & ~self.old & (not self._again or self.naming != "order")
        shared, name = lost & np.isin(self.key, ledger.key), "id" if self.naming == "id" else "time"
        file.say(shared, "Warning: rows skipped because several rows have their time, and there is no id")
        file.say(lost & ~shared, f"Warning: rows skipped because their {name} is unknown or has expired")

    def _find(self) -> Ints:
        return self.journal.ledger.find(self.key, self.file.content, self._whole, self.naming)

    def _first_place(self) -> int:
        """With neither ids nor times, a file is the whole table once more, or else all its rows are new."""
        file, ledger, progress = self.file, self.journal.ledger, self.journal.progress
        known = taken(ledger, ledger.key < len(file.key))
        if len(known.key) and len(file.key) >= max(progress.trained_rows, min(progress.rows, FEW)):
            same_label = known.open | (file.labels[known.key] == known.label)
            if np.mean(same_label & (file.content[known.key] == known.content)) >= SAME_TABLE:
                return 0
        return progress.rows

    def _forgotten(self) -> Mask:
        file, progress = self.file, self.journal.progress
        if self.naming == "order":
            return np.asarray(self.key < progress.rows)
        if progress.forgotten is None:
            return np.zeros(len(self.key), bool)
        if file.source.time:
            return np.asarray(file.times <= np.datetime64(progress.forgotten, "us"))
        oldest = np.flatnonzero(
            (self.entries == 0) & ~file.bare
        )  # in an export, the forgotten come before it
        return np.asarray(np.arange(len(self.key)) < oldest.max(initial=0))

    def _predictable(self, unknown: Mask) -> Mask:
        file, new = self.file, np.zeros_like(unknown)
        if file.labels_only:
            if unknown.any() and not file.has_label.any():
                file.sheet[file.absent[0]]  # which raises the error for an absent column
            return new
        if file.table:
            new[file.table.rows.positions] = True
        new &= unknown
        lone_label = file.bare & file.has_label
        if self.naming != "order":  # such a line is a row only if it moves the model's time on
            new &= ~lone_label | (file.times > np.datetime64(self.journal.now, "us"))
        if self.naming in ("time", "features"):
            new &= self._whole | ~np.isin(self.key, self.journal.ledger.key)
        new &= ~(lone_label & np.isin(self.key, self.key[new & ~lone_label]))
        if self.naming == "id":
            new[new] = occurrences(self.key[new]) == 0
        return new
