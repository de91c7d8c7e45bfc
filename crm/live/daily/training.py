"""The start of a model's journal: the table that it was trained on."""

import numpy as np

from crm.core.arrays import Floats, Ints, Times, parts_of
from crm.datasets.table import TableSource
from crm.live.daily.arrivals import time_keys
from crm.live.daily.journal import Journal, Progress
from crm.live.daily.ledger import TICK, Ledger, Naming, content_hashes, occurrences, stacked, text_hashes
from crm.live.reading import FRAME
from crm.live.state import ModelState, TableMemory
from crm.streams.stream import Stream
from crm.tables.rows import LoadedTable, Observations


def start_journal(
    state: ModelState,
    source: TableSource,
    table: LoadedTable,
    ordered: tuple[Stream, Observations],
    outcome: tuple[Floats, Floats],
) -> None:
    """Make a model remember the table that it has just been through.

    Args:
        state: The model's.
        source: The table's keys.
        table: As it was read.
        ordered: Its stream, with the model's classes, and its rows in that order.
        outcome: The predictions for those rows, and their answers.
    """
    (stream, rows), size = ordered, len(ordered[1].y)
    numbers, naming, key = (
        np.arange(size),
        naming_for(source, not id_notes(rows)),
        rows.positions.astype("u8"),
    )
    if naming == "id" and rows.ids is not None:
        key = text_hashes(rows.ids)
    if naming == "time":
        key = time_keys(rows, table, source)
        naming = "features" if occurrences(key).any() else naming
    starts, times = clock_of(stream, rows, numbers)
    due = starts + TICK if rows.known_at is None else np.maximum(starts + TICK, rows.known_at)
    labels = np.where(stream.labelled & ~np.isnat(due), stream.y, np.nan)
    content = np.zeros(size, np.uint32) if naming == "id" else content_hashes(stream.x)

    span = [int(time.astype(np.int64)) for time in (times.min(), times.max())]
    journal = Journal.fresh(state.recipe.target, Progress(naming, size, span, heard=span[1]))
    entries = Ledger(numbers, key, content, state.groups_of(stream), times, labels, due)
    journal.ledger = stacked(journal.ledger, entries)
    journal.add_predictions(stream.x, starts, *outcome)
    journal.settle(size - state.recipe.patience, training=True)
    state.journal, state.table = journal, memory_of(source, table.habits)
    state.table.path = None if source.path == FRAME else str(source.path.resolve())
    note_ends(state.table, stream)


def id_notes(rows: Observations) -> list[str]:
    """A warning if the ids of a table's `rows` cannot tell them apart."""
    if rows.ids is None or len(set(rows.ids)) == len(rows.ids):
        return []
    return [
        "Warning: ids repeat, so `crm update` will not go by them, and treats the table as one with no id."
    ]


def naming_for(source: TableSource, ids: bool = True) -> Naming:
    """What tells the rows of `source` apart, so long as none repeat. `ids` is whether those can."""
    if source.id and ids:
        return "id"
    return "time" if source.time else "order"


def memory_of(source: TableSource, habits: dict[str, str]) -> TableMemory:
    """The keys of `source` that hold for later files too, and the `habits` of its file."""
    return TableMemory(
        source.model_dump(mode="json", exclude={"path", "sheet"}, exclude_defaults=True), habits, {}
    )


def clock_of(stream: Stream, rows: Observations, numbers: Ints) -> tuple[Times, Times]:
    """When the step of each of the `rows` of `stream` starts, and its own time. Else the `numbers` count."""
    if stream.starts is None or rows.times is None:
        return numbers[stream.edges[parts_of(stream.edges)]].astype("M8[us]"), numbers.astype("M8[us]")
    return stream.starts[parts_of(stream.edges)].astype("M8[us]"), rows.times.astype("M8[us]")


def note_ends(table: TableMemory, stream: Stream) -> None:
    """Move the `table`'s ends on to where each group of `stream` ends."""
    if stream.starts is not None:
        names = stream.group_names or [next(iter(table.ends), "")]
        ends = np.array([table.ends.get(name, "NaT") for name in names], "M8[us]")
        groups = np.zeros(len(stream.y), np.int64) if stream.groups is None else stream.groups
        np.fmax.at(ends, groups, stream.starts[parts_of(stream.edges)])
        table.ends.update(zip(names, map(str, ends), strict=True))
