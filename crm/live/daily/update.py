"""One day's work: match a file with the remembered rows, take its labels, and predict its new rows."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Times
from crm.datasets.table import TableSource
from crm.errors import CrmError, NoRows
from crm.live.daily.arrivals import Arrivals, read_arrivals
from crm.live.daily.journal import Journal, Progress, Receipt
from crm.live.daily.labels import take_labels
from crm.live.daily.ledger import positions, taken
from crm.live.daily.matching import Match
from crm.live.daily.new_rows import NewRows
from crm.live.daily.status import warnings_of
from crm.live.daily.training import id_notes, memory_of, naming_for, note_ends, start_journal
from crm.live.inputs import ColumnMap
from crm.live.lane import AT_ONCE
from crm.live.predictions import Cells, prediction_columns
from crm.live.reading import (
    FRAME,
    NO_COLUMN,
    as_labels,
    sheet_for,
    source_for,
    with_labels,
)
from crm.live.state import ModelState
from crm.streams.stream import seconds
from crm.tables.cells.sheet import Sheet
from crm.tables.rows import Observations, read_rows
from crm.tables.streams import whole_stream

ROLES = ("id", "time", "step", "known_at", "delay", "group")  # the keys that a journal depends on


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
    return _apply(state, journal, read_arrivals(state, source, sheet, journal.progress.naming))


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


def _apply(state: ModelState, journal: Journal, file: Arrivals) -> Updated:
    match, source, before = Match(file, journal), file.source, journal.now
    new = NewRows(state, match, file.table) if file.table and match.new.any() else None

    table = state.table or memory_of(source, file.sheet.habits)  # from here on, nothing is refused
    if state.journal is None:
        state.journal, state.table = journal, replace(table, keys=memory_of(source, {}).keys)
    earlier, receipt = len(journal.ledger.key), journal.receipts.get(file.digest)
    if new:
        new.enter()
    match.report()
    due = take_labels(file, match.entries, journal)
    _hold(state, journal, file, due[:earlier])
    if new:
        journal.keep_receipt(file.digest, receipt := new.predict(due))
        note_ends(table, new.stream)
    elif receipt:
        file.notes.append("The model has had this file before, and gives the same predictions again.")

    due = due[~np.isnat(due)]
    if changed := bool(new or len(due)):
        journal.count_update(before, due)
    if source.knows_delays and (waiting := (due > np.datetime64(journal.now, "us")).sum()):
        file.notes.append(f"Of the labels, {waiting:,} are not due yet, and are held until then.")
    expired = journal.settle(state.tickets.rows - state.recipe.patience)
    counts = _counts(int(match.new.sum()), len(due), int(journal.ledger.open.sum()), expired)
    notes = file.notes + [f"Warning: {warning['message']}" for warning in warnings_of(state)]
    return Updated(_output(state, file, receipt), counts, notes, changed or expired > 0)


def _hold(state: ModelState, journal: Journal, file: Arrivals, due: Times) -> None:
    """Hand over the labels of the earlier entries that have a time when they are `due`."""
    given = np.flatnonzero(~np.isnat(due))
    rows, times = taken(journal.ledger, given), seconds(due[given])
    state.hold(
        rows.group, rows.number, rows.label, times if file.source.time else np.full(len(given), AT_ONCE)
    )
    if file.source.knows_delays and state.table and state.table.ends:
        reached = max(np.datetime64(end, "us") for end in state.table.ends.values())
        if late := (due[given] <= reached).sum():
            file.notes.append(
                f"Of the labels, {late:,} came after they were due. `evaluate` assumes none do."
            )


def _output(state: ModelState, file: Arrivals, receipt: Receipt | None) -> Cells:
    if receipt is None or file.table is None:
        return _no_predictions(state, file.source)
    rows = file.table.rows.take(positions(file.table.rows.positions, receipt.positions))
    groups = file.table.group_names if file.source.group else ()
    return prediction_columns(rows, groups, state.recipe.classes, receipt.predictions, receipt.answers)
