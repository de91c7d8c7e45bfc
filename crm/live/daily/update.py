"""One day's work: take a file's rows, labels and corrections, replay what they change, and say so."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crm.errors import CrmError, NoRows
from crm.io.files import write_text
from crm.io.messages import listing, quiet
from crm.live.daily import classes, messages
from crm.live.daily.baseline import baseline_predictions
from crm.live.daily.changes import Changes
from crm.live.daily.files import NO_COLUMN, File, keys_for, lasting, later_file, novelties, sheet_for
from crm.live.daily.gaps import with_zero_lines
from crm.live.daily.memory import Progress, Receipt, TableMemory
from crm.live.daily.replay import Replay
from crm.live.daily.status import warnings_of
from crm.live.daily.training import Training, naming_for
from crm.live.daily.watch import Watch
from crm.live.outputs import check_scores
from crm.live.predictions import Cells, as_csv, prediction_columns
from crm.live.reasons import no_reasons, reason_columns
from crm.live.rows import TABLE, Rows
from crm.live.saving import load_state, save_state
from crm.live.state import ModelState
from crm.live.storage import locked
from crm.tables.axis import TimeAxis
from crm.tables.keys import TableKeys
from crm.tables.table import first_table, is_path, read_options

# The keys that the held rows depend on.
ROLES = ("id", "time", "step", "known_at", "delay", "negative_after", "group", "past", "gaps")


class Updated(NamedTuple):
    columns: Cells  # the predictions that the file gets
    counts: dict[str, int]  # new_rows, learned, open and expired
    notes: list[str]
    changed: bool = True  # whether the model has
    is_old: bool = False  # whether it knows all the file's rows, and no longer has their predictions


def update_file(
    model: Path, path: Path, keys: Mapping[str, Any], out: Path | None, when_taken: Callable[[], None] = quiet
) -> Updated:
    """Update the saved `model` with the table at `path`, and write the predictions to `out` if there is one.

    If another update has the model, this calls `when_taken` and waits.
    """
    with locked(model, when_taken):
        state = load_state(model)
        check_scores(out, model, path, (state.table and state.table.path) or None)
        done = update(state, path, keys)
        if out and done.is_old and out.is_file():
            done.notes.append(f"The model has scored all these rows before, so {out} stays as it is.")
        elif out:  # first, so that the model never moves on from rows whose scores were not written
            write_text(out, as_csv(done.columns))
        if done.changed:
            save_state(state, model)
    return done


def update(state: ModelState, data: Any, given: Mapping[str, Any]) -> Updated:
    """Take one file. If it is refused, the model is as it was.

    Args:
        state: The model's. One that has seen no rows is trained on these.
        data: A path or a data frame.
        given: Table keys in place of the model's. A model that has none yet keeps them.
    """
    state.check_whole()
    keys = _checked_keys(state, given)
    try:
        sheet, reading = sheet_for(state, data, keys)
    except NoRows as error:
        return Updated(_no_predictions(state, keys), _counts(state, 0, 0, 0), [str(error)], changed=False)
    if not state.count:
        if keys.id:
            sheet[keys.id]  # which says so if the column is absent
        table = first_table(sheet, reading, state.recipe.name, state.reader.kinds)
        training = Training(
            state, table, keys, str(Path(data).resolve()) if is_path(data) else None
        ).finished()
        counts = _counts(state, len(table.y), training.labels, 0)
        return Updated(training.predictions, counts, table.notes + training.notes)
    memory = state.table or TableMemory(keys, None, Progress(naming_for(keys)))
    if not memory.progress.rows:  # with no rows to find again, it may still be told its roles
        memory = replace(memory, keys=keys, progress=replace(memory.progress, naming=naming_for(keys)))
    file = later_file(state, sheet, reading, memory.progress.naming)
    if not memory.progress.rows:
        memory.axis = TimeAxis.of(file.habits)
    return _take(state, memory, with_zero_lines(state, file))


def _checked_keys(state: ModelState, given: Mapping[str, Any]) -> TableKeys:
    keys = keys_for(state, given)
    if keys.label == NO_COLUMN:
        raise CrmError(
            "The model has not been given a table before. Set `label` to the column of the labels."
        )
    if state.table and state.table.progress.rows:
        for role in ROLES:
            if getattr(keys, role) != getattr(state.table.keys, role):
                raise CrmError(
                    f"The model's rows go by the `{role}` that it was trained with, which cannot change."
                )
    if (keys.target == "number") != (state.recipe.classes is None):
        raise CrmError("`target` is the model's own, and cannot change.")
    return keys


def _take(state: ModelState, table: TableMemory, file: File) -> Updated:
    if file.recipe.classes != state.recipe.classes:
        file = _with_classes_to_learn(state, file)
    changes = Changes(state, table, file, classes.by_classes_of(file.recipe, state.recipe, state.rows))
    messages.report_lines(changes)
    if changes.new.any():
        file.notes.extend(novelties(state, file))
    receipt, expired = table.receipts.get(file.digest), 0
    if receipt and not np.isnan(changes.rows.prediction).any():
        what = "scored these rows" if changes.any else "had this file"
        file.notes.append(f"The model has {what} before, and gives the same predictions again.")
    columns = _no_predictions(state, file.keys) if receipt is None else file.output(*receipt)
    predicted = 0
    if changes.any:  # from here on, nothing is refused
        if state.table is None:
            state.reader = replace(state.reader, options=read_options(table.keys), habits=file.habits)
        state.reader = replace(state.reader, habits=state.reader.habits | lasting(file.habits))
        state.table = table
        if issued := _replay(state, table, file, changes):
            table.keep_receipt(file.digest, issued)
            columns, predicted = file.output(*table.receipts[file.digest]), len(issued.lines)
        expired = state.sweep()
    learned = sum(changes.counts[kind] for kind in ("new labels", "labels", "written off"))
    counts = _counts(state, predicted, learned, expired)
    notes = file.notes + [f"Warning: {warning['message']}" for warning in warnings_of(state)]
    is_old = not changes.any and receipt is None and not file.bare.all()
    return Updated(columns, counts, notes, changes.any, is_old)


def _replay(state: ModelState, table: TableMemory, file: File, changes: Changes) -> Receipt | None:
    """Make the changes. Returns the predictions that they call for, if any."""
    recipe, steps = classes.without_unused_classes(state, file.recipe, changes.rows), state.steps
    rows, movable = classes.by_classes_of(recipe, file.recipe, changes.rows), changes.reach.first_movable
    afresh = recipe.classes != state.recipe.classes
    if afresh:
        file.notes.append(messages.new_classes(state.recipe, recipe))
        unknown = ~rows.has_cells  # which fresh engines cannot replay
        table.forget(rows[unknown], recipe.target)
        rows, movable = rows[~unknown], movable - int(unknown.sum())
        state.hold(state.rows[state.rows.has_cells])
        classes.start_again(state, recipe, rows)
    wanted = np.unique(changes.rows.arrival[np.isnan(changes.rows.prediction)])
    replay = Replay(state, rows, file.groups, movable, afresh)
    for _ in replay.run(explainer=file.explainer(state)):
        pass
    rows = state.rows
    messages.report_replay(changes, rows, replay.start, steps)
    _count(table, changes, rows)
    if not len(wanted):
        return None
    own = np.flatnonzero((rows.origin == TABLE) & np.isin(rows.arrival, wanted))
    rows.baseline[own] = baseline_predictions(rows, len(recipe.classes or ()))[own]
    if not table.watch.usual.size:
        table.watch = Watch.of(rows.x[own])
    lines = changes.lines_of(rows.arrival[own])
    predictions = recipe.interest.decide(rows.prediction[own], rows.answers[own])
    return Receipt(lines, predictions, rows.answers[own], replay.reasons[own].astype(str))


def _count(table: TableMemory, changes: Changes, rows: Rows) -> None:
    progress, new_rows = table.progress, int(changes.new.sum())
    if not progress.rows and table.keys.time:  # of what it learned before, it remembers no rows
        progress.forgotten = int(table.moments(rows)[rows.origin == TABLE].min()) - 1
    progress.naming, progress.updates = changes.naming, progress.updates + 1
    progress.arrivals += len(changes.lines)
    progress.rows += new_rows
    if new_rows:
        progress.absent = [name for name in changes.file.absent if name not in table.keys.past]
    if changes.counts["new labels"] or progress.rows == new_rows:
        progress.last_silence = progress.silent_updates
        progress.heard, progress.silent_updates = table.now(rows), 0
    elif new_rows:
        progress.silent_updates += 1


def _with_classes_to_learn(state: ModelState, file: File) -> File:
    """The file as it is, or without its new classes if those are not worth a fresh start."""
    lines = classes.by_classes_of(state.recipe, file.recipe, file.lines)
    new = file.lines.labelled & ~lines.labelled
    if classes.is_worth_starting_again(state, int(new.sum())):
        return file
    names = listing([*map(repr, file.recipe.later_classes[len(state.recipe.later_classes) :])], 5)
    file.say(
        new, f"Warning: labels not learned, since the model holds too few rows to start again for {names}"
    )
    return replace(file, recipe=state.recipe, lines=lines, unknown_class=new)


def _counts(state: ModelState, new_rows: int, learned: int, expired: int) -> dict[str, int]:
    rows = state.rows
    open_rows = int((state.table.is_open(rows) & (rows.origin == TABLE)).sum()) if state.table else 0
    return {"new_rows": new_rows, "learned": learned, "open": open_rows, "expired": expired}


def _no_predictions(state: ModelState, keys: TableKeys) -> Cells:
    none, rows = np.zeros(0, object), state.blank_rows(0)
    named = {"row": rows.number} | {role: none for role in ("id", "group") if getattr(keys, role)}
    placed = {"time": none} if keys.wide or keys.horizon else {}
    columns = prediction_columns(
        named, state.recipe.classes, rows.prediction, rows.answers, placed, keys.quantiles
    )
    if keys.reviews:
        columns["review"] = rows.number
    return columns | reason_columns(no_reasons(0)) if keys.explain else columns
