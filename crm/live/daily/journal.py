"""What a model remembers of its table: the latest rows, its record, and the files that it was given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, Times
from crm.engine.state import Arrays, arrays_of, restored
from crm.engine.targets import Classes, Target
from crm.live.daily.baseline import trivial_predictions
from crm.live.daily.ledger import Ledger, Naming, positions, stacked, taken
from crm.live.daily.record import Made, Record
from crm.live.daily.watch import Watch

RECEIPTS, RECEIPT_CELLS = 10, 200_000  # the most that are kept, though the last one always is


class Receipt(NamedTuple):
    """The output for one file, so that a retry can give it again."""

    positions: Ints  # of its new rows in the file
    predictions: Floats
    answers: Floats


@dataclass
class Progress:
    """A journal's counts. Times are in microseconds since 1970, or in rows for a table that has none."""

    naming: Naming
    trained_rows: int = 0
    trained_span: list[int] = field(default_factory=list)  # the first and last time
    rows: int = 0  # training's included
    updates: int = 0
    expired: int = 0
    forgotten: int | None = None  # the latest time of a row that has left the ledger
    absent: list[str] = field(default_factory=list)  # the columns that the last new rows lacked
    heard: int = 0  # when the last label came
    silent_updates: int = 0  # that have brought rows, and no label, since then
    last_silence: list[int] = field(default_factory=lambda: [0, 0])  # in time and in updates


@dataclass
class Journal:
    """Its size is bounded, since it drops a row once the model's patience with it has run out."""

    target: Target
    progress: Progress
    ledger: Ledger
    made: Made  # since training, for the rows that are open
    record: Record
    watch: Watch
    receipts: dict[str, Receipt]  # by the digest of each file, the latest last

    @staticmethod
    def fresh(target: Target, progress: Progress) -> "Journal":
        """One with no rows, for a model with this `target`."""
        watch = Watch(np.zeros((0, 0)), np.zeros((0, 0)))
        made = Made(np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros((0, target.scores)))
        return Journal(target, progress, Ledger.empty(), made, Record.empty(), watch, {})

    @property
    def now(self) -> int:
        """The time of the latest row."""
        return int(self.ledger.time.view(np.int64).max(initial=self.progress.heard))

    def add_predictions(self, x: Floats, starts: Times, predictions: Floats, answers: Floats) -> None:
        """Keep the `predictions` and `answers` for the ledger's last rows, which are `x` at `starts`."""
        rows = taken(self.ledger, slice(-len(x), None))
        classes = self.target.size if isinstance(self.target, Classes) else 0
        trivial = trivial_predictions(self.ledger, rows.group, starts, classes)
        self.made = stacked(self.made, Made(rows.number, predictions, trivial, answers))
        self.watch = self.watch.after(x) if self.progress.rows else Watch.of(x)
        self.progress.rows += len(x)

    def settle(self, first_row: int, training: bool = False) -> int:
        """Score the predictions that have their labels, as part of `training` or not, and forget old rows.

        Returns:
            How many rows expired unlearned, since their numbers lie before `first_row`.
        """
        ledger = self.ledger
        entries = positions(ledger.number, self.made.number)
        scored = np.flatnonzero(~ledger.open[entries])
        scored = scored[np.argsort(ledger.due[entries[scored]], kind="stable")]
        self.record = self.record.added(
            taken(self.made, scored), ledger.label[entries[scored]], self.target, training
        )
        self.made = taken(self.made, ledger.open[entries] & (self.made.number >= first_row) & (not training))
        old = ledger.number < first_row
        if old.any() and not old.all():  # the median keeps one wrong time from hiding all later rows
            times = ledger.time.astype(np.int64)
            latest = int(min(times[old].max(), np.sort(times[~old])[(~old).sum() // 2]))
            self.progress.forgotten = max(latest, self.progress.forgotten or latest)
        unlearned = ledger.open | (ledger.due.astype(np.int64) > self.now + 1)
        self.ledger, expired = taken(ledger, ~old), 0 if training else int(unlearned[old].sum())
        self.progress.expired += expired
        return expired

    def count_update(self, before: int, due: Times) -> None:
        """Count one that found the model at the time `before`, and brought labels with these `due` times."""
        progress = self.progress
        progress.updates += 1
        if len(due):
            progress.last_silence = [before - progress.heard, progress.silent_updates]
            progress.heard = max(before, min(int(due.max().astype(np.int64)), self.now))
        progress.silent_updates = 0 if len(due) else progress.silent_updates + 1

    def keep_receipt(self, digest: str, receipt: Receipt) -> None:
        """Remember the `receipt` for the file with this `digest`, and drop the oldest."""
        self.receipts[digest] = receipt
        while len(self.receipts) > 1 and (
            len(self.receipts) > RECEIPTS
            or sum(one.answers.size for one in self.receipts.values()) > RECEIPT_CELLS
        ):
            del self.receipts[next(iter(self.receipts))]

    def no_receipt(self) -> Receipt:
        """That of a file with no new rows."""
        return Receipt(np.zeros(0, np.int64), np.zeros(0), np.zeros((0, self.target.scores)))

    def saved(self) -> tuple[dict[str, Any], Arrays]:
        """Its parts of a model's header and arrays."""
        parts = {name: getattr(self, name) for name in _PARTS} | self.receipts
        arrays = (arrays_of(part, f"journal/{name}") for name, part in parts.items())
        header = vars(self.progress) | {"receipts": list(self.receipts)}
        return header, {name: array for own in arrays for name, array in own.items()}

    @staticmethod
    def restored(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], target: Target) -> "Journal":
        """From the `header` and `arrays` that `saved` gave, for a model with this `target`."""
        journal = Journal.fresh(target, Progress(**{key: header[key] for key in header if key != "receipts"}))
        for name in _PARTS:
            setattr(journal, name, restored(getattr(journal, name), arrays, f"journal/{name}"))
        for digest in header["receipts"]:
            journal.receipts[digest] = restored(journal.no_receipt(), arrays, f"journal/{digest}")
        return journal


_PARTS = ("ledger", "made", "record", "watch")
