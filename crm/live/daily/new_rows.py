"""A file's new rows as the model's next steps."""

from dataclasses import replace

import numpy as np

from crm.core.arrays import Times
from crm.errors import CrmError
from crm.live.daily.arrivals import Arrivals
from crm.live.daily.journal import Journal, Receipt
from crm.live.daily.ledger import Ledger, occurrences, stacked
from crm.live.daily.matching import Match
from crm.live.daily.training import clock_of
from crm.live.reading import absent_note, model_times, novelties, shown, with_labels
from crm.live.state import ModelState
from crm.tables.rows import LoadedTable
from crm.tables.streams import whole_stream

YEAR = np.timedelta64(366, "D")


class NewRows:
    """The rows of `table` that a `match` found to be new to a model's `state`. Making it changes nothing.

    Raises:
        CrmError: They cannot follow on from what the model has seen.
    """

    def __init__(self, state: ModelState, match: Match, table: LoadedTable) -> None:
        self.state, self.match = state, match
        rows = table.rows.take(np.flatnonzero(match.new[table.rows.positions]))
        self.stream, self.rows = whole_stream(replace(table, rows=rows), match.file.source)
        self.numbers = state.tickets.rows + np.arange(len(rows.y))
        self.starts, self.times = clock_of(self.stream, self.rows, self.numbers)
        if not self.stream.group_names:
            state.default_group()  # which refuses a model of several groups
        match.file.notes.extend(novelties(state, self.stream))
        if self.stream.starts is not None:
            self._check_times(match.file)
            self._check_leaps(match.file, match.journal)

    def enter(self) -> None:
        """Put them into the ledger, as open rows."""
        match, places, size = self.match, self.rows.positions, len(self.numbers)
        file, journal, progress = match.file, match.journal, match.journal.progress
        content = np.zeros(size, np.uint32) if progress.naming == "id" else file.content[places]
        if not progress.rows and file.source.time:  # of the rows before, nothing is remembered
            progress.heard = progress.forgotten = int(self.times.min().astype(np.int64)) - 1
        groups, blank = (
            self.state.groups_of(self.stream),
            (np.full(size, np.nan), np.full(size, "NaT", "M8[us]")),
        )
        entries = Ledger(self.numbers, match.key[places], content, groups, self.times, *blank)
        journal.ledger = stacked(journal.ledger, entries)
        if progress.naming == "time" and occurrences(journal.ledger.key).any():
            progress.naming = "features"
            file.notes.append(
                "Warning: rows now share a time and group, so from here on their features tell them apart. "
                "Train with `id` to be safe."
            )
        match.entered(places)

    def predict(self, due: Times) -> Receipt:
        """Predict them, once the ledger has their labels. `due` is when each of its entries' is."""
        file, journal, own = self.match.file, self.match.journal, slice(-len(self.numbers), None)
        stream = with_labels(self.stream, journal.ledger.label[own], self.state)
        stream = replace(stream, known_at=due[own] if file.source.knows_delays else None)
        outcome = self.state.follow(stream, file.source.step)
        journal.add_predictions(stream.x, self.starts, *outcome)
        journal.progress.absent = file.absent
        if file.absent:
            file.notes.append(absent_note(file.absent))
        return Receipt(self.rows.positions, *outcome)

    def _check_times(self, file: Arrivals) -> None:
        ends, (late, split) = model_times(self.state, self.stream), np.zeros((2, file.sheet.rows), bool)
        late[self.rows.positions], split[self.rows.positions] = self.starts < ends, self.starts == ends
        if self.state.journal is None and (late | split).sum() >= self.state.tickets.rows:
            raise CrmError(
                "The model was saved without a memory of its rows, and the file seems to repeat them. "
                "Give it only the later rows, or save it anew with `crm evaluate --save`."
            )
        if late.any():
            reached = shown(ends[self.starts < ends][0])
            file.say(late, f"Warning: new rows from before {reached} were predicted late")
        if not isinstance(file.source.step, int):
            file.say(split, "New rows that belong to the model's last step, and were scaled apart from it")

    def _check_leaps(self, file: Arrivals, journal: Journal) -> None:
        """A mistyped year would make every held label due, and every later row late."""
        now = np.datetime64(journal.now, "us")
        reach = max(YEAR, np.ptp(np.append(journal.ledger.time, now)))
        leaps = np.flatnonzero(np.diff(np.maximum(self.starts, now), prepend=now) > reach)
        if not len(leaps) or not journal.progress.rows:
            return
        place = file.sheet.place(self.rows.positions[leaps[-1]])
        leap = f"time leaps to {shown(self.starts[leaps[-1]])} in {place}"
        if leaps[-1]:
            raise CrmError(
                f"The {leap}. Mend it, or if it is right, give the rows from there on in a later file."
            )
        file.notes.append(f"Warning: {leap}, from {shown(now)}.")
